"""The boolean expressions of `REQUIRES`, `UNSUPPORTED`, `XFAIL` and `%if`."""

import re
from dataclasses import dataclass
from functools import lru_cache

from endiff import limits
from endiff.platforms import HOSTS

_ARM = r"%\{((?:(?!%if |%\}).|(?!))*+)%\}"
_INNERMOST_IF = re.compile(rf"(?<!%)%if ([^%]*+){_ARM}(?:\s*+%else\s*+{_ARM}|(?!))?+(?!\s*+%else)")


@dataclass(frozen=True)
class Condition:
    """One expression of a directive."""

    keyword: str  # REQUIRES, UNSUPPORTED or XFAIL
    expression: str

    def binds(self, features: frozenset[str]) -> bool:
        """Whether it keeps the test from running, or from having to pass."""
        is_true = holds(self.expression, features)
        return not is_true if self.keyword == "REQUIRES" else is_true


@dataclass(frozen=True)
class Standing:
    """A test's conditions on one host."""

    conditions: tuple[Condition, ...] = ()
    features: frozenset[str] = frozenset()

    @property
    def binding(self) -> list[Condition]:
        return [each for each in self.conditions if each.binds(self.features)]

    @property
    def unsupported(self) -> str:
        """The directive that keeps the test from running, if any does."""
        return format_conditions([each for each in self.binding if each.keyword != "XFAIL"])

    @property
    def expected_to_fail(self) -> bool:
        return any(each.keyword == "XFAIL" for each in self.binding)

    @property
    def asks_release(self) -> bool:
        return any("mlir-" in each.expression for each in self.conditions)

    def with_release(self, mlir: int) -> "Standing":
        """A built toolchain may be of another release than the settings name."""
        others = {feature for feature in self.features if not re.fullmatch(r"mlir-\d+", feature)}
        return Standing(self.conditions, frozenset({*others, f"mlir-{mlir}"}))


def format_conditions(conditions: list[Condition]) -> str:
    """The conditions of the first kind among them, as a directive has them."""
    keyword = min((each.keyword for each in conditions), default="")
    expressions = [each.expression for each in conditions if each.keyword == keyword]
    return f"{keyword}: {', '.join(expressions)}" if expressions else ""


def features_of(host: str, mlir: int, configured: tuple[str, ...]) -> frozenset[str]:
    """As LLVM's lit has them. Its `target=` is what the tools run on, which endiff calls the host."""
    platform = HOSTS[host]
    features = {f"mlir-{mlir}", "system-linux", "shell", "symlinks", "native", *configured}
    features |= {f"target={platform.triple}", f"host={platform.triple}", f"host-byteorder-{platform.order}-endian"}
    by_host = {"x86_64": ("x86_64-linux", "target-x86_64"), "aarch64": ("target-aarch64",)}
    return frozenset(features.union(by_host.get(host, ())))


def with_ifs_decided(text: str, features: frozenset[str]) -> str:
    """Expand lit's `%if`. Raises ValueError for a malformed condition."""

    def arm(match: re.Match[str]) -> str:
        return match[2] if holds(match[1].strip(), features) else match[3] or ""

    for _ in range(limits.NESTING):
        before, text = text, _INNERMOST_IF.sub(arm, text)
        if text == before:
            break
    return text


@lru_cache(maxsize=4096)
def holds(expression: str, features: frozenset[str]) -> bool:
    """Raises ValueError for a malformed expression."""
    if expression == "*":
        return True
    from lit.BooleanExpression import BooleanExpression  # it imports unittest, which most runs can do without

    try:
        return bool(BooleanExpression.evaluate(expression, features))
    except RecursionError:
        raise ValueError(f"the expression '{expression[:80]}...' is nested too deeply") from None
    except (re.error, OverflowError) as error:
        raise ValueError(f"bad regular expression in '{expression}': {error}") from None
    except ValueError as error:
        problem = ", ".join(str(error).splitlines()[:-1])  # lit's last line repeats the expression
        raise ValueError(f"cannot read the expression '{expression}' ({problem})") from None
