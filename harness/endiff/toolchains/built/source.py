"""What state a source tree is in."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from endiff.digests import digest_of, file_digest
from endiff.errors import UsageError
from endiff.launch.local import LocalLauncher
from endiff.launch.system import run_job

TABLEGEN_FOLDERS = (
    "llvm/include/llvm/TableGen",
    "llvm/lib/TableGen",
    "llvm/utils/TableGen",
    "mlir/include/mlir/TableGen",
    "mlir/lib/TableGen",
    "mlir/lib/Tools/mlir-tblgen",
    "mlir/tools/mlir-linalg-ods-gen",
    "mlir/tools/mlir-tblgen",
)
_LLVM_FOLDERS = (
    "llvm/include",
    "llvm/lib",
    "llvm/utils/TableGen",
    "mlir/include",
    "mlir/lib",
    "mlir/tools",
)
_COMPILED = (".c", ".cc", ".cmake", ".cpp", ".def", ".h", ".in", ".inc", ".pdll", ".td", ".txt", ".yaml")


@dataclass(frozen=True)
class SourceStamp:
    fingerprint: str  # changes when a file is edited, added or removed
    newest: int  # the time of the latest edit in nanoseconds; 0 where there are no files


@dataclass(frozen=True)
class Revision:
    commit: str = ""  # empty for a tree that git does not track
    dirty: bool = False


def built_folders(test_dialect: bool, llvm_tools: bool) -> list[str]:
    """The parts of an llvm-project tree in which an edit makes a build stale."""
    folders = [*_LLVM_FOLDERS]
    if test_dialect:
        folders += ["mlir/test/lib"]
    if llvm_tools:
        folders += ["llvm/tools/llc", "llvm/tools/opt"]
    return folders


def source_stamp(root: Path, folders: Sequence[str]) -> SourceStamp:
    stamps = {}
    for path in _compiled_files(root, folders):
        with suppress(FileNotFoundError):
            status = os.stat(path)  # noqa: PTH116
            stamps[path] = (status.st_mtime_ns, status.st_size)
    return SourceStamp(digest_of(repr(stamps)), max((edited for edited, _ in stamps.values()), default=0))


def tablegen_digest(root: Path) -> str:
    """Two trees with the same digest generate the same code from the same .td files."""
    paths = map(Path, _compiled_files(root, TABLEGEN_FOLDERS))
    return digest_of(*(f"{path.relative_to(root)} {file_digest(path)}" for path in paths))


def revision(launcher: LocalLauncher, root: Path, tracked: str, folders: Sequence[str] = (".",)) -> Revision:
    """`tracked` is a file of the tree: a tarball unpacked inside another repository has no revision."""
    git = ["git", "--no-optional-locks", "-C", str(root)]
    if not shutil.which("git") or run_job(launcher, [*git, "ls-files", "--error-unmatch", tracked]).status:
        return Revision()
    head = run_job(launcher, [*git, "rev-parse", "--verify", "--quiet", "HEAD"])
    if head.status:
        return Revision()
    changes = run_job(launcher, [*git, "status", "--porcelain", "--", *folders]).lines
    dirty = any(not line.startswith("??") or line.rstrip('"').endswith(_COMPILED) for line in changes)
    return Revision(head.lines[-1][:12], dirty)


def checkout_root(folder: Path) -> Path:
    """The top of the llvm-project tree that is `folder`, or that holds it as its `llvm` or `mlir`."""
    folder = folder.resolve()
    for root in (folder, folder.parent):
        if all((root / part / "CMakeLists.txt").is_file() for part in ("llvm", "mlir")):
            return root
    raise UsageError(
        f"{folder} is not an llvm-project tree: it has no llvm/CMakeLists.txt and mlir/CMakeLists.txt",
        "Declare a project that uses find_package(MLIR) under `projects:` in endiff.yaml.",
    )


def llvm_version(root: Path) -> str:
    for name in ("cmake/Modules/LLVMVersion.cmake", "llvm/CMakeLists.txt"):
        text = (root / name).read_text(errors="replace") if (root / name).is_file() else ""
        if len(parts := re.findall(r"set\(LLVM_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)\)", text)) == 3:
            return ".".join(parts)
    raise UsageError(f"cannot find LLVM's version in {root}", "Check out its `cmake` folder too.")


def _compiled_files(root: Path, folders: Sequence[str]) -> list[str]:
    files = []
    for folder in folders:
        for parent, _, names in os.walk(root / folder):
            files += [f"{parent}/{name}" for name in names if name.endswith(_COMPILED) and not name.startswith(".")]
    return sorted(files)
