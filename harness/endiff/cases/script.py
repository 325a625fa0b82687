"""Turn a test's RUN lines into pipelines of steps."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from endiff.cases.actions import Action, CommandReader, Vocabulary
from endiff.cases.compilers import with_llc_for_ir
from endiff.cases.lit import RunLine, Settings
from endiff.cases.model import Kind, Step
from endiff.cases.shell import Pipeline, ShellCommand, Unsupported, pipelines
from endiff.cases.shell_state import CHANGE_STATE


@dataclass(frozen=True, eq=False)
class Unit:
    """One pipeline of the script."""

    run: RunLine
    number: int  # among those of its line
    commands: Sequence[ShellCommand]  # as they go into an id
    actions: tuple[Action, ...]
    conditional: bool = False  # its line has `||`, so whether it runs depends on those before it there

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(action.step for action in self.actions)


def units(runs: Sequence[RunLine], path: Path, vocabulary: Vocabulary, settings: Settings) -> Iterator[Unit]:
    reader = CommandReader(path, vocabulary, settings)
    for number_of_line, run in enumerate(runs):
        try:
            found = pipelines(run.text)
            spaced = found if run.spaced == run.text else pipelines(run.spaced)
        except Unsupported as reason:
            step = Step("", (), Kind.LOWER, unavailable=str(reason))
            yield Unit(run, 0, (), (Action(step, writes=(".",) if re.search("%[/{]?[tT]", run.text) else ()),))
            continue
        conditional = any(pipeline.joint == "||" for pipeline in found)
        if not conditional and "clang" not in vocabulary.tools:
            found, spaced = (list(with_llc_for_ir(each, number_of_line)) for each in (found, spaced))
        for number, pipeline in enumerate(found):
            later = {each.joint for each in found[number + 1 :]}
            if actions := _actions(reader, pipeline, later, conditional, settings.pipefail):
                named = spaced if len(spaced) == len(found) else found
                yield Unit(run, number, named[number].commands, actions, conditional)


def _actions(
    reader: CommandReader, pipeline: Pipeline, later: set[str], conditional: bool, pipefail: bool
) -> tuple[Action, ...]:
    """`later` holds the operators that follow in the line."""
    commands = _without_cat(pipeline.commands)
    if commands[0].words[0] in CHANGE_STATE:
        reader.change_state(commands[0])
        return ()
    made = []
    for at, command in enumerate(commands):
        action = reader.action(command, piped=at > 0)
        is_hidden = not pipefail and at + 1 < len(commands)
        step = replace(action.step, may_fail=bool(later & {"||", ";"}) or is_hidden, may_crash="||" in later)
        if conditional:
            step = replace(step, joint="|" if at else pipeline.joint)
        made.append(replace(action, step=step))
    return tuple(made)


def _without_cat(commands: list[ShellCommand]) -> list[ShellCommand]:
    """`cat FILE | tool` is `tool < FILE`."""
    cat, *rest = commands
    if not rest or cat.words[0] != "cat" or len(cat.words) != 2 or cat.redirections or cat.globs:
        return commands
    return [replace(rest[0], redirections=[("<", cat.words[1]), *rest[0].redirections]), *rest[1:]]
