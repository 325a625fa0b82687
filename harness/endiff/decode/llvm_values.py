"""Types and constant operands in LLVM IR text."""

import math
import re
from dataclasses import dataclass, field
from itertools import accumulate

from endiff import limits
from endiff.decode.llvm_numbers import numbers, scalar
from endiff.decode.text import NESTING, STRING, unescape
from endiff.errors import DecodeError
from endiff.values.elements import Element, element, find_element
from endiff.values.value import Value, concatenate

_GAP = rb"(?:\s++|;[^\n]*+|(?!))*+"  # a comment may stand wherever a space may
NAME = rb"(?:[-\w$.]++|" + STRING + rb")"
SCALAR_TYPE = rb"[ib]\d++|half|bfloat|float|double|x86_fp80|fp128|ppc_fp128"

# A pair of doubles has no MLIR type, and is laid out in memory as a complex number is.
_FLOATS = {
    b"half": "f16", b"bfloat": "bf16", b"float": "f32", b"double": "f64",
    b"x86_fp80": "f80", b"fp128": "f128", b"ppc_fp128": "complex<f64>",
}  # fmt: skip
_TYPE = re.compile(
    _GAP
    + rb"(?:(?P<sequence>[\[<])\s*+(?:vscale x )?(?P<length>\d{1,20}) x |(?P<struct><?\{)|(?P<named>%"
    + NAME
    + rb")"
    rb"|(?P<word>\w++)(?:\s*+addrspace\(\d+\)|\([^()\n]*+\)(?<=\)))?\**)"
)
_VALUE = re.compile(
    _GAP + rb"(?:(?P<zero>zeroinitializer\b)|(?P<splat>splat\s*+\()|(?P<string>c" + STRING + rb")|(?P<open><\{|[\[<{])"
    rb"|(?P<number>(?:true|false)\b|[-+](?:inf|[qs]?nan(?:\(0x\w+\))?)|(?:[-+]?\d|[fus]0x)[-+\w.]*+))"
)
_SEPARATOR = re.compile(_GAP + rb"(?:(,)|\}>|[\]>})])")
_STRUCT_END = {b"{": re.compile(_GAP + rb"\}"), b"<{": re.compile(_GAP + rb"\}>")}
_PUNCTUATION = re.compile(STRING + rb"|[\[\](){}<>,;\n]")
_NOT_PLAIN = re.compile(rb'[z(@";]')  # zeroinitializer, an expression, a string or a comment
_WORDS = {name: word for word, name in _FLOATS.items()}
_SPACED = bytes.maketrans(b"[],", b"   ")
_LONGEST_MEMBER = 200  # characters, with the types of its rows; this bounds the search for an array's end
_SLICE = 1 << 20  # characters split into tokens at a time


@dataclass(frozen=True)
class Type:
    """A number, a sequence of `length` of its one member, a struct of members, or none of those (a pointer)."""

    scalar: Element | None = None
    members: tuple["Type", ...] = ()
    length: int | None = None
    vector: bool = False


@dataclass
class Operand:
    """The numbers in a constant, and the text of its other parts. Numbers of one type are one flat value."""

    values: list[Value] = field(default_factory=list)
    others: list[bytes] = field(default_factory=list)


