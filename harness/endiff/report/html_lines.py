"""For the HTML report: the lines of the gate's change, file by file, each with whether it ran."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

from endiff.judge.result import ChangedLine
from endiff.report.changed_lines import describe
from endiff.report.words import visible


def sections(changed: Sequence[ChangedLine]) -> Iterator[str]:
    ordered = sorted(changed, key=lambda line: (line.path, line.line))
    for path, lines in groupby(ordered, lambda line: line.path):
        rows = "".join(map(_row, lines))
        yield f'<section class="changed"><h3>Changed in {escape(visible(path))}</h3><div>{rows}</div></section>'


def _row(line: ChangedLine) -> str:
    style, label = _mark(line)
    why = f"<small>{escape(visible(describe(line)))}</small>" if line.raw_bytes and line.ran_on != "big" else ""
    code = f"<code>{escape(visible(line.text))}</code>"
    return f'<span>{line.line}</span><span><span class="verdict {style}">{label}</span></span><span>{code}{why}</span>'


def _mark(line: ChangedLine) -> tuple[str, str]:
    if line.ran_on == "big":
        return "pass", "ran"
    if line.is_unproved:
        return "wrong", "raw bytes not run"
    if line.ran_on:
        return "blind", "little-endian only"
    return ("known", "accepted") if line.accepted else ("skipped", "not run")
