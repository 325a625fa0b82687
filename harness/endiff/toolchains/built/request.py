"""What `endiff build` was asked for. It is kept, so that the name alone repeats the build."""

import json
from dataclasses import asdict, dataclass
from typing import Literal

from pydantic import TypeAdapter

from endiff.cleanup import set_aside
from endiff.places import write_whole
from endiff.platforms import PLATFORMS
from endiff.toolchains.built.registry import REQUEST, work_folder

BUILD, PACKAGED = "build", "packaged"
BACK_ENDS = sorted({platform.back_end for platform in PLATFORMS}, key=str.lower)


@dataclass(frozen=True)
class BuildRequest:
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
    assertions: bool = False
    test_dialect: bool = False
    llvm_tools: bool = False
    pin: str = ""  # the commit, where the projects of endiff.yaml say what is built

    def cmake_options(self) -> list[str]:
        """What the request adds to the recipe. The user's own come last, so that they prevail."""
        added = []
        if self.assertions:
            added += ["-DLLVM_ENABLE_ASSERTIONS=ON"]
        if self.test_dialect:
            added += ["-DMLIR_INCLUDE_TESTS=ON"]
        if self.llvm_tools:
            added += ["-DENDIFF_LLVM_TOOLS=ON", f"-DLLVM_TARGETS_TO_BUILD={';'.join(BACK_ENDS)}"]
        return [*added, *self.options]


def remember(request: BuildRequest) -> None:
    file = work_folder(request.name) / REQUEST
    if file.exists() and not recall(request.name):
        set_aside(file)
    write_whole(file, json.dumps(asdict(request)).encode())


def recall(name: str) -> BuildRequest | None:
    try:
        return TypeAdapter(BuildRequest).validate_json((work_folder(name) / REQUEST).read_bytes())
    except (OSError, ValueError):
        return None
