"""One whole run: from its options, through every mode, to its report."""
