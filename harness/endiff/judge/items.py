"""A cell's evidence is one list of items. Its verdict is a function of that list, and is decided only here."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from endiff.judge.result import Cell, Failure, Finding, Verdict
from endiff.values.document import Constant

_MOST_NOTES = 50


class Outcome(Enum):
    FAILED = auto()  # a signal, a failed link or run, or a refusal of what another host accepts
    WRONG = auto()
    DISPUTED = auto()
    RIGHT = auto()
    AGREED = auto()
    # The rest are unjudged, each with a reason.
    BROKEN = auto()  # endiff could not run a step to its end or decode it, or every host rejects it
    NOT_RUN = auto()  # the toolchain lacks what a step needs
    UNSEEN = auto()  # could hide a fault: an unread blob, or a tensor that had to be followed and was not
    NOTED = auto()  # changes no verdict


class Item(NamedTuple):
    outcome: Outcome
    step: int | None = None  # whose output, diagnostics or status this is
    reason: str = ""
    compared: int = 0  # elements
    shows_swap: bool = False
    finding: Finding | None = None
    constant: Constant | None = None  # in that step's output
    origin: Hashable = None  # what it was compared with; the same in every host's items
    by_bytes: bool = False  # it was followed from the source by its bytes alone
    status: str = ""  # of a step that ended the pipeline
    bad_input: bool = False


# The verdict is that of the first outcome here that the list holds.
_VERDICTS = {
    Outcome.FAILED: Verdict.FAILED,
    Outcome.WRONG: Verdict.WRONG,
    Outcome.DISPUTED: Verdict.DIFFERS,
    Outcome.BROKEN: Verdict.ERROR,
    Outcome.NOT_RUN: Verdict.SKIPPED,
    Outcome.UNSEEN: Verdict.BLIND,
}
_NOTHING_TELLING = Item(Outcome.UNSEEN, reason="nothing that was compared would change under a swap")


def deciding_item(items: Sequence[Item]) -> Item | None:
    """The item that gives the cell its verdict; None for a pass."""
    first = {item.outcome: item for item in reversed(items)}
    for outcome in _VERDICTS:
        if outcome in first:
            return first[outcome]
    earned = any(item.shows_swap and item.outcome in (Outcome.RIGHT, Outcome.AGREED) for item in items)
    return None if earned else _NOTHING_TELLING


def judged(blank: Cell, items: Sequence[Item], findings: Sequence[Finding]) -> Cell:
    """`findings` are those of the items, with each fault once."""
    cell = replace(
        blank, verdict=Verdict.PASS, compared=_compared(items), unjudged=_notes(items), findings=tuple(findings)
    )
    deciding = deciding_item(items)
    if deciding is None:
        return cell
    verdict = _VERDICTS[deciding.outcome]
    cell = replace(cell, verdict=verdict, reason=deciding.reason, bad_input=deciding.bad_input)
    if verdict.is_fault:
        step = deciding.step if deciding.status else _first_step(items, deciding.outcome)
        return replace(cell, failure=Failure(verdict, step, deciding.status), incomplete=_trouble(items))
    if deciding.status:
        return replace(cell, failure=Failure(verdict, deciding.step, deciding.status))
    return replace(cell, reason=_trouble(items)) if verdict is Verdict.ERROR else cell


def _first_step(items: Sequence[Item], outcome: Outcome) -> int:
    return min(item.finding.step or 1 for item in items if item.outcome is outcome and item.finding)


def _compared(items: Sequence[Item]) -> int:
    """The most elements that any one step had compared: a constant that passes through three is still one."""
    counts = {(item.step, item.constant or at): item.compared for at, item in enumerate(items) if item.compared}
    by_step: dict[int | None, int] = {}
    for (step, _), count in counts.items():
        by_step[step] = by_step.get(step, 0) + count
    return max(by_step.values(), default=0)


def _notes(items: Sequence[Item]) -> tuple[str, ...]:
    notes = list(dict.fromkeys(item.reason for item in items if item.outcome in (Outcome.UNSEEN, Outcome.NOTED)))
    if len(notes) > _MOST_NOTES:
        return (*notes[:_MOST_NOTES], f"and {len(notes) - _MOST_NOTES} more")
    return tuple(notes)


def _trouble(items: Sequence[Item]) -> str:
    """What kept endiff from judging part of the cell. A step that every host rejects has been judged as that."""
    reasons = list(dict.fromkeys(item.reason for item in items if item.outcome is Outcome.BROKEN and not item.status))
    if len(reasons) > 1:
        return f"{reasons[0]} (and {len(reasons) - 1} more)"
    return reasons[0] if reasons else ""
