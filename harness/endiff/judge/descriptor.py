"""Compare the bytes that a lowering allocates for an unranked memref descriptor with those that it needs."""

import operator
import re
from collections.abc import Callable, Iterator

from endiff.cases.directives import Descriptor
from endiff.cases.model import Kind
from endiff.digests import bytes_digest
from endiff.errors import DecodeError
from endiff.judge.compare import Comparison
from endiff.judge.result import Basis, Finding
from endiff.values.document import HOLE, Document

_LAYOUT = re.compile(rb'^target datalayout = "([^"]*)"', re.MULTILINE)
_OPERAND = r"\s*(%[\w.]+|\d+)"
_ALLOCATION = re.compile(rf"(?:@malloc\(|alloca i8, )i\d+(?: noundef)?{_OPERAND}")
_DEFINITION = re.compile(rf"^ *(%[\w.]+) = (\w+)(?:(?: \w+)*? i\d+{_OPERAND}(?:,{_OPERAND})?)?", re.MULTILINE)
_RANK_ARGUMENT = re.compile(r"insertvalue \{ i\d+, ptr \} \w+, i\d+ (%[\w.]+),")  # MLIR 16 uses it directly
_ARITHMETIC: dict[str, Callable[..., int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "udiv": operator.floordiv,
    "or": operator.or_,
    "zext": operator.pos,
    "sext": operator.pos,
    "trunc": operator.pos,
}


def judge(descriptor: Descriptor, module: Document, line: int) -> Comparison:
    layout = _LAYOUT.search(b"".join(chunk.rest for chunk in module.chunks))
    if not layout:
        raise DecodeError("`descriptor` needs a module with llvm.data_layout")
    needed = needed_bytes(layout[1].decode(errors="replace"), descriptor)
    name = descriptor.function.lstrip("@")
    allocated = min(_allocations(_body(module, name), descriptor.rank), default=None)
    if allocated is None:
        raise DecodeError(f"@{name} has no `malloc` or `alloca i8` whose size follows from the rank")
    if allocated >= needed:
        return Comparison(1, True)
    finding = Finding(
        f"the descriptor in @{name}",
        "bytes allocated",
        0,
        str(needed),
        str(allocated),
        "too-small",
        digest=bytes_digest(b"%d" % needed, b"%d" % allocated),
        against="the data layout",
        basis=Basis.RULE,
        line=line,
        step=1,
        stage=str(Kind.LOWER),
        cause=f"The size ignores the width or alignment of pointers in address space {descriptor.address_space}.",
    )
    return Comparison(1, True, finding)


def needed_bytes(layout: str, descriptor: Descriptor) -> int:
    """The bytes of `{ptr, ptr, index, [rank x index], [rank x index]}`, as LLVM lays that struct out."""
    sizes = {"p0": (64, 64), "i64": (64, 32)}
    for letter, name, first, second in re.findall(r"(?:^|-)([pi])(\d*):(\d+)(?::(\d+))?", layout):
        size = (int(first), int(second or first)) if letter == "p" else (int(name), int(first))
        sizes[f"{letter}{name or 0}"] = size
    pointer = sizes.get(f"p{descriptor.address_space}", sizes["p0"])
    index = sizes.get(f"i{descriptor.index_bits}", (descriptor.index_bits, descriptor.index_bits))
    offset = 0
    for bits, alignment in (pointer, pointer, *[index] * (1 + 2 * descriptor.rank)):
        offset = _round_up(offset, alignment) + _round_up(bits, alignment)
    return offset // 8  # padding after the last field is never touched


def _round_up(bits: int, alignment: int) -> int:
    return -(-bits // max(alignment, 8)) * max(alignment, 8)


def _body(module: Document, function: str) -> str:
    """The function's text, with its constants put back as unsigned numbers."""
    for chunk in module.chunks:
        body = re.search(rb"^define [^@\n]*@%s\(.*?^\}" % re.escape(function.encode()), chunk.rest, re.M | re.S)
        values = [each.value.data for each in chunk.constants if each.scope == function and each.value]
        if body and body[0].count(HOLE) == len(values):
            numbers = (b" %d" % int.from_bytes(data[:8], "little") for data in (*values, b""))
            pieces = zip(body[0].split(HOLE), numbers, strict=True)
            return b"".join(text + number for text, number in pieces).decode(errors="replace")
    return ""


def _allocations(body: str, rank: int) -> Iterator[int]:
    """The size is arithmetic on one field of a descriptor, and that field is the rank."""
    values: dict[str, int] = dict.fromkeys(_RANK_ARGUMENT.findall(body), rank)

    def value(operand: str) -> int | None:
        return int(operand) if operand.isdigit() else values.get(operand)

    for name, operation, *operands in _DEFINITION.findall(body):
        arguments = [value(operand) for operand in operands if operand]
        if operation == "extractvalue":
            values[name] = rank
        elif operation in _ARITHMETIC and arguments and None not in arguments and arguments[-1] != 0:
            values[name] = _ARITHMETIC[operation](*arguments) % (1 << 64)
    return (size for size in map(value, _ALLOCATION.findall(body)) if size is not None)
