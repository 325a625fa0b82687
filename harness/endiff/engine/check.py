"""A whole check: run the selected cells, forgive what is known, and make the report."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from endiff.cases.files import corpus
from endiff.config.known_bugs import KnownBug, load_known_bugs
from endiff.engine.engine import Engine, Progress, Tuning, folders_read, open_engine
from endiff.engine.plan import Planned
from endiff.engine.rerun import rerun_line
from endiff.engine.selection import Selection
from endiff.judge.baseline import Baseline
from endiff.judge.forgive import with_known_bugs
from endiff.judge.result import Cell, Report, ToolchainRecord, plan_digest
from endiff.toolchains.model import Toolchain


class Checker:
    """Checks any part of `whole`, at any time while the engine is open."""

    def __init__(self, selection: Selection, whole: Sequence[Planned], baseline: Report | None, engine: Engine) -> None:
        self.selection, self.engine = selection, engine
        self.ids = [cell.id for cell in whole]
        self.baseline = baseline and Baseline(baseline, self.ids)
        self.bugs: dict[Path, list[KnownBug]] = defaultdict(list)
        files = [path.resolve() for path in [selection.config.known_bugs] if path]
        if any(cell.case.path.is_relative_to(corpus()) for cell in whole):
            files.append(corpus() / "known-bugs.yaml")
        for file in dict.fromkeys(files):
            for bug in load_known_bugs(file):
                self.bugs[bug.case.resolve()].append(bug)

    def cells(self, planned: Sequence[Planned], progress: Progress = lambda _: None) -> list[Cell]:
        real_path = cache(Path.resolve)
        cells = []
        for plan, cell in zip(planned, self.engine.check(planned, progress), strict=True):
            cell = replace(cell, command=rerun_line(plan, self.selection.options))
            if self.bugs:
                cell = with_known_bugs(cell, self.bugs.get(real_path(plan.case.path), ()))
            cells.append(self.baseline.applied(cell) if self.baseline else cell)
        return cells

    def report(self, cells: Iterable[Cell]) -> Report:
        toolchains = sorted(self.engine.toolchains.values(), key=lambda toolchain: toolchain.host)
        stale = [f"a known-bugs entry names {path}, which does not exist" for path in self.bugs if not path.exists()]
        return Report(
            tuple(cells),
            tuple(records(toolchains)),
            (*_warnings(toolchains), *stale, *self.selection.warnings),
            self.baseline.gone if self.baseline else (),
            self.selection.options.shard,
            plan_digest(self.ids),
        )


@contextmanager
def open_checker(selection: Selection, whole: Sequence[Planned], baseline: Report | None = None) -> Iterator[Checker]:
    inputs = folders_read({cell.case for cell in whole})
    with open_engine(selection.config, Tuning.of(selection.options), inputs) as engine:
        yield Checker(selection, whole, baseline, engine)


def check(selection: Selection, baseline: Report | None = None, progress: Progress = lambda _: None) -> Report:
    whole = selection.whole()
    with open_checker(selection, whole, baseline) as checker:
        return checker.report(checker.cells(selection.part(whole), progress))


def records(toolchains: Iterable[Toolchain]) -> Iterator[ToolchainRecord]:
    return (ToolchainRecord(t.name, t.host, t.version, t.origin, t.revision, t.dirty) for t in toolchains)


def _warnings(toolchains: Sequence[Toolchain]) -> Iterator[str]:
    yield from dict.fromkeys(warning for toolchain in toolchains for warning in toolchain.warnings)
    if len({(toolchain.version, toolchain.revision, toolchain.dirty) for toolchain in toolchains}) > 1:
        sources = "; ".join(f"{record.host} has {record.source}" for record in records(toolchains))
        yield f"the hosts come from different revisions, so not every difference is one of byte order: {sources}"
