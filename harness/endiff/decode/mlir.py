"""Find the constants in MLIR text, in custom or generic form, and what each belongs to.

The scanner parses no dialect. It follows brackets, operation names, symbols and attribute names, which is
enough to say where a constant stands. `mlir_outline.py` takes the extents of statements from it too.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from endiff import limits
from endiff.decode import mlir_attributes as attributes
from endiff.decode import mlir_dialects as dialects
from endiff.decode import mlir_resources as resources
from endiff.decode import mlir_tokens as tokens
from endiff.decode.mlir_attributes import Reading
from endiff.decode.text import Cursor, name_of, too_many_constants, unescape
from endiff.digests import bytes_digest
from endiff.errors import DecodeError
from endiff.values.document import Chunk, Constant, Document, Symbol, label_constants
from endiff.values.elements import BYTE, find_element
from endiff.values.literals import scalar
from endiff.values.value import Value

SPLIT_MARKER = b"// -----"

_TYPE_ALIAS = re.compile(r"![\w$-]+(?![\w.<])")


@dataclass(slots=True, eq=False)
class _Op:
    name: str
    parent: "_Op | None"
    has_results: bool = False
    line: int = 0
    symbol: str = ""
    constants: list[Constant] = field(default_factory=list)
    scope: str = ""
    is_used: bool = False  # of an alias: an operation or another alias has its constants


@dataclass(slots=True)
class Frame:
    """An open brace. `op` is the operation being read in a region, or the one that a dictionary belongs to."""

    op: _Op
    owner: _Op | None = None
    path: str | None = None  # of a dictionary: the keys that lead to it
    key: str = ""
    brackets: bytes = b""


def decode(text: bytes, reading: Reading) -> Document:
    chunks, start, line = [], 0, 1
    while True:
        end = text.find(SPLIT_MARKER, start) if reading.split else -1
        chunks.append(Scanner(text, start, len(text) if end < 0 else end, line, reading).scan())
        if end < 0:
            return Document("mlir", tuple(chunks))
        line += text.count(b"\n", start, end)
        start = end + len(SPLIT_MARKER)
        while text[start : start + 1] == b"-":
            start += 1


def _digest_line(what: str, data: bytes) -> bytes:
    """Stands in the rest of the text for data that was cut from it and is in no constant."""
    return f"\n{what}: {len(data)} bytes with SHA-256 {bytes_digest(data)}".encode()


class Scanner:
    def __init__(self, text: bytes, start: int, end: int, line: int, reading: Reading) -> None:
        self.text, self.position, self.end, self.reading = text, start, end, reading
        self.cursor = Cursor(text, start, line, start)
        self.ops = [_Op("", None)]
        self.frames = [Frame(self.ops[0])]
        self.aliases: dict[bytes, _Op] = {}
        self.types: dict[str, str] = {}
        self.blobs: dict[str, bytes] = {}
        self.problems: list[str] = []
        self.unjudged: list[str] = []
        self.postfix = ""
        self.total = 0
        if reading.printed:  # test passes print notes of their own before the module
            first = tokens.MODULE_START.search(text, start, end)
            self.position = first.start() if first else start

    def scan(self) -> Chunk:
        try:
            tokens.require_few_constants(self.text, self.position, self.end)
            self.read_tokens()
            if len(self.frames) > 1 or self.frames[0].brackets:
                raise DecodeError("the text ends inside a bracket")
        except DecodeError as error:
            self._problem(self.position, error)
        if self.total > limits.CONSTANTS:  # comparing those before the limit would make the refusal slow
            return Chunk(problems=tuple(self.problems))
        constants = self._place_constants()
        used = self._read_blobs(constants)
        loose = tuple(name for name in self.blobs if name not in used)
        digests = [*self._unused_aliases(), *(_digest_line(f"the blob {name}", self.blobs[name]) for name in loose)]
        return Chunk(
            label_constants(constants),
            b"".join((self.cursor.rest(self.end), *digests)),
            tuple(self.problems),
            tuple(self.unjudged),
            tuple(Symbol(op.symbol, op.name, op.line) for op in self.ops if op.symbol),
            self.postfix,
            loose,
        )

    def read_tokens(self) -> None:
        actions = self._list_actions()
        for match in self.list_tokens():
            actions[match.lastgroup](self, match, self.frames[-1])

    @classmethod
    @cache
    def _list_actions(cls) -> dict[str | None, Callable[..., None]]:
        """By the name of the group that a token matches."""
        named = {name.removeprefix("on_"): getattr(cls, name) for name in dir(cls) if name.startswith("on_")}
        return {"angle": cls.on_nested, None: cls.on_other} | named

    def list_tokens(self) -> Iterator[re.Match[bytes]]:
        while (match := tokens.TOKEN.match(self.text, self.position, self.end)) and match.lastgroup != "stop":
            self.position = match.end()
            yield match

    def _place_constants(self) -> list[Constant]:
        constants = []
        for op in self.ops:
            op.scope = op.symbol or (op.parent.scope if op.parent else "")
            for constant in sorted(op.constants, key=lambda constant: constant.role):
                constant.scope, constant.owned, constant.op = op.scope, bool(op.symbol), op.name
                if constant.role in dialects.VALUE_ROLES and op.name != "builtin.module":
                    constant.role = ""
                constants.append(constant)
        return constants

    def _unused_aliases(self) -> list[bytes]:
        """An alias that stands only inside a dialect's attribute or a location gives its constants to no operation."""
        lines = []
        for name, alias in self.aliases.items():
            if alias.constants and not alias.is_used:
                values = [value for each in alias.constants for value in (each.value, each.indices) if value]
                lines.append(_digest_line(f"the alias {name_of(name)}", b"".join(value.data for value in values)))
                note = f"the constants of {name_of(name)} are compared only between hosts, where they are printed"
                self.unjudged.append(f"line {alias.constants[0].line}: {note}")
        return lines

    def _read_blobs(self, constants: list[Constant]) -> set[str]:
        used = set()
        for constant in constants:
            if constant.blob in self.blobs and constant.blob:
                type_ = attributes.parse_shaped_type(constant.type)
                constant.value = attributes.blob_value(self.blobs[constant.blob], type_, self.reading.blob_order)
                if constant.value is not None:
                    used.add(constant.blob)
        return used

    def _problem(self, position: int, error: DecodeError) -> None:
        self.problems.append(f"line {self.cursor.line_at(position)}: {error}")

    def _add(self, frame: Frame, constant: Constant, start: int) -> None:
        constant.line, constant.start = self.cursor.line_at(start), start
        self.cursor.cut(start, self.position, constant.type.encode())
        self._attach(frame, constant)

    def _count(self, constants: int) -> None:
        self.total += constants
        if self.total > limits.CONSTANTS:
            raise too_many_constants()

    def _attach(self, frame: Frame, constant: Constant) -> None:
        self._count(1)
        constant.role = ".".join(filter(None, (frame.path, frame.key, constant.role)))
        frame.op.constants.append(constant)

    def _start_op(self, frame: Frame, name: str, start: int, has_results: bool = False) -> None:
        name = f"builtin.{name}" if name == "module" else name
        frame.op = _Op(name, frame.owner, has_results, self.cursor.line_at(start))
        self.ops.append(frame.op)

    def _push(self, frame: Frame) -> None:
        if len(self.frames) > limits.NESTING:
            raise tokens.too_deep()
        self.frames.append(frame)

    def on_open(self, match: re.Match[bytes], frame: Frame) -> None:
        frame.brackets += match["open"]
        if len(frame.brackets) > limits.NESTING:
            raise tokens.too_deep()

    def on_close(self, match: re.Match[bytes], frame: Frame) -> None:
        frame.brackets = frame.brackets[:-1]

    def on_region(self, match: re.Match[bytes], frame: Frame) -> None:
        self._push(Frame(frame.op, owner=frame.op))

    def on_dictionary(self, match: re.Match[bytes], frame: Frame) -> None:
        self._push(Frame(frame.op, path=".".join(filter(None, (frame.path, frame.key)))))

    def on_end(self, match: re.Match[bytes], frame: Frame) -> None:
        if len(self.frames) > 1:
            self.frames.pop()

    def on_results(self, match: re.Match[bytes], frame: Frame) -> None:
        if match["result_op"] and frame.path is None and not frame.brackets:
            self._start_op(frame, name_of(match["result_op"]), match.start("results"), has_results=True)

    def on_word(self, match: re.Match[bytes], frame: Frame) -> None:
        word, start = match["name"], match.start("name")
        quoted = word.startswith(b'"')
        if match["key"]:
            if frame.path is not None:
                frame.key = name_of(word)
        elif word in (b"true", b"false"):
            if frame.path is not None or dialects.takes_booleans(frame.op.name):
                self._scalar(frame, word, "i1", start)
        elif frame.path is None and not frame.brackets:
            if match["call"] if quoted else (b"." in word or tokens.OP_KEYWORD.fullmatch(word)):
                self._start_op(frame, name_of(word), start)
        elif quoted:
            self._string(frame, word, start)

    def _string(self, frame: Frame, word: bytes, start: int) -> None:
        op, key = frame.op, "" if frame.path else frame.key
        syntax = dialects.syntax_of(op.name)
        if key in ("sym_name", syntax.symbol_key):
            op.symbol = name_of(word)
        elif key == "onnx-mlir.symbol-postfix":
            self.postfix = name_of(word)
        elif syntax.string_is_bytes and (key == "value" or frame.path is None):
            data = unescape(word[1:-1])
            self._add(frame, Constant(Value(BYTE, len(data), data), f"!llvm.array<{len(data)} x i8>"), start)

    def on_symbol(self, match: re.Match[bytes], frame: Frame) -> None:
        op = frame.op
        in_module = op.parent is None or dialects.holds_symbols(op.parent.name)
        if in_module and op.name and frame.path is None and not (op.symbol or op.has_results or frame.brackets):
            op.symbol = name_of(match["symbol"][1:])

    def on_number(self, match: re.Match[bytes], frame: Frame) -> None:
        literal, start = match["literal"], match.start("literal")
        syntax = dialects.syntax_of(frame.op.name)
        is_attribute = (
            (frame.path is not None and b"(" not in frame.brackets)
            or syntax.numbers == "anywhere"
            or (syntax.numbers == "in parentheses" and frame.brackets.startswith(b"("))
        )
        if match["scalar_type"]:
            type_name = self._resolve_type(match["scalar_type"])
        elif is_attribute and not syntax.needs_types:
            type_name = "f64" if b"." in literal else "i64"
        else:
            return
        try:
            self._scalar(frame, literal, type_name, start)
        except DecodeError as error:
            if is_attribute:
                self._problem(start, error)

    def _scalar(self, frame: Frame, literal: bytes, type_name: str, start: int) -> None:
        if kind := find_element(type_name):
            self._add(frame, Constant(scalar(literal, kind, self.reading.printed), type_name), start)

    def on_elements(self, match: re.Match[bytes], frame: Frame) -> None:
        form, start, body = match["form"], match.start("form"), match.end()
        close = tokens.end_of_literal(self.text, body, self.end)
        self.position = close + 1
        try:
            if constant := self._elements(form, start, body, close):
                self._add(frame, constant, start)
        except DecodeError as error:
            self._problem(start, error)

    def _elements(self, form: bytes, start: int, body: int, close: int) -> Constant | None:
        if form == b"array":
            return attributes.array(self.text, body, close, self.reading)
        if form == b"dense" and (head := tokens.TYPE_FIRST.match(self.text, body, close)):
            return self._type_first(start, head, close)
        type_text = self._type_of(start)
        type_ = attributes.parse_shaped_type(type_text)
        if form == b"dense_resource":
            return Constant(None, type_text, blob=name_of(self.text[body:close].strip()))
        if type_.element is None:
            self.unjudged.append(f"line {self.cursor.line_at(start)}: {type_text} holds strings, compared as text")
            return None
        if form == b"sparse":
            return attributes.sparse(self.text[body:close], type_.shape, type_.element, type_text, self.reading)
        return Constant(attributes.dense(self.text, body, close, type_.element, type_.count, self.reading), type_text)

    def _type_first(self, start: int, head: re.Match[bytes], close: int) -> Constant | None:
        """From MLIR 23: `dense<tensor<2xi32> : [7 : i32, 8 : i32]>`."""
        type_text = self._take_type(head)
        body, self.position = self.position, close + 1
        value = attributes.typed_elements(self.text[body:close], attributes.parse_shaped_type(type_text), self.reading)
        if value is None:
            self.unjudged.append(f"line {self.cursor.line_at(start)}: {type_text} is compared as text")
            return None
        return Constant(value, type_text)

    def _type_of(self, start: int) -> str:
        """The type after an elements attribute or, as `memref.global` has it, before."""
        if after := tokens.TYPE_AFTER.match(self.text, self.position, self.end):
            return self._take_type(after)
        if before := tokens.TYPE_BEFORE.search(self.text, max(start - 1000, self.cursor.kept_to), start):
            return self._resolve_type(before[1])
        raise DecodeError("cannot find the type of this constant")

    def _take_type(self, head: re.Match[bytes]) -> str:
        self.position = tokens.closing(self.text, head.end(), self.end) + 1 if head[2] else head.end()
        return self._resolve_type(self.text[head.start(1) : self.position])

    def _resolve_type(self, type_text: bytes) -> str:
        text = b"".join(type_text.split()).decode(errors="replace")
        if "!" not in text:
            return text
        return _TYPE_ALIAS.sub(lambda alias: self.types.get(alias[0], alias[0]), text[:1000])[:1000]

    def on_location(self, match: re.Match[bytes], frame: Frame) -> None:
        start = self.position
        self.on_nested(match, frame)
        if tokens.holds_constant(self.text, start, self.position):
            line = self.cursor.line_at(start)
            self.unjudged.append(f"line {line}: a constant in a location is compared only where it is printed, as text")

    def on_nested(self, match: re.Match[bytes], frame: Frame) -> None:
        self.position = tokens.closing(self.text, self.position, self.end) + 1

    def on_definition(self, match: re.Match[bytes], frame: Frame) -> None:
        alias = match["alias"]
        if len(self.frames) > 1 or frame.brackets:  # no definition: `memref.global @g : !type = ...`
            return
        if alias.startswith(b"#"):
            frame.op = self.aliases[alias] = _Op("", None)
        elif not self.text[max(match.start("alias") - 8, 0) : match.start("alias")].rstrip().endswith(b":") and (
            head := tokens.TYPE_START.match(self.text, self.position, self.end)
        ):
            self.types[alias.decode()] = self._take_type(head)

    def on_use(self, match: re.Match[bytes], frame: Frame) -> None:
        if alias := self.aliases.get(match["use"]):
            alias.is_used = True
            if frame.op.name or frame.op is self.ops[0] or frame.path is not None:
                for constant in tuple(alias.constants):
                    self._attach(frame, replace(constant))
            else:  # one alias in another: copies are made where an operation uses it, and a chain may double each time
                self._count(len(alias.constants))
                frame.op.constants += tuple(alias.constants)

    def on_resources(self, match: re.Match[bytes], frame: Frame) -> None:
        end = resources.end_of_section(self.text, self.position, self.end)
        for name, start, close in resources.builtin_blobs(self.text, self.position, end):
            self.position = start
            self.blobs[name] = attributes.unhex(self.text, start, close)
            self.cursor.cut(start, close)
        self.position = end + len(resources.CLOSER)

    def on_other(self, match: re.Match[bytes], frame: Frame) -> None:
        pass
