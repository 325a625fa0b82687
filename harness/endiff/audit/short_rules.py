"""What the matches of short tensors prove, and those of long ones that alignment did not settle."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from endiff.audit.gaps import Gaps
from endiff.audit.layout import FileRange
from endiff.audit.model import Model
from endiff.audit.reading import Item, Placement, likeliest_reading
from endiff.audit.search import Match
from endiff.audit.sightings import Doubt, Sightings
from endiff.audit.tensors import Tensor

_ODDS = 10_000  # against any of the matches being there by chance, for one to stand by its bytes alone
_COMPANY = 4  # different tensors side by side that show a place to be the model's
_SCALAR = 8  # bytes
_FURTHEST = 1 << 16  # bytes of padding between neighbours


@dataclass(frozen=True)
class _Copy:
    """A match in the likeliest reading of its gap."""

    match: Match
    in_step: bool
    in_company: bool  # only padding parts it from other tensors of the model
    rivals: Sequence[Match]  # the matches that share bytes with it, and lost


class ShortRules:
    """`gaps` are what the long tensors leave, and `long_spans` are the sorted places of those."""

    def __init__(self, model: Model, placement: Placement, gaps: Gaps, long_spans: Sequence[tuple[int, int]]) -> None:
        self._model, self._placement, self._layout, self._gaps = model, placement, placement.layout, gaps
        self._long_starts = [start for start, _ in long_spans]
        self._long_edges = {edge for span in long_spans for edge in span}
        self._chances = gaps.total * max(len(model.short), 1)

    def judge(self, matches: Sequence[Match], seen: Sightings) -> None:
        copies = [copy for copy in self._copies(matches) if self._is_credible(copy)]
        right = [copy for copy in copies if copy.match.form.is_right]
        wrong = [copy for copy in copies if not copy.match.form.is_right]
        counts = Counter(copy.match.tensor for copy in right)
        # Two tensors with the same bytes are both there. One that is only a part of another may still have a copy.
        own = seen.right | {match.tensor for copy in right for match in _right_within(copy) if _is_all_of(match, copy)}
        seen.right |= {match.tensor for copy in right for match in _right_within(copy) if match.tensor.is_short}
        seen.right |= own
        spare_bytes = self._single_bytes()
        for copy in wrong:
            match = copy.match
            if match.form.regroup and match.tensor in own and not self._is_improbable(match):
                continue  # small integers in the wrong width are the right ones, a few bytes on
            core = self._placement.contents[slice(*match.core)]
            may_be_byte = spare_bytes[core] > 0
            if may_be_byte and match.tensor in own:
                spare_bytes[core] -= 1
            elif not may_be_byte and self._is_proved(copy, match.tensor in own):
                seen.add(match)
            elif copy.in_company or self._is_symbol(match) or match.tensor not in seen.right:
                is_chance = not (copy.in_company or self._is_symbol(match)) and match.form.size <= _SCALAR
                _doubt(seen, match, match.tensor not in own and not is_chance)
        for copy in right:
            if copy.in_company and counts[copy.match.tensor] > self._model.copies[copy.match.tensor]:
                self._doubt_spare_copy(copy, own, seen)

    def _doubt_spare_copy(self, copy: _Copy, own: set[Tensor], seen: Sightings) -> None:
        """The file has more of this tensor than the model does. A reversed i64 64 reads as an f32 2.0 and padding."""
        for rival in copy.rivals:
            is_missing = not rival.form.is_right and not rival.form.regroup and rival.tensor not in own
            is_placed = rival.start == copy.match.start or not self._placement.is_packed
            if is_missing and is_placed and rival.core == copy.match.core and self._placement.is_aligned(rival):
                _doubt(seen, rival, True)

    def _single_bytes(self) -> Counter[bytes]:
        """With the padding after it, `true` reads as a reversed 1."""
        counts: Counter[bytes] = Counter()
        for tensor in self._model.short:
            if tensor.size == 1 and tensor.value:
                counts[tensor.value.data] += self._model.copies[tensor]
        return counts

    def _copies(self, matches: Sequence[Match]) -> Iterator[_Copy]:
        by_gap: dict[int, list[Match]] = {}
        numbers = self._gaps.number(np.array([match.start for match in matches], np.int64))
        for number, match in zip(numbers.tolist(), matches, strict=True):
            by_gap.setdefault(number, []).append(match)
        for number, in_gap in sorted(by_gap.items()):
            start, stop = int(self._gaps.starts[number]), int(self._gaps.stops[number])
            items = likeliest_reading(start, in_gap, self._placement)
            rivals = _rivals(items, in_gap)
            for run in self._runs(items):
                in_company = self._has_company(run, start, stop)
                yield from (_Copy(match, in_step, in_company, rivals[match]) for match, in_step in run)

    def _runs(self, items: Sequence[Item]) -> list[list[Item]]:
        runs: list[list[Item]] = []
        for item in items:
            if not runs or not self._is_padding(runs[-1][-1].match.span[1], item.match.start):
                runs.append([])
            runs[-1].append(item)
        return runs

    def _has_company(self, run: Sequence[Item], gap_start: int, gap_stop: int) -> bool:
        after_long = gap_start in self._long_edges and self._is_padding(gap_start, run[0].match.start)
        before_long = gap_stop in self._long_edges and self._is_padding(run[-1].match.span[1], gap_stop)
        return after_long or before_long or len({m.tensor for m, _ in run if m.form.is_right}) >= _COMPANY

    def _is_padding(self, start: int, stop: int) -> bool:
        if stop - start > _FURTHEST or self._layout.section_at(start - 1) != self._layout.section_at(stop):
            return False
        rest = self._placement.contents[start:stop].replace(b"\0", b"")
        return len(rest) <= _SCALAR and not rest.translate(None, self._placement.single_bytes)

    def _is_credible(self, copy: _Copy) -> bool:
        """Code, debug information and a program's own tables are full of small numbers."""
        match = copy.match
        if not match.tensor.is_short and not copy.in_step:
            return False
        if self._is_improbable(match) or self._is_symbol(match):
            return True
        if match.form.regroup:
            return copy.in_company and copy.in_step
        return copy.in_company or (self._placement.is_aligned(match) and self._is_among_data(match.start))

    def _is_among_data(self, offset: int) -> bool:
        if symbol := self._layout.symbol_at(offset):
            return self._holds_long(symbol)
        section = self._layout.section_at(offset)
        return section is None or "data" in section.name or self._holds_long(section)

    def _holds_long(self, span: FileRange) -> bool:
        return bisect_left(self._long_starts, span.start) < bisect_left(self._long_starts, span.stop)

    def _is_symbol(self, match: Match) -> bool:
        symbol = self._layout.symbol_at(match.start)
        return symbol is not None and (symbol.start, symbol.stop) == (match.start, match.start + match.tensor.size)

    def _is_improbable(self, match: Match) -> bool:
        """Numbers with one byte that is not zero are common in any file, however many they are."""
        data, width = match.form.read(0, match.form.size), match.form.width
        values: set[int] = set()
        for at in range(0, len(data), width):
            if len(number := set(data[at : at + width]) - {0x00, 0xFF}) > 1:
                values |= number
        return len(values) > 2 and bool(256 ** len(values) > _ODDS * self._chances)

    def _is_proved(self, copy: _Copy, is_right_too: bool) -> bool:
        match = copy.match
        if self._is_improbable(match):
            return True
        if is_right_too or match.tensor.nonzero_bytes < 2:
            return False
        if self._is_symbol(match):
            return True
        reads_right = any(rival.form.is_right and rival.tensor is match.tensor for rival in copy.rivals)
        return copy.in_company and copy.in_step and not reads_right and not _is_covered(copy)


