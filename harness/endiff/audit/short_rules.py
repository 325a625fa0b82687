"""What the matches of short tensors prove, and those of long ones that alignment did not settle."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from endiff.audit.layout import FileRange
from endiff.audit.model import Model
from endiff.audit.reading import Item, Placement, likeliest_reading
from endiff.audit.search import Match
from endiff.audit.sightings import Doubt, Sightings
from endiff.audit.tensors import SHORTEST, Role, Tensor
from endiff.audit.unexplained import Unexplained

_ODDS = 10_000  # against any of the matches being there by chance, for one to stand by its bytes alone
_COMPANY = 4  # different tensors side by side that show a place to be the model's
_SCALAR = 8  # bytes
_FURTHEST = 1 << 16  # bytes of padding between neighbours
_CONSTANTS = (".rodata", ".lrodata", ".srodata", ".sdata")  # sections


class Extent(NamedTuple):
    """From the first byte of a tensor in an artefact to after its last."""

    tensor: Tensor
    start: int
    stop: int


@dataclass(frozen=True)
class _Copy:
    """A match in the likeliest reading of its unexplained range."""

    match: Match
    in_step: bool
    in_company: bool  # only padding parts it from other tensors of the model
    rivals: Sequence[Match]  # the matches that share bytes with it, and lost


class ShortRules:
    """`unexplained` is what the `long` tensors leave."""

    def __init__(self, model: Model, placement: Placement, unexplained: Unexplained, long: Sequence[Extent]) -> None:
        self._model, self._placement, self._layout, self._unexplained = model, placement, placement.layout, unexplained
        self._long_starts = sorted(each.start for each in long if each.tensor.nonzero_bytes >= SHORTEST)
        self._long_edges = {edge for each in long for edge in (each.start, each.stop)}
        self._chances = unexplained.total * max(len(model.short), 1)

    def judge(self, matches: Sequence[Match], seen: Sightings) -> None:
        copies = [copy for copy in self._copies(matches) if self._is_credible(copy)]
        right = [copy for copy in copies if copy.match.form.is_right]
        wrong = [copy for copy in copies if not copy.match.form.is_right]
        # A tensor that is only a part of another, or stands alone among other data, may have its own copy elsewhere.
        own = set(seen.right)
        for copy in right:
            for match in _list_right_matches(copy):
                is_all_of_it = match.core == copy.match.core
                if is_all_of_it or match.tensor.is_short:
                    seen.right.add(match.tensor)
                if is_all_of_it and (self._is_placed(copy) or self._is_improbable(match)):
                    own.add(match.tensor)
        spare_bytes = self._single_bytes()
        for copy in wrong:
            self._judge_wrong(copy, own, spare_bytes, seen)
        counts = Counter(copy.match.tensor for copy in right)
        for copy in right:
            if copy.in_company and counts[copy.match.tensor] > self._model.copies[copy.match.tensor]:
                self._doubt_spare_copy(copy, own, seen)

    def _judge_wrong(self, copy: _Copy, own: set[Tensor], spare_bytes: Counter[bytes], seen: Sightings) -> None:
        match, tensor = copy.match, copy.match.tensor
        core = self._placement.contents[slice(*match.core)]
        if self._is_improbable(match):
            seen.add(match)
        elif match.form.regroup and tensor in own:
            # Small integers in the wrong width are the right ones a few bytes on, or else the reversed ones.
            if not _is_covered(copy, self._placement.is_aligned):
                for rival in self._reversed_rivals(copy):
                    _doubt(seen, rival, rival.tensor not in own)
        elif spare_bytes[core] and tensor in own:
            spare_bytes[core] -= 1
        elif tensor not in own and self._is_proved_by_place(copy):
            seen.add(match)
        elif self._is_placed(copy) or tensor not in seen.right:
            may_be_chance = not copy.in_company and match.form.size <= _SCALAR
            _doubt(seen, match, tensor not in own and not may_be_chance)

    def _doubt_spare_copy(self, copy: _Copy, own: set[Tensor], seen: Sightings) -> None:
        """The file has more of this tensor than the model does. A reversed i64 64 reads as an f32 2.0 and padding."""
        for rival in self._reversed_rivals(copy):
            if rival.tensor not in own and (rival.start == copy.match.start or not self._placement.is_packed):
                _doubt(seen, rival, True)

    def _reversed_rivals(self, copy: _Copy) -> list[Match]:
        """Reversed tensors that the same bytes could be."""
        rivals = (rival for rival in copy.rivals if not rival.form.is_right and not rival.form.regroup)
        return [rival for rival in rivals if rival.core == copy.match.core and self._placement.is_aligned(rival)]

    def _single_bytes(self) -> Counter[bytes]:
        """With the padding after it, `true` reads as a reversed 1."""
        counts: Counter[bytes] = Counter()
        for tensor in self._model.short:
            if tensor.size == 1 and tensor.value:
                counts[tensor.value.data] += self._model.copies[tensor]
        return counts

    def _copies(self, matches: Sequence[Match]) -> Iterator[_Copy]:
        by_gap: dict[int, list[Match]] = {}
        numbers = self._unexplained.number(np.array([match.start for match in matches], np.int64))
        for number, match in zip(numbers.tolist(), matches, strict=True):
            by_gap.setdefault(number, []).append(match)
        for number, in_gap in sorted(by_gap.items()):
            start, stop = int(self._unexplained.starts[number]), int(self._unexplained.stops[number])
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
        tensors = {item.match.tensor for item in run if item.match.form.is_right}
        return (after_long or before_long or len(tensors) >= _COMPANY) and self._is_among_constants(run[0].match.start)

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
        if self._is_improbable(match):
            return True
        if match.form.regroup:
            return copy.in_company and copy.in_step
        if self._is_symbol(match):
            return True
        if copy.in_company:
            return True
        symbol = self._layout.symbol_at(match.start)
        may_be_weight = self._holds_long(symbol) if symbol else self._is_among_constants(match.start)
        may_start_there = self._placement.is_aligned(match) or (match.form.size > 2 and match.tensor.nonzero_bytes > 1)
        return may_be_weight and may_start_there and match.tensor.role is Role.WEIGHT

    def _is_among_constants(self, offset: int) -> bool:
        section = self._layout.section_at(offset)
        return section is None or section.name.startswith(_CONSTANTS) or self._holds_long(section)

    def _holds_long(self, span: FileRange) -> bool:
        return bisect_left(self._long_starts, span.start) < bisect_left(self._long_starts, span.stop)

    def _is_symbol(self, match: Match) -> bool:
        """Whether it is the whole of a symbol that may be a weight, and not one of a program's variables."""
        symbol = self._layout.symbol_at(match.start)
        if symbol is None or (symbol.start, symbol.stop) != (match.start, match.start + match.tensor.size):
            return False
        return self._is_among_constants(match.start) or match.tensor.nonzero_bytes > 1

    def _is_improbable(self, match: Match) -> bool:
        """Numbers with one byte that is not zero are common in any file, however many they are."""
        data, width = match.form.read(0, match.form.size), match.form.width
        values: set[int] = set()
        for at in range(0, len(data), width):
            if len(number := set(data[at : at + width]) - {0x00, 0xFF}) > 1:
                values |= number
        return len(values) > 2 and bool(256 ** len(values) > _ODDS * self._chances)

    def _is_placed(self, copy: _Copy) -> bool:
        return copy.in_company or self._is_symbol(copy.match)

    def _is_proved_by_place(self, copy: _Copy) -> bool:
        if copy.match.tensor.nonzero_bytes < 2:
            return False
        return self._is_symbol(copy.match) or (copy.in_company and copy.in_step and not _is_covered(copy))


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


def _list_right_matches(copy: _Copy) -> list[Match]:
    """The copy itself, and right tensors whose numbers it shares."""
    whole = copy.match
    rivals = (rival for rival in copy.rivals if rival.form.is_right)
    return [whole, *(rival for rival in rivals if (rival.start - whole.start) % min(rival.form.width, 4) == 0)]


def _is_covered(copy: _Copy, counts: Callable[[Match], bool] = lambda rival: True) -> bool:
    """Whether right tensors could account for each of its bytes that is not zero."""
    match = copy.match
    right = [rival for rival in copy.rivals if rival.form.is_right and counts(rival)]
    covered = {at for rival in right for at in range(*rival.core)}
    data = match.form.read(0, match.form.size)
    return all(at in covered for at, byte in enumerate(data, match.start) if byte)
