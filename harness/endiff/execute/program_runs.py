"""Build a case's program and run it, for any host and target and with any passes left out."""

import re
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

from endiff.cases.directives import Directives
from endiff.cases.model import Case, Kind, Step, scratch_name
from endiff.cases.shell import Unsupported
from endiff.config.cpus import cpu_for
from endiff.config.project import Config
from endiff.decode.formats import format_of
from endiff.errors import EndiffError, ToolchainError
from endiff.execute import edits
from endiff.execute.choices import Choices, with_choices
from endiff.execute.driver import Integers, driver_for
from endiff.execute.entries import part_of
from endiff.execute.judging import ProgramRun
from endiff.execute.lowering import (
    MATRIX_LOWERING,
    TRANSLATION,
    PassPlace,
    finishing_step,
    steps_to_module,
    without_passes,
)
from endiff.execute.machines import Machine, choose_machine
from endiff.execute.origin import entry_of
from endiff.execute.records import Record, read_record
from endiff.judge.evidence import ending_of
from endiff.launch.command import Program
from endiff.platforms import TARGETS, Platform, native_target
from endiff.run import target_plan, targets
from endiff.run.artifacts import Artifact, Scratch, small
from endiff.run.execution import Execution, Steps
from endiff.run.jobs import Job, Result
from endiff.run.needs import did_not_start
from endiff.toolchains.model import Toolbox
from endiff.values.value import Order

Hosts = tuple[str, ...]

_RECORDER, _PROGRAM = "endiff-recorder.c", "endiff-program"
_NATIVE_SHARE = 1 / 20  # of the time-out. Another target has five times as long, so that slowness is no finding.
_WRAPPED = ("printf", "puts", "putchar", "time", "clock")
_NEEDS_START_UP = re.compile(r"^@llvm\.global_[cd]tors |^@\S+ = [\w ]*thread_local", re.MULTILINE)
_NARROW_INDEX = re.compile(r"@(?:printMemref\w+|memrefCopy)\(i32")
_NODE_ADDRESS = re.compile(r" 0x[0-9a-f]{8,}[:,]?")  # in llc's messages; it is another on each run
_COMPLAINT = re.compile(r"(?:error|ERROR): (.*)|(undefined reference to .*)")


@dataclass(frozen=True)
class Build:
    """Which program to make, and how to run it."""

    hosts: Hosts
    target: str
    without: frozenset[PassPlace] = frozenset()
    integers: Integers = Integers.ALL
    in_own_order: bool = False  # a byte order that the test states becomes this target's
    choices: Choices | None = None  # made for the target, which otherwise makes its own
    repeat: int = 0  # any but 0 runs with other addresses, poison and clocks


@dataclass(frozen=True)
class _Module:
    text: str  # LLVM IR
    steps: tuple[str, ...]
    finished: bool  # endiff did the last of the lowering


@cache
def _recorder_source() -> bytes:
    return files("endiff.execute").joinpath("recorder.c").read_bytes()


