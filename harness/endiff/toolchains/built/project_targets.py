"""A configured project's targets, from CMake's own description of it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from endiff.errors import UsageError, unknown_name
from endiff.places import write_whole

_API = ".cmake/api/v1"


class TargetKind(NamedTuple):
    words: str
    types: tuple[str, ...]  # as CMake calls them


PROGRAM = TargetKind("a program", ("EXECUTABLE",))
LIBRARY = TargetKind("a shared library", ("MODULE_LIBRARY", "SHARED_LIBRARY"))


def ask_for_targets(folder: Path) -> None:
    """Before the folder is configured."""
    write_whole(folder / _API / "query/codemodel-v2", b"")


@dataclass(frozen=True)
class CMakeTargets:
    project: str
    folder: Path
    _descriptions: Mapping[str, Path]

    @classmethod
    def read(cls, project: str, folder: Path) -> "CMakeTargets":
        reply = folder / _API / "reply"
        index = json.loads(max(reply.glob("index-*.json")).read_bytes())
        model = json.loads((reply / index["reply"]["codemodel-v2"]["jsonFile"]).read_bytes())
        targets = model["configurations"][0]["targets"]
        return cls(project, folder, {target["name"]: reply / target["jsonFile"] for target in targets})

    def require(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._descriptions:
                unknown = unknown_name("CMake target", name, self._descriptions)
                raise UsageError(f"the project '{self.project}': {unknown}")

    def file_of(self, name: str, kind: TargetKind) -> Path:
        self.require([name])
        described = self._read_description(name)
        if described["type"] not in kind.types:
            raise UsageError(f"the project '{self.project}': the CMake target '{name}' is not {kind.words}")
        return self.folder / str(described["artifacts"][0]["path"])

    def files(self, kind: TargetKind) -> dict[str, Path]:
        """What each target of that kind makes."""
        names = [name for name in self._descriptions if self._read_description(name)["type"] in kind.types]
        return {name: self.file_of(name, kind) for name in names}

    def generators_of(self, header: str) -> list[str]:
        """The targets that write a file which an `#include` names so."""
        ending = f"/{header}.rule"
        found = []
        for name in self._descriptions:
            described = self._read_description(name)
            sources = [f"/{source['path']}" for source in described.get("sources", ())]
            if described["type"] == "UTILITY" and any(source.endswith(ending) for source in sources):
                found.append(name)
        return found

    def _read_description(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self._descriptions[name].read_bytes()))
