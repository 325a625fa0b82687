"""The gate: check the working tree, and then as much of the base as it takes to tell what the change has done."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import chain

from endiff.cases.model import Case
from endiff.check.checker import Checker, open_checker
from endiff.check.selection import Selection
from endiff.digests import digest_of
from endiff.errors import UsageError
from endiff.gate.base import Base, own_cases, plan_base
from endiff.gate.base_needs import find_needs
from endiff.gate.baseline import run_base
from endiff.gate.change import judge_change, with_base
from endiff.gate.changed_sources import changed_sources
from endiff.gate.checkout import Checkout, checked_out
from endiff.gate.comparison import Comparison, count_own_faults, find_probes
from endiff.gate.losses import plan_left_out
from endiff.gate.strict import StrictPlan, judge_strictly, plan_strictly
from endiff.judge.result import Cell, Report
from endiff.plan.cells import Planned
from endiff.run.kept_session import KeptSession
from endiff.run.session import Progress
from endiff.sharpen.origin import Sharpening

ShowProgress = Callable[[str], AbstractContextManager[Progress]]


def gate(ref: str, head: Selection, same_tools: bool, progress: ShowProgress) -> Report:
    if not head.has_fixtures:
        raise UsageError("the gate needs your fixtures", "Name them as arguments, or as `fixtures:` in endiff.yaml.")
    with checked_out(ref, head.root, head.paths) as checkout:
        return gate_against(checkout, head, same_tools, progress)


def gate_against(
    checkout: Checkout,
    head: Selection,
    same_tools: bool,
    progress: ShowProgress,
    sessions: tuple[KeptSession, KeptSession] | tuple[None, None] = (None, None),
) -> Report:
    """`sessions` keep the tools of the working tree and of the base warm from one call to the next."""
    sources = changed_sources(checkout)
    head = with_base(head, checkout, sources)
    planned = head.whole()
    base = plan_base(checkout, head, planned, same_tools)
    if base.settings.fail_on != head.config.fail_on:
        head = _with_settings(head, fail_on="any")
        base = replace(base, settings=base.settings.model_copy(update={"fail_on": "any"}))
    strict = plan_strictly(head, planned, base)
    left_out = [*strict.left_out, *plan_left_out(base, [*planned, *strict.left_out])]
    whole = [*planned, *left_out]
    with open_checker(head, whole, None, sessions[0], also_run=strict.cells.values(), forks=True) as checker:
        sides = _Sides(checker, base, progress, sessions[1])
        report = sides.report(whole, {cell.id for cell in left_out}, strict)
        return judge_change(report, checker, planned, checkout, sources, same_tools, sides.sharpen)


@dataclass(frozen=True)
class _Sides:
    checker: Checker  # of the working tree
    base: Base
    progress: ShowProgress
    base_session: KeptSession | None

    def report(self, whole: Sequence[Planned], left_out: Collection[str], strict: StrictPlan) -> Report:
        checkout = self.base.checkout
        cells, comparison = self._compare(whole, self.checker.selection.part(whole), left_out, strict)
        report = self.checker.report(cells)
        return replace(
            report,
            gone=comparison.gone,
            warnings=tuple(filter(None, (checkout.warning, *comparison.warnings, *report.warnings))),
            notes=(*report.notes, *count_own_faults(cells)),
            inputs=digest_of(report.inputs, checkout.commit, str(bool(self.base.doubt)))[:16],
        )

    def sharpen(self, cases: Collection[Case]) -> list[tuple[Planned, Cell]]:
        """The variants of these cases, in every shard, as if both sides had `sharpen` on."""
        head, old = (_with_settings(side, sharpen=True) for side in (self.checker.selection, self.base.selection))
        whole = head.plan(list(cases))
        old_paths = {self.base.old_path(case.path) for case in cases}
        old_files = own_cases(cell for cell in self.base.planned if cell.case.path in old_paths)
        base = replace(self.base, selection=old, planned=old.plan(list(chain.from_iterable(old_files.values()))))
        variants = [cell for cell in whole if isinstance(cell.case.origin, Sharpening)]
        sides = replace(self, checker=Checker(head, whole, None, self.checker.engine), base=base)
        cells, _ = sides._compare(whole, variants, (), plan_strictly(head, whole, base))
        return list(zip(variants, cells, strict=True))

    def _compare(
        self, whole: Sequence[Planned], part: Sequence[Planned], left_out: Collection[str], strict_plan: StrictPlan
    ) -> tuple[list[Cell], Comparison]:
        checker, base = self.checker, self.base
        with self.progress("Checking the working tree") as advance:
            own = checker.judge(part, advance)
        with self.progress("Checking it with the base's settings and markers") as advance:
            strict = judge_strictly(strict_plan, own, checker.engine, advance)
        needs = find_needs(base, whole, checker.fingerprints, own, strict)
        with self.progress(f"Checking the base, {base.checkout.commit[:12]}") as advance:
            run = run_base(base, needs, find_probes([*own, *strict.values()], checker), advance, self.base_session)
        comparison = Comparison(checker, whole, left_out, base, run)
        return [comparison.settle(each, strict.get(each.cell.id)) for each in own], comparison


def _with_settings(selection: Selection, **settings: object) -> Selection:
    return Selection(selection.options, selection.config.model_copy(update=settings), selection.root)
