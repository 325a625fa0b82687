"""A constant that endiff makes up: values that show a swap, and their text in each encoding."""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import cycle, islice
from random import Random

from endiff.digests import bytes_digest
from endiff.values.elements import Element
from endiff.values.writing import decimals, format_nested, hex_string, little_endian_hex, telling_integer

_DISTINCT = 251  # parts, after which a long constant repeats itself; a prime, so that no two rows are alike
_TRIES = 100


class Encoding(StrEnum):
    DECIMAL = "decimal"
    HEX = "hex"
    RESOURCE = "resource"
    SPLAT = "splat"
    SCALAR = "scalar"
    ARRAY = "array"


@dataclass(frozen=True)
class MadeUp:
    """The same fields give the same values, on every machine."""

    seed: str
    element: Element
    shape: tuple[int, ...]
    encoding: Encoding
    indices: str = ""  # of a sparse constant, whose `shape` is then that of its values

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def patterns(self) -> list[int]:
        random = Random(self.seed)
        stored = 1 if self.encoding is Encoding.SPLAT else self.count
        parts = stored * self.element.parts
        return list(islice(cycle([_telling(self.element, random) for _ in range(min(parts, _DISTINCT))]), parts))

    @property
    def blob_name(self) -> str:
        return f"sharpened_{bytes_digest(self.seed.encode(errors='replace'), digits=8)}"

    def blob(self) -> str:
        """Its entry among the resources, aligned to 16 bytes."""
        return f'{self.blob_name}: "0x10000000{little_endian_hex(self.patterns, self.element.part_size)}"'

    @cached_property
    def literal(self) -> str:
        """The attribute, without the type that follows it."""
        if self.encoding is Encoding.RESOURCE:
            return f"dense_resource<{self.blob_name}>"
        if self.encoding is Encoding.HEX:
            return self._elements(hex_string(self.patterns, self.element.part_size))
        numbers = decimals(self.element, self.patterns)
        if self.encoding is Encoding.SCALAR:
            return numbers[0]
        if self.encoding is Encoding.ARRAY:
            return f"array<{self.element.name}: {', '.join(numbers)}>"
        return self._elements(numbers[0] if self.encoding is Encoding.SPLAT else format_nested(numbers, self.shape))

    def _elements(self, body: str) -> str:
        return f"sparse<{self.indices}, {body}>" if self.indices else f"dense<{body}>"


def _telling(kind: Element, random: Random) -> int:
    """A float is positive and of modest size, so that folding it seldom ends in a NaN or an infinity.

    It comes from a double, because MLIR reads a decimal through one. So the low bytes of a wider float are all zero.
    """
    if not kind.format:
        return telling_integer(kind, random)
    for _ in range(_TRIES):
        pattern = kind.format.from_double(1 + random.random() * (3 if kind.bits <= 8 else 9))
        data = pattern.to_bytes(kind.part_size, "little")
        if len(set(data)) >= min(len(data), 8):
            break
    return pattern
