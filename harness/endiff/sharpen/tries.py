"""Run the texts that fitting asks about, on the little-endian host. No output is decoded or judged."""

from collections.abc import Mapping
from dataclasses import dataclass

from endiff.cases.model import Case
from endiff.plan.cells import Planned, host_tuples
from endiff.platforms import HOSTS
from endiff.run.engine import Engine
from endiff.run.execution import Execution, Steps
from endiff.run.session import drive
from endiff.sharpen.edits import Edit
from endiff.sharpen.fitting import Fitting, Try

_SECONDS = 20.0  # a made-up bound can make a pass unroll without end

Variant = tuple[Case, str | None]  # for one target


@dataclass(eq=False, kw_only=True)
class _TryRun(Execution):
    is_whole: bool

    def steps(self) -> Steps[None]:
        return super().steps() if self.is_whole else self.own_steps()

    @property
    def refusing_step(self) -> int:
        """A trouble that is no refusal, such as a missing tool, is for the variant's own cells to report."""
        last = self.done[-1] if self.done else None
        is_refused = last and (last.result.stopped or not last.step.ends_as_expected(last.result.status))
        return len(self.done) if is_refused else 0


def run_searches(engine: Engine, searches: Mapping[Variant, Fitting]) -> dict[Variant, list[Edit]]:
    """All searches take their next step together."""
    little = next(host for host in engine.compared_hosts if HOSTS[host].order == "little")
    engine = engine.with_timeout(min(engine.config.timeout, _SECONDS))
    engine.set_up([Planned(case, (little,), target) for case, target in searches], peers=False)
    found: dict[Variant, list[Edit]] = {}
    answers: Mapping[Variant, int | None] = dict.fromkeys(searches)
    while answers:
        tries = {}
        for variant, answer in answers.items():
            try:
                tries[variant] = next(searches[variant]) if answer is None else searches[variant].send(answer)
            except StopIteration as end:
                found[variant] = end.value
        answers = _run_tries(engine, little, tries)
    return found


def _run_tries(engine: Engine, host: str, tries: Mapping[Variant, Try]) -> dict[Variant, int]:
    with engine.session.block() as runner:
        runs = {}
        for (case, target), attempt in tries.items():
            own = case.on(host, host)
            is_whole = attempt.steps is None or attempt.steps > len(own.steps)
            own = own.with_steps(own.steps[: attempt.steps])
            hosts, text = host_tuples(own, [host])[0], runner.scratch.keep(attempt.text)
            runs[case, target] = _TryRun(
                own, hosts, target, text, engine.config, engine.toolbox, runner.scratch, is_whole=is_whole
            )
        drive(list(runs.values()), runner)
        return {variant: run.refusing_step for variant, run in runs.items()}
