"""Put one host's toolchain together: stock or built tools, then the user's own, then their projects'."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from endiff.config.tools import MLIR_TOOLS, ToolSettings
from endiff.digests import digest_of
from endiff.errors import ToolchainError, UsageError
from endiff.launch.command import Program
from endiff.platforms import Platform, native
from endiff.releases import RUNNERS, nearest_packaged
from endiff.toolchains.built.coverage import with_counts
from endiff.toolchains.built.pin import choose_built, with_pinned_toolchain
from endiff.toolchains.built.registry import BuiltToolchain, all_built
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.emulated_jit import with_emulated_jit
from endiff.toolchains.files import ask_once, file_program, is_script
from endiff.toolchains.model import Supplier, Toolchain
from endiff.toolchains.once import in_parallel
from endiff.toolchains.probe import ToolFacts, examine_script, llvm_version
from endiff.toolchains.runtime import Runtime
from endiff.toolchains.stock import with_both_runners
from endiff.toolchains.store import NotSetUp

OfCheckout = Callable[[Toolchain, Platform, BuiltToolchain | None], Toolchain]


@dataclass(frozen=True)
class ToolSources:
    """What a run has to make toolchains from."""

    settings: ToolSettings
    debian: Debian
    runtime: Runtime
    scratch: Path
    jobs: int | None = None  # compilers at a time


def _list_picked_toolchains(settings: ToolSettings) -> list[BuiltToolchain]:
    return [built for built in all_built() if built.name in settings.toolchains] if settings.toolchains else []


def with_picked_toolchains(settings: ToolSettings) -> ToolSettings:
    """A pin picks one. Unless a release was asked for, the hosts that they leave out get stock tools of theirs."""
    settings = with_pinned_toolchain(settings)
    built = {built.mlir for built in _list_picked_toolchains(settings)}
    if "mlir" in settings.model_fields_set or len(built) != 1:
        return settings
    [mlir] = built
    return settings.model_copy(update={"mlir": mlir if mlir in settings.repositories else nearest_packaged(mlir)})


def uses_stock(settings: ToolSettings, host: Platform) -> bool:
    """Whether the host's toolchain starts from packaged tools."""
    has_image = settings.runtime == "docker" and settings.image_of(host.name)
    has_own = set(MLIR_TOOLS) <= set(settings.tools_of(host.name).programs)
    has_built = any(built.host == host.name for built in _list_picked_toolchains(settings))
    return bool(host.debian) and not (has_image or has_own or has_built)


def assemble(sources: ToolSources, host: Platform, of_checkout: OfCheckout) -> tuple[Toolchain, BuiltToolchain | None]:
    """The toolchain, and the build that its `mlir-opt` comes from, if it does."""
    own = sources.settings.tools_of(host.name).programs
    built, toolchain = choose_built(sources.settings, host), None
    picked = built is not None and built.name in sources.settings.toolchains
    if picked and "mlir-opt" in own:
        raise UsageError(
            f"both a built toolchain and `tools:` in endiff.yaml give mlir-opt for {host.name}", "Keep one."
        )
    if set(MLIR_TOOLS) <= set(own) or (not picked and (toolchain := sources.runtime.team_image(host))):
        built = None
    elif built or host.debian:
        toolchain = _drop_tools_replaced_elsewhere(sources.settings, host, _base(sources, host, built, of_checkout))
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
    if host != native():
        toolchain = with_emulated_jit(toolchain, sources.scratch)
    return toolchain, None if "mlir-opt" in own else built


def _base(sources: ToolSources, host: Platform, built: BuiltToolchain | None, of_checkout: OfCheckout) -> Toolchain:
    toolchain = _from_build(sources, host, built) if built else sources.runtime.stock(host)
    if sources.settings.llvm_checkout and not sources.debian.store.examining:
        return of_checkout(toolchain, host, built)
    return toolchain


def _drop_tools_replaced_elsewhere(settings: ToolSettings, host: Platform, toolchain: Toolchain) -> Toolchain:
    """A big-endian host must not pass with Debian's tool where another host has the user's.

    A little-endian host may: it is then only what the user's big-endian tool is compared with.
    """
    if host.order != "big" or any(built.host == host.name for built in _list_picked_toolchains(settings)):
        return toolchain
    users = {name for tools in settings.tools.values() for name in tools.programs}
    users |= {
        name for built in _list_picked_toolchains(settings) if built.source or built.revision for name in built.tools
    }
    if settings.runtime == "docker":
        users |= {name for image in settings.images.values() for name in image.tools}
    users |= set(RUNNERS) if users & set(RUNNERS) else set()
    kept = {name: tool for name, tool in toolchain.tools.items() if name not in users}
    return replace(toolchain, tools=kept, suppliers={name: toolchain.suppliers[name] for name in kept})