class Parser:
    def __init__(self, text: bytes, position: int, end: int, printed: bool) -> None:
        self.text, self.position, self.end, self.printed = text, position, end, printed
        self.structs: dict[bytes, Type] = {}

    def _take(self, expression: re.Pattern[bytes]) -> re.Match[bytes] | None:
        if match := expression.match(self.text, self.position, self.end):
            self.position = match.end()
        return match

    def _expect(self, expression: re.Pattern[bytes], what: str) -> re.Match[bytes]:
        if match := self._take(expression):
            return match
        found = self.text[self.position : min(self.position + 30, self.end)].decode(errors="replace")
        raise DecodeError(f"expected {what}, found {found!r}")

    def type(self, depth: int = 0) -> Type:
        _check_depth(depth)
        match = self._expect(_TYPE, "a type")
        if match["sequence"]:
            member = self.type(depth + 1)
            self._close(rb"]" if match["sequence"] == b"[" else b">")
            return Type(members=(member,), length=int(match["length"]), vector=match["sequence"] == b"<")
        if match["struct"]:
            members: list[Type] = []
            while not self._take(_STRUCT_END[match["struct"]]):
                if members:
                    self._close(b",")
                members.append(self.type(depth + 1))
            return Type(members=tuple(members))
        if match["named"]:
            return self.structs.get(match["named"], Type())
        word = match["word"]
        return Type(None if match[0].endswith(b"*") else _element_named(word))

    def _close(self, mark: bytes) -> None:
        self._expect(re.compile(_GAP + re.escape(mark)), repr(mark.decode()))

    def operand(self, type_: Type, depth: int = 0) -> Operand | None:
        """The constant that stands here, or None for anything else: a register, `undef`, an expression."""
        _check_depth(depth)
        start = self.position
        match = self._take(_VALUE)
        if match is None:
            return None
        if match["zero"]:
            return _zeros(type_, [100_000], depth)
        if match["number"] and type_.scalar:
            return Operand([scalar(match["number"], type_.scalar, self.printed)])
        if match["string"]:
            data = unescape(match["string"][2:-1])
            if len(data) != type_.length:
                raise DecodeError(f"a string of {len(data)} bytes does not fit its type")
            return Operand([Value(element("i8"), len(data), data)])
        if match["splat"] and type_.length is not None:
            lane = self._member(depth)
            self._close(b")")
            return Operand([Value(value.element, type_.length, value.data) for value in lane.values], lane.others)
        if match["open"] and type_.members and (type_.length is None) == match["open"].endswith(b"{"):
            return self._plain_list(type_) or self._aggregate(type_, match["open"], depth)
        self.position = start
        return None

    def _plain_list(self, type_: Type) -> Operand | None:
        """A long array of numbers, of any rank, read in bulk. None leaves any other form to `_aggregate`."""
        lengths, kind = _shape_of(type_)
        count = math.prod(lengths)
        if kind is None or count < 16 or (type_.vector and len(lengths) > 1):
            return None
        closer = b">" if type_.vector else b"]" * len(lengths)
        close = self.text.find(closer, self.position, min(self.position + count * _LONGEST_MEMBER, self.end))
        if close < 0 or _NOT_PLAIN.search(self.text, self.position, close):
            return None
        word, start, pieces = _WORDS.get(kind.name) or kind.name.encode(), self.position, []
        rows = list(accumulate(reversed(lengths[1:]), lambda row, length: b"[%d x %s]" % (length, row), initial=word))
        while start < close:
            stop = self.text.find(b",", start + _SLICE, close) + 1 or close
            text, start = self.text[start:stop], stop
            for row in reversed(rows[1:]):
                text = text.replace(row, b"")
            tokens = text.translate(_SPACED).split()
            if len(tokens) % 2 or set(tokens[::2]) != {word}:
                return None
            try:
                pieces.append(numbers(tokens[1::2], kind, self.printed))
            except DecodeError:  # `undef`, or a fault whose line `_aggregate` can name
                return None
        if sum(map(len, pieces)) != count * kind.size:
            return None
        self.position = close + len(closer)
        return Operand([Value(kind, count, b"".join(pieces))])

    def _aggregate(self, type_: Type, opener: bytes, depth: int) -> Operand:
        if type_.length == 0:
            self._close(b"]")
            return Operand()
        members = [self._member(depth)]
        while not (opener in _STRUCT_END and self._take(_STRUCT_END[opener])):
            if not self._expect(_SEPARATOR, "a comma or a closing bracket")[1]:
                break
            members.append(self._member(depth))
        _check_length(len(members), type_)
        return _join_members(members)

    def _member(self, depth: int) -> Operand:
        type_ = self.type(depth + 1)
        return self.operand(type_, depth + 1) or Operand(others=[self._other()])

    def _other(self) -> bytes:
        start, depth = self.position, 0
        for match in _PUNCTUATION.finditer(self.text, start, self.end):
            if depth == 0 and match[0] in b",])}>;\n":
                self.position = match.start()
                return self.text[start : self.position].strip()
            depth += NESTING.get(match[0], 0)
        raise DecodeError("an aggregate is never closed")


def _element_named(word: bytes) -> Element | None:
    """LLVM 23's `b32` is 32 bits that may be an integer or part of a pointer. Its constants are integers."""
    if word.startswith(b"b") and word[1:].isdigit():
        return find_element(f"i{word[1:].decode()}")
    return find_element(_FLOATS.get(word) or word.decode())


def _check_depth(depth: int) -> None:
    if depth > limits.NESTING // 2:
        raise DecodeError(f"nesting is deeper than the limit of {limits.NESTING // 2}")


def _shape_of(type_: Type) -> tuple[list[int], Element | None]:
    """The lengths of nested arrays, and their element if it is a number."""
    lengths: list[int] = []
    while type_.length is not None and not (type_.vector and lengths):
        lengths.append(type_.length)
        type_ = type_.members[0]
    return lengths, type_.scalar


def _check_length(found: int, type_: Type) -> None:
    wanted = len(type_.members) if type_.length is None else type_.length
    if found != wanted:
        raise DecodeError(f"found {found} elements where the type has {wanted}")


def _join_members(members: list[Operand]) -> Operand:
    values = [value for member in members for value in member.values]
    if any(member.others for member in members):
        return Operand(values, [other for member in members for other in member.others or [b"_"]])
    if values and all(value.element == values[0].element for value in values):
        return Operand([concatenate(values)])
    return Operand(values)


def _zeros(type_: Type, budget: list[int], depth: int) -> Operand:
    budget[0] -= 1
    _check_depth(depth)
    if budget[0] < 0:
        raise DecodeError("the type has too many members")
    if type_.scalar:
        return Operand([Value(type_.scalar, 1, bytes(type_.scalar.size))])
    members = [_zeros(member, budget, depth + 1) for member in type_.members]
    if type_.length is None:
        return _join_members(members) if members else Operand(others=[b"null"])
    if len(members[0].values) == 1 and not members[0].others and type_.length:
        one = members[0].values[0]
        if one.count * type_.length > limits.ELEMENTS:
            raise DecodeError("the type is past the limit of 2^63 elements")
        return Operand([Value(one.element, one.count * type_.length, one.data)])
    return Operand(others=[b"zeroinitializer"])
