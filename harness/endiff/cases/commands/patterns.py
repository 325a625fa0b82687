"""POSIX regular expressions with GNU's additions, as sed and grep read them."""

import os
import re

import regex

from endiff.cases.shell import Unsupported

SECONDS = 20  # that one search may take

_PIECE = re.compile(r"\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|\\.|.", re.DOTALL)
_IN_BRACKETS = re.compile(r"(\[:\w+:\]|\\[nt])|[\\\[\]]")
_ESCAPES = {"<": r"\m", ">": r"\M", "`": r"\A", "'": r"\Z"} | {letter: f"\\{letter}" for letter in "wWsSbBnt123456789"}
_OPERATORS = "(){}|+?"  # a basic expression writes these with a backslash, and an extended one without


def translated(pattern: str, extended: bool) -> str:
    """The same expression in Python's syntax."""
    pieces = _PIECE.findall(pattern)
    if not extended:
        pieces = _as_extended(pieces)
    return "".join(map(_piece, pieces))


def compiled(pattern: str, ignore_case: bool = False) -> "regex.Pattern[bytes]":
    """`pattern` is one that `translated` gave."""
    try:
        return regex.compile(os.fsencode(pattern), regex.POSIX | regex.DOTALL | (regex.I if ignore_case else 0))
    except (regex.error, OverflowError, RecursionError) as error:
        raise Unsupported(f"has a regular expression that endiff cannot read: {error}") from None


def _as_extended(pieces: list[str]) -> list[str]:
    made: list[str] = []
    for piece, following in zip(pieces, [*pieces[1:], ""], strict=False):
        at_start = not made or made[-1] in ("(", "|")
        is_literal = (
            piece in _OPERATORS
            or (piece == "*" and (at_start or made[-1] == "^"))
            or (piece == "^" and not at_start)
            or (piece == "$" and following not in ("", r"\)", r"\|"))
        )
        if is_literal:
            made.append(f"\\{piece}")
        else:
            made.append(piece[1] if piece[0] == "\\" and piece[1:] in tuple(_OPERATORS) else piece)
    return made


def _piece(piece: str) -> str:
    if len(piece) == 1:
        return {"^": r"\A", "$": r"\Z"}.get(piece, piece)
    if piece[0] == "[":
        return "[" + _IN_BRACKETS.sub(lambda match: match[1] or f"\\{match[0]}", piece[1:-1]) + "]"
    if piece[1] in "xdoc":
        raise Unsupported(f"has {piece} in a regular expression, which endiff cannot read")
    return _ESCAPES.get(piece[1]) or re.escape(piece[1])
