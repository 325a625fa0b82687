"""Start the real command, and watch what it leaves behind."""

import os
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from forks import run_forked

ENDIFF = [sys.executable, "-c", "from endiff.cli.main import main; main()"]


def run_endiff(*args, prefix=(), cwd=".", input="", timeout=1200, anew=False, **options):
    """Forks share their imports and their hash seed. A run that is `anew`, or has other options, gets a new Python."""
    words = [*map(str, args)]
    if anew or prefix or options:
        argv = [*prefix, *ENDIFF, *words]
        result = subprocess.run(argv, capture_output=True, text=True, cwd=cwd, input=input, timeout=timeout, **options)
    else:
        result = run_forked(words, cwd, input, timeout)
    # The command turns any exception into this message, so a traceback alone would hardly ever show.
    assert "internal error" not in result.stderr and "Traceback" not in result.stderr, result.stderr
    return result


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def processes_with(marker):
    """The live processes, also in containers, that have `marker` in their arguments or environment."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if any(str(marker).encode() in (folder / name).read_bytes() for name in ("cmdline", "environ")):
                found.append(int(folder.name))
    return [pid for pid in found if pid != os.getpid()]


def with_mount(*mount_args):
    """A prefix that runs a command in a namespace of its own, with one more mount."""
    script = f'mount {shlex.join(map(str, mount_args))} && exec "$@"'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("this machine lets no user mount in a namespace")
    return prefix
