"""The tools for each host and target: where they come from and how they start."""
