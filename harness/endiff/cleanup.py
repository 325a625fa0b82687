"""How endiff gets rid of files. It removes only what it made, even in a folder that it shares with the user."""

import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from endiff.locks import locked, locked_if_free
from endiff.places import cache_dir
from endiff.progress import say

_BLOCK = 4096  # what the smallest file takes on a disk
_FREED = 0.1  # the part of a full folder that is cleared, so that the next entries do not fill it at once
_ENTRY = re.compile(r"\.?[0-9a-f]{24,64}([.-][\w.-]+)?")
_RANDOM_NAME = "[0-9a-f]{12}"
_LOCK = "lock"


def size_on_disk(size: int) -> int:
    return max(size, _BLOCK)


def trim_cache(folder: Path, max_bytes: int, is_own: Callable[[Path], bool] = lambda _: True) -> int:
    """If the entries in `folder` outgrow `max_bytes`, remove those touched longest ago. Returns the room left.

    An entry is a plain file named after a digest of 24 to 64 digits, with any suffix. `is_own` has the last word on
    each that would go.
    """
    entries = []
    with suppress(OSError):
        for entry in os.scandir(folder):
            with suppress(OSError):  # another run may be trimming too
                if _ENTRY.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                    status = entry.stat()
                    entries.append((status.st_mtime_ns, size_on_disk(status.st_size), entry.name))
    room = max_bytes - sum(size for _, size, _ in entries)
    if room >= 0:
        return room
    for _, size, name in sorted(entries):
        if room >= max_bytes * _FREED:
            break
        room += size
        with suppress(OSError):
            if is_own(folder / name):
                (folder / name).unlink()
    return room


def set_aside(path: Path) -> None:
    """Get a file or folder of the cache out of the way, where endiff cannot tell that it is its own."""
    place = cache_dir() / "set-aside" / random_name() / path.name
    place.parent.mkdir(parents=True)
    shutil.move(path, place)
    say(f"{path} is not as endiff made it, so it is now {place}")


def remove_if_empty(*folders: Path) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def random_name() -> str:
    return uuid.uuid4().hex[:12]


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty, private folder for the length of the block. If the run is killed, a later one removes it.

    It lies in `parent`, a folder of the cache, or else in the system's temporary folder.
    """
    prefix = "" if parent else "endiff-"
    parent = parent or Path(tempfile.gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(parent, prefix)
    home = parent / f"{prefix}{random_name()}"
    home.mkdir(mode=0o700)
    with ExitStack() as stack:
        # The lock gets its name once it is held, or another run could take this folder for abandoned.
        stack.enter_context(locked(home / "starting"))
        (home / "starting").rename(home / _LOCK)
        stack.callback(_remove_scratch, home)
        folder = home / random_name()
        folder.mkdir()
        yield folder


@contextmanager
def scratch_for_tools(runtime: str) -> Iterator[Path]:
    """A Docker engine must mount the cache in any case, and often cannot see the system's temporary folder."""
    with ExitStack() as stack:
        folder = None
        if runtime == "docker":
            with suppress(OSError):  # the cache may be read-only
                folder = stack.enter_context(scratch_folder(cache_dir() / "work"))
        yield folder or stack.enter_context(scratch_folder())


def _remove_abandoned(parent: Path, prefix: str) -> None:
    for home in parent.glob(f"{prefix}{'[0-9a-f]' * 12}"):
        with suppress(OSError):
            is_own = not home.is_symlink() and home.stat().st_uid == os.getuid()
            if is_own and (home / _LOCK).is_file() and (home / _LOCK).stat().st_size == 0:
                with locked_if_free(home / _LOCK) as abandoned:
                    if abandoned:
                        _remove_scratch(home)


def _remove_scratch(home: Path) -> None:
    with suppress(OSError):
        for path in home.iterdir():
            if re.fullmatch(_RANDOM_NAME, path.name):
                shutil.rmtree(path, ignore_errors=True)
        if [path.name for path in home.iterdir()] == [_LOCK]:
            (home / _LOCK).unlink()
            home.rmdir()
