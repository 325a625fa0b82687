"""Find out which tools are here and whether they work, without fetching any."""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from endiff.config.tools import MLIR_TOOLS, ToolSettings
from endiff.errors import ToolchainError
from endiff.launch.command import Program
from endiff.places import cache_dir
from endiff.platforms import HOSTS, TARGETS
from endiff.toolchains.files import capture
from endiff.toolchains.model import Supplier, Toolbox
from endiff.toolchains.once import in_parallel
from endiff.toolchains.probe import byte_order, require_order
from endiff.toolchains.store import NotSetUp
from endiff.toolchains.toolbox import open_toolbox


@dataclass(frozen=True)
class Readiness:
    subject: str
    state: Literal["ok", "missing", "broken"]
    detail: str
    wanted: bool = False

    @property
    def fails(self) -> bool:
        return self.state == "broken" or (self.wanted and self.state == "missing")


def examine(settings: ToolSettings, hosts: Sequence[str], targets: Sequence[str], scratch: Path) -> list[Readiness]:
    """Every host and target is examined. `hosts` and `targets` are those whose absence is a failure."""
    flags = "".join(
        f" --{name} {value}"
        for name in ("mlir", "runtime")
        if (value := getattr(settings, name)) != ToolSettings.model_fields[name].default
    )

    def check(kind: str, name: str, wanted: bool, probe: Callable[[], str]) -> Readiness:
        try:
            return Readiness(f"{kind} {name}", "ok", probe())
        except NotSetUp as absent:
            advice = absent.advice or f"Run `endiff setup --{kind} {name}{flags}`."
            state: Literal["broken", "missing"] = "broken" if absent.damaged else "missing"
            return Readiness(f"{kind} {name}", state, f"{absent.message}. {advice}", wanted)
        except ToolchainError as error:
            return Readiness(f"{kind} {name}", "broken", str(error))

    with open_toolbox(settings, scratch=scratch, inputs=(), examining=True) as toolbox:
        tasks = [partial(check, "host", name, name in hosts, partial(_host, toolbox, name, scratch)) for name in HOSTS]
        tasks += [
            partial(check, "target", name, name in targets, partial(_target, toolbox, name, scratch))
            for name in TARGETS
        ]
        return [*_machine(settings), *in_parallel(tasks)]


def _machine(settings: ToolSettings) -> list[Readiness]:
    cache = cache_dir()
    disk = next(folder for folder in (cache, *cache.parents) if os.access(folder, os.F_OK))
    room = f"{shutil.disk_usage(disk).free / 1e9:.1f} GB free" if os.access(disk, os.W_OK) else "read-only"
    checks = [Readiness("cache", "ok", f"{cache} ({room})")]
    if settings.runtime == "docker":
        return [*checks, Readiness("runtime", "ok", "docker: the engine answers")]
    if shutil.which("apt-get"):
        return [*checks, Readiness("runtime", "ok", "local: apt fetches what is missing")]
    return [
        *checks,
        Readiness("runtime", "missing", "local: there is no apt to fetch tools. Use --runtime docker."),
    ]


def _host(toolbox: Toolbox, name: str, scratch: Path) -> str:
    toolchain = toolbox.toolchain(name)
    # Stock tools share their loader and libraries, so the two main ones answer for the rest.
    main = [tool for tool in toolchain.tools if tool in MLIR_TOOLS or toolchain.suppliers[tool] is not Supplier.STOCK]
    for tool in main:
        _require_start(f"{tool} for {name}", toolchain.tools[tool], scratch)
    order = next(filter(None, (byte_order(toolchain.tools[tool], scratch) for tool in main)), "")
    require_order(order, f"the toolchain {toolchain.name}", HOSTS[name])
    proof = f"ran {order}-endian" if order else "byte order not proved by running"
    return "\n".join([f"MLIR {toolchain.version}, {proof} ({toolchain.origin})", *toolchain.warnings])


def _target(toolbox: Toolbox, name: str, scratch: Path) -> str:
    for tool, program in (
        ("gcc", toolbox.c_compiler(name)),
        ("qemu", toolbox.emulator(name)),
        ("llc", toolbox.llvm_tool("llc")),
    ):
        _require_start(f"{tool} for {name}", program, scratch)
    return "llc, gcc and qemu start"


def _require_start(name: str, program: Program, scratch: Path) -> None:
    ended, text = capture(program, ["--version"], scratch)
    if ended.status < 0 or ended.status in (126, 127, 255):
        how = f"signal {-ended.status}" if ended.status < 0 else f"status {ended.status}"
        raise ToolchainError(f"{name} does not start ({how}): {text.strip()[:300]}")
