"""What makes a case a program: the function of its output that `--execute` runs."""

from dataclasses import dataclass
from typing import Any

from endiff.cases.model import Case, Origin


@dataclass(frozen=True)
class Entry(Origin):
    name: str
    line: int | None = None
    # The types that the source gives it. None where only the lowered module can tell.
    arguments: tuple[str, ...] | None = None
    results: tuple[str, ...] = ()
    lines: tuple[int, int] | None = None  # of its part of a split file, as a slice

    mode = "execute"
    compares_targets = True

    def describe(self, commands: str) -> str:
        return f"@{self.name} of {commands}"

    def cell_fields(self) -> dict[str, Any]:
        return {"entry": self.name}


def entry_of(case: Case) -> Entry | None:
    return case.origin if isinstance(case.origin, Entry) else None
