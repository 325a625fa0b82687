"""Run the machine's own programs, such as apt and cmake, in the user's environment."""

import os
import subprocess
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from endiff.launch.local import LocalLauncher
from endiff.launch.machine_preload import without_complaints

KEPT_LINES = 5000


@dataclass(frozen=True)
class Finished:
    status: int
    lines: tuple[str, ...]  # the last of what it printed, on both streams

    def tail(self, count: int = 15) -> str:
        return "\n".join(f"  {line}" for line in self.lines[-count:])


def count_cores() -> int:
    """That this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_job(
    launcher: LocalLauncher,
    argv: Sequence[str | Path],
    *,
    cwd: Path = Path("/"),
    env: Mapping[str, str] | None = None,
    log: Path | None = None,
    on_line: Callable[[str], None] | None = None,
) -> Finished:
    """Run with no time-out. `env` adds to the user's environment, and the output is appended to `log`."""
    lines: deque[str] = deque(maxlen=KEPT_LINES)
    words = [str(word) for word in argv]
    full_env = {**os.environ, "LC_ALL": "C", **(env or {})}
    with ExitStack() as stack:
        record = stack.enter_context(log.open("ab", buffering=0)) if log else None
        process = stack.enter_context(launcher.started(words, cwd, full_env, subprocess.PIPE, subprocess.STDOUT))
        assert process.stdout
        for raw in stack.enter_context(process.stdout):
            if not without_complaints(raw):
                continue
            if record:
                record.write(raw)
            lines.append(raw.decode(errors="replace").rstrip("\r\n"))
            if on_line:
                on_line(lines[-1])
        process.wait()
    return Finished(process.returncode, tuple(lines))