class ProgramRuns:
    """Does no job twice. `home` are the hosts that do the steps which endiff adds to the case's own."""

    def __init__(
        self, case: Case, home: Hosts, source: Artifact, config: Config, toolbox: Toolbox, scratch: Scratch
    ) -> None:
        entry = entry_of(case)
        assert entry
        self.case, self.entry, self.home = case, entry, home
        self.config, self.toolbox, self.scratch = config, toolbox, scratch
        self._source = part_of(source.read(), entry)
        self._results: dict[str, Result] = {}
        self._runs: dict[Build, ProgramRun] = {}
        self._records: dict[str, Record] = {}
        self._modules: dict[Build, _Module] = {}

    def own_steps(self, hosts: Hosts) -> tuple[Step, ...]:
        return steps_to_module(self.case.on(hosts[0], hosts[-1]).steps, scratch_name(self.case.path))

    def states_order(self, hosts: Hosts) -> bool:
        texts = [self._source.decode(errors="replace"), *(arg for step in self.own_steps(hosts) for arg in step.args)]
        return any(edits.for_order(text, "big") != edits.for_order(text, "little") for text in texts)

    def build_of(self, run: ProgramRun) -> Build:
        return next(build for build, each in self._runs.items() if each is run)

    def module_text(self, build: Build) -> Steps[str]:
        """Empty where there is none."""
        try:
            return (yield from self._module(build)).text
        except Unsupported:
            return ""

    def run(self, build: Build) -> Steps[ProgramRun]:
        if build not in self._runs:
            try:
                self._runs[build] = yield from self._run(build)
            except Unsupported as obstacle:
                self._runs[build] = ProgramRun(build.hosts, build.target, obstacle=str(obstacle))
        return self._runs[build]

    def _run(self, build: Build) -> Steps[ProgramRun]:
        module = yield from self._module(build)
        stated = (*self.config.cpu, *self.case.directives.cpu)
        steps = self.case.on(build.hosts[0], build.hosts[-1]).steps
        machine = choose_machine(steps, module.text, TARGETS[build.target], bool(cpu_for(build.target, stated)))
        if machine.flags:  # llc may not know them, and this machine or qemu may lack an instruction
            with suppress(Unsupported):
                run = yield from self._run_on(machine, module, build)
                if run.ending != signal.SIGILL.name:
                    return run
        return (yield from self._run_on(machine.without_flags(), module, build))

    def _run_on(self, machine: Machine, module: _Module, build: Build) -> Steps[ProgramRun]:
        text = with_choices(module.text, build.choices) if build.choices else module.text
        driver = driver_for(text, self.entry, build.integers)
        platform = target_plan.platform_for(self.case, build.target, self.config)
        objects = {
            "module.o": (yield from self._compile(text, platform, machine)),
            "driver.o": (yield from self._compile(driver.text, platform, machine)),
        }
        program = yield from self._link(objects, text, platform, bool(build.repeat))
        share = _NATIVE_SHARE if build.target == native_target().name else 5 * _NATIVE_SHARE
        step = Step("run", (f"./{_PROGRAM}", str(build.repeat)), Kind.RUN, format="text")
        job = self._job(step, self.toolbox.emulator(build.target), {_PROGRAM: program})
        result = yield from self._result(replace(job, timeout=self.config.timeout * share))
        steps = (*module.steps, f"run @{self.entry.name}")
        notes = tuple(machine.describe_loss(build.target))
        run = ProgramRun(build.hosts, build.target, steps=steps, cached=result.cached, notes=notes)
        if result.status == -signal.SIGKILL and not result.stopped:
            raise EndiffError("the program was killed from outside", "Check that the machine has memory to spare.")
        if result.stopped or result.status < 0:
            return replace(run, ending=_ending(result))
        digest = f"{result.stdout.digest} {result.status} {driver.slices}"
        if digest not in self._records:  # most runs give the same
            self._records[digest] = read_record(result.stdout.read(), driver.slices, result.status)
        return replace(run, record=self._records[digest], digest=digest)

    def _module(self, build: Build) -> Steps[_Module]:
        key = Build(build.hosts, build.target, build.without, in_own_order=build.in_own_order)
        if key not in self._modules:
            self._modules[key] = yield from self._lower_build(key)
        return self._modules[key]

    def _lower_build(self, build: Build) -> Steps[_Module]:
        execution = self._execution(build)
        yield from self._remembering(execution.own_steps())
        if execution.error:
            raise EndiffError(execution.error)
        if execution.skipped or not execution.done:
            raise Unsupported(execution.skipped or "the pipeline gives no module")
        last, steps = execution.done[-1], tuple(str(done.step) for done in execution.done if done.step.is_tool)
        if len(execution.done) < len(execution.case.steps) or last.result.status or last.result.stopped:
            raise Unsupported(f"{last.step.tool} ends with {_ending(last.result)} on {last.host}")
        is_llvm_ir = format_of(last.output.head(), last.step.format) == "llvm" or b"\ndefine " in last.output.head()
        text, finished = (last.output, False) if is_llvm_ir else (yield from self._translate(last.output, build))
        if b"@llvm.matrix." in text.read():
            opt = self.toolbox.llvm_tool("opt", self.home[-1])
            lowered = yield from self._run_to_end(self._job(MATRIX_LOWERING, opt, {}, text))
            text = text if lowered.status else lowered.stdout
        return _Module(
            self._edit_module(text.read().decode(errors="surrogateescape"), build, finished), steps, finished
        )

    def _edit_module(self, module: str, build: Build, finished: bool) -> str:
        module = edits.drop_unreached_functions(module, self.entry.name)
        if finished:  # what endiff's own lowering gets wrong for a 32-bit target is no fault of the case's
            module = edits.with_wide_malloc(edits.returning_in_memory(module, self.entry.name))
        return edits.linkable(module, self.entry.name)

    def _execution(self, build: Build) -> Execution:
        steps, source = tuple(without_passes(self.own_steps(build.hosts), build.without)), self._source
        if build.in_own_order:
            order = TARGETS[build.target].order
            steps = tuple(_step_for_order(step, order) for step in steps)
            source = edits.for_order(source.decode(errors="surrogateescape"), order).encode(errors="surrogateescape")
        case = replace(self.case.with_steps(steps), directives=Directives(min_mlir=self.case.directives.min_mlir))
        kept = self.scratch.keep(source)
        return Execution(case, build.hosts, build.target, kept, self.config, self.toolbox, self.scratch)

    def _translate(self, module: Artifact, build: Build) -> Steps[tuple[Artifact, bool]]:
        """LLVM IR, and whether it took more lowering. That is never done in the place of a pass that is left out."""
        in_host_order = (self.case.directives.blob_order or self.config.blob_order) == "host"
        host = (build.hosts if in_host_order else self.home)[-1]
        result = yield from self._mlir_step(TRANSLATION, host, module)
        if result.status == 0:
            return result.stdout, False
        if build.without and not (yield from self._module(replace(build, without=frozenset()))).finished:
            raise Unsupported("it cannot do without those passes")
        result = yield from self._mlir_step(finishing_step(module.read()), host, module)
        if result.status == 0:
            result = yield from self._mlir_step(TRANSLATION, host, result.stdout)
        if result.status:
            raise Unsupported(f"the pipeline's output does not lower to LLVM IR: {_complaint(result)}")
        return result.stdout, True

    def _mlir_step(self, step: Step, host: str, module: Artifact) -> Steps[Result]:
        toolchain = self.toolbox.toolchain(host)
        if step.tool not in toolchain.tools:
            raise Unsupported(f"it needs {step.tool}, which {host} does not have")
        job = replace(self._job(step, toolchain.tools[step.tool], {}, module), toolchain=toolchain)
        return (yield from self._run_to_end(job))

    def _compile(self, module: str, platform: Platform, machine: Machine) -> Steps[Artifact]:
        if any(flag.startswith("-mcpu=") for flag in machine.flags):
            platform = replace(platform, cpu=None)
        args = (
            *platform.llc_flags,
            *machine.flags,
            "-function-sections",
            "-data-sections",
            "-filetype=obj",
            "-o",
            "out.o",
        )
        step = Step("llc", args, Kind.COMPILE, output="out.o", format="object")
        text = self.scratch.keep(module.encode(errors="surrogateescape"))
        result = yield from self._run_to_end(self._job(step, self.toolbox.llvm_tool("llc", self.home[-1]), {}, text))
        if machine.flags and "is not a recognized" in _said(result):
            raise Unsupported(f"llc does not know {' '.join(machine.flags)} for {platform.name}")
        target_plan.require_known_cpu(platform.name, result)
        if result.status and (reason := self.toolbox.too_old("llc", self.home[-1])):
            raise ToolchainError(reason)
        if result.status:
            raise Unsupported(f"llc cannot compile it for {platform.name}: {_complaint(result)}")
        return result.files[step.output]

    def _link(
        self, objects: Mapping[str, Artifact], module: str, platform: Platform, disturbed: bool
    ) -> Steps[Artifact]:
        """Most programs need no C library, and are then a fiftieth of the size."""
        defines = [f"-DENDIFF_INDEX={'int' if _NARROW_INDEX.search(module) else 'i64'}"]
        wanted = ["-s", f"-Wl,--gc-sections,{','.join(f'--wrap={name}' for name in _WRAPPED)}"]
        if disturbed:
            defines.append("-DENDIFF_DISTURBED")
            wanted.append("-Wl,-Ttext-segment=0x7650000")
        sources = {_RECORDER: small(_recorder_source()), targets.RUNTIME: small(targets.runtime_source())}
        problem = "it needs the C library's start-up code"
        is_possible = {False: not _NEEDS_START_UP.search(module), True: platform.libraries}
        for libc in filter(is_possible.get, is_possible):
            flags = [*targets.CC_FLAGS, *targets.runtime_flags(platform, libc)]
            compiled = yield from self._cc(
                platform, [_RECORDER, *flags, *defines, "-ffunction-sections", "-c"], sources
            )
            if compiled.status:
                raise ToolchainError(f"cannot compile endiff's runtime for {platform.name}: {_complaint(compiled)}")
            given = {"recorder.o": compiled.files[_PROGRAM], **objects}
            linked = yield from self._cc(platform, [*given, *flags, *wanted], given)
            if linked.status == 0:
                return linked.files[_PROGRAM]
            problem = _complaint(linked)
        raise Unsupported(f"it does not link for {platform.name}: {problem}")

    def _cc(self, platform: Platform, args: Sequence[str], given: Mapping[str, Artifact]) -> Steps[Result]:
        step = Step("cc", (*args, "-o", _PROGRAM), Kind.LINK, output=_PROGRAM, format="text")
        return (yield from self._run_to_end(self._job(step, self.toolbox.c_compiler(platform.name), given)))

    def _job(self, step: Step, program: Program, given: Mapping[str, Artifact], stdin: Artifact | None = None) -> Job:
        return Job(step, program, step.args, given, stdin, self.config.timeout)

    def _run_to_end(self, job: Job) -> Steps[Result]:
        """The result of a tool that started, and came to an end of its own."""
        result = yield from self._result(job)
        if result.stopped or result.status == -signal.SIGKILL:
            raise EndiffError(
                f"{job.step.tool} was stopped ({_ending(result)})", "If it is only slow, raise --timeout."
            )
        if result.status > 0 and (reason := did_not_start(job.step, result.status, _said(result))):
            raise ToolchainError(f"{job.step.tool} cannot start: {reason}", "`endiff doctor` checks the tools.")
        return result

    def _result(self, job: Job) -> Steps[Result]:
        if job.key not in self._results:
            [self._results[job.key]] = yield [job]
        return self._results[job.key]

    def _remembering(self, steps: Steps[None]) -> Steps[None]:
        jobs = next(steps, None)
        while jobs is not None:
            results = []
            for job in jobs:
                results.append((yield from self._result(job)))
            try:
                jobs = steps.send(results)
            except StopIteration:
                return


def _ending(result: Result) -> str:
    return ending_of(result.status, result.stopped)


def _said(result: Result) -> str:
    return result.stderr.head().decode(errors="replace")


def _complaint(result: Result) -> str:
    said = _COMPLAINT.search(_said(result))
    return _NODE_ADDRESS.sub("", said[1] or said[2])[:200] if said else _ending(result)


def _step_for_order(step: Step, order: Order) -> Step:
    return replace(step, args=tuple(edits.for_order(arg, order) for arg in step.args))
