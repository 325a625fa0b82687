"""Describe how two hosts' lines of text differ: the first line that does, and a count and digest of them all."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from typing import NamedTuple

from endiff.digests import bytes_digest
from endiff.judge import released_text
from endiff.judge.causes import NAN_SIGN
from endiff.judge.findings import alias_of
from endiff.judge.raw_bytes import swap_cause, swap_width
from endiff.judge.result import Basis, Finding
from endiff.judge.value_names import name_alike

# A place in a file moves with every edit above it, and must not make an old difference look new.
_PLACE = re.compile(
    r'(<file>|\.(?:mlir|ll|pdll|td|c|cc|cpp|h|inc)|offset )(?::\d+){1,2}\b|("|(?<![^\s(])-):\d+:\d+\b(?: to \d*:\d+)?'
)
_UNDEFINED_VALUE = re.compile(r"(?<=%)\d+\b")
_HEX_WORD = re.compile(r"\b0x((?:[0-9a-fA-F]{2})+)\b")
_COMPLAINT = re.compile("error|warning|remark")
_NEGATIVE_NAN = re.compile(r"-nan\b")
_LONGEST_SHOWN = 300
_MOST_ALIGNED = 20_000  # lines; aligning takes more than linear time


@dataclass(frozen=True)
class Text:
    """One host's text, without what is excused."""

    lines: list[str]
    printed: list[str] | None = None  # the same lines with the tool's own names, to show
    constants: Mapping[int, str] = field(default_factory=dict)  # a digest of those that were cut from each line
    as_released: list[str] | None = None  # where 0.2.0 compared other lines


class _Line(NamedTuple):
    compared: str
    shown: str
    is_unpartnered: bool = False  # it has a value that the other host does not make


def text_finding(what: str, expected: list[str], actual: list[str], file_names: Sequence[str]) -> Finding:
    return describe_difference(what, Text(expected), Text(actual), file_names)


def describe_difference(what: str, expected: Text, actual: Text, file_names: Sequence[str]) -> Finding:
    """Of two texts that differ. `file_names` are the case's own, which a rename must not bring into the digest."""
    left, right = _lines_that_differ(expected, actual)
    index, missing, extra = _align(left, right)
    shown = [lines[index].shown if index < len(lines) else "" for lines in (left, right)]
    if any(_COMPLAINT.search(line.shown) for line in (*missing, *extra)):
        shown = [_complaint(missing), _complaint(extra)]
    wanted, found = (line[:_LONGEST_SHOWN] or "(nothing)" for line in shown)
    count, digest = max(len(missing), len(extra)), _digest(missing, extra, file_names)
    finding = Finding(what, "text", index, wanted, found, "other", count, digest, basis=Basis.PEER)
    if _with_plain_nans(expected.lines) == _with_plain_nans(actual.lines):
        finding = replace(finding, kind="nan-sign", cause=NAN_SIGN)
    elif width := _width_of_swapped_hex(*shown):
        finding = replace(finding, kind="byte-swap", cause=swap_cause(width))
    released = (expected.as_released or expected.lines, actual.as_released or actual.lines)
    return _with_released_records(finding, released, (left, right), file_names)


def _lines_that_differ(expected: Text, actual: Text) -> list[list[_Line]]:
    """The two texts in the loosest form in which they still differ."""
    texts = (expected, actual)
    named = name_alike([text.lines for text in texts], [text.constants for text in texts])
    by_definition = [_tidy(text, own.lines, own.unpartnered) for text, own in zip(texts, named, strict=True)]
    for left, right in (by_definition, [_tidy(text, text.lines, set()) for text in texts]):
        if _list_compared_forms(left) != _list_compared_forms(right):
            return [left, right]
    return [[_Line(line, line) for line in expected.lines], [_Line(line, line) for line in actual.lines]]


def _tidy(text: Text, compared: list[str], unpartnered: set[int]) -> list[_Line]:
    pairs = enumerate(zip(compared, text.printed or text.lines, strict=True))
    return [
        _Line(" ".join(line.split()), " ".join(shown.split()), at in unpartnered)
        for at, (line, shown) in pairs
        if line.strip()
    ]


def _list_compared_forms(lines: Sequence[_Line]) -> list[str]:
    return [line.compared for line in lines]


