"""The cases that endiff adds to a test's own, to part a round trip into a writer and a reader.

A round trip inside one process hides a fault of the writer that the reader undoes.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from endiff.cases.directives import Directives
from endiff.cases.flags import Role, has_role
from endiff.cases.model import PIPE, SOURCE, TEMPORARY, Case, Kind, Step, flag_name, scratch_name
from endiff.cases.steps import make_step

_SPLIT_MARKER = "// -----"
_CONTENT = re.compile(rb"^[ \t]*[^/\s]", re.MULTILINE)


def exchanges(case: Case, source: bytes) -> Iterator[Case]:
    if case.skip or case.invalid:
        return
    of_bitcode = replace(case, pipeline=f"{case.pipeline}-exchange", exchanges_bitcode=True, script=())
    if of_bitcode.writer_steps and not case.writer_steps:
        commands = {host: replace(own, script=()) for host, own in case.by_host.items()}
        yield replace(of_bitcode, by_host=commands)
    trips = ((at, flags) for at, step in enumerate(case.steps) if (flags := _halves(step)))
    at, flags = next(trips, (0, None))
    if flags and not case.by_host:
        stated = case.directives
        kept = Directives(hosts=stated.hosts, min_mlir=stated.min_mlir, blob_order=stated.blob_order)
        for suffix, steps in _parted(case, at, flags, source):
            yield replace(case.with_steps(steps), pipeline=f"{case.pipeline}-exchange{suffix}", directives=kept)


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


def _parted(
    case: Case, at: int, flags: tuple[list[str], list[str]], source: bytes
) -> Iterator[tuple[str, tuple[Step, ...]]]:
    """The ending of each new case's name, and its steps."""
    step, name = case.steps[at], scratch_name(case.path)
    reads_source = name in step.args or step.stdin == SOURCE

    def half(*args: str, stdin: str | None) -> Step:
        return replace(make_step(step.tool, *args, stdin=stdin), env=step.env, cwd=step.cwd, folders=step.folders)

    reader = half(*flags[1], stdin=PIPE)
    if not step.splits:
        after_flags = zip(("", *step.args), step.args, strict=False)
        inputs = [arg for before, arg in after_flags if before != "-o" and arg.startswith((name, "/", TEMPORARY))]
        if (inputs or step.stdin) and not (step.may_reject and b"expected-error" in source):
            yield "", (*case.steps[:at], half(*flags[0], *inputs[:1], stdin=step.stdin), reader)
    elif reads_source:  # binaries cannot be split, so each part goes through on its own
        marker = next(arg for arg in step.args if flag_name(arg) == "split-input-file").partition("=")[2]
        for number, first, last in _parts(source, (marker or _SPLIT_MARKER).encode(errors="replace")):
            cut = Step("sed", ("-n", f"{first},{last}p", name), Kind.PREPARE, format="text")
            yield f"-{number}", (cut, half(*flags[0], stdin=PIPE), reader)


def _parts(source: bytes, marker: bytes) -> Iterator[tuple[int, int, int]]:
    """The number, first line and last line of each part that is meant to be valid."""
    lines = source.split(b"\n")
    cuts = [0, *(number for number, line in enumerate(lines, 1) if line.strip().startswith(marker)), len(lines) + 1]
    for number, (before, after) in enumerate(pairwise(cuts), 1):
        text = b"\n".join(lines[before : after - 1])
        if _CONTENT.search(text) and b"expected-error" not in text:
            yield number, before + 1, after - 1
