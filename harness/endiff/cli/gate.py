"""`endiff gate`, `endiff merge` and `endiff matrix`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from endiff.cli import flags
from endiff.options import Options


@click.command()
@flags.paths
@click.option("--base", required=True, metavar="REF", help="The git revision to compare with.")
@click.option("--same-tools", is_flag=True, help="State that the change does not touch the tools that you named.")
@flags.shared("run", "host", "target", *flags.RUNNING, *flags.REPORTS, "shard", "known-bugs")
@flags.github
@flags.verbose
def gate(base: str, same_tools: bool, github: bool, verbose: bool, **values: Any) -> None:
    """Check the working tree against a git revision.

    It fails for a fault that the change brings and for coverage that it loses, never for a fault that REF has.
    """
    from endiff.cli.output import progress, publish
    from endiff.engine.check import check
    from endiff.engine.selection import Selection
    from endiff.gate.baseline import baseline_at
    from endiff.report.files import require_writable

    selection = Selection.of(Options.of(values))
    require_writable(selection.options)
    with progress(f"Checking {base}") as advance:
        baseline = baseline_at(base, selection, same_tools, advance)
    with progress("Checking the working tree") as advance:
        report = check(selection, baseline, advance)
    sys.exit(publish(report, selection.options, verbose, github))


@click.command()
@click.argument("reports", nargs=-1, required=True, type=click.Path(path_type=Path))
@flags.shared(*flags.REPORTS)
@flags.github
@flags.verbose
def merge(reports: tuple[Path, ...], github: bool, verbose: bool, **values: Any) -> None:
    """Join the JSON reports of shards. It fails if one is missing, and else ends as the whole run would."""
    from endiff.cli.output import publish
    from endiff.gate.merge import merge as joined
    from endiff.report.json_report import load_report

    sys.exit(publish(joined({str(path): load_report(path) for path in reports}), Options.of(values), verbose, github))


@click.command()
@flags.shared("host", "config")
@click.option("--mlir", "releases", multiple=True, type=click.IntRange(1), metavar="N", help="A release; repeatable.")
@click.option("--shards", default=1, type=click.IntRange(1, 256), metavar="N", help="Shards for each host and release.")
def matrix(releases: tuple[int, ...], shards: int, **values: Any) -> None:
    """Print the jobs of a CI matrix over host, MLIR release and shard, as JSON."""
    from endiff.engine.selection import Selection

    selection = Selection.of(Options.of(values))
    jobs = [
        {"name": f"{mlir}-{host}-{index}", "host": host, "mlir": mlir, "shard": f"{index}/{shards}"}
        for mlir in dict.fromkeys(releases or [selection.config.mlir])
        for host in dict.fromkeys(selection.hosts)
        for index in range(1, shards + 1)
    ]
    click.echo(json.dumps({"include": jobs}))


COMMANDS: list[click.Command] = [gate, merge, matrix]
