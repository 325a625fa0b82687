"""The built toolchains in the cache. One name covers a toolchain for each host that it was built for."""

import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from endiff.errors import ToolchainError, UsageError, unknown_name
from endiff.places import cache_dir, write_whole
from endiff.platforms import HOSTS, Platform
from endiff.toolchains.built.source import built_folders, source_stamp
from endiff.toolchains.store import Store, digest_of, file_digest

RECORD = "toolchain.json"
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
    imported: bool = False  # from a file or an image, so its headers and libraries are not here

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
        try:
            records.append(replace(read_record(path), name=path.parents[1].name))
        except FileNotFoundError:
            continue
        except (OSError, ValueError) as error:
            raise ToolchainError(
                f"cannot read {path}: {error}", f"Run `endiff toolchain remove {path.parents[1].name}`."
            ) from None
    return sorted(records, key=lambda record: (record.built_at, record.name, record.host))


def named(name: str) -> list[BuiltToolchain]:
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
    picked = [record for name in dict.fromkeys(names) for record in named(name) if record.host == host.name]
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
            shutil.rmtree(record.folder, ignore_errors=True)
            draft.rename(record.folder)
        write_whole(record.home / RECORD, record_text(record))
        for older in record.home.glob("*/"):
            if older != record.folder:
                shutil.rmtree(older, ignore_errors=True)
    return record


def forget(store: Store, name: str, host: str) -> None:
    """Drop a host's toolchain, if there is one, and keep its build folder."""
    with store.locked(f"publish-{name}"):
        shutil.rmtree(_root() / name / host, ignore_errors=True)


def known_names() -> set[str]:
    """Also those of damaged toolchains, and of builds that never finished."""
    return {folder.name for parent in (_root(), work_folder("")) for folder in parent.glob("*/")}


def remove(store: Store, name: str, host: str = "") -> int:
    """Remove a toolchain and its build folder, for one host or all. Returns the bytes freed."""
    if name not in known_names():
        raise UsageError(unknown_name("toolchain", name, known_names()))
    folders = [folder for parent in (_root() / name, work_folder(name)) if (folder := parent / host).exists()]
    if not folders:
        raise UsageError(f"the toolchain '{name}' was not built for {host}")
    freed = sum(map(size_of, folders))
    with store.writing(), store.locked(f"publish-{name}"):
        for folder in folders:
            shutil.rmtree(folder)
            if host and not any(folder.parent.glob("*/")):
                shutil.rmtree(folder.parent)
    return freed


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
