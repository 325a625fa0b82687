"""The table of the commands that endiff does itself. A new one is a function and a row."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

from endiff.cases.commands import folders, text
from endiff.cases.commands.call import Call, Files, parse_options
from endiff.cases.commands.filters import FILTERS, plan_filter, require_sandboxed


def _nothing(call: Call) -> Sequence[str]:
    return ()


def _all(call: Call) -> Sequence[str]:
    return call.operands


def _last(call: Call) -> Sequence[str]:
    return call.operands[-1:]


@dataclass(frozen=True)
class _Builtin:
    run: Callable[[Call], int]
    options: str | None = ""  # as `parse_options` takes them; None where every word is an operand
    changes: Callable[[Call], Sequence[str]] = _nothing  # the files or folders that it writes or removes


_BUILTINS = {
    ":": _Builtin(lambda _: 0, None),
    "true": _Builtin(lambda _: 0, None),
    "false": _Builtin(lambda _: 1, None),
    "cat": _Builtin(text.cat),
    "count": _Builtin(text.count),
    "cp": _Builtin(folders.cp, "rRafp", _last),
    "echo": _Builtin(text.echo, None),
    "ls": _Builtin(folders.ls, "1"),
    "mkdir": _Builtin(lambda _: 0, "p", _all),  # each later step carries the folders that are made by then
    "mv": _Builtin(folders.mv, "f", _all),
    "rm": _Builtin(folders.rm, "frR", _all),
    "split-file": _Builtin(folders.split_file, " leading-lines no-leading-lines", _last),
    "tee": _Builtin(folders.tee, "a", _all),
    "test": _Builtin(folders.test, None),
    "touch": _Builtin(folders.touch, "", _all),
}
OWN_COMMANDS = (*_BUILTINS, *FILTERS)  # all that a RUN line may have besides tools


def _call(name: str, args: Sequence[str], stdin: bytes, files: Files) -> Call:
    options = _BUILTINS[name].options
    return Call((), args, stdin, files) if options is None else Call(*parse_options(name, args, options), stdin, files)


def files_changed(name: str, args: Sequence[str]) -> Sequence[str]:
    """Told from the arguments alone. Raises Unsupported for those that the command will not take."""
    if name in FILTERS:
        call = plan_filter(name, args)
        require_sandboxed(name, call)
        return call.writes
    return _BUILTINS[name].changes(_call(name, args, b"", cast(Files, None)))


def run_builtin(name: str, args: Sequence[str], stdin: bytes, files: Files) -> tuple[int, bytes, bytes]:
    """The status, the output and the diagnostics. Raises Unsupported where the real command would do more."""
    call = _call(name, args, stdin, files)
    try:
        return _BUILTINS[name].run(call), bytes(call.out), b""
    except FileNotFoundError as missing:
        return 2, bytes(call.out), os.fsencode(f"{name}: {missing}: No such file or directory\n")
