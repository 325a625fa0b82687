"""The entry point: gathers the commands, and turns errors and signals into messages and exit statuses."""

import atexit
import errno
import gc
import os
import signal
import sys
from typing import NoReturn

import click

from endiff import __version__
from endiff.cli import audit, build, check, flags, gate, hunt, init, setup
from endiff.errors import EndiffError

_GROUPS = (init, check, audit, hunt, gate, setup, build)


def _keep_summary_whole(command: click.Command) -> None:
    """click wraps a summary that it is given, and cuts one that it takes from the help."""
    command.short_help = command.get_short_help_str(limit=sys.maxsize)
    if isinstance(command, click.Group):
        for each in command.commands.values():
            _keep_summary_whole(each)


@click.group(
    commands=[command for group in _GROUPS for command in group.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="endiff")
@click.option("--debug", is_flag=True, help="Show a traceback with any error. So does ENDIFF_DEBUG=1.")
def endiff(debug: bool) -> None:
    """Run MLIR tests on real little- and big-endian tools, and judge the constants."""
    if debug:
        os.environ["ENDIFF_DEBUG"] = "1"


flags.add_common(endiff)
_keep_summary_whole(endiff)


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(100_000)  # a run makes many small objects and few cycles
    atexit.register(gc.freeze)  # or Python would search them all for cycles as it ends
    sys.setswitchinterval(0.0005)  # a tool that has ended must not wait long for the judges to let go
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start a thread for each core, unused
    try:
        endiff(prog_name="endiff")
    except _Stopped as stop:
        click.echo(f"endiff: stopped by {stop.number.name}; nothing was concluded, so run it again", err=True)
        sys.exit(128 + stop.number)
    except Exception as error:
        if os.environ.get("ENDIFF_DEBUG"):
            raise
        from endiff.report.words import visible

        known = _explain_error(error)
        click.echo("endiff: " + "\n".join(map(visible, str(known).split("\n"))), err=True)
        sys.exit(known.exit_status)


class _Stopped(BaseException):
    """Unwinds the run, which kills its processes and removes its containers."""

    def __init__(self, number: int) -> None:
        self.number = signal.Signals(number)


def _stop(number: int, frame: object) -> NoReturn:
    raise _Stopped(number)


def _explain_error(error: Exception) -> EndiffError:
    if isinstance(error, EndiffError):
        return error
    if isinstance(error, MemoryError):
        return EndiffError("out of memory", "Check fewer large files at a time, or lower --jobs.")
    if isinstance(error, OSError) and error.strerror:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = "Make room, or point TMPDIR and ENDIFF_CACHE at another disk." if full else ""
        return EndiffError(f"{error.filename}: {error.strerror}" if error.filename else error.strerror, advice)
    return EndiffError(
        f"internal error: {type(error).__name__}: {error}",
        "Please report it, with the output of `endiff --debug ...`.",
    )
