"""Check many files in several processes, each with warm tools of its own."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

from endiff.judge.result import Cell
from endiff.plan.cells import Planned
from endiff.run.case_runs import runs
from endiff.run.engine import Engine, likely_cost
from endiff.run.session import Progress

_FILES_FOR_A_PROCESS = 16  # with fewer, it would spend its time warming tools
_FILES_FOR_A_JOB = 4  # in one task


def check_spread(engine: Engine, planned: Sequence[Planned], progress: Progress) -> list[Cell]:
    """As `Engine.check`. The cases of one file stay together, since they share steps."""
    files: dict[Path, list[Planned]] = {}
    for cell in planned:
        files.setdefault(cell.case.path, []).append(cell)
    jobs, running = engine.session.jobs, sum(any(map(runs, cells)) for cells in files.values())
    workers = min(jobs, running // _FILES_FOR_A_PROCESS)
    if workers < 2 or not engine.session.may_fork:
        return engine.check(planned, progress)
    from endiff.launch.forks import run_in_forks

    ordered, size = sorted(files.values(), key=_cost_of_file, reverse=True), _FILES_FOR_A_JOB * (jobs // workers)
    tasks = [list(chain.from_iterable(ordered[at : at + size])) for at in range(0, len(ordered), size)]

    @contextmanager
    def open_worker(number: int) -> Iterator[Callable[[int], list[Cell]]]:
        with engine.session.in_fork(len(range(number, jobs, workers))) as session:
            own = Engine(engine.config, session)
            yield lambda task: own.check(tasks[task])

    engine.set_up(planned)
    progress(0)
    cells: dict[Planned, Cell] = {}
    with closing(run_in_forks(open_worker, workers, len(tasks))) as results:
        for task, found in results:
            cells |= zip(tasks[task], found, strict=True)
            progress(len(cells) / len(planned))
    return [cells[each] for each in planned]


def _cost_of_file(cells: Sequence[Planned]) -> tuple[bool, int]:
    cases = {cell.case for cell in cells if runs(cell)}
    size = cells[0].case.path.stat().st_size if cases and cells[0].case.path.is_file() else 0
    return max((likely_cost(case, size) for case in cases), default=(False, 0))
