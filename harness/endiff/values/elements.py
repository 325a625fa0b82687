"""The types that an element of a constant can have."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from endiff import limits
from endiff.errors import DecodeError
from endiff.values.floats import FLOATS, FloatFormat

_INTEGER = re.compile(r"[su]?i(\d{1,9})")


@dataclass(frozen=True)
class Element:
    """A scalar type, or a complex one of two `parts`. A part has `bits` that count, in `part_size` bytes."""

    name: str
    bits: int
    part_size: int
    format: FloatFormat | None = None
    parts: int = 1

    @property
    def size(self) -> int:
        return self.part_size * self.parts

    @property
    def part(self) -> "Element":
        return self if self.parts == 1 else element(self.name[len("complex<") : -1])

    @property
    def signless(self) -> str:
        """The name without `s` or `u`, which lowerings drop and which changes no bit."""
        return self.name.replace("si", "i").replace("ui", "i")

    def patterns(self, data: bytes) -> list[int]:
        """The parts in little-endian `data`, as unsigned integers."""
        size = self.part_size
        return [int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)]

    def show(self, data: bytes) -> str:
        """One element, in decimal."""
        shown = [self._show_part(pattern) for pattern in self.patterns(data)]
        return shown[0] if self.parts == 1 else f"({shown[0]}, {shown[1]})"

    def number(self, pattern: int) -> int | float:
        """One part, as Python has it: a float wider than a double is rounded."""
        if self.format:
            return self.format.to_double(pattern)
        signed = self.bits > 1 and "ui" not in self.name
        return pattern - (1 << self.bits) if signed and pattern >> (self.bits - 1) == 1 else pattern

    def _show_part(self, pattern: int) -> str:
        return self.format.show(pattern) if self.format else str(self.number(pattern))


@lru_cache(maxsize=4096)
def find_element(name: str) -> Element | None:
    """The element type with this MLIR spelling, or None where it does not hold numbers."""
    if name.startswith("complex<") and name.endswith(">") and name.count("<") == 1:
        part = find_element(name[len("complex<") : -1])
        return part and replace(part, name=name, parts=2)
    if name in FLOATS:
        bits = FLOATS[name].bits
        return Element(name, bits, 4 if name == "tf32" else (bits + 7) // 8, FLOATS[name])
    if name == "index":
        return Element(name, 64, 8)
    if match := _INTEGER.fullmatch(name):
        bits = int(match[1])
        if bits > limits.INTEGER_BITS:
            raise DecodeError(f"{name} is wider than the limit of {limits.INTEGER_BITS} bits")
        return Element(name, bits, max((bits + 7) // 8, 1))
    return None


def element(name: str) -> Element:
    found = find_element(name)
    if found is None:
        raise DecodeError(f"'{name}' is not an integer, float or complex type that endiff knows")
    return found


BYTE = element("i8")
