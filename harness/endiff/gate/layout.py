"""Make a folder hold a commit's files, as the user's own clone would check them out."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from endiff.cleanup import set_aside
from endiff.errors import EndiffError, UsageError
from endiff.launch.git import Git

_LINK = b"120000"  # as git writes its mode; that of a submodule is 160000
_SPECIAL_ENTRY = re.compile(rb"\0(1[26]0000) \w+ (\w+)\t([^\0]+)")  # of `ls-tree -z`
_OF_MLIR = ("mlir", "llvm", "cmake", "third-party")  # the folders of llvm-project that MLIR is built from
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_PLAIN_INDEX = {
    "core.splitIndex": "false",
    "core.untrackedCache": "false",
    "core.ignoreStat": "false",
    "index.sparse": "false",
    "core.sparseCheckout": "true",
    "core.sparseCheckoutCone": "false",
}
_WITHOUT_LFS = {"filter.lfs.process": "", "filter.lfs.smudge": "", "filter.lfs.clean": "", "filter.lfs.required": "0"}
_WITH_LFS = {
    "filter.lfs.process": "git-lfs filter-process",
    "filter.lfs.required": "1",
    "lfs.fetchinclude": "",
    "lfs.fetchexclude": "",
    "lfs.skipdownloaderrors": "0",
}


def lay_out(git: Git, commit: str, tree: Path, fixtures: Sequence[PurePosixPath]) -> tuple[list[Path], dict[Path, str]]:
    """Gives the links in `tree`, and the commit of each repository in it by its folder, submodules included.

    Of llvm-project it lays out what MLIR needs, and the folders `fixtures`.
    """
    return _lay_out(git, commit, tree, list(_llvm_patterns(git, commit, fixtures)))


def tidy(git: Git, trees: Iterable[Path]) -> None:
    """Remove what a run has left in these folders of `lay_out`."""
    for tree in trees:
        _inside(git, tree).attempt("clean", "-ffdxq")


def _lay_out(git: Git, commit: str, tree: Path, patterns: Sequence[str]) -> tuple[list[Path], dict[Path, str]]:
    inside = _attach(git, commit, tree, patterns)
    for name in inside.run("ls-files", "--others", "--directory", "--no-empty-directory", "-z").names:
        if PurePosixPath(name).name != "__pycache__":
            set_aside(tree / name)
    advice = f"A partial clone must be able to reach its remote. If it can, remove {tree}."
    inside.run("read-tree", "--reset", "-u", "--no-recurse-submodules", commit, advice=advice)
    listing = b"\0" + inside.run("ls-tree", "-r", "-z", commit).output
    if _uses_lfs(listing, tree):
        _fill_large_files(inside, git.folder, commit)
    links, commits = [], {tree: commit}
    for mode, its_commit, raw_name in _SPECIAL_ENTRY.findall(listing):
        name = os.fsdecode(raw_name)
        if mode == _LINK:
            links.append(tree / name)
        elif (git.folder / name / ".git").exists():
            inner = git.at(git.folder / name)
            _require_commit(inner, its_commit.decode())
            inner_links, inner_commits = _lay_out(inner, its_commit.decode(), tree / name, ())
            links += inner_links
            commits |= inner_commits
        elif (tree / name / ".git").is_dir():  # it has an earlier revision's files
            set_aside(tree / name)
            (tree / name).mkdir()
    return links, commits


def _attach(git: Git, commit: str, tree: Path, patterns: Sequence[str]) -> Git:
    """Make `tree` a worktree that the repository does not list. It shares the objects, remotes and filters."""
    own = tree / ".git"
    (own / "info").mkdir(parents=True, exist_ok=True)
    common = git.folder / git.run("rev-parse", "--git-common-dir").line
    (own / "commondir").write_bytes(os.fsencode(common) + b"\n")
    (own / "HEAD").write_text(f"{commit}\n")
    (own / "index.lock").unlink(missing_ok=True)  # of a run that was killed
    users = git.path("info/sparse-checkout")
    is_sparse = git.attempt("config", "--type=bool", "core.sparseCheckout").line == "true" and users.is_file()
    lines = [users.read_bytes() if is_sparse else b"/*", *map(os.fsencode, patterns), b""]
    (own / "info/sparse-checkout").write_bytes(b"\n".join(lines))
    # A filter may fail in any other worktree, as git-crypt does: https://github.com/AGWA/git-crypt/issues/105
    required = git.attempt("config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.required$").names
    return _inside(git, tree, required)


def _inside(git: Git, tree: Path, switched_off: Iterable[str] = ()) -> Git:
    settings = _PLAIN_INDEX | dict.fromkeys(switched_off, "0") | _WITHOUT_LFS
    return Git(git.launcher, tree, settings, {"GIT_DIR": str(tree / ".git"), "GIT_WORK_TREE": str(tree)})


def _llvm_patterns(git: Git, commit: str, fixtures: Sequence[PurePosixPath]) -> Iterator[str]:
    """Lines for a sparse checkout. There are none for any other repository."""
    signs = git.run("ls-tree", "-z", "--name-only", commit, "llvm/CMakeLists.txt", "mlir/CMakeLists.txt").names
    if len(signs) < 2:
        return
    tops = git.run("ls-tree", "-z", "-d", "--name-only", commit).names
    unwanted = [PurePosixPath(name) for name in (*tops, "llvm/test") if name not in _OF_MLIR]
    for folder in unwanted:
        if any(folder.is_relative_to(fixture) for fixture in fixtures):
            continue
        inside = [fixture for fixture in fixtures if fixture.is_relative_to(folder)]
        if not inside:
            yield f"!{_pattern(folder)}"
        # The files of the folders above a fixture stay: lit's configuration is among them.
        above = {parent for fixture in inside for parent in fixture.parents if parent.is_relative_to(folder)}
        for each in sorted({*above, *inside}):
            yield _pattern(each)
            if not any(each.is_relative_to(fixture) for fixture in inside):
                yield f"!{_pattern(each)}*/"


def _pattern(folder: PurePosixPath) -> str:
    return "/" + re.sub(r"[\\*?\[]", r"\\\g<0>", str(folder)) + "/"


def _require_commit(submodule: Git, commit: str) -> None:
    if not submodule.commit(commit):
        submodule.fetch(*(["--depth=1"] if submodule.path("shallow").is_file() else []), commit)
    if not submodule.commit(commit):
        raise UsageError(
            f"the submodule {submodule.folder} lacks {commit[:12]}, which the base revision has",
            f"Fetch it: git -C {submodule.folder} fetch {submodule.remote()} {commit}",
        )


def _uses_lfs(listing: bytes, tree: Path) -> bool:
    for match in re.finditer(rb"\.gitattributes\0", listing):
        file = tree / os.fsdecode(listing[listing.rfind(b"\t", 0, match.start()) + 1 : match.end() - 1])
        if file.is_file() and b"filter=lfs" in file.read_bytes():
            return True
    return False


def _fill_large_files(inside: Git, repository: Path, commit: str) -> None:
    """Replace the pointers of Git LFS by their files, but for those that the user has left as pointers too."""
    tracked = inside.run("ls-files", "-z", ":(attr:filter=lfs)").names
    names = [name for name in tracked if _is_pointer(inside.folder / name) and not _is_pointer(repository / name)]
    if not names:
        return
    for name in names:
        (inside.folder / name).unlink()
    environment = {**inside.environment, "GIT_LFS_SKIP_SMUDGE": "0", "GIT_LFS_SKIP_DOWNLOAD_ERRORS": "0"}
    with_lfs = replace(inside, settings=_PLAIN_INDEX | _WITH_LFS, environment=environment)
    answer = with_lfs.attempt("checkout-index", "-u", "-z", "--stdin", names=names)
    if answer.status:
        raise EndiffError(
            f"cannot get the files that {commit[:12]} keeps in Git LFS:\n{answer.complaint}",
            f"Install git-lfs, and run in {repository}: git lfs fetch {inside.remote()} {commit}",
        )


def _is_pointer(file: Path) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(len(_LFS_POINTER)) == _LFS_POINTER
