"""A folder for each failure, with all that a maintainer needs and no need of endiff."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from endiff import __version__
from endiff.cases.steps import KRNL_MODEL
from endiff.check.selection import Selection
from endiff.diagnose.blame import Blame, blame
from endiff.diagnose.plain_script import script_lines
from endiff.diagnose.reduce import Reduction, reduced
from endiff.diagnose.tester import Tester, is_failing, open_tester
from endiff.errors import EndiffError
from endiff.judge.result import Cell, Report
from endiff.places import bundled
from endiff.plan.cells import Planned
from endiff.progress import say
from endiff.report import markdown, words
from endiff.report.files import save
from endiff.run import targets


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
    script = "\n".join(script_lines(reduction, planned, toolchains, name)) + "\n"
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
