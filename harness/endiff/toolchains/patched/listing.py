"""The files of a tree or a commit, each with git's name for its content, so that any two can be compared."""

import hashlib
import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from endiff.digests import digest_of
from endiff.launch.git import Git
from endiff.places import cache_dir, write_whole
from endiff.toolchains.patched.parts import FOLDERS

Listing = Mapping[str, str]  # by the path from the top of the tree

_CLOCK_GRAIN = 2  # seconds; a file that is newer than this may change again under the same time
_PLAIN_FILE = "100"  # how git's modes of such files begin


def read_file(path: Path) -> bytes:
    """With git's own line ends, whatever the checkout has."""
    return plain_lines(path.read_bytes())


def plain_lines(data: bytes) -> bytes:
    return data if b"\0" in data else data.replace(b"\r\n", b"\n")


def content_name(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def differing(one: Listing, other: Listing) -> list[str]:
    return sorted({path for path, _ in one.items() ^ other.items()})


def list_folder(top: Path, remember: bool = True) -> dict[str, str]:
    """What is on the disk, whether or not git knows of it. Only files that have changed are read again."""
    record = cache_dir() / "patched/files" / digest_of(str(top))
    known: dict[str, list[str]] = {}
    with suppress(OSError, ValueError):
        known = json.loads(record.read_bytes())
    listing, settled, now = {}, {}, time.time()
    for name in _files(str(top)):
        with suppress(FileNotFoundError):
            status = os.stat(f"{top}/{name}")  # noqa: PTH116
            stamp = f"{status.st_size} {status.st_ctime_ns} {status.st_ino}"
            before = known.get(name)
            listing[name] = before[1] if before and before[0] == stamp else content_name((top / name).read_bytes())
            if now - status.st_ctime > _CLOCK_GRAIN:
                settled[name] = [stamp, listing[name]]
    if remember and settled != known:
        write_whole(record, json.dumps(settled).encode())
    return listing


def with_line_ends_of(known: Listing, top: Path, listing: Listing) -> dict[str, str]:
    """`listing` is that of `top`, where git or an editor may have changed nothing but the ends of lines."""
    others = (path for path, name in listing.items() if known.get(path, name) != name)
    return {**listing, **{path: known[path] for path in others if content_name(read_file(top / path)) == known[path]}}


def list_commit(git: Git, commit: str) -> dict[str, str]:
    listing = {}
    for entry in git.run("ls-tree", "-r", "-z", commit, "--", *FOLDERS).names:
        facts, _, name = entry.partition("\t")
        if facts.startswith(_PLAIN_FILE) and "/." not in name:
            listing[name] = facts.split()[2]
    return listing


def list_left_out(git: Git) -> dict[str, str]:
    """The files that a sparse checkout has and does not lay out."""
    listing = {}
    for entry in git.run("ls-files", "-t", "--stage", "-z", "--", *FOLDERS).names:
        facts, _, name = entry.partition("\t")
        if facts.startswith(f"S {_PLAIN_FILE}") and "/." not in name:
            listing[name] = facts.split()[2]
    return listing


def _files(top: str) -> Iterator[str]:
    for start in FOLDERS:
        for folder, children, names in os.walk(f"{top}/{start}"):
            if "CMakeCache.txt" in names:  # a build folder
                children.clear()
                continue
            children[:] = [name for name in children if not name.startswith(".")]
            inner = folder[len(top) + 1 :]
            yield from (f"{inner}/{name}" for name in names if not name.startswith("."))
