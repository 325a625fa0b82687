"""Compare a run with an earlier one: what is new, what remains, what is cured, and what coverage is lost."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from endiff.baseline.earlier_cells import EarlierCells, Slot
from endiff.baseline.recorded import holds
from endiff.judge.result import Cell, Report, Verdict
from endiff.judge.verdicts import forgive, overlook_stale_entry, withdraw_forgiveness

_BEFORE_A_TOOL = ("not", "--crash", "env")


class Baseline:
    def __init__(self, report: Report, now: Sequence[Slot], forgives: bool = True) -> None:
        self._forgives = forgives
        matching = EarlierCells(report.cells, now)
        self.earlier = matching.earlier  # by the id of the cell that continues each
        followed = {cell.id for cell in matching.earlier.values()}
        self.gone = tuple(cell.id for cell in report.cells if cell.id not in followed)
        # An edit can give a case other targets, or a writer and a reader. Its new cells answer for those that went.
        self._replaced: dict[str, Cell] = {}
        for cells, slots in matching.cases:
            went = [cell for cell in cells if cell.is_judged and cell.id not in followed]
            for cell, slot in product(went, slots):
                if slot.id not in matching.earlier and slot.hosts[-1] == cell.hosts[-1]:
                    self._replaced[slot.id] = cell

    def apply_to(self, cell: Cell, varies: bool = False) -> Cell:
        """`varies` says that a known-bugs entry takes the cell's findings whatever their values."""
        before = self.earlier.get(cell.id)
        covered = before or self._replaced.get(cell.id)
        if covered and _covers_less(cell, covered):
            return _lost(cell, covered)
        if cell.failure is None:
            return _without_failure(cell, before)
        held = before is not None and _holds(before, cell)
        if cell.forgiven_by == "known-bugs":
            listed = varies and before is not None and before.forgiven_by == "known-bugs"
            return replace(cell, change="remains" if held or listed else "accepted")
        if held and self._forgives:
            known = cell if cell.forgiven_by else forgive(cell, "baseline", "the baseline has this failure")
            return replace(known, change="remains")
        return _new(cell, before, held)


def _covers_less(cell: Cell, before: Cell) -> bool:
    """A cell whose pipeline no longer reaches its target is still judged, but for less."""
    if cell.dropped and cell.fingerprint != before.fingerprint:  # the edited test has other variants
        return False
    misses_target = cell.target == before.target and before.target_applies and not cell.target_applies
    return before.is_judged and (not cell.is_judged or misses_target)


def _holds(before: Cell, cell: Cell) -> bool:
    if before.pipeline == cell.pipeline:
        return holds(before, cell)
    # An edited RUN line may have more steps or fewer, so a fault is known by its tool and not by its step's number.
    tools = list(dict.fromkeys(map(_tool, (*before.steps, *cell.steps))))
    return holds(_number_steps_by_tool(before, tools), _number_steps_by_tool(cell, tools))


def _tool(step: str) -> str:
    return next((word for word in step.split() if word not in _BEFORE_A_TOOL and "=" not in word), "")


def _number_steps_by_tool(cell: Cell, tools: list[str]) -> Cell:
    numbers: dict[int | None, int] = {at: tools.index(_tool(step)) + 1 for at, step in enumerate(cell.steps, 1)}
    findings = tuple(
        replace(
            finding,
            step=numbers.get(finding.step),
            alias=finding.alias and replace(finding.alias, step=numbers.get(finding.alias.step)),
        )
        for finding in cell.findings
    )
    failure = cell.failure and replace(cell.failure, step=numbers.get(cell.failure.step))
    return replace(cell, findings=findings, failure=failure)


def _lost(cell: Cell, before: Cell) -> Cell:
    note = f"the baseline judged this cell: it was {before.verdict}"
    if before.id != cell.id:
        note = f"it takes the place of {before.id}, which the baseline judged: that was {before.verdict}"
    return replace(cell, change="lost", note=note)


def _without_failure(cell: Cell, before: Cell | None) -> Cell:
    if before and before.verdict is Verdict.FIXED and cell.verdict is Verdict.FIXED:
        return overlook_stale_entry(cell)
    return replace(cell, change="cured") if before and before.failure and cell.is_judged else cell


def _new(cell: Cell, before: Cell | None, held: bool) -> Cell:
    assert cell.failure
    if cell.forgiven_by == "XFAIL" and cell.failure.verdict.is_fault:
        note = "it is marked XFAIL, but the baseline has no such failure; only a known-bugs entry can accept it"
        cell = withdraw_forgiveness(cell, note)
    if held:
        return replace(cell, change="new", note="the baseline has this failure, but may have it from the change")
    same_output = before is not None and bool(cell.output_digest) and before.output_digest == cell.output_digest
    return replace(cell, change="unchanged" if cell.verdict is Verdict.DIFFERS and same_output else "new")
