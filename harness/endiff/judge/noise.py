"""Excuse the words, and no others, that vary between new processes on the little-endian host."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import and_

from endiff.judge.value_names import name_by_definition

_VARIES = "<varies>"
_WORD = re.compile(r"[-\w.]+|\S")
_VALUE_NUMBER = re.compile(r"(?<=[%^])\d+")

Pattern = tuple[str, ...] | Counter[str]  # a line's words, with _VARIES for some; or, if their number varies, the rest


def drop_noise(expected: list[str], actual: list[str], runs: Sequence[list[str]]) -> tuple[list[str], list[str]] | None:
    """Both texts without what varied in `runs`; None if nothing did."""
    if all(run == runs[0] for run in runs):
        return None
    noise = _TextNoise(runs)
    masked = noise.mask(expected), noise.mask(actual)
    if masked[0] != masked[1]:
        return masked
    # Where lines move, come and go, masking alone could hide a change to one.
    for select in (noise.steady_lines, noise.unseen_lines, noise.operands):
        if (left := select(expected)) != (right := select(actual)):
            return left, right
    return masked


def _drop_value_numbers(lines: Sequence[str]) -> list[str]:
    """Values are numbered in order, so their numbers move with the lines."""
    return [_VALUE_NUMBER.sub("", line) for line in lines]


class _TextNoise:
    """How one text varied over several runs. It varies in one of three ways: in order, in words, or in length."""

    def __init__(self, runs: Sequence[Sequence[str]]) -> None:
        self._runs, first = runs, runs[0]
        counts = [Counter(_drop_value_numbers(run)) for run in runs]
        self._steady = reduce(and_, counts)
        self._only_order_varies = all(count == counts[0] for count in counts)
        self._length_varies = any(len(run) != len(first) for run in runs)
        shortest = min(map(len, runs))

        def varies(at: int) -> bool:
            return any(run[at] != first[at] for run in runs)

        self._head = next(filter(varies, range(shortest)), shortest)
        ends = range(1, shortest - self._head + 1)
        self._tail = next((at - 1 for at in ends if varies(-at)), len(ends))

    def mask(self, lines: Sequence[str]) -> list[str]:
        """The lines without what varies. Two texts that differ only by this noise come out the same."""
        if not self._only_order_varies and not self._length_varies:
            return self._without_words(lines)
        end = len(lines) - self._tail
        if end < self._head:
            return list(lines)
        middle = [_VARIES] if self._length_varies else sorted(_drop_value_numbers(lines[self._head : end]))
        return [*lines[: self._head], *middle, *lines[end:]]

    def steady_lines(self, lines: Sequence[str]) -> list[str]:
        """Those of the lines that every run has."""
        return sorted((self._steady & Counter(_drop_value_numbers(lines))).elements())

    def unseen_lines(self, lines: Sequence[str]) -> list[str]:
        """Where the length varies: the lines like which no run has any, but for words that some run lacks."""
        if not self._length_varies:
            return []
        steady = reduce(and_, (set(_WORD.findall("\n".join(_drop_value_numbers(run)))) for run in self._runs))

        def form(line: str) -> tuple[str, ...]:
            return tuple(word if word in steady else _VARIES for word in _WORD.findall(line))

        seen = {form(line) for run in self._runs for line in _drop_value_numbers(run)}
        return [line for line in _drop_value_numbers(lines) if form(line) not in seen]

    def operands(self, lines: Sequence[str]) -> list[str]:
        """Where operations change places: the lines in which every run has the same operands."""
        if not self._only_order_varies and not self._length_varies:
            return []
        steady = reduce(and_, (Counter(name_by_definition(run)) for run in self._runs))
        kept = steady & Counter(named := name_by_definition(lines))
        return sorted(line for line, name in zip(_drop_value_numbers(lines), named, strict=True) if _take(kept, name))

    def _without_words(self, lines: Sequence[str]) -> list[str]:
        columns = enumerate(zip(*self._runs, strict=True))
        patterns = {at: _pattern(column) for at, column in columns if len(set(column)) > 1}
        if len(lines) == len(self._runs[0]):
            return [_fit(line, [patterns[at]]) if at in patterns else line for at, line in enumerate(lines)]
        # A line more or fewer is a difference anyway. Its digest should still be the same on every run.
        known = list(dict.fromkeys(pattern for pattern in patterns.values() if isinstance(pattern, tuple)))
        steady = (line in self._steady for line in _drop_value_numbers(lines))
        return [line if stays else _fit(line, known) for line, stays in zip(lines, steady, strict=True)]


def _take(counts: Counter[str], key: str) -> bool:
    counts[key] -= 1
    return counts[key] >= 0


def _pattern(versions: Sequence[str]) -> Pattern:
    split = [_WORD.findall(line) for line in versions]
    if len(set(map(len, split))) > 1:
        return reduce(and_, map(Counter, split))
    return tuple(words[0] if len(set(words)) == 1 else _VARIES for words in zip(*split, strict=True))


def _fit(line: str, patterns: Sequence[Pattern]) -> str:
    """The first pattern that the line fits, or else the line with the varying words of the only one masked."""
    words = _WORD.findall(line)
    for pattern in patterns:
        if isinstance(pattern, Counter):
            return _VARIES if pattern <= Counter(words) else line
        if len(pattern) == len(words):
            masked = tuple(known if known == _VARIES else word for known, word in zip(pattern, words, strict=True))
            if masked == pattern or len(patterns) == 1:
                return " ".join(masked)
    return line
