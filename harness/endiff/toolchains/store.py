"""Folders in the cache that are there whole or not at all, and are made again when they are damaged."""

import errno
import json
import os
import shutil
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from endiff.cleanup import random_name, scratch_folder
from endiff.digests import digest_of, file_digest
from endiff.errors import ToolchainError
from endiff.launch.local import LocalLauncher
from endiff.locks import locked
from endiff.places import cache_dir, write_whole
from endiff.progress import say

MANIFEST = "endiff-manifest.json"
LAYOUT = 1  # raise it when a recipe changes, so that older entries are made again


class NotSetUp(ToolchainError):
    """Tools are absent, and this run will not make them."""

    def __init__(self, message: str, advice: str = "", damaged: bool = False) -> None:
        super().__init__(message, advice)
        self.damaged = damaged


@dataclass(frozen=True)
class CacheEntry:
    root: Path
    digest: str  # of the content of every file
    facts: Mapping[str, str]  # what its maker wants to remember, such as versions


def stamp_of(path: str | Path) -> list[int]:
    """Changes whenever the file that `path` leads to does, even if its modification time is put back."""
    status = os.stat(path)  # noqa: PTH116
    return [status.st_size, status.st_ctime_ns, status.st_ino]


class Store:
    """The cache, as one run sees it. Several threads and processes may use the same cache at once."""

    def __init__(self, launcher: LocalLauncher, examining: bool = False) -> None:
        """A store that is `examining` reads every byte of an entry, and makes none."""
        self.examining = examining
        self.launcher = launcher
        self.root = cache_dir()
        self._lock = threading.Lock()
        self._held = ExitStack()
        self._work: Path | None = None

    def close(self) -> None:
        self._held.close()

    def folder(self, name: str) -> Path:
        return self.root / "tools" / name

    def find(self, name: str) -> CacheEntry | None:
        """The entry if it is sound. A file is read only if its size, time or mode has changed."""
        root = self.folder(name)
        try:
            manifest = json.loads((root / MANIFEST).read_bytes())
            if manifest["layout"] != LAYOUT:
                return None
            touched = False
            for file, record in manifest["files"].items():
                stamp = _stamp(f"{root}/{file}")
                if self.examining or stamp != record[1:]:
                    if _content(root / file) != record[0]:
                        if stamp == record[1:]:  # let the next run see the damage without reading it all
                            os.utime(root / file, ns=(0, 1), follow_symlinks=False)
                        return None
                    touched |= stamp != record[1:]
                    record[1:] = stamp
            entry = CacheEntry(root, manifest["digest"], manifest["facts"])
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None
        if touched:  # as after a CI job restores its cache
            with suppress(OSError):
                write_whole(root / MANIFEST, json.dumps(manifest).encode())
        return entry

    def facts(self, name: str) -> Mapping[str, str]:
        """What the entry's maker recorded, whether or not its files are sound."""
        try:
            return dict(json.loads((self.folder(name) / MANIFEST).read_bytes())["facts"])
        except (OSError, ValueError, LookupError, TypeError):
            return {}

    def install(
        self,
        name: str,
        make: Callable[[Path], Mapping[str, str]],
        is_current: Callable[[CacheEntry], bool] = lambda entry: True,
    ) -> CacheEntry:
        """The entry. If need be, `make` fills an empty folder and returns the facts."""
        if (entry := self.find(name)) and is_current(entry):
            return entry
        root = self.folder(name)
        if self.examining:
            damaged = not entry and os.access(root, os.F_OK)
            state = "out of date" if entry else "damaged" if damaged else "not in the cache"
            raise NotSetUp(f"{name} is {state}", damaged=damaged)
        with self.writing(), self.locked(name):
            if (entry := self.find(name)) and is_current(entry):
                return entry
            if not entry and root.exists():
                say(f"{root} is damaged or out of date; making it again")
            with self.draft() as draft:
                (draft / "new").mkdir()
                entry = _seal(draft / "new", root, make(draft / "new"))
                root.parent.mkdir(parents=True, exist_ok=True)
                if os.path.lexists(root):
                    _keep_other_files(root, draft / "new")
                    root.rename(draft / "old")
                (draft / "new").rename(root)
        return entry

    def locked(self, name: str) -> AbstractContextManager[None]:
        return locked(self.root / "locks" / f"{name}.lock", check=self.launcher.require_open)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty folder on the cache's disk, for the length of the block."""
        folder = self.work_folder()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def work_folder(self) -> Path:
        """An empty folder on the cache's disk, until the run ends. The next run removes a killed run's."""
        with self._lock, self.writing():
            self.launcher.require_open()
            if self._work is None:
                self._work = self._held.enter_context(scratch_folder(self.root / "work"))
            folder = self._work / random_name()
            folder.mkdir()
            return folder

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Turn a refusal of the file system into advice."""
        try:
            yield
        except OSError as error:
            self.launcher.require_open()
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise self.full() from None
            raise ToolchainError(
                f"cannot write to the cache {self.root}: {error.strerror or error} ({error.filename})",
                "Make it writable, or set ENDIFF_CACHE to another folder.",
            ) from None

    def full(self) -> ToolchainError:
        return ToolchainError(
            f"the disk that holds the cache {self.root} is full",
            "Setting up needs about 2 GB. Make room, or set ENDIFF_CACHE to a folder on another disk.",
        )


def _keep_other_files(old: Path, new: Path) -> None:
    """Before an entry is replaced, give the new one each file that is in the old and that endiff did not put there."""
    manifest = old / MANIFEST
    made: Collection[str] = ()
    with suppress(OSError, ValueError, LookupError, TypeError):
        made = set(json.loads(manifest.read_bytes())["files"])
    others = [path for path in _files(old) if path != manifest and str(path.relative_to(old)) not in made]
    if old.is_symlink() or not old.is_dir():
        raise _in_the_way(old)
    for path in others:
        twin = new / path.relative_to(old)
        if not os.path.lexists(twin):
            twin.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, twin, follow_symlinks=False)
        # With a manifest that cannot be read, a file that the recipe makes is taken for the recipe's.
        elif (made or not manifest.exists()) and _content(twin) != _content(path):
            raise _in_the_way(path)


def _in_the_way(path: Path) -> ToolchainError:
    return ToolchainError(
        f"endiff needs the place of {path}, which it did not make", "Move it, or set ENDIFF_CACHE to another folder."
    )


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_symlink() or path.is_file())


def _stamp(path: str) -> list[int]:
    status = os.lstat(path)
    return [status.st_size, status.st_mtime_ns, status.st_mode]


def _content(path: Path) -> str:
    if path.is_symlink():
        return f"-> {path.readlink()}"
    if path.is_dir():
        return "a folder"
    return file_digest(path) + ("x" if path.stat().st_mode & 0o100 else "")


def _seal(draft: Path, root: Path, facts: Mapping[str, str]) -> CacheEntry:
    files = {str(path.relative_to(draft)): [_content(path), *_stamp(str(path))] for path in _files(draft)}
    digest = digest_of(*(f"{name} {record[0]}" for name, record in files.items()))
    manifest = {"layout": LAYOUT, "digest": digest, "facts": dict(facts), "files": files}
    (draft / MANIFEST).write_text(json.dumps(manifest))
    return CacheEntry(root, digest, facts)
