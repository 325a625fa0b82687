"""Runs planned cells and gives their verdicts. Both the command and the pytest plugin stand on this."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from endiff.cases.files import input_of
from endiff.cases.model import Case
from endiff.cases.steps import KRNL_MODEL
from endiff.config.project import Config
from endiff.errors import EndiffError
from endiff.judge.evidence import Trace
from endiff.judge.result import Cell
from endiff.plan.cells import Planned, choose_compared_hosts, host_tuples
from endiff.releases import RUNNERS
from endiff.run.artifacts import Artifact
from endiff.run.case_runs import RERUN_ROUNDS, CaseRuns, Counterparts, Hosts, blank_cell, make_counterparts, runs
from endiff.run.decoded import DecodedTexts
from endiff.run.execution import Execution
from endiff.run.kept_session import KeptSession
from endiff.run.runner import Runner
from endiff.run.session import (
    Progress,
    Session,
    Tuning,
    as_finished,
    blocks,
    drive,
    drive_anew,
    open_session,
    show_share,
)
from endiff.run.traces import Documents, Tracer
from endiff.toolchains.model import Toolchain
from endiff.toolchains.once import in_parallel

_Group = tuple[Case, str | None]  # the cells of a case for one target are judged together


@contextmanager
def open_engine(
    config: Config, tuning: Tuning | None = None, inputs: Iterable[Path] = (), kept_session: KeptSession | None = None
) -> Iterator["Engine"]:
    """`inputs` are the folders that tools may read besides their scratch files; see `folders_read`."""
    opening = kept_session.session if kept_session else open_session
    with opening(config, tuning or Tuning(), inputs) as session:
        yield Engine(config, session)


class Engine:
    def __init__(self, config: Config, session: Session) -> None:
        self.config, self.toolbox, self.session = config, session.toolbox, session
        self.compared_hosts = choose_compared_hosts(config.hosts)
        self.toolchains: dict[str, Toolchain] = {}  # those that have been used

    def with_timeout(self, seconds: float) -> "Engine":
        """The same engine, but for the time that it gives each tool."""
        return Engine(self.config.model_copy(update={"timeout": seconds}), self.session)

    def check(self, planned: Sequence[Planned], progress: Progress = lambda _: None) -> list[Cell]:
        """The cells, in the order given, before anything is forgiven."""
        self.set_up(planned)
        progress(0)
        cells: list[Cell] = []
        for block in blocks(planned):
            start, share = len(cells) / len(planned), len(block) / len(planned)
            cells += self._check_block(block, partial(show_share, progress, start, share))
        return cells

    def observe(self, planned: Sequence[Planned]) -> list[tuple[Trace, bytes]]:
        """What happens in each cell, decoded but not judged, and the output of its last step."""
        self.set_up(planned, peers=False)
        with self.session.block() as runner:
            executions = [self._execution(run, runner.scratch.keep(input_of(run.case)), runner) for run in planned]
            drive(executions, runner)
            return [(Tracer().trace(each), each.done[-1].output.read() if each.done else b"") for each in executions]

    def case_runs(self, planned: Sequence[Planned]) -> Iterator[CaseRuns]:
        """Each case's executions on all its hosts, before noise is ruled out. They last until the next is taken."""
        self.set_up(planned)
        for block in blocks(planned):
            with self.session.block() as runner:
                yield from self._case_runs(block, runner, lambda _: None)

    def set_up(self, planned: Iterable[Planned], peers: bool = True) -> None:
        """Fetch all that is missing at once. A failure is remembered, and becomes the verdict of its cells."""
        toolbox = self.toolbox
        wanted: dict[tuple[str, str], Callable[[], object]] = {}
        for cell in filter(runs, planned):
            for host in {*cell.hosts, *(host for hosts in self.members(cell.case) for host in hosts if peers)}:
                wanted["tools", host] = partial(self._toolchain, host)
                if any(KRNL_MODEL in step.args for step in cell.case.steps):
                    wanted["model", host] = partial(toolbox.krnl_model, host)
            if cell.target:
                wanted["llc", cell.hosts[-1]] = partial(toolbox.llvm_tool, "llc", cell.hosts[-1])
            if cell.target and cell.case.directives.run:
                wanted["cc", cell.target] = partial(toolbox.c_compiler, cell.target)
        in_parallel([partial(_quietly, task) for task in wanted.values()])

    def _toolchain(self, host: str) -> None:
        self.toolchains[host] = self.toolbox.toolchain(host)

    def _execution(self, cell: Planned, source: Artifact, runner: Runner) -> Execution:
        return Execution(cell.case, cell.hosts, cell.target, source, self.config, self.toolbox, runner.scratch)

    def _check_block(self, block: list[Planned], progress: Progress) -> list[Cell]:
        with self.session.block() as runner:
            cells = {each: blank_cell(each) for each in block if not runs(each)}
            unsettled: list[CaseRuns] = []
            for runs_of_case in self._case_runs(block, runner, progress):
                if runs_of_case.to_rerun(0) or runs_of_case.replays():
                    unsettled.append(runs_of_case)
                else:  # its outputs can be dropped
                    cells |= runs_of_case.cells()
            self._rule_out_noise(unsettled, runner)
            drive([replay for runs_of_case in unsettled for replay in runs_of_case.replays()], runner)
            for runs_of_case in unsettled:
                cells |= runs_of_case.cells()
            return [cells[each] for each in block]

    def _case_runs(self, block: list[Planned], runner: Runner, progress: Progress) -> Iterator[CaseRuns]:
        """Each is judged as soon as all its hosts have ended, while the tools work on the others."""
        by_input = {(cell.case.path, cell.case.origin): cell.case for cell in block if runs(cell)}
        files = {key: runner.scratch.keep(input_of(case)) for key, case in by_input.items()}
        selected: dict[_Group, list[Planned]] = defaultdict(list)
        for cell in filter(runs, block):
            selected[cell.case, cell.target].append(cell)
        executions: dict[_Group, dict[Hosts, Execution]] = {}
        counterparts: dict[_Group, Counterparts] = {}
        for group, cells in selected.items():
            first, members = cells[0], self.members(cells[0].case)
            everyone = dict.fromkeys((*members, *(cell.hosts for cell in cells)))
            source = files[first.case.path, first.case.origin]
            executions[group] = {
                hosts: self._execution(replace(first, hosts=hosts), source, runner) for hosts in everyone
            }
            counterparts[group] = make_counterparts(executions[group], members)
        waiting = [each for group in selected for each in (*executions[group].values(), *counterparts[group].values())]
        running = Counter((execution.case, execution.target) for execution in waiting)
        waiting.sort(key=lambda each: likely_cost(each.case, each.source.size), reverse=True)
        sources: Documents = {}
        kept = DecodedTexts(runner.cache, runner.scratch) if runner.cache else None
        for count, execution in enumerate(as_finished(waiting, runner), 1):
            group = execution.case, execution.target
            running[group] -= 1
            if not running[group]:
                members, tracer = self.members(execution.case), Tracer(sources, kept)
                yield CaseRuns(selected[group], executions[group], members, tracer, counterparts[group])
            progress(count / len(waiting))

    def members(self, case: Case) -> list[Hosts]:
        """The hosts that the case's cells are compared with: the same for all, but for those that it leaves out."""
        allowed = case.directives.hosts
        return host_tuples(case, [host for host in self.compared_hosts if not allowed or host in allowed])

    def _rule_out_noise(self, case_runs: list[CaseRuns], runner: Runner) -> None:
        for round in range(len(RERUN_ROUNDS)):
            reruns = {runs_of_case: runs_of_case.to_rerun(round) for runs_of_case in case_runs}
            drive_anew([execution for each in reruns.values() for execution in each], runner)
            for runs_of_case, executions in reruns.items():
                if executions:
                    runs_of_case.add_reruns(executions)


def likely_cost(case: Case, size: int) -> tuple[bool, int]:
    """A long case that started last would leave the other cores idle.

    A JIT is the slowest tool by far. Small inputs all cost the same, and keep their order.
    """
    return any(step.tool in RUNNERS for step in case.steps), size >> 12


def _quietly(task: Callable[[], object]) -> None:
    with suppress(EndiffError):
        task()
