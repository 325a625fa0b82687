"""Refuse a small file whose aliases stand for too many constants, before a tool prints them all."""

import re

from endiff import limits
from endiff.decode.text import STRING, too_many_constants
from endiff.errors import UsageError

# Only an alias of an array or a dictionary can stand for more than one constant.
_DEFINITION = rb"(?P<defined>#[\w$.-]++)\s*+=\s*+[\[{]"
_TOKEN = re.compile(
    STRING
    + rb"|//[^\n]*+|"
    + _DEFINITION
    + rb"|(?P<used>#[\w$.-]++)|(?P<open>[\[{])|(?P<close>[\]}])|(?P<typed>[\d>] ?:)"
)


def require_modest_aliases(name: str, text: bytes) -> None:
    """Raises UsageError. It only counts: the decoder would make each copy, which takes seconds."""
    if not re.search(_DEFINITION, text):
        return
    sizes: dict[bytes, int] = {}
    alias, depth, copies = b"", 0, 0  # the first two are of the definition that is being read
    for token in _TOKEN.finditer(text):
        size = 0
        if token["defined"] and not depth:
            alias, depth = token["defined"], 1
            sizes[alias] = 0
        elif token["used"]:
            size = max(sizes.get(token["used"], 1), 1)
            copies += size - 1
        elif depth:
            depth += bool(token["open"]) - bool(token["close"])
            size = bool(token["typed"])
        if depth:
            sizes[alias] += size
        if copies > limits.CONSTANTS:
            line = text.count(b"\n", 0, token.start()) + 1
            raise UsageError(f"{name}:{line}: its aliases stand for {too_many_constants()}")
