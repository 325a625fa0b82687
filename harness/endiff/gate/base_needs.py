"""Which of the base's cases must run. A cell that passes has no fault to forgive, and has lost nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from endiff.baseline.earlier_cells import EarlierCells, file_of
from endiff.cases.model import OWN, Case
from endiff.check.checker import Judged, slots
from endiff.config.known_bugs import load_known_bugs
from endiff.gate.base import Base
from endiff.judge.result import Cell, Verdict
from endiff.plan.cells import Planned


@dataclass
class Needs:
    cases: set[Case] = field(default_factory=set)
    # Cases that are blind here, with the digest of their output. They were blind before if that is the base's too.
    blind: dict[Case, str] = field(default_factory=dict)


def find_needs(
    base: Base,
    whole: Sequence[Planned],
    prints: Mapping[Path, str],
    own: Sequence[Judged],
    strict: Mapping[str, Judged],
) -> Needs:
    """`own` are this shard's cells, and `strict` has their second judgements. `prints` are the files' fingerprints."""
    matching = EarlierCells(base.blanks, slots(whole, prints))
    planned = {cell.id: cell for cell in base.planned}
    judged = {each.cell.id: each for each in own}
    bugs = base.selection.config.known_bugs
    listed = {bug.case.resolve() for bug in load_known_bugs(bugs)} if bugs else set()
    needs, rewritten = Needs(), set()
    for old_cells, its_slots in matching.cases:
        cells = [judged[slot.id].cell for slot in its_slots if slot.id in judged]
        if not cells:
            continue
        old, new = old_cells[0], its_slots[0]
        case = planned[old.id].case
        old_places = {(cell.hosts, cell.target) for cell in old_cells}
        places = {(slot.hosts, slot.target) for slot in its_slots}
        seconds = [strict[cell.id].cell for cell in cells if cell.id in strict]
        # The report says which tests the change has mended, as far as their texts or the base's notes let it guess.
        may_be_cured = old.fingerprint != new.fingerprint or case.marker or (listed and case.path.resolve() in listed)
        if old.pipeline != new.pipeline:
            rewritten.add(file_of(old))  # verdicts have a say in which RUN line an edited one was
        elif may_be_cured or old_places != places or any(cell.failure for cell in seconds):
            needs.cases.add(case)
        elif case.origin is OWN and not seconds and _is_blind_alike(cells):
            needs.blind[case] = cells[0].output_digest
        elif not all(cell.verdict is Verdict.PASS and cell.target_applies for cell in cells):
            needs.cases.add(case)
    needs.cases |= {cell.case for cell in base.planned if cell.case.key in rewritten}
    return needs


def _is_blind_alike(cells: Sequence[Cell]) -> bool:
    are_blind = all(cell.verdict is Verdict.BLIND and not cell.target for cell in cells)
    return are_blind and len({cell.output_digest for cell in cells}) == 1
