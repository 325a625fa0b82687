"""The one place that gives a cell its verdict: from its items, and afterwards from what forgives it."""

from collections.abc import Sequence
from dataclasses import replace

from endiff.judge.items import Item, Outcome
from endiff.judge.result import Cell, Failure, Finding, Verdict

_MOST_NOTES = 50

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


def _deciding_item(items: Sequence[Item]) -> Item | None:
    """The item that gives the cell its verdict; None for a pass."""
    first = {item.outcome: item for item in reversed(items)}
    for outcome in _VERDICTS:
        if outcome in first:
            return first[outcome]
    earned = any(item.shows_swap and item.outcome in (Outcome.RIGHT, Outcome.AGREED) for item in items)
    return None if earned else _NOTHING_TELLING


def decide(blank: Cell, items: Sequence[Item], findings: Sequence[Finding]) -> Cell:
    """`findings` are those of the items, with each fault once."""
    cell = replace(
        blank, verdict=Verdict.PASS, compared=_count_compared(items), unjudged=_notes(items), findings=tuple(findings)
    )
    deciding = _deciding_item(items)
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


def forgive(cell: Cell, by: str, note: str) -> Cell:
    """A cell that was judged only in part cannot be forgiven, since the rest may hide another fault."""
    if cell.incomplete:
        return replace(cell, verdict=Verdict.ERROR, reason=cell.incomplete)
    return replace(cell, verdict=Verdict.KNOWN, forgiven_by=by, note=note)


def withdraw_forgiveness(cell: Cell, note: str) -> Cell:
    """The cell, failing as it did before anything forgave it."""
    assert cell.failure
    return replace(cell, verdict=cell.failure.verdict, forgiven_by="", note=note)


def mark_fixed(cell: Cell) -> Cell:
    """For a cell that a known-bugs entry lists, and that has no failure."""
    return replace(cell, verdict=Verdict.FIXED, reason="this is listed as a known bug, but no longer fails")


def overlook_stale_entry(cell: Cell) -> Cell:
    """For a cell that was `fixed` before the change under test, which is then not to blame for the entry."""
    return replace(cell, verdict=Verdict.PASS, note=cell.reason, reason="")


def skip_bad_input(cell: Cell) -> Cell:
    """For input that endiff made up, and which no host need accept."""
    return replace(cell, verdict=Verdict.SKIPPED, failure=None, bad_input=False) if cell.bad_input else cell


def _first_step(items: Sequence[Item], outcome: Outcome) -> int:
    return min(item.finding.step or 1 for item in items if item.outcome is outcome and item.finding)


def _count_compared(items: Sequence[Item]) -> int:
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
