"""What cases read outside their scratch folders."""

from collections.abc import Iterable
from pathlib import Path

from endiff.cases.model import DISCARD, Case, HostCommands, Step
from endiff.run.jobs import paths_in


def folders_read(cases: Iterable[Case]) -> set[Path]:
    return {path if path.is_dir() else path.parent for path in files_read(cases)} - {Path("/"), Path("/dev")}


def files_read(cases: Iterable[Case]) -> set[Path]:
    """The files and folders that cases name by their path."""
    paths: set[Path] = set()
    for case in cases:
        commands = (HostCommands(case.steps, case.script), *case.by_host.values())
        steps = {step for each in commands for step in (*each.steps, *each.script)}
        words = [word for step in steps for word in _words(step) if "/" in word]
        for word in words:
            paths.update(paths_in(word))
        paths.update(case.neighbour_paths.values())
        if case.directives.run and case.directives.run.driver:
            paths.add(case.directives.run.driver)
    return {path for path in paths if path.exists()} - {Path("/"), Path(DISCARD)}


def _words(step: Step) -> tuple[str, ...]:
    return () if step.unavailable else (*step.args, *(value for _, value in step.env), step.stdin or "")
