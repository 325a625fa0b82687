"""The functions that a source defines, with the types that lowering erases."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from endiff.decode.mlir_outline import Statement, blocks, outline
from endiff.decode.text import STRING

_STRING = STRING.decode()
_NAME = r"[\w$.-]+"
_SYMBOL = rf'(?:{_NAME}|"[^"\\\n]+")'
_COMMENT = re.compile(rf"({_STRING})|//.*")
_HEAD = re.compile(rf'[\w.]+\s+(?P<words>(?:\w+\s+)*)@(?P<name>{_SYMBOL})\s*(?=\()|"[\w.]+"\(\)\s*<(?=\{{)')
_LLVM_FUNCTION = re.compile(
    rf"^define (?P<words>[^@\n]*)@(?P<name>{_SYMBOL})\((?P<body>.*(?:\n(?!define ).*)*)", re.MULTILINE
)
_ALIAS_USE = re.compile(rf"[!#]{_NAME}")
_MARK = re.compile(rf"{_STRING}|->|[<>]=|[-\[\](){{}}<>,]")
_TYPE_NAME = re.compile(r"\s*!?[\w.]+")
_ARROW = re.compile(r"\s*->\s*")
_HIDDEN = {"private", "internal", "nested"}
_PRINTS = re.compile(r"\b(?:print|call)\b")
_CALL = re.compile(rf"(?:call|callee =) @({_SYMBOL})")
_ALIAS_DEPTH = 4


@dataclass(frozen=True)
class Function:
    name: str
    line: int
    is_public: bool
    # As the source spells them. None where LLVM IR will say all that there is to say.
    arguments: tuple[str, ...] | None = None
    results: tuple[str, ...] = ()
    may_print: bool = True
    callees: frozenset[str] = frozenset()


def functions_in(source: str, is_llvm_ir: bool) -> list[Function]:
    """Those that have a body."""
    if is_llvm_ir:
        return _functions_of_llvm_ir(source)
    text = source.encode(errors="replace")
    top = outline(text)
    aliases = {each.op: _read_alias(text, each) for each in top if each.op.startswith(("!", "#"))}
    statements = sorted((each for block in blocks(top) for each in block), key=lambda each: each.start)
    found = (_function(text, each, aliases) for each in statements if each.op in ("func.func", "llvm.func"))
    return [function for function in found if function]


def _read_alias(text: bytes, alias: Statement) -> str:
    return " ".join(_code(text, alias.op_start, alias.end).partition("=")[2].split())


def _code(text: bytes, start: int, end: int) -> str:
    return _COMMENT.sub(r"\1", text[start:end].decode(errors="replace"))


def _functions_of_llvm_ir(source: str) -> list[Function]:
    """A public function runs by itself even if another calls it, so only the hidden ones count as callees."""
    matches = list(_LLVM_FUNCTION.finditer(source))
    hidden = {match["name"] for match in matches if not _HIDDEN.isdisjoint(match["words"].split())}
    functions = []
    for match in matches:
        callees = frozenset(name.strip('"') for name in re.findall(f"@({_SYMBOL})", match["body"]) if name in hidden)
        functions.append(
            Function(match["name"].strip('"'), _line(source, match), match["name"] not in hidden, callees=callees)
        )
    return functions


def split_list(text: str) -> list[str]:
    """The items between commas, less those inside brackets."""
    cuts = [-1, *(mark.start() for mark, depth in _marks(text, 0) if mark[0] == "," and not depth), len(text)]
    items = [text[start + 1 : end].strip() for start, end in pairwise(cuts)]
    return items if any(items) else []


def end_of_brackets(text: str, start: int) -> int:
    """Just past the bracket that closes the one at `start`."""
    return next((mark.end() for mark, depth in _marks(text, start) if not depth), len(text))


def _marks(text: str, start: int) -> Iterator[tuple[re.Match[str], int]]:
    """Each bracket and comma, with the depth after it."""
    depth = 0
    for mark in _MARK.finditer(text, start):
        depth += (mark[0] in ("(", "[", "{", "<")) - (mark[0] in (")", "]", "}", ">"))
        yield mark, depth


def _line(text: str, match: re.Match[str]) -> int:
    return text.count("\n", 0, match.start()) + 1


def _function(source: bytes, statement: Statement, aliases: Mapping[str, str]) -> Function | None:
    text, body = _code(source, statement.op_start, statement.end), _body(source, statement)
    match = _HEAD.match(text)
    if match is None or not body[1:-1].strip():
        return None
    name, words, start = match["name"], match["words"], match.end()
    arguments: list[str] | None
    if name:
        name = name.strip('"')
        arguments, results = _signature(text, start)
    else:  # the generic form
        end = end_of_brackets(text, start)
        properties = {key.strip(): value.strip() for key, _, value in _entries(text[start + 1 : end - 1])}
        name, words = properties.get("sym_name", "").strip('"'), properties.get("sym_visibility", "").strip('"')
        spelling = properties.get("function_type", "()")
        arguments, results = _signature(spelling, 0) if spelling.startswith("(") else (None, [])
    if not name:
        return None
    return Function(
        name,
        source.count(b"\n", 0, statement.op_start) + 1,
        _HIDDEN.isdisjoint(words.split()),
        None if arguments is None else tuple(_expand_aliases(each, aliases) for each in arguments),
        tuple(_expand_aliases(each, aliases) for each in results),
        arguments is None or bool(_PRINTS.search(body)),
        frozenset(callee.strip('"') for callee in _CALL.findall(body)) - {name},
    )


def _entries(text: str) -> Iterator[tuple[str, str, str]]:
    return (entry.partition("=") for entry in split_list(text))


def _signature(text: str, start: int) -> tuple[list[str], list[str]]:
    """The types of the arguments and of the results."""
    end = end_of_brackets(text, start)
    arguments, results = _types(text[start + 1 : end - 1]), []
    if arrow := _ARROW.match(text, end):
        start = arrow.end()
        is_list = text.startswith("(", start)
        end = end_of_brackets(text, start) if is_list else _end_of_type(text, start)
        results = _types(text[start + 1 : end - 1] if is_list else text[start:end])
    return arguments, results


def _types(text: str) -> list[str]:
    typed = (item.partition(":")[2] if item.startswith("%") else item for item in split_list(text))
    return [item[: _end_of_type(item, 0)].strip() for item in typed]


def _end_of_type(text: str, start: int) -> int:
    name = _TYPE_NAME.match(text, start)
    end = name.end() if name else start
    return end_of_brackets(text, end) if text.startswith("<", end) else end


def _body(text: bytes, function: Statement) -> str:
    """With its braces; empty for a declaration. All its other braces hold attributes."""
    is_generic = text.startswith(b'"', function.op_start)
    for start, end in reversed(function.braces):
        before = _code(text, function.op_start, start).rstrip()
        depths = [0, *(depth for _, depth in _marks(before, 0))]
        is_after_signature = not depths[-1] and not before.endswith("attributes")
        if before.endswith("(") if is_generic else is_after_signature:
            return _code(text, start, end)
    return ""


def _expand_aliases(spelling: str, aliases: Mapping[str, str]) -> str:
    for _ in range(_ALIAS_DEPTH):
        spelling = _ALIAS_USE.sub(lambda use: aliases.get(use[0], use[0]), spelling[:1000])
    return spelling
