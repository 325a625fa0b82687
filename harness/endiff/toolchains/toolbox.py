"""The tools of one run: which toolchain serves each host, in the runtime that the settings ask for."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from endiff.config.tools import ToolSettings
from endiff.errors import UsageError, unknown_name
from endiff.launch.command import Launcher, Program
from endiff.platforms import HOSTS, Platform, host_named, target_named
from endiff.toolchains.assemble import ToolSources, assemble, uses_stock, with_picked_toolchains
from endiff.toolchains.built.registry import BuiltToolchain
from endiff.toolchains.debian.trees import Debian, open_debian
from endiff.toolchains.krnl import plugin_flags
from endiff.toolchains.local import LocalRuntime
from endiff.toolchains.model import Toolbox, Toolchain
from endiff.toolchains.native_tools import NativeTool, native_tool
from endiff.toolchains.once import Once
from endiff.toolchains.patched.toolchain import CheckoutTools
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
    hosts: Sequence[str] = ("native", "s390x"),
    update: bool = False,
    jobs: int | None = None,
) -> Iterator[Toolbox]:
    """Tools can write to `scratch` and `outputs`, and read `inputs`. Leaving the block kills all that runs.

    A toolbox that is `examining` sets nothing up: it raises `NotSetUp` instead. `hosts` are those that
    will be asked for: nothing large is fetched for one unless the others can be had too. With `update`, stock
    tools are replaced if their sources now have another version. `jobs` is how many compilers may run at a time.
    """
    settings = with_picked_toolchains(settings)
    with ExitStack() as stack:
        stock = [host for host in map(host_named, hosts) if uses_stock(settings, host)]
        debian = stack.enter_context(open_debian(settings.mirror, examining, settings.repositories, stock))
        runtime: Runtime
        if settings.runtime == "docker":
            from endiff.toolchains.containers.runtime import open_docker

            runtime = stack.enter_context(open_docker(settings, debian, [scratch, *outputs], inputs))
        else:
            runtime = LocalRuntime(debian, settings.mlir)
        if update:
            runtime.update()
        yield _RunToolbox(ToolSources(settings, debian, runtime, scratch, jobs))


class _RunToolbox:
    def __init__(self, sources: ToolSources) -> None:
        self._sources = sources
        self._runtime = sources.runtime
        self._once = Once()

    def toolchain(self, host: str) -> Toolchain:
        return self._assemble_once(host_named(host))[0]

    def krnl_model(self, host: str) -> tuple[str, ...] | None:
        platform = host_named(host)
        return self._once(("krnl", platform), lambda: self._krnl_model(platform))

    def llvm_tool(self, name: str, host: str | None = None) -> Program:
        if name not in (*LLVM_TOOLS, *TEST_TOOLS):
            raise UsageError(unknown_name("LLVM tool", name, (*LLVM_TOOLS, *TEST_TOOLS)))
        return self._llvm_tool(name, host).program

    def too_old(self, name: str, host: str) -> str:
        return self._llvm_tool(name, host).too_old_for(self.toolchain(host))

    def forget(self) -> None:
        self._once.forget()
        self._sources.debian.forget()
        self._runtime.forget()

    def unit_tests(self, host: str, files: Collection[Path]) -> Mapping[Path, Program]:
        return self._checkout_tools.unit_tests(host_named(host), files)

    def debian(self) -> Debian:
        return self._sources.debian

    def local_launcher(self) -> Launcher:
        return self._sources.debian.launcher

    def c_compiler(self, target: str) -> Program:
        platform = HOSTS.get(target) or target_named(target)  # a host needs one for the library of its warm tools
        return self._once(("cc", target), lambda: self._runtime.c_compiler(platform))

    def emulator(self, target: str) -> Program:
        return self._once(("qemu", target), lambda: self._runtime.emulator(HOSTS.get(target) or target_named(target)))

    def _llvm_tool(self, name: str, host: str | None) -> NativeTool:
        mlir = self.toolchain(host).mlir if host else self._sources.settings.mlir
        return self._once(("llvm", name, mlir), lambda: native_tool(self._sources, name, mlir))

    def _assemble_once(self, host: Platform) -> tuple[Toolchain, BuiltToolchain | None]:
        return self._once(("toolchain", host), lambda: assemble(self._sources, host, self._checkout_tools.toolchain))

    @property
    def _checkout_tools(self) -> CheckoutTools:
        sources = self._sources
        return self._once(
            "checkout", partial(CheckoutTools, sources.debian, sources.runtime, sources.settings, sources.jobs)
        )

    def _krnl_model(self, host: Platform) -> tuple[str, ...] | None:
        toolchain, built = self._assemble_once(host)
        return () if built and built.krnl_model else plugin_flags(self._sources, host, toolchain)
