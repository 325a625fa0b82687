"""Runs planned cells and gives their verdicts. Both the command and the pytest plugin stand on this."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path

from endiff.cases.files import read_source
from endiff.cases.model import Case
from endiff.cases.steps import KRNL_MODEL
from endiff.config.project import Config
from endiff.engine.artifacts import Artifact, Scratch
from endiff.engine.cache import StepCache
from endiff.engine.execution import Execution
from endiff.engine.jobs import Result, paths_in
from endiff.engine.plan import Planned, host_tuples, panel_hosts
from endiff.engine.runner import Runner
from endiff.engine.traces import Tracer
from endiff.errors import EndiffError
from endiff.judge.alone import Assessment
from endiff.judge.evidence import Trace
from endiff.judge.peers import differences
from endiff.judge.result import Cell, Verdict
from endiff.judge.verdicts import Jury
from endiff.options import Options
from endiff.places import cache_dir, from_here
from endiff.toolchains.model import Toolbox, Toolchain
from endiff.toolchains.once import in_parallel
from endiff.toolchains.toolbox import open_toolbox

_BLOCK_CASES, _BLOCK_BYTES = 1000, 64 << 20  # run together; their outputs are then dropped
_STABILITY_RUNS = 8

Progress = Callable[[float], None]  # given the part of the run that is done, from 0 to 1


@dataclass(frozen=True)
class Tuning:
    """How cells are run. None of this may change a verdict."""

    jobs: int | None = None
    cache: bool = True
    batch: bool = True

    @classmethod
    def of(cls, options: Options) -> "Tuning":
        return cls(options.jobs, not options.no_cache, not options.no_batch)


@contextmanager
def open_engine(config: Config, tuning: Tuning = Tuning(), inputs: Iterable[Path] = ()) -> Iterator["Engine"]:
    """`inputs` are the folders that tools may read besides their scratch files; see `folders_read`."""
    workers = tuning.jobs or _cores()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="endiff-", ignore_cleanup_errors=True)))
        pool = ThreadPoolExecutor(workers)
        stack.callback(pool.shutdown, cancel_futures=True)  # after the toolbox has killed what still runs
        toolbox = stack.enter_context(open_toolbox(config, scratch=scratch, inputs=sorted(set(inputs))))
        cache = StepCache(cache_dir() / "steps", config.cache_size_mb << 20) if tuning.cache else None
        yield Engine(config, toolbox, Runner(pool, workers, Scratch(scratch), cache, tuning.batch, lambda _: None))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
    def __init__(self, config: Config, toolbox: Toolbox, runner: Runner) -> None:
        self.config, self.toolbox, self._runner = config, toolbox, runner
        self.panel = panel_hosts(config.hosts)
        self.toolchains: dict[str, Toolchain] = {}  # those that have been used

    def check(self, planned: Sequence[Planned], progress: Progress = lambda _: None) -> list[Cell]:
        """The cells, in the order given, before anything is forgiven."""
        self.set_up(planned)
        progress(0)
        cells: list[Cell] = []
        for block in _blocks(planned):
            start, share = len(cells) / len(planned), len(block) / len(planned)
            cells += self._check_block(block, partial(_within, progress, start, share))
        return cells

    def observe(self, runs: Sequence[Planned]) -> list[tuple[Trace, bytes]]:
        """What happens in each cell, decoded but not judged, and the output of its last step."""
        self.set_up(runs, peers=False)
        with self._scratch() as runner:
            executions = [self._execution(run, runner.scratch.keep(read_source(run.case.path)), runner) for run in runs]
            _drive(executions, runner)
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

    @contextmanager
    def _scratch(self) -> Iterator[Runner]:
        folder = self._runner.scratch.new_path()
        folder.mkdir()
        try:
            yield replace(self._runner, scratch=Scratch(folder))
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            if self._runner.cache:
                self._runner.cache.trim()

    def _execution(self, cell: Planned, source: Artifact, runner: Runner) -> Execution:
        return Execution(cell.case, cell.hosts, cell.target, source, self.config, self.toolbox, runner.scratch)

    def _check_block(self, block: list[Planned], progress: Progress) -> list[Cell]:
        with self._scratch() as runner:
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
            _drive(executions, replace(runner, on_done=_counter(executions, progress)))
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
            _drive([again], replace(runner, cache=None, batching=False))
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


def _blocks(planned: Sequence[Planned]) -> Iterator[list[Planned]]:
    block: list[Planned] = []
    cases = size = 0
    for case, cells in groupby(planned, lambda cell: cell.case):
        with suppress(OSError):
            size += case.path.stat().st_size
        block += cells
        cases += 1
        if cases >= _BLOCK_CASES or size >= _BLOCK_BYTES:
            yield block
            block, cases, size = [], 0, 0
    if block:
        yield block


def _drive(executions: Sequence[Execution], runner: Runner) -> None:
    """Run every pipeline's next step together, so that those steps can share processes."""
    sent: dict[object, list[Result]] = {}
    live = [execution.steps() for execution in executions]
    while live:
        asking = []
        for steps in live:
            with suppress(StopIteration):
                asking.append((steps, steps.send(sent[steps]) if steps in sent else next(steps)))
        results = iter(runner.run([job for _, jobs in asking for job in jobs]))
        sent = {steps: [next(results) for _ in jobs] for steps, jobs in asking}
        live = [steps for steps, _ in asking]


def _counter(executions: Sequence[Execution], progress: Progress) -> Callable[[int], None]:
    total = sum(
        len(each.case.steps) + 2 * bool(each.case.writer_steps) + bool(each.target) + 2 * bool(each.case.directives.run)
        for each in executions
    )
    done = 0

    def count(jobs: int) -> None:
        nonlocal done
        done += jobs
        progress(min(done / max(total, 1), 1))

    return count


def _within(progress: Progress, start: float, share: float, part: float) -> None:
    progress(start + share * part)


def _quietly(task: Callable[[], object]) -> None:
    with suppress(EndiffError):
        task()