def _doubt(seen: Sightings, match: Match, bars_pass: bool) -> None:
    known = seen.doubts.get(match.tensor)
    if known is None or (bars_pass and not known.bars_pass):
        seen.doubts[match.tensor] = Doubt(match, bars_pass)


def _rivals(items: Sequence[Item], matches: Sequence[Match]) -> dict[Match, list[Match]]:
    rivals: dict[Match, list[Match]] = {item.match: [] for item in items}
    starts, stops = [item.match.core[0] for item in items], [item.match.core[1] for item in items]
    for match in matches:
        if match not in rivals:
            for item in items[bisect_right(stops, match.core[0]) : bisect_left(starts, match.core[1])]:
                rivals[item.match].append(match)
    return rivals


def _right_within(copy: _Copy) -> list[Match]:
    """The copy itself, and right tensors whose numbers it shares."""
    whole = copy.match
    rivals = (rival for rival in copy.rivals if rival.form.is_right)
    return [whole, *(rival for rival in rivals if (rival.start - whole.start) % min(rival.form.width, 4) == 0)]


def _is_all_of(match: Match, copy: _Copy) -> bool:
    return match.core == copy.match.core


def _is_covered(copy: _Copy) -> bool:
    """Whether right tensors, wherever they start, could account for each of its bytes that is not zero."""
    match = copy.match
    covered = {at for rival in copy.rivals if rival.form.is_right for at in range(*rival.core)}
    data = match.form.read(0, match.form.size)
    return all(at in covered for at, byte in enumerate(data, match.start) if byte)
