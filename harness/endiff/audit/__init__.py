"""Look for a model's weights in the files that ship, in both byte orders."""
