"""What `endiff build` was asked for. It is kept, so that the name alone repeats the build."""

import json
from dataclasses import asdict, dataclass
from typing import Literal

from pydantic import TypeAdapter

from endiff.places import write_whole
from endiff.toolchains.built.registry import work_folder

BUILD, PACKAGED = "build", "packaged"


@dataclass(frozen=True)
class Request:
    name: str
    hosts: tuple[str, ...]
    mlir: int  # the release of Debian's source, where `source` is empty
    source: str = ""
    native: str = BUILD  # the peer of a source build: BUILD, PACKAGED, or the user's own build folder
    slim: bool = True
    dialects: str = "default"
    passes: str = "default"
    options: tuple[str, ...] = ()  # for CMake, each -DNAME=VALUE
    runtime: Literal["local", "docker"] = "local"


def remember(request: Request) -> None:
    write_whole(work_folder(request.name) / "request.json", json.dumps(asdict(request)).encode())


def recall(name: str) -> Request | None:
    try:
        return TypeAdapter(Request).validate_json((work_folder(name) / "request.json").read_bytes())
    except (OSError, ValueError):
        return None
