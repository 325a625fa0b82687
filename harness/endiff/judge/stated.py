"""The first judge: the values that a case states."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from endiff.cases.model import Case
from endiff.decode import mlir
from endiff.decode.mlir_attributes import Reading
from endiff.errors import DecodeError
from endiff.judge.causes import place_at_step
from endiff.judge.compare import Comparison, compare, is_raw, unlike
from endiff.judge.evidence import Trace
from endiff.judge.follow import Names
from endiff.judge.items import Item, Outcome
from endiff.judge.result import Basis
from endiff.values.document import Constant
from endiff.values.literals import encode
from endiff.values.value import Value


def items(case: Case, trace: Trace) -> Iterator[Item]:
    """A stated value must hold at the end. A constant that has it at an earlier step is right there too."""
    if not case.directives.expect or not trace.final or trace.skipped or trace.error:
        return
    last, final = trace.final
    steps = {number: Names(stage.output) for number, stage in trace.results if number <= last}
    in_source = Names(trace.source)
    for name, stated in case.directives.expect.items():
        found = steps[last](name)
        try:
            if len(found) != 1:
                labels = ", ".join(constant.label for constant in islice(final.output.constants, 8)) or "none"
                raise DecodeError(f"it matches {len(found)} constants; the output has: {labels}")
            expected = stated_constant(stated.for_order(trace.target_order or trace.orders[-1]), found[0])
        except DecodeError as error:
            if not trace.stop:
                yield Item(Outcome.BROKEN, last, f"the stated value of {name}: {error}")
            continue
        line = next((constant.line for constant in in_source(name)), case.line)
        forms = [(number, constant) for number, names in steps.items() for constant in names(name)]
        yield from _of_one_name(case, trace, replace(expected, line=line), forms)


def needs_target(constant: Constant, step: int) -> Item:
    reason = f"a constant became raw bytes, which mean something only with --target: {constant.label}"
    return Item(Outcome.UNSEEN, step, reason)


def _of_one_name(case: Case, trace: Trace, expected: Constant, forms: list[tuple[int, Constant]]) -> Iterator[Item]:
    """`forms` is the constant in each step's output, and ends with the one that the case speaks of."""
    origin, first_wrong = (Basis.STATED, expected.label), None
    *earlier, (last, actual) = forms
    for number, form in earlier:
        comparison = compare(expected, form, trace.target_order)
        if comparison and comparison.finding:
            first_wrong = first_wrong or number
        elif comparison:
            yield Item(Outcome.RIGHT, number, "", comparison.count, comparison.shows_swap, None, form, origin)
    if is_raw(expected, actual) and not trace.target_order:
        yield needs_target(actual, last)
        return
    comparison = compare(expected, actual, trace.target_order) or Comparison(1, True, unlike(expected, actual))
    finding = comparison.finding
    if finding:
        finding = replace(finding, against="the stated value", basis=Basis.STATED, line=expected.line)
        finding = place_at_step(finding, case, trace, first_wrong or last, expected, actual)
    outcome = Outcome.WRONG if finding else Outcome.RIGHT
    yield Item(outcome, last, "", comparison.count, comparison.shows_swap, finding, actual, origin)


def stated_constant(literals: Sequence[str], found: Constant) -> Constant:
    """Plain literals take the type of the constant that they speak of; one stands for every element."""
    if len(literals) == 1 and (":" in literals[0] or "<" in literals[0]):
        chunk = mlir.decode(f"{{stated = {literals[0]}}}".encode(), Reading()).chunks[0]
        if chunk.problems or len(chunk.constants) != 1:
            raise DecodeError(f"'{literals[0][:80]}' is not one MLIR constant with its type")
        return replace(chunk.constants[0], label=found.label, line=None)
    if found.value is None:
        raise DecodeError("its elements are not in the output")
    kind = found.value.element
    if len(literals) % kind.parts:
        raise DecodeError("a complex element needs two numbers")
    data = encode([literal.encode() for literal in literals], kind, exact=False)
    count = len(literals) // kind.parts
    return Constant(Value(kind, found.value.count if count == 1 else count, data), found.type, label=found.label)
