"""From options to the cells that they select."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from endiff.cases.files import corpus, file_case, quick_corpus, read_cases
from endiff.cases.model import Case
from endiff.cases.reading import Reader
from endiff.cases.search import SUFFIXES, Search
from endiff.check.modes import find_kind_of, make_search, with_cases_of_modes
from endiff.config.llvm_checkout import find_llvm_tree
from endiff.config.project import Config, find_config, load_config
from endiff.errors import UsageError, unknown_name
from endiff.lit.suites import LitSuites
from endiff.options import Options
from endiff.places import from_here
from endiff.plan.cells import Planned, choose_compared_hosts, plan, shard
from endiff.platforms import host_named, target_named
from endiff.toolchains.patched.carried_tests import CarriedTests
from endiff.toolchains.patched.choice import with_checkout

# The options that take the place of a setting of endiff.yaml.
OVERRIDES = (
    *("mlir", "toolchains", "runtime", "blob_order", "timeout", "known_bugs", "lit", "cpu"),
    *("sharpen", "sharpen_budget", "execute"),
)
_CHECK_MLIR = ("mlir/test", "mlir/unittests")


@dataclass(frozen=True)
class Selection:
    options: Options
    config: Config
    root: Path  # ids name files from here: the folder of endiff.yaml, else the working folder

    @classmethod
    def of(cls, options: Options) -> "Selection":
        path = options.config or find_config(Path.cwd())
        overrides = {name: value for name in OVERRIDES if (value := getattr(options, name))}
        overrides |= dict.fromkeys(options.turned_off, False)
        config = (load_config(path) if path else Config()).model_copy(update=overrides)
        config = with_checkout(config, options.paths)
        return cls(options, config, Path(os.path.abspath(path)).parent if path else Path.cwd())  # noqa: PTH100

    @cached_property
    def hosts(self) -> tuple[str, ...]:
        return (
            tuple(host_named(name).name for name in self.options.hosts)
            or self.config.hosts
            or choose_compared_hosts(())
        )

    @cached_property
    def targets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(target_named(name).name for name in self.options.targets)) or self.config.targets

    @cached_property
    def reader(self) -> Reader:
        compared_hosts = choose_compared_hosts(self.config.hosts)
        reader = Reader.of(self.config, self.options.run, self.root, compared_hosts)
        reader = replace(reader, ignore_markers=self.options.ignore_markers)
        if not self.config.lit:
            return reader
        in_use = {host: reader.settings[host] for host in (*compared_hosts, *self.hosts)}
        return replace(reader, suites=LitSuites(self.config, self.root, in_use, reader.vocabulary, SUFFIXES))

    @cached_property
    def search(self) -> Search:
        return make_search(self.config, self.reader.suites)

    @property
    def paths(self) -> list[Path]:
        if self.options.paths or self.options.everything:
            return [*self.options.paths, corpus()] if self.options.everything else list(self.options.paths)
        if self._own_fixtures:
            return [Path(from_here(path)) for path in self._own_fixtures]
        if file := self.options.config or find_config(self.root):
            raise UsageError(
                f"{from_here(file)} names no `fixtures`",
                "List the project's tests there, or give them as arguments. `--all` checks endiff's own corpus.",
            )
        return quick_corpus()

    @property
    def has_fixtures(self) -> bool:
        """Whether the user's own tests are named, in any way."""
        return bool(self.options.paths or self._own_fixtures)

    @property
    def _own_fixtures(self) -> Sequence[Path]:
        tree = None if self.config.test_paths else find_llvm_tree(())
        return [path for name in _CHECK_MLIR if (path := tree / name).is_dir()] if tree else self.config.test_paths

    @property
    def warnings(self) -> list[str]:
        own = self.config.llvm_checkout or self.config.toolchains or self.config.tools or self.config.projects
        if not own and find_llvm_tree(self.options.paths):
            chosen = "`--mlir`, or `mlir:` in endiff.yaml, chooses Debian's tools, so this checkout's code does not run"
            return [chosen, *self.search.warnings]
        return list(self.search.warnings)

    def cases_in(self, file: Path) -> list[Case]:
        """A test that is carried over keeps the path and the ids of the user's file."""
        carried = self._carried_tests.twin(file) if self._carried_tests else None
        if carried is None and not find_kind_of(file):
            return read_cases(file, self.reader)
        own = replace(file_case(file, self.reader), carried=carried)
        if not own.text_path.is_file():
            return [replace(own, carried=None, skip="the test is newer than the package, and no part of the change")]
        if kind := find_kind_of(own.text_path):
            return kind.read(own, self.config, self.options.ignore_markers)
        cases = read_cases(own.text_path, self.reader)
        return [replace(case, name=own.name, path=own.path, key=own.key, carried=carried) for case in cases]

    @cached_property
    def _carried_tests(self) -> CarriedTests | None:
        return CarriedTests(self.config) if self.config.llvm_checkout else None

    def plan(self, cases: Sequence[Case]) -> list[Planned]:
        return [
            cell for cell in self._plan_with_modes(cases) if not self.options.cells or cell.name in self.options.cells
        ]

    def _plan_with_modes(self, cases: Sequence[Case]) -> list[Planned]:
        cases = with_cases_of_modes(cases, self.config)
        compared = choose_compared_hosts(self.config.hosts)
        cells = plan(cases, self.hosts, compared, self.targets)
        if not self.config.keeps_implied_targets:
            return cells
        named = {cell.id for cell in cells}
        implied = [cell for cell in plan(cases, self.hosts, compared, ()) if cell.target and cell.id not in named]
        places = {case: at for at, case in enumerate(cases)}
        return sorted([*cells, *implied], key=lambda cell: places[cell.case])

    def whole(self) -> list[Planned]:
        """The cells of all shards."""
        files = self.search.fixtures(self.paths)
        cases = [case for file in files for case in self.cases_in(file)]
        cells = self.plan(cases)
        if missing := set(self.options.cells) - {cell.name for cell in cells}:
            raise UsageError(unknown_name("cell", min(missing), {cell.name for cell in self._plan_with_modes(cases)}))
        return cells

    def part(self, whole: Sequence[Planned]) -> list[Planned]:
        return shard(whole, *self.options.shard) if self.options.shard else list(whole)
