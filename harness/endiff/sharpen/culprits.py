"""Name the pass after which a variant first fails, so that a report can group variants by it."""

from collections.abc import Mapping
from dataclasses import replace

from endiff.cases.model import Kind, Step, flag_name
from endiff.cases.passes import passes_of, with_passes
from endiff.judge.result import Cell
from endiff.plan.cells import Planned
from endiff.run.engine import Engine


def culprits(engine: Engine, cells: Mapping[Planned, Cell]) -> dict[Planned, str]:
    return {
        planned: _culprit(engine, planned, cell.failure.step)
        for planned, cell in cells.items()
        if cell.failure and cell.failure.verdict.is_fault and cell.failure.step
    }


def _culprit(engine: Engine, planned: Planned, number: int) -> str:
    steps = planned.case.on(planned.hosts[0], planned.hosts[-1]).steps
    if number > len(steps):
        return f"the steps for the target {planned.target}"
    step = steps[number - 1]
    passes = passes_of(step)
    if not passes:
        return _tool_at_work(step)
    for count in range(1, len(passes)):
        shorter = planned.case.with_steps((*steps[: number - 1], with_passes(step, passes[:count])))
        hosts = planned.hosts if shorter.writer_steps else planned.hosts[:1]
        [cell] = engine.check([replace(planned, case=shorter, hosts=hosts)])
        if cell.failure and cell.failure.verdict.is_fault and cell.failure.step == number:
            return _without_options(passes[count - 1].text)
    return _without_options(passes[-1].text)


def _without_options(text: str) -> str:
    return flag_name(text.partition("{")[0])


def _tool_at_work(step: Step) -> str:
    translations = [f"--{flag}" for flag in sorted(step.flags) if "-to-" in flag or "serialize" in flag]
    return " ".join((step.tool, *translations)) if step.kind is not Kind.PRINT else f"{step.tool}, with no pass"
