"""Ask a tool what it is: whether it starts, its LLVM version, and the byte order that it runs in."""

import re
from dataclasses import dataclass
from pathlib import Path

from endiff.errors import ToolchainError
from endiff.launch.command import Program
from endiff.platforms import Platform
from endiff.toolchains.files import capture

_NOT_STARTED = re.compile(
    r"error while loading shared libraries|version `[^']*' not found|Exec format error"
    r"|^qemu-[\w-]+: (Could not open|.*Invalid ELF image)",
    re.MULTILINE,
)
# An LLVM tool quotes the line that it cannot parse. Given its own executable, it quotes its ELF header, under
# qemu too. The file name in the message shows that the tool opened it, and not the script around the tool.
_ITSELF = "/proc/self/exe"
_QUOTED_HEADER = re.compile(rf"{_ITSELF}:1:\d+: error: [^\n]*\n\x7fELF[\x01\x02]([\x01\x02])")
# mlir-translate reads nothing until it is told what to translate to.
_WANTS_TRANSLATION = re.compile("must be specified at least once")
_ORDERS = {"\x01": "little", "\x02": "big"}


@dataclass(frozen=True)
class ToolFacts:
    version: str  # empty if the tool prints none
    proved: bool  # it was seen to run in its host's byte order


def did_not_start(status: int, diagnostics: str) -> bool:
    """Whether a process ended in its shell, its loader or qemu, before the tool had run."""
    return status in (126, 127) or (status > 0 and bool(_NOT_STARTED.search(diagnostics)))


def llvm_version(program: Program, name: str, scratch: Path) -> str:
    """The LLVM version that the tool prints; empty if it prints none."""
    ended, text = capture(program, ["--version"], scratch)
    if did_not_start(ended.status, text):
        raise ToolchainError(f"{name} does not start:\n  {text.strip()[:600]}", "Check its path and libraries.")
    found = re.search(r"LLVM version (\d+\.\d+[\w.]*)", text)
    return found[1] if found else ""


def byte_order(program: Program, scratch: Path) -> str:
    """The order of the process that reads the tool's input; empty if the tool does not show it."""
    _, text = capture(program, [_ITSELF], scratch)
    if _WANTS_TRANSLATION.search(text):
        _, text = capture(program, [_ITSELF, "--mlir-to-llvmir"], scratch)
    found = _QUOTED_HEADER.search(text)
    return _ORDERS[found[1]] if found else ""


def require_order(order: str, name: str, host: Platform) -> None:
    if order and order != host.order:
        raise ToolchainError(
            f"{name} runs {order}-endian, but {host.name} is {host.order}-endian",
            "Correct `tools:` or `images:` in endiff.yaml.",
        )


def examine_script(program: Program, name: str, host: Platform, scratch: Path) -> ToolFacts:
    """What a script starts can change while the script does not, so its answers last for one run."""
    version, order = llvm_version(program, name, scratch), byte_order(program, scratch)
    require_order(order, name, host)
    return ToolFacts(version, proved=bool(order))
