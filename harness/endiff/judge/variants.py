"""The rules that apply only to the variants that `--sharpen` makes."""

from collections.abc import Sequence
from dataclasses import replace

from endiff.judge.evidence import Trace
from endiff.judge.result import Cell, Finding

NOTHING_FITS = "this variant was dropped: none of its constants can be changed in this way"


def why_dropped(little: Trace) -> str:
    """endiff made the variant up, so one that the little-endian host will not take says nothing of byte order."""
    if little.stop is None:
        return ""
    return f"this variant was dropped: {little.stop.step.tool} on {little.name} ends with {little.stop.ending}"


def faults_of_sample(description: str, cells: Sequence[Cell]) -> tuple[Finding, ...]:
    """What goes wrong when a constant is only parsed and printed, from the cells of all hosts. Once is enough."""
    for cell in cells:
        if cell.failure and cell.failure.verdict.is_fault:
            status = cell.failure.status
            finding = cell.findings[0] if cell.findings else Finding("", "text", 0, "exit 0", status, "other")
            return (replace(finding, constant=description, line=None, location=cell.hosts[-1]),)
    return ()
