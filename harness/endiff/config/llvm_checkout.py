"""The llvm-project checkout that a run takes its tools from."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from endiff.places import cache_dir

C_API_LIST = "mlir/test/CAPI/CMakeLists.txt"


@dataclass(frozen=True)
class LlvmCheckout:
    tree: Path
    repository: Path  # whose history the tree is from. The gate lays its base out elsewhere.
    base: str = ""  # the commit that the change starts from; if empty, where HEAD left upstream

    @property
    def test_programs(self) -> list[str]:
        file = self.tree / C_API_LIST
        return c_api_programs(file.read_bytes()) if file.is_file() else []


def c_api_programs(cmake: bytes) -> list[str]:
    """The programs that the C API's tests are, and that their RUN lines start."""
    return re.findall(r"^\s*_add_capi_test_executable\(\s*([\w-]+)", cmake.decode(errors="replace"), re.MULTILINE)


def is_llvm_tree(folder: Path) -> bool:
    """A sparse checkout may lack llvm/, and still has the folder of CMake files that mlir/ needs."""
    has_llvm = (folder / "llvm/CMakeLists.txt").is_file() or (folder / "cmake/Modules/LLVMVersion.cmake").is_file()
    return has_llvm and (folder / "mlir/CMakeLists.txt").is_file()


def find_llvm_tree(paths: Sequence[Path]) -> Path | None:
    """The tree that holds the working folder, or else one of the paths. endiff's own copies are no one's checkout."""
    for start in (Path.cwd(), *paths):
        start = Path(os.path.realpath(start))
        for folder in (start, *start.parents):
            if is_llvm_tree(folder) and not folder.is_relative_to((cache_dir() / "tools").resolve()):
                return folder
    return None
