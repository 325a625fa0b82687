"""The LLVM that a project asks for, and the release that suits it."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from endiff.config.pins import find_written_pins
from endiff.errors import UsageError
from endiff.launch.local import LocalLauncher
from endiff.launch.system import run_job
from endiff.toolchains.built.source import llvm_version

_BRANCH_OF_19 = date(2024, 7, 20)  # LLVM branches for a release every January and July
_DAYS_BETWEEN_BRANCHES = 365.25 / 2


@dataclass(frozen=True)
class Pin:
    place: Path  # the submodule or file, from the top of the project
    commit: str = ""  # empty where a release is named
    release: int | None = None  # that it is, or is nearest to
    day: date | None = None  # of the commit, or on which the project moved to it; None if `release` is certain
    is_checked_out: bool = False


def find_pin(launcher: LocalLauncher, top: Path, files: Sequence[Path]) -> Pin | None:
    """A submodule counts first, then a file that holds nothing else, and then what the build's files say."""
    return next(_submodules(launcher, top), None) or next(_in_files(launcher, top, files), None)


def nearest_branch(day: date) -> int:
    return 19 + round((day - _BRANCH_OF_19).days / _DAYS_BETWEEN_BRANCHES)


def _submodules(launcher: LocalLauncher, top: Path) -> Iterator[Pin]:
    for line in _git(launcher, top, "config", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.url$"):
        key, _, address = line.rpartition(" ")
        if not re.search(r"(?i)/llvm(-project)?(\.git)?/?$", address):
            continue
        for name in _git(launcher, top, "config", "--file", ".gitmodules", f"{key.removesuffix('url')}path"):
            for entry in _git(launcher, top, "ls-files", "--stage", "--", name):
                if entry.startswith("160000 "):
                    yield _of_submodule(launcher, top, Path(name), entry.split()[1])


def _of_submodule(launcher: LocalLauncher, top: Path, place: Path, commit: str) -> Pin:
    if not (top / place / "mlir/CMakeLists.txt").is_file():
        return _date_pin(place, commit, _git(launcher, top, "log", "-1", "--format=%cs", "--", str(place)))
    with suppress(UsageError):
        major, minor, _ = map(int, llvm_version(top / place).split("."))
        if minor:  # main is N.0.0, and a release's branch N.1
            return Pin(place, commit, major, is_checked_out=True)
    return _date_pin(place, commit, _git(launcher, top / place, "log", "-1", "--format=%cs"), is_checked_out=True)


def _in_files(launcher: LocalLauncher, top: Path, files: Sequence[Path]) -> Iterator[Pin]:
    for file, commit, release in find_written_pins(top, files):
        if commit:
            days = _git(launcher, top, "log", "-1", "--format=%cs", f"-S{commit}", "--", str(file))
            yield _date_pin(file, commit, days)
        else:
            yield Pin(file, release=release)


def _date_pin(place: Path, commit: str, days: Sequence[str], is_checked_out: bool = False) -> Pin:
    with suppress(ValueError, IndexError):
        day = date.fromisoformat(days[-1])
        return Pin(place, commit, nearest_branch(day), day, is_checked_out)
    return Pin(place, commit, is_checked_out=is_checked_out)


def _git(launcher: LocalLauncher, folder: Path, *words: str) -> Sequence[str]:
    if not shutil.which("git"):
        return ()
    ended = run_job(launcher, ["git", "--literal-pathspecs", "-C", folder, *words])
    return () if ended.status else ended.lines
