"""The source that Debian's packages of a release were built from."""

import json
import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from endiff.errors import ToolchainError
from endiff.launch.git import Git
from endiff.launch.system import run_job
from endiff.platforms import native
from endiff.progress import step
from endiff.toolchains.built.source import llvm_version
from endiff.toolchains.built.trees import development_tree, llvm_source
from endiff.toolchains.debian.recipes import mlir_tree
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.debian.versions import snapshot, upstream_version
from endiff.toolchains.patched.includes import includes_in
from endiff.toolchains.patched.listing import list_folder, read_file
from endiff.toolchains.patched.parts import FOLDERS, MLIR_FOLDERS, is_code, is_of_llvm

_LISTING, _INCLUDES = "endiff-listing.json", "endiff-includes.json"


@dataclass(frozen=True)
class PackageSource:
    mlir: int
    root: Path  # has MLIR_FOLDERS. The listing has LLVM's files too.
    digest: str
    name: str  # for people: a tag, a commit or a version
    substitute: str = ""  # the other source that it is made from, where the packages' own is not to be had

    @cached_property
    def listing(self) -> dict[str, str]:
        return dict(json.loads((self.root / _LISTING).read_bytes()))

    @cached_property
    def includes(self) -> dict[str, list[str]]:
        return dict(json.loads((self.root / _INCLUDES).read_bytes()))


def packaged_version(debian: Debian, mlir: int) -> str:
    return debian.tree(mlir_tree(native(), mlir)).facts["version"]


def revision_of(version: str) -> str:
    """Upstream's name for what was packed: the tag of a release, or the commit that a snapshot's version ends in."""
    packed = snapshot(version)
    if commit := re.search(r"\+([0-9a-f]{7,40})\b(?!\+[0-9a-f]{7})", packed.partition("++")[2]):
        return commit[1]
    return "llvmorg-" + re.sub(r"[~+]+", "-", packed)


def package_source(debian: Debian, mlir: int, git: Git | None, base: str, tree_version: str) -> PackageSource:
    """From the checkout's history, or else from Debian. `base` is the commit that the change starts from."""
    version = packaged_version(debian, mlir)
    if git and (commit := git.commit(revision_of(version))):
        return _store_source(debian, mlir, revision_of(version), commit[:12], partial(_lay_out, debian, git, commit))
    name, origin = upstream_version(version), llvm_source(debian, mlir)
    if llvm_version(origin) == name:
        return debians_source(debian, mlir)
    # A mirror may serve only the source of an earlier patch release.
    if git and tree_version == name:
        return _store_source(debian, mlir, name, base[:12], partial(_lay_out, debian, git, base), is_substitute=True)
    return _store_source(debian, mlir, name, llvm_version(origin), lambda _: origin, is_substitute=True)


def debians_source(debian: Debian, mlir: int) -> PackageSource:
    """As `endiff build` takes it."""
    origin = llvm_source(debian, mlir)
    return _store_source(debian, mlir, llvm_version(origin), llvm_version(origin), lambda _: origin)


def _store_source(
    debian: Debian, mlir: int, name: str, origin: str, lay_out: Callable[[Path], Path], is_substitute: bool = False
) -> PackageSource:
    """`lay_out` is given an empty folder, and gives the one that has the files of `origin`."""

    def make(folder: Path) -> Mapping[str, str]:
        with step(f"Reading the source of MLIR {name}"), debian.store.draft() as draft:
            whole = lay_out(draft)
            listing = list_folder(whole, remember=False)
            for part in MLIR_FOLDERS:
                if (whole / part).is_dir():
                    shutil.copytree(whole / part, folder / part, symlinks=True)
            if is_substitute:
                _take_packaged_headers(debian, mlir, folder)
                listing |= list_folder(folder, remember=False)
            code = [path for path in listing if is_code(path) and not is_of_llvm(path)]
            includes = {path: includes_in(read_file(folder / path)) for path in code}
            (folder / _LISTING).write_text(json.dumps(listing, sort_keys=True))
            (folder / _INCLUDES).write_text(json.dumps(includes, sort_keys=True))
        return {}

    entry = debian.store.install(f"packaged-source-{name}-{origin}", make)
    return PackageSource(mlir, entry.root, entry.digest, name, origin if is_substitute else "")


def _lay_out(debian: Debian, git: Git, commit: str, draft: Path) -> Path:
    present = git.run("ls-tree", "-z", "--name-only", commit, "--", *FOLDERS).names
    git.run("archive", f"--output={draft / 'source.tar'}", commit, "--", *present)
    if (job := run_job(debian.launcher, ["tar", "-xf", "source.tar", "--no-same-owner"], cwd=draft)).status:
        raise ToolchainError(f"cannot unpack the files of {commit[:12]}\n{job.tail(4)}")
    return draft


def _take_packaged_headers(debian: Debian, mlir: int, folder: Path) -> None:
    """New objects must agree with the archives on the layout of every class."""
    installed = debian.tree(development_tree(native(), mlir)).root / f"usr/lib/llvm-{mlir}/include"
    for path in (folder / "mlir/include").rglob("*"):
        twin = installed / path.relative_to(folder / "mlir/include")
        if path.is_file() and twin.is_file():
            shutil.copyfile(twin, path)
