"""The one line that runs a cell again."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from endiff.check.selection import OVERRIDES
from endiff.options import FLAGS, SWITCHES, Options
from endiff.places import from_here
from endiff.plan.cells import Planned

# With the overrides of endiff.yaml, all that shapes a cell.
_SHAPING = ("run", "config", "lit", "ignore_markers", *(f"no_{name}" for name in SWITCHES))
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\udc80-\udcff]")


def rerun_line(cell: Planned, options: Options) -> str:
    path = from_here(cell.case.path)
    words = [*program(), "check", f"./{path}" if path.startswith("-") else path, "--host", cell.hosts[-1]]
    words += ["--target", cell.target] if cell.target else []
    return shell_line([*words, "--cell", cell.name, *option_words(options), "--no-cache"])


@cache
def option_words(options: Options) -> list[str]:
    words = []
    for flag in FLAGS:
        value = getattr(options, flag.field)
        if flag.field not in (*_SHAPING, *OVERRIDES) or not value:
            continue
        if not flag.metavar:
            words.append(f"--{flag.name}")
        else:
            words += [word for each in (value if flag.repeats else [value]) for word in (f"--{flag.name}", str(each))]
    return words


@cache
def program() -> tuple[str, ...]:
    """How to start this very endiff from the user's shell."""
    script = Path(sys.executable).with_name("endiff")
    on_path = shutil.which("endiff")
    if not script.is_file():
        return (sys.executable, "-m", "endiff")
    return ("endiff",) if on_path and script.samefile(on_path) else (from_here(script),)


def shell_line(words: Iterable[str]) -> str:
    return " ".join(_escape_word(word) if _CONTROL.search(word) else shlex.quote(word) for word in words)


def _escape_word(word: str) -> str:
    """Quotes alone would leave a newline or an escape character in the line."""
    plain = (chr(byte) if 32 <= byte < 127 and byte not in b"'\\" else f"\\x{byte:02x}" for byte in os.fsencode(word))
    return f"$'{''.join(plain)}'"
