"""Take a step's command apart into its passes, and write steps as commands again."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from endiff.cases.flags import Role, has_role
from endiff.cases.model import PIPE, SOURCE, Step, flag_name
from endiff.cases.steps import make_step

_PIPELINE_TOKEN = re.compile(r"\s*(?:([-\w.]+)\s*(\()?|[,)])")
_OPTIONS_MARK = re.compile(r"""[{}]|"[^"]*"|'[^']*'""")
_PLAIN_WORD = re.compile(r"[-\w@+=:,./%]+|%\{[-\w]+\}")


@dataclass(frozen=True)
class Pass:
    text: str  # a flag, or an entry of --pass-pipeline
    anchors: tuple[tuple[int, str], ...] = ()  # the operations that it is nested in, each with its place in the text

    def __str__(self) -> str:
        return self.text if len(self.anchors) < 2 else f"{self.text} on {self.anchors[-1][1]}"


def passes_of(step: Step) -> list[Pass]:
    """Empty where the step is not an opt tool."""
    found: list[Pass] = []
    for arg in _join_pipeline_flags(step.args) if step.tool.endswith("-opt") else ():
        if flag_name(arg) == "pass-pipeline":
            found += _entries(arg.partition("=")[2])
        elif _is_pass(arg):
            found.append(Pass(arg))
    return found


def with_passes(step: Step, passes: Sequence[Pass], *more: str) -> Step:
    args = [arg for arg in _join_pipeline_flags(step.args) if not _is_pass(arg)]
    args += (each.text for each in passes if not each.anchors)
    if nested := [each for each in passes if each.anchors]:
        args.append(f"--pass-pipeline={_pipeline(nested, 0)}")
    return with_args(step, (*args, *more))


def with_args(step: Step, args: Sequence[str]) -> Step:
    made = make_step(step.tool, *args)
    return replace(step, args=made.args, kind=made.kind, format=made.format)


def _is_pass(arg: str) -> bool:
    return arg.startswith("-") and not has_role(flag_name(arg), Role.CHANGES_NOTHING)


def _join_pipeline_flags(args: Iterable[str]) -> Iterator[str]:
    rest = iter(args)
    for arg in rest:
        name = arg.lstrip("-") if arg.startswith("-") else ""
        yield f"--pass-pipeline={next(rest, '')}" if name in ("pass-pipeline", "p") else arg


def _entries(pipeline: str) -> Iterator[Pass]:
    anchors: list[tuple[int, str]] = []
    at = 0
    while match := _PIPELINE_TOKEN.match(pipeline, at):
        at = match.end()
        if match[2]:
            anchors.append((at, match[1]))
        elif match[1]:
            at = _end_of_options(pipeline, at)
            yield Pass(pipeline[match.start(1) : at].strip(), tuple(anchors))
        elif match[0].endswith(")"):
            del anchors[-1:]


def _end_of_options(pipeline: str, start: int) -> int:
    depth = 0
    for mark in _OPTIONS_MARK.finditer(pipeline, start) if pipeline.startswith("{", start) else ():
        depth += (mark[0] == "{") - (mark[0] == "}")
        if not depth:
            return mark.end()
    return start


def _pipeline(passes: Sequence[Pass], depth: int) -> str:
    parts = []
    for anchor, group in groupby(passes, lambda each: each.anchors[depth : depth + 1]):
        if anchor:
            parts.append(f"{anchor[0][1]}({_pipeline(list(group), depth + 1)})")
        else:
            parts += [each.text for each in group]
    return ",".join(parts)


def _as_run_line_has_it(step: Step, command: Sequence[str]) -> list[str]:
    expecting = ["not", "--crash"] if step.must_crash else ["not"] if step.must_fail else []
    settings = [shlex.quote(f"{name}={value}") for name, value in step.env]
    return [*expecting, *(["env", *settings] if settings else []), *command]


def commands(
    steps: Sequence[Step], source: str, start: Callable[[Step, Sequence[str]], list[str]] = _as_run_line_has_it
) -> list[list[list[str]]]:
    """Pipelines of commands of quoted words. `source` is the file's name in the steps.

    `start` is given each step and its words, and adds what must stand before them.
    """
    pipelines: list[list[list[str]]] = []
    for step in steps:
        words = [step.tool, *(_word(arg, source) for arg in step.args)]
        if step.stdin and step.stdin != PIPE:
            words += ["<", _word(step.stdin, source)]
        if step.stdout != PIPE:
            words += [">>" if step.stdout in step.appends else ">", _word(step.stdout, source)]
        if step.merge_stderr:
            words.append("2>&1")
        if step.stdin != PIPE or not pipelines:
            pipelines.append([])
        pipelines[-1].append(start(step, words))
    return pipelines


def _word(text: str, source: str) -> str:
    text = "%s" if text in (source, SOURCE) else re.sub(r"(^|=)t\.tmp", r"\1%t", text)
    name, equals, value = text.partition("=") if re.match(r"-[-\w]+=", text) else ("", "", text)
    return name + equals + (value if _PLAIN_WORD.fullmatch(value) else shlex.quote(value))
