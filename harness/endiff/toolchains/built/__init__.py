"""Toolchains and projects that are built from source."""
