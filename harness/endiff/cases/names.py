"""The name of a case in ids: a word for people, and a digest of its commands.

Baselines and known-bugs files hold these names, so the rules here never change. They date from before endiff did
commands of its own. That is why a name covers only tools, and only the files that `-o` and `>` gave them.
"""

import re
from dataclasses import dataclass
from itertools import takewhile

from endiff.cases.actions import tool_of
from endiff.cases.flags import Role, has_role
from endiff.cases.model import DISCARD, FILECHECK, PIPE, flag_name
from endiff.cases.script import Unit
from endiff.cases.shell import ShellCommand
from endiff.digests import bytes_digest

CHECKERS = (FILECHECK, "count")  # a case goes up to these
MOST_STEPS = 100

_FIRST_TOOLS = ("opt", "llc")
_LATER_SYNTAX = re.compile(
    r">>|>&[^1]|%:[sSpt]|%/et|%\{[st]:(stem|basename)|regex_replacement\}|%\{fs-\w+-root|%\{readfile:|%t[a-zA-Z_]"
    r"|%if [^%]*(target=|host-byteorder)"
)


@dataclass(frozen=True)
class Name:
    text: str
    flags: tuple[str, ...] = ()
    parts: tuple[Unit, ...] = ()  # the pipelines in `text`
    has_later_tool: bool = False  # one that endiff once could not start: the case keeps the name that it had then

    def label(self, is_skipped: bool) -> str:
        """The first pass or translation, and a digest of the whole command."""
        telling = next((arg for arg in self.flags if not has_role(flag_name(arg), Role.NAMES_NO_CASE)), None)
        if is_skipped or self.has_later_tool:
            word = "run"
        elif telling is None:
            word = "print"
        elif flag_name(telling) == "pass-pipeline":
            word = next(iter(re.findall(r"[(,]\s*([-\w]+)\s*[{,)]", telling)), "passes")
        else:
            word = flag_name(telling)
        return f"{re.sub(r'[^-A-Za-z0-9]+', '-', word)[:32]}-{digest(self.text)}"


def digest(text: str) -> str:
    return bytes_digest(text.encode(errors="replace"), digits=6)


class Namer:
    """Is told the pipelines that have a tool, in order."""

    def __init__(self, declared: frozenset[str]) -> None:
        self._tools = declared.union(_FIRST_TOOLS)
        self._writers: dict[str, Name] = {}

    def is_plain(self, unit: Unit) -> bool:
        """Whether it is only declared tools, so that endiff has always run it and given it an id."""
        is_conditional = unit.conditional and any(step.may_crash or step.joint == "||" for step in unit.steps)
        is_later = _LATER_SYNTAX.search(unit.run.written or unit.run.text)
        return self._has_only_tools(unit) and not is_conditional and not is_later

    def _has_only_tools(self, unit: Unit) -> bool:
        commands = _before_checker(unit)
        if len(unit.commands) > len(unit.actions):
            commands = commands[1:]  # a `cat` that became a redirection
        return all(tool_of(each) in self._tools and "env" not in each.words[:3] for each in commands)

    def add(self, unit: Unit) -> Name:
        steps = [step for step in takewhile(lambda step: step.tool not in CHECKERS, unit.steps) if step.is_tool]
        needed: dict[Name, None] = {}
        for step in steps:
            args = [arg for before, arg in zip(("", *step.args), step.args, strict=False) if before != "-o"]
            for read in (*args, step.stdin or ""):
                if files := [file for file in self._writers if file in read]:
                    needed[self._writers[max(files, key=len)]] = None
        own = Name(_text(unit), tuple(arg for step in steps for arg in step.args if arg.startswith("-")), (unit,))
        chain = [*needed, own] if sum(len(each.parts) for each in needed) < MOST_STEPS else [own]
        name = Name(
            " && ".join(each.text for each in chain),
            tuple(flag for each in chain for flag in each.flags),
            tuple(part for each in chain for part in each.parts),
            not self._has_only_tools(unit),
        )
        if self.is_plain(unit) and not any(step.unavailable for step in steps):
            written = {file for step in steps for file in (step.stdout, step.output)} - {PIPE, DISCARD}
            self._writers |= dict.fromkeys(written, name)
        return name


def _before_checker(unit: Unit) -> list[ShellCommand]:
    return list(takewhile(lambda command: tool_of(command) not in CHECKERS, unit.commands))


def _text(unit: Unit) -> str:
    if not unit.commands:
        return unit.run.written or " ".join(unit.run.text.split())
    if unit.run.written:
        return f"{unit.run.written} #{unit.number}"
    return " | ".join(map(_spell_command, _before_checker(unit)))


def _spell_command(command: ShellCommand) -> str:
    redirections = [f"{how}{file}" for how, file in command.redirections]
    return " ".join((*command.spelling, *redirections))
