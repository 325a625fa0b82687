"""The connection to a Docker engine: its images, and builds of new ones."""

import os
import queue
import re
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError, DockerException, NotFound

from endiff.errors import ToolchainError, without_password
from endiff.launch.echo import echo

_PROXIES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_ADVICE = "Start Docker and let this user reach it (the docker group, or DOCKER_HOST), or use --runtime local."


@contextmanager
def asking(what: str) -> Iterator[None]:
    """Say what endiff was doing when the engine refused or went away."""
    try:
        yield
    except APIError as error:
        raise ToolchainError(f"Docker could not {what}: {error.explanation or error}") from None
    except (DockerException, OSError) as error:
        cause = re.findall(r"\w+Error\(\d+, '([^']+)'\)", str(error))
        raise ToolchainError(f"cannot reach Docker to {what}: {cause[-1] if cause else error}", _ADVICE) from None


class DockerDaemon:
    def __init__(self, require_open: Callable[[], None]) -> None:
        """`require_open` raises once the run is stopped."""
        self.require_open = require_open
        with asking("use the docker runtime"):
            self.api: Any = docker.from_env(timeout=120, max_pool_size=64).api

    @cached_property
    def user(self) -> str:
        """Who to be in a container, so that the files written there belong to this user."""
        with asking("describe itself"):
            options = self.api.info().get("SecurityOptions") or []
        return "0:0" if "name=rootless" in options else f"{os.getuid()}:{os.getgid()}"

    def image_id(self, name: str) -> str | None:
        with asking(f"look for the image {name}"):
            try:
                return str(self.api.inspect_image(name)["Id"])
            except NotFound:
                return None

    def pull(self, name: str) -> None:
        echo(["docker", "pull", name])
        with asking(f"pull {name}"):
            for event in self._events(lambda: self.api.pull(name, stream=True, decode=True)):
                if "error" in event:
                    raise ToolchainError(f"Docker could not pull {name}: {event['error']}")

    def build(
        self,
        tag: str,
        context: Path,
        dockerfile: Path,
        stage: str | None,
        arguments: Mapping[str, str],
        on_line: Callable[[str], None],
    ) -> None:
        proxies = {name: os.environ[name] for name in _PROXIES if name in os.environ}

        def start() -> Any:
            return self.api.build(
                path=str(context),
                dockerfile=str(dockerfile),
                tag=tag,
                target=stage,
                buildargs={**proxies, **arguments},
                rm=True,
                forcerm=True,
                decode=True,
            )

        echo(["docker", "build", "-f", str(dockerfile), "-t", tag, str(context)])
        last: deque[str] = deque(maxlen=12)
        with asking(f"build {tag}"):
            for event in self._events(start):
                for line in re.sub(r"\x1b\[\d*m", "", event.get("stream", "")).splitlines():
                    if line := without_password(line).rstrip():
                        last.append(f"\n  {line[:200]}")
                        on_line(line)
                if "error" in event:
                    problem = without_password(event["error"])[-200:]
                    raise ToolchainError(
                        f"cannot build {tag} from {dockerfile}:{''.join(last)}\n  {problem}",
                        "A build needs room on Docker's disk, and its containers must reach a Debian mirror "
                        "(ENDIFF_MIRROR names another).",
                    )

    def _events(self, start: Callable[[], Any]) -> Iterator[dict[str, Any]]:
        """Read in a thread of its own, so that a stopped run need not wait for the engine's next word."""
        events: queue.SimpleQueue[dict[str, Any] | Exception | None] = queue.SimpleQueue()

        def read() -> None:
            try:
                for event in start():
                    self.require_open()
                    events.put(event)
                events.put(None)
            except Exception as error:
                events.put(error if isinstance(error, DockerException) else OSError(str(error)))

        threading.Thread(target=read, daemon=True).start()
        while True:
            self.require_open()
            try:
                event = events.get(timeout=0.25)
            except queue.Empty:
                continue
            if event is None:
                return
            if isinstance(event, Exception):
                raise event
            yield event
