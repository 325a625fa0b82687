"""Which matches of a long tensor are the tensor itself, and which are other data that happens to read like it."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import accumulate
from operator import attrgetter

from endiff.audit.forms import StoredForm
from endiff.audit.layout import FileBytes, Layout
from endiff.audit.search import Match
from endiff.audit.tensors import ALWAYS_COUNTS

_SPARSE = 4  # a tensor with fewer bytes that are not zero can turn up in any padding
_FEW = 16  # and one with fewer than these, in a program's own tables
_PADDING = 1 << 16  # bytes, at most


class _StartEvidence(IntEnum):
    """How much speaks for a tensor starting at some offset."""

    NONE = 0
    WORD_ALIGNED = 1  # to 4 bytes, which is all that some targets give to wider elements
    ALIGNED = 2
    DECLARED = 3  # the file, a section or a symbol starts there


def settle(matches: Sequence[Match], layout: Layout, contents: FileBytes, short: Sequence[StoredForm]) -> list[Match]:
    """The matches that are copies of their tensors. `short` are the right forms of the short tensors."""
    evidence = _evidence_by_match(matches, layout)
    own = _without_parts_of_others(matches)
    as_expected = _Overlaps(match for match in own if match.form.is_right)
    as_reversed = _Overlaps(match for match in own if not match.form.is_right)
    settled = [match for match in as_expected.matches if _is_right(match, as_reversed.of(match), evidence)]
    right = {match.tensor for match in settled}
    everything = _Overlaps(own)
    for match in as_reversed.matches:
        rivals, is_right_too = as_expected.of(match), match.tensor in right
        is_wrong = _is_wrong(match, rivals, evidence)
        if is_wrong and not match.tensor.is_distinctive:
            is_declared = match.start in layout.starts
            if match.form.regroup:
                # Small integers in the wrong width are the right ones a few bytes on, or narrower ones among zeros.
                is_wrong = not is_right_too and (is_declared or not rivals)
            elif is_right_too:
                # With the tensor right elsewhere, this may be short tensors among padding.
                is_wrong = _is_wrong(match, rivals + _short_matches(match, short, contents, layout), evidence)
            if match.tensor.nonzero_bytes < (_FEW if is_right_too or match.form.regroup else _SPARSE):
                is_wrong = is_wrong and (is_declared or _is_beside_tensor(match, everything, contents))
        if is_wrong:
            settled.append(match)
    return settled


def _is_beside_tensor(match: Match, others: "_Overlaps", contents: FileBytes) -> bool:
    """Whether only zeros part it from another match, or from an end of the file."""
    start, stop = match.core
    before, after = contents[max(start - _PADDING, 0) : start], contents[stop : stop + _PADDING]
    previous = start - (len(before) - len(before.rstrip(b"\0"))) - 1
    following = stop + len(after) - len(after.lstrip(b"\0"))
    if previous < 0 or following == len(contents):
        return True
    neighbours = (*others.between(previous, previous + 1), *others.between(following, following + 1))
    return any(other.tensor.is_distinctive or other.tensor.nonzero_bytes >= _SPARSE for other in neighbours)


def is_packed(matches: Iterable[Match], layout: Layout) -> bool:
    """Whether the file does not align its tensors, so that alignment says nothing."""
    distinctive = (match for match in matches if match.tensor.is_distinctive)
    return any(_start_evidence(match, layout) is _StartEvidence.NONE for match in distinctive)


def _is_right(match: Match, rivals: Iterable[Match], evidence: dict[Match, _StartEvidence]) -> bool:
    strength = evidence[match]
    if strength is _StartEvidence.NONE and match.tensor.nonzero_bytes < _SPARSE:
        return False
    own = [rival for rival in rivals if rival.tensor is match.tensor]
    return not any(evidence[rival] > strength or _is_tie(rival, evidence[rival], strength) for rival in own)


def _is_tie(rival: Match, its_strength: _StartEvidence, strength: _StartEvidence) -> bool:
    """A swap of the wrong width is rare, so it needs more to speak for it than the right reading has."""
    return its_strength == strength and not rival.form.regroup


def _is_wrong(match: Match, rivals: Sequence[Match], evidence: dict[Match, _StartEvidence]) -> bool:
    """`rivals` are tensors in the right order that share bytes with this one in the wrong order."""
    strength = evidence[match]
    if strength is _StartEvidence.NONE and not match.tensor.is_distinctive:
        return not rivals and match.tensor.nonzero_bytes >= _SPARSE
    as_likely = [rival for rival in rivals if evidence.get(rival, strength) >= strength or rival.span == match.span]
    return not _is_explained(match, as_likely)


def _is_explained(match: Match, others: Iterable[Match]) -> bool:
    """Whether each of its bytes is zero or belongs to one of the others."""
    reached, end = match.core
    for start, stop in sorted(other.core for other in others):
        if start > reached and any(match.form.read(reached - match.start, start - match.start)):
            return False
        reached = max(reached, stop)
    return reached >= end


def _evidence_by_match(matches: Sequence[Match], layout: Layout) -> dict[Match, _StartEvidence]:
    evidence = {match: _start_evidence(match, layout) for match in matches}
    if not is_packed(matches, layout):
        return evidence
    # In a packed file, one tensor starts where another ends.
    starts = set(layout.starts)
    for match in sorted(matches, key=lambda match: match.start):
        evidence[match] = _StartEvidence.DECLARED if match.start in starts else _StartEvidence.NONE
        if match.start in starts or match.tensor.is_distinctive:
            starts.add(match.span[1])
    return evidence


def _start_evidence(match: Match, layout: Layout) -> _StartEvidence:
    if match.start in layout.starts:
        return _StartEvidence.DECLARED
    address = layout.address(match.start)
    if address % match.form.width == 0:
        return _StartEvidence.ALIGNED
    return _StartEvidence.WORD_ALIGNED if address % 4 == 0 else _StartEvidence.NONE


def _without_parts_of_others(matches: Sequence[Match]) -> list[Match]:
    """`[1, 2, 3, 4]` is also in `[0, 1, ..., 511]`, and is no copy of the shorter tensor there."""
    distinct = {(match.tensor, match.core) for match in matches}
    places = Counter(tensor for tensor, _ in distinct)
    certain = _Overlaps(match for match in matches if match.tensor.is_distinctive or places[match.tensor] == 1)

    def is_part(match: Match) -> bool:
        # Zeros at the ends of a right copy are its own, while those of a reversed one may be anybody's padding.
        extent = attrgetter("span" if match.form.is_right else "core")
        start, stop = extent(match)
        longer = (extent(other) for other in certain.of(match) if other.core != match.core)
        return any(first <= start and stop <= last for first, last in longer)

    return [match for match in matches if not is_part(match)]


def _short_matches(match: Match, forms: Iterable[StoredForm], contents: FileBytes, layout: Layout) -> list[Match]:
    """Short tensors that stand right and aligned at either end of `match`."""
    found: list[Match] = []
    for form in forms:
        data = form.read(0, form.tensor.size)
        for byte in (match.core[0], match.core[1] - 1):
            starts = range(max(byte - ALWAYS_COUNTS, 0), byte + 1)
            there = (Match(form, start) for start in starts if contents[start : start + len(data)] == data)
            found += (
                each
                for each in there
                if each.core[1] > byte and _start_evidence(each, layout) >= _StartEvidence.ALIGNED
            )
    return found


class _Overlaps:
    """Matches by place, to find those that share bytes other than zeros at their ends."""

    def __init__(self, matches: Iterable[Match]) -> None:
        self.matches = sorted(matches, key=lambda match: match.core)
        self._starts = [match.core[0] for match in self.matches]
        self._reach = list(accumulate((match.core[1] for match in self.matches), max))

    def of(self, match: Match) -> list[Match]:
        return self.between(*match.core)

    def between(self, start: int, stop: int) -> list[Match]:
        near = self.matches[bisect_right(self._reach, start) : bisect_left(self._starts, stop)]
        return [other for other in near if other.core[1] > start]
