"""Turn packages into a folder of the cache."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from endiff.errors import ToolchainError
from endiff.launch.local import LocalLauncher
from endiff.launch.system import run_job
from endiff.progress import ShowProgress, step
from endiff.toolchains.debian.apt import Apt
from endiff.toolchains.once import Once, in_parallel
from endiff.toolchains.store import Entry, Store


@dataclass(frozen=True)
class Tree:
    """A recipe. The entry that it makes has each package's version among its facts."""

    name: str  # of its folder; change it when the recipe changes
    title: str  # for the progress bar
    architecture: str
    packages: tuple[str, ...]
    dependencies: bool = True
    without: str = ""  # a pattern for the names of dependencies that need no unpacking
    finish: Callable[[Path], None] | None = None  # prunes or adapts the unpacked files
    alone: tuple[str, ...] = ()  # more packages, whose own dependencies are not needed


class Debian:
    """Debian's packages, as one run sees them. Nothing starts until something is missing from the cache."""

    def __init__(self, launcher: LocalLauncher, mirror: str | None = None, examining: bool = False) -> None:
        self.launcher = launcher
        self.store = Store(launcher, examining)
        self.apt = Apt(self.store, mirror)
        self._once = Once()

    def tree(self, recipe: Tree) -> Entry:
        def make(folder: Path) -> Mapping[str, str]:
            with step(f"Fetching {recipe.title}") as report:
                return self.unpack(recipe, folder, report)

        return self._once(recipe.name, lambda: self.store.install(recipe.name, make))

    def trees(self, *recipes: Tree) -> list[Entry]:
        """Make those that are missing at the same time."""
        return in_parallel([partial(self.tree, recipe) for recipe in recipes])

    def source(self, package: str) -> Entry:
        """A folder with the files of a source package, still packed."""

        def make(folder: Path) -> Mapping[str, str]:
            with step(f"Fetching the source of {package}") as report:
                self.apt.download_source(package, folder, report)
            return {package: next(folder.glob("*.dsc")).stem.partition("_")[2]}

        return self.store.install(f"source-{package}", make)

    def unpack(self, recipe: Tree, folder: Path, report: ShowProgress) -> dict[str, str]:
        with self.store.draft() as downloads, self.store.draft() as more:
            files = self.apt.download(recipe.architecture, recipe.packages, downloads, report, recipe.dependencies)
            if recipe.alone:
                files += self.apt.download(recipe.architecture, recipe.alone, more, report, dependencies=False)
            files = list({file.name: file for file in files}.values())
            files = [file for file in files if not re.fullmatch(recipe.without, file.name.split("_")[0])]
            self.extract(files, folder, report)
        if recipe.finish:
            report("keeping what is used")
            recipe.finish(folder)
        return dict(unquote(file.name).split("_")[:2] for file in files)

    def extract(self, packages: Sequence[Path], folder: Path, report: ShowProgress) -> None:
        sizes = [package.stat().st_size for package in packages]
        for index, package in enumerate(packages):  # one at a time: dpkg-deb uses every core on a large one
            report("unpacking", sum(sizes[:index]), sum(sizes))
            job = run_job(self.launcher, ["dpkg-deb", "-x", package, folder])
            if job.status and re.search("No space left|Wrote only|quota exceeded", "\n".join(job.lines)):
                raise self.store.full()
            if job.status:
                raise ToolchainError(f"cannot unpack {package.name}\n{job.tail(4)}")
        _contain_links(folder)


@contextmanager
def open_debian(mirror: str | None = None, examining: bool = False) -> Iterator[Debian]:
    """Leaving the block kills what `launcher` still runs, and removes the run's work folders."""
    launcher = LocalLauncher()
    debian = Debian(launcher, mirror, examining)
    try:
        yield debian
    finally:
        launcher.close()
        debian.store.close()


def upstream_version(debian_version: str) -> str:
    """19.1.7 for 1:19.1.7-3~deb12u1."""
    return re.split(r"[-~+]", debian_version.rpartition(":")[2])[0]


def keep_only(root: Path, wanted: Collection[Path]) -> None:
    """Remove all but the `wanted` files and what they link to."""
    kept: set[Path] = set()
    for path in wanted:
        while (path := path.parent.resolve() / path.name) not in kept:
            kept.add(path)
            if path.is_symlink():
                path = path.parent / path.readlink()
    prune(root.resolve(), lambda path: path not in kept and not path.is_dir())


def prune(root: Path, unwanted: Callable[[Path], bool]) -> None:
    """Remove the unwanted files, and folders that are left empty."""
    for parent, folders, files in os.walk(root, topdown=False):
        for path in (Path(parent, name) for name in (*files, *folders)):
            if path.is_symlink() or not path.is_dir():
                if unwanted(path):
                    path.unlink()
            elif not any(path.iterdir()):
                path.rmdir()


def _contain_links(root: Path) -> None:
    """An absolute link would lead to this machine's files, where the tree's own are meant."""
    for link in filter(Path.is_symlink, list(root.rglob("*"))):
        if (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))
