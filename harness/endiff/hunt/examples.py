"""For `hunt --out`: write each group's example as a fixture. One that is there may be edited or accepted, and stays."""

import os
import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from endiff.hunt.hunt import Group
from endiff.progress import say
from endiff.report.files import save


def write_examples(groups: Iterable[Group], folder: Path) -> None:
    for group in groups:
        stem = group.cause.replace("/", ".")
        for number in count(1):
            path = folder / (f"{stem}.mlir" if number == 1 else f"{stem}-{number}.mlir")
            if not os.path.lexists(path):
                save(path, group.example)
                say(f"wrote {path}")
                break
            if path.is_file() and _stands_for(path.read_text(errors="replace"), group):
                say(f"kept {path}, which is an example of {group.cause} already")
                break


def _stands_for(text: str, group: Group) -> bool:
    """A new group may be new only on another host or target, which an earlier example need not show."""
    lines = [line.strip() for line in text.splitlines()]
    if group.status == "known":
        names_cause = re.compile(rf"ENDIFF: *cause:.*(?<![\w/-]){re.escape(group.cause)}(?![\w/-])")
        return any(map(names_cause.search, lines))
    return {line.strip() for line in group.example.splitlines()} <= set(lines)
