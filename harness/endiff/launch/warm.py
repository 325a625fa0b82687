"""One process of a tool that runs many commands. preload/serve.c is the other end, and has the protocol."""

import os
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from endiff.launch.command import Command, Exit, Program
from endiff.launch.echo import echo
from endiff.launch.limits import environment, outcome
from endiff.launch.machine_preload import without_complaints

SOURCES = Path(__file__).with_name("preload")
LIBRARY = "endiff-warm.so"
_MAX_REQUEST = 1 << 17  # bytes, as in serve.c


class CannotWarm(Exception):
    """Says why a tool must start anew for every command."""


@dataclass(frozen=True)
class Preload:
    """How a tool gets the library."""

    folder: Path  # holds it. The tool starts there, since LD_PRELOAD cannot spell a path with a space
    emulated: bool
    at_parser: bool  # memory is saved where LLVM parses the arguments, and not at `main`

    @property
    def env(self) -> dict[str, str]:
        loading = {"QEMU_SET_ENV": f"LD_PRELOAD=./{LIBRARY}"} if self.emulated else {"LD_PRELOAD": f"./{LIBRARY}"}
        return {**loading, "ENDIFF_WARM": "parser" if self.at_parser else "main"}


class WarmProcess:
    """For one thread at a time."""

    def __init__(self, program: Program, preload: Preload, timeout: float) -> None:
        """Raises `CannotWarm`."""
        self._tool = program.argv[-1]
        self._file_limit = program.launcher.file_limit
        env = environment(preload.folder, {**program.env, **preload.env})
        with ExitStack() as stack:
            self._channel = stack.enter_context(program.launcher.converse(program.argv, preload.folder, env))
            try:
                word, detail = self._reply(timeout)
            except OSError as error:
                raise CannotWarm(f"it did not get ready: {error}") from None
            if word == "refused":
                raise CannotWarm(detail)
            if word != "ready":
                raise CannotWarm("it is linked statically, or it prints or ends before it reads its arguments")
            self._stack = stack.pop_all()
        self.is_ready = True

    def close(self) -> None:
        self.is_ready = False
        self._stack.close()

    def run(self, command: Command) -> Exit | None:
        """`command.argv` has only the arguments. None if it did not end in good order: it crashed or hung."""
        files = (command.cwd, command.stdin or os.devnull, command.stdout, command.stderr)
        settings = (f"TMPDIR={command.env.get('TMPDIR', command.cwd)}", f"PWD={command.cwd}")
        request = b"".join(os.fsencode(word) + b"\0" for word in (*files, *settings, *command.argv))
        if len(request) > _MAX_REQUEST or any("\0" in arg for arg in command.argv):
            return None
        echo((self._tool, *command.argv), f"in {command.cwd}", "in its warm process")
        self.is_ready = False
        try:
            self._channel.send(b"%08d%s" % (len(request), request))
            word, status = self._reply(command.timeout)
        except OSError:
            word = status = ""
        self.is_ready = word == "ended"
        if not self.is_ready:
            self.close()  # before the output is read, since what it left running may still write
        return outcome(command, int(status), False, self._file_limit) if word in ("ended", "spent") else None

    def _reply(self, timeout: float) -> tuple[str, str]:
        deadline, line = time.monotonic() + timeout, b""
        while b"\n" not in line and len(line) < 4096:
            piece = self._channel.receive(max(deadline - time.monotonic(), 1e-3))
            if not piece:
                break
            line = without_complaints(line + piece)
        word, _, detail = line.decode(errors="replace").strip().partition(" ")
        return word, detail
