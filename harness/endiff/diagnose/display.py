"""What a blame looks like at a terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from endiff.diagnose.blame import Blame
from endiff.judge.result import Cell
from endiff.report import words
from endiff.report.words import format_count, visible


def show_blames(cell: Cell, blames: Sequence[Blame], console: Console) -> None:
    lines = [Text(visible(f"{cell.case} {cell.pipeline} on {words.where(cell)}"), "bold")]
    for each in blames[: words.MOST_FINDINGS]:
        subject = f"{each.constant} goes wrong" if each.constant else "It fails"
        lines.append(Text.assemble(f"  {visible(subject)} in ", (visible(each.culprit), "bold red")))
        if each.before:
            lines.append(Text.assemble(("    before  ", "dim"), (visible(each.before), "green")))
        after = f"{each.after}  ({each.kind})" if each.kind else each.after
        lines.append(Text.assemble(("    after   ", "dim"), (visible(after), "red")))
    if len(blames) > words.MOST_FINDINGS:
        lines.append(Text(f"  and {format_count(len(blames) - words.MOST_FINDINGS, 'more constant')}; --json has them"))
    console.print(Text("\n").join(lines), soft_wrap=True)
