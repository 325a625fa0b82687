"""A case is one input and one pipeline of steps."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from endiff.cases.conditions import Standing
from endiff.cases.directives import Directives
from endiff.values.document import Format

PIPE = "|"  # the name under which a step's standard output waits for the next step
SOURCE = "%s"  # the name of the case's own file among the scratch files
TEMPORARY = "t.tmp"  # what `%t` stands for
DISCARD = "/dev/null"
FILECHECK = "FileCheck"
NO_SUCH_COMMAND = "has no such command on this host"  # `%if` gives the command to other hosts only


class Kind(StrEnum):
    """What a step does to constants. The value names the stage in reports."""

    PRINT = "parsing or printing"
    LOWER = "lowering"
    TRANSLATE = "translation"
    COMPILE = "code generation"
    LINK = "linking"
    RUN = "execution"
    PREPARE = "preparation"  # a command that endiff does itself, or a check


@dataclass(frozen=True)
class Step:
    tool: str
    args: tuple[str, ...]
    kind: Kind
    stdin: str | None = None  # a scratch file, PIPE, SOURCE, or an absolute path
    stdout: str = PIPE  # where its standard output goes: a scratch file, PIPE or DISCARD
    output: str = PIPE  # where its result is: the same, or the file that `-o` names
    format: Format = "mlir"  # of its result, as far as the command tells
    merge_stderr: bool = False
    must_fail: bool = False  # `not`
    must_crash: bool = False  # `not --crash`
    may_fail: bool = False  # a later `||` or `;` makes up for its failure
    may_crash: bool = False  # a later `||` does so for a signal too
    env: tuple[tuple[str, str], ...] = ()  # from `env` and `export`
    cwd: str = "."  # its working folder, inside the scratch folder
    folders: tuple[str, ...] = ()  # that the test has made in the scratch folder by now
    stderr: str = DISCARD  # where its diagnostics go, unless merged. They are judged wherever that is.
    appends: frozenset[str] = frozenset()  # the files among those two that `>>` names
    globs: frozenset[str] = frozenset()  # arguments that are patterns for scratch files
    joint: str = ""  # in a line with `||`: the operator before it, which decides whether it runs
    unavailable: str = ""  # why endiff cannot run it

    @property
    def is_tool(self) -> bool:
        return self.kind is not Kind.PREPARE

    @property
    def writes_bitcode(self) -> bool:
        return self.tool == "llvm-as" or (self.tool == "opt" and not self.flags & {"S", "disable-output"})

    @cached_property
    def flags(self) -> frozenset[str]:
        return frozenset(flag_name(arg) for arg in self.args if arg.startswith("-"))

    @property
    def splits(self) -> bool:
        return "split-input-file" in self.flags

    @property
    def may_reject(self) -> bool:
        """Whether the case expects errors from this step, so that output can rightly be missing."""
        return self.must_fail or self.must_crash or self.may_fail or "verify-diagnostics" in self.flags

    def succeeds(self, status: int) -> bool:
        """Whether lit takes this status, which is negative for a signal, for success."""
        if self.must_crash:
            return status < 0
        return status > 0 if self.must_fail else status == 0

    def ends_as_expected(self, status: int) -> bool:
        return self.succeeds(status) or (self.may_crash if status < 0 else self.may_fail)

    def __str__(self) -> str:
        words = ["env", *(f"{name}={value}" for name, value in self.env)] if self.env else []
        if self.must_fail:
            words.append("not")
        return shlex.join((*words, self.tool, *self.args))


def flag_name(arg: str) -> str:
    return arg.lstrip("-").partition("=")[0]


@dataclass(frozen=True)
class HostCommands:
    """A case's commands on one host, where `%if` or lit's configuration gives hosts different ones."""

    steps: tuple[Step, ...]
    script: tuple[Step, ...]


class Origin:
    """Where a case came from. This is a test's own; each mode has a subclass for the cases that it adds."""

    mode = ""  # the row of check/modes.py that checks the case
    is_made_up = False  # endiff wrote its input, so a refusal by the little-endian host is no fault
    compares_targets = False  # its cells are the targets of one program, the native target among them

    def text(self) -> bytes | None:
        """What `%s` holds, if not the file."""
        return None

    def describe(self, commands: str) -> str:
        return commands

    def cell_fields(self) -> dict[str, Any]:
        """What the case's cells say of it in a report."""
        return {}

    def lift_new_skips(self, before: Sequence["Origin"]) -> "Origin":
        """For the gate. Itself, unless the test can skip itself in a way that none of the base's could."""
        return self


