"""Line coverage of a few files in the tools that endiff builds."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

PROFILE = "endiff-coverage.profraw"
# A relative name puts each command's counts in that command's own folder, also in a warm process.
COVERAGE_ENV = {"LLVM_PROFILE_FILE": PROFILE}


@dataclass(frozen=True)
class Instrumented:
    """Code of the user's that is in a host's tools."""

    objects: Callable[[], Sequence[Path]]  # that count their lines. Some are compiled only when a tool is first used.
    prefix: str  # what stands for `tree` in the names of their files
    tree: Path
    files: frozenset[str]  # the changed ones that went into a tool, from `tree`


def coverage_flags(files: Sequence[Path], scratch: Path) -> list[str]:
    """For clang. Counting only these files keeps each command's profile to a few kilobytes."""
    if not files:
        return []
    patterns = (re.sub(r"[^\w/.-]", "?", str(file), flags=re.ASCII) for file in files)
    (scratch / "covered").write_text("[clang]\n" + "".join(f"src:{pattern}\n" for pattern in patterns))
    return [f"-fprofile-instr-generate={os.devnull}", "-fcoverage-mapping", f"-fprofile-list={scratch / 'covered'}"]
