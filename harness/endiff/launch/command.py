"""What it means to run a program, wherever it runs."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, runtime_checkable


@dataclass(frozen=True)
class Command:
    """One process. Streams are files, so that large output never has to sit in memory."""

    argv: tuple[str, ...]
    cwd: Path
    stdout: Path
    stderr: Path  # the same path as `stdout` joins the two streams
    timeout: float
    stdin: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Exit:
    """How a process ended. `status` is negative for a signal, also under qemu and in a container."""

    status: int
    timed_out: bool = False
    flooded: bool = False  # stopped because a file that it wrote passed the size limit


class Channel(Protocol):
    """A line to a running process. Both methods may raise `OSError`."""

    def send(self, data: bytes) -> None:
        """The process reads it from descriptor 3."""

    def receive(self, timeout: float) -> bytes:
        """The next that it prints, on either stream; nothing once it has ended. Raises `TimeoutError`."""


class Launcher(Protocol):
    """Runs commands, from any thread. A path means the same inside a launcher as outside it."""

    file_limit: int

    def run(self, command: Command) -> Exit: ...

    def converse(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> AbstractContextManager[Channel]:
        """A process with no standard input. On leaving, it is dead, and so is all that it started."""


@dataclass(frozen=True)
class Program:
    """A tool with everything that it takes to start it: qemu or a loader, an environment, a launcher."""

    argv: tuple[str, ...]
    launcher: Launcher
    digest: str  # changes whenever the tool, a library of it or its emulator does
    env: Mapping[str, str] = field(default_factory=dict)
    parses_first: bool = False  # known to read no argument, file or variable before LLVM parses its arguments
    question: str = "--version"  # an argument that it answers at once, and with no effect

    def start(self, command: Command) -> Exit:
        """Run a command that has only the arguments, in a new process."""
        return self.launcher.run(replace(command, argv=(*self.argv, *command.argv), env={**self.env, **command.env}))

    def run(
        self,
        args: Sequence[str],
        *,
        cwd: Path,
        stdout: Path,
        stderr: Path,
        timeout: float,
        stdin: Path | None = None,
    ) -> Exit:
        return self.start(Command(tuple(args), cwd, stdout, stderr, timeout, stdin))


@runtime_checkable
class Interactive(Protocol):
    """A launcher that can also run a tool by hand."""

    def interact(self, argv: Sequence[str], env: Mapping[str, str]) -> int:
        """Run in the current folder, on this process's own streams. The status is as a shell gives it."""
