"""The statements of an MLIR text, as spans that can be cut out. No dialect is known here."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from endiff.decode.mlir_tokens import end_of_literal
from endiff.decode.text import STRING
from endiff.errors import DecodeError

_TOKEN = re.compile(
    rb"(?P<literal>\b(?:dense|sparse|array)<)|(?P<blob>dense_resource<[^>]*>)|(?P<name>[%@#!][\w$.-]+)"
    rb"|//[^\n]*|" + STRING + rb"|\{-#|[{}()\[\],\n]"
)
_DICTIONARY = re.compile(rb'\s*(?:[\w$.]+|"[^"\n]*")\s*[=,}]')
_GOES_ON = re.compile(rb"\s*(?:[:{,=]|->|to\b|into\b|attributes\b|ins\(|outs\(|loc\(|else\b|do\b)(?!-#)")
_DEFINES = re.compile(rb"\s*((?:[%#!][\w$.-]+(?::\d+)?[\s,]*)+)=|[^%@(){}\n]*(@[\w$.-]+)")
_NAME = re.compile(rb"[%@#!][\w$.-]+")
_FIXED = re.compile(rb'\s*(?:\^|"?[\w.]*(?:[rR]eturn\w*|yield|\bbr|_br|ret)\b)')

Span = tuple[int, int]


@dataclass(eq=False)
class Statement:
    """An operation, an alias, or an entry of a dictionary."""

    start: int
    end: int = 0
    blocks: list[list["Statement"]] = field(default_factory=list)
    names: set[bytes] = field(default_factory=set)  # that it defines or uses, at any depth
    defines: frozenset[bytes] = frozenset()
    is_entry: bool = False
    is_fixed: bool = False  # a label or a terminator, which its region cannot do without


def outline(text: bytes) -> list[Statement]:
    """The statements before the resources."""
    return _block(text, 0, False)[0]


def _block(text: bytes, at: int, is_dictionary: bool) -> tuple[list[Statement], int]:
    statements, current, depth = [], Statement(at, is_entry=is_dictionary), 0
    while True:
        match = _TOKEN.search(text, at)
        token, at = (match[0], match.end()) if match else (b"", len(text))
        last = token in (b"", b"}", b"{-#")
        if match and match["literal"]:
            try:
                at = end_of_literal(text, at, len(text))
            except DecodeError:
                continue
        elif match and match["name"]:
            current.names.add(token)
        elif token == b"{":
            inner, at = _block(text, at, bool(_DICTIONARY.match(text, at)))
            current.blocks.append(inner)
            current.names.update(*(statement.names for statement in inner))
        elif token in (b"(", b"[", b")", b"]"):
            depth += 1 if token in b"([" else -1
        elif last or (depth <= 0 and _separates(token, text, at, is_dictionary)):
            statements += _ended(current, text, at - len(token) if last else at)
            if last:
                return statements, at
            current, depth = Statement(at, is_entry=is_dictionary), 0


def _separates(token: bytes, text: bytes, after: int, is_dictionary: bool) -> bool:
    """A comma ends an entry. A line break ends an operation, unless the lines on either side show that it goes on."""
    if is_dictionary:
        return token == b","
    if token != b"\n":
        return False
    return not (_GOES_ON.match(text, after) or text[max(after - 3, 0) : after - 1].endswith((b",", b"=")))


def _ended(statement: Statement, text: bytes, end: int) -> list[Statement]:
    """The statement with all its fields filled in, or nothing if it is blank."""
    statement.end = end
    head = text[statement.start : min(end, statement.start + 2000)]
    if defined := _DEFINES.match(head):
        statement.defines = frozenset(_NAME.findall(defined[1] or defined[2]))
    statement.is_fixed = not statement.is_entry and bool(_FIXED.match(head))
    return [statement] if head.strip() else []


def blocks(statements: list[Statement]) -> Iterator[list[Statement]]:
    """Outermost first."""
    level = [statements]
    while level:
        yield from level
        level = [inner for block in level for statement in block for inner in statement.blocks if inner]


def ancestry(statements: list[Statement], position: int) -> Iterator[tuple[list[Statement], Statement]]:
    """Each statement around a position, outermost first, with the block that it is in."""
    for statement in statements:
        if statement.start <= position < statement.end:
            yield statements, statement
            for inner in statement.blocks:
                yield from ancestry(inner, position)


def with_definitions(block: list[Statement], chosen: Iterable[Statement]) -> set[Statement]:
    definers = {name: statement for statement in block for name in statement.defines}
    kept, waiting = set(), list(chosen)
    while waiting:
        if (statement := waiting.pop()) not in kept:
            kept.add(statement)
            waiting += (definers[name] for name in statement.names if name in definers)
    return kept


def with_users(block: list[Statement], chosen: Iterable[Statement]) -> set[Statement]:
    gone = set(chosen)
    names = {name for statement in gone for name in statement.defines}
    for statement in block:
        if not names.isdisjoint(statement.names):
            gone.add(statement)
            names |= statement.defines
    return gone


def without(text: bytes, statements: Iterable[Statement]) -> bytes:
    pieces, at = [], 0
    for statement in sorted(statements, key=lambda statement: statement.start):
        pieces.append(text[at : statement.start])
        at = max(at, statement.end)
        if statement.is_entry and text[at - 1 : at] != b",":  # the last entry takes the comma before it along
            pieces = [b"".join(pieces).rstrip().removesuffix(b",")]
    return b"".join((*pieces, text[at:]))
