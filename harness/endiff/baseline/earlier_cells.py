"""Which cell of an earlier run each cell of this one continues, through renames, moves and edited RUN lines.

It needs no verdict of this run, so every shard and every pytest worker finds the same.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from endiff.baseline.fingerprint import shared_part
from endiff.baseline.renames import Rank, best_pairs, find_renames
from endiff.judge.result import Cell


@dataclass(frozen=True)
class Slot:
    """What is known of a cell before it runs."""

    id: str
    pipeline: str
    hosts: tuple[str, ...]
    target: str | None
    run_line: str
    fingerprint: str


def file_of(cell: Cell | Slot) -> str:
    return cell.id.rpartition("::")[0]


class EarlierCells:
    def __init__(self, before: Iterable[Cell], now: Iterable[Slot]) -> None:
        self.earlier: dict[str, Cell] = {}  # by the id of the cell that continues it
        self.cases: list[tuple[list[Cell], list[Slot]]] = []  # the cells of each case that goes on, then and now
        old_files: dict[str, dict[str, list[Cell]]] = {}
        new_files: dict[str, dict[str, list[Slot]]] = {}
        for cell in before:
            old_files.setdefault(file_of(cell), {}).setdefault(cell.pipeline, []).append(cell)
        for slot in now:
            new_files.setdefault(file_of(slot), {}).setdefault(slot.pipeline, []).append(slot)
        renames = find_renames(_fingerprints(old_files, new_files), _fingerprints(new_files, old_files))
        self.files = {name: name for name in new_files if name in old_files} | renames  # the earlier name of each
        for name, old_name in self.files.items():
            self._follow_cases(old_files[old_name], new_files[name])

    def find_narrowed(self) -> Iterator[tuple[Cell, Slot]]:
        """Each cell whose case goes on without its host or its target, with some cell of that case."""
        for cells, slots in self.cases:
            hosts = {host for slot in slots for host in slot.hosts}
            targets = {None, *(slot.target for slot in slots)}
            for cell in cells:
                if hosts.isdisjoint(cell.hosts) or cell.target not in targets:
                    yield cell, slots[0]

    def _follow_cases(self, old: Mapping[str, list[Cell]], new: Mapping[str, list[Slot]]) -> None:
        def rank(name: str, old_name: str) -> Rank:
            if _find_mode_suffix(name) != _find_mode_suffix(old_name):
                return ()
            # Between equals a judged case goes on, so that a doubt never hides lost coverage.
            alike = shared_part(_command_words(new[name][0]), _command_words(old[old_name][0]))
            return alike, any(cell.is_judged for cell in old[old_name])

        added, gone = [name for name in new if name not in old], [name for name in old if name not in new]
        edited = best_pairs(product(added, gone), rank)
        for name, old_name in ({name: name for name in new if name in old} | edited).items():
            self.cases.append((old[old_name], new[name]))
            places = {(cell.hosts, cell.target): cell for cell in old[old_name]}
            for slot in new[name]:
                # A case that a target did not reach before is still the same case, with more steps at its end.
                if cell := places.get((slot.hosts, slot.target)) or places.get((slot.hosts, None)):
                    self.earlier[slot.id] = cell


def _find_mode_suffix(pipeline: str) -> str:
    """The ending of a case that a mode adds to a test's own. Such cases share their RUN line."""
    ending = re.search(r"-(?:sharp-.*|execute.*)", re.sub(r"^.*-[0-9a-f]{6}(?=-|$)", "", pipeline))
    return ending[0] if ending else ""


def _fingerprints(
    files: Mapping[str, Mapping[str, Sequence[Cell | Slot]]], others: Mapping[str, object]
) -> dict[str, str]:
    """Of the files that the other run does not have."""
    return {name: next(iter(cases.values()))[0].fingerprint for name, cases in files.items() if name not in others}


def _command_words(cell: Cell | Slot) -> set[str]:
    """Less the dashes of options, which a tool does not count. An old report has steps, and no RUN lines."""
    text = cell.run_line or (" ".join(cell.steps) if isinstance(cell, Cell) else "")
    return {word.lstrip("-") for word in text.split()}
