"""The constants of a test that a variant may replace, and where each stands in the text."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from endiff.cases.expected_errors import expects_error
from endiff.decode import mlir
from endiff.decode.mlir_attributes import Reading, parse_shaped_type
from endiff.decode.mlir_dialects import takes_booleans
from endiff.decode.mlir_tokens import TYPE_FIRST, end_of_literal
from endiff.values.document import Constant
from endiff.values.elements import Element
from endiff.values.writing import format_list

_OPENING = re.compile(rb"(dense_resource|dense|sparse|array)\s*<")
_NUMBER = re.compile(rb"-?(?:0x[0-9a-fA-F]+|\d+(?:\.\d*(?:[eE][-+]?\d+)?)?)")
_SEGMENT_SIZES = re.compile(r"segment_?sizes", re.IGNORECASE)


class Form(Enum):
    DENSE = auto()  # a resource too
    SPARSE = auto()
    ARRAY = auto()
    SCALAR = auto()


@dataclass(frozen=True)
class Site:
    start: int
    end: int  # of its literal, which its type is no part of
    form: Form
    element: Element
    shape: tuple[int, ...]
    seed: str  # stays the same when other constants, or its own values, are edited
    is_vector: bool = False
    indices: str = ""  # of a sparse constant


@dataclass(frozen=True)
class Part:
    """The whole text, or one part of a split input."""

    start: int
    end: int
    sites: tuple[Site, ...]


def parts_of(text: bytes, is_split: bool, verifies: bool) -> list[Part]:
    """Where the test `verifies` diagnostics, a part that expects an error gives no output, so it has no sites."""
    markers = re.finditer(re.escape(mlir.SPLIT_MARKER) + rb"-*", text) if is_split else ()
    edges = [0, *(edge for marker in markers for edge in marker.span()), len(text)]
    chunks = mlir.decode(text, Reading(split=is_split)).chunks
    parts = []
    for start, end, chunk in zip(edges[::2], edges[1::2], chunks, strict=True):
        is_usable = not chunk.problems and not (verifies and expects_error(text[start:end]))
        parts.append(Part(start, end, tuple(_sites(text, chunk.constants)) if is_usable else ()))
    return parts


def _sites(text: bytes, constants: tuple[Constant, ...]) -> Iterator[Site]:
    seen: Counter[str] = Counter()
    by_start = {each.start: each for each in reversed(constants) if each.start is not None}  # an alias has many uses
    for start, constant in sorted(by_start.items()):
        name = f"{constant.scope} {constant.role} {constant.type}"
        seen[name] += 1
        site = _site(text, start, constant, f"{name} {seen[name]}")
        if site and site.element.bits > 1 and 0 not in site.shape:
            yield site


def _site(text: bytes, start: int, constant: Constant, seed: str) -> Site | None:
    value, opening = constant.value, _OPENING.match(text, start)
    if opening is None:
        number = _NUMBER.match(text, start)
        if number and value and _is_data(constant):
            return Site(start, number.end(), Form.SCALAR, value.element, (), seed)
        return None
    end = end_of_literal(text, opening.end(), len(text)) + 1
    if opening[1] == b"array":
        # Most arrays say how an operation works. Those that already show a swap have nothing to gain.
        if not value or value.shows_swap() or _SEGMENT_SIZES.search(constant.role):
            return None
        return Site(start, end, Form.ARRAY, value.element, (value.count,), seed)
    type_ = parse_shaped_type(constant.type)
    if type_.element is None or (opening[1] == b"dense" and TYPE_FIRST.match(text, opening.end(), end)):
        return None
    if value and constant.indices:
        return Site(start, end, Form.SPARSE, type_.element, (value.count,), seed, indices=_indices(constant))
    return Site(start, end, Form.DENSE, type_.element, type_.shape, seed, constant.type.startswith("vector"))


def _is_data(scalar: Constant) -> bool:
    """An index is a size or a bound, and a number in another operation's attribute is a setting."""
    is_value = not scalar.role and (scalar.owned or takes_booleans(scalar.op))
    return is_value and scalar.type != "index"


def _indices(sparse: Constant) -> str:
    assert sparse.indices
    numbers, rank = sparse.indices.element.patterns(sparse.indices.data), max(len(sparse.shape), 1)
    return format_list([str(numbers[at : at + rank]) for at in range(0, len(numbers), rank)])
