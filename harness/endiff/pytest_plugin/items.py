"""A fixture as a pytest file, and a cell as a test."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from endiff.check.selection import Selection
from endiff.errors import EndiffError
from endiff.judge.result import Report, Verdict
from endiff.places import from_here
from endiff.plan.cells import Planned
from endiff.pytest_plugin.blocks import CellBlocks
from endiff.report import words


class FixtureFile(pytest.File):
    def __init__(self, *, selection: Selection, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.selection = selection

    def collect(self) -> Iterator["CellItem"]:
        for planned in self.selection.plan(self.selection.cases_in(Path(from_here(self.path)))):
            # Given as text, the id is parsed as --lf parses it; pytest 9.2 would keep the brackets in the name.
            yield CellItem.from_parent(
                self, name=planned.name, nodeid=f"{self.nodeid}::{planned.name}", planned=planned
            )


class CellItem(pytest.Item):
    blocks: CellBlocks

    def __init__(self, *, planned: Planned, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.planned = planned
        self.result: Report | None = None
        self.add_marker("endiff")

    def runtest(self) -> None:
        self.result = self.blocks.result(self.planned)
        [cell] = self.result.cells
        if words.is_problem(cell):
            raise EndiffError(words.describe_cell(cell))
        if cell.verdict is Verdict.KNOWN:  # strict, because a known cell that passes is `fixed`
            pytest.xfail(words.headline(cell))
        if cell.verdict is not Verdict.PASS:
            pytest.skip(words.headline(cell))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        return str(excinfo.value) if isinstance(excinfo.value, EndiffError) else super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.planned.case.line - 1, self.planned.id
