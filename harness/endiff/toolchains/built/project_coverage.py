"""Have a project's build count the lines of the files that a change touches. project/reuse.py adds the flags."""

import json
import os
from collections.abc import Collection
from pathlib import Path

from endiff.places import write_whole
from endiff.platforms import Platform
from endiff.toolchains.built.cmake import CMakeBuilder
from endiff.toolchains.built.coverage import Instrumented, coverage_flags, profile_runtime
from endiff.toolchains.debian.trees import Debian

_REQUEST = "endiff-coverage.json"
_COUNTED = ".counted"  # beside an object: the names of the files whose lines it counts


def runtime_library(folder: Path) -> Path:
    """For every link. It is empty until lines are first counted, so a gate and a check can share one build."""
    library = folder / "endiff-profile-runtime.a"
    if not library.exists():
        write_whole(library, b"!<arch>\n")
    return library


def request_coverage(
    debian: Debian, host: Platform, builder: CMakeBuilder, folder: Path, files: Collection[Path]
) -> None:
    """Before the build. An object that has such a file, and does not count it, must be compiled again."""
    if not files:
        (folder / _REQUEST).unlink(missing_ok=True)
        return
    runtime = profile_runtime(debian, host)
    if runtime_library(folder).stat().st_size != runtime.stat().st_size:
        write_whole(runtime_library(folder), runtime.read_bytes())
    # clang would have the linker ask for the runtime, and only those links that need it may have it.
    (folder / "endiff-profile.h").write_text('__asm__(".globl __llvm_profile_runtime");\n')
    flags = [*coverage_flags(sorted(files), folder), "-include", str(folder / "endiff-profile.h")]
    write_whole(
        folder / _REQUEST, json.dumps({"names": sorted({file.name for file in files}), "flags": flags}).encode()
    )
    for output, read in _users(builder, folder, files).items():
        counted = Path(f"{output}{_COUNTED}")
        if not counted.is_file() or not {file.name for file in read} <= set(json.loads(counted.read_bytes())):
            output.unlink(missing_ok=True)


def find_instrumented(builder: CMakeBuilder, folder: Path, source: Path, files: Collection[Path]) -> Instrumented:
    """After the build."""
    users = {output: read for output, read in _users(builder, folder, files).items() if output.is_file()}
    return Instrumented(
        lambda: list(users), "<source>", source, frozenset(file for read in users.values() for file in read)
    )


def _users(builder: CMakeBuilder, folder: Path, files: Collection[Path]) -> dict[Path, set[Path]]:
    """The objects that Ninja has seen read any of the files, with those files."""
    wanted, users = {str(file) for file in files}, dict[Path, set[Path]]()
    output = ""

    def follow(line: str) -> None:
        nonlocal output
        if not line.startswith(" "):
            output = line.partition(": #deps")[0]
        elif output.endswith(".o") and (path := os.path.normpath(folder / line.strip())) in wanted:
            users.setdefault(folder / output, set()).add(Path(path))

    builder.ask_ninja(folder, "-t", "deps", on_line=follow)
    return users
