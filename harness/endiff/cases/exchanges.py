"""The cases that endiff adds to a test's own, to part a round trip into a writer and a reader.

A round trip inside one process hides a fault of the writer that the reader undoes.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from endiff.cases.directives import Directives
from endiff.cases.expected_errors import expects_error, verifies_diagnostics
from endiff.cases.flags import Role, has_role
from endiff.cases.model import NO_SUCH_COMMAND, PIPE, SOURCE, TEMPORARY, Case, Kind, Step, flag_name, scratch_name
from endiff.cases.steps import make_step

_SPLIT_MARKER = "// -----"
_CONTENT = re.compile(rb"^[ \t]*[^/\s]", re.MULTILINE)


def exchanges(case: Case, source: bytes) -> Iterator[Case]:
    if case.skip or case.invalid:
        return
    name = f"{case.pipeline}-exchange"
    of_bitcode = replace(case, pipeline=name, exchanges_bitcode=True, script=(), other_checks=())
    if of_bitcode.writer_steps and not case.writer_steps:
        commands = {host: replace(own, script=()) for host, own in case.by_host.items()}
        yield replace(of_bitcode, by_host=commands)
    stated = case.directives
    kept = Directives(hosts=stated.hosts, min_mlir=stated.min_mlir, blob_order=stated.blob_order)
    # Where `%if` gives hosts different commands, every host writes and reads under each.
    absent = {host: reason for host, reason in case.absent.items() if reason != NO_SUCH_COMMAND}
    blank = replace(case.with_steps(()), directives=kept, absent=absent, other_checks=())
    for number, steps in enumerate(_round_trips(case)):
        own_name = f"{name}-{chr(ord('a') + number)}" if number else name
        yield from _part_round_trip(replace(blank, pipeline=own_name), steps, source)


def _round_trips(case: Case) -> list[tuple[Step, ...]]:
    """The steps up to each round trip, on any host."""
    commands = (case.steps, *(own.steps for own in case.by_host.values()))
    found = (steps[: at + 1] for steps in commands for at, step in enumerate(steps) if _halves(step))
    return list(dict.fromkeys(found))


def _halves(step: Step) -> tuple[list[str], list[str]] | None:
    """The flags of the writer and of the reader, if the step is a round trip."""
    if step.unavailable or step.must_fail or step.must_crash or not step.is_tool:
        return None
    common = [arg for arg in step.args if arg.startswith("-") and has_role(flag_name(arg), Role.NEEDED_TO_READ)]
    if "test-spirv-roundtrip" in step.flags or {"serialize-spirv", "deserialize-spirv"} <= step.flags:
        return [*common, "--serialize-spirv"], [*common, "--deserialize-spirv"]
    if "verify-roundtrip" in step.flags:
        return [*common, "--emit-bytecode"], common
    return None


def _part_round_trip(blank: Case, steps: tuple[Step, ...], source: bytes) -> Iterator[Case]:
    """The last of the steps is the round trip."""
    *earlier, step = steps
    flags, name = _halves(step), scratch_name(blank.path)
    assert flags

    def half(*args: str, stdin: str | None) -> Step:
        return replace(make_step(step.tool, *args, stdin=stdin), env=step.env, cwd=step.cwd, folders=step.folders)

    def case_of(suffix: str, text: bytes, *writing: Step) -> Case:
        may_be_invalid = verifies_diagnostics(steps) and expects_error(text)
        own = (*writing, half(*flags[1], stdin=PIPE))
        return replace(blank, pipeline=blank.pipeline + suffix, steps=own, may_be_invalid=may_be_invalid)

    after_flags = zip(("", *step.args), step.args, strict=False)
    inputs = [arg for before, arg in after_flags if before != "-o" and arg.startswith((name, "/", TEMPORARY))]
    if not step.splits and (inputs or step.stdin):
        yield case_of("", source, *earlier, half(*flags[0], *inputs[:1], stdin=step.stdin))
    elif step.splits and (before := _steps_for_one_part(steps, name)) is not None:
        # Binaries cannot be split, so each part goes through on its own.
        marker = next(arg for arg in step.args if flag_name(arg) == "split-input-file").partition("=")[2]
        for number, first, last, text in _parts(source, (marker or _SPLIT_MARKER).encode(errors="replace")):
            cut = Step("sed", ("-n", f"{first},{last}p", name), Kind.PREPARE, format="text")
            yield case_of(f"-{number}", text, cut, *before, half(*flags[0], stdin=PIPE))
    else:
        yield replace(blank, steps=steps, skip="has a round trip whose input endiff cannot give to a writer alone")


def _steps_for_one_part(steps: tuple[Step, ...], name: str) -> tuple[Step, ...] | None:
    """What must run between cutting a part out of the file and the last step; None unless that is one pipe."""
    for at in reversed(range(len(steps))):
        step, names = steps[at], {name, *_find_copies(steps[:at], name)}
        if names.intersection(step.args) or step.stdin in (SOURCE, *names):
            fed = replace(step, args=tuple(arg for arg in step.args if arg not in names), stdin=PIPE)
            return (fed, *steps[at + 1 :])[:-1]
        if step.stdin != PIPE:
            break
    return None


def _find_copies(steps: tuple[Step, ...], name: str) -> set[str]:
    """The scratch files that are the fixture, and that no step has touched since."""
    copies: set[str] = set()
    for step in steps:
        named = (*step.args, step.stdout, step.stderr, step.output)
        copies = {copy for copy in copies if not any(copy in word for word in named)}
        if step.tool == "cp" and len(step.args) == 2 and step.args[0] == name:
            copies.add(step.args[1])
        elif step.tool == "cat" and step.args == (name,) and step.stdout not in (PIPE, *step.appends):
            copies.add(step.stdout)
    return copies


def _parts(source: bytes, marker: bytes) -> Iterator[tuple[int, int, int, bytes]]:
    """The number, first line, last line and text of each part that has more than comments."""
    lines = source.split(b"\n")
    cuts = [0, *(number for number, line in enumerate(lines, 1) if line.strip().startswith(marker)), len(lines) + 1]
    for number, (before, after) in enumerate(pairwise(cuts), 1):
        text = b"\n".join(lines[before : after - 1])
        if _CONTENT.search(text):
            yield number, before + 1, after - 1, text
