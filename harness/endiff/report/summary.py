"""What every report says of a whole run: how much was judged, why the rest was not, and the conclusion."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from endiff.baseline.changes import count_changes
from endiff.judge.result import Cell, Report, Verdict
from endiff.report import changed_lines, markers, variants
from endiff.report.words import format_count, shown_by_lit, visible

_CHANGES = {
    "new": "new",
    "accepted": "accepted by this change",
    "lost": "no longer judged",
    "cured": "fixed",
    "remains": "remaining",
}
_CONCLUSIONS = (
    "Nothing new is wrong.",
    "The check failed.",
    "Some input is not valid.",
    "Some cells could not be judged.",
)


def tally(cells: Iterable[Cell]) -> list[tuple[Verdict, int]]:
    counts = Counter(cell.verdict for cell in cells)
    return [(verdict, counts[verdict]) for verdict in Verdict if counts[verdict]]


def cell_counts(report: Report) -> str:
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in tally(report.cells))
    return f"{format_count(len(report.cells), 'cell')}: {counts or 'none'}"


def lines(report: Report) -> list[str]:
    """All that stands between the count of cells and the conclusion."""
    found = (
        coverage(report),
        *variants.lines(report),
        what_lit_shows(report),
        *map(visible, markers.lines(report)),
        changes(report),
        *map(visible, changed_lines.lines(report)),
        *map(visible, (*report.notes, *report.unmet)),
    )
    return [line for line in found if line]


def _cases(report: Report) -> list[list[Cell]]:
    """The cells of each case, with those of its variants. An audit has no cases."""
    cases = defaultdict(list)
    for cell in report.cells:
        if cell.hosts:
            cases[cell.case, cell.sharpens or cell.pipeline].append(cell)
    return list(cases.values())


def _unjudged_cases(report: Report) -> list[Cell]:
    """For each case that no big-endian host or target judged, the cell that says why."""
    big_endian = any(cell.asks_for_big_endian for cell in report.cells)
    found = []
    for cells in _cases(report):
        if not any(cell.judges_big_endian if big_endian else cell.is_judged for cell in cells):
            found.append(max(cells, key=lambda cell: (not cell.sharpens, not cell.is_judged, cell.asks_for_big_endian)))
    return found


def _extent(report: Report) -> tuple[int, int, str]:
    total = len(_cases(report))
    big_endian = any(cell.asks_for_big_endian for cell in report.cells)
    return total - len(_unjudged_cases(report)), total, " for a big-endian host or target" if big_endian else ""


def coverage(report: Report) -> str:
    judged, total, for_what = _extent(report)
    if not total:
        return ""
    line = f"Judged{for_what}: {judged:,} of {format_count(total, 'case')}"
    rest = Counter(_why_unjudged(cell) for cell in _unjudged_cases(report))
    if rest:
        line += "; the rest: " + ", ".join(f"{count:,} {why}" for why, count in rest.most_common())
    return f"{line}." if for_what else f"{line}. No big-endian host or target was selected."


def _why_unjudged(cell: Cell) -> str:
    if cell.is_judged:
        return "little-endian only"
    return str(Verdict.ERROR if cell.failure else cell.verdict)


def reasons(report: Report, verdict: Verdict) -> list[tuple[str, int]]:
    """Why cells are blind or skipped, the commonest first. A blind cell names its constants after a colon."""
    cells = [cell for cell in report.cells if cell.verdict is verdict and not cell.sharpens]
    general = (
        cell.reason.partition(": ")[0] if verdict is Verdict.BLIND and cell.hosts else cell.reason for cell in cells
    )
    return Counter(map(visible, general)).most_common()


def what_lit_shows(report: Report) -> str:
    shown: Counter[bool] = Counter()
    for cells in _cases(report):
        answers = {shown_by_lit(cell) for cell in cells if cell.verdict.is_fault} - {None}
        if answers:
            shown[any(cell.lit == "fail" for cell in cells)] += 1
    if not shown:
        return ""
    return f"Failing cases that would turn a lit bot red: {shown[True]:,}; that it cannot see: {shown[False]:,}."


def changes(report: Report) -> str:
    """How the run stands against its baseline; empty if nothing is to be said."""
    counts = count_changes(report.cells)
    parts = [f"{counts[change]:,} {word}" for change, word in _CHANGES.items() if counts[change]]
    if report.gone:
        parts.append(f"{len(report.gone):,} gone")
    return f"Against the baseline: {', '.join(parts)}" if parts else ""


def conclusion(report: Report) -> str:
    has_errors = report.cut_short or any(cell.verdict is Verdict.ERROR for cell in report.cells)
    if report.exit_status == 3 and not has_errors:
        if report.unproved_lines:
            return "The change handles raw bytes in code that no test ran on a big-endian host."
        if not report.judged_nothing:
            return "Not all that was asked for was judged."
        return _why_nothing_was_judged(report.cells)
    judged, total, for_what = _extent(report)
    if report.exit_status == 0 and 2 * judged < total:
        return f"Nothing new is wrong, but only {judged:,} of {format_count(total, 'case')} could be judged{for_what}."
    return _CONCLUSIONS[report.exit_status]


def _why_nothing_was_judged(cells: Sequence[Cell]) -> str:
    if any(cell.is_judged for cell in cells):
        return "Nothing was judged for a big-endian host or target."
    if any(cell.failure for cell in cells):
        return "Nothing was judged: every cell is blind, skipped or rejected by every host."
    return "Nothing was judged: every cell is blind or skipped."
