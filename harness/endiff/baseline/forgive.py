"""Forgive the failures that a known-bugs file holds, and no others."""

from collections.abc import Sequence

from endiff.baseline.recorded import matches
from endiff.config.known_bugs import TO, KnownBug
from endiff.judge.result import Cell, Verdict
from endiff.judge.verdicts import forgive, mark_fixed, withdraw_forgiveness
from endiff.platforms import HOSTS


def covers(bug: KnownBug, cell: Cell) -> bool:
    """Whether an entry for the cell's file records a fault of this cell."""
    # An entry for a whole file was written for the file's own cases, and says nothing of those that a mode adds.
    is_for_case = bool(bug.pipeline) or not (cell.sharpens or cell.entry)
    return bug.verdict != "lost" and is_for_case and names_cell(bug, cell, cell.mlir)


def names_cell(bug: KnownBug, cell: Cell, mlir: int | None) -> bool:
    """Whether the entry's pipelines, hosts, targets and releases include the cell's."""

    def is_cell(pattern: list[str]) -> bool:
        pairs = zip(pattern, cell.hosts, strict=False)
        return len(pattern) == len(cell.hosts) and all(name in (host, HOSTS[host].order) for name, host in pairs)

    return (
        mlir in bug.mlir
        and (not bug.pipeline or cell.pipeline in bug.pipeline)
        and (not bug.targets or cell.target in bug.targets)
        and any(is_cell(pattern.split(TO)) for pattern in bug.hosts)
    )


def with_known_bugs(cell: Cell, bugs_of_file: Sequence[KnownBug]) -> Cell:
    bugs = [bug for bug in bugs_of_file if covers(bug, cell)]
    if not bugs or cell.verdict in (Verdict.SKIPPED, Verdict.ERROR):
        return cell
    if cell.failure is None:
        return mark_fixed(cell)
    if bug := next((bug for bug in bugs if matches(bug, cell)), None):
        return forgive(cell, "known-bugs", " ".join(filter(None, (bug.reason, bug.link))))
    note = "it has a known-bugs entry, but fails in another way than that says"
    return withdraw_forgiveness(cell, note)


forgiven = forgive
