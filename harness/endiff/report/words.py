"""What every report says of a cell or a run, as plain text."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from endiff.judge.result import Cell, Finding, Report, Verdict

MOST_FINDINGS = 5  # of one cell; the JSON report has them all

# Control characters would act on a terminal and are not legal in XML; the others reorder or break a line.
_INVISIBLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_CHANGES = {"new": "new", "lost": "no longer judged", "cured": "fixed", "remains": "remaining"}


def visible(text: str) -> str:
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def where(cell: Cell) -> str:
    if not cell.hosts:  # an audit's
        return cell.target or "its target"
    return " to ".join(cell.hosts) + (f" for {cell.target}" if cell.target else "")


def is_problem(cell: Cell) -> bool:
    return cell.fails_run or cell.verdict is Verdict.ERROR


def line_of(cell: Cell) -> int:
    return next((finding.line for finding in cell.findings if finding.line), cell.line)


def headline(cell: Cell) -> str:
    if not cell.findings or cell.verdict is Verdict.ERROR:
        return visible(f"{cell.verdict}: {(cell.reason or cell.note).partition(chr(10))[0]}".removesuffix(": "))
    first, more = cell.findings[0], len(cell.findings) - 1
    values = f"{first.actual_values or first.actual}, not {first.expected_values or first.expected}"
    kind = "" if first.is_text else f" ({first.kind})"
    return visible(f"{cell.verdict}: {first.constant} is {values}{kind}" + f", and {more} more" * bool(more))


def details(cell: Cell, most: int = MOST_FINDINGS) -> Iterator[tuple[str, str]]:
    """Labelled lines. An empty label starts a finding."""
    yield from (("reason", visible(line)) for line in cell.reason.splitlines())
    cause = ""
    for finding in cell.findings[:most]:
        yield from ((label, visible(text)) for label, text in _finding(cell, finding))
        if finding.cause and finding.cause != cause:
            yield "cause", (cause := finding.cause)
    if len(cell.findings) > most:
        yield "", f"and {counted(len(cell.findings) - most, 'more finding')}"
    if cell.incomplete:
        yield "unjudged", visible(cell.incomplete)
    if cell.note:
        yield "known" if cell.verdict is Verdict.KNOWN else "note", visible(cell.note)
    if cell.verdict is Verdict.FIXED:
        yield "next", "remove its entry, or let `endiff accept` do so"
    yield "rerun", cell.command


def _finding(cell: Cell, finding: Finding) -> Iterator[tuple[str, str]]:
    place = finding.location or f"{cell.path}:{finding.line or cell.line}"
    if finding.is_text:
        yield "", f"{place}: {finding.constant}, in {counted(finding.count, 'line')}"
        yield "there", f"{finding.expected}  (on {finding.against})"
        yield "here", finding.actual
        return
    stage = f", after step {finding.step} ({finding.stage})" if finding.stage else ""
    extent = f"{counted(finding.count, 'element')} from index {finding.index}"
    yield "", f"{place}: {finding.constant} : {finding.type}: {finding.kind} in {extent}{stage}"
    yield "expected", f"{finding.expected_values or finding.expected}  (from {finding.against})"
    yield "actual", finding.actual_values or finding.actual
    if finding.expected_bytes:
        yield "bytes", f"{finding.expected_bytes} became {finding.actual_bytes}"


def described(cell: Cell) -> str:
    lines = (f"  {label:9}{text}" if label else text for label, text in details(cell))
    return "\n".join((f"{cell.verdict} on {where(cell)}", *lines))


def tally(cells: Iterable[Cell]) -> list[tuple[Verdict, int]]:
    counts = Counter(cell.verdict for cell in cells)
    return [(verdict, counts[verdict]) for verdict in Verdict if counts[verdict]]


def summary(report: Report) -> str:
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in tally(report.cells))
    return f"{counted(len(report.cells), 'cell')}: {counts or 'none'}"


def changes(report: Report) -> str:
    """How the run stands against its baseline; empty if nothing is to be said."""
    counts = Counter(cell.change for cell in report.cells)
    parts = [f"{counts[change]:,} {word}" for change, word in _CHANGES.items() if counts[change]]
    parts += [f"{len(report.gone):,} gone"] * bool(report.gone)
    return f"Against the baseline: {', '.join(parts)}" if parts else ""


def skip_reasons(report: Report) -> list[tuple[str, int]]:
    return Counter(visible(cell.reason) for cell in report.cells if cell.verdict is Verdict.SKIPPED).most_common()


def conclusion(report: Report) -> str:
    if (
        report.exit_status == 3
        and not report.cut_short
        and not any(cell.verdict is Verdict.ERROR for cell in report.cells)
    ):
        return "Nothing was judged: every cell is blind or skipped."
    return (
        "Nothing new is wrong.",
        "The check failed.",
        "Some input is not valid.",
        "Some cells could not be judged.",
    )[report.exit_status]
