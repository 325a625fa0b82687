"""Every array of numbers in MLIR text.

The decoder gives the constants of operations. A second look at the text finds what it passes over: lists of numbers,
and whatever stands inside a dialect's attribute.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from endiff.audit.arrays import from_sparse
from endiff.audit.tensors import ALWAYS_COUNTS, LONGEST_SETTING, Role, Tensor
from endiff.cases.files import read_source
from endiff.decode import mlir
from endiff.decode import mlir_attributes as attributes
from endiff.decode import mlir_resources as resources
from endiff.decode import mlir_tokens as tokens
from endiff.decode.text import STRING
from endiff.errors import DecodeError, UsageError
from endiff.values.document import BYTECODE_MAGIC, Constant
from endiff.values.elements import element, find_element
from endiff.values.literals import encode_list
from endiff.values.value import Value

_NUMBER = rb"-?(?:0x[0-9a-fA-F]+|\d+(?:\.\d*(?:[eE][-+]?\d+)?)?)(?:\s*:\s*\w+)?"
_NEXT = re.compile(
    rb"//[^\n]*|(?P<string>" + STRING + rb")|(?P<resources>\{-#)"
    rb"|(?<![\w.$!#@%])(?P<literal>(?:dense|dense_resource|sparse)\s*<|array<(?=\s*\w+\s*:))"
    rb"|(?P<attribute>#[\w$.]+<)"
    rb"|\[\s*(?P<list>" + _NUMBER + rb"(?:\s*,\s*" + _NUMBER + rb"|(?!))*+)\s*\]"
)  # fmt: skip
_TYPE_OF_NUMBER = re.compile(rb"\s*:\s*(\w+)")
_TYPE_ALIAS = re.compile(rb"^![\w$-]+\s*=[^\n]*\n", re.MULTILINE)
_BLOB = re.compile(rb'([\w$.-]+|"[^"\n]*")\s*:\s*"0x([0-9a-fA-F]*)"')
_BARE_NUMBERS = re.compile(rb"(?:[-\d][\w.+-]*\s*,\s*){%d}" % LONGEST_SETTING)
_HEX_STRING = re.compile(rb'"(?:0x)?[0-9a-fA-F]{%d}' % (2 * ALWAYS_COUNTS))
_IN_STRING = re.compile(rb"\b(?:dense|dense_resource|sparse)<")  # in the quoted form of an attribute


def read_mlir(path: Path) -> Iterator[Tensor]:
    text = read_source(path)
    if text.startswith(BYTECODE_MAGIC):
        raise UsageError(f"{path} is MLIR bytecode", "Print it as text with the tool that wrote it.")
    return _ArrayFinder(text, str(path)).arrays()


class _ArrayFinder:
    def __init__(self, text: bytes, file: str) -> None:
        document = mlir.decode(text, attributes.Reading())
        if document.problems:
            raise DecodeError(document.problems[0])
        self._text, self._file, self._constants = text, file, list(document.constants)
        self._by_start = {constant.start: constant for constant in self._constants}
        self._symbols = sorted((symbol.line, symbol.name) for chunk in document.chunks for symbol in chunk.symbols)
        self._used_blobs = {constant.blob for constant in self._constants}
        self._counted_to, self._line = 0, 1

    def arrays(self) -> Iterator[Tensor]:
        for constant in self._constants:
            name = constant.blob if constant.blob and not constant.owned else constant.label
            is_global = constant.owned and not constant.role
            if "<" in constant.type or (is_global and not self._starts_in_list(constant)):
                yield from self._tensors(name, constant)
        yield from self._find_passed_over(0, len(self._text), in_attribute=False)

    def _starts_in_list(self, constant: Constant) -> bool:
        start = constant.start or 0
        return self._text[max(start - 80, 0) : start].rstrip().endswith((b"[", b","))

    def _tensors(self, name: str, constant: Constant) -> Iterator[Tensor]:
        value, type_text = constant.value, constant.type
        if value is None:
            type_ = attributes.parse_shaped_type(type_text)
            size = type_.count * (type_.element.size if type_.element else 1)
            if type_.element is None or type_.element.part_size > 1:
                yield Tensor.unread(name, type_text, size, self._file, f"{self._file} does not hold its data")
        elif not value.count:
            return
        elif constant.indices:
            values = Tensor.of(name, (value.count,), value, self._file)
            indices = Tensor.of(name, (value.count, len(constant.shape)), constant.indices, self._file)
            yield from from_sparse(name, constant.shape, values, indices) if constant.shape else (values,)
        elif type_text.startswith(("array<", "!llvm.array")) or "<" not in type_text:
            yield self._list(name, value)
        else:
            yield replace(
                Tensor.of(name, attributes.parse_shaped_type(type_text).shape, value, self._file), type=type_text
            )

    def _list(self, name: str, value: Value) -> Tensor:
        is_setting = value.count <= LONGEST_SETTING and not value.element.format
        return Tensor.of(name, (value.count,), value, self._file, Role.SETTING if is_setting else Role.WEIGHT)

    def _find_passed_over(self, position: int, end: int, in_attribute: bool) -> Iterator[Tensor]:
        while match := _NEXT.search(self._text, position, end):
            position = match.end()
            if match["literal"]:
                position = tokens.end_of_literal(self._text, position, end) + 1
                if match.start() not in self._by_start:
                    yield from self._literal(match.start(), position)
            elif match["attribute"]:
                position = tokens.closing(self._text, position, end) + 1
                yield from self._attribute(match.start(), match.end(), position)
            elif match["list"]:
                yield from self._numbers(match, in_attribute)
            elif match["resources"]:
                position = resources.end_of_section(self._text, position, end)
                yield from self._unused_blobs(match.start(), position)

    def _type_after(self, position: int) -> tuple[str, int]:
        """The type that follows a colon there, if any, and where it ends."""
        head = tokens.TYPE_AFTER.match(self._text, position)
        if not head:
            return "", position
        stop = tokens.closing(self._text, head.end(), len(self._text)) + 1 if head[2] else head.end()
        return b"".join(self._text[head.start(1) : stop].split()).decode(errors="replace"), stop

    @cached_property
    def _type_aliases(self) -> bytes:
        return b"".join(_TYPE_ALIAS.findall(self._text))

    @cached_property
    def _blobs(self) -> dict[str, tuple[int, int]]:
        start = self._text.rfind(b"{-#")
        found = resources.builtin_blobs(self._text, start, len(self._text)) if start >= 0 else ()
        return {name: (first, last) for name, first, last in found}

    def _literal(self, start: int, close: int) -> Iterator[Tensor]:
        """The decoder reads it once it stands alone."""
        type_text, stop = self._type_after(close)
        name = self._name_at(start)
        alone = self._type_aliases + b"audit.constant " + self._text[start:stop]
        constants = list(mlir.decode(alone, attributes.Reading()).constants)
        if constants:
            constant = constants[0]
            if constant.blob in self._blobs:
                self._used_blobs.add(constant.blob)
                blob = attributes.unhex(self._text, *self._blobs[constant.blob])
                constant.value = attributes.blob_value(blob, attributes.parse_shaped_type(constant.type), "little")
            yield from self._tensors(name, constant)
        elif "string" not in type_text.lower() and not re.search(r"!quant\.\w+<[ui][1-8]\b", type_text):
            problem = "it is not written as numbers of a type that endiff knows"
            yield Tensor.unread(name, type_text or "?", (close - start) // 2, self._file, problem)

    def _attribute(self, start: int, body: int, close: int) -> Iterator[Tensor]:
        name = self._name_at(start)
        inside = list(self._find_passed_over(body, close - 1, in_attribute=True))
        yield from inside
        if inside:
            return
        type_text, _ = self._type_after(close)
        spelling = self._text[start : body - 1].decode()
        is_tensor = type_text.startswith("tensor<") and not {"?", "*"} & set(type_text)
        has_alias = self._text.find(b"#", body, close) >= 0 and not _HEX_STRING.search(self._text, body, close)
        if is_tensor and not has_alias and not spelling.endswith((".uninitialized", ".byte_pattern")):
            type_ = attributes.parse_shaped_type(type_text)
            if type_.element is None or type_.element.part_size > 1:
                size = type_.count * (type_.element.size if type_.element else 1)
                yield Tensor.unread(name, type_text, size, self._file, f"{spelling} keeps its data in its own way")
        elif any(pattern.search(self._text, body, close) for pattern in (_HEX_STRING, _BARE_NUMBERS, _IN_STRING)):
            size = (close - body) // 2
            yield Tensor.unread(name, spelling, size, self._file, f"{spelling} keeps its data in its own way")

    def _numbers(self, match: re.Match[bytes], in_attribute: bool) -> Iterator[Tensor]:
        """A list with no types is an attribute of i64 or f64 if the decoder says so. Elsewhere it is syntax."""
        first = self._by_start.get(match.start("list"))
        types = {name.decode() for name in _TYPE_OF_NUMBER.findall(match["list"])} or {first.type if first else ""}
        count = match["list"].count(b",") + 1
        name = (first and first.label.partition("#")[0]) or self._name_at(match.start())
        if len(types) == 1 and find_element(type_name := types.pop()):
            numbers = _TYPE_OF_NUMBER.sub(b"", match["list"])
            kind = element("f64" if b"." in numbers and type_name == "i64" else type_name)
            yield self._list(name, Value(kind, count, encode_list(numbers, 0, len(numbers), kind)))
        elif count > LONGEST_SETTING and (first or in_attribute):
            yield Tensor.unread(name, "list", 4 * count, self._file, "its numbers have no one type")

    def _unused_blobs(self, start: int, stop: int) -> Iterator[Tensor]:
        """MLIR drops a blob that nothing names."""
        for blob in _BLOB.finditer(self._text, start, stop):
            name = blob[1].strip(b'"').decode(errors="replace")
            if name not in self._used_blobs and re.search(rb"[<\s=]%s[>,\s]" % re.escape(blob[1]), self._text[:start]):
                size = (blob.end(2) - blob.start(2)) // 2 - 4
                yield Tensor.unread(name, "blob", size, self._file, "no type is given for the data of the blob")

    def _name_at(self, position: int) -> str:
        """The symbol of its line, or else that line. Places are asked for in order."""
        self._line += self._text.count(b"\n", self._counted_to, position)
        self._counted_to = max(position, self._counted_to)
        at = bisect_right(self._symbols, self._line, key=lambda symbol: symbol[0])
        if not at:
            return f"line {self._line}"
        line, symbol = self._symbols[at - 1]
        return f"@{symbol}" if line == self._line else f"line {self._line}, after @{symbol}"
