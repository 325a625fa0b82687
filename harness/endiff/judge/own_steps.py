"""What one cell's own steps must agree on: a global after the last pass, bytecode and its reader, an index's range."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace

from endiff.cases.model import Case, Kind
from endiff.judge.causes import place_at_step
from endiff.judge.compare import compare, stray_index
from endiff.judge.evidence import Trace
from endiff.judge.findings import Place
from endiff.judge.follow import By, follow
from endiff.judge.items import Item, Outcome
from endiff.judge.lines import SourceLines
from endiff.judge.result import Basis


def after_last_lowering(case: Case, trace: Trace, settled: Container[Place], lines: SourceLines) -> Iterator[Item]:
    """A global that is only printed, translated or compiled after the last pass must stay as that pass left it."""
    for number, stage in trace.results:
        lowerings = [at for at in stage.path if trace.stages[at - 1].step.kind is Kind.LOWER]
        if not lowerings or lowerings[-1] == number or stage.crashed:
            continue
        lowered = trace.stages[lowerings[-1] - 1].output
        for before, after, by, _ in follow(lowered, stage.output, unchanged=False):
            if by is not By.SYMBOL or (number, after) in settled:
                continue
            comparison = compare(before, after)
            if comparison and comparison.finding:
                finding = replace(comparison.finding, against=f"step {lowerings[-1]}", basis=Basis.STEP)
                finding = place_at_step(
                    replace(finding, line=lines.of(number, after)), case, trace, number, before, after
                )
                yield Item(Outcome.WRONG, number, "", comparison.count, True, finding, after)


def hidden_constants(case: Case, trace: Trace, settled: Mapping[Place, Item], lines: SourceLines) -> Iterator[Item]:
    """Custom syntax hides constants. Across a bytecode exchange, the truth for those is the writer's generic print."""
    written, read = trace.written, trace.read
    if not written or not read or not trace.completed or len(trace.stages) <= case.writer_steps:
        return
    for problem in (*written.problems, *read.problems):
        yield Item(Outcome.BROKEN, reason=f"the generic form: {problem}")
    number = case.writer_steps + 1
    printed = trace.stages[number - 1].output
    shown = {link.after: link.before for link in follow(printed, read, unchanged=True)}
    in_source = {link.after: link.before.line for link in follow(trace.source, read, True)} if trace.source else {}
    reported = {item.finding.digest for item in settled.values() if item.finding}
    for before, after, _, _ in follow(written, read, unchanged=True):
        visible, comparison = shown.get(after, after), compare(before, after)
        if (number, visible) in settled or comparison is None or after.blob:
            continue
        if comparison.finding is None:
            yield Item(Outcome.RIGHT, number, "", comparison.count, comparison.shows_swap, None, visible)
        elif comparison.finding.digest not in reported:
            line = in_source.get(after) or lines.of(number, visible)
            finding = replace(comparison.finding, against="the writer's own print", basis=Basis.STEP, line=line)
            finding = place_at_step(finding, case, trace, number, before, after)
            yield Item(Outcome.WRONG, number, "", comparison.count, True, finding, visible)


def stray_indices(case: Case, trace: Trace, settled: Container[Place], lines: SourceLines) -> Iterator[Item]:
    for number, stage in trace.results:
        for constant in stage.output.constants:
            if constant.indices and (number, constant) not in settled and (stray := stray_index(constant)):
                finding = place_at_step(
                    replace(stray, line=lines.of(number, constant)), case, trace, number, None, None
                )
                yield Item(Outcome.WRONG, number, finding=finding, constant=constant)
