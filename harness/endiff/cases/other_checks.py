"""Which other RUN lines of a file could show lit a fault of one case."""

from collections.abc import Sequence
from dataclasses import replace

from endiff.cases.model import NO_SUCH_COMMAND, Case, Step


def link_other_checks(cases: Sequence[Case]) -> list[Case]:
    """`cases` are those of one file. A line that shares a tool's step could, and so could one that endiff skips."""
    if len(cases) < 2:
        return list(cases)
    tools = {case: _tool_steps(case) for case in cases}
    linked = []
    for case in cases:
        others = [other for other in cases if other is not case and (_is_skipped(other) or tools[case] & tools[other])]
        linked.append(replace(case, other_checks=tuple(others)) if others and case.script else case)
    return linked


def _is_skipped(case: Case) -> bool:
    """In whole or in part, on some host."""
    reasons = {case.skip, *case.absent.values(), *(step.unavailable for step in case.steps)}
    return bool(reasons - {"", NO_SUCH_COMMAND})


def _tool_steps(case: Case) -> set[Step]:
    steps = set(case.script)
    for commands in case.by_host.values():
        steps.update(commands.script)
    return {step for step in steps if step.is_tool}
