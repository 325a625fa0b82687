"""One pipeline on one host, or one writer and reader, for one target."""

import re
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from endiff.cases.conditions import Standing
from endiff.cases.model import NO_SUCH_COMMAND, Case, Kind, Step, scratch_name
from endiff.cases.shell import Unsupported
from endiff.config.project import Config
from endiff.errors import EndiffError, ToolchainError
from endiff.run import constants_module, needs, target_plan
from endiff.run.artifacts import EMPTY, Artifact, Scratch
from endiff.run.jobs import Job, Result
from endiff.run.rewrites import REWRITES
from endiff.run.target_parts import PartRunner
from endiff.run.tooling import NoTool, Tooling
from endiff.run.views import generic_views, printing_job
from endiff.run.workspace import Workspace
from endiff.toolchains.model import Toolbox
from endiff.toolchains.stock import LLVM_TOOLS

_PERF_DUMP = re.compile(r"(?:^|/)\.debug/jit/[^/]+/jit-\d+\.dump$")

_T = TypeVar("_T")
Steps = Generator[list[Job], list[Result], _T]


@dataclass(frozen=True)
class Done:
    step: Step
    host: str
    result: Result
    output: Artifact
    given: Artifact | None = None  # the module that it read, where that is the source or a scratch file
    # For each bytecode or bitcode file that no step reads, by its digest: how its writer's own tool prints it.
    prints: Mapping[str, Result] = field(default_factory=dict)
    has_users_lines: bool = False  # `given` is a part of the fixture, on the lines that it has there
    objects: tuple[Artifact, ...] = ()  # of code generation for a split file: one for each part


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
    commands_of: tuple[str, ...] = ()  # the hosts whose commands it runs, where those are not its own
    done: list[Done] = field(default_factory=list)
    generic: list[Done] = field(default_factory=list)  # the writer's own print, then the reader's
    mlir: int | None = None
    expected_to_fail: bool = False
    skipped: str = ""  # why the step after the last that is done could not run
    lacks_tool: bool = False  # it was skipped because a tool is declared for other hosts only
    error: str = ""
    notes: list[str] = field(default_factory=list)  # what was left undone or unproved, and changes no verdict
    target_applies: bool = False
    lacks_parts: bool = False  # some part of a split file could not be carried on to the target
    obstacle: str = ""  # why a step that endiff added for the target is void
    lit: str | None = None  # "pass" or "fail", where FileCheck has run
    lit_unknown: str = ""  # why it could not, where that was tried
    results: dict[str, Result] = field(default_factory=dict)  # by the key of each job
    _jobs: list[Job | None] = field(default_factory=list)  # of the steps that are done
    _fixture: Artifact | None = None  # where a module of its constants has become the `source`

    def copy_unstarted(self) -> "Execution":
        cell = (self.case, self.hosts, self.target, self._fixture or self.source)
        return Execution(*cell, self.config, self.toolbox, self.scratch, self.commands_of)

    @cached_property
    def tooling(self) -> Tooling:
        return Tooling(self.case, self.target, self.config, self.toolbox)

    @cached_property
    def _own_case(self) -> Case:
        hosts = self.commands_of or self.hosts
        return self.case.on(hosts[0], hosts[-1])

    @cached_property
    def _workspace(self) -> Workspace:
        return Workspace(scratch_name(self.case.path), self.source, self.scratch, self.case.neighbour_paths)

    def steps(self) -> Steps[None]:
        yield from self._noting_trouble(self._all_steps())
        yield from self._print_unread_binaries()

    def own_steps(self) -> Steps[None]:
        """The case's steps alone, for a caller that carries their result on itself."""
        yield from self._noting_trouble(self._all_steps(carries_on=False))

    def _all_steps(self, carries_on: bool = True) -> Steps[None]:
        self._check_applies()
        self._start_from(constants_module.for_large_model(self.case, self.source))
        finished = yield from self._case_steps()
        if self.done and self._start_from(constants_module.for_refused(self.case, self.source, self.done[0].result)):
            finished = yield from self._case_steps()
        if finished and self.target and carries_on:
            yield from self._target_steps(self.target)

    def _noting_trouble(self, steps: Steps[None]) -> Steps[None]:
        try:
            yield from steps
        except Unsupported as skip:  # the steps before it are still judged
            self.skipped, self.lacks_tool = str(skip), isinstance(skip, NoTool)
        except EndiffError as error:
            self.error = str(error)

    def _start_from(self, module: constants_module.ConstantsModule | None) -> bool:
        """Whether there is a stand-in for a probe's model. It then takes the source's place."""
        if module:
            self._fixture = self._fixture or self.source
            self.source = self._workspace.files[scratch_name(self.case.path)] = self.scratch.keep(module.text)
            self.done, self.generic, self._jobs = [], [], []
            self.notes += module.notes
        return module is not None

    def _case_steps(self) -> Steps[bool]:
        """Whether all of the case's steps ran, and ended as it expects."""
        steps = self._own_case.steps
        for number, step in enumerate(steps, 1):
            try:
                if not self._workspace.admits(step):
                    if number == len(steps):
                        raise Unsupported("never runs, because of the `||` in its line")
                elif not (yield from self._step(step, number)):
                    return False
            except NoTool as missing:
                if not self._is_optional(number):
                    raise
                self.notes.append(f"the pipeline was judged up to step {number - 1}: it {missing}")
                return False
        return True

    def _is_optional(self, number: int) -> bool:
        """Whether this step and the rest only carry MLIR's result on through LLVM, and nothing is stated of that."""
        stated = self.case.directives
        only_llvm = all(step.tool in LLVM_TOOLS for step in self._own_case.steps[number - 1 :] if step.is_tool)
        has_result = any(done.step.is_tool for done in self.done)
        return has_result and only_llvm and not (stated.run or stated.expect or stated.descriptor)

    def _check_applies(self) -> None:
        case = self.case
        standings = [self._standing(host) for host in self.hosts]
        self.expected_to_fail = any(standing.expected_to_fail for standing in standings)
        for host, standing in zip(self.hosts, standings, strict=True):
            reason = standing.unsupported or case.absent.get(host)
            is_for_comparison = self.commands_of or case.origin.compares_targets
            if reason and not (is_for_comparison and reason == NO_SUCH_COMMAND):
                raise Unsupported(reason)
        self.mlir = min(self.toolbox.toolchain(host).mlir for host in self.hosts)
        if self.mlir < case.directives.min_mlir:
            raise Unsupported(f"the case needs MLIR {case.directives.min_mlir} or later")
        if self.target and (reason := target_plan.why_not(case, self.target)):
            raise Unsupported(reason)

    def _standing(self, host: str) -> Standing:
        standing = self.case.standings.get(host, Standing())
        return standing.with_release(self.toolbox.toolchain(host).mlir) if standing.asks_release else standing

    def _target_steps(self, target: str) -> Steps[None]:
        case = self._own_case
        plan = target_plan.carry_on(case, self.done, target, self.config, self.toolbox.toolchain(self.hosts[-1]).tools)
        self._workspace.files |= plan.files
        self.target_applies = plan.applies
        self.notes += plan.notes
        parts = PartRunner(target, self.scratch, bool(case.directives.run), self.notes)
        for step in plan.steps:
            goes_on = yield from self._step(step, len(case.steps) + 1, parts)
            if step.kind is Kind.COMPILE:
                target_plan.require_known_cpu(target, self.done[-1].result)
                self.done[-1] = replace(self.done[-1], objects=parts.objects)
            if parts.obstacle:
                del self.done[-1], self._jobs[-1]
                self.target_applies, self.obstacle = False, parts.obstacle
                self.notes.append(target_plan.describe_obstacle(case, target, parts.obstacle))
            self.lacks_parts = parts.lacks_parts
            if not goes_on:
                return

    def _step(self, step: Step, number: int, parts: PartRunner | None = None) -> Steps[bool]:
        """Whether the pipeline goes on."""
        host = self.hosts[0] if number <= self._own_case.writer_steps else self.hosts[-1]
        workspace, job, part = self._workspace, None, None
        if step.is_tool:
            job = self.tooling.job(step, host, workspace)
            given = workspace.module_of(step, job.args)
            part = given and self._in_its_place(given)
            result = yield from self._run_tool(job, host, number, parts)
        else:
            args = self.tooling.arguments(step, host, workspace)
            given = workspace.module_of(step, args)
            if step.tool in REWRITES:
                result = self._rewritten(step, given)
            else:
                result = yield from workspace.own_step(step, args, self.toolbox)
        workspace.record(step, result)
        if (kept := _without_machine_code(step, result)) != result:
            result = kept
            self.notes.append("the machine code that the JIT saved is for its own host, and is not compared")
        self.done.append(Done(step, host, result, _output(step, result), part or given, has_users_lines=bool(part)))
        self._jobs.append(job)
        return step.ends_as_expected(result.status) and not result.stopped

    def _rewritten(self, step: Step, given: Artifact | None) -> Result:
        return Result(0, self.scratch.keep(REWRITES[step.tool]((given or EMPTY).read())), cached=True)

    def _run_tool(self, job: Job, host: str, number: int, parts: PartRunner | None) -> Steps[Result]:
        self._check_release(job)
        views = [self.tooling.job(view, host, self._workspace) for view in generic_views(self._own_case, number)]
        if parts:
            result, views, seen = (yield from parts.run(job)), [], list[Result]()
        else:
            result, *seen = yield [job, *views]
        self.results[job.key] = result
        self.generic += (Done(view.step, host, each, each.stdout) for view, each in zip(views, seen, strict=True))
        self._check_refusal(job, result, host)
        unproved = f"the byte order of {job.step.tool} on {host} is not proved"
        if job.toolchain and job.step.tool in job.toolchain.unproved and unproved not in self.notes:
            self.notes.append(unproved)
        return result

    def _in_its_place(self, given: Artifact) -> Artifact | None:
        """A part that was cut out of the fixture, moved down to its lines there so that findings can point to them."""
        if any(done.step.is_tool for done in self.done) or not self.done or not 0 < given.size < self.source.size:
            return None
        source, part = self.source.read(), given.read()
        start = source.find(part)
        return self.scratch.keep(b"\n" * source.count(b"\n", 0, start) + part) if start >= 0 else None

    def _check_release(self, job: Job) -> None:
        """Some releases crash on what they lack. A crash is never a skip, so such a step is not started."""
        inputs = (each.read() for each in (*job.files.values(), job.stdin or EMPTY))
        if job.toolchain and (reason := needs.cannot_read_blobs(job.step, job.toolchain, inputs)):
            raise Unsupported(reason)

    def _check_refusal(self, job: Job, result: Result, host: str) -> None:
        """A tool that never started, or that lacks what the step asks for, has not refused its input."""
        if result.status <= 0 or result.stopped:
            return
        said = (result.stdout if job.step.merge_stderr else result.stderr).head().decode(errors="replace")
        if reason := needs.did_not_start(job.step, result.status, said):
            raise ToolchainError(
                f"{job.step.tool} cannot start on {host}: {reason}", "`endiff doctor` checks the tools."
            )
        if job.step.kind is Kind.COMPILE and (reason := self.toolbox.too_old(job.step.tool, host)):
            raise ToolchainError(reason)
        if job.toolchain and (reason := needs.lacking(job.step, job.toolchain, said)):
            raise Unsupported(reason)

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


def _without_machine_code(step: Step, result: Result) -> Result:
    """A JIT compiles for its own host, so the code that it saves, for perf or on request, differs by right."""
    saves_object = step.kind is Kind.RUN and "dump-object-file" in step.flags
    files = {
        name: file
        for name, file in result.files.items()
        if not _PERF_DUMP.search(name) and not (saves_object and file.head().startswith(b"\x7fELF"))
    }
    return result if len(files) == len(result.files) else replace(result, files=files)


def _output(step: Step, result: Result) -> Artifact:
    if step.output == step.stdout:
        return result.stdout
    # A driver such as onnx-mlir adds an ending of its own to the name that `-o` gives.
    names = sorted(name for name in result.files if name.startswith(step.output))
    return result.files[names[0]] if names else EMPTY
