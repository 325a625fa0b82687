"""A revision's files in the cache. The user's files, index and refs stay as they are."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from endiff.digests import digest_of
from endiff.errors import EndiffError, UsageError
from endiff.gate.fork_point import find_base
from endiff.gate.layout import lay_out, tidy
from endiff.launch.git import Git
from endiff.launch.local import LocalLauncher
from endiff.locks import locked
from endiff.places import cache_dir


@dataclass(frozen=True)
class Checkout:
    commit: str
    repository: Path  # the top of the user's working tree
    tree: Path
    commits: Mapping[Path, str] = field(default_factory=dict)  # of `tree` and of each submodule in it, by folder
    warning: str = ""  # why `commit` may not be where the change began

    def twin(self, path: Path) -> Path:
        """The same file at the revision. One outside the repository is its own twin, and so is one of endiff's.

        A link is followed only until the path enters the repository, since the change may have edited one inside.
        """
        path = Path(os.path.abspath(path))  # noqa: PTH100
        if path.is_relative_to(self.tree) or path.is_relative_to(cache_dir()):
            return path
        if path.is_relative_to(self.repository):
            return self.tree / path.relative_to(self.repository)
        for start in (*reversed(path.parents), path):
            real = Path(os.path.realpath(start))
            if real.is_relative_to(self.repository):
                return self.tree / real.relative_to(self.repository) / path.relative_to(start)
        return path

    def original(self, path: Path) -> Path:
        """The same file in the working tree."""
        return self.repository / path.relative_to(self.tree) if path.is_relative_to(self.tree) else path

    def holds(self, path: Path) -> bool:
        """Whether the file is part of the revision, and no link to something else."""
        return path.exists() and path.resolve().is_relative_to(self.tree)

    @cached_property
    def deleted(self) -> list[Path]:
        """The revision's files, in `tree`, that the working tree no longer has."""
        paths = self._list_files(
            "diff-index", "-z", "--name-only", "--diff-filter=D", "--ignore-submodules", "{commit}"
        )
        return [self.twin(path) for path in paths if not path.exists() and self.twin(path).exists()]

    @cached_property
    def added(self) -> list[Path]:
        """The working tree's files that the revision lacks, but for those that git ignores."""
        tracked = self._list_files(
            "diff-index", "-z", "--name-only", "--diff-filter=A", "--ignore-submodules", "{commit}"
        )
        paths = (*tracked, *self._list_files("ls-files", "-z", "--others", "--exclude-standard"))
        cache = cache_dir().resolve()
        return [path for path in paths if not path.is_relative_to(cache) and path.is_file()]

    def list_tracked(self, pattern: str) -> list[Path]:
        """In the working tree."""
        return self._list_files("ls-files", "-z", "--", pattern)

    def has_edited(self, file: Path) -> bool:
        """Whether the change adds, deletes or alters this file of the working tree."""
        now, then = (path.read_bytes() if path.is_file() else None for path in (file, self.twin(file)))
        return now != then

    def _list_files(self, *words: str) -> list[Path]:
        """The files that a command names, in the working tree and in its submodules."""
        paths: list[Path] = []
        with LocalLauncher() as launcher:
            for folder, commit in self.commits.items():
                git = Git(launcher, self.original(folder))
                args = [word.format(commit=commit) for word in words]
                paths += (git.folder / name for name in git.run(*args).names)
        return paths


@contextmanager
def checked_out(ref: str, folder: Path, fixtures: Sequence[Path] = ()) -> Iterator[Checkout]:
    """The commit at which HEAD left `ref`. Of llvm-project it has only what MLIR and `fixtures` need.

    Each repository has one such tree, so that a build of it stays incremental from one revision to the next.
    """
    if not shutil.which("git"):
        raise EndiffError("the gate needs git")
    with LocalLauncher() as launcher:
        top = Git(launcher, folder).attempt("rev-parse", "--show-toplevel")
        if top.status:
            raise UsageError(f"{folder} is not in a git repository:\n{top.complaint}")
        git = Git(launcher, Path(top.line).resolve())
        commit, warning = find_base(git, ref)
        home = cache_dir() / "gate" / digest_of(str(git.folder))[:12]
        (home / "tree").mkdir(parents=True, exist_ok=True)
        with locked(home / "lock", "another gate of this repository"):
            tree = (home / "tree").resolve()
            links, commits = lay_out(git, commit, tree, _folders_of(fixtures, git.folder))
            checkout = Checkout(commit, git.folder, tree, commits, warning)
            for link in links:
                _redirect(checkout, link)
            try:
                yield checkout
            finally:
                tidy(git, commits)


def _folders_of(fixtures: Sequence[Path], repository: Path) -> list[PurePosixPath]:
    """From the top of the repository. A file at the top needs none."""
    paths = [path for path in map(Path.resolve, fixtures) if path.is_relative_to(repository)]
    folders = [path if path.is_dir() else path.parent for path in paths if path.is_dir() or path.parent != repository]
    return [PurePosixPath(folder.relative_to(repository)) for folder in folders]


def _redirect(checkout: Checkout, link: Path) -> None:
    """A link into the working tree must lead to the revision's copy, and one out of it to the same place as there."""
    if not link.is_symlink():
        return
    target = link.readlink()
    wanted = checkout.twin(checkout.original(link).parent / target)
    if Path(os.path.normpath(link.parent / target)) != wanted:
        link.unlink()
        link.symlink_to(wanted)
