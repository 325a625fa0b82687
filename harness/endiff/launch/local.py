"""Run processes on this machine, and leave none behind."""

import os
import shutil
import signal
import socket
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Self

from endiff.errors import ToolchainError
from endiff.launch.command import Channel, Command, Exit
from endiff.launch.echo import echo
from endiff.launch.limits import BLOCK, FILE_LIMIT, LONGEST_WAIT, environment, outcome
from endiff.launch.machine_preload import Loaders

# Each command leads a process group. It tells the watchdog so before it runs, through a pipe that it gets
# as its standard input. When endiff dies, however it dies, the pipe closes and the watchdog kills the groups.
_START = 'echo + $$ >&0; ulimit -c 0; ulimit -f "$1" 2>/dev/null; input=$2; shift 2; exec "$@" <"$input"'
_WATCHDOG = """
live=' '
while read -r sign group; do
  case $sign$live in
    +*) live="$live$group " ;;
    -*" $group "*) live="${live%% $group *} ${live#* $group }" ;;
  esac
done
for group in $live; do kill -s KILL -- "-$group"; done
"""


class LocalLauncher:
    """Starts processes from any thread. Closing it kills those that still run, and refuses more."""

    def __init__(self, file_limit: int = FILE_LIMIT) -> None:
        self.file_limit = file_limit
        self._lock = threading.Lock()
        self._groups: set[int] = set()
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._loaders = Loaders()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for group in self._groups:
                _kill(group)
            if self._watchdog:
                self._watchdog.communicate()
                self._watchdog = None
        self._loaders.close()

    def require_open(self) -> None:
        """Lets a thread that waits, or whose process was killed by `close`, give up."""
        if self._closed:
            raise ToolchainError("the run was stopped")

    def run(self, command: Command) -> Exit:
        timed_out = threading.Event()
        with ExitStack() as stack:
            try:
                stdout = stack.enter_context(command.stdout.open("wb"))
                joined = command.stderr == command.stdout
                stderr = stdout if joined else stack.enter_context(command.stderr.open("wb"))
            except OSError as error:
                raise ToolchainError(f"cannot write {error.filename}: {error.strerror}") from None
            env = environment(command.cwd, command.env)
            blocks = str(self.file_limit // BLOCK)
            with self.started(command.argv, command.cwd, env, stdout, stderr, command.stdin, blocks) as process:

                def expire() -> None:
                    timed_out.set()
                    _kill(process.pid)

                timer = threading.Timer(command.timeout, expire)
                timer.daemon = True
                timer.start()
                try:
                    process.wait()
                finally:
                    timer.cancel()
        return outcome(command, process.returncode, timed_out.is_set(), self.file_limit)

    @contextmanager
    def converse(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Iterator[Channel]:
        ours, theirs = socket.socketpair()
        listening = ["/bin/sh", "-c", 'exec "$@" 3<&1', "endiff", *self._loaders.replace_in(argv)]
        blocks = str(self.file_limit // BLOCK)
        echo(argv, "stays warm")
        with ours, theirs, self._group(listening, cwd, env, theirs.fileno(), theirs.fileno(), None, blocks):
            theirs.close()
            yield _SocketChannel(ours)

    def interact(self, argv: Sequence[str], env: Mapping[str, str]) -> int:
        echo(argv)
        try:
            status = subprocess.call(argv, env={**os.environ, **env})
        except OSError as error:
            raise ToolchainError(f"cannot start {argv[0]}: {error.strerror}") from None
        return status if status >= 0 else 128 - status

    @contextmanager
    def started(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        stdout: IO[bytes] | int,
        stderr: IO[bytes] | int,
        stdin: Path | None = None,
        blocks: str = "unlimited",
    ) -> Iterator[subprocess.Popen[bytes]]:
        """A running process. On leaving, it is dead, and so is all that it started."""
        echo(argv, "" if cwd == Path("/") else f"in {cwd}", f"reads {stdin}" if stdin else "")
        with self._group(argv, cwd, env, stdout, stderr, stdin, blocks) as process:
            yield process
        self.require_open()

    @contextmanager
    def _group(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        stdout: IO[bytes] | int,
        stderr: IO[bytes] | int,
        stdin: Path | None,
        blocks: str,
    ) -> Iterator[subprocess.Popen[bytes]]:
        argv = self._loaders.replace_in(argv)
        if not shutil.which(cwd / argv[0] if "/" in argv[0] else argv[0], path=env.get("PATH")):
            raise ToolchainError(f"cannot start {argv[0]}: there is no such executable file")
        source = str(stdin.absolute()) if stdin else os.devnull
        if not os.access(source, os.R_OK):
            raise ToolchainError(f"cannot read {source}")
        with self._lock:
            self.require_open()
            try:
                process = subprocess.Popen(
                    ["/bin/sh", "-c", _START, "endiff", blocks, source, *argv],
                    cwd=cwd,
                    env=env,
                    stdin=self._watchdog_pipe(),
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                raise ToolchainError(f"cannot start {argv[0]}: {error}") from None
            self._groups.add(process.pid)
        try:
            yield process
        finally:
            _kill(process.pid)
            process.wait()
            with self._lock:
                self._groups.discard(process.pid)
                if self._watchdog:
                    with suppress(BrokenPipeError):
                        self._watchdog_pipe().write(b"- %d\n" % process.pid)

    def _watchdog_pipe(self) -> IO[bytes]:
        if self._watchdog is None or self._watchdog.poll() is not None:
            self._watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG],
                cwd="/",
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        assert self._watchdog.stdin
        return self._watchdog.stdin


class _SocketChannel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def send(self, data: bytes) -> None:
        self._connection.sendall(data)

    def receive(self, timeout: float) -> bytes:
        self._connection.settimeout(min(timeout, LONGEST_WAIT))
        return self._connection.recv(4096)


def _kill(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
