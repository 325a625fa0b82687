"""Give each cell of the working tree its last word, from its two judgements and what the base says."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from endiff.baseline.comparison import Baseline
from endiff.baseline.recorded import holds
from endiff.check.checker import Checker, Judged, slots
from endiff.gate.base import Base
from endiff.gate.baseline import BaseRun
from endiff.gate.losses import AcceptedLosses
from endiff.gate.stock_faults import has_stock_tools, name_listed_fault
from endiff.gate.strict import choose_stricter, name_edits
from endiff.judge.result import Cell, Verdict
from endiff.judge.verdicts import forgive
from endiff.plan.cells import Planned

BY_MLIR = "mlir"  # what `forgiven_by` says of a listed fault of MLIR itself


class Comparison:
    """`left_out` are the ids of the cells that the change's own plan lacks."""

    def __init__(
        self, checker: Checker, whole: Sequence[Planned], left_out: Collection[str], base: Base, run: BaseRun
    ) -> None:
        self._checker, self._left_out, self._base, self._run = checker, left_out, base, run
        self._forgives = not (base.doubt or run.trouble)
        self._baseline = Baseline(run.report, slots(whole, checker.fingerprints), self._forgives)
        self._losses = AcceptedLosses(checker.selection.config, base)

    @property
    def gone(self) -> tuple[str, ...]:
        return self._baseline.gone

    @property
    def warnings(self) -> list[str]:
        commit, trouble = self._base.checkout.commit[:12], " ".join(self._run.trouble.split())
        broken = f"the base {commit} cannot be checked, so it forgives nothing and a loss may go unseen: {trouble}"
        return [warning for warning in (self._base.doubt, trouble and broken) if warning]

    def settle(self, own: Judged, strict: Judged | None) -> Cell:
        first = self._against_base(own)
        if self._is_switched_off(first, strict):
            first = replace(first, change="lost", note="the base has this cell")
        cell = choose_stricter(first, self._against_base(strict)) if strict else first
        is_hidden = cell is not first and cell.verdict.is_fault
        if is_hidden and strict:
            edits = name_edits(own.plan.case, strict.plan.case, self._checker.selection.config, self._base.settings)
            cell = replace(cell, note=f"the change's {edits} would hide this; only a known-bugs entry can accept it")
        if (is_hidden or cell.change == "lost") and (reason := self._losses.reason_for(cell, own.plan.case.path)):
            accepted = forgive(cell, "known-bugs", reason) if is_hidden else replace(cell, note=reason)
            return replace(accepted, change="accepted")
        return cell

    def _against_base(self, judged: Judged) -> Cell:
        case = judged.plan.case
        if self._run.trouble and judged.cell.forgiven_by == "XFAIL" and not self._base.checkout.has_edited(case.path):
            return judged.cell  # the base has the same marker
        cell = judged.against(self._baseline)
        if cell.verdict.is_fault and cell.change != "lost" and (fault := name_listed_fault(case, cell)):
            at_base = self._run.probes.get(judged.plan.id) if self._forgives else None
            if has_stock_tools(case, self._checker.engine.toolchains) or (at_base and holds(at_base, judged.cell)):
                return replace(forgive(cell, BY_MLIR, f"MLIR's own fault, and not the change's: {fault}"), change="")
        return cell

    def _is_switched_off(self, cell: Cell, strict: Judged | None) -> bool:
        """Whether the change keeps a cell from running that was blind at the base, or of which the base cannot tell.

        A blind cell still compares its hosts, and would show a fault that came later.
        """
        before = self._baseline.earlier.get(cell.id)
        if cell.verdict is not Verdict.SKIPPED or cell.change or cell.dropped or before is None:
            return False
        would_run = strict.cell.verdict is not Verdict.SKIPPED if strict else cell.id in self._left_out
        if before.verdict is Verdict.BLIND:
            return would_run or not cell.steps  # lit's configuration leaves it none
        return would_run and bool(self._run.trouble)


def find_probes(judged: Sequence[Judged], checker: Checker) -> list[Planned]:
    """The probes that show a listed fault on tools that are not the packaged ones. The base's must show it too."""
    faulty = [each for each in judged if each.cell.verdict.is_fault and name_listed_fault(each.plan.case, each.cell)]
    return [each.plan for each in faulty if not has_stock_tools(each.plan.case, checker.engine.toolchains)]


def count_own_faults(cells: Sequence[Cell]) -> list[str]:
    """A line for the summary, if there are any."""
    files = list(dict.fromkeys(cell.case for cell in cells if cell.forgiven_by == BY_MLIR))
    if not files:
        return []
    more = f" and {len(files) - 1:,} more" if len(files) > 1 else ""
    return [f"Standard probes show faults of MLIR itself, which the change did not bring: {files[0]}{more}."]
