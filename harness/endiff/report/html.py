"""One self-contained web page: the grids, with filters, and each finding's bytes drawn side by side."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from importlib.resources import files
from string import Template

from endiff.judge.result import Cell, Finding, Report, Verdict
from endiff.report import html_lines, summary, words
from endiff.report.grids import Grid, grids

_MOST_FINDINGS, _MOST_BYTES = 20, 32
_BOX, _LETTER, _LOWER = 34, 8, 66  # pixels: one byte, one letter of a label, the top of the second row


def to_html(report: Report) -> str:
    groups = _group_into_sections(report.cells)
    anchors = {cell.id: f"cell-{number}" for number, group in enumerate(groups) for cell in group}
    notes = [*summary.lines(report), *(f"Warning: {warning}" for warning in report.warnings)]
    notes += [f"{each.host}: {each.name}, {each.source}, {each.origin}" for each in report.toolchains]
    notes += [f"Gone since the baseline: {name}" for name in report.gone]
    return Template(files("endiff.report").joinpath("page.html").read_text("utf-8")).substitute(
        conclusion=summary.conclusion(report),
        summary=summary.cell_counts(report),
        notes="".join(f"<li>{_text(note)}</li>" for note in notes if note),
        verdicts="".join(
            f'<label class="verdict {verdict}"><input type="checkbox" value="{verdict}" checked> '
            f"{verdict} {count:,}</label>"
            for verdict, count in summary.tally(report.cells)
        ),
        hosts=_choices(host for cell in report.cells for host in cell.hosts),
        targets=_choices(cell.target for cell in report.cells if cell.target),
        grids="\n".join(_table(grid, anchors) for grid in grids(report.cells)),
        changed="\n".join(html_lines.sections(report.changed_lines)),
        cells="\n".join(_section(group, anchors[group[0].id]) for group in groups),
    )


def _group_into_sections(cells: Sequence[Cell]) -> list[list[Cell]]:
    """The cells of each section, new faults first. The sides of a disagreement share one."""
    groups = words.each_once(filter(words.is_dispute, cells))
    others = [cell for cell in cells if not words.is_dispute(cell)]
    groups += [[cell] for cell in others if cell.verdict is not Verdict.PASS or cell.unjudged]
    return sorted(groups, key=lambda group: (not words.is_problem(group[0]), not group[0].failure))


def _text(text: str) -> str:
    return escape(words.visible(text))


def _choices(names: Iterable[str]) -> str:
    return "".join(f"<option>{_text(name)}</option>" for name in dict.fromkeys(names))


def _filterable(*cells: Cell) -> str:
    data = {
        "verdict": cells[0].verdict,
        "hosts": " ".join(host for cell in cells for host in cell.hosts),
        "targets": " ".join(cell.target for cell in cells if cell.target),
        "name": " ".join(cell.id for cell in cells),
    }
    return " ".join(f'data-{key}="{_text(value)}"' for key, value in data.items())


def _table(grid: Grid, anchors: Mapping[str, str]) -> str:
    def entry(cell: Cell | None) -> str:
        if cell is None:
            return "<td></td>"
        link = f' href="#{anchors[cell.id]}"' if cell.id in anchors else ""
        label = f"{cell.verdict} (lost)" if cell.change == "lost" else cell.verdict
        return f'<td><a class="verdict {cell.verdict}"{link} {_filterable(cell)}>{label}</a></td>'

    head = "".join(f"<th>{_text(heading)}</th>" for heading in (*grid.headings, *grid.columns))
    rows = []
    for names, cells in grid.rows.items():
        labels = "".join(f'<td class="label">{_text(name)}</td>' for name in grid.labels(names))
        entries = "".join(entry(cells.get(column)) for column in grid.columns)
        rows.append(f"<tr>{labels}{entries}</tr>")
    return f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>"


def _section(group: Sequence[Cell], anchor: str) -> str:
    cell = group[0]
    title = f'<span class="verdict {cell.verdict}">{cell.verdict}</span> {escape(words.title(group))}'
    lines = [*words.details(cell, _MOST_FINDINGS), *(("step", words.visible(step)) for step in cell.steps)]
    lines += [("unjudged", words.visible(note)) for note in cell.unjudged]
    drawings = (_drawing(cell, finding) for finding in cell.findings if finding.expected_bytes)
    body = "".join(
        f"<dt>{escape(label.strip())}</dt><dd>{next(drawings) if label == words.BYTES else escape(text)}</dd>"
        if label
        else f'<dt class="finding">{escape(text)}</dt>'
        for label, text in lines
    )
    return f'<section id="{anchor}" {_filterable(*group)}><h3>{title}</h3><dl>{body}</dl></section>'


def _drawing(cell: Cell, finding: Finding) -> str:
    """Each byte of the upper row has a colour, and a line to the place where it turned up."""
    expected, actual = finding.expected_bytes.split(), finding.actual_bytes.split()
    text = _text(words.bytes_in_words(cell, finding))
    if len(expected) > _MOST_BYTES:
        return text
    colours = [f"hsl({330 * at // len(expected)} 75% 80%)" for at in range(len(expected))]
    upper, lower = words.sides(cell, finding)
    margin = _LETTER * (max(len(upper), len(lower)) + 1)
    shapes = [f'<text x="0" y="{top + 18}">{escape(label)}</text>' for top, label in ((0, upper), (_LOWER, lower))]
    shapes += (_box(margin + _BOX * at, 0, byte, colours[at]) for at, byte in enumerate(expected))
    for at, origin in enumerate(_origins(expected, actual, finding.kind)):
        shapes.append(_box(margin + _BOX * at, _LOWER, actual[at], "#e4e4e7" if origin is None else colours[origin]))
        if origin is not None:
            start, end = (margin + _BOX * place + 15 for place in (origin, at))
            shapes.append(f'<line x1="{start}" y1="26" x2="{end}" y2="{_LOWER}" stroke="{colours[origin]}"/>')
    size = f'width="{margin + _BOX * len(expected)}" height="{_LOWER + 28}"'
    return f'<svg role="img" aria-label="{text}" {size}>{"".join(shapes)}</svg>'


def _box(left: int, top: int, byte: str, colour: str) -> str:
    box = f'<rect x="{left}" y="{top}" width="30" height="26" rx="4" fill="{colour}"/>'
    return f'{box}<text class="byte" x="{left + 15}" y="{top + 18}">{_text(byte)}</text>'


def _origins(expected: list[str], actual: list[str], kind: str) -> Iterator[int | None]:
    """Where each actual byte came from. Equal bytes are told apart by the simplest move that explains them all."""
    places = list(range(len(expected)))
    half = len(places) // 2
    moves = [places[::-1], places[:half][::-1] + places[half:][::-1]] if kind == "byte-swap" else []
    moves += [places[by:] + places[:by] for by in (half, *places[1:])]
    for move in moves:
        if [expected[at] for at in move] == actual:
            yield from move
            return
    for byte in actual:
        origin = next((at for at in places if byte != "00" and expected[at] == byte), None)
        places = [at for at in places if at != origin]
        yield origin
