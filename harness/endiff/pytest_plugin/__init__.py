"""The pytest front, loaded only when it is asked for."""
