"""Which matches are the tensor itself, and which are other data that happens to read like it."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import accumulate
from operator import attrgetter

from endiff.audit.layout import Image, Layout
from endiff.audit.search import Match
from endiff.audit.tensors import ALWAYS_COUNTS, Form, Tensor
from endiff.values.value import Order

_SPARSE = 4  # a tensor with fewer bytes that are not zero can turn up in any padding


class _Footing(IntEnum):
    """How much speaks for a tensor starting at some offset."""

    NONE = 0
    WORD_ALIGNED = 1  # to 4 bytes, which is all that some targets give to wider elements
    ALIGNED = 2
    DECLARED = 3  # the file, a section or a symbol starts there


@dataclass
class Sightings:
    """What one artefact holds. A tensor can be both right and wrong, in two places."""

    right: set[Tensor] = field(default_factory=set)
    wrong: dict[Tensor, list[Match]] = field(default_factory=dict)
    unclear: dict[Tensor, Match] = field(default_factory=dict)  # its bytes are there, and prove nothing


def sightings(
    matches: Sequence[Match], expected: Order, layout: Layout, image: Image, short: Sequence[Tensor]
) -> Sightings:
    """`short` are the tensors that were too short to look for."""
    footings = _footings(matches, layout)
    own = _without_parts_of_others(matches, expected)
    as_expected = _Overlaps(match for match in own if match.form.order == expected)
    as_reversed = _Overlaps(match for match in own if match.form.order != expected)
    seen = Sightings(unclear={match.tensor: match for match in reversed(matches)})
    for match in as_expected.matches:
        if _is_right(match, as_reversed.of(match), footings):
            seen.right.add(match.tensor)
    short_forms = [Form(tensor, expected) for tensor in short]
    for match in as_reversed.matches:
        rivals = as_expected.of(match)
        is_wrong = _is_wrong(match, rivals, footings)
        if is_wrong and match.tensor in seen.right and not match.tensor.is_distinctive:
            # With the tensor right elsewhere, this may be short tensors among padding.
            is_wrong = _is_wrong(match, rivals + _short_matches(match, short_forms, image, layout), footings)
        if is_wrong:
            seen.wrong.setdefault(match.tensor, []).append(match)
    return seen


def _is_right(match: Match, rivals: Iterable[Match], footings: dict[Match, _Footing]) -> bool:
    footing = footings[match]
    if footing is _Footing.NONE and match.tensor.nonzero_bytes < _SPARSE:
        return False
    return not any(rival.tensor is match.tensor and footings[rival] >= footing for rival in rivals)


def _is_wrong(match: Match, rivals: Sequence[Match], footings: dict[Match, _Footing]) -> bool:
    """`rivals` are tensors in the right order that share bytes with this one in the wrong order."""
    footing = footings[match]
    if footing is _Footing.NONE and not match.tensor.is_distinctive:
        return not rivals and match.tensor.nonzero_bytes >= _SPARSE
    as_likely = [rival for rival in rivals if footings.get(rival, footing) >= footing or rival.span == match.span]
    return not _is_explained(match, as_likely)


def _is_explained(match: Match, others: Iterable[Match]) -> bool:
    """Whether each of its bytes is zero or belongs to one of the others."""
    reached, end = match.core
    for start, stop in sorted(other.core for other in others):
        if start > reached and any(match.form.read(reached - match.start, start - match.start)):
            return False
        reached = max(reached, stop)
    return reached >= end


def _footings(matches: Sequence[Match], layout: Layout) -> dict[Match, _Footing]:
    footings = {match: _footing(match, layout) for match in matches}
    if not any(match.tensor.is_distinctive and footings[match] is _Footing.NONE for match in matches):
        return footings
    # This file does not align its tensors, so alignment says nothing. It packs them: one starts where another ends.
    starts = set(layout.starts)
    for match in sorted(matches, key=lambda match: match.start):
        footings[match] = _Footing.DECLARED if match.start in starts else _Footing.NONE
        if match.start in starts or match.tensor.is_distinctive:
            starts.add(match.span[1])
    return footings


def _footing(match: Match, layout: Layout) -> _Footing:
    if match.start in layout.starts:
        return _Footing.DECLARED
    address = layout.address(match.start)
    if address % match.form.width == 0:
        return _Footing.ALIGNED
    return _Footing.WORD_ALIGNED if address % 4 == 0 else _Footing.NONE


def _without_parts_of_others(matches: Sequence[Match], expected: Order) -> list[Match]:
    """`[1, 2, 3, 4]` is also in `[0, 1, ..., 511]`, and is no copy of the shorter tensor there."""
    places = Counter(tensor for tensor, _ in {(match.tensor, match.core) for match in matches})
    certain = _Overlaps(match for match in matches if match.tensor.is_distinctive or places[match.tensor] == 1)

    def is_part(match: Match) -> bool:
        # Zeros at the ends of a right copy are its own, while those of a reversed one may be anybody's padding.
        extent = attrgetter("span" if match.form.order == expected else "core")
        start, stop = extent(match)
        longer = (extent(other) for other in certain.of(match) if other.core != match.core)
        return any(first <= start and stop <= last for first, last in longer)

    return [match for match in matches if not is_part(match)]


def _short_matches(match: Match, forms: Iterable[Form], image: Image, layout: Layout) -> list[Match]:
    """Short tensors that stand right and aligned at either end of `match`."""
    found: list[Match] = []
    for form in forms:
        data = form.read(0, form.tensor.size)
        for byte in (match.core[0], match.core[1] - 1):
            starts = range(max(byte - ALWAYS_COUNTS, 0), byte + 1)
            there = (Match(form, start) for start in starts if image[start : start + len(data)] == data)
            found += (each for each in there if each.core[1] > byte and _footing(each, layout) >= _Footing.ALIGNED)
    return found


class _Overlaps:
    """Matches by place, to find those that share bytes other than zeros at their ends."""

    def __init__(self, matches: Iterable[Match]) -> None:
        self.matches = sorted(matches, key=lambda match: match.core)
        self._starts = [match.core[0] for match in self.matches]
        self._reach = list(accumulate((match.core[1] for match in self.matches), max))

    def of(self, match: Match) -> list[Match]:
        start, stop = match.core
        near = self.matches[bisect_right(self._reach, start) : bisect_left(self._starts, stop)]
        return [other for other in near if other.core[1] > start]
