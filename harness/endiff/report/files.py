"""Write the report files that the options ask for, each whole or not at all."""

import os
from pathlib import Path

from endiff.errors import EndiffError, UsageError
from endiff.judge.result import Report
from endiff.options import Options
from endiff.places import write_whole


def require_writable(options: Options) -> None:
    """Before a run, so that its results are not lost to a mistyped path."""
    for path in filter(None, (options.json, options.junit, options.html)):
        nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
        # The report replaces a file that is there, or else goes into the nearest folder that is.
        has_a_place = not path.is_dir() if nearest == path else nearest.is_dir()
        if not has_a_place or not os.access(nearest, os.W_OK):
            raise UsageError(f"cannot write a report to {path}")


def write_reports(report: Report, options: Options) -> None:
    if options.json:
        from endiff.report.json_report import to_json

        save(options.json, to_json(report))
    if options.junit:
        from endiff.report.junit import to_junit

        save(options.junit, to_junit(report))
    if options.html:
        from endiff.report.html import to_html

        save(options.html, to_html(report))


def save(path: Path, text: str) -> None:
    try:
        write_whole(path, text.encode(errors="backslashreplace"))
    except OSError as error:
        raise EndiffError(f"cannot write {path}: {error.strerror}", "The file is as it was before.") from None
