"""One pipeline on one host, or one writer and reader, for one target."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from endiff.cases.conditions import common_features
from endiff.cases.model import PIPE, SOURCE, Case, Kind, Step, scratch_name
from endiff.cases.steps import KRNL_MODEL, LLVM_TOOLS
from endiff.config.project import Config
from endiff.engine import needs, target_plan, targets
from endiff.engine.artifacts import EMPTY, Artifact, Scratch
from endiff.engine.jobs import Job, Result
from endiff.engine.rewrites import REWRITES
from endiff.engine.views import generic_views, printing_job
from endiff.errors import EndiffError, ToolchainError
from endiff.launch.command import Program
from endiff.platforms import TARGETS
from endiff.toolchains.model import Toolbox, Toolchain

_T = TypeVar("_T")
Steps = Generator[list[Job], list[Result], _T]


class _Skip(Exception):
    """The next step cannot run on this toolchain. Those before it are still judged."""


class _NoTool(_Skip):
    """The host does not have the step's tool at all."""


@dataclass(frozen=True)
class Done:
    step: Step
    host: str
    result: Result
    output: Artifact
    given: Artifact | None = None  # the module that it read, where that is the source or a scratch file
    # For each bytecode or bitcode file that no step reads, by its digest: how its writer's own tool prints it.
    prints: Mapping[str, Result] = field(default_factory=dict)


