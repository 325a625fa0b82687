"""What the commands that judge show while they run, and when they end."""

import os
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, redirect_stdout
from pathlib import Path

from rich.console import Console

from endiff.judge.result import Report
from endiff.options import STANDARD_OUTPUT, Options
from endiff.progress import step
from endiff.report import terminal
from endiff.report.files import write_reports

_SILENT_SECONDS = 3  # a short run shows no progress


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    """Given the part that is done, shows it with an estimate of the time left."""
    with ExitStack() as stack:
        began, report = 0.0, None

        def advance(part: float) -> None:
            nonlocal began, report
            began = began or time.monotonic()  # set-up has its own progress, and is no guide to the rest
            spent = time.monotonic() - began
            if spent > _SILENT_SECONDS and part:
                report = report or stack.enter_context(step(title, spent))
                report(f"about {spent * (1 - part) / part:.0f} s left", part, 1)

        yield advance


def publish(report: Report, options: Options, verbose: bool = False, github: bool = False) -> int:
    """Show and write the report. Returns the exit status."""
    try:
        write_reports(report, options)
    finally:
        with beside_reports(options), _no_workflow_commands(github):
            terminal.show(report, Console(), verbose)
    if github:
        with beside_reports(options):
            _tell_github(report)
    return report.exit_status


def beside_reports(options: Options) -> AbstractContextManager[object]:
    """A report that goes to `-` has standard output to itself."""
    is_taken = STANDARD_OUTPUT in (options.json, options.junit, options.html)
    return redirect_stdout(sys.stderr) if is_taken else nullcontext()


@contextmanager
def _no_workflow_commands(github: bool) -> Iterator[None]:
    """GitHub would obey a line of the user's text that starts with `::`."""
    token = uuid.uuid4().hex
    if github:
        print(f"::stop-commands::{token}")
    yield
    if github:
        print(f"::{token}::")


def _tell_github(report: Report) -> None:
    from endiff.report.github import SUMMARY_BYTES, annotations, step_summary

    for line in annotations(report, Path(os.environ.get("GITHUB_WORKSPACE", "."))):
        print(line)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(step_summary(report, SUMMARY_BYTES - file.tell()))
