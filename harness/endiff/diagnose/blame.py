"""Name the first pass or stage after which a value is wrong, by judging each beginning of the pipeline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from endiff.cases.model import PIPE, SOURCE, Case, Kind, Step, flag_name, scratch_name
from endiff.cases.steps import make_step
from endiff.diagnose.passes import passes_of, with_args, with_passes
from endiff.diagnose.tester import Tester, is_failing
from endiff.engine.plan import Planned
from endiff.judge.compare import sample
from endiff.judge.evidence import Trace
from endiff.judge.result import Cell, Finding
from endiff.values.document import Constant

_HEX_ABOVE = "mlir-print-elementsattrs-with-hex-if-larger"
_DECIMAL, _HEX = f"--{_HEX_ABOVE}=-1", f"--{_HEX_ABOVE}=0"
_STATED = ("the stated value", "the stated result")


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


def blame(tester: Tester, planned: Planned, cell: Cell) -> list[Blame]:
    """One for each finding of the cell, or one for its crash."""
    points = list(_points(planned.case))
    plans = [_plan(planned, point.steps) for point in points]
    cells = tester.engine.check(plans)
    traces = [trace for trace, _ in tester.engine.observe(plans)]
    findings = [finding for finding in cell.findings if not finding.is_text] or list(cell.findings)
    blames = []
    for finding in [None] if cell.failure and cell.failure.status else findings:
        at = _first_of_last_run([_shows(each, finding, cell) for each in cells])
        if finding and finding.against in _STATED and at >= len(points) - 1:
            at = _last_change(traces, finding, at)
        if at == len(points):  # it takes a target, or a run
            stage = finding.stage if finding else "linking or execution"
            point = _Point((), stage, stage, (cell.failure and cell.failure.step) or len(planned.case.steps))
        else:
            point = _parsing_or_printing(tester, planned, points[at], finding, cell)
        verdict = Blame("", point.stage, point.culprit, point.step, point.pass_name, after=cell.reason)
        if finding:
            seen = _finding_like(cells[at], finding, cell) if at < len(cells) else None
            before = _constant(traces[at - 1], seen or finding) if at and not finding.is_text else None
            shown = seen or finding
            verdict = replace(
                verdict,
                constant=finding.constant,
                before=_shown(before, shown) or shown.expected_values or shown.expected,
                after=shown.actual_values or shown.actual,
                kind=shown.kind,
            )
        blames.append(verdict)
    return blames


def _points(case: Case) -> Iterator[_Point]:
    for number, step in enumerate(case.steps, 1):
        earlier, where = case.steps[: number - 1], f"step {number} ({step.tool})"
        given = earlier[-1].format if earlier else "mlir" if case.path.suffix != ".ll" else "llvm"
        reading = "parsing" if given == "mlir" else "reading bytecode"
        if step.kind is Kind.PREPARE:
            continue
        if step.tool.endswith("-opt"):
            passes, plain = passes_of(step), _as_text(step)
            yield _Point((*earlier, with_passes(plain, [], _DECIMAL)), reading, f"{reading}, in {where}", number)
            for count, each in enumerate(passes, 1):
                culprit = f"{each}, pass {count} of {len(passes)} in {where}"
                steps = (*earlier, with_passes(plain, passes[:count], _DECIMAL))
                yield _Point(steps, "pass", culprit, number, flag_name(each.text).partition("{")[0])
            stage = "printing" if step.format == "mlir" else "writing bytecode"
        else:
            source = scratch_name(case.path)
            if (
                given == "mlir"
                and step.tool == "mlir-translate"
                and (step.stdin in (PIPE, SOURCE) or source in step.args)
            ):
                kept = (arg for arg in step.args if arg == source or flag_name(arg) == "split-input-file")
                probe = make_step("mlir-opt", "--allow-unregistered-dialect", _DECIMAL, *kept, stdin=step.stdin)
                yield _Point((*earlier, probe), reading, f"{reading}, in {where}", number)
            stage = str(step.kind)
        if step.format != "bytecode":  # only its reader can show what is in it
            yield _Point((*earlier, step), stage, f"{stage}, in {where}", number)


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
    case = replace(case, steps=steps, directives=case.directives.model_copy(update=later))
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
    values = [constant.value if constant else None for constant in (_constant(trace, finding) for trace in traces)]
    if fallback == len(traces) or not values[-1]:
        return fallback
    return _first_of_last_run([value is not None and value.data == values[-1].data for value in values])


def _parsing_or_printing(
    tester: Tester, planned: Planned, point: _Point, finding: Finding | None, final: Cell
) -> _Point:
    """Parsing is seen through a print in decimal. If a print in hex is right, the parser is not at fault."""
    if point.stage != "parsing" or finding is None:
        return point
    *earlier, last = point.steps
    as_hex = with_args(last, [_HEX if arg == _DECIMAL else arg for arg in last.args])
    [cell] = tester.engine.check([_plan(planned, (*earlier, as_hex))])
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
    return sample(constant.value, finding.index) + "  (an unread blob)" * bool(constant.blob)
