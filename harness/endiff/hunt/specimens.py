"""A generated constant: its elements, chosen so that any reordering shows, and its text in each encoding."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from endiff.releases import DEFAULT, Feature, has
from endiff.values.elements import Element, element
from endiff.values.writing import (
    coordinates,
    decimals,
    format_list,
    format_nested,
    hex_string,
    little_endian_hex,
    telling_integer,
)

ENCODINGS = ("decimal", "hex", "splat", "hex-splat", "sparse", "sparse-hex", "array", "resource", "scalar")


@dataclass(frozen=True)
class Specimen:
    """The same fields always give the same elements."""

    number: int
    route: str
    type: str
    encoding: str
    shape: tuple[int, ...]
    seed: int = 0
    mlir: int = DEFAULT  # the release that must be able to read its text

    @property
    def name(self) -> str:
        return f"c{self.number}"

    @property
    def element(self) -> Element:
        return element(self.type)

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    def random(self, purpose: str) -> Random:
        return Random(f"{self.seed} {self.number} {purpose}")

    def spell_type(self, container: str = "tensor", type: str = "") -> str:
        if self.encoding == "scalar":
            return type or self.type
        return f"{container}<{''.join(f'{size}x' for size in self.shape)}{type or self.type}>"

    def choose_stored_positions(self) -> list[int]:
        """The positions of the elements that a sparse constant holds; the first is never 0, which any order fits."""
        positions = range(min(1, self.count - 1), self.count)
        return sorted(self.random("positions").sample(positions, max(len(positions) // 2, min(len(positions), 2))))

    def patterns(self) -> list[int]:
        """The bits of every element, in order; a complex one gives two."""
        return list(_patterns(self))

    def literal(self) -> str:
        """The attribute, without its type."""
        kind, patterns = self.element, self.patterns()
        if self.encoding == "resource":
            return f"dense_resource<{self.name}>"
        if "splat" in self.encoding:
            patterns = patterns[: kind.parts]
        if "sparse" in self.encoding:
            stored = self.choose_stored_positions()
            patterns = [pattern for at in stored for pattern in patterns[at * kind.parts : (at + 1) * kind.parts]]
            values = self._as_hex(patterns) if "hex" in self.encoding else format_list(decimals(kind, patterns))
            return f"sparse<{[coordinates(at, self.shape) for at in stored]}, {values}>"
        if "hex" in self.encoding:
            return f"dense<{self._as_hex(patterns)}>"
        numbers = decimals(kind, patterns)
        if self.encoding == "array":
            return f"array<{self.type}: {', '.join(numbers)}>"
        if self.encoding == "scalar":
            return numbers[0]
        return f"dense<{numbers[0] if self.encoding == 'splat' else format_nested(numbers, self.shape)}>"

    def _as_hex(self, patterns: Sequence[int]) -> str:
        kind = self.element
        if kind.bits == 1 and not has(self.mlir, Feature.ONE_BYTE_BOOLEANS):
            packed = sum(bit << at for at, bit in enumerate(patterns))
            return hex_string([packed], (len(patterns) + 7) // 8)
        if kind.part.name == "tf32" and has(self.mlir, Feature.TF32_IN_THREE_BYTES):
            return hex_string(patterns, 3)
        return hex_string(patterns, kind.part_size)

    def attribute(self, container: str = "tensor") -> str:
        literal = self.literal()
        untyped = self.encoding == "array" or literal in ("true", "false")
        return literal if untyped else f"{literal} : {self.spell_type(container)}"

    def blob(self) -> str:
        """Its entry among the file's resources."""
        return f'{self.name}: "0x10000000{little_endian_hex(self.patterns(), self.element.part_size)}"'


@lru_cache(maxsize=1024)
def _patterns(specimen: Specimen) -> tuple[int, ...]:
    kind, random, encoding = specimen.element, specimen.random("values"), specimen.encoding
    as_bits = "hex" in encoding or encoding == "resource"
    if "splat" in encoding:
        return tuple(telling(kind, random, as_bits) for _ in range(kind.parts)) * specimen.count
    held = set(specimen.choose_stored_positions() if "sparse" in encoding else range(specimen.count))
    return tuple(
        telling(kind, random, as_bits) if at in held else 0 for at in range(specimen.count) for _ in range(kind.parts)
    )


def telling(kind: Element, random: Random, as_bits: bool) -> int:
    """A part whose bytes all differ. Unless it is given `as_bits`, a float must pass through a double unchanged."""
    if format := kind.format:
        while True:
            exponent = min(format.bias, 40)
            number = random.choice((-1, 1)) * (1 + random.random()) * 2.0 ** random.randint(1 - exponent, exponent - 1)
            pattern = format.from_double(number)
            if as_bits and format.mantissa_bits > 52:
                pattern |= random.getrandbits(format.mantissa_bits - 52)
            data = pattern.to_bytes(kind.part_size, "little")
            if math.isfinite(format.to_double(pattern)) and (len(data) == 1 or data != data[::-1]):
                return pattern
    return telling_integer(kind, random)


def stated_literal(kind: Element, patterns: Sequence[int]) -> str:
    """For `expect`, in a form that means the same in every release."""
    return format_list(decimals(kind, patterns)) if kind.bits == 1 else hex_string(patterns, kind.part_size)
