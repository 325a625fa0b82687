"""A case is one input and one pipeline of steps."""

import shlex
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from endiff.cases.directives import Directives
from endiff.values.document import Format

PIPE = "|"  # the name under which a step's standard output waits for the next step
SOURCE = "%s"  # the name of the case's own file among the scratch files
TEMPORARY = "t.tmp"  # what `%t` stands for


class Kind(StrEnum):
    """What a step does to constants. The value names the stage in reports."""

    PRINT = "parsing or printing"
    LOWER = "lowering"
    TRANSLATE = "translation"
    COMPILE = "code generation"
    LINK = "linking"
    RUN = "execution"
    PREPARE = "preparation"  # endiff's own rewriting between two tools


@dataclass(frozen=True)
class Step:
    tool: str
    args: tuple[str, ...]
    kind: Kind
    stdin: str | None = None  # a scratch file, PIPE, SOURCE, or an absolute path
    stdout: str = PIPE  # where its standard output is kept
    output: str = PIPE  # where its result is: the same, or the file that `-o` names
    format: Format = "mlir"  # of its result, as far as the command tells
    merge_stderr: bool = False
    must_fail: bool = False  # `not`
    must_crash: bool = False  # `not --crash`
    may_fail: bool = False  # a later `||` or `;` makes up for its failure
    may_crash: bool = False  # a later `||` does so for a signal too
    host_specific: bool = False  # hosts were asked for different things, by `%if` or by lit's configuration
    env: tuple[tuple[str, str], ...] = ()  # from `env` and `export`
    cwd: str = "."  # its working folder, inside the scratch folder
    folders: tuple[str, ...] = ()  # that the test has made in the scratch folder by now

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
class Conditions:
    """lit's boolean expressions, each list as its directive gives it."""

    requires: tuple[str, ...] = ()
    unsupported: tuple[str, ...] = ()
    xfail: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Case:
    name: str  # the path as given
    path: Path
    key: str  # the path in ids: from the project's root, however it was given
    pipeline: str  # tells the cases of one file apart; it depends on the commands, never on their line
    steps: tuple[Step, ...] = ()
    line: int = 1
    directives: Directives = field(default_factory=Directives)
    conditions: Conditions = field(default_factory=Conditions)
    skip: str = ""  # why endiff cannot run it
    invalid: str = ""  # why the file is bad input
    written: str = ""  # its commands, as the file has them

    @cached_property
    def writer_steps(self) -> int:
        """How many steps run on the writer, where one writes a binary for the next to read; else 0."""
        writers = (at for at, step in enumerate(self.steps[:-1], 1) if step.format in ("bytecode", "spirv"))
        return next(writers, 0)

    @property
    def run_line(self) -> str:
        """The commands as people read them, with `%s` and `%t` for the files."""
        source = scratch_name(self.path)
        words: list[str] = []
        for step in self.steps:
            if words:
                words.append("|" if step.stdin == PIPE else "&&")
            words += ("%s" if word == source else word for word in str(step).split(" "))
            if step.stdin not in (None, PIPE):
                words.append(f"< {step.stdin}")
            if step.stdout != PIPE:
                words.append(f"> {step.stdout}")
        return " ".join(words).replace(TEMPORARY, "%t").replace(f"{self.path.parent}/", "%S/") or self.written

    @property
    def reads_source(self) -> bool:
        return bool(self.steps) and (self.steps[0].stdin == SOURCE or scratch_name(self.path) in self.steps[0].args)


def scratch_name(path: Path) -> str:
    """The name of a fixture's clean copy, which is what `%s` stands for. No tool can take it for an option."""
    return path.name if path.name[0].isalnum() else f"_{path.name}"
