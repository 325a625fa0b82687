"""The built toolchains in the cache. One name covers a toolchain for each host that it was built for."""

import json
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from endiff.cleanup import remove_if_empty, set_aside, trim_cache
from endiff.digests import digest_of, file_digest
from endiff.errors import ToolchainError, UsageError, unknown_name
from endiff.places import cache_dir, write_whole
from endiff.platforms import HOSTS, Platform
from endiff.progress import say
from endiff.toolchains.built.log import LOG
from endiff.toolchains.built.source import built_folders, source_stamp
from endiff.toolchains.store import Store

RECORD = "toolchain.json"
REQUEST = "request.json"
PROBE = "installed"  # the headers of a pinned LLVM, against which the projects are asked what they link
_BUILD_TREES = ("llvm", "build", "recipe", PROBE)  # what a build folder holds, beside its log and its lock
TOOLS = ("mlir-opt", "mlir-translate")
LLVM_TOOLS = ("opt", "llc")


@dataclass(frozen=True)
class BuiltToolchain:
    """The recipe writes what it knows, and `publish` adds the rest."""

    schema: Literal[1]
    host: str
    version: str
    slim: bool
    krnl_model: bool  # linked into mlir-opt
    origin: str
    dialects: str = ""
    passes: str = ""
    assertions: bool = False
    test_dialect: bool = False
    llvm_tools: bool = False
    options: tuple[str, ...] = ()  # the user's, for CMake
    name: str = ""
    revision: str = ""
    dirty: bool = False
    built_at: float = 0
    digest: str = ""  # of the tools and their libraries
    source: str = ""  # the user's tree on this machine
    fingerprint: str = ""  # of that tree when the build began
    borrowed: str = ""  # the user's own build folder, whose tools are used where they are
    imported: bool = False  # from a file or an image, so its build folder is not here
    pinned: bool = False  # of a project's pin. Unless it is borrowed, its folder has headers and libraries too.

    @property
    def mlir(self) -> int:
        return int(self.version.split(".")[0])

    @property
    def home(self) -> Path:
        return _root() / self.name / self.host

    @property
    def folder(self) -> Path:
        return self.home / self.digest

    @property
    def tools(self) -> dict[str, Path]:
        names = (*TOOLS, *LLVM_TOOLS) if self.llvm_tools else TOOLS
        return {name: Path(self.borrowed or self.folder, "bin", name) for name in names}

    @property
    def sysroot(self) -> Path | None:
        return None if self.borrowed else self.folder / "sysroot"

    def build_flags(self) -> list[str]:
        """The flags of `endiff build` that give such tools, but for those that name the source and the hosts."""
        parts = ["--dialects", self.dialects, "--passes", self.passes] if self.slim else ["--stock"]
        return [*parts, *self.extras(), *self.options]

    def extras(self) -> list[str]:
        """The flags that added what a build does not have by default."""
        has = {"--assertions": self.assertions, "--test-dialect": self.test_dialect, "--llvm-tools": self.llvm_tools}
        return [flag for flag in has if has[flag]]

    def warnings(self) -> tuple[str, ...]:
        if not self.source:
            return ()
        now = source_stamp(Path(self.source), built_folders(self.test_dialect, self.llvm_tools))
        subject = f"the toolchain '{self.name}' for {self.host}"
        if not now.newest:
            return (f"{subject} was built from {self.source}, which is gone",)
        if self.pinned and now.fingerprint != self.fingerprint:
            again = shlex.join(["endiff", "build", "--pinned", "--native", self.borrowed])
            return (f"{self.source} has changed since it was at the pin {self.revision}; run `{again}`",)
        if self.borrowed:
            built = max((path.stat().st_mtime_ns for path in self.tools.values() if path.exists()), default=0)
            stale, cure = now.newest > built, f"rebuild {self.borrowed}"
        else:
            stale, cure = now.fingerprint != self.fingerprint, f"run `endiff build --name {self.name}`"
        return (f"the source in {self.source} is newer than {subject}; {cure}",) if stale else ()


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.+-]{0,63}", name, re.ASCII):
        raise UsageError(
            f"'{name}' cannot be the name of a toolchain", "Use up to 64 letters, digits, dots and hyphens."
        )
    return name


def work_folder(name: str) -> Path:
    """Where the builds of that name keep their objects and logs, a folder for each host."""
    return cache_dir() / "builds" / name


def read_record(path: Path) -> BuiltToolchain:
    """Raises ValueError, with the reason, for a file that is not a toolchain's record."""
    try:
        record = TypeAdapter(BuiltToolchain).validate_json(path.read_bytes())
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise ValueError(f"{RECORD}: {' '.join(map(str, error['loc']))}: {error['msg']}") from None
    if record.host not in HOSTS:
        raise ValueError(unknown_name("host", record.host, HOSTS))
    if not re.fullmatch(r"\d+\.\d+[\w.]*", record.version):
        raise ValueError(f"'{record.version}' is not a version")
    return record


def record_text(record: BuiltToolchain) -> bytes:
    return json.dumps(asdict(record), indent=2).encode()


def all_built() -> list[BuiltToolchain]:
    """Oldest first."""
    records = []
    for path in _root().glob(f"*/*/{RECORD}"):
        if path.parent.name not in HOSTS:
            continue
        try:
            records.append(replace(read_record(path), name=path.parents[1].name))
        except FileNotFoundError:
            continue
        except (OSError, ValueError) as error:
            raise ToolchainError(
                f"cannot read {path}: {error}", f"Run `endiff toolchain remove {path.parents[1].name}`."
            ) from None
    return sorted(records, key=lambda record: (record.built_at, record.name, record.host))


