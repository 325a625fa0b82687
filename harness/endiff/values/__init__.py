"""Element types, and constants as bit patterns."""
