"""The C++ and TableGen files that differ between the gate's base and the working tree."""

import re
from pathlib import Path

from endiff.gate.checkout import Checkout
from endiff.launch.git import Git
from endiff.launch.local import LocalLauncher
from endiff.places import cache_dir

_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".def", ".td", ".pdll")
_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_PLAIN_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules", "--find-renames")


def changed_sources(checkout: Checkout) -> dict[Path, list[int]]:
    """Each with the numbers of its new and edited lines. A file that is gone has none."""
    changed: dict[Path, list[int]] = {}
    with LocalLauncher() as launcher:
        for folder, commit in checkout.commits.items():
            git = Git(launcher, checkout.original(folder), {"core.quotePath": "false"})
            changed |= _diff_tracked_files(git, commit)
            for name in git.run("ls-files", "-z", "--others", "--exclude-standard", "--", *_patterns()).names:
                path = git.folder / name
                if path.is_file() and not _is_made(path, git.folder):
                    changed[path] = list(range(1, path.read_bytes().count(b"\n") + 2))
    return changed


def _patterns() -> list[str]:
    return [f"*{suffix}" for suffix in _SOURCES]


def _diff_tracked_files(git: Git, commit: str) -> dict[Path, list[int]]:
    changed = {}
    fields = iter(git.run(*_PLAIN_DIFF, "-z", "--name-status", commit, "--", *_patterns()).names)
    for status in fields:
        names = [next(fields) for _ in range(2 if status.startswith("R") else 1)]
        literal = [f":(literal){name}" for name in names]
        diff = git.run(
            *_PLAIN_DIFF,
            "--text",
            "--ignore-space-change",
            "--unified=0",
            "--inter-hunk-context=0",
            commit,
            "--",
            *literal,
        )
        hunks = ((int(start), int(count or 1)) for start, count in _HUNK.findall(diff.output))
        changed[git.folder / names[-1]] = [number for start, count in hunks for number in range(start, start + count)]
    return changed


def _is_made(path: Path, top: Path) -> bool:
    """Whether it lies in a build folder, a virtual environment or the cache, which git has not been told to ignore."""
    folders = [folder for folder in path.parents if folder.is_relative_to(top) and folder != top]
    marked = any((folder / name).exists() for folder in folders for name in ("CMakeCache.txt", "pyvenv.cfg"))
    return marked or path.is_relative_to(cache_dir())
