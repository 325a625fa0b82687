"""Check a revision with its own fixtures, its own settings and its own builds."""

from contextlib import chdir, suppress
from dataclasses import replace
from pathlib import Path

from endiff import __version__
from endiff.cases.files import find_fixtures
from endiff.config.project import FILE_NAME, Config, load_config
from endiff.engine.check import open_checker
from endiff.engine.engine import Progress, files_read
from endiff.engine.selection import OVERRIDES, Selection
from endiff.errors import EndiffError, UsageError
from endiff.gate.checkout import Checkout, checked_out
from endiff.gate.toolchains import toolchains_at
from endiff.judge.result import Report, Verdict
from endiff.places import write_whole
from endiff.progress import say
from endiff.report.json_report import load_report, to_json
from endiff.toolchains.store import digest_of, file_digest

_KEPT = 20  # baselines of one repository


def baseline_at(ref: str, head: Selection, same_tools: bool, progress: Progress) -> Report:
    if not head.options.paths and not head.config.fixtures:
        raise UsageError("the gate needs your fixtures", "Name them as arguments, or as `fixtures:` in endiff.yaml.")
    with checked_out(ref, head.root) as checkout:
        base = _selection(checkout, head, same_tools)
        if base is None:
            return Report(())
        here = checkout.twin(Path.cwd())
        here.mkdir(parents=True, exist_ok=True)
        with chdir(here):
            return _remembered(checkout, base, head, progress)


def _selection(checkout: Checkout, head: Selection, same_tools: bool) -> Selection | None:
    """None where the revision has none of the fixtures."""
    root = checkout.twin(head.root)
    file = checkout.twin(head.options.config or head.root / FILE_NAME)
    config = load_config(file) if file.is_file() else _moved(head.config, checkout)
    overrides = {name: getattr(head.config, name) for name in OVERRIDES if getattr(head.options, name)}
    config = config.model_copy(update={**overrides, "known_bugs": None})
    if not same_tools:
        _require_own_tools(config, checkout)
    tools = head.config.tools if same_tools else config.tools
    config = config.model_copy(update={"tools": tools, "toolchains": toolchains_at(checkout, config.toolchains)})
    given = [checkout.twin(path) for path in head.options.paths] or config.fixtures
    paths = tuple(path for path in given if path.exists() and find_fixtures([path], config.exclude, may_be_empty=True))
    options = replace(head.options, paths=paths, hosts=head.hosts, targets=head.targets, shard=None)
    return Selection(options, config, root) if paths else None


def _moved(config: Config, checkout: Checkout) -> Config:
    """The working tree's settings, for a revision from before the project had any."""
    projects = {
        name: each.model_copy(update={"source": checkout.twin(each.source)}) for name, each in config.projects.items()
    }
    return config.model_copy(update={"fixtures": tuple(map(checkout.twin, config.fixtures)), "projects": projects})


def _require_own_tools(config: Config, checkout: Checkout) -> None:
    """A tool that was built from the working tree would put the change's faults into the baseline."""
    files = [path for host in config.tools.values() for path in host.programs.values()]
    files += [project.source for project in config.projects.values()]
    for path in files:
        if not path.is_relative_to(checkout.tree) or not path.exists():
            name = path.relative_to(checkout.tree) if path.is_relative_to(checkout.tree) else path.name
            raise UsageError(
                f"{name} is not part of the revision, so the gate cannot get that revision's build of it",
                "Declare its source under `projects:` in endiff.yaml, or check each side yourself and use "
                "`check --baseline`. If the change does not touch it, pass --same-tools.",
            )


def _remembered(checkout: Checkout, base: Selection, head: Selection, progress: Progress) -> Report:
    whole = base.whole()
    with open_checker(base, whole) as checker:
        checker.engine.set_up(whole)
        tools = sorted(
            f"{host} {name} {program.digest} {toolchain.substitutions}"
            for host, toolchain in checker.engine.toolchains.items()
            for name, program in toolchain.tools.items()
        )
        inputs = {cell.case.path for cell in whole} | files_read({cell.case for cell in whole})
        outside = sorted(
            file_digest(path) for path in inputs if path.is_file() and not path.is_relative_to(checkout.tree)
        )
        key = digest_of(checkout.commit, _own_code(), repr(base.config), *checker.ids, *tools, *outside)
        file = checkout.tree.with_name("baselines") / f"{key[:24]}.json"
        if not head.options.no_cache:
            with suppress(EndiffError):
                report = load_report(file)
                say(f"the baseline of {checkout.commit[:12]} is from the cache")
                return report
        report = checker.report(checker.cells(whole, progress))
    # With no tools the baseline would be empty, and every old fault would count as new.
    if broken := [
        cell for cell in report.cells if cell.verdict is Verdict.ERROR and not cell.mlir and not cell.bad_input
    ]:
        raise EndiffError(f"cannot make the baseline of {checkout.commit[:12]}: {broken[0].reason}")
    if not any(cell.verdict is Verdict.ERROR and not cell.bad_input for cell in report.cells):
        write_whole(file, to_json(report).encode())
        for older in sorted(file.parent.glob("*.json"), key=lambda path: -path.stat().st_mtime)[_KEPT:]:
            older.unlink()
    return report


def _own_code() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest_of(__version__, *(f"{file.stat().st_size} {file.stat().st_mtime_ns}" for file in files))
