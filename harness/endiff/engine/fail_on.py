"""`fail-on: lit`: forgive the faults that would leave a big-endian bot green."""

from endiff.cases.model import Case
from endiff.judge.forgive import forgiven
from endiff.judge.result import Cell


def unless_lit_shows(cell: Cell, case: Case, turns_red: bool) -> Cell:
    """Where lit runs the case and endiff could not work out what it says, the fault stands.

    `turns_red` says that lit fails the case on some host. Its only failing cells may then be those between hosts.
    """
    is_beyond_lit = not case.script or (len(set(cell.hosts)) > 1 and not turns_red)
    if cell.verdict.is_fault and (is_beyond_lit or cell.lit == "pass"):
        return forgiven(cell, "fail-on", "lit would not show this, and endiff.yaml says `fail-on: lit`")
    return cell
