"""What a build folder of the user's own says of itself."""

import re
from pathlib import Path


def read_cmake_cache(folder: Path) -> dict[str, str]:
    cache = folder / "CMakeCache.txt"
    return dict(re.findall(r"^(\w+):\w+=(.*)", cache.read_text(errors="replace"), re.M)) if cache.is_file() else {}


def find_llvm_build(folder: Path) -> Path:
    """The folder itself, or for a project's build the MLIR that it was built against."""
    package = read_cmake_cache(folder).get("MLIR_DIR", "")
    return (folder / package).resolve().parents[2] if package.rstrip("/").endswith("lib/cmake/mlir") else folder


def find_source(llvm_build: Path) -> Path | None:
    home = read_cmake_cache(llvm_build).get("CMAKE_HOME_DIRECTORY")
    return Path(home) if home else None
