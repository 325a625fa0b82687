"""A folder for each failure, with all that a maintainer needs and no need of endiff."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from endiff import __version__
from endiff.cases.steps import KRNL_MODEL
from endiff.check.selection import Selection
from endiff.diagnose.blame import Blame, blame
from endiff.diagnose.plain_script import is_packaged, script_lines
from endiff.diagnose.reduce import Reduction, reduce_case
from endiff.diagnose.tester import Tester, is_failing, open_tester
from endiff.errors import EndiffError
from endiff.judge.result import Cell, Report
from endiff.places import find_bundled
from endiff.plan.cells import Planned
from endiff.progress import say
from endiff.report import markdown, words
from endiff.report.files import open_output
from endiff.report.written import is_as_written, remember_written
from endiff.run import targets

_SCRIPT = "reproduce.sh"


def hand_over_failures(selection: Selection, report: Report, folder: Path) -> None:
    """Cells of one case that fail alike share a folder. Known faults get one only when nothing new fails."""
    failing = [cell for cell in report.cells if cell.verdict.is_fault] or list(filter(is_failing, report.cells))
    chosen: dict[object, Cell] = {}
    for cell in failing:
        chosen.setdefault((cell.case, cell.pipeline, cell.failure, *(each.digest for each in cell.findings)), cell)
    plans = {plan.id: plan for plan in selection.whole()}
    with open_tester(selection, {plans[cell.id].case for cell in failing}) as tester:
        for cell in chosen.values():
            try:
                [plan] = tester.sharpener.fit_variants([plans[cell.id]])
                say(f"wrote {write_handover(handover_files(tester, plan, cell), cell.id, folder)}")
            except EndiffError as error:
                say(f"no handover for {cell.id}: {error}")


def write_handover(files: Mapping[str, bytes], cell_id: str, parent: Path) -> Path:
    """Into the first folder where nothing is lost: no edit of the user's, and no other cell's handover."""
    stem = re.sub(r"[^\w.-]+", "-", cell_id)[-120:].encode()[-200:].decode(errors="ignore").strip(".-")
    for number in count(1):
        folder = parent / (stem if number == 1 else f"{stem}-{number}")
        if _is_free(folder, files, cell_id):
            break
        say(f"kept {folder}, which has been edited or is another failure's")
    for name, data in files.items():
        with open_output(folder / name) as file:
            file.write(data)
        remember_written(folder / name, cell_id)
    (folder / _SCRIPT).chmod(0o755)
    return folder


def _is_free(folder: Path, files: Mapping[str, bytes], cell_id: str) -> bool:
    if os.path.lexists(folder) and not folder.is_dir():
        return False
    there = {folder / name: data for name, data in files.items() if os.path.lexists(folder / name)}
    return all(is_as_written(path, cell_id) or (path.is_file() and path.read_bytes() == there[path]) for path in there)


def handover_files(tester: Tester, planned: Planned, cell: Cell) -> dict[str, bytes]:
    reduction = reduce_case(tester, planned)
    name = f"test{Path(reduction.draft.name).suffix}"
    hosts = dict.fromkeys((*planned.hosts, *(reduction.peer or ())))
    toolchains = [tester.engine.toolbox.toolchain(host) for host in hosts]
    versions = [f"{each.host}: MLIR {each.version} {each.revision}".strip() + f", {each.origin}" for each in toolchains]
    versions.append(f"endiff {__version__}")
    script = "\n".join(script_lines(reduction, planned, toolchains, name)) + "\n"
    texts = {
        name: reduction.text,
        "versions.txt": "\n".join(versions) + "\n",
        _SCRIPT: script,
        "report.md": _report(
            reduction, blame(tester, planned, cell), script, versions, name, all(map(is_packaged, toolchains))
        ),
    }
    files = {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    if run := planned.case.directives.run:
        files[targets.RUNTIME] = targets.runtime_source()
        if run.driver:
            files[run.driver.name] = run.driver.read_bytes()
    if any(KRNL_MODEL in step.args for step in reduction.draft.steps):
        files |= {
            f"krnl-model/{path.name}": path.read_bytes() for path in find_bundled("containers").glob("krnl-model/*")
        }
    return files


def _report(
    reduction: Reduction, blames: Sequence[Blame], script: str, versions: Sequence[str], name: str, packaged: bool
) -> str:
    cell = reduction.cell
    details = [
        f"{words.format_label(label)}{text}" if label else text
        for label, text in words.details(cell)
        if label != "rerun"
    ]
    what = markdown.code(words.headline(cell).partition(": ")[2])
    parts = [
        f"# {cell.verdict.capitalize()} on {words.where(cell)}: {what}",
        markdown.block("\n".join(details).replace(words.short_path(cell), name)),
        *(f"It goes wrong in {markdown.code(each.culprit)}." for each in blames[:1]),
        f"## {name}",
        markdown.block(reduction.text, "llvm" if name.endswith(".ll") else "mlir"),
        "## To reproduce",
        "On Debian, with `mmdebstrap`, `qemu-user-static` and the MLIR tools installed:"
        if packaged
        else "With `qemu-user-static`, and tools built from the source under Versions. Debian's may not show it.",
        markdown.block(script, "sh"),
        "## Versions",
        markdown.block("\n".join(versions)),
    ]
    return "\n\n".join(parts) + "\n"
