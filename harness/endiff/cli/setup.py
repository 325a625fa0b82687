"""`endiff setup`, `endiff doctor` and `endiff exec`."""

import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from endiff.cleanup import scratch_for_tools
from endiff.cli.flags import add_shared
from endiff.errors import ToolchainError, UsageError, unknown_name
from endiff.platforms import HOSTS, TARGETS, host_named, target_named
from endiff.releases import DEFAULT, Feature, release_number, since

if TYPE_CHECKING:
    from endiff.config.project import Config
    from endiff.launch.command import Program
    from endiff.toolchains.model import Toolbox

DEFAULT_HOSTS = ("native", "s390x")


def _tool_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.option(
            "--mlir", type=release_number, metavar="N|latest|main", help=f"The MLIR release.  [default: {DEFAULT}]"
        ),
        click.option("--toolchain", "toolchains", multiple=True, metavar="NAME", help="Use this built toolchain."),
        click.option("--runtime", type=click.Choice(["local", "docker"]), help="Where the tools run."),
        add_shared("config"),
    )
    for option in reversed(options):
        command = option(command)
    return command


def _settings(flags: dict[str, Any]) -> "Config":
    from endiff.config.project import load_config
    from endiff.toolchains.patched.choice import with_checkout

    overrides = {name: value for name, value in flags.items() if value and name != "config"}
    return with_checkout(load_config(flags["config"]).model_copy(update=overrides))


def _hosts(names: Sequence[str], settings: "Config") -> list[str]:
    names = names or settings.hosts or DEFAULT_HOSTS
    return list(dict.fromkeys(host_named(name).name for name in names))


def _targets(names: Sequence[str], settings: "Config") -> list[str]:
    return list(dict.fromkeys(target_named(name).name for name in names or settings.targets))


@click.command()
@click.option("--host", "hosts", multiple=True, metavar="H", help=f"One of native, {', '.join(HOSTS)}.")
@click.option("--target", "targets", multiple=True, metavar="T", help=f"One of {', '.join(TARGETS)}.")
@click.option("--update", is_flag=True, help="Replace the release's tools if its sources now have another version.")
@_tool_options
def setup(hosts: tuple[str, ...], targets: tuple[str, ...], update: bool, **flags: Any) -> None:
    """Get the tools for hosts and targets, so that later runs need no network.

    The default hosts are native and s390x. `check` does the same by itself on first use.
    """
    from endiff.toolchains.once import in_parallel
    from endiff.toolchains.toolbox import open_toolbox
    from endiff.toolchains.warm import warm_library

    settings = _settings(flags)
    host_names, target_names = _hosts(hosts, settings), _targets(targets, settings)
    with (
        scratch_for_tools(settings.runtime) as scratch,
        open_toolbox(settings, scratch=scratch, inputs=(), hosts=host_names, update=update) as toolbox,
    ):

        def host(name: str) -> str:
            toolchain = toolbox.toolchain(name)
            toolbox.krnl_model(name)
            return f"host {name}: MLIR {toolchain.version} ({toolchain.origin})"

        def target(name: str) -> str:
            toolbox.c_compiler(name)
            toolbox.emulator(name)
            toolbox.llvm_tool("llc")
            return f"target {name}: llc, gcc and qemu"

        def warm(name: str) -> str:
            warm_library(toolbox, name, scratch)
            return ""

        tasks = [partial(host, name) for name in host_names] + [partial(target, name) for name in target_names]
        ready = in_parallel([*tasks, *(partial(warm, name) for name in host_names)])
    click.echo("\n".join(f"ready: {line}" for line in ready if line))


