"""Name the first pass or stage after which a value is wrong, by judging each beginning of the pipeline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from endiff.cases.model import PIPE, SOURCE, Case, Kind, Step, flag_name, scratch_name
from endiff.cases.passes import passes_of, with_args, with_passes
from endiff.cases.steps import make_step
from endiff.diagnose.tester import Tester, is_failing
from endiff.errors import UsageError
from endiff.execute.origin import entry_of
from endiff.judge.compare import sample
from endiff.judge.evidence import Trace
from endiff.judge.result import Basis, Cell, Finding
from endiff.plan.cells import Planned
from endiff.values.document import Constant

_HEX_ABOVE = "mlir-print-elementsattrs-with-hex-if-larger"
_DECIMAL, _HEX = f"--{_HEX_ABOVE}=-1", f"--{_HEX_ABOVE}=0"


@dataclass(frozen=True)
class Blame:
    constant: str  # empty where a tool crashed or refused
    stage: str  # "parsing", "pass", "printing", or the kind of a whole step
    culprit: str  # for people
    step: int
    pass_name: str = ""
    before: str = ""
    after: str = ""
    kind: str = ""


@dataclass(frozen=True)
class _Point:
    """A beginning of the pipeline, and what it is to blame for if it is the first to go wrong."""

    steps: tuple[Step, ...]
    stage: str
    culprit: str
    step: int
    pass_name: str = ""
    parses_text: bool = False  # it only reads text, and prints it in decimal


def failure_to_blame(tester: Tester, whole: list[Planned]) -> tuple[Planned, Cell]:
    """The first failing cell. Where none fails, or only in what its program does, leaving passes out may say more."""
    try:
        planned, cell = tester.first_failure(whole)
    except UsageError:
        executing = replace(tester.selection, config=tester.selection.config.model_copy(update={"execute": True}))
        if found := _with_a_culprit(tester, executing.whole()):
            return found
        raise
    is_of_a_run = all(finding.stage == Kind.RUN for finding in cell.findings) and bool(cell.findings)
    return (_with_a_culprit(tester, whole) if is_of_a_run else None) or (planned, cell)


def _with_a_culprit(tester: Tester, whole: list[Planned]) -> tuple[Planned, Cell] | None:
    programs = [planned for planned in whole if entry_of(planned.case)]
    judged = zip(programs, tester.check(programs), strict=True)
    return next(((planned, cell) for planned, cell in judged if cell.culprit), None)


def blame(tester: Tester, planned: Planned, cell: Cell) -> list[Blame]:
    """One for each finding of the cell, or one for its crash."""
    if entry_of(planned.case):
        return list(_of_program(cell))
    planned = replace(planned, case=planned.case.on(planned.hosts[0], planned.hosts[-1]))
    points = list(_points(planned.case))
    plans = [_plan(planned, point.steps) for point in points]
    cells = tester.check(plans)
    traces = [trace for trace, _ in tester.engine.observe(plans)]
    findings = [finding for finding in cell.findings if not finding.is_text] or list(cell.findings)
    subjects = [None] if cell.failure and cell.failure.status else findings
    return [_Inquiry(tester, planned, cell, points, cells, traces).blame(subject) for subject in subjects]


def _of_program(cell: Cell) -> Iterator[Blame]:
    """Its cell has left out each pass already. A beginning of its pipeline gives no program to run."""
    step = (cell.failure and cell.failure.step) or len(cell.steps)
    blamed = Blame("", str(Kind.RUN), f"{Kind.RUN}: no pass that the program can do without is to blame", step)
    if cell.culprit:
        blamed = Blame("", "pass", f"the pass {cell.culprit}, in step {step}", step, cell.culprit)
    for each in cell.findings:
        before, after = each.expected_values or each.expected, each.actual_values or each.actual
        yield replace(blamed, constant=each.constant, before=before, after=after, kind=each.kind)
    if not cell.findings:
        yield replace(blamed, after=cell.reason)


@dataclass(frozen=True)
class _Inquiry:
    """A failing cell, and what each beginning of its pipeline gave."""

    tester: Tester
    planned: Planned
    final: Cell
    points: Sequence[_Point]
    cells: Sequence[Cell]
    traces: Sequence[Trace]

    def blame(self, finding: Finding | None) -> Blame:
        """With no finding, it is the crash or refusal that is blamed."""
        at = _first_of_last_run([_shows(each, finding, self.final) for each in self.cells])
        if finding and finding.basis is Basis.STATED and at >= len(self.points) - 1:
            at = _last_change(self.traces, finding, at)
        point = self._point(at, finding)
        blamed = Blame("", point.stage, point.culprit, point.step, point.pass_name, after=self.final.reason)
        if finding is None:
            return blamed
        seen = (_finding_like(self.cells[at], finding, self.final) if at < len(self.cells) else None) or finding
        before = _constant(self.traces[at - 1], seen) if at and not finding.is_text else None
        return replace(
            blamed,
            constant=finding.constant,
            before=_shown(before, seen) or seen.expected_values or seen.expected,
            after=seen.actual_values or seen.actual,
            kind=seen.kind,
        )

    def _point(self, at: int, finding: Finding | None) -> _Point:
        if at < len(self.points):
            return _parsing_or_printing(self.tester, self.planned, self.points[at], finding, self.final)
        stage = finding.stage if finding else "linking or execution"  # it takes a target, or a run
        step = self.final.failure.step if self.final.failure else None
        return _Point((), stage, stage, step or len(self.planned.case.steps))


def _points(case: Case) -> Iterator[_Point]:
    for number, step in enumerate(case.steps, 1):
        if step.is_tool:
            yield from _points_in(case, step, number)


def _points_in(case: Case, step: Step, number: int) -> Iterator[_Point]:
    earlier, where = case.steps[: number - 1], f"step {number} ({step.tool})"
    source_format = "llvm" if case.path.suffix == ".ll" else "mlir"
    is_text = (earlier[-1].format if earlier else source_format) == "mlir"
    reading = "parsing" if is_text else "reading bytecode"
    if reader := _reader_of(step, scratch_name(case.path), is_text):
        yield _Point((*earlier, reader), reading, f"{reading}, in {where}", number, parses_text=is_text)
    passes = passes_of(step)
    for count, each in enumerate(passes, 1):
        steps = (*earlier, with_passes(_as_text(step), passes[:count], _DECIMAL))
        culprit = f"{each}, pass {count} of {len(passes)} in {where}"
        yield _Point(steps, "pass", culprit, number, flag_name(each.text).partition("{")[0])
    if step.format != "bytecode":  # only its reader can show what is in it
        stage = "printing" if step.tool.endswith("-opt") else str(step.kind)
        yield _Point((*earlier, step), stage, f"{stage}, in {where}", number)


def _reader_of(step: Step, source: str, is_text: bool) -> Step | None:
    """A step that reads what this one does, and only prints it."""
    if step.tool.endswith("-opt"):
        return with_passes(_as_text(step), [], _DECIMAL)
    if is_text and step.tool == "mlir-translate" and (step.stdin in (PIPE, SOURCE) or source in step.args):
        kept = (arg for arg in step.args if arg == source or flag_name(arg) == "split-input-file")
        return make_step("mlir-opt", "--allow-unregistered-dialect", _DECIMAL, *kept, stdin=step.stdin)
    return None


def _as_text(step: Step) -> Step:
    """The step, printing to its standard output with no choice between hex and decimal made."""
    dropped = ("o", "emit-bytecode", "emit-bytecode-version", _HEX_ABOVE, "verify-diagnostics")
    args = [arg for arg in step.args if not (arg.startswith("-") and flag_name(arg) in dropped) and arg != step.output]
    return replace(with_args(step, args), stdout=PIPE, output=PIPE, must_fail=False, must_crash=False)


def _plan(whole: Planned, steps: tuple[Step, ...]) -> Planned:
    """What the case states holds at its end, and not on the way."""
    case = whole.case
    later: dict[str, object] = {"run": None}
    if steps != case.steps:
        later |= {"expect": {}, "follow": {}, "descriptor": None}
    case = replace(case.with_steps(steps), directives=case.directives.model_copy(update=later))
    return Planned(case, whole.hosts if case.writer_steps else whole.hosts[:1], whole.target)


def _finding_like(cell: Cell, finding: Finding, final: Cell) -> Finding | None:
    """The same constant's finding, or else that of one which may since have been folded or moved into it."""
    places = {each.place for each in final.findings}
    same = [each for each in cell.findings if each.place == finding.place]
    others = [each for each in cell.findings if each.place not in places and (finding.is_text or not each.is_text)]
    return next(iter(sorted(same, key=lambda each: each.constant != finding.constant) or others), None)


