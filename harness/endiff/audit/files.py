"""The user's files as an audit opens them, and the optional libraries that read them."""

import importlib
import mmap
from pathlib import Path
from typing import Any

from endiff.audit.layout import FileBytes
from endiff.errors import ToolchainError, UsageError

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def size_of(path: Path) -> int:
    """Refuses a file that cannot hold what it is meant to."""
    try:
        if not path.exists():
            target = f" is a link to {path.readlink()}, which" if path.is_symlink() else ""
            raise UsageError(f"{path}{target} does not exist")
        if not path.is_file():
            raise UsageError(f"{path} is a folder" if path.is_dir() else f"{path} is not a plain file")
        size = path.stat().st_size
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if not size:
        raise UsageError(f"{path} is empty")
    if starts_with(path, _LFS_POINTER):
        raise UsageError(f"{path} is a Git LFS pointer, and not the file that it stands for", "Run: git lfs pull")
    return size


def map_file(path: Path) -> FileBytes:
    try:
        with path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def starts_with(path: Path, magic: bytes) -> bool:
    return map_file(path)[: len(magic)] == magic


def companion(path: Path, name: str) -> Path:
    """The file that `path` refers to by `name`. It lies beside `path` or, if that is a link, beside its target."""
    if Path(name).is_absolute() or ".." in Path(name).parts or "\0" in name:
        raise UsageError(f"{path} refers to {name}, which is outside its folder")
    link = path
    while not (link.parent / name).exists() and link.is_symlink():
        link = link.parent / link.readlink()
    found = link.parent / name if (link.parent / name).exists() else path.parent / name
    try:
        size_of(found)
    except UsageError as error:
        raise UsageError(f"{path} needs {name}, but {error.message}", error.advice) from None
    return found


def library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        advice = "Install endiff with its extra for weights: pip install 'endiff[audit]'"
        raise ToolchainError(f"cannot load the Python package {name}: {error}", advice) from None