def _align(left: list[_Line], right: list[_Line]) -> tuple[int, list[_Line], list[_Line]]:
    """Where they first differ, and the lines of each that the other does not have there."""
    start, end, shortest = 0, 0, min(len(left), len(right))
    while start < shortest and left[start].compared == right[start].compared:
        start += 1
    while end < shortest - start and left[-1 - end].compared == right[-1 - end].compared:
        end += 1
    left, right = left[start : len(left) - end], right[start : len(right) - end]
    is_long = max(len(left), len(right)) > _MOST_ALIGNED
    if len(left) == len(right):
        places = [at for at in range(len(left)) if left[at].compared != right[at].compared]
        if is_long or len(places) == len(_surplus(left, right)):
            return start, [left[at] for at in places], [right[at] for at in places]
    if is_long:
        return start, _surplus(left, right), _surplus(right, left)
    missing, extra = [], []
    for change, *spans in SequenceMatcher(None, _list_compared_forms(left), _list_compared_forms(right)).get_opcodes():
        if change != "equal":
            missing += left[spans[0] : spans[1]]
            extra += right[spans[2] : spans[3]]
    return start, missing, extra


def _surplus(lines: list[_Line], others: list[_Line]) -> list[_Line]:
    """The lines that the other text lacks, wherever it may have the rest."""
    unmatched, surplus = Counter(_list_compared_forms(others)), []
    for line in lines:
        unmatched[line.compared] -= 1
        if unmatched[line.compared] < 0:
            surplus.append(line)
    return surplus


def _complaint(lines: list[_Line]) -> str:
    """The line that says most."""
    return next((line.shown for line in lines if _COMPLAINT.search(line.shown)), lines[0].shown if lines else "")


def _digest(missing: list[_Line], extra: list[_Line], file_names: Sequence[str]) -> str:
    left, right = _list_compared_forms(missing), _list_compared_forms(extra)
    for name in file_names:
        left = [line.replace(name, "<file>") for line in left]
        right = [line.replace(name, "<file>") for line in right]
    left, right = _count_values_from_first(*_drop_places(left, right))
    return bytes_digest(*(line.encode(errors="replace") for line in (*sorted(left), "", *sorted(right))))


def _drop_places(left: list[str], right: list[str]) -> tuple[list[str], list[str]]:
    """But for a line whose place is the very thing that differs."""
    placeless = {line: _PLACE.sub(r"\1\2", line) for line in (*left, *right)}
    in_both = {placeless[line] for line in left} & {placeless[line] for line in right}

    def drop(lines: list[str]) -> list[str]:
        return [line if placeless[line] in in_both else placeless[line] for line in lines]

    return drop(left), drop(right)


def _count_values_from_first(left: list[str], right: list[str]) -> tuple[list[str], list[str]]:
    """A diagnostic quotes values without their definitions. An edit above moves all their numbers alike."""
    numbers = [int(each[:18]) for line in (*left, *right) for each in _UNDEFINED_VALUE.findall(line)]
    first = min(numbers, default=0)

    def renumber(lines: list[str]) -> list[str]:
        return [_UNDEFINED_VALUE.sub(lambda number: str(int(number[0][:18]) - first), line) for line in lines]

    return renumber(left), renumber(right)


def _with_released_records(
    finding: Finding, released: Sequence[list[str]], sides: Sequence[list[_Line]], file_names: Sequence[str]
) -> Finding:
    """A record is partial if it would be the same without one of the differences.

    An operand that stands in for a value which only one host makes follows from that value's line, which is recorded.
    """
    if released[0] == released[1]:
        return finding
    first, second = released_text.list_records(finding.constant, released[0], released[1], file_names)
    missing, extra = _surplus(sides[0], sides[1]), _surplus(sides[1], sides[0])
    own_missing = [line.compared for line in missing if not line.is_unpartnered]
    own_extra = [line.compared for line in extra if not line.is_unpartnered]
    unrecorded = released_text.count_unrecorded(own_missing, own_extra)
    recorded = int(released_text.has_first_line_alone(released[0], released[1]))
    lacks_moves = finding.digest != second.digest == _digest(missing, extra, file_names)
    is_partial = lacks_moves or unrecorded > recorded
    second = replace(second, kind=finding.kind, is_partial=is_partial)
    return replace(
        finding,
        alias=replace(first, is_partial=is_partial),
        released=None if second == alias_of(finding) else second,
    )


def _with_plain_nans(lines: list[str]) -> list[str]:
    return [_NEGATIVE_NAN.sub("nan", line) for line in lines]


def _width_of_swapped_hex(expected: str, actual: str) -> int:
    """Where two lines differ only in hex words whose bytes are reversed in groups, the size of those."""
    if _HEX_WORD.sub("", expected) != _HEX_WORD.sub("", actual):
        return 0
    pairs = zip(_HEX_WORD.findall(expected), _HEX_WORD.findall(actual), strict=False)
    widths = [swap_width(bytes.fromhex(left), bytes.fromhex(right)) for left, right in pairs if left != right]
    return widths[0] if widths and all(widths) else 0
