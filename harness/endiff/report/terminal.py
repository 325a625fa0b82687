"""The report for a person at a terminal. All of the user's text goes through `Text`, never through markup."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from endiff.judge.result import Cell, Report, Verdict
from endiff.report import summary, words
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
_WIDEST_LABEL = 60
# Without --verbose:
_MOST_ROWS, _MOST_PROBLEMS, _MOST_KNOWN, _MOST_LISTED = 60, 40, 40, 10


def show(report: Report, console: Console, verbose: bool = False) -> None:
    problems = list(filter(words.is_problem, report.cells))
    known = [cell for cell in report.cells if cell.verdict is Verdict.KNOWN and not words.is_problem(cell)]
    parts = _blocks(problems, None if verbose else _MOST_PROBLEMS, verbose)
    parts += _blocks(known, None, verbose) if verbose else [_known_lines(known)]
    parts += [_grid(grid, verbose) for grid in grids(report.cells)]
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


def _measure_width(column: tuple[Text, ...]) -> int:
    return max(cell_len(text.plain) for text in column)


def _is_only_counted(cell: Cell) -> bool:
    says_little = cell.verdict in (Verdict.BLIND, Verdict.SKIPPED) or (bool(cell.sharpens) and not cell.failure)
    return says_little and not words.is_problem(cell)


def _grid(grid: Grid, verbose: bool) -> list[Text]:
    """Rows of blind and skipped cells are counted below, and so are those of variants that pass."""
    rows = [row for row in grid.rows.items() if verbose or not all(map(_is_only_counted, row[1].values()))]
    total = len(rows)
    if len(rows) > _MOST_ROWS and not verbose:
        telling = [row for row in rows if any(cell.failure or words.is_problem(cell) for cell in row[1].values())]
        rows = sorted(telling, key=lambda row: not any(map(words.is_problem, row[1].values())))[:_MOST_ROWS]
    if not rows:
        return []
    table = [[Text(heading, "bold") for heading in (*grid.headings, *grid.columns)]]
    above: tuple[str, ...] = ()
    for names, cells in rows:
        labels = [_shorten(label) if at else label for at, label in enumerate(grid.labels(names))]
        shown = [Text("" if names[: at + 1] == above[: at + 1] else visible(each)) for at, each in enumerate(labels)]
        table.append(shown + [_verdict(cells.get(column)) for column in grid.columns])
        above = names
    widths = [_measure_width(column) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        for text, width in zip(row, widths, strict=True):
            text.align("left", width)
        lines.append(Text("  ").join(row))
        lines[-1].rstrip()
    lines.insert(1, Text("  ".join("-" * width for width in widths), "dim"))
    if hidden := total - len(rows):
        lines.append(Text(f"and {words.format_count(hidden, 'more row')}; --verbose shows them", "dim"))
    return lines


def _shorten(label: str) -> str:
    return label if len(label) <= _WIDEST_LABEL else f"{label[: _WIDEST_LABEL - 3]}..."


def _blocks(cells: Iterable[Cell], most: int | None, verbose: bool) -> list[list[Text]]:
    groups = words.each_once(cells)
    groups.sort(key=lambda group: not any(map(words.shown_by_lit, group)))  # first, what would turn a bot red
    blocks = [_block(group, verbose) for group in groups[:most]]
    if hidden := len(groups) - len(blocks):
        blocks.append([Text(f"and {words.format_count(hidden, 'more failure')}; --verbose shows them", "dim")])
    return blocks


def _known_lines(cells: Iterable[Cell]) -> list[Text]:
    groups = words.each_once(cells)
    lines = []
    for group in groups[:_MOST_KNOWN]:
        what = words.headline(group[0]).partition(": ")[2]
        why = f"  {visible(group[0].note)}" if group[0].note and group[0].note != what else ""
        lines.append(Text.assemble(_verdict(group[0]), f" {words.title(group)}: {what}", (why, "dim")))
    if hidden := len(groups) - len(lines):
        lines.append(Text(f"and {words.format_count(hidden, 'more known fault')}; --verbose shows them", "dim"))
    return lines


def _block(cells: Sequence[Cell], verbose: bool) -> list[Text]:
    cell = cells[0]
    lines = [Text.assemble(_verdict(cell), (f" {words.title(cells)}", "bold"))]
    for label, text in words.details(cell, len(cell.findings) if verbose else words.MOST_FINDINGS):
        lines.append(
            Text.assemble(
                (f"    {words.format_label(label)}" if label else "  ", "dim"), (text, _LABEL_STYLES.get(label, ""))
            )
        )
    return lines


def _notes(report: Report, verbose: bool) -> list[Text]:
    blind = [cell for cell in report.cells if cell.verdict is Verdict.BLIND]

    def list_reasons(verdict: Verdict) -> list[str]:
        return [f"{count:5,}  {reason}" for reason, count in summary.reasons(report, verdict)]

    # Where blind cells are all that a run has, the names of what was not seen are its result.
    in_full = verbose or (report.judged_nothing and len(blind) <= _MOST_LISTED)
    lists = {
        "Skipped": list_reasons(Verdict.SKIPPED),
        "Blind": [f"{words.name(cell)}: {cell.reason}" for cell in blind] if in_full else list_reasons(Verdict.BLIND),
        "Not judged": [f"{words.name(cell)}: {note}" for cell in report.cells if verbose for note in cell.unjudged],
        "Fixed since the baseline": [words.name(cell) for cell in report.cells if cell.change == "cured"],
        "Gone since the baseline": list(report.gone),
    }
    lines = [line for title, items in lists.items() for line in _list(title, items, None if verbose else _MOST_LISTED)]
    lines += _list("Accepted by this change", [words.name(c) for c in report.cells if c.change == "accepted"], None)
    return lines + [Text.assemble(("warning: ", "yellow"), visible(warning)) for warning in report.warnings]


def _list(title: str, items: Sequence[str], most: int | None) -> list[Text]:
    if not items:
        return []
    lines = [Text(f"{title}:", "bold"), *(Text(f"  {visible(item)}") for item in items[:most])]
    if most is not None and len(items) > most:
        lines.append(Text(f"  and {len(items) - most:,} more; --verbose shows them", "dim"))
    return lines


def ending(report: Report) -> list[Text]:
    lines = [
        Text(visible(f"{each.host}: {each.name}, {each.source}, {each.origin}"), "dim") for each in report.toolchains
    ]
    total = words.format_count(len(report.cells), "cell")
    if report.shard:
        total = f"Shard {report.shard[0]} of {report.shard[1]}, {total}"
    if cached := sum(cell.cached for cell in report.cells):
        total += f" ({cached:,} from the cache)"
    counts = [Text(f"{count:,} {verdict}", _STYLES[verdict]) for verdict, count in summary.tally(report.cells)]
    lines.append(Text.assemble(total, ": ", Text(", ").join(counts)) if counts else Text(total))
    lines += map(Text, summary.lines(report))
    return [*lines, Text(summary.conclusion(report), "bold red" if report.exit_status else "bold green")]
