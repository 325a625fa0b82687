"""Which files endiff wrote for the user, and nobody has edited since. A file that the cache has forgotten is kept."""

import os
from contextlib import suppress
from pathlib import Path

from endiff.cleanup import trim_cache
from endiff.digests import digest_of, file_digest
from endiff.places import cache_dir, write_whole

_KEPT_BYTES = 16 << 20
_NOTE = b"endiff wrote the file that has this digest\n"


def remember_written(path: Path, purpose: str) -> None:
    with suppress(OSError):
        if path.is_file():
            note = _note_of(path, purpose)
            write_whole(note, _NOTE)
            trim_cache(note.parent, _KEPT_BYTES, lambda other: other.read_bytes() == _NOTE)


def is_as_written(path: Path, purpose: str) -> bool:
    with suppress(OSError):
        return path.is_file() and _note_of(path, purpose).is_file()
    return False


def _note_of(path: Path, purpose: str) -> Path:
    return cache_dir() / "written" / digest_of(purpose, os.path.realpath(path), file_digest(path))
