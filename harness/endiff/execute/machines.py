"""The triple, CPU and features that a test names for its code, and which of them a target's program can keep."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from endiff.cases.model import Kind, Step, flag_name
from endiff.platforms import Platform

_FLAGS = ("mtriple", "march", "mcpu", "mattr")
_MODULE_TRIPLE = re.compile(r'^target triple = "([^"]+)"', re.MULTILINE)
_OTHER_NAMES = {
    "systemz": "s390x",
    "x86-64": "x86_64",
    "amd64": "x86_64",
    "x86": "i386",
    "i686": "i386",
    "sparcv9": "sparc64",
}
_VENDORS = {"", "unknown", "pc", "ibm"}
# endiff's own part of a program would pass floats in other registers.
_CHANGES_CALLS = re.compile(r"soft-float|single-float|hard-float|fp64|fpxx|(?:^|,)-(?:sse2?|x87|fpu|fp-armv8|neon)\b")


@dataclass(frozen=True)
class Machine:
    """`flags` are llc's, for what is kept. `lost` has the rest, as the test spells it."""

    flags: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()

    def without_flags(self) -> "Machine":
        return Machine((), (*self.lost, *self.flags))

    def describe_loss(self, target: str) -> list[str]:
        return [f"the program was compiled for {target} without the test's {' '.join(self.lost)}"] if self.lost else []


def choose_machine(steps: Sequence[Step], module: str, target: Platform, has_own_cpu: bool) -> Machine:
    """`has_own_cpu` says that a setting names the target's CPU, which then holds."""
    given = _read_flags(steps)
    if "mtriple" not in given and (stated := _MODULE_TRIPLE.search(module)):
        given["mtriple"] = stated[1]
    architecture, *system = given.get("mtriple", "").split("-")
    architecture = given.get("march", architecture)
    own = target.triple.split("-")
    is_for_target = _OTHER_NAMES.get(architecture, architecture) in ("", target.name, own[0])
    keeps = {
        "mtriple": is_for_target and set(system) - _VENDORS <= set(own),
        "march": is_for_target,
        "mcpu": is_for_target and not has_own_cpu and given.get("mcpu") != "native",
        "mattr": is_for_target and not _CHANGES_CALLS.search(given.get("mattr", "")),
    }
    flags = [f"-{name}={given[name]}" for name in ("mcpu", "mattr") if name in given and keeps[name]]
    return Machine(tuple(flags), tuple(f"-{name}={value}" for name, value in given.items() if not keeps[name]))


def _read_flags(steps: Sequence[Step]) -> dict[str, str]:
    """Of the last step that has each. Features add up."""
    given: dict[str, str] = {}
    for step in steps:
        if step.tool not in ("llc", "opt") and step.kind is not Kind.RUN:
            continue
        own: dict[str, list[str]] = {}
        for arg, following in zip(step.args, (*step.args[1:], ""), strict=False):
            value = arg.partition("=")[2] if "=" in arg else following
            if arg.startswith("-") and flag_name(arg) in _FLAGS and value and "%{" not in value:
                own.setdefault(flag_name(arg), []).append(value)
        given |= {name: ",".join(values) if name == "mattr" else values[-1] for name, values in own.items()}
    return given
