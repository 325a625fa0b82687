"""`endiff hunt`, `endiff reduce` and `endiff blame`."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from endiff.cli import flags
from endiff.options import Options, output_path

_ONE_FILE = click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.option("--seed", default=0, type=click.IntRange(0), metavar="N", help="The same seed gives the same cases.")
@click.option("--cases", default=200, type=click.IntRange(1), metavar="N", help="How many; the default is 200.")
@click.option("--only", multiple=True, type=click.IntRange(1), metavar="N", help="Run only this case of the seed.")
@click.option("--no-reduce", is_flag=True, help="Leave each group's example as it was generated.")
@click.option("--out", type=_FOLDER, metavar="DIR", help="Write each group's example there, as a fixture.")
@click.option("--type", "types", multiple=True, metavar="TYPE", help="An element type, such as i24; repeatable.")
@click.option("--encoding", "encodings", multiple=True, metavar="E", help="Such as hex or resource; repeatable.")
@click.option("--path", "routes", multiple=True, metavar="P", help="Such as fold or bytecode; repeatable.")
@click.option("--run", metavar="PIPELINE", help="Put the constants through this pipeline, which must keep them.")
@click.option(
    "--holder",
    default="arith",
    type=click.Choice(["arith", "memref", "llvm", "krnl", "attribute"]),
    help="What holds each constant for --run.",
)
@flags.add_shared("host", "target", *flags.TOOLS, "blob-order", "timeout", "jobs", "known-bugs", *flags.REPORTS)
@flags.verbose
def hunt(out: Path | None, routes: tuple[str, ...], verbose: bool, **values: Any) -> None:
    """Generate constants, put them through the tools, and group the failures by cause.

    The exit status is 1 if there is a group that no known-bugs entry speaks of.
    """
    from dataclasses import fields, replace

    from rich.console import Console

    from endiff.check.selection import Selection
    from endiff.cli.output import beside_reports, progress
    from endiff.diagnose.tester import open_tester
    from endiff.hunt.display import show_hunt
    from endiff.hunt.examples import write_examples
    from endiff.hunt.hunt import Aim
    from endiff.hunt.hunt import hunt as run
    from endiff.report.files import require_writable, write_reports

    options = Options.of({**values, "no_cache": True})  # generated cases would only crowd out the user's own
    aim = Aim(paths=routes, **{field.name: values[field.name] for field in fields(Aim) if field.name in values})
    require_writable(options)
    selection = Selection.of(options)
    without_modes = selection.config.model_copy(update={"sharpen": False, "execute": False})  # it makes its own cases
    with open_tester(replace(selection, config=without_modes)) as tester, progress("Hunting") as advance:
        report, groups = run(tester, aim, advance)
    try:
        write_reports(report, options)
        if out:
            write_examples(groups, out)
    finally:
        with beside_reports(options):
            show_hunt(report, groups, Console(), verbose)
    sys.exit(report.exit_status)


@click.command()
@_ONE_FILE
@click.option("-o", "--output", type=output_path, metavar="FILE", help="In place of standard output.")
@click.option("--budget", default=300, type=click.IntRange(1), metavar="SECONDS", help="The default is 300.")
@flags.add_shared("run", "host", "target", "cell", *flags.RUNNING)
def reduce(file: Path, output: Path | None, budget: int, **values: Any) -> None:
    """Shrink FILE to a small lit test that fails as its first failing cell does."""
    from endiff.check.selection import Selection
    from endiff.diagnose.reduce import reduce_case
    from endiff.diagnose.sample import failing_sample
    from endiff.diagnose.tester import open_tester
    from endiff.progress import say
    from endiff.report.files import OutputKind, require_replaceable, save
    from endiff.report.words import format_count, headline, where
    from endiff.report.written import is_as_written, remember_written

    if output:
        earlier = OutputKind("an unedited result of `reduce`", partial(is_as_written, purpose="reduce"))
        require_replaceable(output, "-o", earlier, [file])
    selection = Selection.of(Options.of({**values, "paths": [file]}))
    whole = selection.whole()
    with (
        open_tester(selection, {cell.case for cell in whole}) as tester,
        failing_sample(tester, whole) as sample,
    ):
        planned = sample or tester.first_failure(whole)[0]
        say(f"reducing {planned.id}")
        result = reduce_case(tester, planned, budget)
    if output:
        save(output, result.text)
        remember_written(output, "reduce")
    else:
        click.echo(result.text, nl=False)
    say(f"{format_count(result.text.count(chr(10)), 'line')}; on {where(result.cell)}, {headline(result.cell)}")
    if not result.finished:
        say("the time ran out; reduce the result again, or raise --budget")


@click.command()
@_ONE_FILE
@flags.add_shared("run", "host", "target", "cell", *flags.RUNNING, "json")
def blame(file: Path, **values: Any) -> None:
    """Name the first pass or stage after which a value of FILE is wrong, in its first failing cell."""
    from rich.console import Console

    from endiff.check.selection import Selection
    from endiff.cli.output import beside_reports
    from endiff.diagnose.blame import blame as blamed
    from endiff.diagnose.blame import failure_to_blame
    from endiff.diagnose.display import show_blames
    from endiff.diagnose.tester import open_tester
    from endiff.report.files import BLAME, require_writable, save

    selection = Selection.of(Options.of({**values, "paths": [file]}))
    require_writable(selection.options, json=BLAME)
    whole = selection.whole()
    with open_tester(selection, {cell.case for cell in whole}) as tester:
        planned, cell = failure_to_blame(tester, whole)
        blames = blamed(tester, planned, cell)
    with beside_reports(selection.options):
        show_blames(cell, blames, Console())
    if selection.options.json:
        save(selection.options.json, json.dumps({"schema": 1, "id": cell.id, "blames": blames}, default=vars) + "\n")


COMMANDS: list[click.Command] = [hunt, reduce, blame]
