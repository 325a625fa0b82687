"""Find the edits that a tool takes. Some constants are shapes or permutations, and nothing but the tool knows which."""

from collections import deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import groupby

from endiff.sharpen.edits import Edit, apply_edits

MOST_TRIES = 100  # for one part and one step


@dataclass(frozen=True)
class Try:
    text: bytes
    steps: int | None = None  # how many to run, if not all


# It yields a try, and is sent the number of the step that refused the text, or 0.
Fitting = Generator[Try, int, list[Edit]]


def accepted_edits(text: bytes, edits: Sequence[Edit]) -> Fitting:
    """The search stops each try after the step that refused, since the later ones can cost far more."""
    accepted, searched = list(edits), 0
    while accepted and (step := (yield Try(apply_edits(text, accepted)))) > searched:
        accepted, searched = (yield from _by_parts(text, accepted, step)), step
    return accepted


def _by_parts(text: bytes, refused: list[Edit], step: int) -> Fitting:
    """Each part of a split input is tried by itself."""
    parts = [list(group) for _, group in groupby(refused, lambda edit: edit.part.start)]
    accepted = []
    for own in parts:
        if len(parts) > 1 and not (yield Try(apply_edits(text, own), step)):
            accepted += own
        elif len(own) > 1 and not (yield Try(apply_edits(text, (), also=[own[0].part]), step)):
            accepted += yield from _by_halves(text, own, step)
    return accepted


def _by_halves(text: bytes, refused: list[Edit], step: int) -> Fitting:
    accepted: list[Edit] = []
    waiting = deque(_halves(refused))
    for _ in range(MOST_TRIES):
        if not waiting:
            break
        group = waiting.popleft()
        if not (yield Try(apply_edits(text, [*accepted, *group]), step)):
            accepted += group
        elif len(group) > 1:
            waiting += _halves(group)
    return accepted


def _halves(edits: list[Edit]) -> tuple[list[Edit], list[Edit]]:
    return edits[: len(edits) // 2], edits[len(edits) // 2 :]
