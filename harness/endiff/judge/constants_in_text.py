"""Tell which constant two hosts' texts disagree on, where the text is in no format that endiff decodes, such as C++."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from endiff.judge.result import Finding
from endiff.values.document import Constant
from endiff.values.value import Value

_BEFORE, _AFTER = 100, 400  # characters around the first difference
_SEARCHED = 4096  # bytes at the start of a constant
_WANTED = 8  # bytes of it that a text must have
_MOST_NAMES = 3
_NUMBER = re.compile(r"(?<![\w.])-?\d{1,40}(?:\.\d*)?(?:[eE][-+]?\d+)?")
# A byte as programs spell it, and its base.
_BYTES = (
    (re.compile(r"(?:0x|\\x)([0-9a-fA-F]{1,2})(?![0-9a-fA-F])"), 16),
    (re.compile(r"\\([0-7]{1,3})"), 8),
    (re.compile(r"(?<![\w.])(-?\d{1,3})(?![\d.])"), 10),
)


def name_constant(
    finding: Finding, expected: Sequence[str], actual: Sequence[str], constants: Iterable[Constant]
) -> Finding:
    """The finding of two texts, with the constant at which they first part, if it is one of these."""
    texts = _find_difference(expected, actual)
    if texts is None or finding.cause:
        return finding
    valued = [(each, each.value) for each in constants if each.value and 1 < each.value.element.part_size <= 16]
    spelled = [_read_bytes(text) for text in texts]
    if swapped := [each for each, value in valued if _is_swapped(value, *spelled)]:
        cause = f"The text has the bytes of {_list_names(swapped)} in each host's own order."
        return replace(finding, kind="byte-swap", cause=cause, line=swapped[0].line)
    numbers = [list(map(float, _NUMBER.findall(text))) for text in texts]
    if changed := [each for each, value in valued if _is_listed(value, numbers[0]) != _is_listed(value, numbers[1])]:
        cause = f"Only one host's text has the elements of {_list_names(changed)}."
        return replace(finding, cause=cause, line=changed[0].line)
    return finding


def _find_difference(expected: Sequence[str], actual: Sequence[str]) -> tuple[str, str] | None:
    """What each text has around the first character that differs. An initialiser can span lines."""
    line = next((at for at, (left, right) in enumerate(zip(expected, actual, strict=False)) if left != right), None)
    if line is None:
        return None
    pairs = enumerate(zip(expected[line], actual[line], strict=False))
    start = max(next((at for at, (left, right) in pairs if left != right), 0) - _BEFORE, 0)

    def cut(lines: Sequence[str]) -> str:
        before = lines[max(line - _WANTED, 0) : line] if not start else ()
        after = (each[:_AFTER] for each in lines[line + 1 : line + 1 + _WANTED])
        return " ".join([" ".join(before)[-_BEFORE:], lines[line][start : start + _BEFORE + _AFTER], *after])

    return cut(expected), cut(actual)


def _read_bytes(text: str) -> list[str]:
    """The text as a run of hex digits, for each way in which it might spell bytes."""
    readings = [re.sub(r"0x|[\\\s,\"]", "", text).lower()]
    for pattern, base in _BYTES:
        readings.append(bytes(int(digits, base) & 0xFF for digits in pattern.findall(text)).hex())
    return readings


def _is_swapped(value: Value, expected: list[str], actual: list[str]) -> bool:
    parts = _take_telling_parts(value)
    little, big = b"".join(parts).hex(), b"".join(part[::-1] for part in parts).hex()
    for left, right in zip(expected, actual, strict=True):
        gone = [order for order in (little, big) if order in left and order not in right]
        new = [order for order in (little, big) if order in right and order not in left]
        if gone and new:
            return True
    return False


def _is_listed(value: Value, numbers: list[float]) -> bool:
    """Whether two of its elements stand side by side there. One alone could be any number."""
    kind = value.element.part
    wanted = [kind.number(int.from_bytes(part, "little")) for part in _take_telling_parts(value)[:2]]
    return len(wanted) == 2 and any(
        math.isclose(first, wanted[0], rel_tol=1e-5) and math.isclose(second, wanted[1], rel_tol=1e-5)
        for first, second in pairwise(numbers)
    )


def _take_telling_parts(value: Value) -> list[bytes]:
    """A few, from the first that a swap would change, which is where two texts would part."""
    size = value.element.part_size
    data = value.data * min(value.count, _WANTED) if value.is_splat else value.data[: _SEARCHED - _SEARCHED % size]
    starts = range(0, len(data), size)
    first = next((at for at in starts if data[at : at + size] != data[at : at + size][::-1]), len(data))
    return [data[at : at + size] for at in range(first, min(first + max(_WANTED, 2 * size), len(data)), size)]


def _list_names(constants: Sequence[Constant]) -> str:
    return " or ".join(f"{each.label} : {each.type}" for each in constants[:_MOST_NAMES])
