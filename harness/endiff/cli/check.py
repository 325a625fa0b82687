"""`endiff check` and `endiff accept`."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from endiff.cli import flags
from endiff.options import Options

if TYPE_CHECKING:
    from endiff.gate.accept import Recorded


@click.command()
@flags.paths
@flags.add_shared(*flags.SELECTING, *flags.RUNNING, *flags.REPORTS, "shard", "known-bugs", "baseline")
@flags.github
@flags.verbose
@click.option("--watch", is_flag=True, help="Stay, and check again whenever a file changes.")
@click.option(
    "--handover",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write a reduced test, plain commands and a bug report for each failure.",
)
def check(github: bool, verbose: bool, watch: bool, handover: Path | None, **values: Any) -> None:
    """Run fixtures on little- and big-endian hosts, and judge their constants.

    With no PATH it takes the fixtures in endiff.yaml, or else a quick part of the bundled corpus.

    The exit status is 0 if nothing new is wrong, 1 for a failure, 2 for bad input, and 3 if endiff could not judge.
    """
    from endiff.check.checker import check as run
    from endiff.check.selection import Selection
    from endiff.cli.output import progress, publish
    from endiff.report.files import require_writable
    from endiff.report.json_report import load_report
    from endiff.run.kept_session import KeptSession

    options = Options.of({**values, "verbose": verbose})
    require_writable(options)

    def once(kept_session: KeptSession | None = None) -> int:
        selection = Selection.of(options)
        baseline = load_report(options.baseline) if options.baseline else None
        with progress("Checking") as advance:
            report = run(selection, baseline, advance, kept_session)
        status = publish(report, options, verbose, github)
        if handover:
            from endiff.diagnose.handover import hand_over_failures

            hand_over_failures(selection, report, handover)
        return status

    if watch:
        from endiff.cli.watch import watch_files

        with closing(KeptSession()) as kept_session:
            watch_files(options, lambda: once(kept_session))
    sys.exit(once())


@click.command()
@flags.paths
@flags.add_shared(*flags.SELECTING, *flags.RUNNING, "known-bugs")
@click.option("--reason", default="", metavar="TEXT", help="Why the new findings fail.")
@click.option("--link", default="", metavar="URL", help="Where their bug is tracked.")
@click.option("--by-order", is_flag=True, help="Name hosts as `little` and `big`, to cover others of that order.")
def accept(reason: str, link: str, by_order: bool, **values: Any) -> None:
    """Run as `check` does, and make the known-bugs file say what happened.

    New failures get entries, changed ones are updated, and fixed ones go. Your reasons, links and comments stay.
    """
    from dataclasses import replace

    from endiff.check.checker import check as run
    from endiff.check.selection import Selection
    from endiff.cli.output import progress
    from endiff.config.project import FILE_NAME, KNOWN_BUGS
    from endiff.errors import EndiffError, UsageError
    from endiff.gate.accept import update_known_bugs
    from endiff.judge.result import Verdict
    from endiff.places import from_here
    from endiff.report.files import save
    from endiff.report.words import format_count, headline

    selection = Selection.of(Options.of(values))
    file = selection.config.known_bugs or selection.root / KNOWN_BUGS
    if file.exists() and not (file.is_file() and os.access(file, os.W_OK)):
        raise UsageError(f"cannot write to {from_here(file)}")
    config = selection.config.model_copy(update={"known_bugs": file if file.exists() else None})
    with progress("Checking") as advance:
        report = run(replace(selection, config=config), progress=advance)
    before = file.read_bytes().decode() if file.exists() else ""
    after, recorded = update_known_bugs(before, file, report.cells, reason, link, by_order)
    if after != before:
        save(file, after)
    for each in recorded:
        _show_recorded(each)
    fixed = len({each.cell.id for each in recorded if each.action == "removed"})
    failing = sum(each.action != "removed" for each in recorded)
    counts = f"{format_count(failing, 'failing cell')} recorded, {format_count(fixed, 'fixed cell')} removed"
    click.echo(f"{from_here(file)}: {counts}")
    if not selection.options.known_bugs and not (selection.root / FILE_NAME).exists():
        click.echo(f"There is no {FILE_NAME} beside it, so name it with `endiff check --known-bugs FILE`.")
    if unjudged := [cell for cell in report.cells if cell.verdict is Verdict.ERROR or cell.incomplete]:
        raise EndiffError(
            f"{format_count(len(unjudged), 'cell')} could not be judged, and no entry can cover that",
            f"The first is {unjudged[0].id}: {headline(unjudged[0])}",
        )


def _show_recorded(recorded: "Recorded") -> None:
    from dataclasses import replace

    from endiff.report.words import headline, visible

    click.echo(f"{recorded.action} {visible(recorded.cell.id)}")
    if recorded.action != "removed":
        for finding in recorded.cell.findings:
            click.echo(f"    {headline(replace(recorded.cell, findings=(finding,))).partition(': ')[2]}")
        if recorded.bug.status:
            click.echo(f"    step {recorded.bug.step} ends with {recorded.bug.status}")
    click.echo(f"    reason: {visible(f'{recorded.bug.reason} {recorded.bug.link}'.strip())}")


COMMANDS: list[click.Command] = [check, accept]
