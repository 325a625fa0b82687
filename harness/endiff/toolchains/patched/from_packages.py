"""Debian's static archives of MLIR, which a build of mlir/ alone is linked with."""

import re
import shutil
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from endiff.digests import digest_of, file_digest
from endiff.places import find_bundled
from endiff.platforms import Platform
from endiff.toolchains.built.coverage import linker_tree, profile_runtime
from endiff.toolchains.built.trees import CLANG, clang_tree, development_tree
from endiff.toolchains.debian.recipes import compiler_tree, llvm_program
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.elf import library_folders, runtime_libraries
from endiff.toolchains.patched.prebuilt import Prebuilt
from endiff.toolchains.patched.workspace import GENERATORS
from endiff.toolchains.store import CacheEntry

_RECIPE = find_bundled("containers") / "cross/patched.cmake"


def packaged_archives(debian: Debian, host: Platform, mlir: int) -> Prebuilt:
    trees = debian.trees(development_tree(host, mlir), clang_tree(), compiler_tree(host, "g++"), linker_tree())
    development, linker = trees[0], llvm_program(trees[-1].root, CLANG, "ld.lld")
    llvm = _llvm_without_mlir(debian, development, mlir)

    def configuration(top: Path) -> tuple[Path, list[str]]:
        return top / "mlir", [
            f"-DLLVM_DIR={llvm}",
            f"-DCMAKE_FIND_ROOT_PATH={development.root}",
            f"-DENDIFF_NATIVE_TOOLS={top / GENERATORS}",
            f"-DLLVM_THIRD_PARTY_DIR={top / 'third-party'}",
            f"-DPython3_EXECUTABLE={Path(sys.executable).resolve()}",
            *("-C", str(_RECIPE)),
        ]

    system = runtime_libraries(library_folders(development.root, host))
    return Prebuilt(
        digest_of(file_digest(_RECIPE), *(tree.digest for tree in trees)),
        configuration,
        lambda name: development.root / f"usr/lib/llvm-{mlir}/lib" / Path(name).name,
        (*map(str, system), f"--ld-path={linker}", "-Wl,--allow-shlib-undefined"),
        profile_runtime=partial(profile_runtime, debian, host),
    )


def _llvm_without_mlir(debian: Debian, development: CacheEntry, mlir: int) -> Path:
    """LLVM's CMake package. Debian's also has MLIR's headers and programs, which would clash with the tree's.

    https://github.com/llvm/llvm-project/issues/109392
    """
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
