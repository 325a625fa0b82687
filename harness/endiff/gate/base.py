"""The base's side of a gate, as far as it is known before any test runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from endiff.cases.model import Case
from endiff.check.checker import fingerprints
from endiff.check.selection import Selection
from endiff.config.project import Config
from endiff.errors import EndiffError
from endiff.gate.checkout import Checkout
from endiff.gate.paths import at_revision, in_working_tree
from endiff.gate.revision import find_moved, name_as_here, selection_at, settings_at
from endiff.gate.tools import Counterparts
from endiff.judge.result import Cell
from endiff.plan.cells import Planned, choose_compared_hosts, in_table_order
from endiff.run.case_runs import blank_cell


@dataclass(frozen=True)
class Base:
    checkout: Checkout
    settings: Config  # as the revision has them, with paths into the working tree
    selection: Selection
    moved: Mapping[Path, Path]  # the old place of each test that the change renames
    planned: Sequence[Planned] = ()
    doubt: str = ""  # why its tools may have the change's own faults; it then forgives none
    trouble: str = ""  # why it could not be planned

    @cached_property
    def blanks(self) -> list[Cell]:
        """Each planned cell, as it is if it does not run."""
        prints = fingerprints(self.planned)
        return [replace(blank_cell(cell), fingerprint=prints[cell.case.path]) for cell in self.planned]

    def old_path(self, path: Path) -> Path:
        return self.moved.get(path) or self.checkout.twin(path)

    def cases_of(self, paths: Iterable[Path]) -> dict[Path, list[Case]]:
        """For each test of the working tree, its own cases at the base, whether or not the base selects it."""
        planned = own_cases(self.planned)
        old_paths = {path: self.old_path(path) for path in paths}
        with self.entered():
            return {path: planned.get(old) or self._read(old) for path, old in old_paths.items()}

    @contextmanager
    def entered(self) -> Iterator[None]:
        here = self.checkout.twin(Path.cwd())
        here.mkdir(parents=True, exist_ok=True)
        with chdir(here):
            yield

    def _read(self, file: Path) -> list[Case]:
        return self.selection.cases_in(file) if file.is_file() else []


def plan_base(checkout: Checkout, head: Selection, whole: Sequence[Planned], same_tools: bool) -> Base:
    """Raises if the base can have no tools of its own."""
    config, root = settings_at(checkout, head)
    moved = find_moved(checkout, whole)
    selection = selection_at(checkout, head, config, root, sorted(moved.values()))
    base = Base(checkout, in_working_tree(config, checkout), _without_lit(selection), moved)
    if not selection.options.paths:
        return base
    hosts = in_table_order((*selection.hosts, *choose_compared_hosts(selection.config.hosts)))
    counterparts = Counterparts(checkout, head.config, hosts, same_tools)
    selection = Selection(selection.options, counterparts.settings(selection.config), root)
    with base.entered():
        try:  # lit's configuration may not load, and may need a project that does not configure
            cells = selection.whole() if selection.search.fixtures(selection.paths, may_be_empty=True) else []
        except EndiffError as error:
            return replace(base, trouble=error.message)
        cells = counterparts.with_plugins(name_as_here(at_revision(cells, checkout), checkout, whole))
    return replace(base, selection=selection, planned=cells, doubt=counterparts.doubt(selection.config))


def own_cases(cells: Iterable[Planned]) -> dict[Path, list[Case]]:
    """By file, those that are read from it, without the variants and programs that modes add."""
    files: dict[Path, list[Case]] = {}
    for case in dict.fromkeys(cell.case for cell in cells):
        if not (case.origin.is_made_up or case.origin.compares_targets or case.invalid):
            files.setdefault(case.path, []).append(case)
    return files


def _without_lit(selection: Selection) -> Selection:
    """It can still read a file's keys and markers."""
    config = selection.config.model_copy(update={"lit": False, "llvm_checkout": None})
    return Selection(selection.options, config, selection.root)
