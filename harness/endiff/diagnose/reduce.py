"""Shrink a failing case while the same kind of finding stays on the same host.

This cuts the text itself. `mlir-reduce` prints the module again after each change, which turns hex into decimal and
so loses the very faults that hide in an encoding.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from endiff.cases.files import input_of, source_format
from endiff.cases.model import Case, Kind, Step, scratch_name
from endiff.cases.passes import with_args
from endiff.cases.probes import ANY_DIALECT, PROBES, READ_BLOBS
from endiff.cases.steps import make_step
from endiff.diagnose import cuts
from endiff.diagnose.drafts import Draft, checks_between, fewer_passes, format_directives, less_stated
from endiff.diagnose.sample import LARGE_FILE, sample_constants
from endiff.diagnose.tester import Tester, is_failing
from endiff.errors import EndiffError, UsageError
from endiff.execute.entries import as_directives, part_of, with_programs
from endiff.execute.origin import entry_of
from endiff.judge.result import Cell, Finding, Verdict
from endiff.plan.cells import Planned
from endiff.platforms import native_target
from endiff.report.words import headline, where
from endiff.run.constants_module import constants_alone
from endiff.run.rewrites import blobs_as_globals

BUDGET = 300.0  # seconds
_SHORT = 15  # lines


@dataclass(frozen=True)
class Reduction:
    text: str  # a lit test
    draft: Draft
    cell: Cell  # from a run of that very text
    peer: tuple[str, ...] | None  # hosts that get it right
    finished: bool  # false if the time ran out first


def reduce_case(tester: Tester, planned: Planned, budget: float = BUDGET) -> Reduction:
    reducer = _Reducer(tester, planned, budget)
    reducer.shrink()
    return reducer.result()


class _Reducer:
    def __init__(self, tester: Tester, planned: Planned, budget: float) -> None:
        self.tester, self.planned, self.deadline = tester, planned, time.monotonic() + budget
        self.draft = self._as_draft(planned.case.on(planned.hosts[0], planned.hosts[-1]))
        self.cell = self._judge_text(self.draft.text())
        if not is_failing(self.cell):
            raise EndiffError(f"{planned.id} does not fail as a test of its own: {headline(self.cell)}")
        self.fault = next(iter(_faults(self.cell)))
        self.seen = {hash(self.draft)}

    def shrink(self) -> None:
        self._take_first(lambda: less_stated(self.draft, self.finding.constant if self.finding else ""), once=True)
        header = self.draft.text().count(b"\n") - self.draft.body.count(b"\n")
        if self.finding and (self.finding.line or 0) > header:
            line = (self.finding.line or 0) - header
            self._take_first(lambda: self._bodies(cuts.focus_on_line(self.draft.body, line)), once=True)
        if len(self.draft.body) > LARGE_FILE:
            self._take_first(lambda: self._bodies([sample_constants(self.draft.body)]), once=True)
        self._take_first(lambda: self._bodies([self.draft.body]), once=True)
        if (body := self.draft.body).count(b"\n") > _SHORT:  # there was no line, or only a whole function's
            lines = cuts.suspect_lines(body, self.finding.type if self.finding else "")
            texts = (text for line in lines for text in cuts.focus_on_line(body, line))
            self._take_first(lambda: self._bodies(texts), once=True)
        before = None
        while before != self.draft:
            before = self.draft
            self._take_first(lambda: self._bodies(cuts.fewer_statements(self.draft.body)))
            self._take_first(self._smaller_constants)
            self._take_first(lambda: fewer_passes(self.draft))

    def result(self) -> Reduction:
        """The test, with a CHECK line from a host that gets it right."""
        hosts = self.planned.hosts
        others = [each for host in self.tester.engine.compared_hosts if (each := (host,) * len(hosts)) != hosts]
        checks, peer = [], None
        with self.tester.cases([self.draft.text()], self.draft.name) as [case]:
            plans = [self._plan(case, each) for each in others]
            for plan, cell in zip(plans, self.tester.check(plans), strict=True):
                if not peer and cell.verdict in (Verdict.PASS, Verdict.BLIND):
                    peer, (right, wrong) = plan.hosts, self.tester.engine.observe([plan, self._plan(case, hosts)])
                    is_text = not plan.target and case.steps[-1].format in ("mlir", "llvm")
                    checks = checks_between(right[1], wrong[1]) if is_text and not wrong[0].stop else []
        what = self.finding.kind if self.finding and not self.finding.is_text else self.cell.verdict
        status = self.cell.failure.status if self.cell.failure else ""
        text = self.draft.text(f"Fails on {where(self.cell)}: {status or what}.", checks)
        cell = self._judge_text(text)
        if self.fault not in _faults(cell):
            raise EndiffError(f"{self.planned.id} does not fail on every run, so it cannot be reduced")
        return Reduction(text.decode(errors="replace"), self.draft, cell, peer, time.monotonic() < self.deadline)

    @property
    def finding(self) -> Finding | None:
        return next((each for each in self.cell.findings if self.fault[-1] in (each.kind, each.constant)), None)

    def _smaller_constants(self) -> Iterator[Draft]:
        """A crash keeps its splats: a smaller one is no shorter, and might not overrun a buffer in another build."""
        index = self.finding.index if self.finding else 0
        return self._bodies(cuts.smaller_constants(self.draft.body, index, splats=self.fault[0] is not Verdict.FAILED))

    def _bodies(self, texts: Iterable[bytes]) -> Iterator[Draft]:
        return (replace(self.draft, body=cuts.tidy(text)) for text in texts)

    def _take_first(self, drafts: Callable[[], Iterable[Draft]], once: bool = False) -> None:
        """Move on to the first draft that still fails, again and again until none does."""
        fresh = self._unseen(drafts())
        while draft := next(fresh, None):
            cell = self._judge_text(draft.text())
            if self.fault in _faults(cell):
                self.draft, self.cell = draft, cell
                if once:
                    return
                fresh = self._unseen(drafts())

    def _unseen(self, drafts: Iterable[Draft]) -> Iterator[Draft]:
        """Those that are new, and that the first host, which is quick to ask, does not refuse."""
        for draft in drafts:
            if time.monotonic() >= self.deadline:
                return
            if hash(draft) not in self.seen:
                self.seen.add(hash(draft))
                if self.fault[0] is Verdict.FAILED or self._is_valid(draft):
                    yield draft

    def _is_valid(self, draft: Draft) -> bool:
        with self.tester.cases([draft.text()], draft.name) as [case]:
            if case.invalid or case.skip:
                return False
            plan = replace(self._plan(case, self.tester.engine.compared_hosts[:1] * 2), target=self.planned.target)
            [(trace, _)] = self.tester.engine.observe([plan])
        return not trace.stop or trace.stop.status < 0 or trace.stop.step.kind is Kind.RUN

    def _plan(self, case: Case, hosts: tuple[str, ...]) -> Planned:
        case = with_programs([case], False)[-1] if entry_of(self.planned.case) else case
        return Planned(case, (hosts[0], hosts[-1]) if case.writer_steps else hosts[:1], self.planned.target)

    def _judge_text(self, text: bytes) -> Cell:
        with self.tester.cases([text], self.draft.name) as [case]:
            [cell] = self.tester.check([self._plan(case, self.planned.hosts)])
        return cell

    def _is_refused(self, case: Case) -> bool:
        """Whether the tools cannot parse a probe's model, so that the probe took its constants alone."""
        parse = replace(
            case.with_steps([make_step("mlir-opt", ANY_DIALECT, scratch_name(case.path))]), pipeline="parse"
        )
        [(trace, _)] = self.tester.engine.observe([Planned(parse, self.planned.hosts[:1], None)])
        return trace.stop is not None and not trace.stop.crashed

    def _as_draft(self, case: Case) -> Draft:
        """The case as text with RUN lines: bytecode is printed, and endiff's own step is done beforehand."""
        name, body, steps = scratch_name(case.path), input_of(case), case.steps
        if source_format(case.path, body) == "bytecode":
            printer = make_step("mlir-opt", "--allow-unregistered-dialect", name)
            [(trace, body)] = self.tester.engine.observe(
                [Planned(case.with_steps([printer]), self.planned.hosts[:1], None)]
            )
            if trace.stop:
                raise UsageError(f"cannot print {case.name} as text: {trace.stop.diagnostics}")
        elif case.pipeline in PROBES and self._is_refused(case):
            body = constants_alone(case, body) or body
        cpu = (*self.tester.engine.config.cpu, *case.directives.cpu)
        stated, target = case.directives.model_copy(update={"cpu": cpu}), self.planned.target
        if entry := entry_of(case):  # its native target goes without saying, and needs another to be compared with
            body, stated = part_of(body, entry), stated.model_copy(update=as_directives(entry))
            target = None if target == native_target().name else target
        draft = Draft(name, b"", steps, format_directives(stated, target))
        body = cuts.blank_comments(body, draft.marker.encode())
        if any(step.tool == READ_BLOBS for step in steps):
            body, steps = blobs_as_globals(body), (replace(with_args(steps[-1], (*steps[-1].args, name)), stdin=None),)
        if Path(name).suffix == ".mlirbc":
            text_name = Path(name).with_suffix(".mlir").name
            steps = tuple(_replace_arg(step, name, text_name) for step in steps)
            draft = replace(draft, name=text_name)
        return replace(draft, body=body, steps=steps)


def _faults(cell: Cell) -> list[tuple[object, ...]]:
    """What must stay, the most telling first."""
    if not cell.failure or not is_failing(cell) or cell.incomplete:
        return []
    if cell.failure.status:
        return [(cell.failure.verdict, cell.failure.status)]
    findings = sorted(cell.findings, key=lambda finding: finding.is_text)
    verdicts = [cell.failure.verdict]
    if cell.failure.verdict is Verdict.WRONG:  # a value that only differed may be proved wrong once it stands alone
        verdicts.append(Verdict.DIFFERS)
    return [(verdict, each.constant if each.is_text else each.kind) for verdict in verdicts for each in findings]


def _replace_arg(step: Step, old: str, new: str) -> Step:
    return replace(step, args=tuple(new if arg == old else arg for arg in step.args))
