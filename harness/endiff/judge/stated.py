"""The values that a case states, as constants."""

from collections.abc import Sequence
from dataclasses import replace

from endiff.decode import mlir
from endiff.decode.mlir_attributes import Reading
from endiff.errors import DecodeError
from endiff.values.document import Constant
from endiff.values.literals import encode
from endiff.values.value import Value


def stated_constant(literals: Sequence[str], found: Constant) -> Constant:
    """Plain literals take the type of the constant that they speak of; one stands for every element."""
    if len(literals) == 1 and (":" in literals[0] or "<" in literals[0]):
        chunk = mlir.decode(f"{{stated = {literals[0]}}}".encode(), Reading()).chunks[0]
        if chunk.problems or len(chunk.constants) != 1:
            raise DecodeError(f"'{literals[0][:80]}' is not one MLIR constant with its type")
        return replace(chunk.constants[0], label=found.label, line=None)
    if found.value is None:
        raise DecodeError("its elements are not in the output")
    kind = found.value.element
    if len(literals) % kind.parts:
        raise DecodeError("a complex element needs two numbers")
    data = encode([literal.encode() for literal in literals], kind, exact=False)
    count = len(literals) // kind.parts
    return Constant(Value(kind, found.value.count if count == 1 else count, data), found.type, label=found.label)
