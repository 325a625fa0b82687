"""Run the command in a fork of a process that has imported endiff already. That saves half a second of each start.

The fork is a real process, with its own folder, environment, streams and exit status.
"""

import multiprocessing.forkserver
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_IMPORTED = ("cli.main", "cli.output", "config.project", "check.checker", "report.json_report")


def start_fork_server():
    _FORKS.set_forkserver_preload([f"endiff.{name}" for name in _IMPORTED])
    multiprocessing.forkserver.ensure_running()


def run_forked(args, cwd, text, timeout):
    """As `subprocess.run` would, with `text` as the input and the output captured."""
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        for stream, content in zip(streams, (text, "", ""), strict=True):
            stream.write_text(content)
        process = _FORKS.Process(target=_main, args=(args, Path(cwd).absolute(), dict(os.environ), streams))
        process.start()
        try:
            process.join(timeout)
            if process.exitcode is None:
                raise subprocess.TimeoutExpired(args, timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(args, process.exitcode, streams[1].read_text(), streams[2].read_text())


def _main(args, cwd, environment, streams):
    from endiff.cli.main import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for number, (stream, mode) in enumerate(zip(streams, "raa", strict=True)):
        with stream.open(mode) as file:
            os.dup2(file.fileno(), number)
    sys.stdin = os.fdopen(0)  # multiprocessing has closed it
    sys.argv = ["endiff", *args]
    main()
