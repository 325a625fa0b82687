"""One case for one target, from the executions on all its hosts to their cells."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from endiff.cases.model import NO_SUCH_COMMAND
from endiff.digests import bytes_digest
from endiff.judge.case_judge import CaseJudge
from endiff.judge.evidence import Trace
from endiff.judge.result import Cell, Verdict
from endiff.judge.variants import why_dropped
from endiff.places import from_here
from endiff.plan.cells import Planned
from endiff.platforms import native
from endiff.run.execution import Execution
from endiff.run.filecheck import Replay, replays
from endiff.run.traces import Tracer

Hosts = tuple[str, ...]
Counterparts = Mapping[tuple[Hosts, Hosts], Execution]  # by the hosts whose commands they are, and those that run them

# How many more runs on the little-endian host each round takes, for as long as a dispute could be noise. The last
# round is only for output that has been seen to vary: it may do so in many places, each of them rarely.
RERUN_ROUNDS = (2, 6, 24)


class CaseRuns:
    """`members` are the hosts against which every cell is judged. `executions` has them, and the selected ones."""

    def __init__(
        self,
        planned: Sequence[Planned],
        executions: Mapping[Hosts, Execution],
        members: Sequence[Hosts],
        tracer: Tracer,
        counterparts: Counterparts | None = None,
    ) -> None:
        self.planned, self.executions, self.members, self.tracer = planned, executions, members, tracer
        self._traces = {hosts: self.tracer.trace(execution) for hosts, execution in executions.items()}
        self.counterparts = counterparts or {}
        self._counterpart_traces = {key: tracer.trace(execution) for key, execution in self.counterparts.items()}
        by_traces = {
            (self._traces[own], self._traces[peer]): run for (own, peer), run in self._counterpart_traces.items()
        }
        self._judge = CaseJudge(planned[0].case, [self._traces[hosts] for hosts in members], by_traces)
        little = [hosts for hosts in members if set(self._traces[hosts].orders) == {"little"}]
        self._little = min(little, key=lambda hosts: set(hosts) != {native().name}, default=None)
        self._reruns: dict[str, Trace] = {}  # by the digest of their output
        self._dropped = (
            why_dropped(self._traces[self._little]) if self._little and planned[0].case.origin.is_made_up else ""
        )

    def to_rerun(self, round: int) -> list[Execution]:
        """The runs that could show a dispute to be noise."""
        if self._little is None or self._dropped or (round == len(RERUN_ROUNDS) - 1 and not self._reruns):
            return []
        if not any(map(self._judge.may_be_noise, self._traces.values())):
            return []
        return [execution.copy_unstarted() for execution in self._little_runs() for _ in range(RERUN_ROUNDS[round])]

    def add_reruns(self, reruns: Sequence[Execution]) -> None:
        known = {*map(_output_digest, self._little_runs()), *self._reruns}
        new = {digest: each for each in reruns if (digest := _output_digest(each)) not in known}
        if new:
            self._reruns |= {digest: self.tracer.trace(each) for digest, each in new.items()}
            self._judge.allow_for_noise([*self._little_runs().values(), *self._reruns.values()])

    def _little_runs(self) -> dict[Execution, Trace]:
        """The little-endian host's run of each set of commands."""
        assert self._little
        found = {self.executions[self._little]: self._traces[self._little]}
        for key, execution in self.counterparts.items():
            if execution.hosts == self._little:
                found[execution] = self._counterpart_traces[key]
        return found

    @property
    def fails(self) -> bool:
        return any(map(self._judge.fails, self._traces.values()))

    def replays(self) -> list[Replay]:
        """The runs that work out what lit would say, where that is worth knowing."""
        return [] if self.planned[0].case.origin.is_made_up else replays(self.executions.values(), self.fails)

    def cells(self) -> dict[Planned, Cell]:
        lit = {self._traces[hosts]: each.lit for hosts, each in self.executions.items() if each.lit}
        return {planned: self._cell(planned, lit) for planned in self.planned}

    def _cell(self, planned: Planned, lit: Mapping[Trace, str]) -> Cell:
        blank = blank_cell(planned)
        if self._dropped:
            return replace(blank, reason=self._dropped, dropped=True)
        execution, trace = self.executions[planned.hosts], self._traces[planned.hosts]
        blank = replace(
            blank,
            mlir=execution.mlir,
            cached=bool(execution.done) and all(done.result.cached for done in execution.done),
            steps=tuple(str(done.step) for done in execution.done) or blank.steps,
            output_digest=_output_digest(execution),
            profiles=tuple(done.result.profile for done in execution.done if done.result.profile),
            target_applies=planned.target is None or trace.target_order is not None,
        )
        cell = self._judge.cell(blank, trace, lit)
        return replace(cell, unjudged=(*cell.unjudged, execution.lit_unknown)) if execution.lit_unknown else cell


def make_counterparts(executions: Mapping[Hosts, Execution], members: Sequence[Hosts]) -> Counterparts:
    """Where `%if` gives hosts different commands, each member also runs those of the others."""
    case = next(iter(executions.values())).case
    lacking = {host for host, reason in case.absent.items() if reason == NO_SUCH_COMMAND}
    if not case.by_host and not lacking:
        return {}
    steps = {hosts: case.on(hosts[0], hosts[-1]).steps if lacking.isdisjoint(hosts) else () for hosts in executions}
    pairs = ((own, peer) for own, peer in product(executions, members) if steps[own] and steps[own] != steps[peer])
    return {(own, peer): replace(executions[peer].copy_unstarted(), commands_of=own) for own, peer in pairs}


def runs(planned: Planned) -> bool:
    return not (planned.skip or planned.case.skip or planned.case.invalid)


def blank_cell(planned: Planned) -> Cell:
    """The cell as it is if it never runs."""
    case = planned.case
    return Cell(
        planned.id,
        case.name,
        planned.hosts,
        planned.target,
        Verdict.ERROR if case.invalid else Verdict.SKIPPED,
        pipeline=case.pipeline,
        steps=tuple(map(str, case.steps)),
        path=from_here(case.path),
        line=case.line,
        reason=case.invalid or case.skip or planned.skip,
        bad_input=bool(case.invalid),
        run_line=case.run_line,
        marker=case.marker,
        marker_lifted=case.marker_lifted,
        **case.origin.cell_fields(),
    )


def _output_digest(execution: Execution) -> str:
    given = []
    for done in execution.done:
        result = done.result
        files = sorted((name, file.digest) for name, file in result.files.items())
        given.append((result.status, result.stdout.digest, result.stderr.digest, files))
    return bytes_digest(repr(given).encode())
