"""`--execute`: compile a case's functions for each target, run them, and compare what they give."""
