"""Runs planned cells and gives their verdicts. Both the command and the pytest plugin stand on this."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

from endiff.cases.files import read_source
from endiff.cases.model import Case
from endiff.cases.steps import KRNL_MODEL
from endiff.config.project import Config
from endiff.engine.artifacts import Artifact
from endiff.engine.execution import Execution
from endiff.engine.jobs import paths_in
from endiff.engine.plan import Planned, host_tuples, panel_hosts
from endiff.engine.runner import Runner
from endiff.engine.session import Progress, Session, Tuning, blocks, drive, drive_anew, open_session
from endiff.engine.traces import Tracer
from endiff.errors import EndiffError
from endiff.judge.alone import Assessment
from endiff.judge.evidence import Trace
from endiff.judge.peers import differences
from endiff.judge.result import Cell, Verdict
from endiff.judge.verdicts import Jury
from endiff.places import from_here
from endiff.toolchains.model import Toolchain
from endiff.toolchains.once import in_parallel

__all__ = ["Engine", "Progress", "Tuning", "files_read", "folders_read", "open_engine"]

_STABILITY_RUNS = 8


@contextmanager
def open_engine(config: Config, tuning: Tuning | None = None, inputs: Iterable[Path] = ()) -> Iterator["Engine"]:
    """`inputs` are the folders that tools may read besides their scratch files; see `folders_read`."""
    with open_session(config, tuning or Tuning(), inputs) as session:
        yield Engine(config, session)


def folders_read(cases: Iterable[Case]) -> set[Path]:
    return {path if path.is_dir() else path.parent for path in files_read(cases)} - {Path("/"), Path("/dev")}


def files_read(cases: Iterable[Case]) -> set[Path]:
    """The files and folders that cases name by their path."""
    paths: set[Path] = set()
    for case in cases:
        paths.update(path for step in case.steps for arg in step.args if "/" in arg for path in paths_in(arg))
        if case.directives.run and case.directives.run.driver:
            paths.add(case.directives.run.driver)
    return {path for path in paths if path.exists()}


class Engine:
    def __init__(self, config: Config, session: Session) -> None:
        self.config, self.toolbox, self._session = config, session.toolbox, session
        self.panel = panel_hosts(config.hosts)
        self.toolchains: dict[str, Toolchain] = {}  # those that have been used

    def check(self, planned: Sequence[Planned], progress: Progress = lambda _: None) -> list[Cell]:
        """The cells, in the order given, before anything is forgiven."""
        self.set_up(planned)
        progress(0)
        cells: list[Cell] = []
        for block in blocks(planned):
            start, share = len(cells) / len(planned), len(block) / len(planned)
            cells += self._check_block(block, partial(_within, progress, start, share))
        return cells

    def observe(self, runs: Sequence[Planned]) -> list[tuple[Trace, bytes]]:
        """What happens in each cell, decoded but not judged, and the output of its last step."""
        self.set_up(runs, peers=False)
        with self._session.block() as runner:
            executions = [self._execution(run, runner.scratch.keep(read_source(run.case.path)), runner) for run in runs]
            drive(executions, runner)
            return [(Tracer().trace(each), each.done[-1].output.read() if each.done else b"") for each in executions]

    def set_up(self, planned: Iterable[Planned], peers: bool = True) -> None:
        """Fetch all that is missing at once. A failure is remembered, and becomes the verdict of its cells."""
        toolbox = self.toolbox
        wanted: dict[tuple[str, str], Callable[[], object]] = {}
        for cell in filter(_runs, planned):
            for host in {*cell.hosts, *self.panel * peers}:
                wanted["tools", host] = partial(self._toolchain, host)
                if any(KRNL_MODEL in step.args for step in cell.case.steps):
                    wanted["model", host] = partial(toolbox.krnl_model, host)
            if cell.target:
                wanted["llc", ""] = partial(toolbox.llvm_tool, "llc")
            if cell.target and cell.case.directives.run:
                wanted["cc", cell.target] = partial(toolbox.c_compiler, cell.target)
        in_parallel([partial(_quietly, task) for task in wanted.values()])

    def _toolchain(self, host: str) -> None:
        self.toolchains[host] = self.toolbox.toolchain(host)

    def _execution(self, cell: Planned, source: Artifact, runner: Runner) -> Execution:
        return Execution(cell.case, cell.hosts, cell.target, source, self.config, self.toolbox, runner.scratch)

    def _check_block(self, block: list[Planned], progress: Progress) -> list[Cell]:
        with self._session.block() as runner:
            sources: dict[Path, Artifact] = {}
            groups: dict[tuple[Case, str | None], dict[tuple[str, ...], Execution]] = {}
            for cell in filter(_runs, block):
                if cell.case.path not in sources:
                    sources[cell.case.path] = runner.scratch.keep(read_source(cell.case.path))
                group = groups.setdefault((cell.case, cell.target), {})
                for hosts in (*host_tuples(cell.case, self.panel), cell.hosts):
                    if hosts not in group:
                        group[hosts] = self._execution(replace(cell, hosts=hosts), sources[cell.case.path], runner)
            executions = [execution for group in groups.values() for execution in group.values()]
            drive(executions, runner, progress)
            tracer = Tracer()
            cells: list[Cell] = []
            for key, planned in groupby(block, lambda cell: (cell.case, cell.target)):
                cells += self._judge(list(planned), groups.get(key, {}), tracer, runner)
            return cells

    def _judge(
        self, planned: list[Planned], group: dict[tuple[str, ...], Execution], tracer: Tracer, runner: Runner
    ) -> Iterator[Cell]:
        case = planned[0].case
        if group:
            tracer.forget_all_but(next(iter(group.values())).source)
        traces = {hosts: tracer.trace(execution) for hosts, execution in group.items()}
        panel = host_tuples(case, self.panel) if group else []
        jury = Jury(case, [traces[hosts] for hosts in panel])
        unstable = None
        for cell in planned:
            blank = _blank(cell)
            if not _runs(cell):
                yield blank
                continue
            execution, trace = group[cell.hosts], traces[cell.hosts]
            cached = bool(execution.done) and all(done.result.cached for done in execution.done)
            steps = tuple(str(done.step) for done in execution.done) or blank.steps
            blank = replace(blank, mlir=execution.mlir, cached=cached, steps=steps)
            judged = jury.verdict(blank, trace)
            if any(finding.is_text for finding in judged.findings) and not trace.stop:
                if unstable is None:
                    unstable = self._varies(group[panel[0]], traces[panel[0]], runner)
                judged = jury.verdict(blank, trace, unstable)
            yield judged

    def _varies(self, execution: Execution, trace: Trace, runner: Runner) -> bool:
        """Whether one host disagrees with itself, as it does where a pass walks a hash table of pointers."""
        cell = Planned(execution.case, execution.hosts, execution.target)
        for _ in range(_STABILITY_RUNS):
            again = self._execution(cell, execution.source, runner)
            drive_anew([again], runner)
            if differences(Tracer().trace(again), Assessment(), trace).findings:
                return True
        return False


def _runs(cell: Planned) -> bool:
    return not (cell.skip or cell.case.skip or cell.case.invalid)


def _blank(cell: Planned) -> Cell:
    """The cell as it is if it never runs."""
    case = cell.case
    return Cell(
        cell.id,
        case.name,
        cell.hosts,
        cell.target,
        Verdict.ERROR if case.invalid else Verdict.SKIPPED,
        pipeline=case.pipeline,
        steps=tuple(map(str, case.steps)),
        path=from_here(case.path),
        line=case.line,
        reason=case.invalid or case.skip or cell.skip,
        bad_input=bool(case.invalid),
    )


def _within(progress: Progress, start: float, share: float, part: float) -> None:
    progress(start + share * part)


def _quietly(task: Callable[[], object]) -> None:
    with suppress(EndiffError):
        task()
