"""Numbers as people and printers write them, to bit patterns."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache

import numpy as np

from endiff.errors import DecodeError
from endiff.values.elements import Element
from endiff.values.floats import FloatFormat
from endiff.values.value import Value

_INTEGER = re.compile(rb"[-+]?(?:0x[0-9a-fA-F]{1,4096}|\d{1,4096})")
_DECIMAL = re.compile(rb"[-+]?(?:\d{1,5000}(?:\.\d{0,20000})?(?:[eE][-+]?\d{1,9})?|inf|nan)")
_NUMPY_FLOATS = {"f16": "<f2", "f32": "<f4", "f64": "<f8"}
_SEPARATORS = bytes.maketrans(b"[](),", b"     ")
_GAP = re.compile(rb"[\s,]")
_SLICE = 1 << 20  # characters split into tokens at a time


def pattern(token: bytes, element: Element, exact: bool = False) -> int:
    """The bits of one literal. A float written in hex gives its bits directly.

    MLIR reads a decimal through a double, whatever its type, but prints f80 and f128 in full: so text that a
    tool printed is read `exact`, and text that a tool is to read is not.
    """
    if element.format and not token.startswith(b"0x"):
        return _float(token, element.format, exact and element.bits > 64)
    if token in (b"true", b"false"):
        number = int(token == b"true")
    elif _INTEGER.fullmatch(token):
        number = int(token, 16 if b"x" in token else 10)
    else:
        raise _not_a(token, element.name)
    if exact and element.bits > 64 and 1 << element.bits <= number < 1 << 8 * element.part_size:
        return number  # a tool printed bits above the width; they stay, so that it equals no right value
    if not -(1 << element.bits >> 1) <= number < 1 << element.bits:
        raise DecodeError(f"{_quote(token)} does not fit in {element.name}")
    return number & ((1 << element.bits) - 1)


@lru_cache(maxsize=1 << 17)  # a narrow float has few values, and a large constant repeats them
def _float(token: bytes, format: FloatFormat, exact: bool) -> int:
    if not _DECIMAL.fullmatch(token):
        raise _not_a(token, "float")
    return format.from_decimal(Decimal(token.decode())) if exact else format.from_double(float(token))


def scalar(token: bytes, element: Element, exact: bool = False) -> Value:
    return Value(element, 1, pattern(token, element, exact).to_bytes(element.part_size, "little"))


def encode(tokens: Sequence[bytes], element: Element, exact: bool = False) -> bytes:
    if len(tokens) > 16:
        try:
            return _encode_at_once(tokens, element)
        except (ValueError, OverflowError):
            pass  # bits in hex, an unusual type or a fault: the general way reads the first two and names the last
    return b"".join(pattern(token, element, exact).to_bytes(element.part_size, "little") for token in tokens)


def _encode_at_once(tokens: Sequence[bytes], element: Element) -> bytes:
    if element.part.name in _NUMPY_FLOATS:
        with np.errstate(over="ignore"):
            return np.fromiter(map(float, tokens), np.float64).astype(_NUMPY_FLOATS[element.part.name]).tobytes()
    if element.format or element.bits > 64:
        raise ValueError(element.name)
    numbers = np.fromiter(map(int, tokens), np.int64)
    if int(numbers.min()) < -(1 << element.bits >> 1) or int(numbers.max()) >= 1 << element.bits:
        raise OverflowError(element.name)
    masked = (numbers.view(np.uint64) & np.uint64((1 << element.bits) - 1)).astype("<u8")
    return masked.view(np.uint8).reshape(-1, 8)[:, : element.part_size].tobytes()


def encode_list(text: bytes, start: int, end: int, element: Element, exact: bool = False) -> bytes:
    """Encode the literals in `text[start:end]`, whatever brackets stand between them."""
    pieces = []
    while start < end:
        gap = _GAP.search(text, min(start + _SLICE, end), end)
        stop = gap.start() if gap else end
        tokens = text[start:stop].translate(_SEPARATORS).split()
        pieces.append(encode(tokens, element, exact))
        start = stop
    return b"".join(pieces)


def _quote(token: bytes) -> str:
    return repr(token[:40].decode(errors="replace"))


def _not_a(token: bytes, what: str) -> DecodeError:
    return DecodeError(f"{_quote(token)} is not a literal of type {what}")
