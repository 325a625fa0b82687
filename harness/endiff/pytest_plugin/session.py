"""The hooks of a pytest run with endiff: collect cells, and end as the command would."""

import os
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from endiff.cases.files import corpus
from endiff.cases.search import SUFFIXES, is_excluded
from endiff.check.modes import find_kind_of
from endiff.check.selection import Selection
from endiff.cleanup import scratch_folder
from endiff.errors import EndiffError
from endiff.judge.result import Report
from endiff.options import FLAGS, Flag, Options
from endiff.pytest_plugin.blocks import CellBlocks
from endiff.pytest_plugin.items import CellItem, FixtureFile
from endiff.report import summary, words
from endiff.report.files import require_writable, write_reports
from endiff.report.json_report import from_json, load_report, to_json

_SHARED = "endiff_shared"  # the key under which xdist workers learn of a folder that they may have in common


def options_of(config: pytest.Config) -> Options:
    values = {}
    for flag in FLAGS:
        if (given := config.getoption(f"endiff_{flag.field}")) is not None:
            try:
                values[flag.field] = _parse_option(flag, given)
            except ValueError as error:
                raise pytest.UsageError(f"--endiff-{flag.name}: {error}") from None
    try:
        return Options.of(values)
    except EndiffError as error:
        raise pytest.UsageError(str(error)) from None


def _parse_option(flag: Flag, given: Any) -> object:
    if flag.repeats:
        return [flag.parse(each) for each in given]
    takes_value = bool(flag.metavar)
    return flag.parse(given) if takes_value else given


def activate(config: pytest.Config) -> None:
    try:
        config.pluginmanager.register(EndiffHooks(config), "endiff-session")
    except EndiffError as error:
        raise pytest.UsageError(str(error)) from None


