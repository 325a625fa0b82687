"""Find the edits that a tool takes. Some constants are shapes or permutations, and nothing but the tool knows which."""

from collections import deque
from collections.abc import Generator, Sequence
from itertools import groupby

from endiff.sharpen.edits import Edit, edited

MOST_TRIES = 100  # for one part

# It yields a text, and is sent whether the tools took it.
Fitting = Generator[bytes, bool, list[Edit]]


def accepted_edits(text: bytes, edits: Sequence[Edit]) -> Fitting:
    """All at once if they can be. Otherwise each part of a split input is tried by itself."""
    if not edits or (yield edited(text, edits)):
        return list(edits)
    parts = [list(group) for _, group in groupby(edits, lambda edit: edit.part.start)]
    accepted = []
    for own in parts:
        if len(parts) > 1 and (yield edited(text, own)):
            accepted += own
        elif len(own) > 1 and (yield edited(text, (), also=[own[0].part])):
            accepted += yield from _by_halves(text, own)
    return accepted


def _by_halves(text: bytes, refused: list[Edit]) -> Fitting:
    accepted: list[Edit] = []
    waiting = deque(_halves(refused))
    for _ in range(MOST_TRIES):
        if not waiting:
            break
        group = waiting.popleft()
        if (yield edited(text, [*accepted, *group])):
            accepted += group
        elif len(group) > 1:
            waiting += _halves(group)
    return accepted


def _halves(edits: list[Edit]) -> tuple[list[Edit], list[Edit]]:
    return edits[: len(edits) // 2], edits[len(edits) // 2 :]
