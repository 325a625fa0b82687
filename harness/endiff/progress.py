"""Progress of long steps on standard error: bars on a terminal, plain lines elsewhere."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol

from endiff.errors import without_password

if TYPE_CHECKING:
    from rich.progress import Progress

QUIET_SECONDS = 30  # between two plain lines about one step

_lock = threading.Lock()
_shown: list["Progress"] = []  # a terminal has room for one display, which all threads share


class ShowProgress(Protocol):
    def __call__(self, note: str, done: float = 0, total: float | None = None) -> None:
        """Say what the step does now and, where it is known, how far it is."""


def say(message: str) -> None:
    sys.stderr.write(f"endiff: {without_password(message)}\n")
    sys.stderr.flush()


@contextmanager
def step(title: str, spent: float = 0) -> Iterator[ShowProgress]:
    """Show `title`, such as "Fetching qemu", while the block runs. Steps may run in several threads.

    `spent` is how many seconds the work has already taken, unseen.
    """
    began = time.monotonic() - spent
    with (_bar if sys.stderr.isatty() else _lines)(title) as report:
        yield report
    say(f"{title}: done in {time.monotonic() - began:.0f} s")


@contextmanager
def _lines(title: str) -> Iterator[ShowProgress]:
    last = time.monotonic()

    def report(note: str, done: float = 0, total: float | None = None) -> None:
        nonlocal last
        if time.monotonic() - last >= QUIET_SECONDS:
            last = time.monotonic()
            say(f"{title}: {note}" + (f" ({done / total:.0%})" if total else ""))

    say(f"{title} ...")
    yield report


@contextmanager
def _bar(title: str) -> Iterator[ShowProgress]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    with _lock:
        if not _shown:
            name, note = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[note]}"))
            columns = (name, BarColumn(24), TimeElapsedColumn(), note)
            _shown.append(Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False))
            _shown[0].start()
        display = _shown[0]
        task = display.add_task(title, total=None, note="")

    def report(note: str, done: float = 0, total: float | None = None) -> None:
        with _lock:
            if task in display.task_ids:
                display.update(task, note=note, completed=done, total=total)

    try:
        yield report
    finally:
        with _lock:
            display.remove_task(task)
            if not display.task_ids:
                _shown.pop().stop()
