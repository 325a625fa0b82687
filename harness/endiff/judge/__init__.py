"""From what the tools did to verdicts. Nothing here reads a file or starts a process."""
