"""Work out what lit would say of a case on one host: run its commands just as written, with the real FileCheck.

The tools seldom run again, because the case's own run has their results.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from endiff.cases.model import FILECHECK, Kind, Step, scratch_name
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

    def steps(self) -> Steps[None]:
        host, original = self.hosts[0], self.original
        workspace = Workspace(scratch_name(self.case.path), self.source, self.scratch)
        try:
            for step in self.case.on(host, host).script:
                if workspace.admits(step):
                    result = yield from self._result(step, workspace)
                    workspace.record(step, result)
                    if result.stopped or not (step.succeeds(result.status) or step.may_fail):
                        original.lit = FAIL
                        return
            original.lit = PASS
        except Unsupported as reason:
            original.lit_unknown = f"what lit would say is unknown: the test {reason}"
        except EndiffError as error:
            original.lit_unknown = f"what lit would say is unknown: {error.message}"

    def _result(self, step: Step, workspace: Workspace) -> Steps[Result]:
        if not step.is_tool and step.tool != FILECHECK:
            args = self.tooling.arguments(step, self.hosts[0], workspace)
            return (yield from workspace.own_step(step, args, self.toolbox))
        job = self.tooling.job(step, self.hosts[0], workspace)
        result = self._known(job)
        if result is None:
            [result] = yield [job]
            self.original.results[job.key] = result
        if step.kind is Kind.RUN and step.merge_stderr:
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
    return [
        Replay(each.case, each.hosts, each.target, each.source, each.config, each.toolbox, each.scratch, original=each)
        for each in whole
        if each.case.script and not each.skipped and each.lit is None
    ]


def _differ(executions: Sequence[Execution]) -> bool:
    first, *others = ([replace(done.result, cached=False) for done in each.done] for each in executions)
    return any(other != first for other in others)
