"""The table of platforms, at the path that the first manual gave. It is in `endiff.platforms`."""

from endiff.platforms import HOSTS, PLATFORMS, TARGETS, Platform, host_named, native, target_named

__all__ = ["HOSTS", "PLATFORMS", "TARGETS", "Platform", "host_named", "native", "target_named"]
