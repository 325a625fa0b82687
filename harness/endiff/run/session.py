"""The processes, scratch folders and cache that an engine holds open, and how pipelines take turns with them."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from queue import SimpleQueue
from threading import Semaphore

from endiff.cleanup import scratch_for_tools
from endiff.config.project import Config
from endiff.launch.echo import echoing
from endiff.launch.system import count_cores
from endiff.options import Options
from endiff.places import cache_dir
from endiff.plan.cells import Planned, choose_compared_hosts
from endiff.progress import say
from endiff.run.artifacts import Scratch
from endiff.run.cache import StepCache
from endiff.run.execution import Execution
from endiff.run.jobs import Result
from endiff.run.runner import Runner
from endiff.run.warm_tools import WarmTools
from endiff.toolchains.model import Toolbox
from endiff.toolchains.toolbox import open_toolbox

_BLOCK_CASES, _BLOCK_BYTES = 1000, 64 << 20  # run together; their outputs are then dropped

Progress = Callable[[float], None]  # given the part of the run that is done, from 0 to 1


@dataclass(frozen=True)
class Tuning:
    """How cells are run. None of this may change a verdict."""

    jobs: int | None = None
    cache: bool = True
    warm: bool = True
    verbose: bool = False
    forks: bool = False  # for a process that is endiff's own, and that ends after one run

    @classmethod
    def of(cls, options: Options) -> "Tuning":
        return cls(options.jobs, not options.no_cache, not options.no_batch, options.verbose)


@dataclass(frozen=True)
class Session:
    toolbox: Toolbox
    runner: Runner
    tuning: Tuning
    may_fork: bool

    @property
    def jobs(self) -> int:
        return self.tuning.jobs or count_cores()

    @contextmanager
    def in_fork(self, jobs: int) -> Iterator["Session"]:
        """For a copy of this process, which has none of its threads and must leave its warm tools alone."""
        tuning, folder = replace(self.tuning, jobs=jobs), Path(tempfile.mkdtemp(dir=self.runner.scratch.folder))
        pool = ThreadPoolExecutor(2 * jobs)
        with _open_runner(self.toolbox, pool, folder, self.runner.cache, tuning) as runner:
            yield Session(self.toolbox, runner, tuning, may_fork=False)

    def refresh(self) -> None:
        """Look at the tools afresh. One that was rebuilt gets new processes, and the others stay warm."""
        self.toolbox.forget()
        self.runner.tools.forget()

    @contextmanager
    def block(self) -> Iterator[Runner]:
        """A runner whose scratch files last until the block ends."""
        folder = self.runner.scratch.new_path()
        folder.mkdir()
        try:
            yield replace(self.runner, scratch=Scratch(folder))
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            if self.runner.cache:
                self.runner.cache.trim()


@contextmanager
def open_session(config: Config, tuning: Tuning, inputs: Iterable[Path]) -> Iterator[Session]:
    workers = tuning.jobs or count_cores()
    with ExitStack() as stack:
        if tuning.verbose:
            stack.enter_context(echoing())
        scratch = stack.enter_context(scratch_for_tools(config.runtime))
        pool = ThreadPoolExecutor(2 * workers)  # beside each running tool, the next job gets ready
        stack.callback(pool.shutdown, cancel_futures=True)  # after the toolbox has killed what still runs
        folders, hosts = sorted(set(inputs)), choose_compared_hosts(config.hosts)
        toolbox = stack.enter_context(
            open_toolbox(config, scratch=scratch, inputs=folders, hosts=hosts, jobs=tuning.jobs)
        )
        cache = StepCache(cache_dir() / "steps", config.cache_size_mb << 20) if tuning.cache else None
        runner = stack.enter_context(_open_runner(toolbox, pool, scratch, cache, tuning))
        # Copies of a process cannot share its connections to Docker's engine.
        yield Session(toolbox, runner, tuning, tuning.forks and config.runtime == "local")


@contextmanager
def _open_runner(
    toolbox: Toolbox, pool: ThreadPoolExecutor, scratch: Path, cache: StepCache | None, tuning: Tuning
) -> Iterator[Runner]:
    jobs = tuning.jobs or count_cores()
    with closing(WarmTools(toolbox, scratch, jobs, say if tuning.verbose else lambda _: None)) as tools:
        yield Runner(pool, Scratch(scratch), tools, cache, tuning.warm, Semaphore(jobs))


def show_share(progress: Progress, start: float, share: float, part: float) -> None:
    """The progress of work that begins at `start`, and is that `share` of the whole."""
    progress(start + share * part)


def blocks(planned: Sequence[Planned]) -> Iterator[list[Planned]]:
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


def drive_anew(executions: Sequence[Execution], runner: Runner) -> None:
    """Give every step a new process and no cache, to see what varies from run to run."""
    drive(executions, replace(runner, cache=None, warm=False))


def drive(executions: Sequence[Execution], runner: Runner, progress: Progress = lambda _: None) -> None:
    """Run every pipeline to its end."""
    for count, _ in enumerate(as_finished(executions, runner), 1):
        progress(count / len(executions))


def as_finished(executions: Sequence[Execution], runner: Runner) -> Iterator[Execution]:
    """Each pipeline advances by itself, on the calling thread, and is given back when it has ended."""
    news = SimpleQueue[_Pipeline]()
    # All start before any is given back, so that the tools work while the caller judges what the cache had.
    ended = [execution for execution in executions if not _Pipeline(execution, runner, news).advance()]
    live = len(executions) - len(ended)
    yield from ended
    while live:
        pipeline = news.get()
        if not pipeline.advance():
            live -= 1
            yield pipeline.execution


class _Pipeline:
    """An execution under way. It puts itself among the `news` when a job that it waits for has ended."""

    def __init__(self, execution: Execution, runner: Runner, news: "SimpleQueue[_Pipeline]") -> None:
        self.execution, self._runner, self._news = execution, runner, news
        self._steps = execution.steps()
        self._asked: list[Future[Result]] | None = None

    def advance(self) -> bool:
        """Go as far as the results so far allow. Returns whether there is more to come."""
        while True:
            if awaited := next((future for future in self._asked or () if not future.done()), None):
                awaited.add_done_callback(lambda _: self._news.put(self))
                return True
            try:
                if self._asked is None:
                    jobs = next(self._steps)
                else:
                    jobs = self._steps.send([future.result() for future in self._asked])
            except StopIteration:
                return False
            self._asked = [self._runner.submit(job) for job in jobs]
