"""Whether a failure is one that was recorded earlier, in a baseline or a known-bugs entry."""

from collections import Counter

from endiff.judge.result import Cell, Verdict


def holds(before: Cell, cell: Cell) -> bool:
    """Whether a baseline's cell has all that is wrong with this one. Some of its findings may have gone."""
    if not cell.failure or not before.failure or (cell.failure.verdict is Verdict.ERROR and not cell.bad_input):
        return False
    now, then = (Counter((f.place, f.digest, f.step) for f in each.findings) for each in (cell, before))
    if cell.failure.status or before.failure.status:
        return cell.failure == before.failure and now <= then
    return cell.failure.verdict == before.failure.verdict and now <= then
