"""What a hunt looks like at a terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from endiff.hunt.hunt import Group
from endiff.judge.result import Report, Verdict
from endiff.report import summary, terminal, words
from endiff.report.words import format_count, visible

_STYLES = {"new": "bold red", "known": "yellow"}
_MOST_TYPES, _WIDEST = 6, 200


def show_hunt(report: Report, groups: Sequence[Group], console: Console, verbose: bool) -> None:
    lines = []
    for group in sorted(groups, key=lambda group: group.status != "known"):
        types = ", ".join(group.types[:_MOST_TYPES]) + (", ..." if len(group.types) > _MOST_TYPES else "")
        extent = f"{format_count(len(group.cases), 'case')} of {types}; {', '.join(group.kinds)}"
        lines.append(Text.assemble((group.status, _STYLES[group.status]), (f" {group.cause}", "bold"), f": {extent}"))
        lines.append(Text(f"    on {words.where(group.cell)}, {words.headline(group.cell)}"))
        if verbose or group.status != "known":
            example = (line if len(line) <= _WIDEST else f"{line[:_WIDEST]}..." for line in group.example.splitlines())
            lines += (Text(f"      {visible(line)}", "dim") for line in example)
        lines += (Text(f"    {group.cell.command}", "cyan"), Text())
    lines += (Text(f"{count:5,} skipped: {reason}") for reason, count in summary.reasons(report, Verdict.SKIPPED)[:10])
    errors = [cell for cell in report.cells if cell.verdict is Verdict.ERROR]
    lines += (Text(f"{words.headline(cell)}\n    {cell.command}") for cell in errors[:10])
    new = sum(group.status == "new" for group in groups)
    lines.append(Text(f"Seed {report.extra['seed']}: {format_count(len(groups), 'group')}, {new:,} new"))
    console.print(Text("\n").join([*lines, *terminal.ending(report)]), soft_wrap=True)
