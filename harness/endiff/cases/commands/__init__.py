"""The commands that tests put around their tools. None can start a program, or write outside the scratch folder."""
