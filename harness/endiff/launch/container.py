"""Run processes in one container, which starts with the first of them and stays up for the run."""

import os
import re
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from docker.errors import APIError, DockerException
from docker.types import Mount
from docker.utils.socket import STDERR, STDOUT, frames_iter

from endiff.errors import ToolchainError
from endiff.launch.command import Channel, Command, Exit
from endiff.launch.docker_daemon import DockerDaemon, asking
from endiff.launch.echo import echo
from endiff.launch.limits import BLOCK, FILE_LIMIT, LONGEST_WAIT, environment, outcome

LABEL = "endiff.owner"
GRACE_SECONDS = 60  # past a time-out, after which the container itself counts as stuck
_ROOT = Path("/")
_SYSTEM = ("/bin", "/dev", "/etc", "/lib", "/proc", "/sys", "/usr/bin", "/usr/lib", "/usr/local/bin")

# The container lives as long as its standard input, which is a socket that endiff holds. However endiff
# ends, the socket closes, and the engine removes the container.
_KEEP = "cat >/dev/null; exit"

# The engine has no time-out for a command, and reports a signal as it does an exit status above 128. This
# shell leads the command's process group, and says on its own standard error when a signal ended its child.
_SUPERVISE = """
seconds=$1 blocks=$2 input=$3 output=$4 errors=$5; shift 5
command -v "$1" >/dev/null || { echo "it has no $1" >&2; exit; }
(sleep "$seconds" && echo timed-out && kill -s KILL -- -$$) &
(
  ulimit -c 0; ulimit -f "$blocks"; exec <"$input" >"$output"
  if [ "$errors" = "$output" ]; then exec 2>&1; else exec 2>"$errors"; fi
  exec "$@"
)
echo "status $?"
kill -s KILL -- -$$
"""

# Every command waits for a line, because docker-py loses output that arrives with the engine's own answer:
# https://github.com/docker/docker-py/issues/3332
_WAIT = 'read -r _; exec "$@"'

# The shell says which process group it leads. It then waits, so that the number arrives alone.
_LISTEN = 'echo $$; read -r _; ulimit -c 0; ulimit -f "$1"; shift; exec "$@" 3<&0 </dev/null 2>&1'


