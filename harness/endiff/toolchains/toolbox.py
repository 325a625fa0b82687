"""The tools of one run: which toolchain serves each host, in the runtime that the settings ask for."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from endiff.config.tools import ToolSettings
from endiff.errors import UsageError, unknown_name
from endiff.launch.command import Program
from endiff.platforms import Platform, host_named, target_named
from endiff.toolchains.assemble import ToolSources, assemble
from endiff.toolchains.built.registry import Built
from endiff.toolchains.debian.trees import open_debian
from endiff.toolchains.krnl import plugin_flags
from endiff.toolchains.local import LocalRuntime
from endiff.toolchains.model import Toolbox, Toolchain
from endiff.toolchains.once import Once
from endiff.toolchains.runtime import Runtime
from endiff.toolchains.stock import LLVM_TOOLS, TEST_TOOLS


@contextmanager
def open_toolbox(
    settings: ToolSettings,
    *,
    scratch: Path,
    inputs: Sequence[Path],
    outputs: Sequence[Path] = (),
    examining: bool = False,
) -> Iterator[Toolbox]:
    """Tools can write to `scratch` and `outputs`, and read `inputs`. Leaving the block kills all that runs.

    A toolbox that is `examining` sets nothing up: it raises `NotSetUp` instead.
    """
    with ExitStack() as stack:
        debian = stack.enter_context(open_debian(settings.mirror, examining))
        runtime: Runtime
        if settings.runtime == "docker":
            from endiff.toolchains.containers.runtime import open_docker

            runtime = stack.enter_context(open_docker(settings, debian, [scratch, *outputs], inputs))
        else:
            runtime = LocalRuntime(debian, settings.mlir)
        yield _Toolbox(ToolSources(settings, debian, runtime, scratch))


class _Toolbox:
    def __init__(self, sources: ToolSources) -> None:
        self._sources = sources
        self._runtime = sources.runtime
        self._once = Once()

    def toolchain(self, host: str) -> Toolchain:
        return self._assembled(host_named(host))[0]

    def krnl_model(self, host: str) -> tuple[str, ...] | None:
        platform = host_named(host)
        return self._once(("krnl", platform), lambda: self._krnl_model(platform))

    def llvm_tool(self, name: str) -> Program:
        if name not in (*LLVM_TOOLS, *TEST_TOOLS):
            raise UsageError(unknown_name("LLVM tool", name, (*LLVM_TOOLS, *TEST_TOOLS)))
        return self._once(("llvm", name), lambda: self._runtime.llvm_tool(name))

    def c_compiler(self, target: str) -> Program:
        return self._once(("cc", target), lambda: self._runtime.c_compiler(target_named(target)))

    def emulator(self, target: str) -> Program:
        return self._once(("qemu", target), lambda: self._runtime.emulator(target_named(target)))

    def _assembled(self, host: Platform) -> tuple[Toolchain, Built | None]:
        return self._once(("toolchain", host), lambda: assemble(self._sources, host))

    def _krnl_model(self, host: Platform) -> tuple[str, ...] | None:
        toolchain, built = self._assembled(host)
        return () if built and built.krnl_model else plugin_flags(self._sources, host, toolchain)