def _from_build(sources: ToolSources, host: Platform, built: BuiltToolchain) -> Toolchain:
    warnings = () if sources.settings.is_gates_base and not built.pinned else built.warnings()
    if warnings and Path(built.source).is_dir() and not sources.debian.store.examining:
        raise ToolchainError(warnings[0])
    tools = sources.runtime.built_tools(host, built)
    supplier = Supplier.BORROWED if built.borrowed else Supplier.IMPORTED if built.imported else Supplier.BUILT
    supplier = Supplier.PINNED if built.pinned else supplier
    scripts = {name: path for name, path in built.tools.items() if is_script(path)}
    found = _examine_tools(sources, host, tools, scripts)
    return Toolchain(
        name=built.name,
        host=host.name,
        version=built.version,
        tools=tools,
        origin=built.origin,
        revision=built.revision,
        dirty=built.dirty,
        slim=built.slim,
        warnings=warnings,
        suppliers=dict.fromkeys(tools, supplier),
        scripts=frozenset(scripts),
        unproved=frozenset(name for name in found if not found[name].proved),
    )


def _examine_tools(
    sources: ToolSources, host: Platform, tools: Mapping[str, Program], paths: Mapping[str, Path]
) -> dict[str, ToolFacts]:
    tasks = [partial(examine_file, sources, host, tools[name], path) for name, path in paths.items()]
    return dict(zip(paths, in_parallel(tasks), strict=True))


def examine_file(sources: ToolSources, host: Platform, program: Program, path: Path) -> ToolFacts:
    if is_script(path):
        return examine_script(program, str(path), host, sources.scratch)
    version = ask_once(("version", program.digest), lambda: llvm_version(program, str(path), sources.scratch))
    return ToolFacts(version, proved=True)  # `file_program` has read its ELF header


def _with_tools(base: Toolchain, tools: Mapping[str, Program], supplier: Supplier) -> Toolchain:
    return replace(
        base,
        tools={**base.tools, **tools},
        suppliers={**base.suppliers, **dict.fromkeys(tools, supplier)},
        scripts=base.scripts.difference(tools),
        unproved=base.unproved.difference(tools),
    )


def _with_own_tools(sources: ToolSources, host: Platform, base: Toolchain | None) -> Toolchain:
    own = sources.settings.tools_of(host.name)
    tools = {
        name: file_program(sources.runtime, host, path, own.sysroot, own.library_path)
        for name, path in own.programs.items()
    }
    # A googletest program would answer any question by running its tests.
    asked = {name: path for name, path in own.programs.items() if name not in sources.settings.unit_tests}
    if scripts_of_tests := [path for name, path in own.programs.items() if name not in asked and is_script(path)]:
        raise UsageError(f"{scripts_of_tests[0]} is a script", "Name the googletest program itself; endiff adds qemu.")
    found = _examine_tools(sources, host, tools, asked)
    versions = {name: each.version for name, each in found.items()}
    stated = (versions.get("mlir-opt"), base.version if base else None, *versions.values())
    version = next(filter(None, stated), str(sources.settings.mlir))
    unproved = [name for name in found if not found[name].proved]
    warnings = [
        f"{own.programs[name]} is a script, and endiff could not see that it runs {host.name} code"
        for name in unproved
        if host != native()
    ]
    name, origin = "own", f"{', '.join(tools)} from endiff.yaml"
    if base:
        name, origin = f"{base.name}+own", f"{base.origin}; {origin}"
        if version.split(".")[0] != str(base.mlir) and "mlir-translate" not in tools:
            warnings.append(f"on {host.name}, mlir-opt is MLIR {version} but mlir-translate is {base.version}")
    joined = _with_tools(
        base or Toolchain(name, host.name, version, {}, origin), with_both_runners(tools), Supplier.OWN
    )
    scripts = [tools[name] for name, path in own.programs.items() if is_script(path)]
    return replace(
        joined,
        name=name,
        version=version,
        origin=origin,
        warnings=(*joined.warnings, *warnings),
        scripts=joined.scripts.union(name for name, program in joined.tools.items() if program in scripts),
        unproved=joined.unproved.union(unproved),
    )


def _with_project(
    sources: ToolSources, host: Platform, base: Toolchain, name: str, built: BuiltToolchain | None
) -> Toolchain:
    from endiff.toolchains.built.projects import build_project

    settings = sources.settings
    project = settings.projects[name]
    if host == native():  # the user's own build serves, and only the rest is compiled
        own = settings.tools_of(host.name).programs
        rest = {tool: target for tool, target in project.tools.items() if tool not in own}
        project = project.model_copy(update={"tools": rest})
        if not rest and not project.plugins:
            return base
    products = build_project(
        sources.debian, name, project, host, base.mlir, built, sources.jobs, settings.covered_files
    )
    tools = {}
    for tool, path in products.tools.items():
        program = file_program(sources.runtime, host, path, products.sysroot, products.library_path)
        tools[tool] = replace(program, digest=digest_of(program.digest, products.helpers))
    toolchain = replace(
        _with_tools(base, tools, Supplier.PROJECT),
        origin=f"{base.origin}; {products.origin}",
        plugins=(*base.plugins, *products.substitutions),
        substitutions={**base.substitutions, **products.substitutions},
        instrumented=(*base.instrumented, *products.instrumented),
    )
    if not products.instrumented:
        return toolchain
    # Any tool may load a plugin. A result that was cached without its counts must not serve.
    counting = toolchain.tools if project.plugins else tools
    return replace(toolchain, tools={**toolchain.tools, **{tool: with_counts(counting[tool]) for tool in counting}})