def find_by_name(name: str) -> list[BuiltToolchain]:
    """The toolchains of that name, one for each host."""
    records = all_built()
    if found := [record for record in records if record.name == name]:
        return found
    raise ToolchainError(
        unknown_name("toolchain", name, {record.name for record in records}),
        "`endiff toolchain list` shows the built toolchains, and `endiff build` makes one.",
    )


def choose(host: Platform, names: Sequence[str], mlir: int) -> BuiltToolchain | None:
    """The toolchain among `names` for the host; else, if Debian has none for it, its latest build of that release."""
    picked = [record for name in dict.fromkeys(names) for record in find_by_name(name) if record.host == host.name]
    if len(picked) > 1:
        raise UsageError(
            f"the toolchains '{picked[0].name}' and '{picked[1].name}' are both for {host.name}", "Name one."
        )
    if not picked and not host.debian:
        picked = [record for record in all_built() if record.host == host.name and record.mlir == mlir]
    if picked and not all(path.is_file() for path in picked[-1].tools.values()):
        raise ToolchainError(
            f"the tools of '{picked[-1].name}' for {host.name} are gone from {picked[-1].tools[TOOLS[0]].parent}",
            "Build or import the toolchain again.",
        )
    return picked[-1] if picked else None


def content_digest(folder: Path) -> str:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / RECORD)
    return digest_of(*(f"{path.relative_to(folder)} {file_digest(path)}" for path in files))


def publish(store: Store, draft: Path, record: BuiltToolchain) -> BuiltToolchain:
    """Make the files in `draft` the toolchain, in one step. Until then the last good one stays in use."""
    (draft / RECORD).unlink(missing_ok=True)
    record = replace(record, name=check_name(record.name), digest=content_digest(draft))
    with store.writing(), store.locked(f"publish-{record.name}"):
        record.home.mkdir(parents=True, exist_ok=True)
        if not record.folder.is_dir() or content_digest(record.folder) != record.digest:
            if record.folder.exists():
                set_aside(record.folder)
            draft.rename(record.folder)
        write_whole(record.home / RECORD, record_text(record))
        for older in _tool_folders(record.home):
            if older != record.folder:
                _remove_if_unedited(older)
    return record


def forget(store: Store, name: str, host: str) -> None:
    """Drop a host's toolchain, if there is one, and keep its build folder."""
    with store.locked(f"publish-{name}"):
        _remove_tools(_root() / name / host)


def known_names() -> set[str]:
    """Also those of damaged toolchains, and of builds that never finished."""
    names = {folder.name for parent in (_root(), work_folder("")) for folder in parent.glob("*/")}
    return {name for name in names if _tool_homes(name) or build_folders(name) or _is_request(name)}


def build_folders(name: str) -> list[Path]:
    """Each was locked by a build. A project has one for each checkout, below the host's."""
    locks = [*work_folder(name).glob("*/lock"), *work_folder(name).glob(f"*/{'[0-9a-f]' * 12}/lock")]
    return [lock.parent for lock in locks if (lock.parent / LOG).is_file() and lock.stat().st_size == 0]


def remove(store: Store, name: str, host: str = "") -> int:
    """Remove a toolchain and its build folder, for one host or all. Returns the bytes freed."""
    if name not in known_names():
        raise UsageError(unknown_name("toolchain", name, known_names()))
    homes = [home for home in _tool_homes(name) if host in ("", home.name)]
    builds = [folder for folder in build_folders(name) if folder.is_relative_to(work_folder(name) / host)]
    if host and not homes and not builds:
        raise UsageError(f"the toolchain '{name}' was not built for {host}")
    tops = (_root() / name, work_folder(name))
    before = sum(map(size_of, tops))
    with store.writing(), store.locked(f"publish-{name}"):
        for home in homes:
            _remove_tools(home)
        for folder in builds:
            _remove_build(folder)
        if _is_request(name) and not build_folders(name):
            (work_folder(name) / REQUEST).unlink()
        remove_if_empty(*tops)
    for left in filter(Path.exists, (top / host for top in tops)):
        say(f"{left} stays: it holds files that are not as endiff made them")
    return before - sum(map(size_of, tops))


def _is_request(name: str) -> bool:
    with suppress(OSError, ValueError, LookupError, TypeError):
        request = json.loads((work_folder(name) / REQUEST).read_bytes())
        return request["name"] == name and "hosts" in request and "mlir" in request
    return False


def _tool_homes(name: str) -> list[Path]:
    return [home for host in HOSTS if ((home := _root() / name / host) / RECORD).is_file()]


def _tool_folders(home: Path) -> list[Path]:
    return list(home.glob(f"{'[0-9a-f]' * 32}/"))


def _remove_if_unedited(tools: Path) -> None:
    if content_digest(tools) == tools.name:
        shutil.rmtree(tools, ignore_errors=True)


def _remove_tools(home: Path) -> None:
    for folder in _tool_folders(home):
        _remove_if_unedited(folder)
    (home / RECORD).unlink(missing_ok=True)
    remove_if_empty(home)


def _remove_build(folder: Path) -> None:
    for path in folder.iterdir():
        if path.name in _BUILD_TREES and not path.is_symlink():
            shutil.rmtree(path)
    for name in (LOG, "lock"):
        (folder / name).unlink()
    if folder.name not in HOSTS:  # a project's checkouts share their objects
        trim_cache(folder.with_name("objects"), 0)
        remove_if_empty(folder.with_name("objects"))
    remove_if_empty(folder, *([] if folder.parent.parent == work_folder("") else [folder.parent]))


def size_of(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        try:
            total += 0 if path.is_dir() else path.lstat().st_size
        except FileNotFoundError:  # a running build removes its temporary files
            continue
    return total


def _root() -> Path:
    return cache_dir() / "built"
