"""The inputs and outputs of steps, known by their content. Large ones stay on disk."""

import itertools
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from endiff.digests import WHOLE, bytes_digest, file_digest

IN_MEMORY = 1 << 20  # bytes


@dataclass(frozen=True)
class Artifact:
    digest: str
    size: int
    content: bytes | Path = field(compare=False, repr=False)

    def read(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else self.content.read_bytes()

    def head(self) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        with self.content.open("rb") as file:
            return file.read(IN_MEMORY)

    def place(self, path: Path) -> None:
        """Always a copy, since a tool may write to its input."""
        if isinstance(self.content, bytes):
            path.write_bytes(self.content)
        else:
            shutil.copyfile(self.content, path)

    def is_still_at(self, path: Path) -> bool:
        if isinstance(self.content, bytes):
            return path.stat().st_size == self.size and path.read_bytes() == self.content
        return _same_bytes(self.content, path)


def _same_bytes(left: Path, right: Path) -> bool:
    with left.open("rb") as one, right.open("rb") as other:
        while piece := one.read(IN_MEMORY):
            if piece != other.read(IN_MEMORY):
                return False
        return not other.read(1)


def small(data: bytes) -> Artifact:
    return Artifact(bytes_digest(data, digits=WHOLE), len(data), data)


EMPTY = small(b"")


class Scratch:
    """A folder that lasts for part of a run. Safe to use from any thread."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._numbers = itertools.count()

    def new_path(self) -> Path:
        return self.folder / str(next(self._numbers))

    def keep(self, data: bytes) -> Artifact:
        if len(data) <= IN_MEMORY:
            return small(data)
        path = self.new_path()
        path.write_bytes(data)
        return Artifact(bytes_digest(data, digits=WHOLE), len(data), path)

    def adopt(self, file: Path) -> Artifact:
        """Take over a file that a tool wrote."""
        size = file.stat().st_size
        if size <= IN_MEMORY:
            return small(file.read_bytes())
        path = file.rename(self.new_path())
        return Artifact(file_digest(path, WHOLE), size, path)

    def copy_from(self, stream: IO[bytes], size: int) -> Artifact:
        if size <= IN_MEMORY:
            return small(stream.read(size))
        path = self.new_path()
        with path.open("wb") as file:
            while size and (piece := stream.read(min(size, IN_MEMORY))):
                size -= file.write(piece)
        return self.adopt(path)
