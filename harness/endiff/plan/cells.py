"""Which cells a run has. Planning never looks at the machine's tools, so every worker plans alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from endiff.cases.model import Case
from endiff.cases.steps import TARGET_SUBSTITUTIONS
from endiff.config.known_bugs import TO
from endiff.judge.result import plan_digest
from endiff.plan.targets import may_compile
from endiff.platforms import HOSTS, native, native_target

DEFAULT_BIG_HOST = "s390x"
DEFAULT_TARGETS = ("x86_64", "s390x")  # for a case that needs a target and names none


@dataclass(frozen=True)
class Planned:
    case: Case
    hosts: tuple[str, ...]
    target: str | None
    skip: str = ""

    @property
    def name(self) -> str:
        """The cell's name within its file."""
        return f"{self.case.pipeline}[{TO.join(self.hosts)}{f'-for-{self.target}' if self.target else ''}]"

    @property
    def id(self) -> str:
        return f"{self.case.key}::{self.name}"


def choose_compared_hosts(configured: Sequence[str]) -> tuple[str, ...]:
    """The hosts that every cell is compared with. They have both byte orders, and no option changes them."""
    hosts = list(configured)
    little = native().name if native().order == "little" else "x86_64"
    for order, host in (("little", little), ("big", DEFAULT_BIG_HOST)):
        if all(HOSTS[each].order != order for each in hosts):
            hosts.append(host)
    return in_table_order(hosts)


def in_table_order(hosts: Iterable[str]) -> tuple[str, ...]:
    chosen = set(hosts)
    return tuple(host for host in HOSTS if host in chosen)


def host_tuples(case: Case, hosts: Sequence[str]) -> list[tuple[str, ...]]:
    return list(product(hosts, repeat=2 if case.writer_steps else 1))


def plan(
    cases: Iterable[Case], hosts: Sequence[str], compared_hosts: Sequence[str], targets: Sequence[str]
) -> list[Planned]:
    """An exchange cell belongs to both its writer and its reader, so selecting either selects it.

    A variant has none between two hosts: what goes wrong there is the format's own fault, which its test shows.
    """
    everyone = in_table_order((*hosts, *compared_hosts))
    cells = []
    for case in cases:
        applies = case.directives.hosts
        for target, skip in _targets(case, targets):
            for pair in host_tuples(case, everyone):
                if not set(pair).isdisjoint(hosts) and not (case.origin.is_made_up and len(set(pair)) > 1):
                    elsewhere = applies and not set(pair) <= set(applies)
                    reason = f"the case is for the hosts {', '.join(applies)}" if elsewhere else skip
                    cells.append(Planned(case, pair, target, reason))
    return cells


def _targets(case: Case, selected: Sequence[str]) -> list[tuple[str | None, str]]:
    own = case.directives.targets
    chosen = [target for target in own if not selected or target in selected]
    if case.origin.compares_targets and (chosen or not own):
        return [
            (target, "")
            for target in dict.fromkeys((native_target().name, *(chosen or selected or [DEFAULT_BIG_HOST])))
        ]
    if own:
        return [(target, "") for target in chosen] or [(selected[0], f"the case is for the targets {', '.join(own)}")]
    args = [arg for step in case.steps for arg in step.args if "%{" in arg]
    if case.directives.run or any(name in arg for arg in args for name in TARGET_SUBSTITUTIONS):
        return [(target, "") for target in selected or DEFAULT_TARGETS]
    if selected and may_compile(case):
        return [(target, "") for target in selected]
    return [(None, "")]


def shard(cells: Sequence[Planned], index: int, count: int) -> list[Planned]:
    """Deal out whole cases, because a case's cells share their runs.

    The order comes from a hash of the names, so it is the same on every machine, and spreads a slow folder over
    all shards. Each case goes to the shard with the fewest cells so far.
    """
    groups: dict[str, list[Planned]] = {}
    for cell in cells:
        groups.setdefault(f"{cell.case.key}::{cell.case.pipeline}", []).append(cell)
    loads = [0] * min(count, len(groups))
    mine: set[str] = set()
    for name in sorted(groups, key=lambda name: (-len(groups[name]), plan_digest([name]))):
        lightest = loads.index(min(loads))
        loads[lightest] += len(groups[name])
        if lightest == index - 1:
            mine.update(cell.id for cell in groups[name])
    return [cell for cell in cells if cell.id in mine]
