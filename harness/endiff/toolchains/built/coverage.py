"""Line coverage of a few files in the tools that endiff builds."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from endiff.digests import digest_of
from endiff.launch.command import Program
from endiff.platforms import Platform, native
from endiff.toolchains.built.trees import CLANG, NEVER_LOADED, keep_runnable
from endiff.toolchains.debian.recipes import architecture, llvm_program
from endiff.toolchains.debian.trees import Debian, TreeRecipe, keep_only

PROFILE = "endiff-coverage.profraw"
# A relative name puts each command's counts in that command's own folder, also in a warm process.
COVERAGE_ENV = {"LLVM_PROFILE_FILE": PROFILE}


@dataclass(frozen=True)
class Instrumented:
    """Code of the user's that is in a host's tools."""

    objects: Callable[[], Sequence[Path]]  # that count their lines. Some are compiled only when a tool is first used.
    prefix: str  # what stands for `tree` in the names of their files
    tree: Path
    files: frozenset[Path]  # the changed ones that go into a tool
    carried: Mapping[Path, bytes] = field(default_factory=dict)  # what was compiled, where that is not the file's text


def with_counts(program: Program) -> Program:
    """The program, told where to write the counts of any code that has them."""
    return replace(program, env={**program.env, **COVERAGE_ENV}, digest=digest_of(program.digest, PROFILE))


def coverage_flags(files: Sequence[Path], scratch: Path) -> list[str]:
    """For clang. Counting only these files keeps each command's profile to a few kilobytes."""
    if not files:
        return []
    # By name alone, since an `#include` may spell the folder in any way.
    patterns = (re.sub(r"[^\w.-]+", "*", file.name, flags=re.ASCII) for file in files)
    (scratch / "covered").write_text("[clang]\n" + "".join(f"src:*/{pattern}\n" for pattern in patterns))
    return [f"-fprofile-instr-generate={os.devnull}", "-fcoverage-mapping", f"-fprofile-list={scratch / 'covered'}"]


def linker_tree() -> TreeRecipe:
    """lld, which links mlir-opt ten times as fast as GNU's linker, and the readers of line coverage."""

    def finish(root: Path) -> None:
        programs = [llvm_program(root, CLANG, name) for name in ("lld", "llvm-cov", "llvm-profdata")]
        keep_runnable(root, programs, [llvm_program(root, CLANG, "ld.lld")])

    here = native()
    return TreeRecipe(
        f"lld-{CLANG}-on-{here.name}",
        "lld and llvm-cov",
        architecture(here),
        (f"lld-{CLANG}", f"llvm-{CLANG}"),
        without=f"{NEVER_LOADED}|llvm-{CLANG}-.*",
        finish=finish,
    )


def profile_runtime(debian: Debian, host: Platform) -> Path:
    """The library that writes a program's line coverage."""
    name = f"usr/lib/llvm-{CLANG}/lib/clang/{CLANG}/lib/linux/libclang_rt.profile-{host.name}.a"
    recipe = TreeRecipe(
        f"profile-runtime-{CLANG}-{host.name}",
        f"the coverage library for {host.name}",
        architecture(host),
        (f"libclang-rt-{CLANG}-dev",),
        dependencies=False,
        finish=lambda root: keep_only(root, [root / name]),
    )
    return debian.tree(recipe).root / name
