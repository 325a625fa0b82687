"""The tools of one run: which toolchain serves each host, in the runtime that the settings ask for."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from endiff.errors import ToolchainError, UsageError, unknown_name
from endiff.launch.command import Program
from endiff.toolchains import krnl
from endiff.toolchains.debian.recipes import LLVM_TOOLS
from endiff.toolchains.debian.trees import Debian, open_debian
from endiff.toolchains.files import capture, file_program, is_script, llvm_version, remembered
from endiff.toolchains.local import LocalRuntime
from endiff.toolchains.model import Bench, Toolchain
from endiff.toolchains.once import Once
from endiff.toolchains.platforms import Platform, host_named, native, target_named
from endiff.toolchains.runtime import Runtime
from endiff.toolchains.settings import MLIR_TOOLS, ToolSettings


@contextmanager
def open_bench(settings: ToolSettings, *, scratch: Path, inputs: Sequence[Path]) -> Iterator[Bench]:
    """Tools can write to `scratch` and read `inputs`. Leaving the block kills all that still runs."""
    with ExitStack() as stack:
        debian = stack.enter_context(open_debian(settings.mirror))
        runtime: Runtime = LocalRuntime(debian, settings.mlir)
        yield _Bench(settings, debian, runtime, scratch)


class _Bench:
    def __init__(self, settings: ToolSettings, debian: Debian, runtime: Runtime, scratch: Path) -> None:
        self._settings = settings
        self._debian = debian
        self._runtime = runtime
        self._scratch = scratch
        self._once = Once()

    def toolchain(self, host: str) -> Toolchain:
        platform = host_named(host)
        return self._once(("toolchain", platform), lambda: self._with_own_tools(platform))

    def krnl_model(self, host: str) -> tuple[str, ...] | None:
        platform = host_named(host)
        return self._once(("krnl", platform), lambda: self._krnl_model(platform))

    def llvm_tool(self, name: str) -> Program:
        if name not in LLVM_TOOLS:
            raise UsageError(unknown_name("LLVM tool", name, LLVM_TOOLS))
        return self._once(("llvm", name), lambda: self._runtime.llvm_tool(name))

    def c_compiler(self, target: str) -> Program:
        return self._once(("cc", target), lambda: self._runtime.c_compiler(target_named(target)))

    def emulator(self, target: str) -> Program:
        return self._once(("qemu", target), lambda: self._runtime.emulator(target_named(target)))

    def _provided(self, host: Platform) -> Toolchain | None:
        """The host's toolchain, apart from the user's own tools."""
        return self._runtime.stock(host) if host.debian else None

    def _with_own_tools(self, host: Platform) -> Toolchain:
        own = self._settings.tools_of(host.name)
        provided = None if set(MLIR_TOOLS) <= set(own.programs) else self._provided(host)
        if not own.programs:
            if provided:
                return provided
            raise ToolchainError(
                f"Debian has no MLIR for {host.name}, and none has been built",
                f"Run `endiff build --host {host.name}`, or import a build with `endiff toolchain import FILE`.",
            )
        tools = {
            name: file_program(self._runtime, host, path, own.sysroot, own.library_path)
            for name, path in own.programs.items()
        }
        versions = {
            name: llvm_version(tool, str(own.programs[name]), self._scratch) for name, tool in tools.items()
        }
        warnings = tuple(
            f"{path} is a script, so endiff cannot see that it runs {host.name} code"
            for path in own.programs.values()
            if host != native() and is_script(path)
        )
        origin = f"{', '.join(tools)} from endiff.yaml"
        stated = (versions.get("mlir-opt"), provided and provided.version, *versions.values())
        version = next(filter(None, stated), str(self._settings.mlir))
        if not provided:
            return Toolchain("own", host.name, version, tools, origin, warnings=warnings)
        return replace(
            provided,
            name=f"{provided.name}+own",
            version=version,
            tools={**provided.tools, **tools},
            origin=f"{provided.origin}; {origin}",
            warnings=provided.warnings + warnings,
        )

    def _krnl_model(self, host: Platform) -> tuple[str, ...] | None:
        toolchain = self.toolchain(host.name)
        driver = toolchain.tools.get("mlir-opt")
        if (
            not driver
            or not host.debian
            or toolchain.mlir != self._settings.mlir
            or toolchain.mlir < krnl.FIRST_MLIR
        ):
            return None
        stock = self._runtime.stock(host)
        flags = (
            f"--load-pass-plugin={krnl.krnl_plugin(self._debian.store, self._runtime, host, stock.version)}",
        )
        if driver.digest == stock.tools["mlir-opt"].digest:
            return flags

        def loads() -> str:
            ended, text = capture(driver, [*flags, "--help"], self._scratch)
            return "yes" if ended.status == 0 and "krnl" in text and "Failed to load" not in text else ""

        return flags if remembered(("loads", driver.digest, *flags), loads) else None
