"""Which functions `--execute` runs. Each is a case of its own, beside the one that the test has."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from endiff.cases.files import read_source, source_format
from endiff.cases.model import OWN, Case, Kind, Step, flag_name
from endiff.cases.probes import HEX
from endiff.cases.shell import Unsupported
from endiff.errors import unknown_name
from endiff.execute.buffers import buffer_type, value_type
from endiff.execute.functions import Function, functions_in
from endiff.execute.origin import Entry

MAIN = "main"

_PROBES = (HEX, "import-export")  # of a file with no RUN line, one probe is enough
_ENTRY_FLAGS = ("e", "entry-point", "entry-function")
_SPLIT_MARKER = "// -----"


def with_programs(cases: Sequence[Case], execute: bool) -> list[Case]:
    """`execute` is the run's setting. A file's own takes its place."""
    read = cache(_text_of)
    found: list[Case] = []
    for case in cases:
        is_asked = execute if case.directives.execute is None else case.directives.execute
        programs = list(_programs(case, *read(case.text_path))) if is_asked and _may_have_program(case) else []
        found += (replace(case, is_executed=True), *programs) if programs else (case,)
    return found


def as_directives(entry: Entry) -> dict[str, object]:
    """What makes a file execute this entry, with no option."""
    return {"execute": True, "entry": (entry.name,)}


def part_of(source: bytes, entry: Entry) -> bytes:
    """The part of a split file that has the entry, on the lines that it has there."""
    if entry.lines is None:
        return source
    first, last = entry.lines
    return b"\n" * first + b"\n".join(source.split(b"\n")[first:last]) + b"\n"


def _text_of(path: Path) -> tuple[str, bool]:
    """The source, and whether it is LLVM IR."""
    source = read_source(path)
    format = source_format(path, source)
    return source.decode(errors="replace") if format in ("mlir", "llvm") else "", format == "llvm"


def _may_have_program(case: Case) -> bool:
    """A variant's made-up constant could be an index out of bounds, and a test's C driver knows its own target."""
    run = case.directives.run
    if case.skip or case.invalid or case.origin is not OWN or (run and run.driver):
        return False
    if not case.written:
        return case.pipeline in _PROBES
    tools = [step for step in case.steps if step.is_tool]
    if any(step.kind is Kind.LINK for step in tools):  # its own C driver runs it on each host
        return False
    if not case.script or not tools or any(step.must_fail or step.must_crash for step in tools):
        return False
    return any(step.kind is Kind.RUN or step.format in ("mlir", "llvm") for step in tools)


def _programs(case: Case, text: str, is_llvm_ir: bool) -> Iterator[Case]:
    parts = [(lines, functions_in(part, is_llvm_ir)) for lines, part in _parts(case, text)]
    defined = {function.name for _, functions in parts for function in functions}
    named = case.directives.entry or _implied(case)
    if missing := [name for name in named if name not in defined]:
        if case.directives.entry:
            problem = unknown_name("function", missing[0], defined)
            yield replace(_program(case, Entry(missing[0]), missing[0]), invalid=f"{case.name}: entry: {problem}")
        else:  # a pass may make it, or the runner reads another file
            yield _program(case, Entry(missing[0]), missing[0])
        return
    seen: Counter[str] = Counter()
    for lines, functions in parts:
        for function in _chosen(functions, named):
            seen[function.name] += 1
            label = function.name if seen[function.name] == 1 else f"{function.name}-{seen[function.name]}"
            entry = Entry(function.name, function.line, function.arguments, function.results, lines)
            yield _program(case, entry, label)


def _program(case: Case, entry: Entry, label: str) -> Case:
    """lit never runs it, so it has no script."""
    pipeline = f"{case.pipeline}-execute" + ("" if label == MAIN else f"-{label}")
    return replace(case, pipeline=pipeline, origin=entry, script=())


def _parts(case: Case, text: str) -> Iterator[tuple[tuple[int, int] | None, str]]:
    """Each module that is meant to be valid, with its lines if there are several."""
    flags = [arg for step in case.steps for arg in step.args if flag_name(arg) == "split-input-file"]
    marker = (flags[0].partition("=")[2] or _SPLIT_MARKER) if flags else ""
    lines = text.split("\n") if marker else []
    cuts = [at for at, line in enumerate(lines) if line.strip().startswith(marker)]
    if not cuts:
        yield None, text
        return
    for first, last in zip((0, *(cut + 1 for cut in cuts)), (*cuts, len(lines)), strict=True):
        part = "\n" * first + "\n".join(lines[first:last])
        if "expected-error" not in part:
            yield (first, last), part


def _implied(case: Case) -> tuple[str, ...]:
    """The function that the case runs already."""
    if case.directives.run:
        return (case.directives.run.entry,)
    return tuple(_entry_of_runner(step) for step in case.steps if step.kind is Kind.RUN)[:1]


def _entry_of_runner(step: Step) -> str:
    for arg, following in zip(step.args, (*step.args[1:], ""), strict=False):
        if arg.startswith("-") and flag_name(arg) in _ENTRY_FLAGS:
            return arg.partition("=")[2] or following
    return MAIN


def _chosen(functions: Sequence[Function], named: Sequence[str]) -> list[Function]:
    if named or any(function.name == MAIN for function in functions):
        return [function for function in functions if function.name in (named or (MAIN,))]
    return [each for each in functions if each.is_public and not each.is_called and _is_worth_running(each)]


def _is_worth_running(function: Function) -> bool:
    """Whether endiff can make up its arguments, and it can give something."""
    try:
        buffers = [_is_buffer(each) for each in (*(function.arguments or ()), *function.results)]
    except Unsupported:
        return False
    return bool(function.results) or function.may_print or any(buffers)


def _is_buffer(spelling: str) -> bool:
    if buffer_type(spelling):
        return True
    if not re.match(r"!llvm\.(?:struct|array)<", spelling):
        value_type(spelling, "i64")
    return False
