"""A finished build of MLIR for one host, of which a change replaces a few objects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Prebuilt:
    """Objects and archives are named from the build folder, as CMake's commands name them."""

    identity: str  # changes with any of its files, and with the compiler
    configuration: Callable[[Path], tuple[Path, Sequence[str]]]  # for a workspace: what CMake reads, and its options
    find: Callable[[str], Path]  # where its object, archive or library is, if it has that
    link_flags: tuple[str, ...]
    compile_flags: tuple[str, ...] = ()
    own_sources: Path | None = None  # a folder of more files that it compiles, beside LLVM's
    profile_runtime: Callable[[], Path] | None = None  # None where lines cannot be counted
