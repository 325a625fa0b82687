"""Keep out other threads and processes. A lock ends with its holder, however that ends."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from endiff.progress import say

_PAUSE_SECONDS = 0.05
_SILENT_SECONDS = 2


@contextmanager
def locked(file: Path, waiting_for: str = "", check: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Wait for the lock. A long wait says what it is `waiting_for`, and `check` may raise an error to end it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    began = time.monotonic()
    while True:
        check()
        with locked_if_free(file) as held:
            if held:
                yield
                return
        if waiting_for and time.monotonic() - began > _SILENT_SECONDS:
            say(f"waiting for {waiting_for}")
            waiting_for = ""
        time.sleep(_PAUSE_SECONDS)


@contextmanager
def locked_if_free(file: Path) -> Iterator[bool]:
    """Gives whether the lock was free, and so is held now. A file that is there keeps its content."""
    descriptor = os.open(file, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = True
        except BlockingIOError:
            held = False
        yield held
    finally:
        os.close(descriptor)
