"""`endiff gate`, `endiff merge` and `endiff matrix`."""

import sys
from pathlib import Path
from typing import Any

import click

from endiff.cli import flags
from endiff.errors import UsageError
from endiff.options import FLAGS, Options
from endiff.releases import release_number

_NOT_FOR_THE_GATE = ("all", "cell", "baseline")  # it takes every other option of `check`, for both sides
_WORST_FIRST = (2, 1, 3, 0)  # exit statuses


@click.command()
@flags.paths
@click.option("--base", required=True, metavar="REF", help="The git revision to compare with.")
@click.option("--same-tools", is_flag=True, help="State that the change does not touch the tools that you named.")
@flags.add_shared(*(flag.name for flag in FLAGS if flag.name not in _NOT_FOR_THE_GATE))
@flags.github
@flags.verbose
def gate(base: str, same_tools: bool, github: bool, verbose: bool, **values: Any) -> None:
    """Check the working tree against a git revision.

    It fails for a fault that the change brings and for coverage that it loses, never for a fault that REF has.
    """
    from endiff.check.selection import Selection
    from endiff.cli.output import progress, publish
    from endiff.gate.run import gate as run
    from endiff.report.files import require_writable

    selection = Selection.of(Options.of({**values, "verbose": verbose}))
    require_writable(selection.options)
    sys.exit(publish(run(base, selection, same_tools, progress), selection.options, verbose, github))


@click.command()
@click.argument("files", metavar="REPORTS...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--matrix",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The output of `endiff matrix`. Each of its jobs must have a report.",
)
@flags.add_shared(*flags.REPORTS)
@flags.github
@flags.verbose
def merge(files: tuple[Path, ...], matrix: Path | None, github: bool, verbose: bool, **values: Any) -> None:
    """Join the JSON reports of shards. It fails if one is missing or stale, and else ends as the whole run would."""
    from endiff.cli.output import publish
    from endiff.gate.matrix import by_release, load_jobs
    from endiff.gate.merge import merge as joined
    from endiff.report.files import require_writable
    from endiff.report.json_report import load_report

    options = Options.of(values)
    require_writable(options, [*files, matrix])
    reports = {str(path): load_report(path) for path in files}
    merged = [joined(group) for group in (by_release(load_jobs(matrix), reports) if matrix else [reports])]
    if len(merged) > 1 and (options.json or options.junit or options.html):
        raise UsageError(
            "a report file holds one MLIR release, and the matrix has several",
            "Merge each apart, with the output of `endiff matrix --mlir N`.",
        )
    statuses = [publish(report, options, verbose, github) for report in merged]
    sys.exit(min(statuses, key=_WORST_FIRST.index))


@click.command()
@flags.add_shared("host", "config")
@click.option("--mlir", "releases", multiple=True, type=release_number, metavar="N", help="A release; repeatable.")
@click.option("--shards", type=click.IntRange(1, 256), metavar="N", help="Shards for each host and release.")
def matrix(releases: tuple[int, ...], shards: int | None, **values: Any) -> None:
    """Print the jobs of a CI matrix over host, MLIR release and shard, as JSON.

    What no option says comes from `hosts`, `matrix` and `mlir` in endiff.yaml.
    """
    from endiff.check.selection import Selection
    from endiff.gate.matrix import matrix_text

    selection = Selection.of(Options.of(values))
    config = selection.config
    click.echo(
        matrix_text(selection.hosts, releases or config.matrix.mlir, config.mlir, shards or config.matrix.shards)
    )


COMMANDS: list[click.Command] = [gate, merge, matrix]
