"""Get the result of a job: from the cache, from a warm process, or from a new one."""

import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Semaphore

from endiff.launch.command import Command, Exit
from endiff.run.artifacts import Scratch
from endiff.run.cache import StepCache
from endiff.run.job_folder import run_in_folder
from endiff.run.jobs import Job, Result
from endiff.run.warm_tools import WarmTools
from endiff.toolchains.built.coverage import PROFILE


@dataclass(frozen=True)
class Runner:
    """Runs equal jobs once, unless it has neither cache nor warm tools. A copy made with `replace` remembers none."""

    pool: ThreadPoolExecutor
    scratch: Scratch
    tools: WarmTools
    cache: StepCache | None
    warm: bool
    turns: Semaphore  # one for each tool that may run at a time
    _asked: dict[str, Future[Result]] = field(default_factory=dict, init=False)

    def run(self, jobs: Sequence[Job]) -> list[Result]:
        futures = [self.submit(job) for job in jobs]
        return [future.result() for future in futures]

    def submit(self, job: Job) -> Future[Result]:
        if not self.warm and not self.cache:  # the caller may want to see whether equal jobs give equal results
            return self.pool.submit(self._run_and_store, job)
        if job.key not in self._asked:
            self._asked[job.key] = self._from_cache(job) or self.pool.submit(self._run_and_store, job)
        return self._asked[job.key]

    def _cache_key(self, job: Job) -> str:
        """Whoever asks for new processes gets nothing that came from a warm one."""
        return job.key if self.warm else f"{job.key}-anew"

    def _from_cache(self, job: Job) -> Future[Result] | None:
        result = self.cache.get(self._cache_key(job), self.scratch) if self.cache and job.is_cacheable else None
        if result is None:
            return None
        future = Future[Result]()
        future.set_result(_with_profile(result))
        return future

    def _run_and_store(self, job: Job) -> Result:
        result = None
        if self.warm and self.tools.serves(job) and not self._has_crashed_before(job):
            result = self._run(job, partial(self.tools.run, job))
        result = result or self._run(job, job.program.start)
        assert result
        # A crash or a time-out may be the machine's doing, so it is tried again on the next run.
        if self.cache and (result.status < 0 or result.stopped):
            self.cache.put(f"{job.key}-crashed", Result(result.status))
        elif self.cache and job.is_cacheable:
            self.cache.put(self._cache_key(job), result)
        return _with_profile(result)

    def _run(self, job: Job, start: Callable[[Command], Exit | None]) -> Result | None:
        """Only the tool takes a turn, so the next one starts while this one's files are still being collected."""

        def in_turn(command: Command) -> Exit | None:
            with self.turns:
                return start(command)

        return run_in_folder(job, self.scratch, in_turn)

    def _has_crashed_before(self, job: Job) -> bool:
        """It would most likely cost a warm process, and then have to run again in a new one."""
        return self.cache is not None and self.cache.get(f"{job.key}-crashed", self.scratch) is not None


def _with_profile(result: Result) -> Result:
    """The cache keeps a tool's line counts as one more file, but they are no output of the test's."""
    names = [name for name in result.files if name.rpartition("/")[2] == PROFILE]
    if not names:
        return result
    files = {name: file for name, file in result.files.items() if name not in names}
    return replace(result, files=files, profile=zlib.compress(b"".join(result.files[name].read() for name in names), 1))
