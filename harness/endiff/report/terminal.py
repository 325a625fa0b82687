"""The report for a person at a terminal. All of the user's text goes through `Text`, never through markup."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from endiff.judge.result import Cell, Report, Verdict
from endiff.report import words
from endiff.report.grids import Grid, grids
from endiff.report.words import visible

_STYLES = {
    Verdict.PASS: "green",
    Verdict.WRONG: "bold red",
    Verdict.DIFFERS: "bold red",
    Verdict.FAILED: "bold red",
    Verdict.KNOWN: "yellow",
    Verdict.FIXED: "bold cyan",
    Verdict.BLIND: "blue",
    Verdict.SKIPPED: "dim",
    Verdict.ERROR: "bold magenta",
}
_LABEL_STYLES = {"expected": "green", "actual": "red", "rerun": "cyan"}
# Without --verbose:
_MOST_ROWS, _MOST_PROBLEMS, _MOST_KNOWN, _MOST_LISTED = 60, 40, 12, 10


def show(report: Report, console: Console, verbose: bool = False) -> None:
    parts = [_grid(grid, verbose) for grid in grids(report.cells)]
    known = [cell for cell in report.cells if cell.verdict is Verdict.KNOWN]
    parts += _blocks(known, "known fault", None if verbose else _MOST_KNOWN, verbose)
    problems = list(filter(words.is_problem, report.cells))
    parts += _blocks(problems, "failure", None if verbose else _MOST_PROBLEMS, verbose)
    parts += [_notes(report, verbose), ending(report)]
    console.print(Text("\n\n").join(Text("\n").join(lines) for lines in parts if lines), soft_wrap=True)


def _verdict(cell: Cell | None) -> Text:
    if cell is None:
        return Text("")
    return (
        Text(f"{cell.verdict} (lost)", "bold red")
        if cell.change == "lost"
        else Text(cell.verdict, _STYLES[cell.verdict])
    )


def _grid(grid: Grid, verbose: bool) -> list[Text]:
    rows = list(grid.rows.items())
    if len(rows) > _MOST_ROWS and not verbose:
        telling = [row for row in rows if any(cell.failure or words.is_problem(cell) for cell in row[1].values())]
        rows = sorted(telling, key=lambda row: not any(map(words.is_problem, row[1].values())))[:_MOST_ROWS]
    if not rows:
        return []
    table = [[Text(heading, "bold") for heading in (*grid.headings, *grid.columns)]]
    above: tuple[str, ...] = ()
    for names, cells in rows:
        shown = [Text("" if names[: at + 1] == above[: at + 1] else visible(name)) for at, name in enumerate(names)]
        table.append(shown + [_verdict(cells.get(column)) for column in grid.columns])
        above = names
    widths = [max(cell_len(text.plain) for text in column) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        for text, width in zip(row, widths, strict=True):
            text.align("left", width)
        lines.append(Text("  ").join(row))
        lines[-1].rstrip()
    lines.insert(1, Text("  ".join("-" * width for width in widths), "dim"))
    if hidden := len(grid.rows) - len(rows):
        lines.append(Text(f"and {words.counted(hidden, 'more row')}; --verbose shows them", "dim"))
    return lines


def _blocks(cells: Iterable[Cell], noun: str, most: int | None, verbose: bool) -> list[list[Text]]:
    """One block for the cells of a file that went wrong in the same way."""
    groups: dict[object, list[Cell]] = {}
    for cell in cells:
        same = (cell.verdict, cell.reason, cell.note, *((f.constant, f.digest) for f in cell.findings))
        no_tools = cell.verdict is Verdict.ERROR and not cell.failure and not cell.bad_input
        groups.setdefault(same if no_tools else (cell.case, cell.pipeline, same), []).append(cell)
    blocks = [_block(group, verbose) for group in list(groups.values())[:most]]
    if hidden := len(groups) - len(blocks):
        blocks.append([Text(f"and {words.counted(hidden, f'more {noun}')}; --verbose shows them", "dim")])
    return blocks


def _block(cells: Sequence[Cell], verbose: bool) -> list[Text]:
    cell = cells[0]
    places = ", ".join(words.where(each) for each in cells if (each.case, each.pipeline) == (cell.case, cell.pipeline))
    others = len({each.case for each in cells}) - 1
    title = f" {cell.case} {cell.pipeline} on {places}" + f", and {words.counted(others, 'more file')}" * bool(others)
    lines = [Text.assemble(_verdict(cell), (visible(title), "bold"))]
    most = len(cell.findings) if verbose else 1 if cell.verdict is Verdict.KNOWN else words.MOST_FINDINGS
    for label, text in words.details(cell, most):
        lines.append(Text.assemble((f"    {label:9}" if label else "  ", "dim"), (text, _LABEL_STYLES.get(label, ""))))
    return lines


def _notes(report: Report, verbose: bool) -> list[Text]:
    blind = [cell for cell in report.cells if cell.verdict is Verdict.BLIND]
    all_blind = not any(cell.verdict.is_judged for cell in report.cells)
    lists = {
        "Skipped": [f"{count:5,}  {reason}" for reason, count in words.skip_reasons(report)],
        "Blind": [f"{cell.id}: {cell.reason}" for cell in blind if verbose or all_blind],
        "Not judged": [f"{cell.id}: {note}" for cell in report.cells if verbose for note in cell.unjudged],
        "Fixed since the baseline": [cell.id for cell in report.cells if cell.change == "cured"],
        "Gone since the baseline": list(report.gone),
    }
    lines = []
    for title, items in lists.items():
        shown = items if verbose else items[:_MOST_LISTED]
        lines += [Text(f"{title}:", "bold")] * bool(items) + [Text(f"  {visible(item)}") for item in shown]
        lines += [Text(f"  and {len(items) - len(shown):,} more", "dim")] * (len(items) > len(shown))
    return lines + [Text.assemble(("warning: ", "yellow"), visible(warning)) for warning in report.warnings]


def ending(report: Report) -> list[Text]:
    lines = [
        Text(visible(f"{each.host}: {each.name}, {each.source}, {each.origin}"), "dim") for each in report.toolchains
    ]
    cached = sum(cell.cached for cell in report.cells)
    shard = "Shard {} of {}, ".format(*report.shard) if report.shard else ""
    counts = Text(", ").join(
        Text(f"{count:,} {verdict}", _STYLES[verdict]) for verdict, count in words.tally(report.cells)
    )
    total = f"{shard}{words.counted(len(report.cells), 'cell')}" + f" ({cached:,} from the cache)" * bool(cached)
    lines.append(Text.assemble(total, ": " * bool(report.cells), counts))
    lines += [Text(changes) for changes in [words.changes(report)] if changes]
    return [*lines, Text(words.conclusion(report), "bold red" if report.exit_status else "bold green")]
