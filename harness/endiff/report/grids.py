"""Arrange cells in grids: cases by hosts, cases by writer and reader, and hosts by targets."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from endiff.judge.result import Cell
from endiff.report import words


@dataclass
class Grid:
    headings: tuple[str, ...]  # of the columns that name a row
    columns: dict[str, None] = field(default_factory=dict)
    rows: dict[tuple[str, ...], dict[str, Cell]] = field(default_factory=dict)

    def labels(self, row: tuple[str, ...]) -> tuple[str, ...]:
        """A row is known by its file and its pipeline's id. People get the RUN line in place of the id."""
        cell = next(iter(self.rows[row].values()))
        return (row[0], words.commands(cell), *row[2:]) if len(row) > 1 else row


def grids(cells: Iterable[Cell]) -> list[Grid]:
    by_host, by_pair = Grid(("case", "RUN line")), Grid(("case", "RUN line"))
    by_target = Grid(("case", "RUN line", "host \\ target"))
    audited = Grid(("artefact",))
    for cell in cells:
        hosts = " to ".join(cell.hosts)
        row: tuple[str, ...]
        if not cell.hosts:
            grid, row, column = audited, (cell.case,), cell.target or "weights"
        elif cell.target:
            grid, row, column = by_target, (cell.case, cell.pipeline, hosts), cell.target
        elif len(cell.hosts) > 1:
            grid, row, column = by_pair, (cell.case, cell.pipeline), hosts
        else:
            grid, row, column = by_host, (cell.case, cell.pipeline), hosts
        grid.columns[column] = None
        grid.rows.setdefault(row, {})[column] = cell
    return [grid for grid in (by_host, by_pair, by_target, audited) if grid.rows]
