"""Read what a program gave, as typed values. execute/recorder.c writes it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from endiff.values.elements import Element, element
from endiff.values.value import Value, from_raw

PRINTED = "what the program printed"

_SECTION = re.compile(rb"\x1d([0-9a-f]{16})((?:[0-9a-f]{16}|(?!))*+)\x1d")
_NUMBER = re.compile(rb"\x1e([a-z])([0-9a-f]{16})")
_ENDING = b"\nendiff-result 0000000000000000\n"
_PRINTED_TYPES = {
    b"c": "i8", b"s": "i16", b"i": "i32", b"l": "i64", b"u": "ui64", b"h": "f16", b"b": "bf16", b"f": "f32",
    b"d": "f64",
}  # fmt: skip


class Holds(Enum):
    INPUT = auto()  # an argument's elements before the call
    VALUES = auto()
    SHAPE = auto()


@dataclass(frozen=True)
class Slice:
    """One run of numbers that a driver records."""

    label: str
    element: Element
    holds: Holds = Holds.VALUES


@dataclass(frozen=True)
class Series:
    """Numbers of one type that a program returned, left in an argument, or printed."""

    label: str
    value: Value
    own: Value  # those of them that the program made: no input that it left alone, and no shape


@dataclass(frozen=True)
class Record:
    series: tuple[Series, ...]
    lines: tuple[str, ...]  # what it printed, with the name of its type in the place of each number
    status: int = 0


def read_record(output: bytes, slices: Sequence[Slice], status: int = 0) -> Record:
    """`slices` are the driver's. A program that calls `exit` has only what it printed."""
    recorded = ((int(number, 16), words) for number, words in _SECTION.findall(output))
    found = [
        (slices[number], _value(slices[number].element, words)) for number, words in recorded if number < len(slices)
    ]
    inputs = {each.label: value for each, value in found if each.holds is Holds.INPUT}
    series = [
        Series(
            each.label,
            value,
            _select_changed_elements(value, value if each.holds is Holds.SHAPE else inputs.get(each.label)),
        )
        for each, value in found
        if each.holds is not Holds.INPUT
    ]
    printed = _SECTION.sub(b"", output).removesuffix(_ENDING)
    text = _NUMBER.sub(lambda match: f"<{_PRINTED_TYPES.get(match[1], '?')}>".encode(), printed)
    return Record(
        (*series, *_parse_printed(printed)), tuple(text.decode(errors="backslashreplace").split("\n")), status
    )


def _parse_printed(text: bytes) -> Iterator[Series]:
    numbers = _NUMBER.findall(text)
    for letter, name in _PRINTED_TYPES.items():
        if words := b"".join(word for each, word in numbers if each == letter):
            value = _value(element(name), words)
            yield Series(PRINTED, value, value)


def _value(kind: Element, words: bytes) -> Value:
    """Each number is whole 64-bit words in hex, the least significant first."""
    data = np.frombuffer(bytes.fromhex(words.decode()), ">u8").astype("<u8").view(np.uint8)
    width = 8 * -(-kind.size // 8)
    rows = data[: len(data) - len(data) % width].reshape(-1, width)[:, : kind.size]
    return from_raw(kind, len(rows), rows.tobytes(), "little")


def _select_changed_elements(value: Value, before: Value | None) -> Value:
    if before is None or before.count != value.count:
        return value
    rows = value.rows()[(value.rows() != before.rows()).any(axis=1)]
    return Value(value.element, len(rows), rows.tobytes())
