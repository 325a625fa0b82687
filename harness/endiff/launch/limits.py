"""What every launcher gives a tool, and how it reads the way the tool ended."""

import os
import shutil
import signal
from collections.abc import Mapping
from pathlib import Path

from endiff.errors import ToolchainError
from endiff.launch.command import Command, Exit
from endiff.launch.machine_preload import remove_complaints

FILE_LIMIT = 8 << 30  # bytes in any one file that a tool writes
BLOCK = 512  # the unit of `ulimit -f`
LONGEST_WAIT = 2e6  # seconds; the system call that waits takes no more
FULL = 16 << 10  # with less room than this, a write may have been cut


def environment(cwd: Path, own: Mapping[str, str]) -> dict[str, str]:
    """Nothing of the user's environment reaches a tool, so that it cannot change a verdict."""
    return {
        "PATH": "/usr/local/bin:/usr/bin:/bin",
        "LC_ALL": "C",
        "TMPDIR": str(cwd.absolute()),
        "LLVM_DISABLE_SYMBOLIZATION": "1",  # a crash would start llvm-symbolizer, which takes seconds
        **own,
    }


def outcome(command: Command, status: int, timed_out: bool, file_limit: int) -> Exit:
    """A full disk is an error of the machine: it must not count against the tool, nor pass as its output."""
    sizes = [path.stat().st_size for path in (command.stdout, command.stderr) if os.access(path, os.F_OK)]
    if status == -signal.SIGXFSZ or max(sizes, default=0) >= file_limit // BLOCK * BLOCK:
        return Exit(status, timed_out, flooded=True)
    if command.cwd.is_dir() and shutil.disk_usage(command.cwd).free < FULL:
        raise ToolchainError(
            f"the disk that holds {command.cwd} is full",
            "Make room, or set TMPDIR to a folder on another disk.",
        )
    remove_complaints(command.stderr)
    return Exit(status, timed_out and status == -signal.SIGKILL)
