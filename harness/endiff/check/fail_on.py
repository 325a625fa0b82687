"""`fail-on: lit`: forgive the faults that would leave a big-endian bot green."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from endiff.cases.model import Case
from endiff.judge.result import Cell
from endiff.judge.verdicts import forgive
from endiff.plan.cells import Planned


def with_lit_runs(planned: Sequence[Planned], compared_hosts: Sequence[str]) -> list[Planned]:
    """The cells, and those that `may_turn_red` asks about, whether or not they are selected.

    The engine runs those anyway, as peers.
    """
    return list(dict.fromkeys(each for cell in planned for each in (cell, *_lit_runs(cell, compared_hosts))))


def may_turn_red(planned: Planned, compared_hosts: Sequence[str], judged: Mapping[Planned, Cell]) -> bool:
    """For a cell between hosts: whether lit fails its case on some host, or is not known to pass there."""
    return any(judged[run].lit != "pass" for run in _lit_runs(planned, compared_hosts))


def unless_lit_shows(cell: Cell, case: Case, turns_red: bool) -> Cell:
    """Where lit runs the case and endiff could not work out what it says, the fault stands.

    `turns_red` is what `may_turn_red` says. The only failing cells of a red case may be those between hosts.
    """
    is_beyond_lit = not case.script or (len(set(cell.hosts)) > 1 and not turns_red)
    if cell.verdict.is_fault and (is_beyond_lit or cell.lit == "pass"):
        return forgive(cell, "fail-on", "lit would not show this, and endiff.yaml says `fail-on: lit`")
    return cell


def _lit_runs(planned: Planned, compared_hosts: Sequence[str]) -> list[Planned]:
    """For a cell between hosts, the cells that write and read on one host, as lit does."""
    if len(set(planned.hosts)) == 1 or not planned.case.script or planned.skip:
        return []
    allowed = planned.case.directives.hosts
    hosts = dict.fromkeys((*compared_hosts, *planned.hosts))
    return [replace(planned, hosts=(host, host)) for host in hosts if not allowed or host in allowed]
