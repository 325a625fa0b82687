"""Join the reports of a run's shards, or of a matrix of hosts and shards."""

from collections.abc import Iterable, Mapping

from endiff.baseline.changes import changed_host_first
from endiff.baseline.earlier_cells import file_of
from endiff.check.unmet import find_unmet
from endiff.coverage.lines import join_lines
from endiff.errors import EndiffError, UsageError
from endiff.judge.result import Cell, Report, ToolchainRecord, plan_digest

_STALE = "One may be left over from an earlier run. Every job must have the same files, settings, baseline and tools."


def merge(reports: Mapping[str, Report]) -> Report:
    """`reports` are by file name. Raises unless every run among them is whole, and all are of the same things."""
    toolchains = _common_toolchains(reports)
    _require_same_files(reports)
    runs: dict[str, dict[str, Report]] = {}
    for name, report in reports.items():
        runs.setdefault(report.plan, {})[name] = report
    _require_same_inputs(runs.values())
    for plan, shards in runs.items():
        _require_whole(plan, shards)
    cells: dict[str, Cell] = {}
    for report in reports.values():
        for cell in report.cells:  # the jobs of a writer and of its reader both report their exchange
            cells[cell.id] = _worse(cells.get(cell.id, cell), cell)
    gone = {name for report in reports.values() for name in report.gone} - cells.keys()
    warnings = list(dict.fromkeys(warning for report in reports.values() for warning in report.warnings))
    little_only = not any(cell.asks_for_big_endian for cell in cells.values())
    if little_only:
        warnings.append("no report has a big-endian host or target, so that of a job may be missing")
    inputs = {report.inputs for report in reports.values()}
    releases = {report.mlir for report in reports.values()}
    required = tuple(dict.fromkeys(name for report in reports.values() for name in report.required))
    unmet = [reason for report in reports.values() for reason in report.unmet]
    return Report(
        tuple(changed_host_first(sorted(cells.values(), key=lambda cell: (cell.case, cell.line)))),
        toolchains,
        tuple(warnings),
        tuple(sorted(gone)),
        plan=plan_digest(cell.id for cell in cells.values() if not cell.unplanned),
        cut_short=little_only or any(report.cut_short for report in reports.values()),
        inputs=inputs.pop() if len(inputs) == 1 else "",
        hosts=tuple(dict.fromkeys(host for report in reports.values() for host in report.hosts)),
        mlir=releases.pop() if len(releases) == 1 else None,
        notes=tuple(dict.fromkeys(note for report in reports.values() for note in report.notes)),
        unmet=tuple(dict.fromkeys((*unmet, *find_unmet(required, list(cells.values()))))),
        required=required,
        changed_lines=join_lines(line for report in reports.values() for line in report.changed_lines),
    )


def _worse(first: Cell, second: Cell) -> Cell:
    """A failure prevails, and then a cell that could not be judged, so that no merge improves on a report."""
    return max(first, second, key=lambda cell: (cell.fails_run, not cell.is_judged))


def _common_toolchains(reports: Mapping[str, Report]) -> tuple[ToolchainRecord, ...]:
    first: dict[str, tuple[str, ToolchainRecord]] = {}
    for name, report in reports.items():
        for record in report.toolchains:
            other_name, other = first.setdefault(record.host, (name, record))
            if other.source != record.source:
                raise UsageError(
                    f"{name} ran {record.source} on {record.host}, and {other_name} ran {other.source}",
                    "Merge the reports of each MLIR version apart.",
                )
            if other.digest != record.digest:
                raise UsageError(f"{other_name} and {name} ran different tools on {record.host}", _STALE)
    return tuple(record for _, record in first.values())


def _require_same_files(reports: Mapping[str, Report]) -> None:
    first: dict[str, tuple[str, str]] = {}
    for name, report in reports.items():
        for cell in report.cells:
            other_name, fingerprint = first.setdefault(file_of(cell), (name, cell.fingerprint))
            if fingerprint != cell.fingerprint:
                raise UsageError(f"{other_name} and {name} checked different versions of {file_of(cell)}", _STALE)


def _require_same_inputs(runs: Iterable[Mapping[str, Report]]) -> None:
    """Runs of the same cases are the jobs of one matrix. Runs of other cases may have other settings."""
    jobs: dict[frozenset[tuple[str, str]], dict[str, Report]] = {}
    for shards in runs:
        cells = (cell for report in shards.values() for cell in report.cells if not cell.unplanned)
        cases = frozenset((file_of(cell), cell.pipeline) for cell in cells)
        jobs.setdefault(cases, {}).update(shards)
    for reports in jobs.values():
        require_one_input(reports)


def require_one_input(reports: Mapping[str, Report]) -> None:
    names = list({report.inputs: name for name, report in reports.items()}.values())
    if len(names) > 1:
        raise UsageError(f"{names[0]} and {names[1]} were made from different inputs", _STALE)


def _require_whole(plan: str, shards: Mapping[str, Report]) -> None:
    names = ", ".join(shards)
    parts = [report.shard or (1, 1) for report in shards.values()]
    count = parts[0][1]
    if len(set(parts)) < len(parts) or any(other != count for _, other in parts):
        raise UsageError(f"{names} overlap: they are the shards {', '.join(f'{i}/{n}' for i, n in parts)} of one run")
    if missing := [f"{index}/{count}" for index in range(1, count + 1) if (index, count) not in parts]:
        raise EndiffError(
            f"the run of {names} lacks the {'shards' if len(missing) > 1 else 'shard'} {', '.join(missing[:10])}",
            "Every shard must run the same files with the same options.",
        )
    if plan_digest(cell.id for report in shards.values() for cell in report.cells if not cell.unplanned) != plan:
        raise EndiffError(f"the run of {names} lacks some of its cells", "A shard stopped early: run it again.")
