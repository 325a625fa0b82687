"""Compare two constants bit for bit, and say how the first wrong element is wrong."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from endiff.digests import bytes_digest
from endiff.errors import DecodeError
from endiff.judge.result import Basis, Finding
from endiff.values.document import Constant
from endiff.values.elements import BYTE, Element
from endiff.values.value import BLOCK, Order, Rows, Value, from_raw, require_room

NO_CONSTANT = "no such constant"

_SHOWN = 4  # elements quoted in a finding


@dataclass(frozen=True)
class Comparison:
    count: int
    shows_swap: bool
    finding: Finding | None = None


def is_raw(expected: Constant, actual: Constant) -> bool:
    """Whether typed elements have become a string of bytes, which has a meaning only for a given target."""
    wanted, found = expected.value, actual.value
    if wanted is None or found is None or expected.indices:
        return False
    has_its_size = found.count > 0 and found.count == wanted.count * wanted.element.size
    return found.element == BYTE and wanted.element.size > 1 and has_its_size


def compare(expected: Constant, actual: Constant, order: Order | None = None) -> Comparison | None:
    """None where the two cannot be compared. `order` is the target's, and gives raw bytes their meaning."""
    wanted, found = expected.value, actual.value
    if wanted is None or found is None:
        return None
    if expected.indices and actual.indices:
        return _compare_sparse(expected, actual)
    try:
        pair = _align_types(_dense(expected), _dense(actual), order if is_raw(expected, actual) else None)
    except DecodeError:
        return None
    return pair and compare_values(*pair, expected)


def compare_values(wanted: Value, found: Value, expected: Constant) -> Comparison:
    finding = None if wanted.data == found.data else _finding(wanted, found, expected)
    return Comparison(wanted.count, wanted.shows_swap(), finding)


