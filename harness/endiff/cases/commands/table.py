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
class _Builtin:
    run: Callable[[Call], int]
    options: str | None = ""  # as `parsed` takes them; None where every word is an operand
    changes: Callable[[Call], Sequence[str]] = _nothing  # the files or folders that it writes or removes


OWN_COMMANDS = {
    ":": _Builtin(lambda _: 0, None),
    "true": _Builtin(lambda _: 0, None),
    "false": _Builtin(lambda _: 1, None),
    "cat": _Builtin(text.cat),
    "cmp": _Builtin(text.cmp, "s"),
    "count": _Builtin(text.count),
    "cp": _Builtin(folders.cp, "rRafp", _last),
    "diff": _Builtin(text.diff, "ubw strip-trailing-cr"),
    "echo": _Builtin(text.echo, None),
    "grep": _Builtin(grep.grep, grep.OPTIONS),
    "head": _Builtin(text.head, "n:c:0123456789"),
    "ls": _Builtin(folders.ls, "1"),
    "mkdir": _Builtin(lambda _: 0, "p", _all),  # each later step carries the folders that are made by then
    "mv": _Builtin(folders.mv, "f", _all),
    "printf": _Builtin(text.printf, None),
    "rm": _Builtin(folders.rm, "frR", _all),
    "sed": _Builtin(sed.sed, sed.OPTIONS, _edited),
    "sort": _Builtin(text.sort, "nru"),
    "split-file": _Builtin(folders.split_file, " leading-lines no-leading-lines", _last),
    "tail": _Builtin(text.tail, "n:c:0123456789"),
    "tee": _Builtin(folders.tee, "a", _all),
    "test": _Builtin(folders.test, None),
    "touch": _Builtin(folders.touch, "", _all),
    "tr": _Builtin(text.tr, "d"),
    "uniq": _Builtin(text.uniq, "cdu"),
    "wc": _Builtin(text.wc, "lwc"),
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
