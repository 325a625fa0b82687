"""Bring a known-bugs file up to date with a run. An entry keeps its reason, its link and its place."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from endiff.baseline.forgive import covers
from endiff.baseline.recorded import matches
from endiff.config.known_bugs import TO, KnownBug, KnownBugs, KnownFinding
from endiff.config.known_bugs_text import Edit, Entry, edit_entries, plain_text
from endiff.config.yamlfile import load_text
from endiff.errors import EndiffError, UsageError
from endiff.judge.result import Cell, Verdict, place_of
from endiff.platforms import HOSTS

_AXES = ("pipeline", "hosts", "targets", "mlir")
_LONGEST_VALUE = 60  # a longer one is left to the digest

AxisPoint = tuple[Any, ...]  # one value on each axis; None stands for any


@dataclass
class _EditedBug:
    bug: KnownBug
    points: set[AxisPoint]  # where it applies from now on
    successors: list["_EditedBug"] = field(default_factory=list)  # for its cells that now fail in another way

    def points_of(self, cell: Cell) -> set[AxisPoint]:
        return {point for point in self.points if covers(_at(self.bug, [point]), cell)}


@dataclass(frozen=True)
class Recorded:
    """What was done for one cell."""

    action: str  # "added", "updated" or "removed"
    cell: Cell
    bug: KnownBug


def update_known_bugs(
    raw: str, file: Path, cells: Iterable[Cell], reason: str, link: str, by_order: bool
) -> tuple[str, list[Recorded]]:
    """`raw` is the file's text, with its own line ends."""
    bugs = load_text(plain_text(raw), KnownBugs, str(file), file.absolute().parent).bugs
    old = [_EditedBug(bug, _points(bug)) for bug in bugs]
    judged = list(filter(_can_be_recorded, cells))
    paths = {cell.id: Path(cell.path).resolve() for cell in judged}
    by_file: dict[Path, list[_EditedBug]] = {}
    for entry in old:
        by_file.setdefault(entry.bug.case.resolve(), []).append(entry)
    recorded = []
    for cell in judged:
        entries = by_file.get(paths[cell.id], [])
        _drop_outdated_points(entries, cell)
        if not cell.failure:
            recorded += [Recorded("removed", cell, entry.bug) for entry in entries if covers(entry.bug, cell)]

    new: list[_EditedBug] = []
    named_by_order = _find_alike_by_order(judged) if by_order else set()
    for cell in (cell for cell in judged if cell.failure):
        siblings = by_file.setdefault(paths[cell.id], [])
        if any(entry.points_of(cell) and matches(entry.bug, cell, by_alias=False) for entry in siblings):
            continue
        earlier = next((entry for entry in siblings if covers(entry.bug, cell)), None)
        entry_for_cell = _entry_for(cell, paths[cell.id], siblings, earlier, reason, link)
        if entry_for_cell is None:
            continue
        if not any(entry is entry_for_cell for entry in siblings):
            siblings.append(entry_for_cell)
            (earlier.successors if earlier and any(earlier is entry for entry in old) else new).append(entry_for_cell)
        entry_for_cell.points.add(_point(cell, by_order=cell.id in named_by_order))
        recorded.append(Recorded("updated" if earlier else "added", cell, entry_for_cell.bug))
    return _rewrite(raw, file, old, new), recorded


def _entry_for(
    cell: Cell, path: Path, siblings: Sequence[_EditedBug], earlier: _EditedBug | None, reason: str, link: str
) -> _EditedBug | None:
    """One of the file's that says just how the cell fails, or else a new one. None if something else forgives it."""
    why = _explain(earlier.bug, cell, reason, link) if earlier else (reason, link)
    for entry in siblings:
        if matches(entry.bug, cell, by_alias=False) and (not earlier or (entry.bug.reason, entry.bug.link) == why):
            return entry
    if not earlier and cell.verdict is Verdict.KNOWN:
        return None
    bug = _new_bug(cell, path, *why)
    return _EditedBug(bug.model_copy(update={"varies": True}) if earlier and earlier.bug.varies else bug, set())


def _explain(bug: KnownBug, cell: Cell, reason: str, link: str) -> tuple[str, str]:
    """The reason and link for a cell that no longer fails as its entry says. The entry's own explain nothing new."""
    assert cell.failure
    if matches(bug, cell):
        return bug.reason, bug.link
    had = Counter(place_of(finding.constant) for finding in bug.findings)
    unexplained = []
    for finding in cell.findings:
        had[finding.place] -= 1
        if had[finding.place] < 0:
            unexplained.append(finding.constant)
    if cell.failure.status != bug.status or (not cell.findings and cell.failure.verdict != bug.verdict):
        unexplained.append(cell.failure.status or str(cell.failure.verdict))
    if not unexplained:
        return bug.reason, bug.link
    names = ", ".join(unexplained)
    if not reason and not link:
        raise UsageError(
            f"{cell.id} has a new fault ({names}), which needs a reason of its own", "Give --reason or --link."
        )
    if len(unexplained) >= len(cell.findings) + bool(cell.failure.status):  # nothing is left of the old fault
        return reason, link
    return " ".join(filter(None, (bug.reason, f"{names}:", reason, link))), bug.link


def _can_be_recorded(cell: Cell) -> bool:
    ran_to_its_end = cell.verdict not in (Verdict.SKIPPED, Verdict.ERROR) and not cell.incomplete
    return bool(cell.mlir) and ran_to_its_end and cell.forgiven_by != "XFAIL"


