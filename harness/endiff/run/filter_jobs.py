"""Start this machine's sed, grep and other text filters, within limits."""

import shutil
from functools import cache
from pathlib import Path

from endiff import limits
from endiff.cases.commands.filters import explain_refusal
from endiff.cases.shell import Unsupported
from endiff.digests import file_digest
from endiff.errors import ToolchainError
from endiff.launch.command import Launcher, Program
from endiff.launch.limits import BLOCK
from endiff.run.jobs import Result

SECONDS = 20  # that one filter may take

# One line of sed can loop, and double its text each time.
_LIMITED = f'{{ ulimit -f {limits.FILE_BYTES // BLOCK}; ulimit -v {2 * limits.FILE_BYTES >> 10}; }} 2>&-; exec "$@"'


def filter_program(name: str, launcher: Launcher) -> Program:
    path, digest = _find(name)
    return Program(("/bin/sh", "-c", _LIMITED, name, path), launcher, digest)


def require_ran(name: str, result: Result) -> None:
    """Raises Unsupported where the status is endiff's doing, and so must not count as the command's own."""
    if result.stopped == "time-out":
        raise Unsupported(f"has a {name} command that takes more than {SECONDS} seconds")
    said = (result.stderr if result.stderr.size else result.stdout).head() if result.status else b""
    complaint = said.decode(errors="replace").partition(f"{name}: ")[2].partition("\n")[0]
    if result.stopped or "memory exhausted" in complaint or "couldn't re-allocate memory" in complaint:
        raise Unsupported(f"has a {name} command whose output is too large")
    if name == "sed" and (refusal := explain_refusal(complaint)):
        raise Unsupported(refusal)


@cache
def _find(name: str) -> tuple[str, str]:
    path = shutil.which(name)
    if not path:
        raise ToolchainError(f"a RUN line needs {name}, which is not on the PATH", "Install GNU's.")
    return str(Path(path).absolute()), file_digest(Path(path))