class EndiffHooks:
    def __init__(self, config: pytest.Config) -> None:
        self.config, self.stack = config, ExitStack()
        self.selection = selection = Selection.of(options_of(config))
        self.baseline = load_report(selection.options.baseline) if selection.options.baseline else None
        self.cells_to_run = 0
        self.worker: dict[str, Any] | None = getattr(config, "workerinput", None)
        self.received: list[Report] = []
        self.report: Report | None = None
        self.named: set[Path] = set()
        self.folders: set[Path] = set()
        selection.plan([])  # a wrong host or target is a usage error, not one of collection
        if self.worker is None:
            require_writable(selection.options, [Path(arg.partition("::")[0]) for arg in config.args])
        self.scratch = ExitStack()
        self.shared = Path(self.worker[_SHARED]) if self.worker else self.scratch.enter_context(scratch_folder())
        if config.getoption("endiff") and config.args_source is not pytest.Config.ArgsSource.ARGS:
            config.args = [str(path.absolute()) for path in selection.paths]
        elif selection.options.everything:
            config.args.append(str(corpus()))
        config.addinivalue_line("markers", "endiff: a cell of an endiff fixture")

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_SHARED] = str(self.shared)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        """The command's own search decides what a fixture is, so that both fronts have the same cells."""
        for arg in self.config.args:
            path = self.config.invocation_params.dir / arg.partition("::")[0]
            may_be_test = self.selection.config.lit or path.suffix.lower() in SUFFIXES or find_kind_of(path)
            if path.is_dir() or (path.is_file() and may_be_test):
                found = self.selection.search.fixtures([path], may_be_empty=True)
                self.named.update(Path(os.path.normpath(file)) for file in found)
        self.folders = {folder for path in self.named for folder in path.parents}

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """pytest would pass over folders such as `build`, and the command does not."""
        wanted = self.config.getoption("endiff") and collection_path in self.folders
        ignored = self.config.getoption("ignore") or self.config.getoption("ignore_glob")
        return False if wanted and not ignored and not is_excluded(collection_path, ()) else None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> FixtureFile | None:
        if file_path not in self.named:
            return None
        outside = file_path.is_relative_to(corpus()) and not file_path.is_relative_to(self.config.rootpath)
        nodeid = os.path.relpath(file_path, corpus() if outside else self.config.rootpath)
        return FixtureFile.from_parent(parent, path=file_path, nodeid=nodeid, selection=self.selection)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        whole = [item.planned for item in items if isinstance(item, CellItem)]
        mine = {cell.id for cell in self.selection.part(whole)}
        if others := [item for item in items if isinstance(item, CellItem) and item.planned.id not in mine]:
            self.config.hook.pytest_deselected(items=others)
            items[:] = [item for item in items if not isinstance(item, CellItem) or item.planned.id in mine]
        yield  # -k, -m and --lf choose here
        chosen = [item for item in items if isinstance(item, CellItem)]
        self.cells_to_run = len(chosen)
        blocks = CellBlocks(
            self.selection, whole, [item.planned for item in chosen], self.baseline, self.shared, self.stack
        )
        for item in chosen:
            item.blocks = blocks

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        """With xdist only the workers collect, and they tell the ids alone."""
        self.cells_to_run = sum(Path(name.partition("::")[0]).suffix.lower() in SUFFIXES for name in ids)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, CellItem) and item.result and report.when == "call":
            # As text: enums would not survive the way from a worker, and `user_properties` would leak into JUnit.
            report.endiff = to_json(item.result)  # type: ignore[attr-defined]
            if report.skipped and isinstance(report.longrepr, tuple):
                report.longrepr = (str(item.path), item.planned.case.line, report.longrepr[2])
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.worker is None and (text := getattr(report, "endiff", None)):
            self.received.append(from_json(text, report.nodeid))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.stack.close()
        asked = self.config.getoption("endiff") and not self.config.getoption("collectonly")
        if self.worker is not None or not (self.received or asked):
            return
        self.report = report = _join_reports(self.received, self.selection.options.shard)
        is_one_of_several_shards = report.shard is not None and report.shard[1] > 1  # it may rightly have no cell
        if is_one_of_several_shards and session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            session.exitstatus = report.exit_status
        elif session.exitstatus == pytest.ExitCode.OK and (self.received or not self._is_narrowed()):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED if report.exit_status else pytest.ExitCode.OK
        # `-x` and `--maxfail` stop a run, an interrupt does, and a worker that dies takes its cell with it.
        if len(report.cells) < self.cells_to_run or (session.exitstatus and not report.exit_status):
            warnings = (*report.warnings, "pytest did not run to its end, so cells may be missing")
            self.report = report = replace(report, warnings=warnings, cut_short=True)
        try:
            write_reports(report, self.selection.options)
        except EndiffError as error:
            self.report = replace(report, warnings=(*report.warnings, str(error)))
            session.exitstatus = session.exitstatus or error.exit_status

    def _is_narrowed(self) -> bool:
        """Whether the user chose among the tests, and so may rightly have left no cell."""
        return any(self.config.getoption(name, None) for name in ("keyword", "lf"))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.report:
            terminalreporter.section("endiff")
            warnings = (f"warning: {words.visible(warning)}" for warning in self.report.warnings)
            for line in (*warnings, summary.cell_counts(self.report), *summary.lines(self.report)):
                terminalreporter.line(line)
            terminalreporter.line(summary.conclusion(self.report))

    def pytest_unconfigure(self) -> None:
        self.stack.close()
        self.scratch.close()


def _join_reports(parts: list[Report], shard: tuple[int, int] | None) -> Report:
    """What describes the whole run, such as its plan, is the same in every part."""
    return replace(
        parts[0] if parts else Report(()),
        cells=tuple(sorted((cell for part in parts for cell in part.cells), key=lambda cell: (cell.case, cell.line))),
        toolchains=tuple(dict.fromkeys(record for part in parts for record in part.toolchains)),
        warnings=tuple(dict.fromkeys(warning for part in parts for warning in part.warnings)),
        gone=tuple(dict.fromkeys(name for part in parts for name in part.gone)),
        shard=shard,
    )
