"""What a decoder makes of a file: its constants, where each came from, and the rest of its text."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from endiff.values.value import Value

Format = Literal["mlir", "llvm", "spirv", "object", "bytecode", "text"]

BYTECODE_MAGIC = b"ML\xefR"
HOLE = b"\x01"  # stands for a constant in `Chunk.rest`


@dataclass(slots=True, eq=False)
class Constant:
    """One constant. Decoders fill in its place as they learn it; nothing changes it afterwards."""

    value: Value | None  # None: a blob whose bytes are not in the file
    type: str
    line: int | None = None
    scope: str = ""  # the nearest symbol: its operation's own, else that of the function around it
    owned: bool = False  # its operation defines that symbol, as a global does
    role: str = ""  # the attribute's name, or "" for the value of a constant or a global
    op: str = ""
    label: str = ""  # the name that findings and stated values use
    blob: str | None = None  # the name of the resource, where the elements are still an unread blob
    indices: Value | None = None  # of a sparse constant, whose `value` has one element for each
    shape: tuple[int, ...] = ()  # of a sparse constant
    lanes: int = 0  # of the innermost LLVM vector: lanes are packed in memory, unlike array elements
    start: int | None = None  # the offset of its literal, in MLIR text


@dataclass(frozen=True)
class Symbol:
    name: str
    op: str
    line: int


@dataclass(frozen=True, eq=False)
class Chunk:
    """One module, or one part of a split file."""

    constants: tuple[Constant, ...] = ()
    rest: bytes = b""  # the text, with a HOLE and the type for each constant
    problems: tuple[str, ...] = ()  # constants that could not be read
    unjudged: tuple[str, ...] = ()  # what is understood, but holds no bits to compare
    symbols: tuple[Symbol, ...] = ()
    postfix: str = ""  # onnx-mlir appends this to the name of each global
    loose_blobs: tuple[str, ...] = ()  # resources whose data became no constant's value


@dataclass(frozen=True, eq=False)
class Document:
    format: Format
    chunks: tuple[Chunk, ...] = field(default=())
    steady_digest: str = ""  # of the text without what names this run's files, where it has that

    @property
    def constants(self) -> Iterator[Constant]:
        return (constant for chunk in self.chunks for constant in chunk.constants)

    @property
    def problems(self) -> list[str]:
        return [problem for chunk in self.chunks for problem in chunk.problems]


def label_constants(constants: list[Constant]) -> tuple[Constant, ...]:
    """Name constants: `@g` for a global, `c.v` for a module's attribute, `@f#2` for the second one in `@f`."""
    for constant in constants:
        scope = f"@{constant.scope}" if constant.scope else ""
        constant.label = ":".join(filter(None, (scope, constant.role))) or "module"
    totals = Counter(constant.label for constant in constants)
    seen: Counter[str] = Counter()
    for constant in constants:
        if totals[constant.label] > 1:
            seen[constant.label] += 1
            constant.label += f"#{seen[constant.label]}"
    return tuple(constants)
