"""A revision's files in the cache. The user's repository is only read."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from endiff.errors import EndiffError, UsageError
from endiff.launch.local import LocalLauncher
from endiff.launch.system import run_job
from endiff.places import cache_dir
from endiff.toolchains.store import digest_of

# In a git hook these would point every command, also those in the checkout, at the user's own repository.
_WITHOUT_HOOK_SETTINGS = (
    "env",
    "-uGIT_DIR",
    "-uGIT_WORK_TREE",
    "-uGIT_INDEX_FILE",
    "-uGIT_COMMON_DIR",
    "-uGIT_PREFIX",
)


@dataclass(frozen=True)
class Checkout:
    commit: str
    repository: Path  # the top of the user's working tree
    tree: Path

    def twin(self, path: Path) -> Path:
        """The same file at the revision. One outside the repository is its own twin."""
        real = path.resolve()
        return self.tree / real.relative_to(self.repository) if real.is_relative_to(self.repository) else real


@contextmanager
def checked_out(ref: str, folder: Path) -> Iterator[Checkout]:
    """Each repository has one such tree, so that a build of it stays incremental from one revision to the next."""
    if not shutil.which("git"):
        raise EndiffError("the gate needs git")
    with LocalLauncher() as launcher:

        def git(where: Path, *words: str, problem: str = "", advice: str = "") -> str:
            job = run_job(launcher, [*_WITHOUT_HOOK_SETTINGS, "git", "-C", str(where), *words])
            if job.status:
                raise (
                    UsageError(problem, advice)
                    if problem
                    else EndiffError(f"git {words[0]} failed:\n{job.tail(4)}", advice)
                )
            return job.lines[-1] if job.lines else ""

        repository = Path(git(folder, "rev-parse", "--show-toplevel", problem=f"{folder} is not in a git repository"))
        commit = git(
            repository, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}",
            problem=f"the repository has no revision '{ref}'", advice="In a shallow clone, fetch it first.",
        )  # fmt: skip
        home = cache_dir() / "gate" / digest_of(str(repository))[:12]
        tree = home / "tree"
        tree.mkdir(parents=True, exist_ok=True)
        with FileLock(home / "lock"):
            common = Path(git(repository, "rev-parse", "--path-format=absolute", "--git-common-dir"))
            if not (tree / ".git/HEAD").is_file():
                git(
                    tree,
                    "init",
                    "--quiet",
                    "--template=",
                    f"--object-format={git(repository, 'rev-parse', '--show-object-format')}",
                )
            (tree / ".git/objects/info/alternates").write_text(f"{common / 'objects'}\n")
            (tree / ".git/index.lock").unlink(missing_ok=True)  # of a run that was killed
            advice = f"If that goes on, remove {home}."
            git(tree, "read-tree", "--reset", "-u", commit, advice=advice)
            (tree / ".git/HEAD").write_text(f"{commit}\n")
            git(tree, "clean", "-ffdxq", advice=advice)
            yield Checkout(commit, repository.resolve(), tree.resolve())
