"""Which lines of a change ran on a big-endian host."""
