"""Whether a failure is one that was recorded earlier, in a baseline or a known-bugs entry.

A record may know a finding by an `Alias`: 0.1.0 as the last step shows it, where the judge now sees it at the first,
and 0.2.0 under a digest of less. It then forgives the same wrong values, and no others.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from endiff.config.known_bugs import KnownBug, KnownFinding
from endiff.judge.case_judge import MARKED_PEER_DISAGREES
from endiff.judge.compare import NO_CONSTANT
from endiff.judge.findings import alias_of
from endiff.judge.peers import REST_OF_OUTPUT
from endiff.judge.result import Alias, Basis, Cell, Failure, Finding, Verdict, place_of

_DESCRIBING = ("digest", "kind", "index", "expected", "actual")


def holds(before: Cell, cell: Cell) -> bool:
    """Whether a baseline's cell has all that is wrong with this one. Some of its findings may have gone."""
    is_same_output = bool(cell.output_digest) and cell.output_digest == before.output_digest
    if not before.failure and cell.forgiven_by == "XFAIL":
        return _was_passed_for_a_marker(before, cell, is_same_output)
    if not cell.failure or not before.failure or (cell.failure.verdict is Verdict.ERROR and not cell.bad_input):
        return False
    if (cell.failure.status or before.failure.status) and cell.failure != before.failure:
        return False
    by_alias = all(finding.basis is None for finding in before.findings)  # the first release wrote no basis
    if cell.failure.verdict != before.failure.verdict and not (by_alias and _was_a_dispute(before.failure, cell)):
        return False
    recorded = Counter((finding.place, finding.digest, finding.step) for finding in before.findings)
    for finding in _seen_by_first_release(cell.findings) if by_alias else cell.findings:
        names = _names(finding, by_alias, by_released=True, may_be_partial=is_same_output)
        keys = ((place_of(name.constant), name.digest, name.step) for name in names)
        key = next((key for key in keys if recorded[key]), None)
        if key is None:
            return False
        recorded[key] -= 1
    return True


def matches(bug: KnownBug, cell: Cell, by_alias: bool = True) -> bool:
    """Whether the entry says just how the cell fails."""
    findings: Sequence[Finding] = cell.findings
    if by_alias and len(bug.findings) < len(findings):
        findings = _seen_by_first_release(findings)
    if not cell.failure or len(bug.findings) != len(findings):
        return False
    recorded = Failure(Verdict(bug.verdict), bug.step, bug.status)
    if recorded != cell.failure and not (by_alias and _is_seen_from_the_end(recorded, cell)):
        return False
    return _all_paired(bug, findings, by_alias)


def _was_passed_for_a_marker(before: Cell, cell: Cell, is_same_output: bool) -> bool:
    """Both releases passed a host that disagreed only with one marked XFAIL. The first kept no digest of output."""
    if before.output_digest:
        return is_same_output and any(note.endswith("counts against it alone") for note in before.unjudged)
    return before.verdict is Verdict.PASS and cell.note.endswith(MARKED_PEER_DISAGREES)


def _seen_by_first_release(findings: Sequence[Finding]) -> Sequence[Finding]:
    """It knew a constant that one host lacks only by its line, in the finding for the rest of the output."""
    if not any(finding.constant == REST_OF_OUTPUT for finding in findings):
        return findings
    return [finding for finding in findings if NO_CONSTANT not in (finding.expected, finding.actual)]


def _names(finding: Finding, by_alias: bool, by_released: bool, may_be_partial: bool = False) -> list[Alias]:
    """A digest that leaves differences out will do only where the output is shown to be the one that was recorded."""
    names = [alias_of(finding)]
    if by_released and finding.released:
        names.append(replace(finding.released, step=finding.step))
    if by_alias and finding.alias:
        names.append(finding.alias)
    return [name for name in names if may_be_partial or not name.is_partial]


def _was_a_dispute(recorded: Failure, cell: Cell) -> bool:
    """Whether the cell is `wrong` for values that the last step alone shows as a difference between hosts."""
    if recorded.verdict is not Verdict.DIFFERS or not cell.failure or cell.failure.verdict is not Verdict.WRONG:
        return False
    return all((finding.alias or finding).basis is Basis.PEER for finding in cell.findings)


def _is_seen_from_the_end(recorded: Failure, cell: Cell) -> bool:
    assert cell.failure
    if recorded.status or cell.failure.status:
        return False
    if recorded.verdict != cell.failure.verdict and not _was_a_dispute(recorded, cell):
        return False
    return any((finding.alias or finding).step == recorded.step for finding in cell.findings)


def _all_paired(bug: KnownBug, findings: Sequence[Finding], by_alias: bool) -> bool:
    """Whether each finding of the entry is another one of the cell's."""
    waiting: dict[tuple[str, str | None], list[tuple[int, Alias]]] = defaultdict(list)
    for at, finding in reversed(list(enumerate(findings))):
        for name in _names(finding, by_alias, by_released=by_alias):
            waiting[place_of(name.constant), None if bug.varies else name.digest].append((at, name))
    taken: set[int] = set()
    for known in bug.findings:
        candidates = waiting[place_of(known.constant), None if bug.varies else known.digest]
        while candidates and candidates[-1][0] in taken:
            candidates.pop()
        fitting = (at for at, name in reversed(candidates) if at not in taken and (bug.varies or _fits(known, name)))
        found = next(fitting, None)
        if found is None:
            return False
        taken.add(found)
    return True


def _fits(known: KnownFinding, name: Alias) -> bool:
    return all(getattr(known, field) in (None, getattr(name, field)) for field in _DESCRIBING)
