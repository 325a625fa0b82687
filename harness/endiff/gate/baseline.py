"""Run what a gate needs of the base, or take it from the cache."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from endiff.cases.model import Case
from endiff.check.checker import Checker, open_checker
from endiff.check.digests import NO_BEARING, settings_text
from endiff.cleanup import trim_cache
from endiff.digests import digest_of, file_digest
from endiff.errors import EndiffError, ToolchainError
from endiff.gate.base import Base
from endiff.gate.base_needs import Needs
from endiff.gate.checkout import Checkout
from endiff.judge.result import Cell, Report, Verdict
from endiff.places import find_bundled, write_whole
from endiff.plan.cells import Planned
from endiff.platforms import HOSTS
from endiff.progress import say
from endiff.report.files import JSON
from endiff.report.json_report import load_report, to_json
from endiff.run.case_runs import runs
from endiff.run.inputs import files_read
from endiff.run.kept_session import KeptSession
from endiff.run.session import Progress

_KEPT_BYTES = 256 << 20  # of the baselines of one repository


@dataclass(frozen=True)
class BaseRun:
    report: Report  # of the whole plan. A cell that was not needed is blank.
    trouble: str = ""  # why the base has no tools
    probes: Mapping[str, Cell] = field(default_factory=dict)  # what its tools make of the working tree's probes


def run_base(
    base: Base, needs: Needs, probes: Sequence[Planned], progress: Progress, kept_session: KeptSession | None = None
) -> BaseRun:
    if not (base.planned and (needs.cases or needs.blind or probes)):
        return BaseRun(Report(tuple(base.blanks)), base.trouble)
    try:
        with base.entered(), open_checker(base.selection, base.planned, None, kept_session, forks=True) as checker:
            needed = needs.cases | _with_other_output(checker, needs.blind)
            cells = _recall_or_check(base, checker, [cell for cell in base.planned if cell.case in needed], progress)
            probed = {cell.id: cell for cell in checker.engine.check(probes)} if probes else {}
    except ToolchainError as error:
        return BaseRun(Report(tuple(base.blanks)), error.message)
    broken = (cell for cell in (*cells.values(), *probed.values()) if _is_broken(cell) and not cell.mlir)
    report = Report(tuple(cells.get(blank.id, blank) for blank in base.blanks))
    return BaseRun(report, next((cell.reason for cell in broken), ""), probed)


def _with_other_output(checker: Checker, outputs: Mapping[Case, str]) -> set[Case]:
    """The cases whose output has another digest at the base. The little-endian host tells, at little cost."""
    little = next(host for host in checker.engine.compared_hosts if HOSTS[host].order == "little")
    alone = []
    for case in outputs:
        directives = case.directives.model_copy(update={"hosts": (little,)})
        alone.append(Planned(replace(case, directives=directives), (little,) * (2 if case.writer_steps else 1), None))
    cells = checker.engine.check(alone) if alone else []
    return {case for case, cell in zip(outputs, cells, strict=True) if cell.output_digest != outputs[case]}


def _recall_or_check(base: Base, checker: Checker, cells: Sequence[Planned], progress: Progress) -> dict[str, Cell]:
    """By their ids. The cache gathers the cells that any gate against this base has needed."""
    if not any(map(runs, cells)):
        return {cell.id: cell for cell in checker.cells(cells)}
    checker.engine.set_up(cells)
    key = _key(base.checkout, checker, base.planned)
    file = base.checkout.tree.with_name("baselines") / f"{key[:24]}.json"
    known: dict[str, Cell] = {}
    if key and not checker.selection.options.no_cache:
        with suppress(EndiffError):
            known = {cell.id: cell for cell in load_report(file).cells}
            file.touch()
    if missing := [cell for cell in cells if cell.id not in known]:
        known |= {cell.id: cell for cell in checker.cells(missing, progress)}
        if key and not any(map(_is_broken, known.values())):
            write_whole(file, to_json(Report(tuple(known.values()))).encode())
            trim_cache(file.parent, _KEPT_BYTES, JSON.is_one)
    else:
        say(f"the baseline of {base.checkout.commit[:12]} is from the cache")
    return {cell.id: known[cell.id] for cell in cells}


def _is_broken(cell: Cell) -> bool:
    return cell.verdict is Verdict.ERROR and not cell.bad_input


def _key(checkout: Checkout, checker: Checker, cells: Sequence[Planned]) -> str:
    """Of all that can change a verdict. Empty where some of that cannot be seen: behind a script, or in a folder."""
    base, toolchains = checker.selection, checker.engine.toolchains
    cases = {cell.case for cell in cells}
    read = {*(case.path for case in cases), *files_read(cases), *filter(None, [base.config.known_bugs])}
    outside = sorted(path for path in read if not checkout.holds(path) and not path.is_char_device())
    may_change = any(each.may_change_unseen(tool) for each in toolchains.values() for tool in each.tools)
    if may_change or not all(map(Path.is_file, outside)):
        return ""
    tools = sorted(
        f"{host} {name} {program.digest} {toolchain.substitutions}"
        for host, toolchain in toolchains.items()
        for name, program in toolchain.tools.items()
    )
    settings = settings_text(base.options, base.config, NO_BEARING)
    commands = [f"{cell.id} {cell.case.run_line} {cell.skip} {cell.case.skip}" for cell in cells]
    return digest_of(checkout.commit, _own_code(), settings, *commands, *tools, *map(file_digest, outside))


@cache
def _own_code() -> str:
    """By content, because each job in CI installs endiff anew."""
    folders = (Path(__file__).parents[1], find_bundled("containers"))
    files = [file for folder in folders for file in folder.rglob("*") if file.suffix in (".py", ".c", ".cpp", ".h")]
    return digest_of(*sorted(map(file_digest, files)))
