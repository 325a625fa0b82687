"""Turn packages into a folder of the cache."""

import os
import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from endiff.config.tools import Repository
from endiff.errors import ToolchainError
from endiff.launch.local import LocalLauncher
from endiff.launch.system import run_job
from endiff.platforms import Platform
from endiff.progress import ShowProgress, step
from endiff.toolchains.debian.apt import Apt
from endiff.toolchains.debian.choice import ReleaseChoice
from endiff.toolchains.debian.complaints import Unavailable
from endiff.toolchains.debian.mirror import ADVICE, SUITE
from endiff.toolchains.debian.offers import OfferFinder, PackageOffer, WantedPackages
from endiff.toolchains.debian.sources import AptSource
from endiff.toolchains.once import Once, in_parallel
from endiff.toolchains.store import CacheEntry, Store

_NO_COMPILER_ADVICE = "Leave that target or host out on this machine, or use an x86-64 one."


@dataclass(frozen=True)
class TreeRecipe:
    """The entry that it makes has each package's version among its facts."""

    name: str  # of its folder; change it when the recipe changes
    title: str  # for the progress bar
    architecture: str
    packages: tuple[str, ...]
    dependencies: bool = True
    without: str = ""  # a pattern for the names of dependencies that need no unpacking
    finish: Callable[[Path], None] | None = None  # prunes or adapts the unpacked files
    alone: tuple[str, ...] = ()  # more packages, whose own dependencies are not needed
    suites: tuple[str, ...] = (SUITE, f"{SUITE}-security")  # to try, in order
    release: int | None = None  # in place of `suites`: its first package must match this release's stock tools
    stock: bool = False  # it is one host's stock tools
    contents: str = ""  # says what `finish` keeps; an entry that was made with another is made again

    @property
    def need(self) -> WantedPackages:
        if self.dependencies:
            return WantedPackages(self.architecture, self.packages, self.alone)
        return WantedPackages(self.architecture, (), (*self.packages, *self.alone))


class Debian:
    """Debian's packages, as one run sees them. Nothing starts until something is missing from the cache."""

    def __init__(
        self,
        launcher: LocalLauncher,
        mirror: str | None = None,
        examining: bool = False,
        repositories: Mapping[int, Repository] | None = None,
        hosts: Sequence[Platform] = (),
    ) -> None:
        """`hosts` are those whose stock tools the run is known to need."""
        self.launcher = launcher
        self.store = Store(launcher, examining)
        self.apt = Apt(self.store, mirror)
        self._offers = OfferFinder(self.apt)
        self._repositories = repositories or {}
        self._hosts = hosts
        self._once = Once()

    def forget(self) -> None:
        """Look at the cache and the mirror afresh."""
        self._once.forget()
        self.apt.forget()
        self._offers = OfferFinder(self.apt)

    def release(self, mlir: int) -> ReleaseChoice:
        make = partial(ReleaseChoice, mlir, self._repositories.get(mlir), self._hosts, self.store, self._offers)
        return self._once(("release", mlir), make)

    def tree(self, recipe: TreeRecipe) -> CacheEntry:
        release = self.release(recipe.release) if recipe.release else None

        def make(folder: Path) -> Mapping[str, str]:
            with step(f"Fetching {recipe.title}") as report:
                return {**self.unpack(recipe, folder, report), "contents": recipe.contents}

        def is_of_release(entry: CacheEntry) -> bool:
            return not release or release.holds(entry.facts, recipe.need, recipe.stock)

        def is_current(entry: CacheEntry) -> bool:
            return is_of_release(entry) and entry.facts.get("contents", "") == recipe.contents

        def install() -> CacheEntry:
            try:
                return self.store.install(name, make, is_current)
            except ToolchainError:
                # One with fewer tools still serves where there is no network, or the mirror has moved on.
                if (entry := self.store.find(name)) and is_of_release(entry):
                    return entry
                raise

        name = release.entry_name(recipe.name) if release else recipe.name
        return self._once(name, install)

    def trees(self, *recipes: TreeRecipe) -> list[CacheEntry]:
        """Make those that are missing at the same time."""
        return in_parallel([partial(self.tree, recipe) for recipe in recipes])

    def llvm_source(self, mlir: int) -> CacheEntry:
        """A folder with upstream's archive of the release, still packed."""
        release, package = self.release(mlir), f"llvm-toolchain-{mlir}"

        def fetch(folder: Path, report: ShowProgress, source: AptSource) -> Mapping[str, str]:
            report(f"looking in {source.title}")
            refusal = Unavailable(f"it has no {package}")
            for tarball in self.apt.tarballs(source, package):
                try:
                    self.apt.download_tarball(source, tarball, folder, report)
                    return {package: tarball.version.rpartition(":")[2]}
                except Unavailable as error:
                    refusal = error
            raise refusal

        def make(folder: Path) -> Mapping[str, str]:
            what, advice = f"the source of LLVM {mlir}", "`endiff build --source FOLDER` takes a checkout."
            with step(f"Fetching {what}") as report:
                return self._offers.first_that_works(what, advice, release.sources, partial(fetch, folder, report))

        return self.store.install(release.entry_name(f"source-{package}"), make)

    def unpack(self, recipe: TreeRecipe, folder: Path, report: ShowProgress) -> dict[str, str]:
        with self.store.draft() as downloads:
            offer, files = self.download(recipe, downloads, report)
            self.extract(files, folder, report)
        _link_merged_folders(folder)
        if recipe.finish:
            report("keeping what is used")
            recipe.finish(folder)
        versions = {package.name: package.version for package in offer.packages}
        return {**versions, "suite": offer.source.suite, "version": offer.version, "fetched": f"{time.time():.3f}"}

    def download(self, recipe: TreeRecipe, folder: Path, report: ShowProgress) -> tuple[PackageOffer, list[Path]]:
        if recipe.release:
            offer = self.release(recipe.release).offer(recipe.title, recipe.need, recipe.stock, report)
        else:
            advice = _NO_COMPILER_ADVICE if "-linux-gnu" in recipe.packages[0] else ADVICE
            offer = self._offers.first(recipe.title, advice, [*map(AptSource, recipe.suites)], [recipe.need], report)
        wanted = [package for package in offer.packages if not re.fullmatch(recipe.without, package.name)]
        return offer, self.apt.download(offer.source, recipe.architecture, wanted, folder, report)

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
def open_debian(
    mirror: str | None = None,
    examining: bool = False,
    repositories: Mapping[int, Repository] | None = None,
    hosts: Sequence[Platform] = (),
) -> Iterator[Debian]:
    """Leaving the block kills what `launcher` still runs, and removes the run's work folders."""
    launcher = LocalLauncher()
    debian = Debian(launcher, mirror, examining, repositories, hosts)
    try:
        yield debian
    finally:
        launcher.close()
        debian.store.close()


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


def _link_merged_folders(root: Path) -> None:
    """From trixie on, libraries are all under /usr, and a package that no tool depends on has these links."""
    for name in ("lib", "lib64"):
        if (root / "usr" / name).is_dir() and not os.path.lexists(root / name):
            (root / name).symlink_to(f"usr/{name}")
