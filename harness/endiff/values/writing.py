"""Make up elements that show a swap, and write elements as MLIR's literals. A part is one pattern of bits."""

import math
from collections.abc import Sequence
from random import Random

from endiff.values.elements import Element


def telling_integer(kind: Element, random: Random) -> int:
    """A part whose bytes all differ, and none of which is zero."""
    if kind.bits == 1:
        return random.getrandbits(1)
    while True:
        pool = random.sample(range(1, 256), min(kind.part_size, 255)) * (kind.part_size // 255 + 1)
        pattern = int.from_bytes(bytes(pool[: kind.part_size]), "little") & ((1 << kind.bits) - 1)
        data = pattern.to_bytes(kind.part_size, "little")
        if all(data) and (len(data) == 1 or data != data[::-1]):
            return pattern


def little_endian_hex(patterns: Sequence[int], size: int) -> str:
    return b"".join(pattern.to_bytes(size, "little") for pattern in patterns).hex().upper()


def hex_string(patterns: Sequence[int], size: int) -> str:
    return f'"0x{little_endian_hex(patterns, size)}"'


def decimals(kind: Element, patterns: Sequence[int]) -> list[str]:
    """One literal for each element."""
    if kind.format:
        parts = [f"{kind.format.to_double(pattern):.{16 if kind.bits > 32 else 8}e}" for pattern in patterns]
    else:
        parts = [("false", "true")[pattern] if kind.bits == 1 else str(kind.number(pattern)) for pattern in patterns]
    return parts if kind.parts == 1 else [f"({a}, {b})" for a, b in zip(parts[::2], parts[1::2], strict=True)]


def format_list(items: Sequence[str]) -> str:
    return f"[{', '.join(items)}]"


def format_nested(numbers: Sequence[str], shape: Sequence[int]) -> str:
    if not shape:
        return numbers[0]
    size = len(numbers) // shape[0]
    return format_list([format_nested(numbers[at : at + size], shape[1:]) for at in range(0, len(numbers), size)])


def coordinates(position: int, shape: Sequence[int]) -> list[int]:
    return [position // math.prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape)]
