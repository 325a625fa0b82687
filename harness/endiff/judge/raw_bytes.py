"""Bytes that have no type: tell whether two runs of them are a swap of each other, and find tensors in them."""

from collections.abc import Sequence

import numpy as np

from endiff.digests import bytes_digest
from endiff.judge.result import Finding
from endiff.values.value import Order, Value

_WIDTHS = (2, 4, 8)
_ELF_MAGIC = b"\x7fELF"
_ADDRESS_BYTES = 8


def in_order(value: Value, order: Order) -> bytes:
    """The value as memory holds it on a machine of that order."""
    data = value.expand()
    if order == "little":
        return data
    return np.frombuffer(data, np.uint8).reshape(-1, value.element.part_size)[:, ::-1].tobytes()


def swap_width(expected: bytes, actual: bytes) -> int:
    """The size of the groups whose reversal explains every difference; 0 if none does."""
    return _swapped_groups(expected, actual)[0]


def swap_cause(width: int) -> str:
    return f"The bytes are reversed in groups of {width}: values of that width were written in host order."


def _swapped_groups(expected: bytes, actual: bytes) -> tuple[int, int]:
    """That size, and the offset of the first group that differs. A header may put the groups at any offset."""
    if len(expected) != len(actual) or expected == actual:
        return 0, 0
    left, right = np.frombuffer(expected, np.uint8), np.frombuffer(actual, np.uint8)
    first = int((left != right).argmax())
    for width in _WIDTHS:
        starts = sorted(range(max(first - width + 1, 0), first + 1), key=lambda start: start % width)
        for start in starts:
            end = len(left) - (len(left) - start) % width
            if expected[start : start + width] != actual[start : start + width][::-1] or expected[end:] != actual[end:]:
                continue
            ours, theirs = left[start:end].reshape(-1, width), right[start:end].reshape(-1, width)
            if len(ours) and ((ours == theirs).all(axis=1) | (ours == theirs[:, ::-1]).all(axis=1)).all():
                return width, start
    return 0, 0


def file_finding(name: str, expected: bytes, actual: bytes) -> Finding:
    """Where two files that differ first do so."""
    digest = bytes_digest(expected, actual)
    if len(expected) != len(actual):
        sizes = (f"{len(expected)} bytes", f"{len(actual)} bytes")
        return Finding(name, "bytes", min(len(expected), len(actual)), *sizes, "other", digest=digest)
    width, start = _swapped_groups(expected, actual)
    differing = np.flatnonzero(np.frombuffer(expected, np.uint8) != np.frombuffer(actual, np.uint8))
    size, start = (width, start) if width else (1, int(differing[0]))
    left, right = expected[start : start + size], actual[start : start + size]
    return Finding(
        name,
        "bytes",
        start,
        str(int.from_bytes(left, "little")),
        str(int.from_bytes(right, "little")),
        "byte-swap" if width else "other",
        1 + int(np.count_nonzero(np.diff((differing - start) // size))),
        digest,
        left.hex(" ").upper(),
        right.hex(" ").upper(),
        cause=swap_cause(width) if width else "",
    )


def without_noise(data: bytes, runs: Sequence[bytes]) -> bytes:
    """`data` with zeros for each word in which runs on one host differ, as they do in a time or an address."""
    if any(len(run) != len(data) for run in runs):
        return data
    kept = np.frombuffer(data, np.uint8).copy()
    for run in runs[1:]:
        varying = np.flatnonzero(np.frombuffer(run, np.uint8) != np.frombuffer(runs[0], np.uint8))
        for start in np.unique(varying - varying % _ADDRESS_BYTES):
            kept[start : start + _ADDRESS_BYTES] = 0
    return kept.tobytes()


def find_tensor(file: bytes, value: Value, order: Order, start: int = 0) -> int | None:
    """An offset at which the file holds the value in that order. The search begins at `start`, and wraps."""
    size = value.count * value.element.size
    if size > len(file):
        return None
    wanted = in_order(value, order)
    if file.startswith(_ELF_MAGIC) and (size < 16 or size - wanted.count(0) < 4):
        return None  # an object file's own tables are full of a few small numbers
    for low, high in ((start, len(file)), (0, start + size)):
        at = file.find(wanted, low, high)
        # Little-endian [1, 2] after zeros also holds the big-endian pattern, a few bytes earlier.
        while at >= 0 and at % min(value.element.part_size, _ADDRESS_BYTES):
            at = file.find(wanted, at + 1, high)
        if at >= 0:
            return at
    return None
