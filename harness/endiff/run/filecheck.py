"""Work out what lit would say of a case on one host: run its commands just as written, with the real FileCheck.

The tools seldom run again, because the case's own run has their results.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from endiff.cases.model import FILECHECK, NO_SUCH_COMMAND, Case, Step, scratch_name
from endiff.cases.shell import Unsupported
from endiff.errors import EndiffError
from endiff.judge.normalise import with_whole_lines
from endiff.run.artifacts import EMPTY
from endiff.run.execution import Execution, Steps
from endiff.run.jobs import Job, Result
from endiff.run.workspace import Workspace

PASS, FAIL = "pass", "fail"


@dataclass(eq=False, kw_only=True)
class Replay(Execution):
    """Is driven as an execution is, and then sets the `lit` of the one that it repeats."""

    original: Execution
    other_checks: Sequence[Case] = ()

    def steps(self) -> Steps[None]:
        original = self.original
        try:
            passes = yield from self._passes(self.case)
            for other in self.other_checks:
                passes = passes and (yield from self._passes(other))
            original.lit = PASS if passes else FAIL
        except Unsupported as reason:
            original.lit_unknown = f"what lit would say is unknown: the test {reason}"
        except EndiffError as error:
            original.lit_unknown = f"what lit would say is unknown: {error.message}"

    def _passes(self, case: Case) -> Steps[bool]:
        host = self.hosts[0]
        if case.absent.get(host) == NO_SUCH_COMMAND:
            return True
        if reason := case.skip or case.absent.get(host):
            raise Unsupported(f"has a RUN line that {reason}")
        workspace = Workspace(scratch_name(case.path), self.source, self.scratch, case.neighbour_paths)
        for step in case.on(host, host).script:
            if workspace.admits(step):
                result = yield from self._result(step, workspace)
                workspace.record(step, result)
                if result.stopped or not (step.succeeds(result.status) or step.may_fail):
                    return False
        return True

    def _result(self, step: Step, workspace: Workspace) -> Steps[Result]:
        if not step.is_tool and step.tool != FILECHECK:
            args = self.tooling.arguments(step, self.hosts[0], workspace)
            return (yield from workspace.own_step(step, args, self.toolbox))
        job = self.tooling.job(step, self.hosts[0], workspace)
        result = self._known(job)
        if result is None:
            [result] = yield [job]
            self.original.results[job.key] = result
        if step.merge_stderr:
            return replace(result, stdout=self.scratch.keep(with_whole_lines(result.stdout.read())))
        return result

    def _known(self, job: Job) -> Result | None:
        """The case ran with its streams apart. Joining them needs no new run if one is empty."""
        results = self.original.results
        if job.key in results or not job.step.merge_stderr:
            return results.get(job.key)
        apart = results.get(replace(job, step=replace(job.step, merge_stderr=False)).key)
        if apart is None or (apart.stdout.size and apart.stderr.size):
            return None
        return replace(apart, stdout=apart.stdout if apart.stdout.size else apart.stderr, stderr=EMPTY)


def replays(executions: Iterable[Execution], failing: bool = False) -> list[Replay]:
    """For one case's executions. FileCheck is spared where every host did the same, unless a cell is `failing`."""
    whole = [each for each in executions if len(set(each.hosts)) == 1 and each.done and not each.error]
    if not whole or not (failing or whole[0].case.marker or whole[0].case.by_host or _differ(whole)):
        return []
    return [_make_replay(each, failing) for each in whole if each.case.script and not each.skipped and each.lit is None]


def _make_replay(original: Execution, failing: bool) -> Replay:
    """lit misses a fault only if every check that could see it passes, whichever RUN line has that."""
    cell = (original.case, original.hosts, original.target, original.source)
    others = original.case.other_checks if failing else ()
    return Replay(*cell, original.config, original.toolbox, original.scratch, original=original, other_checks=others)


def _differ(executions: Sequence[Execution]) -> bool:
    first, *others = map(_list_results, executions)
    return any(other != first for other in others)


def _list_results(execution: Execution) -> list[Result]:
    return [replace(done.result, cached=False) for done in execution.done]
