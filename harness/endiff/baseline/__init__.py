"""What a baseline or a known-bugs entry forgives. Nothing here reads a file or starts a process."""
