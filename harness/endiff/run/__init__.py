"""Run the steps of planned cells, and hand the evidence to the judges."""
