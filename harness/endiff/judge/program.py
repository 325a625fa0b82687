"""Judge what a compiled program does: the result that it returns, and the descriptor that it allocates."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from endiff.cases.directives import Run
from endiff.cases.model import Case, Kind
from endiff.errors import DecodeError
from endiff.judge import descriptor
from endiff.judge.compare import Comparison, compare_values
from endiff.judge.evidence import Trace
from endiff.judge.items import Item, Outcome
from endiff.judge.result import Basis
from endiff.judge.stated import stated_constant
from endiff.values.document import Constant
from endiff.values.elements import element
from endiff.values.value import Value

RESULT_LINE = re.compile(rb"^endiff-result ([0-9a-f]{16})$", re.MULTILINE)

_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?![\w.])")
_MEMREF_HEADING = "base@ ="


def items(case: Case, trace: Trace) -> Iterator[Item]:
    if not trace.completed or not trace.final:
        return
    try:
        if case.directives.run and trace.stages[-1].step.kind is Kind.RUN:
            yield _item(_result(case, case.directives.run, trace), len(trace.stages))
        if case.directives.descriptor:
            number, stage = trace.final
            yield _item(descriptor.judge(case.directives.descriptor, stage.output, case.line), number)
    except DecodeError as error:
        yield Item(Outcome.BROKEN, reason=str(error))


def printed_numbers(lines: Iterable[str], step: int) -> Item:
    """The numbers in what a program printed alike on two hosts. A memref's heading holds none of its data."""
    numbers = [number for line in lines if _MEMREF_HEADING not in line for number in _NUMBER.findall(line)]
    telling = any(float(number) not in (0, -1) for number in numbers)
    return Item(Outcome.AGREED, step, compared=len(numbers), shows_swap=telling)


def _item(comparison: Comparison, step: int) -> Item:
    outcome = Outcome.WRONG if comparison.finding else Outcome.RIGHT
    return Item(outcome, step, "", comparison.count, comparison.shows_swap, comparison.finding)


def _result(case: Case, run: Run, trace: Trace) -> Comparison:
    printed = RESULT_LINE.findall(b"".join(chunk.rest for chunk in trace.stages[-1].output.chunks))
    if not printed:
        raise DecodeError(f"the program ended before {run.entry} returned")
    kind = element(run.returns)
    value = Value(kind, 1, bytes.fromhex(printed[-1].decode())[::-1][: kind.size])
    actual = Constant(value, kind.name, label=f"the result of @{run.entry}")
    expected = stated_constant(run.result.for_order(trace.target_order or "little"), actual)
    if expected.value is None or expected.value.count != 1 or expected.value.element.size != kind.size:
        raise DecodeError(f"the stated result must be one {kind.name}")
    finding = compare_values(expected.value, value, expected).finding
    if finding:
        finding = replace(finding, against="the stated result", basis=Basis.STATED, line=case.line)
        finding = replace(finding, step=len(trace.stages), stage=str(Kind.RUN))
    return Comparison(1, True, finding)
