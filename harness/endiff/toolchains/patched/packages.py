"""What linking Debian's archives again takes from Debian, beside what a project's build does."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from endiff.platforms import Platform, native
from endiff.toolchains.built.trees import CLANG, NEVER_LOADED, keep_runnable
from endiff.toolchains.debian.recipes import architecture, llvm_program
from endiff.toolchains.debian.trees import Debian, TreeRecipe, keep_only
from endiff.toolchains.store import CacheEntry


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


def llvm_without_mlir(debian: Debian, development: CacheEntry, mlir: int) -> Path:
    """LLVM's CMake package. Debian's also has MLIR's headers and programs, which would clash with the tree's."""
    prefix = development.root / f"usr/lib/llvm-{mlir}"

    def make(folder: Path) -> Mapping[str, str]:
        shutil.copytree(prefix / "lib/cmake/llvm", folder / "lib/cmake/llvm")
        (folder / "include").mkdir()
        for name in ("llvm", "llvm-c"):
            (folder / "include" / name).symlink_to(prefix / "include" / name)
        for exports in folder.glob("lib/cmake/llvm/LLVMExports*"):
            text = re.sub(r"(?<=[( ])(mlir-|tblgen-)", r"packaged-\1", exports.read_text())
            exports.write_text(text.replace("${_IMPORT_PREFIX}/", f"{prefix}/"))
        return {"of": f"{prefix} {development.digest}"}

    def is_current(entry: CacheEntry) -> bool:
        return entry.facts["of"] == f"{prefix} {development.digest}"

    return debian.store.install(f"{development.root.name}-llvm", make, is_current).root / "lib/cmake/llvm"
