"""A revision's files in the cache. The user's repository is only read."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from endiff.errors import EndiffError, UsageError
from endiff.launch.local import LocalLauncher
from endiff.launch.system import Finished, run_job
from endiff.places import cache_dir
from endiff.toolchains.store import digest_of

# In a git hook these would point every command, also those in the checkout, at the user's own repository.
_HOOK_SETTINGS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_LINK, _SUBMODULE = "120000", "160000"  # git's modes


@dataclass(frozen=True)
class Checkout:
    commit: str
    repository: Path  # the top of the user's working tree
    tree: Path
    files: tuple[str, ...] = ()  # of the revision, from its top

    def twin(self, path: Path) -> Path:
        """The same file at the revision. One outside the repository is its own twin, and so is one of endiff's.

        A link is followed only until the path enters the repository, since the change may have edited one inside.
        """
        path = Path(os.path.abspath(path))  # noqa: PTH100
        if path.is_relative_to(self.tree) or path.is_relative_to(cache_dir()):
            return path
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


@contextmanager
def checked_out(ref: str, folder: Path) -> Iterator[Checkout]:
    """Each repository has one such tree, so that a build of it stays incremental from one revision to the next."""
    if not shutil.which("git"):
        raise EndiffError("the gate needs git")
    with LocalLauncher() as launcher:
        git = _Git(launcher)
        top = git.attempt(folder, "rev-parse", "--show-toplevel")
        if top.status:
            raise UsageError(f"{folder} is not in a git repository:\n{top.tail(4)}")
        repository = Path(top.lines[-1]).resolve()
        found = git.attempt(repository, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        if found.status:
            raise UsageError(f"the repository has no revision '{ref}'", "In a shallow clone, fetch it first.")
        home = cache_dir() / "gate" / digest_of(str(repository))[:12]
        (home / "tree").mkdir(parents=True, exist_ok=True)
        with FileLock(home / "lock"):
            commit, tree = found.lines[-1], (home / "tree").resolve()
            modes = _lay_out(git, repository, commit, tree)
            checkout = Checkout(commit, repository, tree, tuple(modes))
            for name, mode in modes.items():
                if mode == _LINK:
                    _redirect(checkout, tree / name)
            yield checkout


@dataclass(frozen=True)
class _Git:
    launcher: LocalLauncher

    def attempt(self, where: Path, *words: str) -> Finished:
        return run_job(self.launcher, ["env", *(f"-u{name}" for name in _HOOK_SETTINGS), "git", "-C", where, *words])

    def run(self, where: Path, *words: str) -> str:
        job = self.attempt(where, *words)
        if job.status:
            advice = f"If that goes on, remove {cache_dir() / 'gate'}."
            raise EndiffError(f"git {words[0]} failed in {where}:\n{job.tail(4)}", advice)
        return "\n".join(job.lines)

    def answer(self, where: Path, *words: str) -> str:
        """The last line, after any warnings."""
        return self.run(where, *words).rpartition("\n")[2]


def _lay_out(git: _Git, repository: Path, commit: str, tree: Path) -> dict[str, str]:
    """Make `tree` the commit, with those submodules that the working tree has. Returns the mode of each file."""
    common = Path(git.answer(repository, "rev-parse", "--path-format=absolute", "--git-common-dir"))
    if not (tree / ".git/HEAD").is_file():
        object_format = git.answer(repository, "rev-parse", "--show-object-format")
        git.run(tree, "init", "--quiet", "--template=", f"--object-format={object_format}")
    # A CI cache keeps no empty folders, and git takes a folder without these for no repository.
    for needed in ("objects/info", "refs"):
        (tree / ".git" / needed).mkdir(parents=True, exist_ok=True)
    (tree / ".git/objects/info/alternates").write_text(f"{common / 'objects'}\n")
    (tree / ".git/index.lock").unlink(missing_ok=True)  # of a run that was killed
    (tree / ".git/HEAD").write_text(f"{commit}\n")
    git.run(tree, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
    git.run(tree, "clean", "-ffdxq")
    modes = {}
    for entry in git.run(tree, "ls-files", "--stage", "-z").split("\0")[:-1]:
        facts, _, name = entry.partition("\t")
        *_, mode, its_commit, _stage = facts.split()
        modes[name] = mode
        if mode == _SUBMODULE:
            inner = _lay_out_submodule(git, repository / name, its_commit, tree / name)
            modes |= {f"{name}/{inner_name}": inner_mode for inner_name, inner_mode in inner.items()}
    return modes


def _lay_out_submodule(git: _Git, repository: Path, commit: str, tree: Path) -> dict[str, str]:
    if not (repository / ".git").exists():
        shutil.rmtree(tree)  # it may have an earlier revision's files
        tree.mkdir()
        return {}
    if git.attempt(repository, "cat-file", "-e", commit).status:
        raise UsageError(
            f"the submodule {repository} lacks {commit[:12]}, which the base revision has",
            f"Fetch it: git -C {repository} fetch origin {commit}",
        )
    return _lay_out(git, repository, commit, tree)


def _redirect(checkout: Checkout, link: Path) -> None:
    """A link into the working tree must lead to the revision's copy, and one out of it to the same place as there."""
    if not link.is_symlink():
        return
    target = link.readlink()
    wanted = checkout.twin(checkout.original(link).parent / target)
    if Path(os.path.normpath(link.parent / target)) != wanted:
        link.unlink()
        link.symlink_to(wanted)
