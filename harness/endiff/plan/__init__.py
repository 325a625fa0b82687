"""Which cells a run has. Planning never looks at the machine's tools, so every worker plans alike."""
