"""Variants of a test whose constants can show a swap."""
