"""Judge what a compiled program does: the result that it returns, and the descriptor that it allocates."""

import re
from collections.abc import Iterator
from dataclasses import replace

from endiff.cases.directives import Run
from endiff.cases.model import Case, Kind
from endiff.errors import DecodeError
from endiff.judge import descriptor
from endiff.judge.compare import Comparison, compare_values
from endiff.judge.evidence import Trace
from endiff.judge.stated import stated_constant
from endiff.values.document import Constant
from endiff.values.elements import element
from endiff.values.value import Value

RESULT_LINE = re.compile(rb"^endiff-result ([0-9a-f]{16})$", re.MULTILINE)


def judge(case: Case, trace: Trace, problems: list[str]) -> Iterator[Comparison]:
    try:
        if case.directives.run and trace.stages[-1].step.kind is Kind.RUN:
            yield _result(case, case.directives.run, trace)
        if case.directives.descriptor:
            yield descriptor.judge(case.directives.descriptor, trace.results[-1][1].output, case.line)
    except DecodeError as error:
        problems.append(str(error))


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
        finding = replace(
            finding, against="the stated result", line=case.line, step=len(trace.stages), stage=str(Kind.RUN)
        )
    return Comparison(1, True, finding)
