"""Make a step into a job: choose the host's program, and fill in what only a cell knows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from endiff.cases.compilers import HOST_COMPILER, HOST_EMULATOR
from endiff.cases.model import FILECHECK, Case, Kind, Step
from endiff.cases.shell import Unsupported
from endiff.cases.steps import KRNL_MODEL
from endiff.config.project import Config
from endiff.launch.command import Program
from endiff.platforms import TARGETS
from endiff.releases import Feature, since
from endiff.run import targets
from endiff.run.jobs import Job
from endiff.run.workspace import Workspace
from endiff.toolchains.model import Toolbox, Toolchain
from endiff.toolchains.stock import SUBSTITUTIONS


class NoTool(Unsupported):
    """The host does not have the step's tool at all."""


@dataclass(frozen=True)
class Tooling:
    case: Case
    target: str | None
    config: Config
    toolbox: Toolbox

    def arguments(self, step: Step, host: str, workspace: Workspace) -> tuple[str, ...]:
        if step.unavailable:
            raise Unsupported(step.unavailable)
        return tuple(part for arg in workspace.expand_args(step) for part in self._fill_argument(arg, host))

    def job(self, step: Step, host: str, workspace: Workspace) -> Job:
        if step.unavailable:
            raise Unsupported(step.unavailable)
        program, toolchain = self._program(step, host)
        args = self.arguments(step, host, workspace)
        if any("%{" in value for _, value in step.env):
            step = replace(
                step, env=tuple((name, " ".join(self._fill_argument(value, host))) for name, value in step.env)
            )
        run = self.case.directives.run
        timeout = run.timeout if run and step.kind is Kind.RUN else self.config.timeout
        files = workspace.given_to(step, args)
        return Job(step, program, args, files, workspace.stdin(step), timeout, toolchain, self.target)

    def _program(self, step: Step, host: str) -> tuple[Program, Toolchain | None]:
        if (step.tool, step.kind) == (HOST_COMPILER, Kind.LINK):
            return self.toolbox.c_compiler(host), None
        if (step.tool, step.kind) == (HOST_EMULATOR, Kind.RUN):
            return self.toolbox.emulator(host), None
        if self.target and step.kind is Kind.LINK:
            return self.toolbox.c_compiler(self.target), None
        if self.target and step.kind is Kind.RUN and step.tool == "run":
            return self.toolbox.emulator(self.target), None
        if step.kind is Kind.COMPILE or step.tool == FILECHECK:
            return self.toolbox.llvm_tool(step.tool, host), None
        toolchain = self.toolbox.toolchain(host)
        if step.tool not in toolchain.tools:
            raise NoTool(f"needs {step.tool}, which {host} does not have; `tools: {host}:` in endiff.yaml can name it")
        return toolchain.tools[step.tool], toolchain

    def _fill_argument(self, arg: str, host: str) -> Sequence[str]:
        if arg == KRNL_MODEL:
            flags = self.toolbox.krnl_model(host)
            if flags is None:
                release = since(Feature.PLUGINS)
                raise Unsupported(f"the Krnl model needs MLIR {release} or later, and tools that can load it")
            return flags
        if "%" not in arg:
            return (arg,)
        values = targets.substitutions(TARGETS[self.target]) if self.target else {}
        own = self.toolbox.toolchain(host).substitutions
        for name in SUBSTITUTIONS:
            if name not in own and (f"%{name}" in arg or f"%{{{name}}}" in arg):
                raise Unsupported(f"needs %{name}, which the tools of {host} do not have")
        for name, value in own.items():
            values |= {f"%{{{name}}}": value, f"%{name}": value}
        for name in sorted(values, key=len, reverse=True):
            arg = arg.replace(name, values[name])
        return (arg,)
