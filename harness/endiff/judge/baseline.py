"""Compare a run with an earlier one: what is new, what remains, what is cured, and what coverage is lost."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from endiff.judge.forgive import forgiven
from endiff.judge.result import Cell, Report, Verdict


class Baseline:
    def __init__(self, report: Report, ids_now: Iterable[str]) -> None:
        self.cells = {cell.id: cell for cell in report.cells}
        now = set(ids_now)
        self.gone = tuple(name for name in self.cells if name not in now)
        # An edit to a RUN line gives its cells new ids, and must not hide that they can no longer be judged.
        self.replaced = {_place(cell) for name in self.gone if (cell := self.cells[name]).verdict.is_judged}

    def applied(self, cell: Cell) -> Cell:
        before = self.cells.get(cell.id)
        if not before and not cell.verdict.is_judged and _place(cell) in self.replaced:
            return replace(cell, change="lost", note="it takes the place of a cell that the baseline judged")
        if before and before.verdict.is_judged and not cell.verdict.is_judged and not _holds(before, cell):
            return replace(cell, change="lost", note=f"the baseline judged this cell: it was {before.verdict}")
        return _without_failure(cell, before) if cell.failure is None else _with_failure(cell, before)


def _place(cell: Cell) -> tuple[str, str]:
    return cell.id.rpartition("::")[0], cell.hosts[-1]


def _without_failure(cell: Cell, before: Cell | None) -> Cell:
    if before and before.verdict is cell.verdict is Verdict.FIXED:  # the stale entry is not this change's doing
        return replace(cell, verdict=Verdict.PASS, note=cell.reason, reason="")
    return replace(cell, change="cured") if before and before.failure and cell.verdict.is_judged else cell


def _with_failure(cell: Cell, before: Cell | None) -> Cell:
    assert cell.failure
    if before and _holds(before, cell):
        known = cell if cell.forgiven_by else forgiven(cell, "baseline", "the baseline has this failure")
        return replace(known, change="remains")
    if before and cell.forgiven_by == "XFAIL":
        note = "it is marked XFAIL, but the baseline has no such failure"
        return replace(cell, verdict=cell.failure.verdict, forgiven_by="", note=note, change="new")
    varies = cell.forgiven_by == "known-bugs" and before and before.failure
    return replace(cell, change="remains" if varies else "new")


def _holds(before: Cell, cell: Cell) -> bool:
    """Whether the baseline has all that is wrong with the cell. Some of its findings may have gone."""
    if not cell.failure or not before.failure or (cell.failure.verdict is Verdict.ERROR and not cell.bad_input):
        return False
    now, then = (Counter((f.place, f.digest, f.step) for f in each.findings) for each in (cell, before))
    if cell.failure.status or before.failure.status:
        return cell.failure == before.failure and now <= then
    return cell.failure.verdict == before.failure.verdict and now <= then
