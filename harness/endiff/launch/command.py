"""What it means to run a program, wherever it runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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


class Launcher(Protocol):
    """Runs commands, from any thread. A path means the same inside a launcher as outside it."""

    def run(self, command: Command) -> Exit: ...


@dataclass(frozen=True)
class Program:
    """A tool with everything that it takes to start it: qemu or a loader, an environment, a launcher."""

    argv: tuple[str, ...]
    launcher: Launcher
    digest: str  # changes whenever the tool, a library of it or its emulator does
    env: Mapping[str, str] = field(default_factory=dict)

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
        return self.launcher.run(Command((*self.argv, *args), cwd, stdout, stderr, timeout, stdin, self.env))


@runtime_checkable
class Interactive(Protocol):
    """A launcher that can also run a tool by hand."""

    def interact(self, argv: Sequence[str], env: Mapping[str, str]) -> int:
        """Run in the current folder, on this process's own streams. The status is as a shell gives it."""
