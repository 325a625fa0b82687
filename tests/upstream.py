"""LLVM's own tests and its lit, from Debian's source package. None of it is kept in this repository."""

from pathlib import Path

from endiff.toolchains.built.trees import llvm_source
from endiff.toolchains.debian.trees import open_debian


def source_tree():
    with open_debian() as debian:
        return llvm_source(debian, 19)


def with_constants():
    """Paths below mlir/test."""
    lines = (Path(__file__).parents[1] / "ci/upstream-19.txt").read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]
