"""Read the constants and strings of a SPIR-V module, in either word order.

The specification fixes both layouts in terms of words: a wide number has its low word first, and a string has
its first character in a word's low byte.
"""

import re
import struct

import numpy as np

from endiff.errors import DecodeError
from endiff.values.document import Chunk, Constant, Document, label_constants
from endiff.values.elements import Element, element
from endiff.values.value import Value, concatenate, from_raw, require_room

MAGICS = {b"\x03\x02\x23\x07": "<", b"\x07\x23\x02\x03": ">"}  # with the order of the words

# No instruction starts like this: its opcode or its length would be beyond any that SPIR-V has.
_SEPARATORS = re.compile(rb"[ -~\n]*\n(?=\x03\x02\x23\x07|\x07\x23\x02\x03|\Z)")
_HEADER_WORDS = 5
_NAME, _TYPE_BOOL, _TYPE_INT, _TYPE_FLOAT, _TYPE_ARRAY = 5, 20, 21, 22, 28
_TRUE, _FALSE, _CONSTANT, _COMPOSITE, _SPEC_TRUE, _SPEC_FALSE, _SPEC_CONSTANT = 41, 42, 43, 44, 48, 49, 50
_BOOLEANS = {_TRUE: 1, _FALSE: 0, _SPEC_TRUE: 1, _SPEC_FALSE: 0}
_FLOAT_ENCODINGS = {0: "bf16", 4214: "f8E4M3FN", 4215: "f8E5M2"}
# The operand at which each instruction's string starts, and what the string is.
_STRINGS = {_NAME: (1, "name"), 10: (0, "extension"), 11: (1, "instruction set"), 15: (2, "entry point")}
_WORD = element("ui32")


def string_value(text: bytes) -> Value:
    """A string as SPIR-V's words hold it, so that a string packed in host order shows as a byte swap."""
    data = text + bytes(4 - len(text) % 4)
    return Value(_WORD, len(data) // 4, data)


def decode(binary: bytes) -> Document:
    """With `--split-input-file`, a line of text ends each part but the last, and a part that failed is empty."""
    chunks: list[Chunk] = []
    module, at = _Instructions(0), 0
    while at < len(binary):
        separators = _SEPARATORS.match(binary, at)
        if not separators:
            at = _read_module(binary, at, module)
            continue
        for line in separators[0].decode().splitlines():
            module.lines.append(f"separator: {line}")
            chunks.append(module.chunk())
            module = _Instructions(module.composite_bytes)
        at = separators.end()
    return Document("spirv", (*chunks, module.chunk()))


def _read_module(binary: bytes, start: int, module: "_Instructions") -> int:
    """Returns where it ends."""
    order, at = MAGICS.get(binary[start : start + 4]), start + 4 * _HEADER_WORDS
    if order is None or at > len(binary):
        raise DecodeError("not a whole SPIR-V module")
    header = struct.unpack_from(f"{order}{_HEADER_WORDS}I", binary, start)
    module.lines.append(f"header: {' '.join(map(str, header[1:]))}")
    while at < len(binary) and not _SEPARATORS.match(binary, at):
        if at + 4 > len(binary):
            raise DecodeError("not a whole SPIR-V module")
        word = (at - start) // 4
        length, opcode = divmod(struct.unpack_from(f"{order}I", binary, at)[0], 1 << 16)
        if length == 0 or at + 4 * length > len(binary):
            raise DecodeError(f"the SPIR-V instruction at word {word} is cut short")
        try:
            module.read(opcode, list(struct.unpack_from(f"{order}{length - 1}I", binary, at + 4)))
        except (KeyError, IndexError, ValueError):
            raise DecodeError(f"the SPIR-V instruction at word {word} (opcode {opcode}) is malformed") from None
        at += 4 * length
    return at


def _bytes(words: list[int]) -> bytes:
    return np.array(words, "<u4").tobytes()


class _Instructions:
    def __init__(self, composite_bytes: int) -> None:
        self.types: dict[int, Element] = {}
        self.values: dict[int, Value] = {}
        self.inner: set[int] = set()  # constants that are part of a composite, or an array's length
        self.others: list[Constant] = []
        self.lines: list[str] = []
        self.composite_bytes = composite_bytes  # those of earlier modules count too

    def read(self, opcode: int, operands: list[int]) -> None:
        kept = operands
        if opcode == _TYPE_BOOL:
            self.types[operands[0]] = element("i1")
        elif opcode == _TYPE_INT:
            self.types[operands[0]] = element(f"{'s' if operands[2] else ''}i{operands[1]}")
        elif opcode == _TYPE_FLOAT:
            self.types[operands[0]] = element(_FLOAT_ENCODINGS[operands[2]] if operands[2:] else f"f{operands[1]}")
        elif opcode == _TYPE_ARRAY:
            self.inner.add(operands[2])
        elif opcode in _BOOLEANS or opcode in (_CONSTANT, _SPEC_CONSTANT):
            kept = operands[:2] + self._scalar(opcode, operands)
        elif opcode == _COMPOSITE:
            self._composite(operands[1], operands[2:])
        elif opcode in _STRINGS:
            start, role = _STRINGS[opcode]
            end = next((at + 1 for at in range(start, len(operands)) if 0 in _bytes([operands[at]])), len(operands))
            data, kept = _bytes(operands[start:end]), operands[:start] + operands[end:]
            self.others.append(Constant(Value(_WORD, len(data) // 4, data), "string", role=role))
        self.lines.append(f"opcode {opcode}: {' '.join(map(str, kept))}")

    def _scalar(self, opcode: int, operands: list[int]) -> list[int]:
        """Returns the bytes past the value, unless they are the zeros or the sign that SPIR-V asks for there."""
        kind = self.types[operands[0]]
        raw = _bytes([_BOOLEANS[opcode]] if opcode in _BOOLEANS else operands[2:])
        value = from_raw(kind, 1, raw[: kind.size], "little")
        if opcode >= _SPEC_TRUE:
            self.others.append(Constant(value, kind.name, role="spec constant"))
        else:
            self.values[operands[1]] = value
        is_negative = kind.name.startswith("si") and raw[kind.size - 1] >= 0x80
        spare = raw[kind.size :]
        return list(spare) if spare.strip(b"\xff" if is_negative else b"\0") else []

    def _composite(self, result: int, members: list[int]) -> None:
        parts = [self.values[member] for member in members if member in self.values]
        if parts and len(parts) == len(members) and len({part.element for part in parts}) == 1:
            self.composite_bytes += 4 * sum(part.count * part.element.size for part in parts)
            require_room(self.composite_bytes)  # composites of composites can double at every instruction
            self.values[result] = concatenate(parts)
            self.inner.update(members)

    def chunk(self) -> Chunk:
        constants = []
        for result, value in self.values.items():
            name = value.element.name
            role = "member" if result in self.inner else "constant"
            constants.append(Constant(value, name if value.count == 1 else f"{value.count} x {name}", role=role))
        return Chunk(label_constants(constants + self.others), "\n".join(self.lines).encode())
