"""What every report says of a cell, as plain text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from endiff.judge.result import Basis, Cell, Finding, Verdict
from endiff.places import find_bundled
from endiff.platforms import HOSTS

BYTES = "bytes"  # the label of the line that the HTML report replaces with a drawing
MOST_FINDINGS = 5  # of one cell; the JSON report has them all

# Control characters would act on a terminal and are not legal in XML; the others reorder or break a line.
_INVISIBLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_CORPUS = f"{find_bundled('fixtures')}/"
_HASHED = re.compile(r"-[0-9a-f]{6}$")  # the name of a RUN line in ids; a probe has a plain name


def visible(text: str) -> str:
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def commands(cell: Cell) -> str:
    """A case as people know it: by its RUN line, or by the name of its probe."""
    if cell.entry:
        return cell.run_line
    if cell.sharpens:
        return f"{cell.pipeline.removeprefix(f'{cell.sharpens}-')}: {cell.run_line}"
    return cell.run_line if cell.run_line and _HASHED.search(cell.pipeline) else cell.pipeline


def name(cell: Cell) -> str:
    return visible(f"{cell.case}:{cell.line} on {where(cell)} ({commands(cell)})")


def title(group: Sequence[Cell]) -> str:
    """Of cells that went wrong in one way."""
    first = group[0]
    own = [cell for cell in group if (cell.case, cell.pipeline) == (first.case, first.pipeline)]
    others = len({cell.case for cell in group}) - 1
    more = f", and {format_count(others, 'more file')}" if others else ""
    return visible(f"{first.case} on {_list_places(own)}{more}")


def _list_places(cells: Sequence[Cell]) -> str:
    """A target that several hosts compile for is named once."""
    by_target: dict[str | None, list[Cell]] = {}
    for cell in cells:
        by_target.setdefault(cell.target, []).append(cell)
    if not any(target and len(own) > 1 and own[0].hosts for target, own in by_target.items()):
        return ", ".join(map(where, cells))
    places = []
    for target, own in by_target.items():
        *others, last = (" to ".join(cell.hosts) for cell in own)
        hosts = f"{', '.join(others)} and {last}" if others else last
        places.append(f"{hosts}, compiled for {target}" if target else hosts)
    return "; ".join(places)


def where(cell: Cell) -> str:
    if not cell.hosts:  # an audit's
        return cell.target or "its target"
    return " to ".join(cell.hosts) + (f" for {cell.target}" if cell.target else "")


def short_path(cell: Cell) -> str:
    """A bundled fixture goes by its name in the corpus, wherever endiff is installed."""
    return cell.path.removeprefix(_CORPUS)


def is_problem(cell: Cell) -> bool:
    return cell.fails_run or cell.verdict is Verdict.ERROR


def line_of(cell: Cell) -> int:
    return next((finding.line for finding in cell.findings if finding.line), cell.line)


def is_between_peers(finding: Finding) -> bool:
    """Two hosts disagree, and neither is a reference."""
    return finding.basis is Basis.PEER


def own_side(cell: Cell) -> str:
    return where(cell) if cell.entry else " to ".join(cell.hosts)


def sides(cell: Cell, finding: Finding) -> tuple[str, str]:
    """The labels of a finding's two values."""
    return (visible(finding.against), own_side(cell)) if is_between_peers(finding) else ("expected", "actual")


def format_label(label: str) -> str:
    return f"{label:8} "


def headline(cell: Cell) -> str:
    if not cell.findings or cell.verdict is Verdict.ERROR:
        return visible(f"{cell.verdict}: {(cell.reason or cell.note).partition(chr(10))[0]}".removesuffix(": "))
    first, more = cell.findings[0], len(cell.findings) - 1
    expected, actual = first.expected_values or first.expected, first.actual_values or first.actual
    values = f"{actual}, not {expected}"
    if is_between_peers(first):
        values = f"{actual} on {own_side(cell)}, and {expected} on {first.against}"
    kind = "" if first.is_text else f" ({first.kind})"
    others = f", and {more} more" if more else ""
    return visible(f"{cell.verdict}: {first.constant} is {values}{kind}{others}")


