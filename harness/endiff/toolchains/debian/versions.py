"""The parts of a Debian version, such as 1:22.1.8-1+b2."""

import re


def source_version(version: str) -> str:
    """Without the mark of a rebuild, which each architecture counts by itself: 1:22.1.8-1."""
    return re.sub(r"\+b\d+$", "", version)


def snapshot(version: str) -> str:
    """Which of upstream's trees was packed: 22.1.8, or 24~++20261220+0a1b2c for a nightly build."""
    return version.rpartition(":")[2].rsplit("-", 1)[0]


def upstream_version(version: str) -> str:
    """As MLIR says it: 22.1.8."""
    return re.split(r"[-~+]", snapshot(version))[0]
