"""The strings of bytes that a tensor can become in an artefact: the right one, and each way to get it wrong."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from endiff.audit.tensors import Field, Tensor, growing_blocks
from endiff.values.value import Order, Value

_WIDTHS = (2, 4, 8)
_MOST_FIELDS = 4  # of a record, for every choice among them to be tried
_SAMPLE = 4096  # bytes by which two forms are told apart


@dataclass(frozen=True, eq=False)
class StoredForm:
    """What was done to a tensor's little-endian bytes."""

    tensor: Tensor
    is_right: bool
    reversed_fields: tuple[Field, ...] = ()
    transposed: bool = False  # its last two dimensions that are above 1 are exchanged
    regroup: int = 0  # after that, the bytes are reversed in groups of this many, whatever they hold

    @property
    def value(self) -> Value:
        assert self.tensor.value is not None
        return self.tensor.value

    @property
    def width(self) -> int:
        return self.tensor.width

    @cached_property
    def size(self) -> int:
        """Without the last bytes, if they fill no group."""
        return self.tensor.size - self.tensor.size % (self.regroup or 1)

    def read(self, start: int, stop: int) -> bytes:
        if not self.regroup:
            return self._read_elements(start, stop)
        first, last = start - start % self.regroup, min(stop + -stop % self.regroup, self.size)
        return swap_bytes(self._read_elements(first, last), self.regroup)[start - first : stop - first]

    def _read_elements(self, start: int, stop: int) -> bytes:
        size = self.value.element.size
        first, last = start // size, min((stop + size - 1) // size, self.value.count)
        data = reverse_fields(self._elements(first, last), size, self.reversed_fields)
        return data[start - first * size : stop - first * size]

    def _elements(self, first: int, last: int) -> bytes:
        data, size = self.value.data, self.value.element.size
        if self.value.is_splat:
            return data * (last - first)
        if not self.transposed:
            return data[first * size : last * size]
        shape = [extent for extent in self.tensor.shape if extent > 1]
        return np.frombuffer(data, word_type(size)).reshape(shape).swapaxes(-1, -2).flat[first:last].tobytes()

    @cached_property
    def core(self) -> tuple[int, int]:
        """From its first byte that is not zero to after its last. Zeros at its ends look like any padding."""
        first = last = 0
        for start, stop in growing_blocks(self.size):
            if rest := self.read(start, stop).lstrip(b"\0"):
                first = stop - len(rest)
                break
        for start, stop in growing_blocks(self.size):
            if rest := self.read(self.size - stop, self.size - start).rstrip(b"\0"):
                last = self.size - stop + len(rest)
                break
        return first, last


def right_form(tensor: Tensor, expected: Order, transposed: bool = False) -> StoredForm:
    return StoredForm(tensor, True, tensor.telling_fields if expected == "big" else (), transposed)


def reversed_form(tensor: Tensor, expected: Order, transposed: bool = False) -> StoredForm:
    return StoredForm(tensor, False, () if expected == "big" else tensor.telling_fields, transposed)


def transpositions(tensor: Tensor) -> tuple[bool, ...]:
    assert tensor.value is not None
    is_matrix = sum(extent > 1 for extent in tensor.shape) >= 2 and not tensor.value.is_splat
    return (False, True) if is_matrix and tensor.shows_swap and not tensor.has_records else (False,)


def usual_forms(tensor: Tensor, expected: Order) -> Iterator[StoredForm]:
    """One that reads the same in both orders is looked for too, as it explains the bytes that it covers."""
    for transposed in transpositions(tensor):
        yield right_form(tensor, expected, transposed)
        if tensor.shows_swap:
            yield reversed_form(tensor, expected, transposed)


def misswapped_forms(tensor: Tensor, expected: Order) -> Iterator[StoredForm]:
    """The tensor after a swap of the wrong width, or of only some of its fields."""
    if not tensor.shows_swap and not tensor.is_distinctive:
        return
    right, wrong = right_form(tensor, expected), reversed_form(tensor, expected)
    start = right.core[0] - right.core[0] % 16
    stop = min(start + _SAMPLE, tensor.size)
    known = [right.read(start, stop), wrong.read(start, stop)]
    forms = [StoredForm(tensor, False, fields) for fields in _some_fields(tensor.telling_fields)]
    for form in _regrouped_forms(tensor):
        sample = form.read(start, stop)
        if any(sample) and not any(other.startswith(sample) for other in known):
            known.append(sample)
            forms.append(form)
    for form in forms:
        yield from (replace(form, transposed=transposed) for transposed in transpositions(tensor))


def _some_fields(fields: Sequence[Field]) -> Iterator[tuple[Field, ...]]:
    """Neither none of them nor all."""
    counts = range(1, len(fields)) if len(fields) <= _MOST_FIELDS else (1, len(fields) - 1)
    for count in counts:
        yield from combinations(fields, count)


def _regrouped_forms(tensor: Tensor) -> Iterator[StoredForm]:
    """The bytes that were swapped may have been in either order."""
    assert tensor.value is not None
    kind = tensor.value.element
    widths = dict.fromkeys((kind.size, *_WIDTHS) if kind.parts > 1 else _WIDTHS)
    for fields in dict.fromkeys(((), tensor.telling_fields)):
        for width in widths:
            if tensor.size >= math.lcm(width, tensor.width):
                yield StoredForm(tensor, False, fields, regroup=width)


def word_type(size: int) -> str:
    """numpy's name for elements of this many bytes. It moves integers many times faster than other bytes."""
    return f"u{size}" if size in (1, *_WIDTHS) else f"V{size}"


def swap_bytes(data: bytes, width: int) -> bytes:
    if width in _WIDTHS:
        return np.frombuffer(data, f"u{width}").byteswap().tobytes()
    return np.frombuffer(data, np.uint8).reshape(-1, width)[:, ::-1].tobytes()


def reverse_fields(data: bytes, size: int, fields: Sequence[Field]) -> bytes:
    """`data` holds elements of `size` bytes."""
    if not fields:
        return data
    if fields[0].stop - fields[0].offset == size:
        return swap_bytes(data, fields[0].kind.size)
    before = np.frombuffer(data, np.uint8).reshape(-1, size)
    after = before.copy()
    for field in fields:
        width = field.kind.size
        for byte in range(width):
            source = before[:, field.offset + width - 1 - byte : field.stop : width]
            after[:, field.offset + byte : field.stop : width] = source
    return after.tobytes()
