"""A folder for each failure, with all that a maintainer needs and no need of endiff."""

import json
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from endiff import __version__
from endiff.cases.model import Step
from endiff.cases.passes import commands
from endiff.cases.probes import ANY_DIALECT
from endiff.cases.steps import KRNL_MODEL
from endiff.config.cpus import cpu_for
from endiff.diagnose.blame import Blame, blame
from endiff.diagnose.reduce import Reduction, reduced
from endiff.diagnose.tester import Tester, is_failing, open_tester
from endiff.engine import targets
from endiff.engine.plan import Planned
from endiff.engine.selection import Selection
from endiff.errors import EndiffError
from endiff.judge.result import Cell, Report
from endiff.places import bundled
from endiff.platforms import HOSTS, TARGETS, native
from endiff.progress import say
from endiff.report import markdown, words
from endiff.report.files import save
from endiff.toolchains.model import Supplier, Toolchain


def hand_over_failures(selection: Selection, report: Report, folder: Path) -> None:
    """Cells of one case that fail alike share a folder. Known faults get one only when nothing new fails."""
    failing = [cell for cell in report.cells if cell.verdict.is_fault] or list(filter(is_failing, report.cells))
    chosen = {(cell.case, cell.pipeline, *(each.digest for each in cell.findings)): cell for cell in reversed(failing)}
    plans = {plan.id: plan for plan in selection.whole()}
    with open_tester(selection, {plans[cell.id].case for cell in failing}) as tester:
        for cell in reversed(chosen.values()):
            place = folder / re.sub(r"[^\w.-]+", "-", cell.id).strip(".-")[-120:]
            try:
                [plan] = tester.sharpener.fitted([plans[cell.id]])
                hand_over(tester, plan, cell, place)
                say(f"wrote {place}")
            except EndiffError as error:
                say(f"no handover for {cell.id}: {error}")


def hand_over(tester: Tester, planned: Planned, cell: Cell, folder: Path) -> None:
    reduction = reduced(tester, planned)
    name = f"test{Path(reduction.draft.name).suffix}"
    hosts = dict.fromkeys((*planned.hosts, *(reduction.peer or ())))
    toolchains = [tester.engine.toolbox.toolchain(host) for host in hosts]
    versions = [f"{each.host}: MLIR {each.version} {each.revision}".strip() + f", {each.origin}" for each in toolchains]
    versions.append(f"endiff {__version__}")
    script = "\n".join(_script(reduction, planned, toolchains, name)) + "\n"
    save(folder / name, reduction.text)
    save(folder / "versions.txt", "\n".join(versions) + "\n")
    save(folder / "reproduce.sh", script)
    save(folder / "report.md", _report(reduction, blame(tester, planned, cell), script, versions, name))
    (folder / "reproduce.sh").chmod(0o755)
    if run := planned.case.directives.run:
        save(folder / targets.RUNTIME, targets.runtime_source().decode())
        for driver in filter(None, [run.driver]):
            shutil.copy(driver, folder)
    if any(KRNL_MODEL in step.args for step in reduction.draft.steps):
        shutil.copytree(bundled("containers") / "krnl-model", folder / "krnl-model", dirs_exist_ok=True)


def _script(reduction: Reduction, planned: Planned, toolchains: Sequence[Toolchain], name: str) -> Iterator[str]:
    yield from (
        "#!/bin/sh",
        "# Set any of the variables below to use tools of your own.",
        'cd "$(dirname "$0")" || exit',
    )
    if planned.case.entry:
        yield "# The program's driver and inputs are endiff's."
        yield f"endiff check {name} --mlir {reduction.cell.mlir}"
        return
    for toolchain in toolchains:
        yield from _host_function(toolchain)
    for hosts, title in ((reduction.peer, "right"), (planned.hosts, "wrong")):
        if hosts:
            yield f"\necho '== {' to '.join(hosts)}: {title}'"
            yield from _commands(reduction, planned, hosts, name)


def _host_function(toolchain: Toolchain) -> Iterator[str]:
    host, prefix = HOSTS[toolchain.host], toolchain.host.upper()
    packages = toolchain.packages if toolchain.suppliers.get("mlir-opt") is Supplier.STOCK else None
    root, emulator = "", ""
    yield ""
    if host != native():
        root = f"${prefix}_ROOT"
        emulator = f'{host.qemu} -L "{root}" '
        default_root = host.name if packages else f"/usr/{host.gnu}"
        yield f': "${{{prefix}_ROOT:={default_root}}}"'
        if packages:
            yield f'[ -d "{root}" ] || mmdebstrap --mode=chrootless --variant=extract \\'
            include = f"--include=mlir-{toolchain.mlir}-tools"
            yield f'  --architectures={host.debian} {include} {packages.suites[-1]} "{root}"'
    if packages:
        yield f': "${{{prefix}_BIN:={root}/usr/lib/llvm-{toolchain.mlir}/bin}}"'
    else:
        yield f': "${{{prefix}_BIN:?the folder of the tools built for {host.name}}}"'
    yield f'on_{host.name}() {{ tool=$1; shift; {emulator}"${prefix}_BIN/$tool" "$@"; }}'


def _commands(reduction: Reduction, planned: Planned, hosts: Sequence[str], name: str) -> Iterator[str]:
    steps = reduction.draft.steps
    writers = next((at for at, step in enumerate(steps, 1) if step.format in ("bytecode", "spirv")), len(steps))
    on = iter([hosts[0]] * writers + [hosts[-1]] * len(steps))
    values = targets.substitutions(TARGETS[planned.target]) if planned.target else {}
    values |= {"%s": name, "%t": "t.tmp"}

    def start(step: Step, given: Sequence[str]) -> list[str]:
        host = next(on)
        plugin = f'--load-pass-plugin="${{{host.upper()}_KRNL_MODEL:?the plugin that krnl-model/ builds}}"'
        filled = values | {KRNL_MODEL: plugin}
        settings = [f"{variable}={shlex.quote(value)}" for variable, value in step.env]
        command = [f"on_{host}", *given] if step.is_tool else given
        return [*settings, *(re.sub(r"%\{[-\w]+\}|%[st]", lambda m: filled.get(m[0], m[0]), each) for each in command)]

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


def _report(reduction: Reduction, blames: Sequence[Blame], script: str, versions: Sequence[str], name: str) -> str:
    cell = reduction.cell
    details = [f"{label:9}{text}" if label else text for label, text in words.details(cell) if label != "rerun"]
    what = markdown.code(words.headline(cell).partition(": ")[2])
    parts = [
        f"# {cell.verdict.capitalize()} on {words.where(cell)}: {what}",
        markdown.block("\n".join(details).replace(cell.path, name)),
        *(f"It goes wrong in {markdown.code(each.culprit)}." for each in blames[:1]),
        f"## {name}",
        markdown.block(reduction.text, "llvm" if name.endswith(".ll") else "mlir"),
        "## To reproduce",
        "On Debian, with `mmdebstrap`, `qemu-user-static` and the MLIR tools installed:",
        markdown.block(script, "sh"),
        "## Versions",
        markdown.block("\n".join(versions)),
    ]
    return "\n\n".join(parts) + "\n"
