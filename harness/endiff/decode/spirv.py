"""Read the constants and strings of a SPIR-V module, in either word order.

The specification fixes both layouts in terms of words: a wide number has its low word first, and a string has
its first character in a word's low byte.
"""

import numpy as np

from endiff.errors import DecodeError
from endiff.values.document import Chunk, Constant, Document, labelled
from endiff.values.elements import Element, element
from endiff.values.value import Value, concatenate, from_raw, require_room

MAGICS = {b"\x03\x02\x23\x07": "<u4", b"\x07\x23\x02\x03": ">u4"}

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
    if len(binary) % 4 or len(binary) < 4 * _HEADER_WORDS or binary[:4] not in MAGICS:
        raise DecodeError("not a whole SPIR-V module")
    words: list[int] = np.frombuffer(binary, MAGICS[binary[:4]]).tolist()
    module = _Instructions()
    module.lines.append(f"header: {' '.join(map(str, words[1:_HEADER_WORDS]))}")
    at = _HEADER_WORDS
    while at < len(words):
        length, opcode = divmod(words[at], 1 << 16)
        if length == 0 or at + length > len(words):
            raise DecodeError(f"the SPIR-V instruction at word {at} is cut short")
        try:
            module.read(opcode, words[at + 1 : at + length])
        except (KeyError, IndexError, ValueError):
            raise DecodeError(f"the SPIR-V instruction at word {at} (opcode {opcode}) is malformed") from None
        at += length
    return Document("spirv", (module.chunk(),))


def _bytes(words: list[int]) -> bytes:
    return np.array(words, "<u4").tobytes()


class _Instructions:
    def __init__(self) -> None:
        self.types: dict[int, Element] = {}
        self.values: dict[int, Value] = {}
        self.inner: set[int] = set()  # constants that are part of a composite, or an array's length
        self.others: list[Constant] = []
        self.lines: list[str] = []
        self.composite_bytes = 0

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
        return Chunk(labelled(constants + self.others), "\n".join(self.lines).encode())
