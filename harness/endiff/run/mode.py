"""All that the rest of endiff knows of a mode. check/modes.py lists them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from endiff.cases.model import Case
from endiff.cases.search import Found
from endiff.config.project import Config
from endiff.judge.result import Cell
from endiff.plan.cells import Planned
from endiff.run.engine import Engine
from endiff.run.session import Progress


@dataclass(frozen=True)
class Switch:
    """For a mode that the setting of its name turns on. A run in which it then judges nothing does not exit 0."""

    is_own: Callable[[Cell], object]
    advice: str  # for such a run


@dataclass(frozen=True)
class Files:
    """For a mode whose tests are no fixtures."""

    find: Callable[[Config, Path], Found]  # in a file or a folder that was named
    is_one: Callable[[Path], bool]
    read: Callable[[Case, Config, bool], list[Case]]  # from a case that only names the file, and `--ignore-markers`


@dataclass(frozen=True)
class Mode:
    name: str  # the `mode` of its cases' origin
    check: Callable[[Engine, Sequence[Planned], Progress], list[Cell]]
    add_cases: Callable[[Sequence[Case], Config], list[Case]] | None = None  # gives back the others too
    switch: Switch | None = None
    files: Files | None = None
