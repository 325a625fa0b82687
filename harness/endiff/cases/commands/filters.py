"""The text filters, such as sed and grep. They are this machine's real programs, as under lit.

A program gets a command line that is put together anew from the options that endiff knows, so it cannot read an
argument in another way than endiff did. None of those options writes a file or starts a program, but for `sed -i`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from endiff.cases.commands.call import parse_options
from endiff.cases.paths import SCRATCH
from endiff.cases.shell import Unsupported
from endiff.errors import ToolchainError
from endiff.launch.local import LocalLauncher
from endiff.launch.system import run_job

SANDBOX = "--sandbox"  # sed then has no `e`, `r` or `w`. It must come before the script.

# As `parse_options` takes them. A command with another option is skipped, which is part of its case's id.
FILTERS = {
    "cmp": "s",
    "diff": "ubw strip-trailing-cr",
    "grep": "EFGacinoqsvwxhe:m:A:B:C:",
    "head": "n:c:",
    "printf": None,
    "sed": "nErie: quiet silent regexp-extended in-place expression=",
    "sort": "nru",
    "tail": "n:c:",
    "tr": "d",
    "uniq": "cdu",
    "wc": "lwc",
}

_SCRIPT = ("-e", "--expression")
_IN_PLACE = ("-i", "--in-place")


@dataclass(frozen=True)
class FilterCall:
    args: tuple[str, ...]
    options: tuple[str, ...] = ()  # the start of `args`, with the script or pattern
    reads: Sequence[str] = ()  # the files among its operands
    writes: Sequence[str] = ()


def plan_filter(name: str, args: Sequence[str]) -> FilterCall:
    """Raises Unsupported for an option that is not in the table."""
    known = FILTERS[name]
    if known is None:
        return FilterCall(tuple(args))
    if name in ("head", "tail") and args and re.fullmatch(r"-[0-9]+", args[0]):
        args = ("-n", args[0][1:], *args[1:])
    options, operands = parse_options(name, args, known)
    if name in ("grep", "sed") and operands and not any(option in _SCRIPT for option, _ in options):
        options.append(("-e", operands.pop(0)))
    words = [SANDBOX] if name == "sed" else []
    if name == "diff" and ("-u", "") not in options:
        words.append("-c")  # the form that lit's own diff prints
    for option, value in options:
        takes_value = option == "--expression" or (len(option) == 2 and f"{option[1]}:" in known)
        words += [option, value] if takes_value else [option]
    files = [] if name == "tr" else operands
    edits = name == "sed" and any(option in _IN_PLACE for option, _ in options)
    return FilterCall((*words, "--", *operands), tuple(words), files, files if edits else ())


def require_sandboxed(name: str, call: FilterCall) -> None:
    """Raises Unsupported for a sed script that would not get past the sandbox."""
    if name == "sed" and (refusal := _ask_sandbox(tuple(word.replace(SCRATCH, "") for word in call.options))):
        raise Unsupported(refusal)


def explain_refusal(said: str) -> str:
    """Why sed's message means that the command did not run as under lit; empty if it does not mean that."""
    if "disabled in sandbox mode" in said:
        return "uses sed's e, r or w, which a fixture may not"
    lacks_sandbox = re.search(r"option.*sandbox|illegal option", said)
    return f"needs GNU sed: this machine's has no {SANDBOX}" if lacks_sandbox else ""


@lru_cache(maxsize=256)
def _ask_sandbox(options: tuple[str, ...]) -> str:
    """sed reads its whole script before any input, and here it gets none."""
    try:
        with LocalLauncher() as launcher:
            return explain_refusal("\n".join(run_job(launcher, ["sed", *options]).lines))
    except ToolchainError:  # the step says so when it runs
        return ""
