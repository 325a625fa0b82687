"""The MLIR attributes that hold elements: `dense`, `sparse`, `array` and `dense_resource`."""

import binascii
import math
import re
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from endiff import limits
from endiff.errors import DecodeError
from endiff.releases import DEFAULT, Feature, has
from endiff.values.document import Constant
from endiff.values.elements import Element, element, find_element
from endiff.values.literals import encode_list
from endiff.values.value import Order, Value, from_raw

_SHAPED = re.compile(r"[!\w.]+<((?:\[?\d{1,30}\]?x)*)(complex<[^<>]*>|[^,<>]+)")
_HEX = re.compile(rb'\s*"0x')
_COMMENT = re.compile(rb"//[^\n]*")
_SPACED_SIGN = re.compile(rb"-\s+")
_LIST_START = re.compile(rb"\s*\[")
_TYPE_OF_NUMBER = re.compile(rb":\s*+(!?[\w.]++)")
_ONLY_NUMBERS = re.compile(rb"(?:[-+.,()\[\]\s]++|\d\w*+|true|false|(?!))*+")
_I64 = element("i64")


@dataclass(frozen=True)
class Reading:
    """What a text's meaning depends on."""

    printed: bool = False  # a tool wrote it; see `literals.pattern`
    split: bool = False  # `// -----` starts a new module
    blob_order: Order = "little"
    mlir: int = DEFAULT


@dataclass(frozen=True)
class Shaped:
    shape: tuple[int, ...]
    element: Element | None  # None: the elements are strings, as for any dialect's own type

    @property
    def count(self) -> int:
        return math.prod(self.shape)


@lru_cache(maxsize=4096)
def parse_shaped_type(type_text: str) -> Shaped:
    """Take apart a type such as `tensor<2x3xf32>`, given without spaces."""
    match = _SHAPED.match(type_text)
    if not match:
        raise DecodeError(f"cannot find the shape and element type in '{type_text[:80]}'")
    name = match[2]
    found = Shaped(tuple(map(int, re.findall(r"\d+", match[1]))), find_element(name))
    if found.element is None and not name.startswith(("!", "none", "vector", "tensor", "memref", "tuple")):
        element(name)  # raises: a number type from a later MLIR must not be taken for strings
    if len(found.shape) > limits.NESTING or found.count > limits.ELEMENTS:
        raise DecodeError(f"the shape of '{type_text[:80]}' is past the limit of 2^63 elements")
    return found


def dense(text: bytes, start: int, end: int, kind: Element, count: int, reading: Reading) -> Value:
    """The literal of a dense attribute, which is `text[start:end]`."""
    if opening := _HEX.match(text, start, end):
        return _from_hex(unhex(text, opening.end(), text.rindex(b'"', start, end)), kind, count, reading)
    data = _numbers(text, start, end, kind, reading)
    if len(data) != count * kind.size and (len(data) != kind.size or _LIST_START.match(text, start, end)):
        raise DecodeError(f"found {len(data) / kind.size:g} elements where the type has {count}")
    return Value(kind, count, data if count else b"")


def _numbers(text: bytes, start: int, end: int, kind: Element, reading: Reading) -> bytes:
    if not reading.printed and (text.find(b"//", start, end) >= 0 or text.find(b"- ", start, end) >= 0):
        text = _SPACED_SIGN.sub(b"-", _COMMENT.sub(b"", text[start:end]))
        start, end = 0, len(text)
    return encode_list(text, start, end, kind, reading.printed)


def unhex(text: bytes, start: int, end: int) -> bytes:
    try:
        return binascii.unhexlify(memoryview(text)[start:end])
    except binascii.Error as error:
        raise DecodeError(f"not a hex string: {error}") from None


