"""The boolean expressions of `REQUIRES`, `UNSUPPORTED` and `XFAIL`."""

import re
from functools import lru_cache

from endiff import limits

_TOKEN = re.compile(r"\s*([()!]|&&|\|\||(?:[-+=._a-zA-Z0-9]|\{\{.+?\}\})+)")


_ARM = r"%\{((?:(?!%if |%\}).|(?!))*+)%\}"
_INNERMOST_IF = re.compile(rf"%if ([^%]*+){_ARM}(?:\s*+%else\s*+{_ARM}|(?!))?+(?!\s*+%else)")


def common_features(mlir: int, configured: tuple[str, ...]) -> frozenset[str]:
    """The features that every host has."""
    return frozenset((f"mlir-{mlir}", "system-linux", "shell", *configured))


def with_ifs_decided(text: str, features: frozenset[str]) -> str:
    """Expand lit's `%if`. One that asks about the host stays, as the hosts would run different commands."""

    def arm(match: re.Match[str]) -> str:
        if re.search("target=|host-byteorder", match[1]):
            return match[0]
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
    tokens: list[str] = []
    at = 0
    while at < len(expression):
        match = _TOKEN.match(expression, at)
        if not match or len(tokens) > limits.NESTING:
            raise ValueError(f"cannot read the expression '{expression}'")
        tokens.append(match[1])
        at = match.end()
    stack = ["", *reversed(tokens)]

    def take(token: str) -> bool:
        return stack[-1] == token and bool(stack.pop())

    def either() -> bool:
        result = both()
        while take("||"):
            result |= both()
        return result

    def both() -> bool:
        result = single()
        while take("&&"):
            result &= single()
        return result

    def single() -> bool:
        if take("!"):
            return not single()
        if take("("):
            result = either()
            if take(")"):
                return result
        elif stack[-1] not in ("", ")", "&&", "||"):
            return _is_feature(stack.pop(), features)
        raise ValueError(f"the expression '{expression}' is incomplete")

    result = either()
    if stack[-1]:
        raise ValueError(f"unexpected '{stack[-1]}' in the expression '{expression}'")
    return result


def _is_feature(name: str, features: frozenset[str]) -> bool:
    parts = re.split(r"\{\{(.+?)\}\}", name)
    try:
        pattern = re.compile("".join(f"(?:{part})" if at % 2 else re.escape(part) for at, part in enumerate(parts)))
    except (re.error, OverflowError) as error:
        raise ValueError(f"bad regular expression in '{name}': {error}") from None
    return name == "true" or any(pattern.fullmatch(feature) for feature in features)
