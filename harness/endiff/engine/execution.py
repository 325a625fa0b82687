"""One pipeline on one host, or one writer and reader, for one target."""

from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path

from endiff.cases.conditions import common_features
from endiff.cases.model import PIPE, SOURCE, Case, Kind, Step, flag_name, scratch_name
from endiff.cases.probes import generic_print
from endiff.cases.steps import KRNL_MODEL, LLVM_TOOLS, make_step
from endiff.config.project import Config
from endiff.decode.formats import format_of
from endiff.decode.llvm_ir import MODULE_HEADER
from endiff.engine import needs, targets
from endiff.engine.artifacts import EMPTY, Artifact, Scratch, small
from endiff.engine.jobs import Job, Result
from endiff.engine.rewrites import REWRITES
from endiff.errors import EndiffError
from endiff.launch.command import Program
from endiff.platforms import TARGETS
from endiff.toolchains.model import Toolbox, Toolchain

_NEEDED_TO_READ = ("allow-unregistered-dialect", "load-dialect-plugin", "no-implicit-module", "irdl-file")


class _Skip(Exception):
    pass


@dataclass(frozen=True)
class Done:
    step: Step
    host: str
    result: Result
    output: Artifact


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
    skipped: str = ""
    error: str = ""
    files: dict[str, Artifact] = field(default_factory=dict)

    def steps(self) -> Generator[list[Job], list[Result], None]:
        try:
            self._check_applies()
            self.files = {scratch_name(self.case.path): self.source}
            for number, step in enumerate(self.case.steps, 1):
                if not (yield from self._step(step, number)):
                    return
            for step in self._target_steps():
                if not (yield from self._step(step, len(self.done) + 1)):
                    return
        except _Skip as skip:
            self.skipped = str(skip)
        except EndiffError as error:
            self.error = str(error)

    def _check_applies(self) -> None:
        case = self.case
        for host in self.hosts:
            available = needs.features(host, common_features(self.config.mlir, self.config.features))
            if reason := needs.unsupported(case, available):
                raise _Skip(reason)
            self.expected_to_fail |= needs.expected_to_fail(case, available)
        self.mlir = min(self.toolbox.toolchain(host).mlir for host in self.hosts)
        if self.mlir < case.directives.min_mlir:
            raise _Skip(f"the case needs MLIR {case.directives.min_mlir} or later")
        if case.directives.run and case.directives.run.libc and self.target and TARGETS[self.target].multilib:
            raise _Skip(f"Debian's C library does not run on {self.target}")

    def _target_steps(self) -> list[Step]:
        last, run = self.done[-1], self.case.directives.run
        if self.target is None:
            return []
        if format_of(last.output.head(), last.step.format) != "llvm":
            if run:
                raise EndiffError("`run` needs a pipeline that ends in LLVM IR")
            return []
        if any(step.splits for step in self.case.steps) and last.output.read().count(MODULE_HEADER) != 1:
            raise _Skip("a split file gives several modules, and a target needs one")
        self.files[targets.RUNTIME] = small(targets.runtime_source())
        self.files[last.step.output] = last.output
        return targets.target_steps(last.step.output, TARGETS[self.target], run)

    def _step(self, step: Step, number: int) -> Generator[list[Job], list[Result], bool]:
        """Whether the pipeline goes on."""
        host = self.hosts[0] if number <= self.case.writer_steps else self.hosts[-1]
        if step.kind is Kind.PREPARE:
            given = self.files[step.args[0] if step.args else step.stdin or PIPE]
            result = Result(0, self.scratch.keep(REWRITES[step.tool](given.read())), cached=True)
            job = None
        else:
            job = self._job(step, host)
            views = [self._job(view, host) for view in self._generic_views(step, number)]
            result, *seen = yield [job, *views]
            self.generic += (Done(view.step, host, each, each.stdout) for view, each in zip(views, seen, strict=True))
        self.files |= {**result.files, step.stdout: result.stdout}
        self.done.append(Done(step, host, result, _output(step, result)))
        failed = result.status != 0 or bool(result.stopped)
        if failed and job and job.toolchain:
            texts = b"".join(each.read() for each in (*job.files.values(), job.stdin or EMPTY))
            said = (result.stdout if step.merge_stderr else result.stderr).head().decode(errors="replace")
            if reason := needs.lacking(step, job.toolchain, texts, said):
                raise _Skip(reason)
        return step.ends_as_expected(result.status) and not result.stopped

    def _generic_views(self, step: Step, number: int) -> list[Step]:
        writer_steps = self.case.writer_steps
        writer = self.case.steps[writer_steps - 1]
        if not writer_steps or writer.format != "bytecode" or number - writer_steps not in (0, 1):
            return []
        if number == writer_steps:
            return [generic_print(writer)]
        kept = [arg for arg in writer.args if flag_name(arg) in _NEEDED_TO_READ]
        return [generic_print(make_step(writer.tool, *kept, stdin=writer.output))]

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
        if step.kind is not Kind.COMPILE and step.tool in toolchain.tools:
            return toolchain.tools[step.tool], toolchain
        if step.tool in LLVM_TOOLS:
            return self.toolbox.llvm_tool(step.tool), None
        raise EndiffError(f"{step.tool} is not declared for {host}", f"Name it under `tools: {host}:` in endiff.yaml.")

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
