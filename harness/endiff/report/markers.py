"""What a run shows of the lit markers that keep tests from big-endian hosts."""

from collections.abc import Iterator, Sequence

from endiff.judge.result import Cell, Report, Verdict
from endiff.platforms import HOSTS


def lines(report: Report) -> list[str]:
    tests: dict[str, list[Cell]] = {}
    for cell in report.cells:
        if cell.marker:
            tests.setdefault(cell.case, []).append(cell)
    lifted = {name: cells for name, cells in tests.items() if any(cell.marker_lifted for cell in cells)}
    kept = {name: cells for name, cells in tests.items() if name not in lifted}
    return [
        *(f"{name}: `{cells[0].marker}` {_outcome(cells)}." for name, cells in lifted.items()),
        *_summarise_kept(kept),
    ]


def _summarise_kept(tests: dict[str, list[Cell]]) -> Iterator[str]:
    if len(tests) == 1:
        yield "1 test has a marker for big-endian hosts; --ignore-markers says whether it hides a fault."
    elif tests:
        yield f"{len(tests)} tests have a marker for big-endian hosts; --ignore-markers says which hide a fault."
    for name, cells in tests.items():
        if cells[0].marker.startswith("XFAIL") and _lit_passes(_on("big", cells)):
            yield f"{name}: `{cells[0].marker}` is stale: the test passes there, which lit counts as a failure."


def _outcome(cells: Sequence[Cell]) -> str:
    big, little = _on("big", cells), _on("little", cells)
    fails_elsewhere = {cell.pipeline for cell in little if cell.lit == "fail"}
    is_faulty = any(cell.failure and cell.failure.verdict.is_fault for cell in cells if cell not in little)
    if any(cell.lit == "fail" and cell.pipeline not in fails_elsewhere for cell in big):
        return "hides a fault: lit fails without it"
    if _lit_passes(big):
        return (
            f"can go: lit passes without it{', though endiff finds a fault that lit cannot see' if is_faulty else ''}"
        )
    if is_faulty:
        return "hides a fault"
    if fails_elsewhere:
        return "may be stale: lit fails on the little-endian host too"
    return "was lifted, but endiff could not run the whole test"


def _on(order: str, cells: Sequence[Cell]) -> list[Cell]:
    """The cells that run on one host alone, as lit does."""
    return [cell for cell in cells if len(set(cell.hosts)) == 1 and HOSTS[cell.hosts[0]].order == order]


def _lit_passes(cells: Sequence[Cell]) -> bool:
    """Cells that endiff adds to a test have no `lit`, and do not count."""
    is_whole = all(cell.verdict not in (Verdict.SKIPPED, Verdict.ERROR) for cell in cells)
    return is_whole and {cell.lit for cell in cells} - {None} == {"pass"}
