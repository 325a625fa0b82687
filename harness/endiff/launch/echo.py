"""For --verbose: show each command as it starts. Launchers are made in many places, so the switch is the process's."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from endiff.progress import say

_listeners: list[object] = []


@contextmanager
def echoing() -> Iterator[None]:
    _listeners.append(None)
    try:
        yield
    finally:
        _listeners.pop()


def echo(argv: Sequence[str], *remarks: str) -> None:
    if _listeners:
        comment = "; ".join(filter(None, remarks))
        line = f"+ {shlex.join(argv)}" + (f"  # {comment}" if comment else "")
        say("".join(character if character.isprintable() else ascii(character)[1:-1] for character in line))
