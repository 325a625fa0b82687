"""A whole check: run the selected cells, forgive what is known, and make the report."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from endiff.baseline.changes import changed_host_first
from endiff.baseline.comparison import Baseline
from endiff.baseline.earlier_cells import Slot
from endiff.baseline.forgive import covers, with_known_bugs
from endiff.cases.files import corpus
from endiff.check.digests import fingerprint_of, inputs_digest, project_commits, tools_digest
from endiff.check.fail_on import may_turn_red, unless_lit_shows, with_lit_runs
from endiff.check.modes import check_cells
from endiff.check.rerun import rerun_line
from endiff.check.selection import Selection
from endiff.check.unmet import find_unmet, list_required
from endiff.config.known_bugs import KnownBug, load_known_bugs
from endiff.judge.result import Cell, Report, ToolchainRecord, plan_digest
from endiff.plan.cells import Planned
from endiff.run import target_plan
from endiff.run.engine import Engine, open_engine
from endiff.run.inputs import folders_read
from endiff.run.kept_session import KeptSession
from endiff.run.session import Progress, Tuning
from endiff.toolchains.model import Toolchain


@dataclass(frozen=True)
class Judged:
    """A cell after the known bugs, with what it takes to forgive it further."""

    plan: Planned
    cell: Cell
    varies: bool  # a known-bugs entry takes its findings whatever their values
    turns_red: bool | None  # what `may_turn_red` says; None unless only what lit shows fails the run

    def against(self, baseline: Baseline | None) -> Cell:
        cell = baseline.apply_to(self.cell, self.varies) if baseline else self.cell
        return cell if self.turns_red is None else unless_lit_shows(cell, self.plan.case, self.turns_red)


class Checker:
    """Checks any part of `whole`, at any time while the engine is open."""

    def __init__(self, selection: Selection, whole: Sequence[Planned], earlier: Report | None, engine: Engine) -> None:
        self.selection, self.engine = selection, engine
        self.ids = [cell.id for cell in whole]
        self.fingerprints = fingerprints(whole)
        self._cases = {cell.case for cell in whole}
        self._baseline = Baseline(earlier, slots(whole, self.fingerprints)) if earlier else None
        self._bug_files = _known_bugs_files(selection, whole)
        self._bugs: dict[Path, list[KnownBug]] = defaultdict(list)
        for file in self._bug_files:
            for bug in load_known_bugs(file):
                self._bugs[bug.case.resolve()].append(bug)

    def cells(self, planned: Sequence[Planned], progress: Progress = lambda _: None) -> list[Cell]:
        return [each.against(self._baseline) for each in self.judge(planned, progress)]

    def judge(self, planned: Sequence[Planned], progress: Progress) -> list[Judged]:
        real_path = cache(Path.resolve)
        found = []
        compared_hosts, only_what_lit_shows = self.engine.compared_hosts, self.selection.config.fail_on == "lit"
        asked = with_lit_runs(planned, compared_hosts) if only_what_lit_shows else planned
        judged = dict(zip(asked, check_cells(self.engine, asked, progress), strict=True))
        for plan in planned:
            command = rerun_line(plan, self.selection.options)
            cell = replace(judged[plan], command=command, fingerprint=self.fingerprints[plan.case.path])
            bugs = self._bugs.get(real_path(plan.case.path), ()) if self._bugs else ()
            varies = any(bug.varies and covers(bug, cell) for bug in bugs)
            turns_red = may_turn_red(plan, compared_hosts, judged) if only_what_lit_shows else None
            found.append(Judged(plan, with_known_bugs(cell, bugs), varies, turns_red))
        return found

    def report(self, cells: Iterable[Cell]) -> Report:
        toolchains = sorted(self.engine.toolchains.values(), key=lambda toolchain: toolchain.host)
        stale = [f"a known-bugs entry names {path}, which does not exist" for path in self._bugs if not path.exists()]
        cells = tuple(changed_host_first(list(cells)))
        options = self.selection.options
        unreached = target_plan.warnings(cells, self.selection.targets)
        picks_cells = bool(options.cells) or (not options.shard and len(cells) < len(self.ids))
        required = list_required(self.selection.targets, self.selection.config, picks_cells)
        return Report(
            cells,
            tuple(
                replace(record, digest=tools_digest(toolchain, self.selection.config, self._commits))
                for toolchain, record in zip(toolchains, records(toolchains), strict=True)
            ),
            (*_warnings(toolchains), *stale, *self.selection.warnings, *unreached),
            self._baseline.gone if self._baseline else (),
            options.shard,
            plan_digest(self.ids),
            inputs=self._inputs,
            hosts=self.selection.hosts,
            mlir=self.selection.config.mlir,
            required=required,
            unmet=tuple(find_unmet(required, cells, options.shard)),
        )

    @cached_property
    def _commits(self) -> list[str]:
        return project_commits(self.selection.config)

    @cached_property
    def _inputs(self) -> str:
        fixtures = sorted({f"{case.key} {self.fingerprints[case.path]}" for case in self._cases})
        basis = "against a baseline" if self._baseline else ""
        return inputs_digest(self.selection, self._cases, self._bug_files, basis, *fixtures)


@contextmanager
def open_checker(
    selection: Selection,
    whole: Sequence[Planned],
    baseline: Report | None = None,
    kept_session: KeptSession | None = None,
    also_run: Iterable[Planned] = (),
    forks: bool = False,
) -> Iterator[Checker]:
    """`also_run` are cells that the caller will run on the same tools. `forks` is as in `Tuning`."""
    inputs = folders_read({cell.case for cell in (*whole, *also_run)})
    tuning = replace(Tuning.of(selection.options), forks=forks and not kept_session)
    with open_engine(selection.config, tuning, inputs, kept_session) as engine:
        yield Checker(selection, whole, baseline, engine)


def check(
    selection: Selection,
    baseline: Report | None = None,
    progress: Progress = lambda _: None,
    kept_session: KeptSession | None = None,
) -> Report:
    whole = selection.whole()
    with open_checker(selection, whole, baseline, kept_session, forks=True) as checker:
        return checker.report(checker.cells(selection.part(whole), progress))


def fingerprints(cells: Iterable[Planned]) -> dict[Path, str]:
    paths = {cell.case.path for cell in cells}
    return {path: fingerprint_of(path) for path in paths}


def slots(cells: Iterable[Planned], by_path: Mapping[Path, str]) -> list[Slot]:
    return [
        Slot(cell.id, cell.case.pipeline, cell.hosts, cell.target, cell.case.run_line, by_path[cell.case.path])
        for cell in cells
    ]


def records(toolchains: Iterable[Toolchain]) -> Iterator[ToolchainRecord]:
    return (ToolchainRecord(t.name, t.host, t.version, t.origin, t.revision, t.dirty) for t in toolchains)


def _known_bugs_files(selection: Selection, whole: Sequence[Planned]) -> list[Path]:
    files = [selection.config.known_bugs.resolve()] if selection.config.known_bugs else []
    if any(cell.case.path.is_relative_to(corpus()) for cell in whole):
        files.append(corpus() / "known-bugs.yaml")
    return list(dict.fromkeys(files))


def _warnings(toolchains: Sequence[Toolchain]) -> Iterator[str]:
    yield from dict.fromkeys(warning for toolchain in toolchains for warning in toolchain.warnings)
    if len({(toolchain.version, toolchain.revision, toolchain.dirty) for toolchain in toolchains}) > 1:
        sources = "; ".join(f"{record.host} has {record.source}" for record in records(toolchains))
        yield f"the hosts come from different revisions, so not every difference is one of byte order: {sources}"
