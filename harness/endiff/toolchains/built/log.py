"""Follow the output of a build: how far it is, and the first thing that went wrong."""

import re
from pathlib import Path

from endiff.errors import ToolchainError
from endiff.progress import ShowProgress

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_STATUS = re.compile(r"\[(\d+)/(\d+)\] ")
_ERROR = re.compile(r"\berror: |^CMake Error|undefined reference|multiple definition|: cannot find |^E: |No space left")
_AFTER_ERROR = re.compile(r"\[\d+/\d+\] |-- |ninja: |FAILED: |Call Stack|\d+ errors? generated|CMake Error")
_UNDEFINED = re.compile(r"undefined (reference|symbol)")
EXCERPT_LINES = 8
LOG = "build.log"


class LinkFailed(ToolchainError):
    """The build stopped at a symbol that no library has."""


class BuildOutput:
    def __init__(self, report: ShowProgress) -> None:
        self._report = report
        self._first: list[str] = []
        self._first_ended = False
        self._last: list[str] = []

    def __call__(self, line: str) -> None:
        line = _COLOUR.sub("", line).rstrip()
        if status := _STATUS.match(line):
            self._report(f"{status[1]} of {status[2]}", int(status[1]), int(status[2]))
        elif line.startswith("-- "):
            self._report("configuring")
        if not line:
            return
        self._last = [*self._last[-EXCERPT_LINES + 1 :], line]
        if not self._first:
            if _ERROR.search(line):
                self._first.append(line)
        elif _AFTER_ERROR.match(line) or len(self._first) == EXCERPT_LINES:
            self._first_ended = True
        elif not self._first_ended:
            self._first.append(line)

    @property
    def saw_error(self) -> bool:
        return bool(self._first)

    def failure(self, title: str, log: Path) -> ToolchainError:
        excerpt = "".join(f"\n  {line[:400]}" for line in self._first or self._last)
        kind = LinkFailed if self._first and _UNDEFINED.search(self._first[0]) else ToolchainError
        return kind(f"{title} failed:{excerpt}", f"The whole log is {log}")
