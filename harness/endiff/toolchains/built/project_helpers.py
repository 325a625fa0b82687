"""The programs and libraries of a project that its tools may start or open, and that no ELF header names."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from endiff.config.llvm_checkout import is_llvm_tree
from endiff.digests import digest_of, file_digest
from endiff.places import cache_dir
from endiff.toolchains.files import ask_once
from endiff.toolchains.store import stamp_of


def helpers_digest(source: Path, build: Path) -> str:
    """No result may be reused once one of them has changed."""
    contents = []
    for top in (source, build):
        for path in _programs_in(top):
            content = ask_once(("content", str(path), repr(stamp_of(path))), partial(file_digest, path))
            contents.append(f"{path.relative_to(top)} {content}")
    return digest_of(*sorted(contents))


def _programs_in(top: Path) -> Iterator[Path]:
    for folder, children, names in os.walk(top):
        children[:] = [name for name in children if not _is_others(Path(folder, name))]
        for path in (Path(folder, name) for name in names if not name.startswith(("endiff-", "lit.site."))):
            if path.is_file() and (path.suffix in (".so", ".py", ".sh") or path.stat().st_mode & 0o100):
                yield path


def _is_others(folder: Path) -> bool:
    marked = any((folder / name).exists() for name in ("CMakeCache.txt", "pyvenv.cfg"))
    return marked or folder.name.startswith((".", "CMakeFiles")) or folder == cache_dir() or is_llvm_tree(folder)
