"""The program that has each source's tests, on one host."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from endiff.cases.model import Case
from endiff.errors import ToolchainError, UsageError
from endiff.launch.command import Program
from endiff.platforms import HOSTS, native
from endiff.run.engine import Engine
from endiff.toolchains.emulated_jit import fit_for_jit
from endiff.toolchains.files import capture
from endiff.unit_tests.cases import FROM_SOURCE, names_in
from endiff.unit_tests.judging import read_listing
from endiff.unit_tests.search import find_sources

_LIST = "--gtest_list_tests"


def find_programs(engine: Engine, cases: Collection[Case], host: str) -> dict[Path, Program]:
    """A source is left out if the host has no program for it."""
    scratch = engine.session.runner.scratch.folder
    tools = {case.path: case.steps[0].tool for case in cases}
    alone = [file for file, tool in tools.items() if tool == FROM_SOURCE]
    programs = dict(engine.toolbox.unit_tests(host, alone)) if alone and HOSTS[host].debian else {}
    for name in sorted(set(tools.values()) - {FROM_SOURCE}):
        if program := engine.toolbox.toolchain(host).tools.get(name):
            _require_sources(name, program, engine.config.unit_tests[name], scratch)
            programs |= {file: program for file, tool in tools.items() if tool == name}
    if host != native().name:  # a test may start a JIT
        programs = {file: fit_for_jit(program, host, scratch) for file, program in programs.items()}
    return {file: replace(program, question=_LIST) for file, program in programs.items()}


def _require_sources(name: str, program: Program, sources: Sequence[Path], scratch: Path) -> None:
    """Cases are made from the sources, so a test from any other would never run."""
    ended, text = capture(program, [_LIST], scratch)
    listed = read_listing(text)
    if ended.status or not listed:
        raise ToolchainError(f"{name} lists no tests, as a googletest program does:\n  {text.strip()[:600]}")
    for source in sources:
        for file in find_sources(source):
            names = names_in(file)
            if names is None:  # that file has a case for all tests but its plain ones
                return
            listed -= names
    if listed:
        raise UsageError(
            f"{name} has the test {min(listed)}, which none of its sources defines",
            "Add that test's file to `unit-tests:` in endiff.yaml.",
        )
