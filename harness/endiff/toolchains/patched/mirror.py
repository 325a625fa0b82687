"""A folder of the cache that is the package's source with some files changed. The user's tree is only read."""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from endiff.places import write_whole
from endiff.toolchains.patched.listing import content_name
from endiff.toolchains.patched.package_source import PackageSource
from endiff.toolchains.patched.parts import MLIR_FOLDERS

_STATE = "endiff-mirror.json"
_UNKNOWN = "?"


def update_mirror(folder: Path, package: PackageSource, files: Mapping[str, bytes | None]) -> None:
    """A file that stays as it is keeps its time, and any other gets a new one: Ninja goes by that."""
    record = folder / _STATE
    if not record.is_file():
        for part in MLIR_FOLDERS:
            if (package.root / part).is_dir():
                shutil.copytree(package.root / part, folder / part, copy_function=_link, dirs_exist_ok=True)
        write_whole(record, b"{}")
    state: dict[str, str] = json.loads(record.read_bytes())
    wanted = {path: "" if data is None else content_name(data) for path, data in files.items()}
    outdated = {path for path, _ in state.items() ^ wanted.items()}
    if not outdated:
        return
    write_whole(record, json.dumps(state | dict.fromkeys(outdated, _UNKNOWN)).encode())  # in case the run is killed
    for path in outdated:
        (folder / path).unlink(missing_ok=True)  # it may be a link to the package's own
        data = files[path] if path in files else _read_packaged_file(package, path)
        if data is not None:
            write_whole(folder / path, data)
    write_whole(record, json.dumps(wanted).encode())


def _link(source: str, destination: str) -> None:
    with suppress(FileExistsError):  # of a run that was killed
        os.link(source, destination)


def _read_packaged_file(package: PackageSource, path: str) -> bytes | None:
    return (package.root / path).read_bytes() if path in package.listing else None