def _from_hex(raw: bytes, kind: Element, count: int, reading: Reading) -> Value:
    packed = kind.size == 1 and kind.bits == 1 and not has(reading.mlir, Feature.ONE_BYTE_BOOLEANS)
    if packed and raw not in (b"\x00", b"\xff"):
        if len(raw) != (count + 7) // 8:
            raise DecodeError(f"{len(raw)} bytes do not hold {count} packed elements of i1")
        raw = np.unpackbits(np.frombuffer(raw, np.uint8), count=count, bitorder="little").tobytes()
    if _is_narrow_tf32(raw, kind, count) or _is_narrow_tf32(raw, kind, 1):
        return _from_narrow_tf32(raw, kind, count, "little")
    return from_raw(kind, count, raw, "little")


def _is_narrow_tf32(raw: bytes, kind: Element, count: int) -> bool:
    """Newer releases store a tf32 in three bytes, and older ones in four. The size tells which this is."""
    return kind.part.name == "tf32" and len(raw) == 3 * kind.parts * count


def _from_narrow_tf32(raw: bytes, kind: Element, count: int, order: Order) -> Value:
    narrow = np.frombuffer(from_raw(replace(kind, part_size=3), count, raw, order).data, np.uint8)
    return Value(kind, count, np.pad(narrow.reshape(-1, 3), ((0, 0), (0, 1))).tobytes())


def typed_elements(body: bytes, type_: Shaped, reading: Reading) -> Value | None:
    """What follows the type in `dense<TYPE : [7 : i32, ...]>`. None unless the elements are numbers of one type."""
    body = _COMMENT.sub(b"", body).strip()
    if not body.startswith(b":"):
        raise DecodeError("expected ':' after the type of a dense attribute")
    literals, names = _TYPE_OF_NUMBER.sub(b"", body[1:]), set(_TYPE_OF_NUMBER.findall(body[1:]))
    kind = type_.element
    if kind is None and len(names) == 1:  # a dialect's own type, whose elements are written as a builtin one's
        kind = find_element(names.pop().decode())
    if kind is None or not _ONLY_NUMBERS.fullmatch(literals):
        return None
    return dense(literals, 0, len(literals), kind, type_.count, reading)


def array(text: bytes, start: int, end: int, reading: Reading) -> Constant:
    colon = text.find(b":", start, end)
    kind = element(text[start : end if colon < 0 else colon].strip().decode(errors="replace"))
    data = b"" if colon < 0 else _numbers(text, colon + 1, end, kind, reading)
    return Constant(Value(kind, len(data) // kind.size, data), f"array<{kind.name}>")


def sparse(body: bytes, shape: tuple[int, ...], kind: Element, type_text: str, reading: Reading) -> Constant:
    body = _COMMENT.sub(b"", body).strip()
    rank = len(shape)
    if not body:
        return Constant(Value(kind, 0, b""), type_text, indices=Value(_I64, 0, b""), shape=shape)
    split = _end_of_indices(body)
    coordinates = encode_list(body, 0, split, _I64)
    if not body.startswith(b"["):  # one index, the same in every dimension
        coordinates *= rank
    count = len(coordinates) // (8 * rank) if rank else 1
    if len(coordinates) != 8 * rank * count:
        raise DecodeError(f"the indices of a sparse constant do not fit its rank, {rank}")
    values = dense(body, split + 1, len(body), kind, count, reading)
    return Constant(values, type_text, indices=Value(_I64, count * rank, coordinates), shape=shape)


def _end_of_indices(body: bytes) -> int:
    """The comma between a sparse constant's indices and its values."""
    characters = np.frombuffer(body, np.uint8)
    depth = np.cumsum((characters == ord("[")).astype(np.int8) - (characters == ord("]")), dtype=np.int32)
    commas = np.flatnonzero((characters == ord(",")) & (depth == 0))
    if not len(commas):
        raise DecodeError("a sparse constant needs indices and values")
    return int(commas[0])


def blob_value(blob: bytes, type_: Shaped, order: Order) -> Value | None:
    """The elements of a resource, or None where its size does not fit the type: MLIR's parser allows that."""
    if type_.element and _is_narrow_tf32(blob, type_.element, type_.count):
        return _from_narrow_tf32(blob, type_.element, type_.count, order)
    if type_.element is None or len(blob) != type_.count * type_.element.size:
        return None
    return from_raw(type_.element, type_.count, blob, order)
