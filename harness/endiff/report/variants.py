"""What a report says of the variants that `--sharpen` made."""

from collections import defaultdict
from collections.abc import Iterable

from endiff.judge.result import Cell, Report, Verdict
from endiff.report.words import format_count, visible


def lines(report: Report) -> list[str]:
    variants: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell in report.cells:
        if cell.sharpens:
            variants[cell.case, cell.pipeline].append(cell)
    if not variants:
        return []
    dropped = sum(all(cell.dropped for cell in cells) for cells in variants.values())
    blind = _blind_cases(report.cells)
    seeing = blind & {(cell.case, cell.sharpens) for cell in report.cells if cell.judges_big_endian}
    made = f"Sharpened: {format_count(len(variants), 'variant')}, {dropped:,} of them dropped."
    return [f"{made} Blind cases that can now see: {len(seeing):,} of {len(blind):,}.", *_faults_of_mlir(report)]


def _blind_cases(cells: Iterable[Cell]) -> set[tuple[str, str]]:
    own = [cell for cell in cells if not cell.sharpens]
    blind = {(cell.case, cell.pipeline) for cell in own if cell.verdict is Verdict.BLIND}
    return blind - {(cell.case, cell.pipeline) for cell in own if cell.judges_big_endian}


def _faults_of_mlir(report: Report) -> list[str]:
    faults = {fault.constant: fault for cell in report.cells for fault in cell.mlir_faults}
    return [
        visible(f"MLIR's own fault, which does not count: on {fault.location}, {name}: ")
        + (fault.actual if fault.is_text else f"{fault.expected} becomes {fault.actual} ({fault.kind})")
        + "."
        for name, fault in sorted(faults.items())
    ]
