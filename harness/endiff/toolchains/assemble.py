"""Put one host's toolchain together: stock or built tools, then the user's own, then their projects'."""

from dataclasses import dataclass, replace
from pathlib import Path

from endiff.config.tools import MLIR_TOOLS, ToolSettings
from endiff.errors import UsageError
from endiff.platforms import Platform, native
from endiff.toolchains.built.registry import Built, all_built, choose
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.files import file_program, is_script, llvm_version
from endiff.toolchains.model import Toolchain
from endiff.toolchains.runtime import Runtime
from endiff.toolchains.store import NotSetUp


@dataclass(frozen=True)
class ToolSources:
    """What a run has to make toolchains from."""

    settings: ToolSettings
    debian: Debian
    runtime: Runtime
    scratch: Path


def assemble(sources: ToolSources, host: Platform) -> tuple[Toolchain, Built | None]:
    """The toolchain, and the build that its `mlir-opt` comes from, if it does."""
    own = sources.settings.tools_of(host.name).programs
    built, toolchain = choose(host, sources.settings.toolchains, sources.settings.mlir), None
    picked = built is not None and built.name in sources.settings.toolchains
    if picked and "mlir-opt" in own:
        raise UsageError(
            f"both a built toolchain and `tools:` in endiff.yaml give mlir-opt for {host.name}", "Keep one."
        )
    if set(MLIR_TOOLS) <= set(own) or (not picked and (toolchain := sources.runtime.team_image(host))):
        built = None
    elif built:
        toolchain = _from_build(sources.runtime, host, built)
    elif host.debian:
        toolchain = sources.runtime.stock(host)
    if own:
        toolchain = _with_own_tools(sources, host, toolchain)
    if not toolchain:
        others = [record for record in all_built() if record.host == host.name]
        raise NotSetUp(
            f"Debian has no MLIR for {host.name}, and MLIR {sources.settings.mlir} has not been built for it",
            f"Run `endiff build --host {host.name}`, or `endiff toolchain import FILE`."
            + "".join(f" `--toolchain {record.name}` picks its MLIR {record.version}." for record in others[-1:]),
        )
    if not sources.debian.store.examining:
        for name in sources.settings.projects:
            toolchain = _with_project(sources, host, toolchain, name, built)
    return toolchain, None if "mlir-opt" in own else built


def _from_build(runtime: Runtime, host: Platform, built: Built) -> Toolchain:
    return Toolchain(
        name=built.name,
        host=host.name,
        version=built.version,
        tools=runtime.built_tools(host, built),
        origin=built.origin,
        revision=built.revision,
        dirty=built.dirty,
        slim=built.slim,
        warnings=built.warnings(),
    )


def _with_own_tools(sources: ToolSources, host: Platform, base: Toolchain | None) -> Toolchain:
    own = sources.settings.tools_of(host.name)
    tools = {
        name: file_program(sources.runtime, host, path, own.sysroot, own.library_path)
        for name, path in own.programs.items()
    }
    versions = {name: llvm_version(tools[name], str(path), sources.scratch) for name, path in own.programs.items()}
    stated = (versions.get("mlir-opt"), base.version if base else None, *versions.values())
    version = next(filter(None, stated), str(sources.settings.mlir))
    origin = f"{', '.join(tools)} from endiff.yaml"
    warnings = tuple(
        f"{path} is a script, so endiff cannot see that it runs {host.name} code"
        for path in own.programs.values()
        if host != native() and is_script(path)
    )
    if not base:
        return Toolchain("own", host.name, version, tools, origin, warnings=warnings)
    if version.split(".")[0] != str(base.mlir) and "mlir-translate" not in tools:
        warnings += (f"on {host.name}, mlir-opt is MLIR {version} but mlir-translate is {base.version}",)
    return replace(
        base,
        name=f"{base.name}+own",
        version=version,
        tools={**base.tools, **tools},
        origin=f"{base.origin}; {origin}",
        warnings=base.warnings + warnings,
    )


def _with_project(sources: ToolSources, host: Platform, base: Toolchain, name: str, built: Built | None) -> Toolchain:
    from endiff.toolchains.built.projects import build_project

    settings = sources.settings
    products = build_project(sources.debian, name, settings.projects[name], host, settings.mlir, built)
    tools = {tool: file_program(sources.runtime, host, path, products.sysroot) for tool, path in products.tools.items()}
    return replace(
        base,
        tools={**base.tools, **tools},
        origin=f"{base.origin}; {products.origin}",
        substitutions={
            **base.substitutions,
            **{plugin: str(path) for plugin, path in products.plugins.items()},
        },
    )
