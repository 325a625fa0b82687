"""What to build for a checkout: the package's source, and the files that differ from it."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from endiff.config.llvm_checkout import LlvmCheckout
from endiff.digests import digest_of
from endiff.errors import ToolchainError
from endiff.launch.git import Git
from endiff.toolchains.built.source import llvm_version
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.patched import listing as listings
from endiff.toolchains.patched.carry import build_advice, carry_over
from endiff.toolchains.patched.includes import IncludeGraph
from endiff.toolchains.patched.listing import Listing, content_name, differing
from endiff.toolchains.patched.package_source import PackageSource, package_source
from endiff.toolchains.patched.parts import LLVM_FOLDERS, is_code, is_of_llvm, is_unit
from endiff.toolchains.stock import HOST_TOOLS, TEST_TOOLS

_MOST_FILES, _MOST_UNITS = 50, 100  # by which a base may differ from the package, and still be built as it is


@dataclass(frozen=True)
class PatchedSource:
    package: PackageSource
    tree: Path
    files: Mapping[str, bytes | None]  # that differ from the package's; None for one that is gone
    carried_from: str = ""  # the commit since which the change was carried over; empty if this is the tree itself

    @property
    def code(self) -> dict[str, str]:
        """The files that a build may read, each with the name of its content."""
        return {path: "" if data is None else content_name(data) for path, data in self.files.items() if is_code(path)}

    @property
    def digest(self) -> str:
        return digest_of(self.package.digest, repr(sorted(self.code.items())))

    def read(self, path: str) -> bytes:
        """Empty where there is no such file."""
        if path in self.files:
            return self.files[path] or b""
        return (self.package.root / path).read_bytes() if path in self.package.listing else b""

    def against(self, other: PackageSource) -> "PatchedSource":
        """The same source, as what differs from another."""
        paths = [path for path in differing(self.package.listing, other.listing) if not is_of_llvm(path)]
        packaged = {path: (self.package.root / path).read_bytes() for path in paths if path in self.package.listing}
        return replace(self, package=other, files={**dict.fromkeys(paths), **packaged, **self.files})

    def build_failure(self, what: str, detail: str) -> ToolchainError:
        if self.carried_from:
            return ToolchainError(f"carried over to {self.package.name}, {what}: {detail}", build_advice(self.tree))
        return ToolchainError(f"{what}: {detail}")


def git_of(debian: Debian, repository: Path) -> Git | None:
    """None for a tree that git does not track, also where it is unpacked inside another repository."""
    git = Git(debian.launcher, repository)
    return git if (repository / ".git").exists() and git.commit("HEAD") else None


def patched_source(debian: Debian, checkout: LlvmCheckout, mlir: int) -> PatchedSource:
    git = git_of(debian, checkout.repository)
    base = checkout.base or (where_head_left_upstream(git) if git else "")
    package = package_source(debian, mlir, git, base, llvm_version(checkout.tree))
    at_base = listings.list_commit(git, base) if git else package.listing
    tree = listings.with_line_ends_of(at_base, checkout.tree, listings.list_folder(checkout.tree))
    is_users_tree = checkout.tree == checkout.repository
    left_out = (listings.list_left_out(git) if is_users_tree else dict(at_base)) if git else {}
    # A tree that has never had a part of LLVM, such as one that was unpacked for MLIR alone, has not changed it.
    lacking = tuple(f"{folder}/" for folder in LLVM_FOLDERS if not (checkout.tree / folder).is_dir())
    if lacking and not (git and any(path.startswith(lacking) for path in at_base)):
        left_out |= {path: name for path, name in package.listing.items() if path.startswith(lacking)}
        at_base = {**left_out, **at_base}
    whole = {**left_out, **tree}

    def read(path: str) -> bytes | None:
        if path in tree:
            return listings.read_file(checkout.tree / path)
        return git.run("cat-file", "blob", whole[path]).output if git and path in whole else None

    is_near = _is_near(package, at_base) or (not checkout.base and _is_near(package, whole))
    if git and (package.substitute or not is_near):
        changed = differing(at_base, whole)
        _refuse_change_to_llvm(changed, checkout.repository)
        change = {path: read(path) for path in changed if not is_of_llvm(path)}
        return PatchedSource(package, checkout.tree, carry_over(git, package, at_base, change), base)
    changed = differing(package.listing, whole)
    _refuse_change_to_llvm(changed, checkout.repository)
    return PatchedSource(package, checkout.tree, {p: read(p) for p in changed if is_code(p) and not is_of_llvm(p)})


def where_head_left_upstream(git: Git) -> str:
    """LLVM's own repository counts before a fork. With nothing to go by, every commit is the user's."""
    remotes = re.findall(
        r"^remote\.(\S+)\.url \S*[/:]llvm/llvm-project",
        git.attempt("config", "--get-regexp", r"remote\..*\.url").line,
        re.M,
    )
    branches = [
        f"refs/remotes/{remote}/{branch}" for remote in remotes or ["*"] for branch in ("main", "master", "release/*")
    ]
    refs = git.run("for-each-ref", "--format=%(refname)", "refs/tags/llvmorg-*", *branches).line.split()
    if not refs and git.attempt("branch", "--show-current").line != "main" and git.commit("main"):
        refs = ["main"]
    return (
        git.attempt("merge-base", "HEAD", *refs).line or git.run("rev-list", "--max-parents=0", "HEAD").line.split()[-1]
    )


def _is_near(package: PackageSource, listing: Listing) -> bool:
    """Whether the tree is the package's source, give or take files that are cheap to compile."""
    files = [path for path in differing(package.listing, listing) if is_code(path)]
    if len(files) > _MOST_FILES or any(map(_is_used_part_of_llvm, files)):
        return False
    if all(map(is_unit, files)):
        return True
    graph = IncludeGraph(package.includes, package.includes)
    users = graph.users_of(files)
    # What is generated from a .td file is mostly included by the headers beside it.
    folders = {posixpath.dirname(path) for path in users if path.endswith(".td")}
    users |= graph.users_of(path for path in package.includes if posixpath.dirname(path) in folders)
    return sum(map(is_unit, users)) <= _MOST_UNITS


def _is_used_part_of_llvm(path: str) -> bool:
    if path.startswith("llvm/tools/"):
        return is_code(path) and path.split("/")[2] in (*HOST_TOOLS, *TEST_TOOLS)
    return is_of_llvm(path) and is_code(path)


def _refuse_change_to_llvm(changed: Sequence[str], repository: Path) -> None:
    if used := list(filter(_is_used_part_of_llvm, changed)):
        others = f" and {len(used) - 1:,} more" if len(used) > 1 else ""
        raise ToolchainError(
            f"the tree changes LLVM itself, which Debian's packages cannot take: {used[0]}{others}",
            build_advice(repository),
        )
