"""A new disagreement between hosts is one fault, and the baseline may tell which host brought it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from endiff.baseline.earlier_cells import file_of
from endiff.judge.result import Cell, Verdict


def count_changes(cells: Sequence[Cell]) -> Counter[str]:
    """How many cells have each `change`, but with all the sides of a new disagreement as one that is new."""
    disagreements = _new_disagreements(cells)
    sides = {at for places in disagreements for at in places}
    counts = Counter(cell.change for at, cell in enumerate(cells) if at not in sides)
    return counts + Counter(new=len(disagreements))


def changed_host_first(cells: Sequence[Cell]) -> list[Cell]:
    """Where only some sides of a disagreement give something new, those come before the others and say so."""
    ordered = list(cells)
    for places in _new_disagreements(cells):
        changed = [cells[at] for at in places if cells[at].change == "new"]
        unchanged = [cells[at] for at in places if cells[at].change == "unchanged"]
        if changed and unchanged:
            here, there = _name_hosts(changed), _name_hosts(unchanged)
            note = f"the output changed on {here}, and is the same as the baseline's on {there}"
            for at, cell in zip(places, (*changed, *unchanged), strict=True):
                ordered[at] = cell if note in cell.note else replace(cell, note=f"{note}; {cell.note}".rstrip("; "))
    return ordered


def _new_disagreements(cells: Sequence[Cell]) -> list[list[int]]:
    """The positions of the sides of each."""
    sides: dict[object, list[int]] = {}
    for at, cell in enumerate(cells):
        if cell.verdict is Verdict.DIFFERS and cell.change in ("new", "unchanged"):
            sides.setdefault((file_of(cell), cell.rivals), []).append(at)
    return list(sides.values())


def _name_hosts(cells: Sequence[Cell]) -> str:
    return " and ".join(" to ".join(cell.hosts) for cell in cells)
