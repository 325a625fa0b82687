"""The table of modes. Each adds cases of its own, and checks them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from endiff.cases.model import Case
from endiff.cases.search import Search
from endiff.cases.suite import Suites
from endiff.config.project import Config
from endiff.execute.mode import EXECUTE
from endiff.judge.result import Cell
from endiff.plan.cells import Planned
from endiff.run.engine import Engine
from endiff.run.mode import Files, Switch
from endiff.run.session import Progress, show_share
from endiff.run.spread import check_spread
from endiff.sharpen.mode import SHARPEN
from endiff.unit_tests.mode import UNIT_TESTS

MODES = (SHARPEN, EXECUTE, UNIT_TESTS)


def list_switches() -> dict[str, Switch]:
    """By the name of the setting."""
    return {mode.name: mode.switch for mode in MODES if mode.switch}


def make_search(config: Config, suites: Suites | None = None) -> Search:
    """For fixtures, and the files of the modes."""
    return Search(config.exclude, suites, [partial(mode.files.find, config) for mode in MODES if mode.files])


def find_kind_of(file: Path) -> Files | None:
    """None for a fixture."""
    return next((mode.files for mode in MODES if mode.files and mode.files.is_one(file)), None)


def with_cases_of_modes(cases: Sequence[Case], config: Config) -> Sequence[Case]:
    for mode in MODES:
        if mode.add_cases:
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
