"""Packages from Debian, unpacked into the cache without root."""
