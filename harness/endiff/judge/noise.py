"""Excuse the words, and no others, that vary between new processes on the little-endian host."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import and_

_VARIES = "<varies>"
_WORD = re.compile(r"[-\w.]+|\S")
_VALUE_NUMBER = re.compile(r"(?<=[%^])\d+")

Pattern = tuple[str, ...] | None  # a line's words, with _VARIES for some; None where even their number varies


def _unnumbered(lines: Sequence[str]) -> list[str]:
    """Values are numbered in order, so their numbers move with the lines."""
    return [_VALUE_NUMBER.sub("", line) for line in lines]


class TextNoise:
    """How one text varied over several runs. It varies in one of three ways: in order, in words, or in length."""

    def __init__(self, runs: Sequence[Sequence[str]]) -> None:
        self._runs, first = runs, runs[0]
        counts = [Counter(_unnumbered(run)) for run in runs]
        self._steady = reduce(and_, counts)
        self._only_order_varies = all(count == counts[0] for count in counts)
        self._length_varies = any(len(run) != len(first) for run in runs)
        shortest = min(map(len, runs))
        self._head = next((at for at in range(shortest) if any(run[at] != first[at] for run in runs)), shortest)
        ends = range(1, shortest - self._head + 1)
        self._tail = next((at - 1 for at in ends if any(run[-at] != first[-at] for run in runs)), len(ends))

    def masked(self, lines: Sequence[str]) -> list[str]:
        """The lines without what varies. Two texts that differ only by this noise come out the same."""
        if not self._only_order_varies and not self._length_varies:
            return self._without_words(lines)
        end = len(lines) - self._tail
        if end < self._head:
            return list(lines)
        middle = [_VARIES] if self._length_varies else sorted(_unnumbered(lines[self._head : end]))
        return [*lines[: self._head], *middle, *lines[end:]]

    def steady_lines(self, lines: Sequence[str]) -> list[str]:
        """Those of the lines that every run has. Where lines move, masking alone could hide a change to one."""
        return sorted((self._steady & Counter(_unnumbered(lines))).elements())

    def _without_words(self, lines: Sequence[str]) -> list[str]:
        columns = enumerate(zip(*self._runs, strict=True))
        patterns = {at: _pattern(column) for at, column in columns if len(set(column)) > 1}
        if len(lines) == len(self._runs[0]):
            return [_fitted(line, [patterns[at]]) if at in patterns else line for at, line in enumerate(lines)]
        # A line more or fewer is a difference anyway. Its digest should still be the same on every run.
        known = [pattern for pattern in dict.fromkeys(patterns.values()) if pattern]
        steady = (line in self._steady for line in _unnumbered(lines))
        return [line if stays else _fitted(line, known) for line, stays in zip(lines, steady, strict=True)]


def _pattern(versions: Sequence[str]) -> Pattern:
    split = [_WORD.findall(line) for line in versions]
    if len(set(map(len, split))) > 1:
        return None
    return tuple(words[0] if len(set(words)) == 1 else _VARIES for words in zip(*split, strict=True))


def _fitted(line: str, patterns: Sequence[Pattern]) -> str:
    """The first pattern that the line fits, or else the line with the varying words of the only one masked."""
    words = _WORD.findall(line)
    for pattern in patterns:
        if pattern is None:
            return _VARIES
        if len(pattern) == len(words):
            masked = tuple(known if known == _VARIES else word for known, word in zip(pattern, words, strict=True))
            if masked == pattern or len(patterns) == 1:
                return " ".join(masked)
    return line
