"""Join the reports of a run's shards, or of a matrix of hosts and shards."""

from collections.abc import Mapping

from endiff.errors import EndiffError, UsageError
from endiff.judge.result import Cell, Report, ToolchainRecord, plan_digest


def merge(reports: Mapping[str, Report]) -> Report:
    """`reports` are by file name. Raises unless every run among them is whole."""
    runs: dict[str, dict[str, Report]] = {}
    toolchains: dict[str, ToolchainRecord] = {}
    for name, report in reports.items():
        runs.setdefault(report.plan, {})[name] = report
        for record in report.toolchains:
            if (other := toolchains.setdefault(record.host, record)).source != record.source:
                raise UsageError(
                    f"{name} ran {record.source} on {record.host}, and another report ran {other.source}",
                    "Merge the reports of each MLIR version apart.",
                )
    for plan, shards in runs.items():
        _require_whole(plan, shards)
    cells: dict[str, Cell] = {}
    for report in reports.values():
        for cell in report.cells:  # the jobs of a writer and of its reader both report their exchange
            cells[cell.id] = max(cells.get(cell.id, cell), cell, key=lambda c: (c.fails_run, not c.verdict.is_judged))
    gone = {name for report in reports.values() for name in report.gone} - cells.keys()
    return Report(
        tuple(sorted(cells.values(), key=lambda cell: (cell.case, cell.line))),
        tuple(toolchains.values()),
        tuple(dict.fromkeys(warning for report in reports.values() for warning in report.warnings)),
        tuple(sorted(gone)),
        plan=plan_digest(cells),
    )


def _require_whole(plan: str, shards: Mapping[str, Report]) -> None:
    names = ", ".join(shards)
    parts = [report.shard or (1, 1) for report in shards.values()]
    count = parts[0][1]
    if len(set(parts)) < len(parts) or any(other != count for _, other in parts):
        raise UsageError(f"{names} overlap: they are the shards {', '.join(f'{i}/{n}' for i, n in parts)} of one run")
    if missing := [f"{index}/{count}" for index in range(1, count + 1) if (index, count) not in parts]:
        raise EndiffError(
            f"the run of {names} lacks the shard{'s' * bool(missing[1:])} {', '.join(missing[:10])}",
            "Every shard must run the same files with the same options.",
        )
    if plan_digest(cell.id for report in shards.values() for cell in report.cells) != plan:
        raise EndiffError(f"the run of {names} lacks some of its cells", "A shard stopped early: run it again.")
