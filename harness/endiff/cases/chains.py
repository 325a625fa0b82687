"""Cut a test's script into cases: each is a pipeline that starts a tool, after those that wrote its files."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import takewhile

from endiff.cases.model import DISCARD, PIPE, Step
from endiff.cases.names import CHECKERS, MOST_STEPS, Name, Namer, digest
from endiff.cases.script import Unit
from endiff.cases.writers import Writers


@dataclass(frozen=True)
class Chain:
    line: int
    name: Name
    steps: tuple[Step, ...] = ()
    script: tuple[Step, ...] = ()
    skip: str = ""


def chains(units: Iterable[Unit], source: str, declared: frozenset[str]) -> dict[str, Chain]:
    """By a key that is the same on each host. RUN lines that differ only in their checks are one case."""
    graph = _Graph(source, declared)
    for unit in units:
        graph.add(unit)
    taken_in = {unit for owned in graph.owned.values() for unit in owned}
    twins: dict[tuple[str, tuple[Step, ...]], list[Unit]] = {}
    for unit, name in graph.names.items():
        if unit not in taken_in:
            twins.setdefault((name.text, graph.steps[unit]), []).append(unit)
    found: dict[str, Chain] = {}
    for (text, steps), alike in twins.items():
        name = graph.names[alike[0]]
        if text in found:  # the same tools, with other commands of endiff's own between them
            name = replace(name, text=f"{text} #{digest(graph.spelling(alike[0]))}")
        while name.text in found:
            name = replace(name, text=f"{name.text}'")
        chain = Chain(alike[0].run.line, name, skip=graph.skips.get(alike[0], ""))
        found[name.text] = chain if chain.skip else replace(chain, steps=steps, script=graph.script(alike))
    return found


class _Graph:
    def __init__(self, source: str, declared: frozenset[str]) -> None:
        self._writers, self._namer = Writers(source), Namer(declared)
        self._order: dict[Unit, int] = {}
        self._needs: dict[Unit, set[Unit]] = {}  # all that must run before it
        self._checks: dict[Unit, set[Unit]] = {}  # for each pipeline without a tool, those with one that it looks at
        self._line: list[Unit] = []
        # These are of the pipelines that have a tool.
        self.names: dict[Unit, Name] = {}
        self.steps: dict[Unit, tuple[Step, ...]] = {}
        self.skips: dict[Unit, str] = {}
        self.owned: dict[Unit, set[Unit]] = {}  # those that its case takes in, so that they are no cases themselves

    def add(self, unit: Unit) -> None:
        unit = self._writers.check_inputs(unit)
        self._order[unit] = len(self._order)
        self._line = [each for each in self._line if each.run is unit.run]
        writers = self._writers.add(unit)
        direct = writers.union(self._line if unit.conditional else ())
        self._line.append(unit)
        self._needs[unit] = direct.union(*(self._needs[each] for each in direct))
        if not any(step.is_tool for step in _before_checker(unit)):
            self._checks[unit] = self._nearest_tools(direct)
            return
        self.names[unit] = self._namer.add(unit)
        self._add_steps(unit)
        if not any(step.unavailable for step in self.steps[unit]) and unit not in self.skips:
            taken = [each for each in self._nearest_tools(writers) if self._takes_in(unit, each)]
            self.owned[unit] = set(taken).union(*(self.owned.get(each, ()) for each in taken))

    def _add_steps(self, unit: Unit) -> None:
        self.steps[unit] = ()
        needs = self._needs[unit]
        earlier = (
            []
            if len(needs) > MOST_STEPS
            else [step for each in self._sort_units(needs) for step in _select_judged_steps(each)]
        )
        own = _select_judged_steps(unit, is_last=True)
        runnable = list(takewhile(lambda step: not step.unavailable, own))
        reasons = [step.unavailable for step in earlier if step.unavailable]
        if max(len(needs), len(earlier) + len(own)) > MOST_STEPS:
            self.skips[unit] = f"has more than {MOST_STEPS} steps"
        elif reasons:
            self.skips[unit] = reasons[0]
        elif not any(step.is_tool for step in runnable):
            self.skips[unit] = own[len(runnable)].unavailable
        else:
            self.steps[unit] = (*earlier, *own[: len(runnable) + 1])

    def _takes_in(self, reader: Unit, writer: Unit) -> bool:
        """A pipeline that has always had an id of its own keeps it."""
        if not self._namer.is_plain(writer):
            return True
        return self._namer.is_plain(reader) and writer in self.names[reader].parts

    def _nearest_tools(self, units: set[Unit]) -> set[Unit]:
        return {tool for unit in units for tool in self._checks.get(unit, {unit})}

    def _sort_units(self, units: set[Unit]) -> list[Unit]:
        return sorted(units, key=self._order.__getitem__)

    def script(self, finals: list[Unit]) -> tuple[Step, ...]:
        own = set(finals).union(*(self.owned.get(each, ()) for each in finals))
        wanted = own | {check for check, tools in self._checks.items() if tools & own}
        whole = wanted.union(*(self._needs[each] for each in wanted))
        return tuple(step for unit in self._sort_units(whole) for step in unit.steps)

    def spelling(self, final: Unit) -> str:
        units = self._sort_units(self._needs[final] | {final})
        commands = [command.spelling for unit in units for command in unit.commands]
        return repr((commands, [name for step in final.steps for name, _ in step.env]))


def _before_checker(unit: Unit) -> list[Step]:
    return list(takewhile(lambda step: step.tool not in CHECKERS, unit.steps))


def _select_judged_steps(unit: Unit, is_last: bool = False) -> list[Step]:
    """A pipeline without the commands at its end that only look, such as `grep`. They are left to lit's verdict."""
    steps = _before_checker(unit)
    while steps and not steps[-1].is_tool:
        if not is_last and (unit.actions[len(steps) - 1].writes or unit.conditional):
            return steps
        steps.pop()
    return [*steps[:-1], _reveal_output(steps[-1], is_last)] if steps else []


def _reveal_output(step: Step, is_last: bool) -> Step:
    """Output that the test throws away is kept for judging, and diagnostics are kept apart from it."""
    if step.output == DISCARD and "-o" in step.args:
        at = step.args.index("-o")
        step = replace(step, args=step.args[:at] + step.args[at + 2 :], output=step.stdout)
    if step.stdout == DISCARD:
        step = replace(step, stdout=PIPE, output=PIPE if step.output == DISCARD else step.output)
    if is_last or step.stdout == PIPE:
        step = replace(step, merge_stderr=False, stderr=DISCARD)
    return step
