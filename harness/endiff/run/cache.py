"""Results of steps, kept between runs by the key of their job.

An entry is one file: a line of JSON, then the outputs end to end. It appears by a rename and is checked against
its digests when read, so runs can share the cache without locks, and a damaged entry is only a miss.
"""

import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from endiff.cleanup import size_on_disk, trim_cache
from endiff.digests import bytes_digest
from endiff.places import replacing
from endiff.run.artifacts import Scratch
from endiff.run.jobs import Result


class StepCache:
    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.folder, self.max_bytes = folder, max_bytes
        self._added: list[int] = []  # the sizes of the entries since the last trim
        self._room = 0  # in bytes, as far as this run knows

    def get(self, key: str, scratch: Scratch) -> Result | None:
        path = self.folder / key
        try:
            with path.open("rb") as file:
                seal, header = file.readline(1 << 20).split(b" ", 1)
                if seal != _seal(key, header):
                    return None
                status, parts = json.loads(header)
                outputs = [scratch.copy_from(file, size) for _, _, size in parts]
        except (OSError, ValueError):
            return None
        if [output.digest for output in outputs] != [digest for _, digest, _ in parts]:
            return None
        with suppress(OSError):
            os.utime(path)  # the least recently used go first
        files = {name: output for (name, _, _), output in zip(parts[2:], outputs[2:], strict=True)}
        return Result(status, outputs[0], outputs[1], files, cached=True)

    def put(self, key: str, result: Result) -> None:
        """A cache that is full or read-only costs time, and nothing else."""
        outputs = [("", result.stdout), ("", result.stderr), *result.files.items()]
        if sum(output.size for _, output in outputs) > self.max_bytes // 2:
            return
        parts = [(name, output.digest, output.size) for name, output in outputs]
        header = json.dumps([result.status, parts]).encode() + b"\n"
        with suppress(OSError), replacing(self.folder / key) as file:
            file.write(_seal(key, header) + b" " + header)
            for _, output in outputs:
                if isinstance(output.content, bytes):
                    file.write(output.content)
                else:
                    with output.content.open("rb") as stream:
                        shutil.copyfileobj(stream, file)
            self._added.append(size_on_disk(file.tell()))

    def trim(self) -> None:
        """Listing a large cache takes longer than a small check, so do it only when the known room is used up."""
        added, self._added = self._added, []
        self._room -= sum(added)
        if added and self._room < 0:
            self._room = trim_cache(self.folder, self.max_bytes, _is_entry)


def _seal(key: str, header: bytes) -> bytes:
    return bytes_digest(key.encode() + header).encode()


def _is_entry(path: Path) -> bool:
    with path.open("rb") as file:
        return re.match(rb"[0-9a-f]{16} \[-?\d+, \[\[", file.read(64)) is not None