def details(cell: Cell, most: int = MOST_FINDINGS) -> Iterator[tuple[str, str]]:
    """Labelled lines. An empty label starts a finding."""
    if cell.hosts and cell.run_line:
        yield "run", visible(commands(cell))
    yield from (("reason", visible(line)) for line in cell.reason.splitlines())
    if cell.culprit:
        yield "pass", visible(cell.culprit)
    cause = ""
    for finding in cell.findings[:most]:
        yield from ((label, visible(text)) for label, text in _finding(cell, finding))
        if finding.cause and finding.cause != cause:
            yield "cause", (cause := finding.cause)
    if len(cell.findings) > most:
        yield "", f"and {format_count(len(cell.findings) - most, 'more finding')}"
    if cell.incomplete:
        yield "unjudged", visible(cell.incomplete)
    if cell.verdict.is_fault and shown_by_lit(cell) is not None:
        yield (
            "lit",
            f"fails on {cell.hosts[0]} too, so a bot would go red" if shown_by_lit(cell) else "does not show this",
        )
    if cell.note:
        yield "known" if cell.verdict is Verdict.KNOWN else "note", visible(cell.note)
    if cell.verdict is Verdict.FIXED:
        yield "next", "remove its entry, or let `endiff accept` do so"
    yield "rerun", cell.command


def _finding(cell: Cell, finding: Finding) -> Iterator[tuple[str, str]]:
    place = finding.location or f"{short_path(cell)}:{finding.line or cell.line}"
    stage = f", after step {finding.step} ({finding.stage})" if finding.stage else ""
    expected, actual = finding.expected_values or finding.expected, finding.actual_values or finding.actual
    if finding.is_text:
        yield "", f"{place}: {finding.constant}, in {format_count(finding.count, 'line')}{stage}"
    else:
        extent = f"{format_count(finding.count, 'element')} from index {finding.index}"
        yield "", f"{place}: {finding.constant} : {finding.type}: {finding.kind} in {extent}{stage}"
    other, own = sides(cell, finding)
    width = max(len(other), len(own))
    if is_between_peers(finding):
        yield other.ljust(width), expected
        yield own.ljust(width), actual
    else:
        yield other, f"{expected}  (from {finding.against})"
        yield own, actual
    if finding.expected_bytes:
        yield BYTES, bytes_in_words(cell, finding)


def bytes_in_words(cell: Cell, finding: Finding) -> str:
    if is_between_peers(finding):
        return f"{finding.expected_bytes} on {finding.against}, {finding.actual_bytes} on {own_side(cell)}"
    return f"{finding.expected_bytes} became {finding.actual_bytes}"


def describe_cell(cell: Cell) -> str:
    lines = (f"  {format_label(label)}{text}" if label else text for label, text in details(cell))
    return "\n".join((f"{cell.verdict} on {where(cell)}", *lines))


def shown_by_lit(cell: Cell) -> bool | None:
    """Whether lit on the cell's host would show its failure; None where that is not known."""
    if len(set(cell.hosts)) > 1:  # lit never takes a file from one host to another
        return False
    return None if cell.lit is None else cell.lit == "fail"


def each_once(cells: Iterable[Cell]) -> list[list[Cell]]:
    """Groups of cells that went wrong in one way, with the one to show first.

    A disagreement is one group, and so are all the variants that fail in one pass for one cause.
    """
    groups: dict[object, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(_way(cell), []).append(cell)
    return [sorted(group, key=_shown_later) if is_dispute(group[0]) else group for group in groups.values()]


def is_dispute(cell: Cell) -> bool:
    return cell.failure is not None and cell.failure.verdict is Verdict.DIFFERS


def _way(cell: Cell) -> object:
    if cell.sharpens and cell.culprit and cell.failure:
        first = cell.findings[0] if cell.findings else None
        return cell.verdict, cell.culprit, cell.failure.status, first and first.cause
    if is_dispute(cell):
        return cell.case, cell.rivals, cell.verdict, frozenset((f.place, f.step) for f in cell.findings)
    same = (cell.verdict, cell.reason, cell.note, *((f.constant, f.digest) for f in cell.findings))
    lacks_tools = cell.verdict is Verdict.ERROR and not cell.failure and not cell.bad_input
    return same if lacks_tools else (cell.case, cell.pipeline, same)


def _shown_later(cell: Cell) -> tuple[bool, bool, bool]:
    """A disagreement is told from the side that has changed, and else from the big-endian one."""
    on_little_hosts = all(HOSTS[host].order == "little" for host in cell.hosts if host in HOSTS)
    return cell.change == "unchanged", not cell.asks_for_big_endian, on_little_hosts
