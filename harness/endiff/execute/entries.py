"""The cases that `--execute` adds: one for each function, beside the one that the test has."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from endiff.cases.expected_errors import expects_error, verifies_diagnostics
from endiff.cases.files import read_source, source_format
from endiff.cases.model import OWN, Case, Kind, Step, flag_name
from endiff.cases.probes import HEX
from endiff.errors import unknown_name
from endiff.execute.entry_functions import MAIN, Chosen, choose_functions
from endiff.execute.functions import functions_in
from endiff.execute.origin import Entry

_PROBES = (HEX, "import-export")  # of a file with no RUN line, one probe is enough
_ENTRY_FLAGS = ("e", "entry-point", "entry-function")
_SPLIT_MARKER = "// -----"
_INVALID = "its part of the file expects an error"


def with_programs(cases: Sequence[Case], execute: bool) -> list[Case]:
    """`execute` is the run's setting. A function that is asked for and cannot be run is a case that says why."""
    read = cache(_text_of)
    found: list[Case] = []
    for case in cases:
        is_asked = execute or case.directives.execute
        programs = list(_programs(case, *read(case.text_path))) if is_asked and _may_have_program(case) else []
        found += (
            (replace(case, is_executed=any(not each.skip for each in programs)), *programs) if programs else (case,)
        )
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
    return bool(case.script and tools) and not any(step.kind is Kind.LINK for step in tools)


def _obstacle_of_case(case: Case) -> str:
    tools = [step for step in case.steps if step.is_tool]
    if case.directives.execute is False:
        return "the file says `execute: false`"
    if any(step.must_fail or step.must_crash for step in tools):
        return "the test expects a tool to fail"
    if not any(step.kind is Kind.RUN or step.tool == "llc" or step.format in ("mlir", "llvm") for step in tools):
        return "the pipeline gives neither MLIR nor LLVM IR"
    return ""


def _programs(case: Case, text: str, is_llvm_ir: bool) -> Iterator[Case]:
    parts = [(lines, part, functions_in(part, is_llvm_ir)) for lines, part in _parts(case, text)]
    defined = {function.name for _, _, functions in parts for function in functions}
    named, obstacle = case.directives.entry or _find_implied_entry(case), _obstacle_of_case(case)
    if missing := [name for name in named if name not in defined]:
        program = _program(case, Entry(missing[0]), missing[0], obstacle)
        if case.directives.entry and not obstacle:
            program = replace(program, invalid=f"{case.name}: entry: {unknown_name('function', missing[0], defined)}")
        yield program  # a pass may make it, or the runner reads another file
        return
    found = []
    for lines, part, functions in parts:
        is_invalid = lines and verifies_diagnostics(case.steps) and expects_error(part.encode())
        for each in choose_functions(functions, named):
            found.append((lines, Chosen(each.function, _INVALID, is_first=False) if is_invalid else each))
    seen: Counter[str] = Counter()
    for lines, (function, own_obstacle, _) in sorted(found, key=lambda each: not each[1].is_first):
        name = re.sub(r"[^\w$.-]", "_", function.name)
        seen[name] += 1
        label = name if seen[name] == 1 else f"{name}-{seen[name]}"
        entry = Entry(function.name, function.line, function.arguments, function.results, lines)
        yield _program(case, entry, label, obstacle or own_obstacle)


def _program(case: Case, entry: Entry, label: str, obstacle: str) -> Case:
    """lit never runs it, so it has no script."""
    pipeline = f"{case.pipeline}-execute" + ("" if label == MAIN else f"-{label}")
    return replace(
        case, pipeline=pipeline, origin=entry, script=(), skip=obstacle and f"the program was not run: {obstacle}"
    )


def _parts(case: Case, text: str) -> Iterator[tuple[tuple[int, int] | None, str]]:
    """Each module, with its lines if there are several."""
    flags = [arg for step in case.steps for arg in step.args if flag_name(arg) == "split-input-file"]
    marker = (flags[0].partition("=")[2] or _SPLIT_MARKER) if flags else ""
    lines = text.split("\n") if marker else []
    cuts = [at for at, line in enumerate(lines) if line.strip().startswith(marker)]
    if not cuts:
        yield None, text
        return
    for first, last in zip((0, *(cut + 1 for cut in cuts)), (*cuts, len(lines)), strict=True):
        yield (first, last), "\n" * first + "\n".join(lines[first:last])


def _find_implied_entry(case: Case) -> tuple[str, ...]:
    """The function that the case runs already."""
    if case.directives.run:
        return (case.directives.run.entry,)
    return tuple(_entry_of_runner(step) for step in case.steps if step.kind is Kind.RUN)[:1]


def _entry_of_runner(step: Step) -> str:
    for arg, following in zip(step.args, (*step.args[1:], ""), strict=False):
        if arg.startswith("-") and flag_name(arg) in _ENTRY_FLAGS:
            return arg.partition("=")[2] or following
    return MAIN