class ContainerLauncher:
    """The container has no network, and sees this machine's folders at their own paths."""

    def __init__(
        self,
        engine: DockerDaemon,
        image: str,
        *,
        writable: Sequence[Path],
        readable: Sequence[Path],
        file_limit: int = FILE_LIMIT,
    ) -> None:
        self._engine = engine
        self._image = image
        self._writable = writable
        self._readable = readable
        self.file_limit = file_limit
        self._lock = threading.Lock()
        self._container: str | None = None
        self._lifeline: Any = None
        self._closed = False

    def close(self) -> None:
        self._closed = True
        self._remove(None)

    def run(self, command: Command) -> Exit:
        files = (command.stdin or Path(os.devnull), command.stdout, command.stderr)
        limits = (f"{min(command.timeout, 1e9):.3f}", str(self.file_limit // BLOCK))
        argv = [
            "sh",
            "-c",
            _SUPERVISE,
            "endiff",
            *limits,
            *(str(file.absolute()) for file in files),
            *command.argv,
        ]
        env = _without_path(environment(command.cwd, command.env))
        echo(command.argv, f"in {command.cwd}", f"in the image {self._image}")
        container = self._ensure_started()
        stuck = threading.Timer(min(command.timeout, 1e9) + GRACE_SECONDS, self._remove, [container])
        stuck.daemon = True
        stuck.start()
        try:
            with asking(f"run {command.argv[0]}"), suppress(APIError):
                said = complaint = b""
                said, complaint = self._read_output(container, argv, env, command.cwd)
        finally:
            stuck.cancel()
        self._require_open()
        found = re.search(rb"^status (\d+)", said, re.MULTILINE)
        status = int(found[1]) if found else None
        if said.startswith(b"timed-out"):
            return outcome(command, -signal.SIGKILL, True, self.file_limit)
        if status is not None and not complaint:
            return outcome(command, status, False, self.file_limit)
        if status is not None and status > 128 and (status != 128 + signal.SIGKILL or self._alive(container)):
            return outcome(command, 128 - status, False, self.file_limit)
        if self._alive(container) and (reason := (complaint or said).decode(errors="replace").strip()):
            raise ToolchainError(f"cannot start {command.argv[0]} in the image {self._image}: {reason}")
        self._remove(container)
        raise ToolchainError(
            f"the container of {self._image} stopped while it ran {command.argv[0]}",
            "Something killed it, or Docker ran out of memory. Run again: endiff starts a new one.",
        )

    @contextmanager
    def converse(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Iterator[Channel]:
        container = self._ensure_started()
        echo(argv, "stays warm", f"in the image {self._image}")
        script = ["sh", "-c", _LISTEN, "endiff", str(self.file_limit // BLOCK), *argv]
        with ExitStack() as stack:
            with asking(f"run {argv[0]}"):
                _, connection = stack.enter_context(self._start_command(container, script, _without_path(env), cwd))
                channel = _ExecChannel(connection)
                group = channel.receive(GRACE_SECONDS).decode(errors="replace").strip()
                channel.send(b"\n")
            try:
                yield channel
            finally:
                if not self._closed and group.isdigit():
                    with suppress(DockerException, OSError):
                        self._read_output(container, ["sh", "-c", f"kill -s KILL -- -{group}"], {}, _ROOT)

    def interact(self, argv: Sequence[str], env: Mapping[str, str]) -> int:
        api = self._engine.api
        echo(argv, f"in the image {self._image}")
        container = self._ensure_started()
        with asking(f"run {argv[0]}"), self._start_command(container, argv, env, Path.cwd()) as (job, connection):
            threading.Thread(target=_feed, args=[connection], daemon=True).start()
            with suppress(ConnectionResetError):  # it ended without reading all of its input
                for number, data in frames_iter(connection, tty=False):  # type: ignore[no-untyped-call]
                    sink = sys.stdout if number == STDOUT else sys.stderr
                    sink.buffer.write(data)
                    sink.flush()
            while (state := api.exec_inspect(job))["Running"]:
                time.sleep(0.01)
            return int(state["ExitCode"])

    @contextmanager
    def _start_command(
        self, container: str, argv: Sequence[str], env: Mapping[str, str], cwd: Path
    ) -> Iterator[tuple[Any, socket.socket]]:
        """The engine's handle of the command, and the socket that carries its streams."""
        api, waiting = self._engine.api, ["sh", "-c", _WAIT, "endiff", *argv]
        job = api.exec_create(container, waiting, stdin=True, environment=dict(env), workdir=str(cwd.absolute()))
        stream: Any = api.exec_start(job, socket=True)
        with closing(getattr(stream, "_response", stream)):
            connection = getattr(stream, "_sock", stream)
            with suppress(ConnectionError):  # the engine could not start it
                connection.sendall(b"\n")
            yield job, connection

    def _read_output(
        self, container: str, argv: Sequence[str], env: Mapping[str, str], cwd: Path
    ) -> tuple[bytes, bytes]:
        streams = {STDOUT: b"", STDERR: b""}
        with self._start_command(container, argv, env, cwd) as (_, connection), suppress(ConnectionResetError):
            for number, data in frames_iter(connection, tty=False):  # type: ignore[no-untyped-call]
                streams[number] += data
        return streams[STDOUT], streams[STDERR]

    def _require_open(self) -> None:
        if self._closed:
            raise ToolchainError("the run was stopped")

    def _ensure_started(self) -> str:
        api = self._engine.api
        with self._lock, asking(f"start a container of {self._image}"), _explaining_mounts():
            self._require_open()
            if self._container is None:
                mounts = _mounts(self._writable, self._readable)
                self._container = container = api.create_container(
                    self._image,
                    entrypoint=["sh", "-c", _KEEP],
                    stdin_open=True,
                    user=self._engine.user,
                    labels={LABEL: f"{socket.gethostname()} {os.getpid()}"},
                    use_config_proxy=False,
                    host_config=api.create_host_config(
                        auto_remove=True,
                        mounts=mounts,
                        network_mode="none",
                        read_only=True,
                        security_opt=["no-new-privileges"],
                    ),
                )["Id"]
                self._lifeline = api.attach_socket(container, {"stdin": 1, "stream": 1})
                api.start(container)
            return self._container

    def _alive(self, container: str) -> bool:
        """Whether it can still run a command: the engine's record of its state lags behind a kill."""
        with suppress(DockerException, OSError):
            return self._read_output(container, ["sh", "-c", "echo alive"], {}, _ROOT) == (b"alive\n", b"")
        return False

    def _remove(self, container: str | None) -> None:
        """Remove the current container, unless `container` names an earlier one."""
        api = self._engine.api
        with self._lock:
            if self._container is None or container not in (None, self._container):
                return
            container, self._container = self._container, None
            with suppress(DockerException, OSError):
                api.remove_container(container, force=True)
            with suppress(DockerException, OSError):  # the engine may be removing it already
                api.wait(container, timeout=30, condition="removed")
            if self._lifeline:
                self._lifeline.close()


class _ExecChannel:
    """The engine sends output in frames. Each has a header of eight bytes, which ends in the length of the rest."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def send(self, data: bytes) -> None:
        self._connection.sendall(data)

    def receive(self, timeout: float) -> bytes:
        self._connection.settimeout(min(timeout, LONGEST_WAIT))
        return self._exactly(int.from_bytes(self._exactly(8)[4:], "big"))

    def _exactly(self, size: int) -> bytes:
        data = b""
        while len(data) < size and (piece := self._connection.recv(size - len(data))):
            data += piece
        return data


@contextmanager
def _explaining_mounts() -> Iterator[None]:
    try:
        yield
    except APIError as error:
        if not re.search("bind source path does not exist|mounts denied", str(error.explanation), re.IGNORECASE):
            raise
        raise ToolchainError(
            f"the Docker engine cannot see a folder that the tools need: {error.explanation}",
            "Keep the tests and ENDIFF_CACHE in a folder that is shared with the engine, or use --runtime local.",
        ) from None


def _without_path(env: Mapping[str, str]) -> dict[str, str]:
    """An image knows best where its own tools are."""
    return {name: value for name, value in env.items() if name != "PATH"}


def remove_orphans(engine: DockerDaemon) -> None:
    """A run that is killed between creating a container and starting it leaves one that never ends."""
    with suppress(DockerException, OSError):
        for container in engine.api.containers(all=True, filters={"label": LABEL, "status": "created"}):
            if container["Created"] < time.time() - GRACE_SECONDS:
                engine.api.remove_container(container["Id"], force=True)


def _mounts(writable: Sequence[Path], readable: Sequence[Path]) -> list[Mount]:
    read_only = {}
    for paths, flag in ((readable, True), (writable, False)):
        for path in paths:
            for form in (Path(os.path.normpath(path.absolute())), path.resolve()):
                if form.exists():
                    read_only[form] = flag
    for path in read_only:
        if any(Path(system).is_relative_to(path) for system in _SYSTEM):
            raise ToolchainError(
                f"a container cannot be given {path}, which would hide its own system",
                "Keep inputs, tools and libraries in folders of their own, or use --runtime local.",
            )
    mounts = []
    for path, flag in read_only.items():
        inherited = next((read_only[parent] for parent in path.parents if parent in read_only), None)
        if inherited != flag:
            mounts.append(Mount(str(path), str(path), "bind", read_only=flag))
    return mounts


def _feed(connection: socket.socket) -> None:
    with suppress(OSError):
        while data := os.read(0, 1 << 16):
            connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
