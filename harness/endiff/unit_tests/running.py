"""Run each unit test by itself on every host, so that a crash or a hang loses no other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from endiff.cases.model import Case
from endiff.judge.evidence import ending_of
from endiff.judge.result import Cell
from endiff.judge.verdicts import decide
from endiff.launch.command import Program
from endiff.plan.cells import Planned, in_table_order
from endiff.platforms import HOSTS
from endiff.run.artifacts import EMPTY
from endiff.run.case_runs import blank_cell, runs
from endiff.run.engine import Engine
from endiff.run.execution import Execution, Steps
from endiff.run.jobs import Job, Result
from endiff.run.session import Progress, drive
from endiff.toolchains.once import in_parallel
from endiff.toolchains.patched.unit_tests import LIFT_SKIPS
from endiff.unit_tests import judging
from endiff.unit_tests.cases import FROM_SOURCE, UnitTest
from endiff.unit_tests.judging import TestRun
from endiff.unit_tests.programs import find_programs

_MARKER = "GTEST_SKIP"


def check_unit_tests(engine: Engine, planned: Sequence[Planned], progress: Progress) -> list[Cell]:
    engine.set_up(planned)
    cells = {each: blank_cell(each) for each in planned if not runs(each)}
    by_case: dict[Case, list[Planned]] = {}
    for each in filter(runs, planned):
        by_case.setdefault(each.case, []).append(each)
    hosts = in_table_order((*engine.compared_hosts, *(each.hosts[0] for each in planned)))
    built = in_parallel([partial(find_programs, engine, by_case, host) for host in hosts])
    programs = dict(zip(hosts, built, strict=True))
    with engine.session.block() as runner:
        place, tests = (engine.config, engine.toolbox, runner.scratch), []
        for case, own in by_case.items():
            having = tuple(host for host in hosts if case.path in programs[host])
            tests.append(_TestCells(case, having, None, EMPTY, *place, planned=own, programs=programs))
        # A project's tests may read any file, which no argument names.
        drive(tests, replace(runner, cache=None) if engine.config.unit_tests else runner, progress)
    for test in tests:
        cells |= test.cells
    return [cells[each] for each in planned]


@dataclass(eq=False, kw_only=True)
class _TestCells(Execution):
    """Is driven as an execution is, and then has the `cells` that were `planned`. Its `hosts` are those compared."""

    planned: Sequence[Planned]
    programs: Mapping[str, Mapping[Path, Program]]  # by host and source
    cells: dict[Planned, Cell] = field(default_factory=dict)

    def steps(self) -> Steps[None]:
        assert isinstance(self.case.origin, UnitTest)
        results = yield from self._results(self.hosts, lifted=False)
        found = {host: _read(result) for host, result in results.items()}
        runs_on_little = any(run.ran for host, run in found.items() if HOSTS[host].order == "little")
        marked = [host for host, run in found.items() if runs_on_little and run.skipped and not run.ran]
        if marked and self.case.origin.lifts_skips:
            results |= yield from self._results(marked, lifted=True)
        self.cells = {each: self._cell(each, results, each.hosts[0] in marked) for each in self.planned}

    def _results(self, hosts: Sequence[str], lifted: bool) -> Steps[dict[str, Result]]:
        step = replace(self.case.steps[0], env=((LIFT_SKIPS, "1"),) if lifted else ())
        jobs = []
        for host in hosts:
            program, toolchain = self.programs[host][self.case.path], self.toolbox.toolchain(host)
            jobs.append(Job(step, program, step.args, {}, None, self.config.timeout, toolchain))
        return dict(zip(hosts, (yield jobs), strict=True))

    def _cell(self, planned: Planned, results: dict[str, Result], is_marked: bool) -> Cell:
        assert isinstance(self.case.origin, UnitTest)
        [host] = planned.hosts
        if host not in results:
            return replace(blank_cell(planned), reason=self._name_missing(host))
        result = results[host]
        others = [_read(each) for other, each in results.items() if HOSTS[other].order != HOSTS[host].order]
        is_lifted = is_marked and self.case.origin.lifts_skips
        items = list(judging.items(_read(result), others, self.case.path.name, is_lifted))
        blank = replace(
            blank_cell(planned),
            mlir=self.toolbox.toolchain(host).mlir,
            cached=result.cached,
            profiles=(result.profile,) if result.profile else (),
            marker=_MARKER if is_marked else "",
            marker_lifted=is_lifted,
        )
        return decide(blank, items, [item.finding for item in items if item.finding])

    def _name_missing(self, host: str) -> str:
        tool = self.case.steps[0].tool
        if tool == FROM_SOURCE:
            return f"unit tests need Debian's archives, and {host} has none"
        return f"`tools:` in endiff.yaml names no {tool} for {host}"


def _read(result: Result) -> TestRun:
    run = judging.read_output(result.stdout.read().decode(errors="replace")) if result.status >= 0 else None
    if run is None or (result.status and not run.complaints):
        return TestRun(ending_of(result.status, result.stopped))
    return run
