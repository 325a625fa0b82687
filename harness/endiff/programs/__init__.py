"""What `--execute` knows of a program as text: its entry functions, their drivers, and what a run records."""
