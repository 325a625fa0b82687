"""Keep a configuration from destroying files on the strength of a guess.

What endiff does not know of a build is empty, so `config.scratch + "/models"` names a folder of the user's. A folder
would be no better as a guess: a configuration takes any value to mean that an optional part is on.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def _paths_changed(event: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """What an audit event is about to make, overwrite or remove."""
    if event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR):
        return args[:1]
    if event == "os.remove" and args[1] == -1:  # one that is relative to an open folder is a step of `rmtree`
        return args[:1]
    if event in ("os.mkdir", "os.truncate", "shutil.rmtree"):
        return args[:1]
    return args[:2] if event == "os.rename" else ()


class FileGuard:
    """A file that is loading may change what it made, what is in `tree`, and what it finds below its own folder."""

    def __init__(self, tree: Path) -> None:
        self._made = {tree}
        self._loading: list[Path] = []
        sys.addaudithook(self._check)

    @contextmanager
    def watching(self, file: Path) -> Iterator[None]:
        self._loading.append(file.resolve())
        try:
            yield
        finally:
            self._loading.pop()

    def _check(self, event: str, args: tuple[Any, ...]) -> None:
        if not self._loading:
            return
        for name in _paths_changed(event, args):
            if isinstance(name, int) or not name:
                continue
            written = Path(os.fsdecode(name))
            path = written.resolve()
            if not path.exists():
                self._made.add(path)
            elif _would_be_lost(event, path) and not self._is_own(written, path):
                raise PermissionError(f"{path} is left as it is, since endiff had to guess this suite's build folders")

    def _is_own(self, written: Path, path: Path) -> bool:
        if not self._made.isdisjoint([path, *path.parents]):
            return True
        return written.is_absolute() and self._loading[-1].parent in path.parents


def _would_be_lost(event: str, path: Path) -> bool:
    """Opening a device, a folder or an empty file loses nothing."""
    if event == "open":
        return path.is_file() and path.stat().st_size > 0
    return event != "os.mkdir"
