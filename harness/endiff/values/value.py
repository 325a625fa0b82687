"""A flat sequence of elements, as bit patterns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from endiff import limits
from endiff.errors import DecodeError
from endiff.values.elements import Element

Order = Literal["little", "big"]
Rows = NDArray[np.uint8]

BLOCK = 1 << 18  # elements worked on at a time, so that temporaries stay small beside a large constant


@dataclass(frozen=True, slots=True)
class Value:
    """`data` is little-endian with clear padding bits, on any machine. A splat stores one element."""

    element: Element
    count: int
    data: bytes

    @property
    def is_splat(self) -> bool:
        return self.count > 1 and len(self.data) == self.element.size

    def rows(self, start: int = 0, stop: int | None = None) -> Rows:
        """A view of some elements, with one row of bytes for each."""
        stop = self.count if stop is None else min(stop, self.count)
        stored = np.frombuffer(self.data, np.uint8).reshape(-1, self.element.size)
        return np.broadcast_to(stored, (stop - start, self.element.size)) if self.is_splat else stored[start:stop]

    def at(self, index: int) -> bytes:
        size = self.element.size
        return self.data if self.is_splat else self.data[index * size : (index + 1) * size]

    def expand(self) -> bytes:
        if not self.is_splat:
            return self.data
        require_room(self.count * self.element.size)
        return self.data * self.count

    def shows_swap(self) -> bool:
        """Whether reversing the bytes of its elements would change this value."""
        size = self.element.part_size
        if size == 1:
            return False
        if len(self.data) == size:
            return self.data != self.data[::-1]
        parts = np.frombuffer(self.data, np.uint8).reshape(-1, size)
        blocks = (parts[at : at + BLOCK] for at in range(0, len(parts), BLOCK))
        return any((block != block[:, ::-1]).any() for block in blocks)


def require_room(size: int) -> None:
    if size > limits.EXPANDED_BYTES:
        raise DecodeError(f"the constant stands for {size:,} bytes; the limit is {limits.EXPANDED_BYTES:,}")


def from_raw(element: Element, count: int, raw: bytes, order: Order) -> Value:
    """Read `count` elements, or one to stand for them all, from bytes in the given order."""
    if len(raw) != count * element.size and len(raw) != element.size:
        raise DecodeError(f"{len(raw)} bytes do not hold {count} elements of {element.name}")
    if count == 0:
        return Value(element, 0, b"")
    padded = element.bits != 8 * element.part_size
    if order == "big" or padded:
        parts = np.frombuffer(raw, np.uint8).reshape(-1, element.part_size)
        if order == "big":
            parts = parts[:, ::-1]
        if padded:
            parts = parts & np.frombuffer(((1 << element.bits) - 1).to_bytes(element.part_size, "little"), np.uint8)
        raw = parts.tobytes()
    return Value(element, count, raw)


def concatenate(values: list[Value]) -> Value:
    """Values of one element type, end to end."""
    first, count = values[0], sum(value.count for value in values)
    if len(first.data) == first.element.size and all(value.data == first.data for value in values):
        return Value(first.element, count, first.data)
    require_room(sum(value.count for value in values if value.is_splat) * first.element.size)
    return Value(first.element, count, b"".join(value.expand() for value in values))
