"""Annotations and a step summary for GitHub Actions."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from endiff.judge.result import Report, Verdict
from endiff.report import markdown, summary, words
from endiff.report.changed_lines import describe

MOST_ANNOTATIONS = 10  # of a kind: GitHub shows no more for a step
SUMMARY_BYTES = 1 << 20  # GitHub drops a larger summary


def annotations(report: Report, workspace: Path) -> Iterator[str]:
    """One for each line that has a failure, or is changed and did not run on a big-endian host."""
    errors: dict[tuple[str, int], tuple[str, str]] = {}
    for cell, *_ in words.each_once(filter(words.is_problem, report.cells)):
        title = f"{cell.verdict} on {words.where(cell)}"
        errors.setdefault((cell.path, words.line_of(cell)), (title, words.describe_cell(cell)))
    notices: dict[tuple[str, int], tuple[str, str]] = {}
    unproved = set(report.unproved_lines)
    for line in sorted(report.changed_lines, key=lambda line: not line.raw_bytes):
        if line.ran_on != "big":
            kind = errors if line in unproved else notices
            kind[line.path, line.line] = ("changed line", words.visible(describe(line)))
    yield from _at_lines("error", errors, workspace, "have failures")
    yield from _at_lines("notice", notices, workspace, "did not run on a big-endian host")
    if report.exit_status and not errors:
        yield f"::error title=endiff::{summary.conclusion(report)}"
    for warning in report.warnings[:MOST_ANNOTATIONS]:
        yield f"::warning title=endiff::{_data(words.visible(warning))}"


def _at_lines(kind: str, texts: Mapping[tuple[str, int], tuple[str, str]], workspace: Path, rest: str) -> Iterator[str]:
    """Each has a title and a message. The last place goes to a count of those left out."""
    room = MOST_ANNOTATIONS - 1 if len(texts) > MOST_ANNOTATIONS else MOST_ANNOTATIONS
    for (path, line), (title, message) in list(texts.items())[:room]:
        file = Path(path).resolve()
        name = str(file.relative_to(workspace.resolve())) if file.is_relative_to(workspace.resolve()) else path
        place = f"file={_property(words.visible(name))},line={line}"
        yield f"::{kind} {place},title={_property(f'endiff: {title}')}::{_data(message)}"
    if len(texts) > room:
        yield f"::{kind} title=endiff::{len(texts) - room} more lines {rest}; the summary lists them"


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
        yield f"### {markdown.code(words.name(cell))}\n\n{markdown.block(words.describe_cell(cell))}"
        yield from (f"- Also: {markdown.code(words.name(other))}" for other in alike)
    for change, title in (("accepted", "Accepted by this change"), ("cured", "Fixed")):
        yield from (f"- {title}: {markdown.code(words.name(cell))}" for cell in report.cells if cell.change == change)
    yield from (f"- Gone: {markdown.code(name)}" for name in report.gone)
    for reason, count in summary.reasons(report, Verdict.SKIPPED):
        yield f"- {count:,} skipped: {markdown.code(reason)}"
