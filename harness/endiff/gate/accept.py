"""Bring the text of a known-bugs file up to date with a run. Entries that still hold, and all comments, stay."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import yaml

from endiff.baseline.forgive import covers
from endiff.baseline.recorded import matches
from endiff.config.known_bugs import TO, KnownBug, KnownBugs, KnownFinding
from endiff.config.yamlfile import compose, load_text
from endiff.errors import EndiffError, UsageError
from endiff.judge.result import Cell, Verdict
from endiff.platforms import HOSTS

_AXES = ("pipeline", "hosts", "targets", "mlir")
_LONGEST_VALUE = 60  # a longer one is left to the digest

AxisPoint = tuple[Any, ...]  # one value on each axis; None stands for any


@dataclass
class _EditedBug:
    bug: KnownBug
    points: set[AxisPoint]  # where it applies from now on

    def points_of(self, cell: Cell) -> set[AxisPoint]:
        return {point for point in self.points if covers(_at(self.bug, [point]), cell)}


def updated(text: str, file: Path, cells: Iterable[Cell], reason: str, link: str, by_order: bool) -> str:
    folder = file.absolute().parent
    old = [_EditedBug(bug, _points(bug)) for bug in load_text(text, KnownBugs, str(file), folder).bugs]
    judged = list(filter(_can_be_recorded, cells))
    paths = {cell.id: Path(cell.path).resolve() for cell in judged}
    by_file: dict[Path, list[_EditedBug]] = {}
    for entry in old:
        by_file.setdefault(entry.bug.case.resolve(), []).append(entry)
    for cell in judged:
        _drop_outdated_points(by_file.get(paths[cell.id], []), cell)

    new = []
    named_by_order = _alike_within_their_order(judged) if by_order else set()
    for cell in (cell for cell in judged if cell.failure):
        siblings = by_file.setdefault(paths[cell.id], [])
        alike = [entry for entry in siblings if matches(entry.bug, cell, by_alias=False)]
        if any(entry.points_of(cell) for entry in alike):
            continue
        point = _point(cell, by_order=cell.id in named_by_order)
        earlier = next((entry.bug for entry in siblings if covers(entry.bug, cell)), None)
        if alike:
            alike[0].points.add(point)
        elif earlier or cell.verdict is not Verdict.KNOWN:  # any other known cell is forgiven from elsewhere
            why = (earlier.reason, earlier.link) if earlier and not (reason or link) else (reason, link)
            added = _EditedBug(_new_bug(cell, paths[cell.id], *why), {point})
            siblings.append(added)
            new.append(added)
    result = _rewritten(text, str(file), old, new, folder.resolve())
    _require_same(result, file, old + new)
    return result


def _can_be_recorded(cell: Cell) -> bool:
    ran_to_its_end = cell.verdict not in (Verdict.SKIPPED, Verdict.ERROR) and not cell.incomplete
    return bool(cell.mlir) and ran_to_its_end and cell.forgiven_by != "XFAIL"


def _drop_outdated_points(entries: Iterable[_EditedBug], cell: Cell) -> None:
    """An entry stops speaking for a cell that now passes, or fails in another way."""
    for entry in entries:
        if covers(entry.bug, cell) and not matches(entry.bug, cell, by_alias=False):
            entry.points -= entry.points_of(cell)


def _alike_within_their_order(cells: Iterable[Cell]) -> set[str]:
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


def _lines(entry: _EditedBug, folder: Path, indent: str) -> Iterator[str]:
    for box in _boxes(entry.points):
        bug = _at(entry.bug, box)
        data = {
            **bug.model_dump(mode="json", exclude_defaults=True),
            "case": os.path.relpath(bug.case.resolve(), folder),
        }
        text = yaml.safe_dump([data], sort_keys=False, default_flow_style=None, allow_unicode=True, width=math.inf)
        yield from (indent + line for line in text.rstrip("\n").split("\n"))


def _rewritten(text: str, name: str, old: list[_EditedBug], new: list[_EditedBug], folder: Path) -> str:
    changed = [entry.points != _points(entry.bug) for entry in old]
    if not any(changed) and not new:
        return text
    root = compose(text, name)
    lines = text.splitlines() if text else ["version: 1"]
    key, bugs = next(((k, v) for k, v in (root.value if root else ()) if k.value == "bugs"), (None, None))
    if (root and getattr(root, "flow_style", False)) or (old and bugs and bugs.flow_style):
        raise UsageError(f"{name} is written in brackets, which endiff cannot edit", "Start each entry with `- `.")
    comments = _comments(text)
    if not key or not bugs:
        lines.append("bugs:")
    elif not old:
        lines[key.start_mark.line : _last_line(bugs) + 1] = [f"bugs: {comments.get(key.start_mark.line, '')}".rstrip()]
    spans = [(_dash_line(lines, node), _last_line(node) + 1) for node in (bugs.value if bugs and old else ())]
    indent = lines[spans[0][0]].partition("-")[0] if spans else ""
    after_key = key.start_mark.line + 1 if key else len(lines)
    end = spans[-1][1] if spans else after_key
    lines[end:end] = [line for entry in new for line in _lines(entry, folder, indent)]
    for entry, (start, stop), differs in reversed(list(zip(old, spans, changed, strict=True))):
        if differs:
            kept = [indent + comments[line] for line in range(start, stop) if line in comments]
            lines[start:stop] = [*kept, *_lines(entry, folder, indent)]
    return "\n".join(lines) + "\n"


def _dash_line(lines: list[str], node: yaml.Node) -> int:
    return next(line for line in range(node.start_mark.line, -1, -1) if lines[line].lstrip().startswith("-"))


def _last_line(node: yaml.Node) -> int:
    """A block's own end mark lies beyond the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    line: int = node.end_mark.line
    return line - 1 if node.end_mark.column == 0 else line


def _comments(text: str) -> dict[int, str]:
    """By line. Whatever stands between two tokens is space or a comment."""
    found = {}
    for before, after in pairwise(yaml.scan(text, yaml.BaseLoader)):
        for at, line in enumerate(text[before.end_mark.index : after.start_mark.index].split("\n")):
            if "#" in line:
                found[before.end_mark.line + at] = line.strip()
    return found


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
