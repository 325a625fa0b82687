"""The memory behind a memref, or behind a tensor that becomes one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import prod

from endiff.cases.shell import Unsupported
from endiff.execute.functions import split_list
from endiff.execute.ir_types import FLOAT_NAMES, IrType, ir_type

MOST_ELEMENTS = 1 << 20  # of one argument
DEFAULT_SIZE = 16

_BUFFER = re.compile(r"(?:memref|tensor)<(.*)>", re.DOTALL)
_SHAPED = re.compile(r"((?:(?:\d{1,18}|\?)\s*x\s*)*)(.*)", re.DOTALL)
_STRIDED = re.compile(r"strided<\[([\d?,\s]*)\](?:,\s*offset:\s*(\d+|\?))?>")
_FLOATS = {name: llvm for llvm, name in FLOAT_NAMES.items()}


@dataclass(frozen=True)
class BufferType:
    """None stands for a number that is dynamic."""

    element: str
    sizes: tuple[int | None, ...]
    strides: tuple[int | None, ...]
    offset: int | None = None


@dataclass(frozen=True)
class Extents:
    """Where a buffer's elements lie, counted in elements."""

    offset: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def span(self) -> int:
        last = sum(max(size - 1, 0) * stride for size, stride in zip(self.sizes, self.strides, strict=True))
        return self.offset + last + 1


def buffer_type(spelling: str) -> BufferType | None:
    """None for a type that is passed by value. Raises Unsupported for a buffer that endiff cannot lay out."""
    if not (match := _BUFFER.fullmatch(spelling)):
        return None
    shaped, *rest = split_list(match[1]) or [""]
    sizes, element = _shape(shaped)
    value_type(element, "i64")
    strided = _STRIDED.fullmatch(rest[0]) if rest else None
    if strided and len(strides := tuple(map(_number, split_list(strided[1])))) == len(sizes):
        return BufferType(element, sizes, strides, _number(strided[2] or "0"))
    if rest and not rest[0].isdigit():  # a number is a memory space
        raise Unsupported(f"endiff cannot lay out a {spelling[:80]}")
    return BufferType(element, sizes, (None,) * len(sizes))


def value_type(spelling: str, index: str) -> IrType:
    """What an MLIR type becomes in LLVM IR, where `index` becomes the given type."""
    kind, _, inner = spelling.removesuffix(">").partition("<")
    if kind == "complex":
        part = value_type(inner, index).text
        return ir_type(f"{{ {part}, {part} }}")
    if kind == "vector":
        sizes, element = _shape(inner)
        *outer, lanes = sizes or (1,)
        text = f"<{lanes} x {value_type(element, index).text}>"
        for size in reversed(outer):
            text = f"[{size} x {text}]"
        return ir_type(text)
    if re.fullmatch(r"f8E\w+", spelling):
        return ir_type("i8")
    return ir_type({**_FLOATS, "index": index}.get(spelling) or re.sub(r"^[su]i", "i", spelling))


def dynamic_size(buffers: Iterable[BufferType]) -> int:
    """One size for every dynamic dimension, since a function mostly wants some of them equal to another."""
    return max((size for buffer in buffers for size in buffer.sizes if size and size > 1), default=DEFAULT_SIZE)


def extents_of(buffer: BufferType, dynamic: int) -> Extents:
    sizes = tuple(dynamic if size is None else size for size in buffer.sizes)
    strides: list[int] = []
    for stride, inner in zip(reversed(buffer.strides), (1, *reversed(sizes)), strict=False):
        strides.insert(0, inner * (strides[0] if strides else 1) if stride is None else stride)
    extents = Extents(buffer.offset or 0, sizes, tuple(strides))
    if max(extents.span, prod(sizes)) > MOST_ELEMENTS:
        raise Unsupported(f"endiff makes up no argument of more than {MOST_ELEMENTS:,} elements")
    return extents


def _shape(text: str) -> tuple[tuple[int | None, ...], str]:
    match = _SHAPED.fullmatch(text.strip())
    assert match
    return tuple(_number(size.strip()) for size in match[1].split("x")[:-1]), match[2]


def _number(text: str) -> int | None:
    return int(text) if text.isdigit() else None
