"""Generate cases that nobody has written, and group their failures by cause."""
