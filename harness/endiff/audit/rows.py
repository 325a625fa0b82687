"""Find a matrix that was joined with others, or padded, by its rows.

One varied row is searched for like a tensor. From there the others are followed: at a steady distance while that
holds, and by a search of what comes next where it does not.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from endiff.audit.forms import StoredForm, reversed_form, right_form, transpositions, word_type
from endiff.audit.layout import FileBytes, Layout, Offsets
from endiff.audit.search import Match, search
from endiff.audit.tensors import BLOCK, SHORTEST, Tensor, growing_blocks
from endiff.audit.unexplained import Unexplained
from endiff.values.value import Order, Value

_TRIED_ROWS = 16  # for one that is varied
_TRIED_STARTS = 8  # of that row in each order
_REACH = 1 << 20  # bytes that may lie between two rows
_REACH_IN_ROWS = 1024  # the same for long rows


@dataclass(frozen=True)
class _Rows:
    """A tensor cut into rows of `size` bytes, of which the one at `first` is varied."""

    right: StoredForm
    reversed: StoredForm
    size: int
    first: int

    @property
    def count(self) -> int:
        return self.right.size // self.size

    def read(self, form: StoredForm, row: int, count: int = 1) -> bytes:
        return form.read(row * self.size, (row + count) * self.size)

    def probes(self) -> Iterator[StoredForm]:
        tensor, kind = self.right.tensor, self.right.value.element
        length = self.size // kind.size
        data = self.read(replace(self.right, reversed_fields=()), self.first)
        row = replace(tensor, shape=(length,), value=Value(kind, length, data), size=self.size)
        for form in (self.right, self.reversed):
            yield replace(form, tensor=row, transposed=False)


def search_rows(
    contents: FileBytes, layout: Layout, unexplained: Unexplained, tensors: Sequence[Tensor], expected: Order
) -> Iterator[tuple[Match, Offsets]]:
    """Each with the start and stop of its rows. To be right it needs every row; one varied row makes it wrong."""
    probes = {}
    for tensor in tensors:
        for rows in _ways_to_cut(tensor, expected):
            probes.update(dict.fromkeys(rows.probes(), rows))
    starts: dict[StoredForm, list[int]] = {}
    for match in search(contents, layout, unexplained, list(probes)):
        starts.setdefault(match.form, []).append(match.start)
    for probe, offsets in starts.items():
        followed = np.empty(0, np.int64)
        for start in sorted(offsets)[:_TRIED_STARTS]:
            if start not in followed and (found := _Walk(contents, probes[probe], start).follow()):
                followed = np.concatenate((followed, found[1][:, 0]))
                yield found


def _ways_to_cut(tensor: Tensor, expected: Order) -> Iterator[_Rows]:
    """The shortest rows that are varied serve for a join along any dimension before them."""
    assert tensor.value is not None
    for transposed in transpositions(tensor):
        shape = [extent for extent in tensor.shape if extent > 1]
        if transposed:
            shape[-2:] = shape[-1], shape[-2]
        right, wrong = right_form(tensor, expected, transposed), reversed_form(tensor, expected, transposed)
        for dimension in range(len(shape) - 1, 0, -1):
            size = math.prod(shape[dimension:]) * tensor.value.element.size
            if size >= SHORTEST and (first := _first_varied_row(right, size)) is not None:
                yield _Rows(right, wrong, size, first)
                break


def _first_varied_row(form: StoredForm, size: int) -> int | None:
    first = form.core[0] // size
    for row in range(first, min(first + _TRIED_ROWS, form.size // size)):
        if form.tensor.is_varied(form.read(row * size, (row + 1) * size)):
            return row
    return None


@dataclass
class _Walk:
    contents: FileBytes
    rows: _Rows
    start: int  # of the first varied row
    places: list[Offsets] = field(default_factory=list)  # of the rows that were found
    first_wrong: tuple[int, int] | None = None  # the index of an element, and the place of its row
    wrong_elements: int = 0

    def follow(self) -> tuple[Match, Offsets] | None:
        rows = self.rows
        last, place, stride = rows.first, self.start, rows.size
        self._take(last, place, stride, 1)
        waiting = list(range(rows.first))  # rows that are too plain to search for
        row = last + 1
        while row < rows.count:
            if not rows.right.tensor.is_varied(rows.read(rows.right, row)):
                waiting.append(row)
                row += 1
                continue
            found = self._locate(row, place + (row - last) * stride, place + rows.size)
            if found is None:
                break
            stride = max((found - place) // (row - last), rows.size)
            for plain in waiting:
                self._take(plain, place + (plain - last) * stride, stride, 1)
            count = self._take(row, found, stride, rows.count - row)
            waiting, last, place, row = [], row + count - 1, found + (count - 1) * stride, row + count
        for plain in waiting:
            self._take(plain, place + (plain - last) * stride, stride, 1)
        return self._outcome()

    def _outcome(self) -> tuple[Match, Offsets] | None:
        places = np.concatenate(self.places)
        spans = np.stack((places, places + self.rows.size), axis=1)
        if self.first_wrong:
            index, place = self.first_wrong
            return Match(self.rows.reversed, place, True, (index, self.wrong_elements)), spans
        return (Match(self.rows.right, self.start, True), spans) if len(places) == self.rows.count else None

    def _locate(self, row: int, predicted: int, earliest: int) -> int | None:
        if self._compare(row, predicted, self.rows.size, 1)[0]:
            return predicted
        wanted = [self.rows.read(form, row) for form in (self.rows.right, self.rows.reversed)]
        for _, reach in growing_blocks(max(_REACH, _REACH_IN_ROWS * self.rows.size)):
            stop = earliest + reach + self.rows.size
            found = [at for data in wanted if (at := self.contents.find(data, earliest, stop)) >= 0]
            if found:
                return min(found)
        return None

    def _take(self, row: int, place: int, stride: int, most: int) -> int:
        """Note the rows that stand `stride` apart from `place` on, and say how many they are."""
        taken, batch = 0, 1
        while taken < most:
            wanted, start = min(batch, most - taken), place + taken * stride
            count, is_wrong = self._compare(row + taken, start, stride, wanted)
            self.places.append(start + stride * np.arange(count))
            if wrong_here := int(np.count_nonzero(is_wrong)):
                index, length = int(is_wrong.argmax()), is_wrong.shape[1]
                first = ((row + taken) * length + index, start + index // length * stride)
                self.first_wrong = min(first, self.first_wrong or first)
                self.wrong_elements += wrong_here
            taken += count
            if count < wanted:
                break
            batch = max(min(batch * 8, BLOCK // self.rows.size), 1)
        return taken

    def _compare(self, row: int, place: int, stride: int, most: int) -> tuple[int, NDArray[np.bool_]]:
        """How many rows are there with each element in one order or the other, and which elements are reversed."""
        rows, size = self.rows, self.rows.right.value.element.size
        count = min(most, (len(self.contents) - place - rows.size) // stride + 1)
        if place < 0 or count <= 0:
            return 0, np.empty((0, 0), np.bool_)
        shape, kind = (count, rows.size // size), word_type(size)
        found: NDArray[np.generic] = np.ndarray(shape, kind, self.contents, place, (stride, size))
        is_wrong = found != np.frombuffer(rows.read(rows.right, row, count), kind).reshape(shape)
        if is_wrong.any():
            is_other = found != np.frombuffer(rows.read(rows.reversed, row, count), kind).reshape(shape)
            strangers = np.flatnonzero((is_wrong & is_other).any(axis=1))
            count = int(strangers[0]) if len(strangers) else count
        return count, is_wrong[:count]
