"""Whether a pipeline can be carried on to a target, and by which steps."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from endiff.cases.model import PIPE, Case, Step
from endiff.cases.probes import ANY_DIALECT
from endiff.cases.steps import make_step
from endiff.config.cpus import cpu_for
from endiff.config.project import Config
from endiff.decode import elf
from endiff.decode.formats import format_of
from endiff.decode.llvm_ir import MODULE_HEADER
from endiff.errors import EndiffError, UsageError
from endiff.judge.result import Cell, Verdict
from endiff.plan.targets import LLVM_DIALECT
from endiff.platforms import TARGETS, Platform
from endiff.run import targets
from endiff.run.artifacts import Artifact, small
from endiff.run.jobs import Result
from endiff.run.target_parts import TRANSLATE

_MODULE = "endiff-module"  # the scratch name of what is carried on
_UNKNOWN_CPU = re.compile(rb"'([^']*)' is not a recognized processor")
_NOT_COMPILED = "nothing was compiled for"
_NO_MODULE = "the pipeline ends neither in LLVM IR nor in the LLVM dialect"


class Ran(Protocol):
    """A step of the case that is done."""

    @property
    def step(self) -> Step: ...

    @property
    def output(self) -> Artifact: ...


@dataclass(frozen=True)
class TargetPlan:
    """Where the target does not apply, the case is judged as it would be without it, and `notes` says why."""

    applies: bool
    steps: tuple[Step, ...] = ()
    files: Mapping[str, Artifact] = field(default_factory=dict)  # scratch files that the steps read
    notes: tuple[str, ...] = ()


def why_not(case: Case, target: str) -> str:
    """Why the cell is skipped before any step runs; empty if it is not."""
    run = case.directives.run
    if run and run.libc and not TARGETS[target].libraries:
        return f"Debian's C library does not run on {target}"
    return ""


def platform_for(case: Case, target: str, config: Config) -> Platform:
    """The target, with the CPU that the case or else the run asks for."""
    platform = TARGETS[target]
    return replace(platform, cpu=cpu_for(target, (*config.cpu, *case.directives.cpu)) or platform.cpu)


def carry_on(case: Case, done: Sequence[Ran], target: str, config: Config, tools: Container[str]) -> TargetPlan:
    """`tools` are those of the host that ran the last step."""
    ran = [each for each in done if each.step.is_tool] or list(done)
    # A RUN line may end in an llc of its own, for its CHECK lines. The module is what that reads.
    module = next((each for each in reversed(ran) if each.step.tool != "llc"), ran[-1])
    format = format_of(module.output.head(), module.step.format)
    if obstacle := _obstacle(case, module, format, tools):
        if not case.directives.run and _is_for_target(case, module.output, target):
            return TargetPlan(applies=True)
        return TargetPlan(applies=False, notes=(describe_obstacle(case, target, obstacle),))
    platform = platform_for(case, target, config)
    if format == "llvm":
        steps = targets.target_steps(_MODULE, platform, case.directives.run)
    else:
        translate = make_step(TRANSLATE, ANY_DIALECT, "--mlir-to-llvmir", stdin=_MODULE)
        steps = [translate, *targets.target_steps(PIPE, platform, case.directives.run)]
    return TargetPlan(True, tuple(steps), {targets.RUNTIME: small(targets.runtime_source()), _MODULE: module.output})


def require_known_cpu(target: str, compiled: Result) -> None:
    """llc only warns, and compiles for its default."""
    if unknown := _UNKNOWN_CPU.search(compiled.stderr.head()):
        raise UsageError(
            f"llc knows no CPU '{unknown[1].decode(errors='replace')}' for {target}",
            f"`endiff exec --target {target} llc -mattr=help /dev/null` lists them.",
        )


def describe_obstacle(case: Case, target: str, obstacle: str) -> str:
    if case.directives.run:
        raise EndiffError(f"`run` needs one module of LLVM IR, and {obstacle}")
    return f"{_NOT_COMPILED} {target}: {obstacle}"


def _obstacle(case: Case, module: Ran, format: str, tools: Container[str]) -> str:
    text = module.output.read() if format in ("llvm", "mlir") else b""
    if not (LLVM_DIALECT.search(text) if format == "mlir" else text.strip()):
        return _NO_MODULE
    if case.directives.run and (text.count(MODULE_HEADER) > 1 or b"\n// -----" in text):
        return "a split file gives several modules"
    return "" if format == "llvm" or TRANSLATE in tools else f"this host has no {TRANSLATE}"


def _is_for_target(case: Case, output: Artifact, target: str) -> bool:
    """Whether the case's own tool has compiled for the target, so that its files can be searched for the tensors."""
    head = output.head()
    if head.startswith(elf.MAGIC):
        return elf.order_of(head) == TARGETS[target].order
    return target in case.directives.targets and b"\0" in head


def warnings(cells: Sequence[Cell], asked_for: Sequence[str]) -> Iterator[str]:
    """Say that `--target` did nothing for a file, where none of its cases could be carried on."""
    ran = [cell for cell in cells if cell.verdict is not Verdict.SKIPPED]
    reached = {cell.case for cell in ran if cell.target and cell.target_applies}
    left = list({cell.case: cell for cell in reversed(ran) if cell.case not in reached}.values())
    if not asked_for or not left:
        return
    notes = (note.partition(": ")[2] for note in left[-1].unjudged if note.startswith(_NOT_COMPILED))
    others = f" and {len(left) - 1:,} more" if len(left) > 1 else ""
    yield (
        f"--target {', '.join(asked_for)} cannot apply to {left[-1].case}{others}, judged as without it: "
        f"{next(notes, _NO_MODULE)}"
    )
