"""Get the results of many jobs: from the cache, from shared processes, or each from its own.

A shared process is trusted only so far. Native jobs share one only with jobs that have the very same flags. An
emulated job's share counts only if it equals, byte for byte, the result of its native twin, which is the same step
on the same input. Where it does not, both run again alone. So every difference between hosts that endiff
reports comes from processes that ran nothing else.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial

from endiff.engine.artifacts import Scratch
from endiff.engine.batch import Batch, Part, as_part
from endiff.engine.cache import StepCache
from endiff.engine.jobs import Job, Result, run_alone
from endiff.platforms import native

_START_WEIGHT = 60_000  # what the start of an emulated tool costs, as `Part.weight` counts
_HEAVIEST_BATCH = 1_500_000


@dataclass(frozen=True)
class Runner:
    pool: ThreadPoolExecutor
    workers: int
    scratch: Scratch
    cache: StepCache | None
    warm: bool
    on_done: Callable[[int], None]

    def run(self, jobs: Sequence[Job]) -> list[Result]:
        return _Round(self, jobs).finish()


class _Round:
    """All decisions are made on the calling thread; the pool only starts processes."""

    def __init__(self, runner: Runner, jobs: Sequence[Job]) -> None:
        self.runner, self.jobs = runner, jobs
        self.results: dict[str, Result] = {}
        self.running: dict[Future[Result], Callable[[Result], None]] = {}
        self.alone: dict[str, list[Callable[[], None]]] = {}  # started alone, with who waits for each
        self.shared: set[str] = set()  # results that came out of a batch
        self.unique = {job.key: job for job in jobs}
        self.waiting = defaultdict[str, int](int)
        for job in jobs:
            self.waiting[job.key] += 1
        self.native = native().name
        self.twins = {_twin_key(job): job for job in self.unique.values() if self._is_native(job)}

    def finish(self) -> list[Result]:
        pending = [job for job in self.unique.values() if not self._from_cache(job)]
        parts = {job: part for job in pending if self.runner.warm and (part := as_part(job))}
        own = [part for part in parts.values() if self._is_native(part.job)]
        early = {*self.results, *(part.job.key for part in own)}  # known by the time that emulated batches start
        emulated = [part for part in parts.values() if (twin := self._twin(part.job)) and twin.key in early]
        batched = {part.job for part in (*own, *emulated)}
        self._start_batches(own)
        first = set(self.running)
        for job in pending:
            if job not in batched:
                self._start_alone(job)
        self._wait(lambda: not first & self.running.keys() and all(part.job.key in self.results for part in own))
        self._start_batches(self._clean(emulated))
        self._wait(lambda: not self.running)
        for job in self.unique.values():
            self._store(job)
        return [self.results[job.key] for job in self.jobs]

    def _is_native(self, job: Job) -> bool:
        return job.toolchain is not None and job.toolchain.host == self.native

    def _twin(self, job: Job) -> Job | None:
        return None if self._is_native(job) else self.twins.get(_twin_key(job))

    def _cache_key(self, job: Job) -> str:
        return job.key if self.runner.warm else f"{job.key}-alone"

    def _from_cache(self, job: Job) -> bool:
        cache = self.runner.cache
        if cache and not job.reads_unknown_files and (result := cache.get(self._cache_key(job), self.runner.scratch)):
            self._record(job, result)
        return job.key in self.results

    def _store(self, job: Job) -> None:
        """A crash or a time-out may be the machine's doing, so it is tried again on the next run."""
        cache, result = self.runner.cache, self.results[job.key]
        if cache and not result.cached and result.status >= 0 and not result.stopped and not job.reads_unknown_files:
            cache.put(self._cache_key(job), result)

    def _record(self, job: Job, result: Result) -> None:
        self.results[job.key] = result
        self.runner.on_done(self.waiting.pop(job.key, 0))

    def _submit(self, job: Job, then: Callable[[Result], None]) -> None:
        self.running[self.runner.pool.submit(run_alone, job, self.runner.scratch)] = then

    def _wait(self, until: Callable[[], bool]) -> None:
        while not until():
            done, _ = wait(self.running, return_when=FIRST_COMPLETED)
            for future in done:
                self.running.pop(future)(future.result())

    def _start_alone(self, job: Job) -> None:
        if job.key not in self.alone:
            self.alone[job.key] = []
            self.shared.discard(job.key)
            self._submit(job, partial(self._ran_alone, job))

    def _ran_alone(self, job: Job, result: Result) -> None:
        self._record(job, result)
        twin = self._twin(job)
        if twin and twin.key in self.shared and not _same(result, self.results[twin.key]):
            self._start_alone(twin)
        for resume in self.alone[job.key]:
            resume()

    def _clean(self, parts: Iterable[Part]) -> list[Part]:
        """The parts whose twins ran without a word. The others start alone, so that diagnostics are their own."""
        clean = []
        for part in parts:
            twin = self._twin(part.job)
            if not twin or not self.results[twin.key].is_quiet_success:
                self._start_alone(part.job)
            else:
                clean.append(part)
        return clean

    def _start_batches(self, parts: Sequence[Part]) -> None:
        groups = defaultdict(list)
        for part in parts:
            groups[part.group].append(part)
        share = max(sum(part.weight for part in parts) / self.runner.workers, _START_WEIGHT)
        batches = [batch for group in groups.values() for batch in _divided(group, min(share, _HEAVIEST_BATCH))]
        for batch in sorted(batches, key=lambda batch: -sum(part.weight for part in batch)):
            self._start_batch(batch)

    def _start_batch(self, parts: Sequence[Part]) -> None:
        if len(parts) == 1:
            self._start_alone(parts[0].job)
        elif parts:
            batch = Batch(parts, self.runner.scratch)
            self._submit(batch.job, partial(self._ran_batch, batch))

    def _ran_batch(self, batch: Batch, whole: Result) -> None:
        results = None if whole.stopped else batch.results(whole, self.runner.scratch)
        if results is None:
            self._retry(batch.parts, one_by_one=bool(whole.stopped))
            return
        good, doubted = {}, []
        for part, result in zip(batch.parts, results, strict=True):
            twin = self._twin(part.job)
            if result is None or (twin and not _same(result, self.results[twin.key])):
                doubted.append(part.job)
            else:
                good[part] = result

        def settle() -> None:
            """The others stand once the doubted jobs, run alone, account for all that the batch complained of."""
            if not whole.is_quiet_success:
                if any(job.key not in self.results for job in doubted):
                    return
                alone = [self.results[job.key] for job in doubted]
                if sum(map(_complaints, alone)) != _complaints(whole) or any(r.status for r in alone) != bool(
                    whole.status
                ):
                    self._retry(list(good), one_by_one=False)
                    good.clear()
            for part, result in good.items():
                self.shared.add(part.job.key)
                self._record(part.job, result)
            good.clear()

        for job in doubted:
            self._start_alone(job)
            self.alone[job.key].append(settle)
        settle()

    def _retry(self, parts: Sequence[Part], one_by_one: bool) -> None:
        """Halving finds a crash in a few starts. A hang would cost a whole time-out at each, so it gets none."""
        size = 1 if one_by_one or len(parts) <= 4 else math.ceil(len(parts) / 2)
        for start in range(0, len(parts), size):
            self._start_batch(parts[start : start + size])


def _twin_key(job: Job) -> tuple[object, ...]:
    return (job.step, job.target, job.inputs)


def _same(left: Result, right: Result) -> bool:
    return (left.status, left.stdout, left.stderr, left.files) == (
        right.status,
        right.stdout,
        right.stderr,
        right.files,
    )


def _complaints(result: Result) -> int:
    return result.stderr.read().count(b"\n")


def _divided(parts: list[Part], weight: float) -> list[list[Part]]:
    """Batches of about equal weight, none much above `weight`."""
    count = max(round(sum(part.weight for part in parts) / weight), 1)
    batches: list[list[Part]] = [[] for _ in range(count)]
    loads = [0] * count
    for part in sorted(parts, key=lambda part: -part.weight):
        lightest = loads.index(min(loads))
        batches[lightest].append(part)
        loads[lightest] += part.weight
    return batches
