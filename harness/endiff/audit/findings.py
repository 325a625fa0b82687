"""The finding for a tensor that an artefact holds wrongly: what the target reads, and how it came to be."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from endiff.audit.forms import StoredForm, reverse_fields, right_form, word_type
from endiff.audit.layout import Layout
from endiff.audit.search import Match
from endiff.audit.tensors import BLOCK, Field, Tensor
from endiff.judge.compare import compare_values
from endiff.judge.result import Finding
from endiff.values.document import Constant
from endiff.values.elements import BYTE
from endiff.values.value import Order, Value

_QUOTED = 5  # elements that a finding needs, from the first wrong one on


def finding_for(tensor: Tensor, copies: Sequence[Match], layout: Layout, expected: Order) -> Finding:
    """`copies` may be those of an equal tensor."""
    match = copies[0]
    # An index counts in the model's own layout, unless what went wrong depends on the artefact's.
    transposed = match.form.transposed and bool(match.part or match.form.regroup)
    stored = replace(match.form, tensor=tensor, transposed=transposed)
    right = right_form(tensor, expected, transposed)
    first, count = match.part or _changed_elements(right, stored)
    wanted, found = _quote_numbers(right, stored, first, expected)
    quoted = compare_values(wanted, found, Constant(wanted, tensor.type, label=tensor.name)).finding
    assert quoted is not None
    return replace(
        quoted,
        index=first,
        count=count,
        kind="byte-swap" if wanted.element == BYTE else quoted.kind,
        expected_values=_from_index(quoted.expected_values, first),
        actual_values=_from_index(quoted.actual_values, first),
        against=tensor.file,
        offset=match.start,
        location=_location(copies, layout),
        cause=_cause(stored, right),
    )


def _quote_numbers(right: StoredForm, stored: StoredForm, first: int, expected: Order) -> tuple[Value, Value]:
    """Some numbers as they should be, and as the target reads them. Of records, those of the first wrong field."""
    kind, fields = right.value.element, right.tensor.fields
    start, stop = first * kind.size, min((first + _QUOTED) * kind.size, right.size)
    wanted = right.read(start, stop)
    found = stored.read(start, min(stop, stored.size))
    found += wanted[len(found) :]
    if expected == "big":
        wanted, found = reverse_fields(wanted, kind.size, fields), reverse_fields(found, kind.size, fields)
    if not right.tensor.has_records:
        return Value(kind, len(wanted) // kind.size, wanted), Value(kind, len(found) // kind.size, found)
    for field in fields:
        if wanted[field.offset : field.stop] != found[field.offset : field.stop]:
            return _column(wanted, kind.size, field), _column(found, kind.size, field)
    return Value(BYTE, len(wanted), wanted), Value(BYTE, len(found), found)


def _column(records: bytes, size: int, field: Field) -> Value:
    data = np.frombuffer(records, np.uint8).reshape(-1, size)[:, field.offset : field.stop].tobytes()
    return Value(field.kind, len(data) // field.kind.size, data)


def _from_index(values: str, first: int) -> str:
    return f"[..., {values.removeprefix('[').removesuffix(']')}]" if first else values


def _changed_elements(right: StoredForm, stored: StoredForm) -> tuple[int, int]:
    """The first element that differs, and how many do."""
    size = right.value.element.size
    end = stored.size - stored.size % size
    first, count, step = right.value.count, 0, max(BLOCK // size, 1) * size
    for start in range(0, end, step):
        wanted, found = (form.read(start, min(start + step, end)) for form in (right, stored))
        changed = np.frombuffer(wanted, word_type(size)) != np.frombuffer(found, word_type(size))
        if changed_here := int(np.count_nonzero(changed)):
            first, count = min(first, start // size + int(changed.argmax())), count + changed_here
    return (first, count) if count else (end // size, 1)


def _location(copies: Sequence[Match], layout: Layout) -> str:
    words = [layout.describe(copies[0].start)]
    if copies[0].form.transposed:
        words.append("transposed")
    if copies[0].by_rows:
        words.append("found by its rows")
    if len(copies) > 1:
        words.append(f"the first of {len(copies):,} copies")
    return ", ".join(words)


def _cause(stored: StoredForm, right: StoredForm) -> str:
    tensor, kind = stored.tensor, stored.value.element
    if stored.regroup:
        if kind.parts > 1 and stored.regroup == kind.size:
            return "Each complex number was reversed as a whole, which exchanges its real and imaginary parts."
        if tensor.has_records:
            should = "only its fields of several bytes may be, each alone"
        else:
            should = "single bytes have no order" if tensor.width == 1 else f"its numbers have {tensor.width} bytes"
        return f"The swap had the wrong width: bytes were reversed in groups of {stored.regroup}, and {should}."
    if not tensor.has_records:
        return ""
    names = [f.name for f in tensor.fields if (f in stored.reversed_fields) != (f in right.reversed_fields)]
    subject = f"field {names[0]} is" if len(names) == 1 else f"fields {', '.join(names[:-1])} and {names[-1]} are"
    return f"Inside each {kind.name} element, the {subject} not in the target's byte order."
