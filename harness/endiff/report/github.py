"""Annotations and a step summary for GitHub Actions."""

from collections.abc import Iterator
from pathlib import Path

from endiff.judge.result import Cell, Report, Verdict
from endiff.report import markdown, summary, words

MOST_ANNOTATIONS = 10  # of a kind: GitHub shows no more for a step
SUMMARY_BYTES = 1 << 20  # GitHub drops a larger summary


def annotations(report: Report, workspace: Path) -> Iterator[str]:
    """One for each line that has a failure. The last place goes to a count of those left out."""
    places: dict[tuple[str, int], Cell] = {}
    for cell, *_ in words.each_once(filter(words.is_problem, report.cells)):
        places.setdefault((cell.path, words.line_of(cell)), cell)
    room = MOST_ANNOTATIONS - 1 if len(places) > MOST_ANNOTATIONS else MOST_ANNOTATIONS
    for (path, line), cell in list(places.items())[:room]:
        file = Path(path).resolve()
        name = str(file.relative_to(workspace.resolve())) if file.is_relative_to(workspace.resolve()) else path
        title = f"endiff: {cell.verdict} on {words.where(cell)}"
        place = f"file={_property(words.visible(name))},line={line}"
        yield f"::error {place},title={_property(title)}::{_data(words.described(cell))}"
    if len(places) > room:
        yield f"::error title=endiff::{len(places) - room} more lines have failures; the summary lists them"
    elif report.exit_status and not places:
        yield f"::error title=endiff::{summary.conclusion(report)}"
    for warning in report.warnings[:MOST_ANNOTATIONS]:
        yield f"::warning title=endiff::{_data(words.visible(warning))}"


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def step_summary(report: Report, room: int = SUMMARY_BYTES) -> str:
    parts = [f"## endiff: {summary.conclusion(report)}", summary.cell_counts(report), *summary.lines(report)]
    ending = "More was left out, to stay within GitHub's limit. The JSON report has it all."
    room -= len("\n\n".join((*parts, ending))) + 4
    for section in _sections(report):
        room -= len(section.encode()) + 2
        if room < 0:
            parts.append(ending)
            break
        parts.append(section)
    return "\n\n".join(filter(None, parts)) + "\n"


def _sections(report: Report) -> Iterator[str]:
    yield from (f"Warning: {markdown.code(warning)}" for warning in report.warnings)
    for cell, *alike in words.each_once(filter(words.is_problem, report.cells)):
        yield f"### {markdown.code(words.name(cell))}\n\n{markdown.block(words.described(cell))}"
        yield from (f"- Also: {markdown.code(words.name(other))}" for other in alike)
    for change, title in (("accepted", "Accepted by this change"), ("cured", "Fixed")):
        yield from (f"- {title}: {markdown.code(words.name(cell))}" for cell in report.cells if cell.change == change)
    yield from (f"- Gone: {markdown.code(name)}" for name in report.gone)
    for reason, count in summary.reasons(report, Verdict.SKIPPED):
        yield f"- {count:,} skipped: {markdown.code(reason)}"
