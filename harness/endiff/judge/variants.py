"""The rules that apply only to the variants that `--sharpen` makes."""

from collections.abc import Sequence
from dataclasses import replace

from endiff.judge.evidence import Trace
from endiff.judge.result import Cell, Finding
from endiff.platforms import HOSTS

NOTHING_FITS = "this variant was dropped: none of its constants can be changed in this way"
ONLY_FAULTS_OF_MLIR = "this variant was dropped: MLIR itself gets each of its constants wrong"

_MOST_LINES = 10


def why_dropped(little: Trace) -> str:
    """endiff made the variant up, so one that the little-endian host will not take says nothing of byte order."""
    if little.stop is None:
        return ""
    return f"this variant was dropped: {little.stop.step.tool} on {little.name} ends with {little.stop.ending}"


def note_refused(lines: Sequence[int]) -> list[str]:
    """Of the constants that a variant was to replace, and that the little-endian host would not take."""
    if not lines:
        return []
    listed = ", ".join(map(str, lines[:_MOST_LINES])) + (", ..." if len(lines) > _MOST_LINES else "")
    return [f"no other values were found that the tools take, so these lines keep their constants: {listed}"]


def is_packaged_fault(tested: Sequence[Cell], packaged: Sequence[Cell]) -> bool:
    """Whether a sample goes wrong on each host just as it does with Debian's tools for a host of that byte order."""
    known = [_describe_failure(cell) for cell in packaged]
    return all(_describe_failure(cell) in known for cell in tested if cell.failure)


def _describe_failure(cell: Cell) -> object:
    findings = [(finding.constant, finding.kind, finding.digest, finding.actual) for finding in cell.findings]
    return HOSTS[cell.hosts[-1]].order, cell.failure, findings


def faults_of_sample(description: str, cells: Sequence[Cell]) -> tuple[Finding, ...]:
    """What goes wrong when a constant is only parsed and printed, from the cells of all hosts. Once is enough."""
    for cell in cells:
        if cell.failure and cell.failure.verdict.is_fault:
            status = cell.failure.status
            finding = cell.findings[0] if cell.findings else Finding("", "text", 0, "exit 0", status, "other")
            return (replace(finding, constant=description, line=None, location=cell.hosts[-1]),)
    return ()
