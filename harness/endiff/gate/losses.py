"""Coverage that a change gives up while the test is still there, and the known-bugs entries that accept that."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from endiff.baseline.earlier_cells import EarlierCells
from endiff.baseline.forgive import names_cell
from endiff.cases.model import Case
from endiff.check.checker import fingerprints, slots
from endiff.config.known_bugs import KnownBug, load_known_bugs
from endiff.config.project import Config
from endiff.gate.base import Base
from endiff.gate.paths import in_working_tree
from endiff.gate.revision import pair_files
from endiff.judge.result import Cell
from endiff.places import from_here
from endiff.plan.cells import Planned
from endiff.run.case_runs import runs

_MOST_GROWTH, _SMALL = 4, 1 << 16  # a much larger file is not read to see whether it is a test that has moved


def plan_left_out(base: Base, whole: Sequence[Planned]) -> list[Planned]:
    """Cells that the base has and `whole` lacks, of tests that still exist under some name.

    They are planned as skipped, so that they count as lost coverage in one shard and in every report.
    """
    matching = EarlierCells(base.blanks, slots(whole, fingerprints(whole)))
    running = {cell.id: cell for cell in base.planned if runs(cell)}
    cases = {cell.id: cell.case for cell in whole}
    narrowed = [
        Planned(cases[slot.id], cell.hosts, cell.target, "the change no longer asks for this host or target")
        for cell, slot in matching.find_narrowed()
        if cell.id in running
    ]
    still_checked = set(matching.files.values())
    unchecked = [cell for cell in running.values() if cell.case.key not in still_checked]
    return [*narrowed, *_of_unchecked_files(base, unchecked, whole)]


def _of_unchecked_files(base: Base, cells: Sequence[Planned], whole: Sequence[Planned]) -> Iterator[Planned]:
    places = _places_now(base, {cell.case.path for cell in cells}, {cell.case.path for cell in whole})
    cases: dict[Case, Case] = {}
    for cell in cells:
        old = cell.case
        if path := places.get(old.path):
            name = from_here(path)
            case = Case(name, path, old.key, old.pipeline, line=old.line, written=old.run_line)
            is_moved = path != base.checkout.original(old.path)
            reason = f"the test is now {name}, which is not checked" if is_moved else "the change no longer selects it"
            yield Planned(cases.setdefault(old, case), cell.hosts, cell.target, reason)


def _places_now(base: Base, old_paths: set[Path], checked: set[Path]) -> dict[Path, Path]:
    """Where the working tree has each of the base's files, if it has."""
    places = {path: now for path in old_paths if (now := base.checkout.original(path)).is_file()}
    if gone := [path for path in old_paths - places.keys() if path.is_file()]:
        largest = _MOST_GROWTH * max(path.stat().st_size for path in gone) + _SMALL
        added = [path for path in base.checkout.added if path not in checked and path.stat().st_size <= largest]
        places |= {old: new for new, old in pair_files(gone, added).items()}
    return places


class AcceptedLosses:
    """The change's own entries of `verdict: lost`. One that the base has was written for an earlier change."""

    def __init__(self, head: Config, base: Base) -> None:
        earlier = in_working_tree(_entries(base.selection.config), base.checkout)
        self._entries = [entry for entry in _entries(head) if entry not in earlier]
        self._mlir = head.mlir

    def reason_for(self, cell: Cell, path: Path) -> str:
        """Empty unless an entry names the cell, by its file or by a folder above that."""
        for entry in self._entries:
            if path.resolve().is_relative_to(entry.case) and names_cell(entry, cell, cell.mlir or self._mlir):
                return " ".join(filter(None, (entry.reason, entry.link)))
        return ""


def _entries(config: Config) -> list[KnownBug]:
    bugs = load_known_bugs(config.known_bugs) if config.known_bugs else ()
    return [bug.model_copy(update={"case": bug.case.resolve()}) for bug in bugs if bug.verdict == "lost"]