OWN = Origin()


@dataclass(frozen=True, eq=False)
class Case:
    name: str  # the path as given
    path: Path
    key: str  # the path in ids: from the project's root, however it was given
    pipeline: str  # tells the cases of one file apart; it depends on the commands, never on their line
    steps: tuple[Step, ...] = ()
    line: int = 1
    directives: Directives = field(default_factory=Directives)
    skip: str = ""  # why endiff cannot run it
    invalid: str = ""  # why the file is bad input
    written: str = ""  # its commands, as the file has them
    script: tuple[Step, ...] = ()  # what lit runs for it: the steps just as written, and the checks of their results
    by_host: Mapping[str, HostCommands] = field(default_factory=dict)
    absent: Mapping[str, str] = field(default_factory=dict)  # the hosts on which its commands cannot run, with why
    standings: Mapping[str, Standing] = field(default_factory=dict)  # by host, where it has conditions
    marker: str = ""  # the directive that keeps it from big-endian hosts alone
    marker_lifted: bool = False
    exchanges_bitcode: bool = False
    may_be_invalid: bool = False  # endiff added it for input in which the test expects an error
    other_checks: tuple["Case", ...] = ()  # the file's other cases under which lit could see a fault of this one
    origin: Origin = OWN
    carried: Path | None = None  # the file that has its text, where the test was carried over to an older LLVM
    is_executed: bool = False  # its program is a case too
    neighbours: tuple[str, ...] = ()  # the files that its text names, from its folder; they go where `%s` goes

    @property
    def neighbour_paths(self) -> dict[str, Path]:
        return {name: self.path.parent / name for name in self.neighbours}

    @property
    def text_path(self) -> Path:
        return self.carried or self.path

    def on(self, writer: str, reader: str) -> "Case":
        """The case with the commands that these hosts get."""
        if not self.by_host:
            return self
        own = HostCommands(self.steps, self.script)
        first, second = (self.by_host.get(host, own) for host in (writer, reader))
        early, late = (replace(self, steps=each.steps, script=each.script, by_host={}) for each in (first, second))
        return replace(late, steps=early.steps[: early.writer_steps] + late.steps[late.writer_steps :])

    def with_steps(self, steps: Sequence[Step]) -> "Case":
        """The same input under other commands, of which lit knows nothing."""
        return replace(self, steps=tuple(steps), script=(), by_host={})

    @cached_property
    def writer_steps(self) -> int:
        """How many steps run on the writer, where one writes a binary for a later one to read; else 0."""
        tools = [(at, step) for at, step in enumerate(self.steps, 1) if step.is_tool and not step.unavailable]
        for at, step in tools[:-1]:
            if step.format in ("bytecode", "spirv") or (self.exchanges_bitcode and step.writes_bitcode):
                return at
        return 0

    @property
    def run_line(self) -> str:
        """The commands as people read them, with `%s` and `%t` for the files."""
        source = scratch_name(self.path)
        words: list[str] = []
        for step in self.steps:
            if words:
                words.append(step.joint or ("|" if step.stdin == PIPE else "&&"))
            words += ("%s" if word == source else word for word in str(step).split(" "))
            if step.stdin not in (None, PIPE):
                words.append(f"< {step.stdin}")
            if step.stdout != PIPE:
                words.append(f"> {step.stdout}")
        line = " ".join(words).replace(TEMPORARY, "%t").replace(f"{self.text_path.parent}/", "%S/") or self.written
        return self.origin.describe(line)

    @property
    def reads_source(self) -> bool:
        return bool(self.steps) and (self.steps[0].stdin == SOURCE or scratch_name(self.path) in self.steps[0].args)


def scratch_name(path: Path) -> str:
    """The name of a fixture's clean copy, which is what `%s` stands for. No tool can take it for an option."""
    return path.name if path.name[0].isalnum() else f"_{path.name}"
