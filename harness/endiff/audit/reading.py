"""The likeliest reading of an unexplained range as a row of short tensors.

Their bytes prove little, and overlap: big-endian `1` before big-endian `2` holds a little-endian `1`. So the matches
compete. The reading that wins explains the most bytes, with tensors that stand where this file would put one.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from endiff.audit.layout import FileBytes, Layout
from endiff.audit.search import Match

_PER_BYTE = 100  # what a reading gains by each byte that it explains, which outweighs the costs of a tensor:
_TENSOR = 1
_OUT_OF_STEP = 20
_HALF_ALIGNED = 10  # eight bytes at a multiple of four, which is all that some targets give
_UNALIGNED = 40
_WRONG = 23  # more than a right tensor costs out of step, and less than it costs if it is badly aligned too
_WRONG_IF_PACKED = 3  # there, only being in step tells readings apart
_LOOK_BACK = 4096  # bytes of zeros that may lie between two tensors in step
_MOST_SINGLE_BYTES = 4  # the same for tensors of one byte


@dataclass(frozen=True)
class Placement:
    """Where one artefact puts its tensors."""

    contents: FileBytes
    layout: Layout
    is_packed: bool
    grid: int  # every long tensor starts at a multiple of this
    has_zeros: bool  # the model has tensors of zeros, which cannot be found
    single_bytes: bytes  # the values of its tensors of one byte, which are not searched for

    def is_aligned(self, match: Match, at_most: int = 4) -> bool:
        if self.is_packed or match.start in self.layout.starts:
            return True
        return self.layout.address(match.start) % min(match.form.width, at_most) == 0

    def is_start(self, match: Match) -> bool:
        """Whether a tensor would start there whatever comes before it."""
        is_on_grid = self.grid >= 8 and self.layout.address(match.start) % self.grid == 0
        return is_on_grid or match.start in self.layout.starts

    def follows(self, match: Match, end: int) -> bool:
        """Whether it is the next tensor after one that ends there."""
        between, width = self.contents[end : match.start], match.form.width
        if len(between) <= _MOST_SINGLE_BYTES and not between.translate(None, self.single_bytes):
            return True
        if between.strip(b"\0"):
            return False
        if not self.is_packed and self.layout.address(match.start) % width == 0:
            return len(between) < width or self.has_zeros
        return self.has_zeros and len(between) % width == 0

    def earliest_end(self, match: Match) -> int:
        """Of a tensor that it might follow."""
        before = self.contents[max(match.start - _LOOK_BACK, 0) : match.start]
        return match.start - (len(before) - len(before.rstrip(b"\0"))) - _MOST_SINGLE_BYTES


class Item(NamedTuple):
    match: Match
    in_step: bool  # it stands where the file would put a tensor


class _Reading(NamedTuple):
    """Of the range up to `end`."""

    score: int
    end: int
    last: Item | None = None
    before: "_Reading | None" = None


def likeliest_reading(start: int, matches: Sequence[Match], placement: Placement) -> list[Item]:
    """`start` is that of the range. The matches of the result are in order, and do not overlap."""
    ends, ending_there, best_so_far = [start], [_Reading(0, start)], [_Reading(0, start)]
    for match in sorted(matches, key=lambda match: match.span[1]):
        reading = _extend_reading(match, ends, ending_there, best_so_far, placement)
        if reading is None:
            continue
        if reading.end > ends[-1]:
            ends.append(reading.end)
            ending_there.append(reading)
            best_so_far.append(best_so_far[-1])
        if reading.score > ending_there[-1].score:
            ending_there[-1] = reading
        if reading.score > best_so_far[-1].score:
            best_so_far[-1] = reading
    items = []
    link: _Reading | None = best_so_far[-1]
    while link and link.last:
        items.append(link.last)
        link = link.before
    return items[::-1]


def _extend_reading(
    match: Match,
    ends: Sequence[int],
    ending_there: Sequence[_Reading],
    best_so_far: Sequence[_Reading],
    placement: Placement,
) -> _Reading | None:
    """The best reading that ends with `match`."""
    last = bisect_right(ends, match.start) - 1
    before, in_step = best_so_far[last], placement.is_start(match)
    score = before.score - (0 if in_step else _OUT_OF_STEP)
    if not in_step:
        for at in range(bisect_right(ends, placement.earliest_end(match) - 1), last + 1):
            if ending_there[at].score >= score and placement.follows(match, ends[at]):
                before, in_step, score = ending_there[at], True, ending_there[at].score
    form = match.form
    if not placement.is_aligned(match):
        if not (form.is_right or in_step or match.tensor.nonzero_bytes > 1):
            return None
        score -= _UNALIGNED
    elif not placement.is_aligned(match, form.width):
        score -= _HALF_ALIGNED
    if not form.is_right:
        score -= (_WRONG_IF_PACKED if placement.is_packed else _WRONG) + bool(form.regroup)
    explained = form.size - form.read(0, form.size).count(0)
    return _Reading(score + _PER_BYTE * explained - _TENSOR, match.span[1], Item(match, in_step), before)