def _align_types(wanted: Value, found: Value, raw_order: Order | None) -> tuple[Value, Value] | None:
    """Both values with one element type."""
    kind, other = wanted.element, found.element
    if raw_order:
        raw = found.data * kind.size if found.is_splat else found.data
        return wanted, from_raw(kind, wanted.count, raw, raw_order)
    if wanted.count * kind.parts != found.count * other.parts:
        return None
    if kind.name == "index" and not other.format and other.parts == 1 and other.bits < 64:
        low_bytes = np.frombuffer(wanted.data, np.uint8).reshape(-1, 8)[:, : other.size]
        return from_raw(other, wanted.count, low_bytes.tobytes(), "little"), found
    widened_bool = kind.bits == 1 and other == BYTE
    if not widened_bool and (kind.bits != other.bits or kind.part_size != other.part_size):
        return None
    if kind.format and other.format and kind.format != other.format:
        return None
    if kind.parts < other.parts:
        return wanted, Value(kind, wanted.count, found.expand())
    data = found.data * (kind.parts // other.parts) if found.is_splat else found.data
    return wanted, Value(kind, wanted.count, data)


def _coordinates(constant: Constant) -> NDArray[np.uint64]:
    assert constant.indices is not None and constant.value is not None
    return np.frombuffer(constant.indices.data, "<u8").reshape(constant.value.count, len(constant.shape))


def _dense(constant: Constant) -> Value:
    assert constant.value is not None
    if constant.indices is None:
        return constant.value
    if stray_index(constant):
        raise DecodeError("a sparse index is out of range")
    kind, count = constant.value.element, int(np.prod(constant.shape, dtype=object))
    require_room(count * kind.size)
    rows = np.zeros((count, kind.size), np.uint8)
    strides = np.cumprod((1, *constant.shape[:0:-1]), dtype=np.uint64)[::-1][: len(constant.shape)]
    rows[(_coordinates(constant) @ strides)[::-1]] = constant.value.rows()[::-1]  # a repeated index keeps its first
    return Value(kind, count, rows.tobytes())


def _compare_sparse(expected: Constant, actual: Constant) -> Comparison | None:
    assert expected.indices and actual.indices and expected.value and actual.value
    pair = _align_types(expected.value, actual.value, None)
    if pair is None or expected.indices.count != actual.indices.count:
        return None
    indices = compare_values(expected.indices, actual.indices, replace(expected, type=f"indices of {expected.type}"))
    values = compare_values(*pair, expected)
    finding = values.finding or indices.finding
    if values.finding and not stray_index(expected):
        position = 0
        for coordinate, size in zip(_coordinates(expected)[values.finding.index], expected.shape, strict=True):
            position = position * size + int(coordinate)
        digest = values.finding.digest
        if indices.finding:
            digest = bytes_digest(digest.encode(), indices.finding.digest.encode())
        finding = replace(values.finding, index=position, digest=digest)
    return Comparison(values.count, values.shows_swap or indices.shows_swap, finding)


def stray_index(constant: Constant) -> Finding | None:
    """A sparse index outside the shape is wrong whatever it was meant to be."""
    if constant.indices is None:
        return None
    stray = np.flatnonzero(_coordinates(constant) >= np.array(constant.shape, np.uint64))
    if not len(stray):
        return None
    index = int(stray[0])
    return Finding(
        constant.label,
        f"indices of {constant.type}",
        index,
        f"below {constant.shape[index % len(constant.shape)]}",
        constant.indices.element.show(constant.indices.at(index)),
        "out-of-range",
        len(stray),
        bytes_digest(constant.indices.data),
        against="the type",
        basis=Basis.RULE,
    )


def unlike(expected: Constant | None, actual: Constant | None) -> Finding:
    """The finding for two constants that cannot be compared, or for one that has no partner."""
    either = expected or actual
    assert either
    if actual and (stray := stray_index(actual)):
        return stray
    left, right = _extent(expected), _extent(actual)
    data = [each.value.data for each in (actual or expected,) if each and each.value]
    digest = bytes_digest(left.encode(), right.encode(), *(data or [b""]))
    shown = [f"{sample(each.value, 0)} : {each.type}" if each and each.value else "" for each in (expected, actual)]
    finding = Finding(either.label, either.type, 0, left, right, "other", digest=digest)
    return replace(finding, expected_values=shown[0], actual_values=shown[1])


def _extent(constant: Constant | None) -> str:
    if constant is None:
        return NO_CONSTANT
    return f"{constant.value.count if constant.value else 0} elements, {constant.type}"


def _finding(wanted: Value, found: Value, expected: Constant) -> Finding | None:
    digest = hashlib.sha256(wanted.element.signless.encode())
    first, count = None, 0
    if wanted.is_splat and found.is_splat:
        first, count = 0, wanted.count
        digest.update(b"%d" % count + wanted.data + found.data)
    else:
        for start in range(0, wanted.count, BLOCK):
            left, right = _words(wanted.rows(start, start + BLOCK)), _words(found.rows(start, start + BLOCK))
            unequal = left != right
            wrong = unequal[:, 0] if unequal.shape[1] == 1 else unequal.any(axis=1)
            if wrong_here := int(np.count_nonzero(wrong)):
                first = start + int(wrong.argmax()) if first is None else first
                count += wrong_here
                positions = (np.flatnonzero(wrong) + start).astype("<u8")
                every = wrong_here == len(wrong)
                for part in (positions, *((left, right) if every else (left[wrong], right[wrong]))):
                    digest.update(np.ascontiguousarray(part).data)
    if first is None:
        return None
    kind, left_bytes, right_bytes = wanted.element, wanted.at(first), found.at(first)
    return Finding(
        expected.label,
        expected.type,
        first,
        kind.show(left_bytes),
        kind.show(right_bytes),
        kind_of_fault(kind, left_bytes, right_bytes),
        count,
        digest.hexdigest()[:16],
        _hex(kind, left_bytes),
        _hex(kind, right_bytes),
        sample(wanted, first),
        sample(found, first),
        line=expected.line,
    )


def _words(rows: Rows) -> NDArray[np.unsignedinteger]:
    """The rows in the widest words that divide them: numpy compares those many times faster than bytes."""
    width = next(width for width in (8, 4, 2, 1) if rows.shape[1] % width == 0)
    return rows.view(f"<u{width}")


def _hex(kind: Element, data: bytes) -> str:
    return b"".join(_parts(kind, data[::-1])[::-1]).hex(" ").upper()


def _sort_words(data: bytes, width: int) -> list[bytes]:
    return sorted(data[at : at + width] for at in range(0, len(data), width))


def _parts(kind: Element, data: bytes) -> list[bytes]:
    return [data[at : at + kind.part_size] for at in range(0, len(data), kind.part_size)]


def sample(value: Value, first: int) -> str:
    if value.count == 1:
        return value.element.show(value.data)
    start = 0 if first < _SHOWN else first
    stop = min(start + _SHOWN, value.count)
    shown = [value.element.show(value.at(index)) for index in range(start, stop)]
    if start > 0:
        shown.insert(0, "...")
    if stop < value.count:
        shown.append("...")
    return f"[{', '.join(shown)}]"


def kind_of_fault(kind: Element, expected: bytes, actual: bytes) -> str:
    """The first kind that fits. Both elements are little-endian bytes."""

    def is_actual(data: bytes) -> bool:
        return from_raw(kind, 1, data, "little").data == actual

    if not any(actual):
        return "zeroed"
    parts = _parts(kind, expected)
    if is_actual(b"".join(part[::-1] for part in parts)) or is_actual(expected[::-1]):
        return "byte-swap"
    for width in (4, 8):
        if kind.size % width == 0 and _sort_words(expected, width) == _sort_words(actual, width):
            return "word-swap"
    for shift in range(1, kind.part_size):
        up, down = (
            (bytes(shift) + part[:-shift] for part in parts),
            (part[shift:] + bytes(shift) for part in parts),
        )
        if is_actual(b"".join(up)) or is_actual(b"".join(down)):
            return "shifted"
    return "byte-shuffle" if kind.size > 2 and sorted(expected) == sorted(actual) else "other"
