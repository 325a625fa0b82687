"""From what each artefact holds to its cell of the report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from math import floor

import numpy as np

from endiff.audit.layout import Layout
from endiff.audit.rules import Sightings
from endiff.audit.search import Match
from endiff.audit.tensors import BLOCK, StoredForm, Tensor, swapped
from endiff.judge.compare import compare_values
from endiff.judge.result import Cell, Failure, Finding, Verdict
from endiff.values.document import Constant
from endiff.values.value import Order, Value

_NAMED = 3  # lost tensors in a cell's reason; its notes have them all
_QUOTED = 5  # elements that a finding needs, from the first wrong one on


@dataclass(frozen=True)
class SearchedArtefact:
    name: str  # the artefact's path as given
    layout: Layout
    seen: Sightings


@dataclass(frozen=True)
class Model:
    """Equal tensors are looked for once: one copy serves them all, as compilers merge them."""

    first_equal: Mapping[Tensor, Tensor]  # for every tensor, in the order of the files

    @classmethod
    def of(cls, tensors: Sequence[Tensor]) -> "Model":
        firsts: dict[object, Tensor] = {}
        return cls({tensor: firsts.setdefault((tensor.value, tensor.shape), tensor) for tensor in tensors})

    @property
    def _distinct(self) -> list[Tensor]:
        """Those that hold more than zeros."""
        firsts = dict.fromkeys(self.first_equal.values())
        return [tensor for tensor in firsts if tensor.value and tensor.nonzero_bytes]

    @property
    def short(self) -> list[Tensor]:
        return [tensor for tensor in self._distinct if tensor.is_short]

    def forms(self, expected: Order) -> list[StoredForm]:
        """What to look for."""
        return [form for tensor in self._distinct if not tensor.is_short for form in tensor.forms(expected)]

    @property
    def counted(self) -> list[Tensor]:
        return [tensor for tensor, first in self.first_equal.items() if first.shows_swap and not first.is_short]


def cells(model: Model, searched: Sequence[SearchedArtefact], min_found: Fraction, blank: Cell) -> list[Cell]:
    """`blank` has what all cells share. What no artefact holds is noted once, in the first cell."""
    found = {tensor for each in searched for tensor in (*each.seen.right, *each.seen.wrong)}
    counted = model.counted
    lost = [tensor for tensor in counted if model.first_equal[tensor] not in found]
    shortfall = _shortfall(model, counted, lost, min_found)
    made = [_cell(model, counted, each, shortfall, blank) for each in searched]
    return [replace(made[0], unjudged=tuple(_notes(model, lost, searched))), *made[1:]]


def _shortfall(model: Model, counted: Sequence[Tensor], lost: Sequence[Tensor], min_found: Fraction) -> str:
    """Why the audit cannot pass; "" if enough was found."""
    without_data = [tensor for tensor in model.first_equal if tensor.value is None]
    total = sum(tensor.size for tensor in (*counted, *without_data))
    if not total:
        return "no tensor is long enough to be found and able to show a swap"
    missing = [*lost, *without_data]
    share = 100 * Fraction(total - sum(tensor.size for tensor in missing), total)
    if share >= min_found:
        return ""
    more = f" and {len(missing) - _NAMED:,} more" if len(missing) > _NAMED else ""
    return (
        f"found {floor(share * 100) / 100:g}% of the bytes that can show a swap, and --min-found is "
        f"{float(min_found):g}; not found: {', '.join(tensor.name for tensor in missing[:_NAMED])}{more}"
    )


def _cell(model: Model, counted: Sequence[Tensor], searched: SearchedArtefact, shortfall: str, blank: Cell) -> Cell:
    seen, name = searched.seen, searched.name
    here = {tensor: model.first_equal[tensor] for tensor in counted}
    here = {tensor: first for tensor, first in here.items() if first in seen.right or first in seen.wrong}
    findings = tuple(
        _finding(tensor, seen.wrong[first], searched.layout) for tensor, first in here.items() if first in seen.wrong
    )
    compared = sum(tensor.value.count for tensor in here if tensor.value)
    cell = replace(blank, id=f"{name}::{blank.pipeline}", case=name, path=name, compared=compared, findings=findings)
    if findings:
        return replace(cell, verdict=Verdict.WRONG, failure=Failure(Verdict.WRONG))
    if shortfall or not here:
        return replace(cell, verdict=Verdict.BLIND, reason=shortfall or "it holds none of the tensors")
    return replace(cell, verdict=Verdict.PASS)


def _notes(model: Model, lost: Sequence[Tensor], searched: Sequence[SearchedArtefact]) -> Iterator[str]:
    for tensor in lost:
        yield f"{tensor.name} : {tensor.type}: {_why_lost(model.first_equal[tensor], searched)}"
    for tensor, first in model.first_equal.items():
        if tensor.value is None:
            yield f"{tensor.name} : {tensor.type}: {tensor.file} does not hold its data"
        elif first.shows_swap and first.is_short:
            yield f"{tensor.name} : {tensor.type}: not counted, as {tensor.size} bytes could match by chance"


def _why_lost(tensor: Tensor, searched: Sequence[SearchedArtefact]) -> str:
    for each in searched:
        if match := each.seen.unclear.get(tensor):
            place = each.layout.describe(match.start)
            return f"not found; its bytes at {place} of {each.name} may as well be other data, or start elsewhere"
    return "not found, in either byte order"


def _finding(tensor: Tensor, copies: Sequence[Match], layout: Layout) -> Finding:
    """The target reads each element with its bytes reversed."""
    value, form = copies[0].form.value, copies[0].form
    first, count = _changed_elements(value)
    length = min(first + _QUOTED, value.count)
    head = value.rows(0, length).tobytes()
    wanted, found = Value(value.element, length, head), Value(value.element, length, swapped(head, form.width))
    finding = compare_values(wanted, found, Constant(value, tensor.type, label=tensor.name)).finding
    assert finding is not None
    location = layout.describe(copies[0].start)
    if form.transposed:
        location += ", transposed"
    if len(copies) > 1:
        location += f", the first of {len(copies):,} copies"
    return replace(finding, count=count, against=tensor.file, offset=copies[0].start, location=location)


def _changed_elements(value: Value) -> tuple[int, int]:
    """The first element that a swap changes, and how many it does."""
    if value.is_splat:
        return 0, value.count
    size = value.element.size
    element = f"u{size}" if size in (2, 4, 8) else f"V{size}"
    first, count, step = value.count, 0, BLOCK // size
    for start in range(0, value.count, step):
        block = value.data[start * size : (start + step) * size]
        changed = np.frombuffer(block, element) != np.frombuffer(swapped(block, value.element.part_size), element)
        if changed_here := int(np.count_nonzero(changed)):
            first, count = min(first, start + int(changed.argmax())), count + changed_here
    return first, count
