"""pytest asks for one cell at a time, but a block of cells keeps every core busy: so run them a block at a time."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from endiff.check.checker import Checker, open_checker
from endiff.check.selection import Selection
from endiff.judge.result import Report, plan_digest
from endiff.locks import locked
from endiff.places import write_whole
from endiff.plan.cells import Planned
from endiff.report.json_report import from_json, to_json

# Workers on one machine share each block's results. One elsewhere would repeat the others' work, so it takes less.
_CASES_SHARED, _CASES_APART = 500, 16


class CellBlocks:
    def __init__(
        self,
        selection: Selection,
        whole: Sequence[Planned],
        chosen: Sequence[Planned],
        baseline: Report | None,
        shared: Path,
        stack: ExitStack,
    ) -> None:
        self._selection, self._whole, self._baseline, self._stack = selection, whole, baseline, stack
        self._shared = shared if shared.is_dir() else None
        size = _CASES_SHARED if self._shared else _CASES_APART
        cases = dict.fromkeys(cell.case for cell in chosen)
        numbers = {case: at // size for at, case in enumerate(cases)}
        blocks: dict[int, list[Planned]] = {}
        self._block_of = {}
        for cell in chosen:
            self._block_of[cell.id] = blocks.setdefault(numbers[cell.case], [])
            self._block_of[cell.id].append(cell)
        self._results: dict[str, Report] = {}
        self._told_gone = False

    def result(self, planned: Planned) -> Report:
        """A report of that one cell."""
        if planned.id not in self._results:
            report = self._report(self._block_of[planned.id])
            self._results |= {cell.id: replace(report, cells=(cell,)) for cell in report.cells}
        result = self._results[planned.id]
        if self._told_gone:  # the list can be long, and the whole run needs it once
            return replace(result, gone=())
        self._told_gone = True
        return result

    @cached_property
    def _checker(self) -> Checker:
        return self._stack.enter_context(open_checker(self._selection, self._whole, self._baseline))

    def _report(self, block: list[Planned]) -> Report:
        if self._shared is None:
            return self._checker.report(self._checker.cells(block))
        file = self._shared / plan_digest(cell.id for cell in block)
        with locked(file.with_suffix(".lock")):
            if file.exists():
                return from_json(file.read_text(), str(file))
            report = self._checker.report(self._checker.cells(block))
            write_whole(file, to_json(report).encode())
            return report
