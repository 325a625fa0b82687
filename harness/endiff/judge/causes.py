"""Say where a finding arose and, where the evidence shows it, why. Where it does not, give no cause."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from endiff.cases.model import Case, Kind
from endiff.judge.compare import is_raw
from endiff.judge.evidence import Trace
from endiff.judge.findings import alias_of
from endiff.judge.raw_bytes import swap_cause, swap_width
from endiff.judge.result import Basis, Finding
from endiff.values.document import Constant
from endiff.values.elements import BYTE
from endiff.values.value import Value

_BY_KIND = {
    "byte-swap": "Bytes were copied in one byte order and read in the other.",
    "word-swap": "A wide value was split into words, or joined from them, in host order.",
    "byte-shuffle": "Bytes were swapped in units of the wrong size.",
    "out-of-range": "An index was probably read in the wrong byte order.",
}
# Any fault can zero or shift a value. These say why only of an element that does not fill whole words.
_OF_NARROW_ELEMENTS = {
    "zeroed": "Only part of the data was converted, or a narrow value was read from the wrong end of a wider word.",
    "shifted": "A value narrower than its storage was written at one end of it and read at the other.",
}
NAN_SIGN = "Only the sign of a NaN differs. That comes from the host's floating-point unit, and is not byte order."
_LAST_BIT = (
    "Only the last bit differs, in a module that folds a function of the C library. "
    "Each host's library rounds that in its own way, which is not byte order."
)
# As dialects and LLVM name the functions that a fold leaves to the C library. A square root is exact everywhere.
_LIBRARY_FUNCTION = re.compile(
    rb"[.@](?:a?(?:sin|cos|tan)h?|sincos|atan2|erfc?|exp(?:2|10|m1)?|log(?:2|10|1p)?|f?pow[fi]?|cbrt|[lt]gamma|hypot)f?\b",
    re.IGNORECASE,
)


def place_at_step(
    finding: Finding, case: Case, trace: Trace, step: int, before: Constant | None, after: Constant | None
) -> Finding:
    """The finding as one of that step."""
    kind = trace.stages[step - 1].step.kind
    exchanged = kind is Kind.PRINT and 0 < case.writer_steps < step and len(set(trace.orders)) > 1
    finding = replace(finding, step=step, stage="bytecode exchange" if exchanged else str(kind))
    if before is None or after is None or before.value is None or after.value is None:
        return replace(finding, cause=_BY_KIND.get(finding.kind, ""))
    is_fold = finding.basis is Basis.PEER and kind is not Kind.PRINT
    if is_fold and _differ_in_last_bits(before.value, after.value) and _calls_c_library(trace):
        earlier = alias_of(finding)
        return replace(finding, kind="last-bit", cause=_LAST_BIT, alias=earlier, released=earlier)
    if finding.kind == "byte-swap":
        return replace(finding, cause=_cause_of_swap(finding, before, after, exchanged))
    return _by_values(finding, before.value, after.value)


def _cause_of_swap(finding: Finding, before: Constant, after: Constant, exchanged: bool) -> str:
    if finding.type == "string":
        return "The string's characters were packed into words in host order."
    if is_raw(before, after):
        return "The elements became a string of bytes in the wrong order, which code generation cannot swap."
    if before.blob and not after.blob:
        return "The resource blob was read in host order, and its bytes are little-endian."
    if after.blob:
        return "The blob was made from host memory, so its bytes are in host order."
    if exchanged:
        return "The bytecode holds the writer's raw bytes, and the reader takes them in its own order."
    return _BY_KIND["byte-swap"]


def _by_values(finding: Finding, expected: Value, actual: Value) -> Finding:
    element = expected.element
    if element == BYTE and actual.element == BYTE and (width := swap_width(expected.data, actual.data)):
        return replace(finding, kind="byte-swap", cause=swap_cause(width), alias=alias_of(finding))
    if _differ_in_nan_signs(expected, actual):
        return replace(finding, kind="nan-sign", cause=NAN_SIGN, alias=alias_of(finding))
    is_narrow = element.bits > 8 and element.bits not in (16, 32, 64)
    causes = _BY_KIND | _OF_NARROW_ELEMENTS if is_narrow else _BY_KIND
    return replace(finding, cause=causes.get(finding.kind, ""))


def _calls_c_library(trace: Trace) -> bool:
    return any(_LIBRARY_FUNCTION.search(chunk.rest) for chunk in (trace.source.chunks if trace.source else ()))


def _differ_in_nan_signs(expected: Value, actual: Value) -> bool:
    """Whether that is all in which they differ."""
    format = expected.element.format
    if not format or not _are_of_one_type(expected, actual):
        return False
    pairs = _unequal_patterns(expected, actual)
    return all(one ^ other == format.sign_bit and np.isnan(format.to_double(one)) for one, other in pairs)


def _differ_in_last_bits(expected: Value, actual: Value) -> bool:
    """Whether each unequal element is the very next finite float to the other's."""
    format = expected.element.format
    if not format or not _are_of_one_type(expected, actual):
        return False
    pairs = _unequal_patterns(expected, actual)
    return all(abs(one - other) == 1 and np.isfinite(format.to_double(max(one, other))) for one, other in pairs)


def _are_of_one_type(expected: Value, actual: Value) -> bool:
    return actual.element == expected.element and len(expected.data) == len(actual.data) and expected != actual


def _unequal_patterns(expected: Value, actual: Value) -> Iterator[tuple[int, int]]:
    size = expected.element.part_size
    left, right = (np.frombuffer(each.data, np.uint8).reshape(-1, size) for each in (expected, actual))
    for at in np.flatnonzero((left != right).any(axis=1)):
        yield int.from_bytes(left[at].tobytes(), "little"), int.from_bytes(right[at].tobytes(), "little")
