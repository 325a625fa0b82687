"""What the gate makes of each setting and each `ENDIFF:` key that a change edits.

The working tree is judged a second time, with the values that these rules give. A key that has no rule keeps the
base's value there, so it can forgive nothing either.
"""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any, TypeVar

from endiff.cases.directives import Directives, Run, Stated
from endiff.config.project import Config
from endiff.plan.cells import DEFAULT_TARGETS
from endiff.platforms import TARGETS

T = TypeVar("T")
Rule = Callable[[Any, Any], Any]  # from the change's value and the base's


class Role(Enum):
    UNDER_TEST = "says which tools and commands there are, so it is the change itself"
    SELECTS = "says which cells there are"
    JUDGES = "has a say in the verdict of a cell"
    NO_BEARING = "has no say in any verdict"
    ACCEPTS = "is the one way to let a fault or a loss through"


def _of_base(head: T, base: T) -> T:
    return base


def _of_change(head: T, base: T) -> T:
    return head


def _either(head: bool | None, base: bool | None) -> bool | None:
    return head or base


def _both(head: Sequence[T], base: Sequence[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys((*head, *base)))


def _take_edit(head: T | None, base: T | None) -> T | None:
    """For what describes the test, and so is edited with it. It cannot be added or taken away."""
    return head if head and base else base


def _take_edits_by_name(head: Mapping[str, str], base: Mapping[str, str]) -> dict[str, str]:
    return {name: head.get(name, value) for name, value in base.items()}


def _restate(head: Stated, base: Stated) -> Stated:
    """A stated value follows its test. It cannot come to depend on the byte order, or move for big-endian alone."""
    moves = head.little != base.little and (head.little == head.big or base.little != base.big)
    return head if moves else base


def _restate_by_name(head: Mapping[str, Stated], base: Mapping[str, Stated]) -> dict[str, Stated]:
    return {name: _restate(head.get(name, stated), stated) for name, stated in base.items()}


def _restate_run(head: Run | None, base: Run | None) -> Run | None:
    if not head or not base:
        return base
    return head.model_copy(update={"result": _restate(head.result, base.result), "timeout": base.timeout})


_OF_TOOLS = (
    *("mlir", "runtime", "toolchains", "mirror", "repositories", "base_image", "tools", "images", "projects"),
    *("llvm_pin", "llvm_checkout", "covered_files", "is_gates_base", "substitutions", "lit_site", "unit_tests"),
)
SETTINGS: dict[str, tuple[Role, Rule]] = {
    **dict.fromkeys(_OF_TOOLS, (Role.UNDER_TEST, _of_change)),
    **dict.fromkeys(("cache_size_mb", "matrix"), (Role.NO_BEARING, _of_change)),
    "keeps_implied_targets": (Role.NO_BEARING, _of_change),  # the gate's own, which no change can edit
    "known_bugs": (Role.ACCEPTS, _of_change),
    **dict.fromkeys(("exclude", "hosts", "features", "lit", "sharpen_budget"), (Role.SELECTS, _of_base)),
    **dict.fromkeys(("fixtures", "targets"), (Role.SELECTS, _both)),
    **dict.fromkeys(("sharpen", "execute"), (Role.SELECTS, _either)),
    **dict.fromkeys(("blob_order", "cpu", "timeout", "fail_on"), (Role.JUDGES, _of_base)),
}
DIRECTIVES: dict[str, Rule] = {
    **dict.fromkeys(("preserves", "host_order", "hosts", "cpu", "min_mlir", "blob_order"), _of_base),
    **dict.fromkeys(("entry", "tolerance", "depends_on_byte_order"), _of_base),
    "targets": _both,
    "execute": _either,
    "expect": _restate_by_name,
    "run": _restate_run,
    "follow": _take_edits_by_name,
    "descriptor": _take_edit,
    "cause": _of_change,
}


def settings_with(*roles: Role) -> list[str]:
    return [name for name in Config.model_fields if _row(name)[0] in roles]


def strict_settings(head: Config, base: Config) -> Config:
    values = {name: _row(name)[1](getattr(head, name), getattr(base, name)) for name in Config.model_fields}
    return head.model_copy(update=values)


def strict_directives(head: Directives, base: Directives, targets: Sequence[str]) -> Directives:
    """`base` has the defaults for a new test. `targets` are those of the run."""
    if head == base:
        return head
    if head.targets and not base.targets:  # it had those of the run
        has_big = any(TARGETS[target].order == "big" for target in head.targets)
        base = base.model_copy(update={"targets": targets or (() if has_big else DEFAULT_TARGETS)})
    rules = {name: DIRECTIVES.get(name, _of_base) for name in Directives.model_fields}
    values = {name: rule(getattr(head, name), getattr(base, name)) for name, rule in rules.items()}
    return head.model_copy(update=values)


def _row(name: str) -> tuple[Role, Rule]:
    return SETTINGS.get(name, (Role.JUDGES, _of_base))
