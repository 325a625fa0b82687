"""Plan cells, run their steps, and hand the evidence to the judges."""
