"""What a hunt and a blame look like at a terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from endiff.hunt.blame import Blame
from endiff.hunt.hunt import Group
from endiff.judge.result import Cell, Report, Verdict
from endiff.report import terminal, words
from endiff.report.words import counted, visible

_STYLES = {"new": "bold red", "known": "yellow", "unconfirmed": "bold magenta"}
_MOST_TYPES, _WIDEST = 6, 200


def show_hunt(report: Report, groups: Sequence[Group], console: Console, verbose: bool) -> None:
    lines = []
    for group in sorted(groups, key=lambda group: group.status != "known"):
        types = ", ".join(group.types[:_MOST_TYPES]) + ", ..." * (len(group.types) > _MOST_TYPES)
        extent = f"{counted(len(group.cases), 'case')} of {types}; {', '.join(group.kinds)}"
        lines.append(Text.assemble((group.status, _STYLES[group.status]), (f" {group.cause}", "bold"), f": {extent}"))
        lines.append(Text(f"    on {words.where(group.cell)}, {words.headline(group.cell)}"))
        if verbose or group.status != "known":
            example = (line if len(line) <= _WIDEST else f"{line[:_WIDEST]}..." for line in group.example.splitlines())
            lines += (Text(f"      {visible(line)}", "dim") for line in example)
        lines += (Text(f"    {group.cell.command}", "cyan"), Text())
    lines += (Text(f"{count:5,} skipped: {reason}") for reason, count in words.skip_reasons(report)[:10])
    errors = [cell for cell in report.cells if cell.verdict is Verdict.ERROR]
    lines += (Text(f"{words.headline(cell)}\n    {cell.command}") for cell in errors[:10])
    new = sum(group.status == "new" for group in groups)
    lines.append(Text(f"Seed {report.extra['seed']}: {counted(len(groups), 'group')}, {new:,} new"))
    console.print(Text("\n").join([*lines, *terminal.ending(report)]), soft_wrap=True)


def show_blames(cell: Cell, blames: Sequence[Blame], console: Console) -> None:
    lines = [Text(visible(f"{cell.case} {cell.pipeline} on {words.where(cell)}"), "bold")]
    for each in blames[: words.MOST_FINDINGS]:
        subject = f"{each.constant} goes wrong" if each.constant else "It fails"
        lines.append(Text.assemble(f"  {visible(subject)} in ", (visible(each.culprit), "bold red")))
        lines += [Text.assemble(("    before  ", "dim"), (visible(each.before), "green"))] * bool(each.before)
        after = each.after + f"  ({each.kind})" * bool(each.kind)
        lines.append(Text.assemble(("    after   ", "dim"), (visible(after), "red")))
    if len(blames) > words.MOST_FINDINGS:
        lines.append(Text(f"  and {counted(len(blames) - words.MOST_FINDINGS, 'more constant')}; --json has them"))
    console.print(Text("\n").join(lines), soft_wrap=True)
