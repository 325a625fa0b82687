"""Make the baseline of a revision, or take it from the cache."""

from collections.abc import Sequence
from contextlib import chdir, suppress
from pathlib import Path

from endiff.check.checker import Checker, Earlier, open_checker
from endiff.check.digests import NO_BEARING, settings_text
from endiff.check.selection import Selection
from endiff.cleanup import trim_cache
from endiff.digests import digest_of, file_digest
from endiff.errors import EndiffError
from endiff.gate.checkout import Checkout
from endiff.gate.paths import at_revision
from endiff.gate.revision import named_as_here, selection_at
from endiff.gate.tools import Counterparts
from endiff.judge.result import Report, Verdict
from endiff.places import bundled, write_whole
from endiff.plan.cells import Planned, in_table_order, panel_hosts
from endiff.progress import say
from endiff.report.files import JSON
from endiff.report.json_report import load_report, to_json
from endiff.run.inputs import files_read
from endiff.run.session import Progress

_KEPT_BYTES = 256 << 20  # of the baselines of one repository


def baseline_at(
    checkout: Checkout, head: Selection, head_cells: Sequence[Planned], same_tools: bool, progress: Progress
) -> Earlier:
    base = selection_at(checkout, head, head_cells)
    if base is None:
        return Earlier(Report(()), checkout.commit)
    hosts = in_table_order((*base.hosts, *panel_hosts(base.config.hosts)))
    counterparts = Counterparts(checkout, head.config, hosts, same_tools)
    base = Selection(base.options, counterparts.settings(base.config), base.root)
    doubt = counterparts.doubt(base.config)
    here = checkout.twin(Path.cwd())
    here.mkdir(parents=True, exist_ok=True)
    with chdir(here):
        whole = base.whole() if base.search.fixtures(base.paths, may_be_empty=True) else []
        cells = counterparts.with_plugins(named_as_here(at_revision(whole, checkout), checkout, head_cells))
        with open_checker(base, cells) as checker:
            report = _remembered(checkout, checker, cells, progress)
    # With no tools the baseline would be empty: every old fault would count as new, and no coverage as lost.
    broken = [cell for cell in report.cells if cell.verdict is Verdict.ERROR and not cell.mlir and not cell.bad_input]
    if broken and not doubt:
        raise EndiffError(f"cannot make the baseline of {checkout.commit[:12]}: {broken[0].reason}")
    if broken:
        doubt += f". Nor can lost coverage be seen, since at {checkout.commit[:12]}: {broken[0].reason}"
    return Earlier(report, checkout.commit, doubt, fails_on_any=base.config.fail_on == "any")


def _remembered(checkout: Checkout, checker: Checker, cells: Sequence[Planned], progress: Progress) -> Report:
    checker.engine.set_up(cells)
    key = _key(checkout, checker, cells)
    file = checkout.tree.with_name("baselines") / f"{key[:24]}.json"
    if key and not checker.selection.options.no_cache:
        with suppress(EndiffError):
            report = load_report(file)
            file.touch()
            say(f"the baseline of {checkout.commit[:12]} is from the cache")
            return report
    report = checker.report(checker.cells(cells, progress))
    if key and not any(cell.verdict is Verdict.ERROR and not cell.bad_input for cell in report.cells):
        write_whole(file, to_json(report).encode())
        trim_cache(file.parent, _KEPT_BYTES, JSON.is_one)
    return report


def _key(checkout: Checkout, checker: Checker, cells: Sequence[Planned]) -> str:
    """Of all that can change a verdict. Empty where some of that cannot be seen: behind a script, or in a folder."""
    base, toolchains = checker.selection, checker.engine.toolchains
    cases = {cell.case for cell in cells}
    read = {*(case.path for case in cases), *files_read(cases), *filter(None, [base.config.known_bugs])}
    outside = sorted(path for path in read if not checkout.holds(path) and not path.is_char_device())
    if any(toolchain.scripts for toolchain in toolchains.values()) or not all(map(Path.is_file, outside)):
        return ""
    tools = sorted(
        f"{host} {name} {program.digest} {toolchain.substitutions}"
        for host, toolchain in toolchains.items()
        for name, program in toolchain.tools.items()
    )
    settings = settings_text(base.options, base.config, NO_BEARING)
    commands = [f"{cell.id} {cell.case.run_line} {cell.skip} {cell.case.skip}" for cell in cells]
    return digest_of(checkout.commit, _own_code(), settings, *commands, *tools, *map(file_digest, outside))


def _own_code() -> str:
    """By content, because each job in CI installs endiff anew."""
    folders = (Path(__file__).parents[1], bundled("containers"))
    files = [file for folder in folders for file in folder.rglob("*") if file.suffix in (".py", ".c", ".cpp", ".h")]
    return digest_of(*sorted(map(file_digest, files)))
