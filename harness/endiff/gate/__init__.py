"""The merge gate: makes a baseline from a git revision."""
