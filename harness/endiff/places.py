"""Where endiff keeps things, and how it writes a file."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs


def cache_dir() -> Path:
    return Path(os.environ.get("ENDIFF_CACHE") or platformdirs.user_cache_dir("endiff")).absolute()


def find_bundled(name: str) -> Path:
    """The `fixtures` or `containers` folder: inside the package in a wheel, at the top of a checkout."""
    package = Path(__file__).resolve().parent
    installed = package / "data" / name
    return installed if installed.is_dir() else package.parents[1] / name


def from_here(path: Path) -> str:
    """An absolute path as a person would type it: relative, if it is below the working folder."""
    return str(path).removeprefix(os.getcwd().rstrip("/") + "/")  # noqa: PTH109


def write_whole(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Replace `path` in one step, so that no reader and no crash ever sees half a file. Its mode and owner stay."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                _copy_permissions(path.stat(), file.fileno())
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _copy_permissions(old: os.stat_result, descriptor: int) -> None:
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(OSError):  # only root may give a file away
            os.fchown(descriptor, owner, group)
    with suppress(PermissionError):  # some file systems have no modes
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
