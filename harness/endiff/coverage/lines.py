"""Join a change's lines with what llvm-cov counted. Nothing here reads a file."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property

from endiff.coverage.raw_bytes import code_lines, find_raw_bytes
from endiff.judge.result import ChangedLine

_STATEMENT = re.compile(r"(?!else\b)\b\w")  # the first word that is more than a brace or an `else`


@dataclass(frozen=True)
class Counts:
    """Of one file. Each segment is a line, a column, and how often the code from there on ran; None is no code."""

    segments: Sequence[tuple[int, int, int | None]] = ()

    def at(self, line: int, column: int) -> int | None:
        index = bisect_right(self.segments, (line, column), key=lambda segment: segment[:2])
        return self.segments[index - 1][2] if index else None

    def distance_to(self, line: int) -> int | None:
        """In lines, from the nearest code that ran."""
        return min((abs(at - line) for at, _, count in self.segments if count), default=None)


@dataclass(frozen=True)
class ChangedFile:
    path: str
    text: bytes
    numbers: Sequence[int]  # of the lines that are new or edited
    compiled: bytes  # differs from `text` where the change was carried over

    @cached_property
    def compiled_numbers(self) -> dict[int, int]:
        if self.compiled == self.text:
            return {number: number for number in self.numbers}
        blocks = SequenceMatcher(None, self.text.split(b"\n"), self.compiled.split(b"\n")).get_matching_blocks()
        return {ours + at: theirs + at for ours, theirs, size in blocks for at in range(1, size + 1)}


def changed_lines(file: ChangedFile, big: Counts, little: Counts) -> Iterator[ChangedLine]:
    """Those that have code. A raw access counts by its own place, which may be a branch within its line."""
    text = file.text.decode("latin-1")  # columns count bytes
    written, code = file.text.decode(errors="replace").split("\n"), code_lines(text)
    for number in file.numbers:
        line = code[number - 1] if number <= len(code) else ""
        raw, word = find_raw_bytes(line), _STATEMENT.search(line)
        if not word or number not in file.compiled_numbers:
            continue
        place = (file.compiled_numbers[number], (raw[1] if raw else word.start()) + 1)
        counts = (big.at(*place), little.at(*place))
        if counts != (None, None):
            ran_on = "big" if counts[0] else "little" if counts[1] else ""
            yield ChangedLine(file.path, number, written[number - 1].rstrip(), ran_on, raw[0].name if raw else "")


def join_lines(lines: Iterable[ChangedLine]) -> tuple[ChangedLine, ...]:
    """Of several shards or runs. A line ran if it did in any."""
    joined: dict[tuple[str, int], ChangedLine] = {}
    for line in lines:
        other = joined.get((line.path, line.line), line)
        ran_on = max(line.ran_on, other.ran_on, key=("", "little", "big").index)
        joined[line.path, line.line] = replace(line, ran_on=ran_on)
    return tuple(joined[place] for place in sorted(joined))
