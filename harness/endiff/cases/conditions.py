"""The boolean expressions of `REQUIRES`, `UNSUPPORTED` and `XFAIL`."""

import re
from functools import lru_cache

from endiff import limits

_TOKEN = re.compile(r"\s*([()!]|&&|\|\||(?:[-+=._a-zA-Z0-9]|\{\{.+?\}\})+)")


@lru_cache(maxsize=4096)
def holds(expression: str, features: frozenset[str]) -> bool:
    """Raises ValueError for a malformed expression."""
    if expression == "*":
        return True
    tokens, at = [], 0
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
        pattern = re.compile(
            "".join(f"(?:{part})" if at % 2 else re.escape(part) for at, part in enumerate(parts))
        )
    except (re.error, OverflowError) as error:
        raise ValueError(f"bad regular expression in '{name}': {error}") from None
    return name == "true" or any(pattern.fullmatch(feature) for feature in features)
