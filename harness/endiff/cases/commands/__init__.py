"""The commands that tests put around their tools. endiff does them itself, so none can start a program."""
