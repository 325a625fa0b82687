"""A toolchain as one file, so that a team builds once."""

import io
import shutil
import tarfile
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from endiff.errors import ToolchainError, UsageError
from endiff.platforms import HOSTS
from endiff.toolchains.built import registry
from endiff.toolchains.built.registry import RECORD, BuiltToolchain
from endiff.toolchains.elf import libraries, library_folders, read_binary
from endiff.toolchains.store import Store

MAX_BYTES = 32 << 30
MAX_FILES = 30_000


def exportable(name: str, host: str) -> list[BuiltToolchain]:
    """A native build that is the user's own has nothing to export."""
    records = [built for built in registry.find_by_name(name) if host in ("", built.host) and not built.borrowed]
    if not records:
        raise UsageError(f"endiff has built no tools named '{name}'{f' for {host}' if host else ''}")
    for built in records:
        if registry.content_digest(built.folder) != built.digest:
            raise ToolchainError(f"{built.folder} is damaged", "Build or import the toolchain again.")
    return records


def write_archive(records: Sequence[BuiltToolchain], file: BinaryIO) -> None:
    """A folder for each host."""
    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=6, dereference=True) as archive:
        for built in records:
            text = registry.record_text(replace(built, source="", fingerprint=""))
            member = tarfile.TarInfo(f"{built.host}/{RECORD}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
            archive.add(built.folder, built.host)


def is_exported(file: Path) -> bool:
    with suppress(tarfile.TarError, EOFError, zlib.error), tarfile.open(file) as archive:
        first = archive.next()
        return first is not None and first.name in (f"{host}/{RECORD}" for host in HOSTS)
    return False


def import_toolchain(store: Store, file: Path, name: str | None, *, overwrite: bool) -> list[BuiltToolchain]:
    """Nothing is added unless the whole file is sound."""
    with store.writing(), store.draft() as draft:
        try:
            _unpack(file, draft / "all")
            folders = [path.parent for path in sorted(draft.glob(f"all/**/{RECORD}"))]
            if not folders or len({folder.parent for folder in folders}) > 1:
                raise ValueError(f"it needs a {RECORD}, at its top or in a folder for each host")
            found = {folder: _examine(folder, name) for folder in folders}
        except (tarfile.TarError, EOFError, zlib.error, ValueError) as error:
            reason = "it is cut, or is no tar file" if not isinstance(error, ValueError) else error
            raise UsageError(f"cannot import {file}: {reason}", "Make one with `endiff toolchain export`.") from None
        for folder, record in found.items():
            if not overwrite:
                _refuse_loss(record, registry.content_digest(folder))
        return [registry.publish(store, folder, record) for folder, record in found.items()]


def _unpack(file: Path, folder: Path) -> None:
    """Only plain files under plain names are written, so nothing can land outside `folder`."""
    total = 0
    with tarfile.open(file) as archive:
        for count, member in enumerate(archive):
            path = PurePosixPath(member.name)
            if path.is_absolute() or ".." in path.parts or not (member.isfile() or member.isdir()):
                raise ValueError(f"{member.name!r} is a link or a device, or lies outside the toolchain")
            if count >= MAX_FILES or (total := total + member.size) > MAX_BYTES:
                raise ValueError(f"it holds more than {MAX_FILES:,} files or {MAX_BYTES >> 30} GiB")
            if content := archive.extractfile(member):
                try:
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    with (folder / path).open("xb") as copy:
                        shutil.copyfileobj(content, copy)
                except (FileExistsError, NotADirectoryError):
                    raise ValueError(f"it holds {member.name!r} twice") from None
                (folder / path).chmod(0o755 if member.mode & 0o100 else 0o644)


def _examine(folder: Path, name: str | None) -> BuiltToolchain:
    """The record, once the files are what it says. What it says of another machine's folders is dropped."""
    record = registry.read_record(folder / RECORD)
    host = HOSTS[record.host]
    if record.digest and record.digest != registry.content_digest(folder):
        raise ValueError("its files have changed since it was exported")
    for tool in record.tools:
        path = folder / "bin" / tool
        binary = read_binary(path) if path.is_file() else None
        if not binary or not binary.runs_on(host):
            raise ValueError(f"it has no {tool} for {host.name}")
        needed = libraries(path, library_folders(folder / "sysroot", host))
        if missing := [library for library, file in needed.items() if not file]:
            raise ValueError(f"it lacks {', '.join(missing)}")
        path.chmod(0o755)
    name = registry.check_name(name or record.name or f"llvm-{record.mlir}")
    built_at = record.built_at or time.time()
    return replace(record, name=name, built_at=built_at, source="", fingerprint="", borrowed="", imported=True)


def _refuse_loss(record: BuiltToolchain, digest: str) -> None:
    for other in registry.all_built():
        if (other.name, other.host) == (record.name, record.host) and other.digest != digest:
            raise UsageError(
                f"there is already a different toolchain '{record.name}' for {record.host}",
                "Give this one another name with --name, or use --replace.",
            )
