"""The shell script of a handover: the same commands on each host, with plain qemu."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from endiff.cases.compilers import HOST_COMPILER, HOST_EMULATOR
from endiff.cases.model import Step
from endiff.cases.passes import commands
from endiff.cases.probes import ANY_DIALECT
from endiff.cases.steps import KRNL_MODEL
from endiff.config.cpus import cpu_for
from endiff.config.tools import MLIR_TOOLS
from endiff.diagnose.reduce import Reduction
from endiff.execute.origin import entry_of
from endiff.plan.cells import Planned
from endiff.platforms import HOSTS, TARGETS, native
from endiff.releases import RUNNERS, runner_of
from endiff.run import targets
from endiff.toolchains.emulated_jit import CLOSE_MAPPINGS, CPUINFO
from endiff.toolchains.model import Supplier, Toolchain
from endiff.toolchains.stock import LIBRARY_FOLDERS, RUNNER_LIBRARIES, SUBSTITUTIONS

_NAME = re.compile(rf"%\{{[-\w]+\}}|%(?:{'|'.join(SUBSTITUTIONS)}|[st])")


def script_lines(reduction: Reduction, planned: Planned, toolchains: Sequence[Toolchain], name: str) -> Iterator[str]:
    yield from (
        "#!/bin/sh",
        "# Set any of the variables below to use tools of your own.",
        'cd "$(dirname "$0")" || exit',
    )
    if entry_of(planned.case):
        yield "# The program's driver and inputs are endiff's."
        yield f"endiff check {name} --mlir {reduction.cell.mlir}"
        return
    has_jit = any(step.tool in RUNNERS for step in reduction.draft.steps)
    if has_jit:
        yield 'library() { set -- "$1/../lib/lib$2".so*; echo "$1"; }'
    for toolchain in toolchains:
        yield from _host_function(toolchain, has_jit)
    for hosts, title in ((reduction.peer, "right"), (planned.hosts, "wrong")):
        if hosts:
            yield f"\necho '== {' to '.join(hosts)}: {title}'"
            yield from _commands(reduction, planned, hosts, name)


def is_packaged(toolchain: Toolchain) -> bool:
    """Whether Debian's packages, as they are, give the same tools."""
    return all(toolchain.suppliers.get(name) is Supplier.STOCK for name in MLIR_TOOLS)


def _host_function(toolchain: Toolchain, has_jit: bool) -> Iterator[str]:
    host, prefix = HOSTS[toolchain.host], toolchain.host.upper()
    packages = toolchain.packages if is_packaged(toolchain) else None
    root, emulator = "", ""
    yield ""
    if host != native():
        root = f"${prefix}_ROOT"
        emulator = f'{host.qemu} -L "{root}" '
        default_root = host.name if packages else f"/usr/{host.gnu}"
        yield f': "${{{prefix}_ROOT:={default_root}}}"'
        if packages:
            yield f'[ -d "{root}" ] || mmdebstrap --mode=chrootless --variant=extract \\'
            include = f"--include=mlir-{toolchain.mlir}-tools" + (f",libmlir-{toolchain.mlir}" if has_jit else "")
            yield f'  --architectures={host.debian} {include} {packages.suites[-1]} "{root}"'
        if has_jit:
            emulator = " ".join((*map("=".join, CLOSE_MAPPINGS.items()), emulator))
        if has_jit and packages and host.name in CPUINFO:
            yield "# The JIT asks what the processor is, and qemu 7 would tell it of this machine's."
            lines = shlex.join(CPUINFO[host.name].splitlines())
            yield f'mkdir -p "{root}/proc" && printf "%s\\n" {lines} > "{root}/proc/cpuinfo"'
    if packages:
        yield f': "${{{prefix}_BIN:={root}/usr/lib/llvm-{toolchain.mlir}/bin}}"'
    else:
        yield f': "${{{prefix}_BIN:?the folder of the tools built for {host.name}}}"'
    yield f'on_{host.name}() {{ tool=$1; shift; {emulator}"${prefix}_BIN/$tool" "$@"; }}'


def _libraries(host: str) -> dict[str, str]:
    """The shell's words for lit's names of the runner's libraries."""
    tools = f"${host.upper()}_BIN"
    words = {name: f'"$(library "{tools}" {name})"' for name in RUNNER_LIBRARIES}
    words |= dict.fromkeys(LIBRARY_FOLDERS, f'"{tools}/../lib"')
    return {spelling: word for name, word in words.items() for spelling in (f"%{name}", f"%{{{name}}}")}


def _commands(reduction: Reduction, planned: Planned, hosts: Sequence[str], name: str) -> Iterator[str]:
    steps = reduction.draft.steps
    writers = next((at for at, step in enumerate(steps, 1) if step.format in ("bytecode", "spirv")), len(steps))
    on = iter([hosts[0]] * writers + [hosts[-1]] * len(steps))
    values = targets.substitutions(TARGETS[planned.target]) if planned.target else {}
    values |= {"%s": name, "%t": "t.tmp"}

    def start(step: Step, given: Sequence[str]) -> list[str]:
        host = next(on)
        plugin = f'--load-pass-plugin="${{{host.upper()}_KRNL_MODEL:?the plugin that krnl-model/ builds}}"'
        filled = values | {KRNL_MODEL: plugin} | _libraries(host)
        if step.tool in RUNNERS:
            given = [runner_of(reduction.cell.mlir or 0), *given[1:]]
        settings = [f"{variable}={shlex.quote(value)}" for variable, value in step.env]
        command = [f"on_{host}", *given] if step.is_tool else given
        of_the_host = {HOST_COMPILER: f"{HOSTS[host].gnu}-gcc", HOST_EMULATOR: HOSTS[host].qemu}
        if step.tool in of_the_host:
            command = [of_the_host[step.tool], *given[1:]]
        return [*settings, *(_NAME.sub(lambda m: filled.get(m[0], m[0]), each) for each in command)]

    lines = [" | ".join(map(" ".join, pipeline)) for pipeline in commands(steps, reduction.draft.name, start)]
    if not planned.target or not reduction.cell.target_applies or steps[-1].format not in ("llvm", "mlir"):
        yield from lines
        return
    if steps[-1].format == "mlir":
        lines[-1] += f" | on_{hosts[-1]} mlir-translate {ANY_DIALECT} --mlir-to-llvmir"
    stated, target = dict(reduction.draft.stated), TARGETS[planned.target]
    target = replace(target, cpu=cpu_for(target.name, json.loads(stated.get("cpu", "[]"))) or target.cpu)
    run = planned.case.directives.run if "run" in stated else None
    _, compile_step, *rest = targets.target_steps("", target, run)
    yield from lines[:-1]
    yield f'{lines[-1]} | "${{LLC:-llc-{reduction.cell.mlir}}}" {shlex.join(compile_step.args)}'
    if run and rest:
        args = [Path(arg).name if arg == str(run.driver) else arg for arg in rest[0].args]
        yield shlex.join((f"{target.gnu}-gcc", *target.cc_flags, *args))
        yield shlex.join((target.qemu, *target.qemu_flags, *rest[1].args))
    else:
        yield f"readelf -x .rodata -x .data {compile_step.output}"