@click.command()
@click.option("--host", "hosts", multiple=True, metavar="H", help="A host that must work.")
@click.option("--target", "targets", multiple=True, metavar="T", help="A target that must work.")
@_tool_options
def doctor(hosts: tuple[str, ...], targets: tuple[str, ...], **flags: Any) -> None:
    """Say which tools are here and how to get the rest, and prove each host's byte order by running it.

    It fetches nothing. The status is 3 if a tool is broken, or if a host or target that you use is missing.
    """
    from endiff.toolchains.doctor import examine

    settings = _settings(flags)
    with scratch_for_tools(settings.runtime) as scratch:
        checks = examine(settings, _hosts(hosts, settings), _targets(targets, settings), scratch)
    width = max(len(check.subject) for check in checks)
    for check in checks:
        colour = "red" if check.fails else {"ok": "green"}.get(check.state)
        detail = check.detail.replace("\n", "\n" + " " * (width + 11))
        click.echo(f"{check.subject:{width}}  {click.style(f'{check.state:7}', fg=colour)}  {detail}")
    if failing := [check.subject for check in checks if check.fails]:
        raise ToolchainError(f"not ready: {', '.join(failing)}")


@click.command("exec", context_settings={"allow_interspersed_args": False})
@click.option("--host", metavar="H", help="The host whose tool runs.  [default: native]")
@click.option("--target", metavar="T", help="Instead of a host: TOOL is llc, opt, cc or run.")
@click.option("--krnl-model", is_flag=True, help="Load the Krnl model into mlir-opt.")
@_tool_options
@click.argument("tool")
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
def exec_tool(
    host: str | None, target: str | None, krnl_model: bool, tool: str, args: tuple[str, ...], **flags: Any
) -> None:
    """Run one tool by hand, with its own input, output and exit status.

    \b
    endiff exec --host s390x mlir-opt model.mlir --canonicalize
    endiff exec --target sparc llc model.ll -o model.s
    """
    from endiff.launch.command import Interactive
    from endiff.toolchains.toolbox import open_toolbox

    if target and (host or krnl_model):
        raise UsageError("--target goes with neither --host nor --krnl-model", "A target's tools run on this machine.")
    settings = _settings(flags)
    named = [Path(os.path.normpath(Path.cwd() / arg.rpartition("=")[2])) for arg in args]
    inputs = [path for path in filter(os.path.isfile, named) if not path.is_relative_to(Path.cwd())]
    with (
        scratch_for_tools(settings.runtime) as scratch,
        open_toolbox(
            settings, scratch=scratch, inputs=inputs, outputs=[Path.cwd()], hosts=[host or "native"]
        ) as toolbox,
    ):
        if target:
            program, first = _target_tool(toolbox, target, tool)
        else:
            program, first = _host_tool(toolbox, settings, host or "native", tool, krnl_model)
        assert isinstance(program.launcher, Interactive)
        status = program.launcher.interact([*program.argv, *first, *args], program.env)
    sys.exit(status)


def _host_tool(
    toolbox: "Toolbox", settings: "Config", host: str, tool: str, krnl_model: bool
) -> tuple["Program", Sequence[str]]:
    from endiff.toolchains.stock import HOST_TOOLS, TEST_TOOLS

    name, known = host_named(host).name, settings.tool_names().union(HOST_TOOLS, TEST_TOOLS)
    if tool not in known:
        raise UsageError(unknown_name("tool", tool, known), "cc and run go with --target.")
    if tool in TEST_TOOLS:
        return toolbox.llvm_tool(tool), ()
    tools = toolbox.toolchain(name).tools
    if tool not in tools:
        raise ToolchainError(f"the host {name} has no {tool}", f"Name it under `tools: {name}:` in endiff.yaml.")
    flags = toolbox.krnl_model(name) if krnl_model else ()
    if flags is None:
        raise ToolchainError(
            f"this mlir-opt for {name} cannot load the Krnl model",
            f"Use the stock tools of MLIR {since(Feature.PLUGINS)} or later.",
        )
    return tools[tool], flags


def _target_tool(toolbox: "Toolbox", target: str, tool: str) -> tuple["Program", Sequence[str]]:
    platform = target_named(target)
    match tool:
        case "llc":
            return toolbox.llvm_tool(tool, "native"), platform.llc_flags
        case "opt":
            return toolbox.llvm_tool(tool, "native"), [f"-mtriple={platform.triple}"]
        case "cc":
            return toolbox.c_compiler(target), ()
        case "run":
            return toolbox.emulator(target), ()
    raise UsageError(unknown_name("target tool", tool, ["llc", "opt", "cc", "run"]))


COMMANDS: list[click.Command] = [setup, doctor, exec_tool]
