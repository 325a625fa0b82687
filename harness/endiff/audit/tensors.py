"""A weight, and the strings of bytes that it can become in an artefact."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from endiff.values.value import Order, Value

ALWAYS_COUNTS = 32  # bytes
SHORTEST = 16  # bytes of a distinctive tensor; anything shorter could turn up by chance
BLOCK = 1 << 20  # bytes worked on at a time, so that no copy of a large tensor is made

_VARIED = 12  # different byte values in a distinctive tensor
_SAMPLE = 1024  # elements that decide whether a tensor is distinctive
_FILLERS = {0x00, 0xFF}  # the upper bytes of small integers


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    type: str
    shape: tuple[int, ...]
    value: Value | None  # None: the file names the tensor and lacks its data
    size: int  # in bytes
    file: str

    @classmethod
    def of(cls, name: str, shape: tuple[int, ...], value: Value, file: str) -> "Tensor":
        type_text = "x".join((*map(str, shape), value.element.name))
        return cls(name, f"tensor<{type_text}>", shape, value, value.count * value.element.size, file)

    @cached_property
    def shows_swap(self) -> bool:
        return self.value is not None and self.value.shows_swap()

    @cached_property
    def nonzero_bytes(self) -> int:
        assert self.value is not None
        stored = int(np.count_nonzero(np.frombuffer(self.value.data, np.uint8)))
        return stored * self.value.count if self.value.is_splat else stored

    @cached_property
    def is_distinctive(self) -> bool:
        """Whether its bytes can mean nothing else, wherever they stand.

        Small integers are not: big-endian `[1, 2]` before zeros is also little-endian `[1, 2]`, a few bytes on.
        """
        assert self.value is not None
        if self.size < SHORTEST or self.value.is_splat:
            return False
        data, width = self.value.data, self.value.element.part_size
        start = StoredForm(self, "little").core[0] // width * width
        sample = data[start : start + _SAMPLE * width]
        parts = (sample[at : at + width] for at in range(0, len(sample), width))
        has_wide_part = width == 1 or any(len(set(part) - _FILLERS) > 1 for part in parts)
        return has_wide_part and len(set(sample)) >= _VARIED

    @property
    def is_short(self) -> bool:
        return self.size < ALWAYS_COUNTS and not self.is_distinctive

    def forms(self, expected: Order) -> list["StoredForm"]:
        """One that reads the same in both orders is looked for too, as it explains the bytes that it covers."""
        if not self.shows_swap:
            return [StoredForm(self, expected)]
        assert self.value is not None
        is_matrix = sum(extent > 1 for extent in self.shape) >= 2 and not self.value.is_splat
        orders: tuple[Order, ...] = ("little", "big")
        layouts = (False, True) if is_matrix else (False,)
        return [StoredForm(self, order, transposed) for order in orders for transposed in layouts]


@dataclass(frozen=True, eq=False)
class StoredForm:
    """A tensor's bytes in one order. `transposed` exchanges its last two dimensions that are above 1."""

    tensor: Tensor
    order: Order
    transposed: bool = False

    @property
    def value(self) -> Value:
        assert self.tensor.value is not None
        return self.tensor.value

    @property
    def width(self) -> int:
        """Of the groups of bytes that a swap reverses."""
        return self.value.element.part_size

    def read(self, start: int, stop: int) -> bytes:
        size = self.value.element.size
        first, last = start // size, min((stop + size - 1) // size, self.value.count)
        data = self._elements(first, last)
        if self.order == "big":
            data = swapped(data, self.width)
        return data[start - first * size : stop - first * size]

    def _elements(self, first: int, last: int) -> bytes:
        data, size = self.value.data, self.value.element.size
        if self.value.is_splat:
            return data * (last - first)
        if not self.transposed:
            return data[first * size : last * size]
        shape = [extent for extent in self.tensor.shape if extent > 1]
        return np.frombuffer(data, f"V{size}").reshape(shape).swapaxes(-1, -2).flat[first:last].tobytes()

    @cached_property
    def core(self) -> tuple[int, int]:
        """From its first byte that is not zero to after its last. Zeros at its ends look like any padding."""
        size = self.tensor.size
        first = last = 0
        for start, stop in growing_blocks(size):
            if rest := self.read(start, stop).lstrip(b"\0"):
                first = stop - len(rest)
                break
        for start, stop in growing_blocks(size):
            if rest := self.read(size - stop, size - start).rstrip(b"\0"):
                last = size - stop + len(rest)
                break
        return first, last


def growing_blocks(size: int) -> Iterator[tuple[int, int]]:
    """Small blocks first, since most answers lie in the first few bytes."""
    start, length = 0, 512
    while start < size:
        yield start, min(start + length, size)
        start, length = start + length, min(length * 16, BLOCK)


def swapped(data: bytes, width: int) -> bytes:
    if width in (2, 4, 8):
        return np.frombuffer(data, f"u{width}").byteswap().tobytes()
    return np.frombuffer(data, np.uint8).reshape(-1, width)[:, ::-1].tobytes()
