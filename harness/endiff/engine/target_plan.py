"""Whether a pipeline can be carried on to a target, and by which steps."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from endiff.cases.model import Case, Step
from endiff.config.project import Config
from endiff.decode.formats import format_of
from endiff.decode.llvm_ir import MODULE_HEADER
from endiff.engine import targets
from endiff.engine.artifacts import Artifact, small
from endiff.errors import EndiffError
from endiff.platforms import TARGETS


@dataclass(frozen=True)
class TargetPlan:
    """With no steps, the case is judged as it would be without the target, and `notes` says why."""

    steps: tuple[Step, ...] = ()
    files: Mapping[str, Artifact] = field(default_factory=dict)  # scratch files that the steps read
    notes: tuple[str, ...] = ()


def why_not(case: Case, target: str) -> str:
    """Why the cell is skipped before any step runs; empty if it is not."""
    run = case.directives.run
    if run and run.libc and TARGETS[target].multilib:
        return f"Debian's C library does not run on {target}"
    return ""


def plan(case: Case, last: Step, output: Artifact, target: str, config: Config) -> TargetPlan:
    """`output` is that of the case's `last` step."""
    run = case.directives.run
    obstacle = _obstacle(case, last, output)
    if obstacle and run:
        raise EndiffError(f"`run` needs one module of LLVM IR, and {obstacle}")
    if obstacle:
        return TargetPlan(notes=(f"nothing was compiled for {target}: {obstacle}",))
    files = {targets.RUNTIME: small(targets.runtime_source()), last.output: output}
    return TargetPlan(tuple(targets.target_steps(last.output, TARGETS[target], run)), files)


def _obstacle(case: Case, last: Step, output: Artifact) -> str:
    if format_of(output.head(), last.format) != "llvm":
        return "the pipeline does not end in LLVM IR"
    if any(step.splits for step in case.steps) and output.read().count(MODULE_HEADER) != 1:
        return "a split file gives several modules"
    return ""