def _drop_outdated_points(entries: Iterable[_EditedBug], cell: Cell) -> None:
    """An entry stops speaking for a cell that now passes, or fails in another way."""
    for entry in entries:
        if covers(entry.bug, cell) and not matches(entry.bug, cell, by_alias=False):
            entry.points -= entry.points_of(cell)


def _find_alike_by_order(cells: Iterable[Cell]) -> set[str]:
    """The ids of those for which `big` or `little` may stand: all hosts of that order that ran ended alike."""
    groups: dict[object, list[Cell]] = {}
    for cell in cells:
        groups.setdefault((cell.case, _point(cell, by_order=True)), []).append(cell)
    return {cell.id for group in groups.values() if len(set(map(_ending, group))) == 1 for cell in group}


def _points(bug: KnownBug) -> set[AxisPoint]:
    return set(product(*(getattr(bug, axis) or [None] for axis in _AXES)))


def _point(cell: Cell, by_order: bool) -> AxisPoint:
    return (
        cell.pipeline,
        TO.join(HOSTS[host].order if by_order else host for host in cell.hosts),
        cell.target,
        cell.mlir,
    )


def _ending(cell: Cell) -> object:
    return cell.failure, *((finding.place, finding.digest) for finding in cell.findings)


def _at(bug: KnownBug, points: Sequence[AxisPoint]) -> KnownBug:
    """The entry for all combinations of the points' values."""
    values = (tuple(sorted(set(column) - {None})) for column in zip(*points, strict=True))
    return bug.model_copy(update=dict(zip(_AXES, values, strict=True)))


def _new_bug(cell: Cell, path: Path, reason: str, link: str) -> KnownBug:
    assert cell.failure
    if not reason and not link:
        raise UsageError(f"{cell.id} fails, and its entry needs a reason", "Give --reason or --link.")
    findings = []
    for finding in cell.findings:
        short = not finding.is_text and len(finding.expected + finding.actual) <= _LONGEST_VALUE
        shown = {"index": finding.index, "expected": finding.expected, "actual": finding.actual} if short else {}
        findings.append(KnownFinding(constant=finding.constant, kind=finding.kind, digest=finding.digest, **shown))  # type: ignore[arg-type]
    failure = {"verdict": str(cell.failure.verdict), "step": cell.failure.step, "status": cell.failure.status}
    where = {
        "case": path,
        **{axis: [value] for axis, value in zip(_AXES, _point(cell, by_order=False), strict=True) if value},
    }
    return KnownBug.model_validate({**where, **failure, "findings": findings, "reason": reason, "link": link})


def _boxes(points: set[AxisPoint]) -> list[list[AxisPoint]]:
    """Few groups of points, each of which is all the combinations of its values."""
    boxes = [[point] for point in sorted(points, key=repr)]
    for axis in reversed(range(len(_AXES))):
        joined: dict[object, list[AxisPoint]] = {}
        for box in boxes:
            others = tuple(frozenset(column) for at, column in enumerate(zip(*box, strict=True)) if at != axis)
            joined.setdefault((others, box[0][axis] is None), []).extend(box)
        boxes = list(joined.values())
    return boxes


def _as_entry(bug: KnownBug, folder: Path, whole: bool = False) -> Entry:
    """The keys that the file needs or, if `whole`, also those that have their default."""
    keys = bug.model_dump(mode="json", exclude_defaults=True)
    keys["case"] = os.path.relpath(bug.case.resolve(), folder)
    return bug.model_dump(mode="json") | keys if whole else keys


def _split(entries: Iterable[_EditedBug]) -> list[KnownBug]:
    return [_at(entry.bug, box) for entry in entries for box in _boxes(entry.points)]


def _rewrite(raw: str, file: Path, old: list[_EditedBug], new: list[_EditedBug]) -> str:
    folder = file.absolute().parent.resolve()
    edits = {}
    for number, entry in enumerate(old):
        if entry.points == _points(entry.bug) and not entry.successors:
            continue
        bugs = _split([entry, *entry.successors])
        before = _as_entry(_at(entry.bug, list(_points(entry.bug))), folder, whole=True)
        after = _as_entry(bugs[0], folder, whole=True) if bugs else {}
        changed = {key: value for key, value in after.items() if value != before[key]}
        edits[number] = Edit([_as_entry(bug, folder) for bug in bugs], changed)
    result = edit_entries(raw, str(file), edits, [_as_entry(bug, folder) for bug in _split(new)])
    _require_same(plain_text(result), file, [*old, *new, *(each for entry in old for each in entry.successors)])
    return result


def _require_same(text: str, file: Path, entries: list[_EditedBug]) -> None:
    """Anchors and other rare forms could make an edit of the text mean something else."""

    def meaning(pairs: Iterable[tuple[KnownBug, set[AxisPoint]]]) -> set[KnownBug]:
        return {
            _at(bug.model_copy(update={"case": bug.case.resolve()}), [at]) for bug, points in pairs for at in points
        }

    try:
        bugs = load_text(text, KnownBugs, str(file), file.absolute().parent).bugs
    except UsageError:
        bugs = None
    if bugs is None or meaning((bug, _points(bug)) for bug in bugs) != meaning((e.bug, e.points) for e in entries):
        raise EndiffError(
            f"cannot edit {file} without changing other entries, so it is as it was", "Write out its anchors."
        )
