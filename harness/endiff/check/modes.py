"""The table of modes. Each adds cases of its own, and checks them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from endiff.cases.model import Case
from endiff.config.project import Config
from endiff.execute.entries import with_programs
from endiff.execute.program_cells import check_programs
from endiff.judge.result import Cell
from endiff.plan.cells import Planned
from endiff.run.engine import Engine
from endiff.run.session import Progress, show_share
from endiff.run.spread import check_spread
from endiff.sharpen.cases import with_variants
from endiff.sharpen.sharpener import check_variants
from endiff.unit_tests.running import check_unit_tests


@dataclass(frozen=True)
class Mode:
    name: str  # the `mode` of its cases' origin
    add_cases: Callable[[Sequence[Case], Config], list[Case]]  # gives back the others too
    check: Callable[[Engine, Sequence[Planned], Progress], list[Cell]]


MODES = (
    Mode("sharpen", with_variants, check_variants),
    Mode("execute", lambda cases, config: with_programs(cases, config.execute), check_programs),
    Mode("unit-tests", lambda cases, _: list(cases), check_unit_tests),  # their sources are files that one names
)


def with_cases_of_modes(cases: Sequence[Case], config: Config) -> Sequence[Case]:
    for mode in MODES:
        cases = mode.add_cases(cases, config)
    return cases


def check_cells(engine: Engine, planned: Sequence[Planned], progress: Progress = lambda _: None) -> list[Cell]:
    """The cells, in the order given, before anything is forgiven."""
    checks = {"": check_spread, **{mode.name: mode.check for mode in MODES}}
    cells: dict[Planned, Cell] = {}
    for name, check in checks.items():
        if own := [each for each in planned if each.case.origin.mode == name]:
            start, share = len(cells) / len(planned), len(own) / len(planned)
            cells |= zip(own, check(engine, own, partial(show_share, progress, start, share)), strict=True)
    return [cells[each] for each in planned]
