"""The statements of an MLIR text, as spans that can be cut out. The decoder's scanner says where each starts."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from endiff.decode import mlir_resources, mlir_tokens
from endiff.decode.mlir import Frame, Scanner
from endiff.decode.mlir_attributes import Reading
from endiff.decode.text import STRING
from endiff.errors import DecodeError

_DEFINES = re.compile(rb"\s*((?:[%#!][\w$.-]+(?::\d+)?[\s,]*)+)=|[^%@(){}\n]*(@[\w$.-]+)")
_NAME = re.compile(rb"[%@#!][\w$.-]+")
_NAME_IN_CODE = re.compile(STRING + rb"|//[^\n]*+|([%@#!][\w$.-]+)")
_COMMENT = re.compile(rb"(" + STRING + rb")|//[^\n]*+")
_FIXED = re.compile(rb'\s*(?:\^|"?[\w.]*(?:[rR]eturn\w*|yield|\bbr|_br|ret)\b)')
_EARLIER_RESULTS = re.compile(rb"[ \t]*+(?:%[\w$.-]+(?::\d+)?\s*,\s*)*")
# The scanner passes over these, as they hold no constant: a block's label, and a terminator without its dialect.
_PASSED_OVER = re.compile(rb"(?<=\n)[ \t]*+(\^|(?:yield|br|cond_br)\b)")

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
    op: str = ""  # the name of its operation, or of its alias
    op_start: int = 0
    braces: list[Span] = field(default_factory=list)  # around each of its blocks


def outline(text: bytes) -> list[Statement]:
    """The statements of the whole text. Of one that is not valid, those before the fault."""
    scanner = _OutlineScanner(text)
    with suppress(DecodeError):
        scanner.read_tokens()
    while len(scanner.open_blocks) > 1:
        scanner.close_block(len(text))
    return scanner.end_statement(len(text))


@dataclass
class _Block:
    start: int
    statements: list[Statement] = field(default_factory=list)


class _OutlineScanner(Scanner):
    """Decodes no constant."""

    def __init__(self, text: bytes) -> None:
        super().__init__(text, 0, len(text), 1, Reading())
        self.open_blocks = [_Block(0)]
        self._read_to = 0  # the names before this are with their statements

    def _start_op(self, frame: Frame, name: str, start: int, has_results: bool = False) -> None:
        super()._start_op(frame, name, start, has_results)
        self._begin_line(start, name)

    def _begin_line(self, at: int, op: str = "") -> None:
        """What stands in the middle of a line, or of a list, belongs to the statement that is being read."""
        block = self.open_blocks[-1]
        current = block.statements[-1] if block.statements else None
        earliest = current.braces[-1][1] if current and current.braces else block.start
        start = max(self.text.rfind(b"\n", earliest, at) + 1, earliest)
        if current is None or (_EARLIER_RESULTS.fullmatch(self.text, start, at) and not self._goes_on(current, start)):
            self._begin(Statement(start, op=op, op_start=at))

    def _goes_on(self, statement: Statement, at: int) -> bool:
        """Whether what it has so far cannot be its end. A block's label ends in a colon."""
        earliest = statement.braces[-1][1] - 1 if statement.braces else statement.op_start
        so_far = _COMMENT.sub(rb"\1", self.text[max(earliest, at - 4000) : at]).rstrip()
        return so_far.endswith((b",", b"=", b"->", b":")) and not so_far.startswith(b"^")

    def _begin(self, statement: Statement) -> None:
        self.end_statement(statement.start).append(statement)

    def end_statement(self, end: int) -> list[Statement]:
        """End the last statement of the innermost block, and give that block's statements."""
        statements = self.open_blocks[-1].statements
        if statements and not statements[-1].end:
            last = statements[-1]
            self._take_names(end)
            last.end = end
            head = self.text[last.start : min(end, last.start + 2000)]
            if defined := _DEFINES.match(head):
                last.defines = frozenset(_NAME.findall(defined[1] or defined[2]))
            last.is_fixed = not last.is_entry and bool(_FIXED.match(head))
        return statements

    def _take_names(self, end: int) -> None:
        if statements := self.open_blocks[-1].statements:
            statements[-1].names.update(filter(None, _NAME_IN_CODE.findall(self.text, self._read_to, end)))
        self._read_to = max(self._read_to, end)

    def _push(self, frame: Frame) -> None:
        super()._push(frame)
        if not self.open_blocks[-1].statements:
            self._begin_line(self.position - 1)
        self._take_names(self.position)
        self.open_blocks.append(_Block(self.position))
        if frame.path is not None:
            self._begin(Statement(self.position, is_entry=True))

    def close_block(self, at: int) -> None:
        start = self.open_blocks[-1].start
        last_line = self.text.rfind(b"\n", start, at) + 1
        is_alone = last_line and not self.text[last_line:at].strip() and self.frames[-1].path is None
        inner = self.end_statement(last_line if is_alone else at)
        self.open_blocks.pop()
        owner = self.open_blocks[-1].statements[-1]
        owner.blocks.append(inner)
        owner.braces.append((start - 1, at + 1))
        owner.names.update(*(statement.names for statement in inner))

    def list_tokens(self) -> Iterator[re.Match[bytes]]:
        for match in super().list_tokens():
            if self.frames[-1].path is None and not self.frames[-1].brackets:
                for found in _PASSED_OVER.finditer(self.text, match.start(), match.start(match.lastgroup or 0)):
                    self._begin_line(found.start(1))
            yield match

    def on_end(self, match: re.Match[bytes], frame: Frame) -> None:
        if len(self.open_blocks) > 1:
            self.close_block(match.start("end"))
        super().on_end(match, frame)

    def on_word(self, match: re.Match[bytes], frame: Frame) -> None:
        if frame.path is None:
            super().on_word(match, frame)
        elif not frame.brackets:
            entry, key = self.open_blocks[-1].statements[-1], match.start("name")
            start = self.text.rfind(b",", entry.start, key) + 1
            if start and not _COMMENT.sub(rb"\1", self.text[start:key]).strip():
                self._begin(Statement(start, is_entry=True))

    def on_definition(self, match: re.Match[bytes], frame: Frame) -> None:
        if len(self.frames) == 1 and not frame.brackets:
            self._begin_line(match.start("alias"), match["alias"].decode())

    def on_elements(self, match: re.Match[bytes], frame: Frame) -> None:
        self._take_names(match.start("form"))
        self._read_to = self.position = mlir_tokens.end_of_literal(self.text, self.position, self.end) + 1

    def on_resources(self, match: re.Match[bytes], frame: Frame) -> None:
        self.end_statement(match.start("resources"))
        self._read_to = self.position = mlir_resources.end_of_section(self.text, self.position, self.end)
        self.position += len(mlir_resources.CLOSER)

    def _add(self, frame: Frame, constant: object, start: int) -> None:
        pass

    on_number = on_use = Scanner.on_other


def blocks(statements: list[Statement]) -> Iterator[list[Statement]]:
    """Outermost first."""
    level = [statements]
    while level:
        yield from level
        below: list[list[Statement]] = []
        for block in level:
            for statement in block:
                below += statement.blocks
        level = [block for block in below if block]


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
