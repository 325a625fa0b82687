"""The processes, scratch folders and cache that an engine holds open, and how pipelines take turns with them."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from endiff.config.project import Config
from endiff.engine.artifacts import Scratch
from endiff.engine.cache import StepCache
from endiff.engine.execution import Execution
from endiff.engine.jobs import Result
from endiff.engine.plan import Planned
from endiff.engine.runner import Runner
from endiff.options import Options
from endiff.places import cache_dir
from endiff.toolchains.model import Toolbox
from endiff.toolchains.toolbox import open_toolbox

_BLOCK_CASES, _BLOCK_BYTES = 1000, 64 << 20  # run together; their outputs are then dropped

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


@dataclass(frozen=True)
class Session:
    toolbox: Toolbox
    runner: Runner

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
    workers = tuning.jobs or _cores()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="endiff-", ignore_cleanup_errors=True)))
        pool = ThreadPoolExecutor(workers)
        stack.callback(pool.shutdown, cancel_futures=True)  # after the toolbox has killed what still runs
        toolbox = stack.enter_context(open_toolbox(config, scratch=scratch, inputs=sorted(set(inputs))))
        cache = StepCache(cache_dir() / "steps", config.cache_size_mb << 20) if tuning.cache else None
        yield Session(toolbox, Runner(pool, workers, Scratch(scratch), cache, tuning.batch, lambda _: None))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
    """Run every pipeline's next step together, so that those steps can share processes."""
    runner = replace(runner, on_done=_counter(executions, progress))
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
