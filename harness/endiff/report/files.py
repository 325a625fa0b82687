"""Write the files that the user names. Only an earlier output of the same kind is ever replaced."""

import fcntl
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from endiff.errors import EndiffError, UsageError
from endiff.judge.result import Report
from endiff.options import STANDARD_OUTPUT, Options
from endiff.places import replacing

_SOURCES = (".mlir", ".ll", ".yaml")  # even an empty one of these is the user's
_MOST_LINKS = 40


@dataclass(frozen=True)
class OutputKind:
    name: str
    is_one: Callable[[Path], bool]  # of a file that is there


def _has(*patterns: bytes) -> Callable[[Path], bool]:
    def search(path: Path) -> bool:
        data = path.read_bytes()
        return all(re.search(pattern, data) for pattern in patterns)

    return search


_SCHEMA = (rb"\A(\xef\xbb\xbf)?\s*\{", rb'"schema":\s*1\b')
JSON = OutputKind("a JSON report of endiff's", _has(*_SCHEMA, rb'"endiff":\s*"', rb'"cells":\s*\['))
BLAME = OutputKind("a report of `endiff blame`", _has(*_SCHEMA, rb'"blames":\s*\['))
JUNIT = OutputKind("a JUnit report of endiff's", _has(rb'\A<\?xml[^>]*>\s*<testsuites>\s*<testsuite name="endiff"'))
HTML = OutputKind("an HTML report of endiff's", _has(rb"(?s)\A<!doctype html>.{,500}<title>endiff: "))


def require_writable(options: Options, inputs: Iterable[Path | None] = (), json: OutputKind = JSON) -> None:
    """Before a run, so that neither its results nor a file of the user's is lost to a mistyped path.

    `inputs` are the files that the run reads, other than those that the options name.
    """
    read = [*options.paths, options.config, options.known_bugs, options.baseline, *inputs]
    reports = {"--json": (options.json, json), "--junit": (options.junit, JUNIT), "--html": (options.html, HTML)}
    taken: dict[Path, str] = {}
    for flag, (path, kind) in reports.items():
        if not path:
            continue
        require_replaceable(path, flag, kind, read)
        is_one_file = path == STANDARD_OUTPUT or not is_stream(path)
        if is_one_file and (other := taken.setdefault(_real(path), flag)) != flag:
            raise UsageError(f"{other} and {flag} both name {path}", "Give each report a file of its own.")


def require_replaceable(path: Path, flag: str, kind: OutputKind, inputs: Iterable[Path | None] = ()) -> None:
    if not _can_write(path):
        raise UsageError(f"{flag}: cannot write to {path}")
    if is_stream(path):
        return
    if any(each and _is_same_file(path, each) for each in inputs):
        raise UsageError(f"{flag} would replace {path}, which this run reads", f"Name another file after {flag}.")
    is_blank = not path.exists() or (path.stat().st_size == 0 and path.suffix.lower() not in _SOURCES)
    if not is_blank and not kind.is_one(path):
        raise UsageError(
            f"{flag} would replace {path}, which is not {kind.name}",
            f"Name another file after {flag}, or remove that one first.",
        )


def write_reports(report: Report, options: Options) -> None:
    require_writable(options)  # again, since a file may have appeared during the run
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
    with open_output(path) as file:
        file.write(text.encode(errors="backslashreplace"))


@contextmanager
def open_output(path: Path) -> Iterator[BinaryIO]:
    """A stream is written to where it stands. A file is replaced whole or not at all."""
    try:
        if (descriptor := _descriptor(path)) is not None:
            sys.stdout.flush()
            sys.stderr.flush()
            with os.fdopen(descriptor, "wb", closefd=False) as file:
                yield file
        else:
            with path.open("ab") if is_stream(path) else replacing(path) as file:
                yield file
    except OSError as error:
        advice = "" if is_stream(path) else "The file is as it was before."
        raise EndiffError(f"cannot write {path}: {error.strerror}", advice) from None


def is_stream(path: Path) -> bool:
    return _descriptor(path) is not None or (path.exists() and not path.is_file() and not path.is_dir())


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout stands for. To open that anew would lose its position."""
    if path == STANDARD_OUTPUT:
        return 1
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and _real(path.parent) == _real(Path("/dev/fd")):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _can_write(path: Path) -> bool:
    with suppress(OSError, OverflowError):
        if (descriptor := _descriptor(path)) is not None:
            return fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
        if is_stream(path):
            return os.access(path, os.W_OK)
        path = _real(path)
        if path.is_dir() or path.is_symlink() or (path.exists() and not os.access(path, os.R_OK | os.W_OK)):
            return False
        folder = next(parent for parent in path.parents if parent.exists())
        return folder.is_dir() and os.access(folder, os.W_OK)
    return False


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_same_file(one: Path, other: Path) -> bool:
    return _real(one) == _real(other) or (one.exists() and other.exists() and one.samefile(other))
