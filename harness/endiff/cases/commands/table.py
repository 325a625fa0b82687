"""The table of endiff's own commands. A new one is a function and a row."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

from endiff.cases.commands import folders, grep, sed, text
from endiff.cases.commands.call import Call, Files, parsed
from endiff.cases.commands.patterns import SECONDS
from endiff.cases.shell import Unsupported


def _nothing(call: Call) -> Sequence[str]:
    return ()


def _all(call: Call) -> Sequence[str]:
    return call.operands


def _last(call: Call) -> Sequence[str]:
    return call.operands[-1:]


def _edited(call: Call) -> Sequence[str]:
    _, names = sed.script_and_files(call)
    return names if call.has(*sed.IN_PLACE) else ()


@dataclass(frozen=True)
class _Command:
    run: Callable[[Call], int]
    options: str | None = ""  # as `parsed` takes them; None where every word is an operand
    changes: Callable[[Call], Sequence[str]] = _nothing  # the files or folders that it writes or removes


OWN_COMMANDS = {
    ":": _Command(lambda _: 0, None),
    "true": _Command(lambda _: 0, None),
    "false": _Command(lambda _: 1, None),
    "cat": _Command(text.cat),
    "cmp": _Command(text.cmp, "s"),
    "count": _Command(text.count),
    "cp": _Command(folders.cp, "rRafp", _last),
    "diff": _Command(text.diff, "ubw strip-trailing-cr"),
    "echo": _Command(text.echo, None),
    "grep": _Command(grep.grep, grep.OPTIONS),
    "head": _Command(text.head, "n:c:0123456789"),
    "ls": _Command(folders.ls, "1"),
    "mkdir": _Command(lambda _: 0, "p", _all),  # each later step carries the folders that are made by then
    "mv": _Command(folders.mv, "f", _all),
    "printf": _Command(text.printf, None),
    "rm": _Command(folders.rm, "frR", _all),
    "sed": _Command(sed.sed, sed.OPTIONS, _edited),
    "sort": _Command(text.sort, "nru"),
    "split-file": _Command(folders.split_file, " leading-lines no-leading-lines", _last),
    "tail": _Command(text.tail, "n:c:0123456789"),
    "tee": _Command(folders.tee, "a", _all),
    "test": _Command(folders.test, None),
    "touch": _Command(folders.touch, "", _all),
    "tr": _Command(text.tr, "d"),
    "uniq": _Command(text.uniq, "cdu"),
    "wc": _Command(text.wc, "lwc"),
}


def _call(name: str, args: Sequence[str], stdin: bytes, files: Files) -> Call:
    options = OWN_COMMANDS[name].options
    return Call((), args, stdin, files) if options is None else Call(*parsed(name, args, options), stdin, files)


def files_changed(name: str, args: Sequence[str]) -> Sequence[str]:
    """Told from the arguments alone. Raises Unsupported for those that the command will not take."""
    return OWN_COMMANDS[name].changes(_call(name, args, b"", cast(Files, None)))


def run_own(name: str, args: Sequence[str], stdin: bytes, files: Files) -> tuple[int, bytes, bytes]:
    """The status, the output and the diagnostics. Raises Unsupported where the real command would do more."""
    call = _call(name, args, stdin, files)
    try:
        return OWN_COMMANDS[name].run(call), bytes(call.out), b""
    except FileNotFoundError as missing:
        return 2, bytes(call.out), os.fsencode(f"{name}: {missing}: No such file or directory\n")
    except TimeoutError:
        raise Unsupported(f"has a {name} command that takes more than {SECONDS} seconds") from None
    except MemoryError:
        raise Unsupported(f"has a {name} command whose output is too large") from None
