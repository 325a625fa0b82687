"""`--lit`: a suite's own lit configuration says which files are tests, and what their directives mean."""
