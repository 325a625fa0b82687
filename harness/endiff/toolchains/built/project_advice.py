"""When a project does not build, name the setting that is most likely missing."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from endiff.errors import ToolchainError

MISSING_HEADER = re.compile(r"'([^']+)' file not found")
_MISSING_PACKAGE = re.compile(r"Could (?i:not) find|provided by\s+\"|By not providing|cannot find -l")
_CANNOT_START = re.compile(
    r"Exec format error|cannot execute binary|: \d+: Syntax error: |Could not open '/lib\S*/ld"
    r"|error while loading shared libraries|version `\w+[.\d]+' not found"
)
_MISSING_PROGRAM = re.compile(r"\bsh: (?:line )?\d+: \S+: (?:command )?not found|-NOTFOUND: ")
_NO_SUBMODULE = re.compile(r"does not contain a CMakeLists\.txt|not an existing directory")
_OF_MLIR = re.compile(r"\b(?:mlir|llvm)(?:::|/)|\b(?:MLIR|LLVM)[A-Z]|\.td:\d+")


@contextmanager
def with_advice(source: Path, packaged: int | None) -> Iterator[None]:
    """`packaged` is the release of Debian's that the project is built against, if it is."""
    try:
        yield
    except ToolchainError as error:
        if advice := _advice(error.message.partition("\n")[2], source, packaged):
            error.advice = f"{advice}\n{error.advice}"
        raise


def _advice(said: str, source: Path, packaged: int | None) -> str:
    header = MISSING_HEADER.search(said)
    if _CANNOT_START.search(said):
        return "If the build starts a program that it has made, add its CMake target to the project's `build-programs`."
    if _MISSING_PROGRAM.search(said):
        return "If Debian has that program, add its package to the project's `build-packages`."
    if _NO_SUBMODULE.search(" ".join(said.split())) and (source / ".gitmodules").is_file():
        return "Check the submodule out with `git submodule update --init`, or turn that part off in `cmake-options`."
    if _MISSING_PACKAGE.search(said) or (header and not _OF_MLIR.search(header[1])):
        return "If Debian has what is missing, add it to the project's `packages`, or a program to `build-packages`."
    if packaged and _OF_MLIR.search(said):
        return (
            f"That was against Debian's MLIR {packaged}. If the project is written for another release, name it "
            "under `mlir` in endiff.yaml. For a commit of LLVM's main, set `llvm-pin` and run `endiff build --pinned`."
        )
    return ""