@dataclass(eq=False)
class Execution:
    """`steps()` yields the jobs that can run next and is sent their results; the fields record what happened."""

    case: Case
    hosts: tuple[str, ...]
    target: str | None
    source: Artifact
    config: Config
    toolbox: Toolbox
    scratch: Scratch
    done: list[Done] = field(default_factory=list)
    generic: list[Done] = field(default_factory=list)  # the writer's own print, then the reader's
    mlir: int | None = None
    expected_to_fail: bool = False
    skipped: str = ""  # why the step after the last that is done could not run
    lacks_tool: bool = False  # it was skipped because a tool is declared for other hosts only
    error: str = ""
    notes: list[str] = field(default_factory=list)  # what was left undone or unproved, and changes no verdict
    target_applies: bool = False
    lit: str | None = None  # "pass" or "fail", where FileCheck has run
    files: dict[str, Artifact] = field(default_factory=dict)
    _jobs: list[Job | None] = field(default_factory=list)  # of the steps that are done

    def steps(self) -> Steps[None]:
        try:
            self._check_applies()
            self.files = {scratch_name(self.case.path): self.source}
            if (yield from self._own_steps()):
                for step in self._target_steps():
                    if not (yield from self._step(step, len(self.done) + 1)):
                        break
        except _Skip as skip:
            self.skipped, self.lacks_tool = str(skip), isinstance(skip, _NoTool)
        except EndiffError as error:
            self.error = str(error)
        yield from self._print_unread_binaries()

    def _own_steps(self) -> Steps[bool]:
        """Whether all of the case's steps ran, and ended as it expects."""
        for number, step in enumerate(self.case.steps, 1):
            try:
                if not (yield from self._step(step, number)):
                    return False
            except _NoTool as missing:
                if not self._is_optional(number):
                    raise
                self.notes.append(f"the pipeline was judged up to step {number - 1}: it {missing}")
                return False
        return True

    def _is_optional(self, number: int) -> bool:
        """Whether this step and the rest only carry MLIR's result on through LLVM, and nothing is stated of that."""
        stated = self.case.directives
        only_llvm = all(step.tool in LLVM_TOOLS for step in self.case.steps[number - 1 :])
        return number > 1 and only_llvm and not (stated.run or stated.expect or stated.descriptor)

    def _check_applies(self) -> None:
        case = self.case
        common = common_features(self.config.mlir, self.config.features)
        features = [needs.features(host, common) for host in self.hosts]
        self.expected_to_fail = any(needs.expected_to_fail(case, available) for available in features)
        for available in features:
            if reason := needs.unsupported(case, available):
                raise _Skip(reason)
        self.mlir = min(self.toolbox.toolchain(host).mlir for host in self.hosts)
        if self.mlir < case.directives.min_mlir:
            raise _Skip(f"the case needs MLIR {case.directives.min_mlir} or later")
        if self.target and (reason := target_plan.why_not(case, self.target)):
            raise _Skip(reason)

    def _target_steps(self) -> list[Step]:
        if self.target is None:
            return []
        last = self.done[-1]
        plan = target_plan.plan(self.case, last.step, last.output, self.target, self.config)
        self.files |= plan.files
        self.notes += plan.notes
        self.target_applies = bool(plan.steps)
        return list(plan.steps)

    def _step(self, step: Step, number: int) -> Steps[bool]:
        """Whether the pipeline goes on."""
        host = self.hosts[0] if number <= self.case.writer_steps else self.hosts[-1]
        job: Job | None = None
        if step.kind is Kind.PREPARE:
            given: Artifact | None = self.files[step.args[0] if step.args else step.stdin or PIPE]
            assert given
            result = Result(0, self.scratch.keep(REWRITES[step.tool](given.read())), cached=True)
        else:
            job = self._job(step, host)
            given = self._module_of(job)
            self._check_release(job)
            views = [self._job(view, host) for view in generic_views(self.case, number)]
            result, *seen = yield [job, *views]
            self.generic += (Done(view.step, host, each, each.stdout) for view, each in zip(views, seen, strict=True))
            self._check_refusal(job, result, host)
        self.files |= {**result.files, step.stdout: result.stdout}
        self.done.append(Done(step, host, result, _output(step, result), given))
        self._jobs.append(job)
        return step.ends_as_expected(result.status) and not result.stopped

    def _module_of(self, job: Job) -> Artifact | None:
        """Which of a job's inputs its output is a form of."""
        if job.step.stdin == PIPE:
            return job.stdin
        if scratch_name(self.case.path) in job.args:
            return job.files.get(scratch_name(self.case.path))
        return job.stdin or next((job.files[arg] for arg in reversed(job.args) if arg in job.files), None)

    def _check_release(self, job: Job) -> None:
        """Some releases crash on what they lack. A crash is never a skip, so such a step is not started."""
        inputs = (each.read() for each in (*job.files.values(), job.stdin or EMPTY))
        if job.toolchain and (reason := needs.cannot_read_blobs(job.step, job.toolchain, inputs)):
            raise _Skip(reason)

    def _check_refusal(self, job: Job, result: Result, host: str) -> None:
        """A tool that never started, or that lacks what the step asks for, has not refused its input."""
        if result.status <= 0 or result.stopped:
            return
        said = (result.stdout if job.step.merge_stderr else result.stderr).head().decode(errors="replace")
        if reason := needs.did_not_start(job.step, result.status, said):
            raise ToolchainError(
                f"{job.step.tool} cannot start on {host}: {reason}", "`endiff doctor` checks the tools."
            )
        if job.toolchain and (reason := needs.lacking(job.step, job.toolchain, said)):
            raise _Skip(reason)

    def _print_unread_binaries(self) -> Steps[None]:
        """Bytecode and bitcode are never compared as bytes, so have the writer print what no step reads."""
        read = {done.given.digest for done in self.done if done.given}
        for at, (done, job) in enumerate(zip(self.done, self._jobs, strict=True)):
            written = {each.digest: each for each in (done.output, *done.result.files.values())}
            printers = {
                digest: printer
                for digest, artifact in written.items()
                if job and digest not in read and (printer := printing_job(job, artifact))
            }
            if printers:
                results = yield list(printers.values())
                self.done[at] = replace(done, prints=dict(zip(printers, results, strict=True)))

    def _job(self, step: Step, host: str) -> Job:
        program, toolchain = self._program(step, host)
        args = tuple(part for arg in step.args for part in self._filled(arg, host))
        # Only what a step names goes into its folder, so that nothing else is in its cache key.
        files = {name: file for name, file in self.files.items() if name != PIPE and any(name in arg for arg in args)}
        if step.output != step.stdout and sum(step.output in arg for arg in args) == 1:
            files.pop(step.output, None)
        run = self.case.directives.run
        timeout = run.timeout if run and step.kind is Kind.RUN else self.config.timeout
        return Job(step, program, args, files, self._stdin(step), timeout, toolchain, self.target)

    def _stdin(self, step: Step) -> Artifact | None:
        if step.stdin is None or step.stdin == SOURCE:
            return self.source if step.stdin else None
        if step.stdin in self.files:
            return self.files[step.stdin]
        if not Path(step.stdin).is_absolute() or not Path(step.stdin).is_file():
            raise _Skip("reads a file that does not exist")
        return self.scratch.keep(Path(step.stdin).read_bytes())

    def _program(self, step: Step, host: str) -> tuple[Program, Toolchain | None]:
        if self.target and step.kind in (Kind.LINK, Kind.RUN):
            return (self.toolbox.c_compiler if step.kind is Kind.LINK else self.toolbox.emulator)(self.target), None
        toolchain = self.toolbox.toolchain(host)
        if step.kind is Kind.COMPILE:
            return self.toolbox.llvm_tool(step.tool), None
        if step.tool not in toolchain.tools:
            raise _NoTool(f"needs {step.tool}, which {host} does not have; `tools: {host}:` in endiff.yaml can name it")
        return toolchain.tools[step.tool], toolchain

    def _filled(self, arg: str, host: str) -> tuple[str, ...]:
        if arg == KRNL_MODEL:
            flags = self.toolbox.krnl_model(host)
            if flags is None:
                raise _Skip("the Krnl model needs MLIR 17 or later, and tools that can load it")
            return flags
        if "%" in arg:
            values = targets.substitutions(TARGETS[self.target]) if self.target else {}
            for name, value in self.toolbox.toolchain(host).substitutions.items():
                values |= {f"%{{{name}}}": value, f"%{name}": value}
            for name in sorted(values, key=len, reverse=True):
                arg = arg.replace(name, values[name])
        return (arg,)


def _output(step: Step, result: Result) -> Artifact:
    if step.output == step.stdout:
        return result.stdout
    # A driver such as onnx-mlir adds an ending of its own to the name that `-o` gives.
    names = sorted(name for name in result.files if name.startswith(step.output))
    return result.files[names[0]] if names else EMPTY
