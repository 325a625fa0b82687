"""Debian's LLVM, as a build of mlir/ alone needs it."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.store import CacheEntry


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