def _shows(cell: Cell, finding: Finding | None, final: Cell) -> bool:
    if finding is None:
        return is_failing(cell) and cell.failure is not None and bool(cell.failure.status)
    return _finding_like(cell, finding, final) is not None


def _first_of_last_run(wrong: Sequence[bool]) -> int:
    """An earlier fault that a later pass drops is not the one to blame."""
    return next((at + 1 for at in reversed(range(len(wrong))) if not wrong[at]), 0)


def _last_change(traces: Sequence[Trace], finding: Finding, fallback: int) -> int:
    """Where only a stated value shows the fault, the stage that gave the constant the value that it ends with."""
    constants = [_constant(trace, finding) for trace in traces]
    values = [constant.value if constant else None for constant in constants]
    if fallback == len(traces) or not values[-1]:
        return fallback
    return _first_of_last_run([value is not None and value.data == values[-1].data for value in values])


def _parsing_or_printing(
    tester: Tester, planned: Planned, point: _Point, finding: Finding | None, final: Cell
) -> _Point:
    """Parsing is seen through a print in decimal. If a print in hex is right, the parser is not at fault."""
    if not point.parses_text or finding is None:
        return point
    *earlier, last = point.steps
    as_hex = with_args(last, [_HEX if arg == _DECIMAL else arg for arg in last.args])
    [cell] = tester.check([_plan(planned, (*earlier, as_hex))])
    if _shows(cell, finding, final):
        return point
    return replace(
        point,
        stage="parsing or printing",
        culprit=f"{point.culprit}, with a fault in printing hex that undoes it; or else printing in decimal",
    )


def _constant(trace: Trace, finding: Finding) -> Constant | None:
    output = trace.results[-1][1].output.constants if trace.results else ()
    return next((constant for constant in output if constant.label == finding.constant and constant.value), None)


def _shown(constant: Constant | None, finding: Finding) -> str:
    if not constant or not constant.value or constant.indices or constant.value.count <= finding.index:
        return ""
    if constant.value.element.size != len(finding.expected_bytes.split()):  # raw bytes, or another type
        return ""
    shown = sample(constant.value, finding.index)
    return f"{shown}  (an unread blob)" if constant.blob else shown
