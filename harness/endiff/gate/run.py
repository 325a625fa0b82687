"""The gate: check a revision, and then the working tree against it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from endiff.baseline.earlier_cells import EarlierCells, file_of
from endiff.cases.model import Case
from endiff.check.checker import fingerprints, open_checker, slots
from endiff.check.selection import Selection
from endiff.config.project import Config
from endiff.errors import UsageError
from endiff.execute.origin import entry_of
from endiff.gate.baseline import baseline_at
from endiff.gate.checkout import Checkout, checked_out
from endiff.judge.result import Report
from endiff.places import from_here
from endiff.plan.cells import Planned
from endiff.run.session import Progress


def gate(
    ref: str, head: Selection, same_tools: bool, progress: Callable[[str], AbstractContextManager[Progress]]
) -> Report:
    if not head.options.paths and not head.config.fixtures:
        raise UsageError("the gate needs your fixtures", "Name them as arguments, or as `fixtures:` in endiff.yaml.")
    whole = head.whole()
    with checked_out(ref, head.root, head.paths) as checkout, progress(f"Checking {ref}") as advance:
        earlier = baseline_at(checkout, head, whole, same_tools, advance)
    whole = [*whole, *_no_longer_asked_for(earlier.report, whole, checkout, head.config)]
    with open_checker(head, whole, earlier) as checker, progress("Checking the working tree") as advance:
        report = checker.report(checker.cells(head.part(whole), advance))
    return replace(report, warnings=tuple(filter(None, (checkout.warning, *report.warnings))))


def _no_longer_asked_for(
    baseline: Report, whole: Sequence[Planned], checkout: Checkout, config: Config
) -> Iterator[Planned]:
    """Cells that the revision judged, of tests that are still there, which the change's settings no longer ask for.

    They are planned as skipped, so that they count as lost coverage in one shard and in every report.
    """
    matching = EarlierCells(baseline.cells, slots(whole, fingerprints(whole)))
    cases = {cell.id: cell.case for cell in whole}
    for cell, slot in matching.narrowed():
        reason = "the change no longer asks for this host or target"
        yield Planned(cases[slot.id], cell.hosts, cell.target, reason)
    still_checked = set(matching.files.values())
    still_executed = {matching.files.get(cell.case.key) for cell in whole if entry_of(cell.case)}
    left_out: dict[tuple[str, str], Case] = {}
    for cell in baseline.cells:
        path = checkout.original(Path(cell.path).absolute())
        if file_of(cell) not in still_checked:
            reason = "the change no longer selects this file"
        elif cell.sharpens and not config.sharpen:
            reason = "the change no longer asks for `sharpen`"
        elif cell.entry and not config.execute and file_of(cell) not in still_executed:
            reason = "the change no longer asks for `execute`"
        else:
            continue
        if cell.is_judged and path.is_file():
            case = Case(from_here(path), path, file_of(cell), cell.pipeline, line=cell.line, written=cell.run_line)
            case = left_out.setdefault((case.key, case.pipeline), case)
            yield Planned(case, cell.hosts, cell.target, reason)
