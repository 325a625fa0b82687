"""An array of numbers from a model, and what its bytes can prove."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from endiff.values.elements import Element
from endiff.values.value import Value

ALWAYS_COUNTS = 32  # bytes
SHORTEST = 16  # bytes of a distinctive tensor; anything shorter could turn up by chance
LONGEST_SETTING = 16  # numbers
BLOCK = 1 << 20  # bytes worked on at a time, so that no copy of a large tensor is made

_VARIED = 12  # different byte values in a distinctive tensor
_SAMPLE = 4096  # bytes that decide whether a tensor is distinctive
_FILLERS = {0x00, 0xFF}  # the upper bytes of small integers


class Field(NamedTuple):
    """Numbers of more than one byte, side by side in an element. A plain element is one field with no name."""

    name: str
    offset: int
    kind: Element
    repeats: int = 1

    @property
    def stop(self) -> int:
        return self.offset + self.repeats * self.kind.size


class Role(Enum):
    WEIGHT = auto()
    SETTING = auto()  # such as strides: a compiler need not keep it as an array
    HEADER = auto()  # one number in a file's header, which only its name can locate


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    type: str
    shape: tuple[int, ...]
    value: Value | None  # None: it could not be read, and `problem` says why
    size: int  # in bytes
    file: str
    fields: tuple[Field, ...] = ()
    role: Role = Role.WEIGHT
    problem: str = ""
    dense: "Tensor | None" = None  # of the values or indices of a sparse tensor: it may be stored in their place

    @classmethod
    def of(cls, name: str, shape: tuple[int, ...], value: Value, file: str, role: Role = Role.WEIGHT) -> "Tensor":
        kind = value.element
        fields = (Field("", 0, kind.part, kind.parts),) if kind.part_size > 1 else ()
        type_text = "x".join((*map(str, shape), kind.name))
        return cls(name, f"tensor<{type_text}>", shape, value, value.count * kind.size, file, fields, role)

    @classmethod
    def of_records(
        cls, name: str, shape: tuple[int, ...], record: str, fields: tuple[Field, ...], data: bytes, file: str
    ) -> "Tensor":
        """Its elements are records, such as quantized blocks. `data` is little-endian."""
        count = int(np.prod(shape))
        size = len(data) // count
        return replace(cls.of(name, shape, Value(Element(record, 8 * size, size), count, data), file), fields=fields)

    @classmethod
    def unread(cls, name: str, type_text: str, size: int, file: str, problem: str) -> "Tensor":
        """It counts for at least a byte, so that one of no known size is missed too."""
        return cls(name, type_text, (), None, max(size, 1), file, problem=problem)

    @cached_property
    def width(self) -> int:
        """Of its widest number, in bytes."""
        return max((field.kind.size for field in self.fields), default=1)

    @cached_property
    def has_records(self) -> bool:
        return any(field.name for field in self.fields)

    @cached_property
    def telling_fields(self) -> tuple[Field, ...]:
        """Those that a swap changes."""
        if self.value is None:
            return ()
        stored = np.frombuffer(self.value.data, np.uint8).reshape(-1, self.value.element.size)

        def is_telling(field: Field) -> bool:
            numbers = stored[:, field.offset : field.stop].reshape(len(stored), field.repeats, field.kind.size)
            blocks = (numbers[start:stop] for start, stop in growing_blocks(len(numbers)))
            return any((block != block[:, :, ::-1]).any() for block in blocks)

        return tuple(filter(is_telling, self.fields))

    @property
    def shows_swap(self) -> bool:
        return bool(self.telling_fields)

    @cached_property
    def nonzero_bytes(self) -> int:
        assert self.value is not None
        stored = int(np.count_nonzero(np.frombuffer(self.value.data, np.uint8)))
        return stored * self.value.count if self.value.is_splat else stored

    @cached_property
    def is_distinctive(self) -> bool:
        assert self.value is not None
        if self.size < SHORTEST or self.value.is_splat:
            return False
        data = self.value.data
        for start, stop in growing_blocks(len(data)):
            if rest := data[start:stop].lstrip(b"\0"):
                first = (stop - len(rest)) // self.width * self.width
                return self.is_varied(data[first : first + _SAMPLE])
        return False

    def is_varied(self, sample: bytes) -> bool:
        """Whether these of its bytes can mean nothing else, wherever they stand.

        Small integers can: big-endian `[1, 2]` before zeros is also little-endian `[1, 2]`, a few bytes on.
        """
        parts = (sample[at : at + self.width] for at in range(0, len(sample), self.width))
        has_wide_part = self.width == 1 or any(len(set(part) - _FILLERS) > 1 for part in parts)
        return has_wide_part and len(set(sample)) >= _VARIED

    @cached_property
    def is_short(self) -> bool:
        """Whether it could turn up by chance, so that its place must speak for it."""
        assert self.value is not None
        is_small_setting = self.role is Role.SETTING and self.value.count <= LONGEST_SETTING
        return (self.size < ALWAYS_COUNTS or is_small_setting) and not self.is_distinctive

    @property
    def is_required(self) -> bool:
        """Whether it counts towards --min-found. A compiler folds short tensors and settings into its code."""
        if self.value is None:
            return True
        if self.dense and self.dense.is_required and self.shows_swap:
            return True
        return self.role is Role.WEIGHT and self.shows_swap and not self.is_short


def growing_blocks(size: int) -> Iterator[tuple[int, int]]:
    """Small blocks first, since most answers lie in the first few bytes."""
    start, length = 0, 512
    while start < size:
        yield start, min(start + length, size)
        start, length = start + length, min(length * 16, BLOCK)
