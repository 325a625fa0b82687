"""Write the module that calls an entry function with seeded arguments, and records all that it gives.

The driver is LLVM IR and not C, so the call has the callee's very types, and no ABI comes between the two.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby

from endiff.cases.shell import Unsupported
from endiff.execute.buffers import BufferType, Extents, buffer_type, dynamic_size, extents_of, value_type
from endiff.execute.ir_types import ENTRY, IrSignature, IrType, signature_in
from endiff.execute.ir_writer import DECLARATIONS, FunctionWriter
from endiff.execute.origin import Entry
from endiff.execute.records import Holds, Slice
from endiff.values.elements import Element, element

_INDEX = element("index")


class Integers(Enum):
    """Which integer inputs fill their type. The others are small enough for an index, a count or a shift."""

    ALL = auto()
    ELEMENTS = auto()
    NONE = auto()


@dataclass(frozen=True)
class Driver:
    text: str
    slices: tuple[Slice, ...]


@dataclass(frozen=True)
class _Argument:
    label: str
    spelling: str  # of its MLIR type, where the source has one
    parameters: tuple[IrType, ...]


def driver_for(module: str, entry: Entry, integers: Integers) -> Driver:
    """Raises Unsupported where the function takes or returns something that endiff cannot make up or read."""
    signature = signature_in(module)
    arguments = _arguments(entry, signature)
    writer = _DriverWriter(arguments, integers)
    returned = writer.call(signature)
    for label, spelling, kind, value in _results(entry, signature, writer.main, returned):
        writer.record_result(label, spelling, kind, value)
    writer.record_arguments(Holds.VALUES)
    declaration = f"declare {signature.head} {ENTRY}({', '.join(signature.spellings)})\n"
    if signature.result_place:
        declaration += f"{signature.result_place} = global {signature.result.text} zeroinitializer\n"
    return Driver("\n".join((DECLARATIONS, declaration, *map(str, writer.functions))), tuple(writer.slices))


def _labels(entry: Entry, what: str, count: int) -> list[str]:
    return [f"{what} {at} of @{entry.name}" if count > 1 else f"the {what} of @{entry.name}" for at in range(count)]


def _arguments(entry: Entry, signature: IrSignature) -> list[_Argument]:
    """A memref became a descriptor's fields or a bare pointer, and a pass may have made arguments of the results."""
    spellings = ("",) * len(signature.parameters) if entry.arguments is None else entry.arguments
    given = list(zip(_labels(entry, "argument", len(spellings)), spellings, strict=True))
    results = zip(_labels(entry, "result", len(entry.results)), entry.results, strict=True)
    with_results = [*given, *((label, each) for label, each in results if buffer_type(each))]
    for candidates, is_bare in ((given, False), (given, True), (with_results, False), (with_results, True)):
        found, at = [], 0
        for label, spelling in candidates:
            buffer = buffer_type(spelling)
            count = 3 + 2 * len(buffer.sizes) if buffer and not is_bare else 1
            found.append(_Argument(label, spelling, signature.parameters[at : at + count]))
            at += count
        if at == len(signature.parameters) and all(map(_fits, found)):
            return found
    raise Unsupported("endiff makes up only numbers and ranked memrefs, and the entry function takes something else")


def _fits(argument: _Argument) -> bool:
    pointers = [scalar.is_pointer for each in argument.parameters for scalar in each.scalars()]
    if buffer_type(argument.spelling):
        return all(pointers[:2]) and not any(pointers[2:])
    return not any(pointers)


def _results(
    entry: Entry, signature: IrSignature, function: FunctionWriter, returned: str
) -> Iterator[tuple[str, str, IrType, str]]:
    """The label, MLIR type, type and value of each. A pass may have dropped the memrefs among them."""
    kind = signature.result
    if kind.text == "void":
        return
    every = list(zip(_labels(entry, "result", len(entry.results)), entry.results, strict=True))
    for candidates in (
        every,
        [each for each in every if not buffer_type(each[1])],
        [(*_labels(entry, "result", 1), "")],
    ):
        kinds = (kind,) if len(candidates) == 1 else kind.parts
        pairs = list(zip(candidates, kinds, strict=False))
        if candidates and len(kinds) == len(candidates) and all(_can_read(each[1], part) for each, part in pairs):
            for at, ((label, spelling), part) in enumerate(pairs):
                yield label, spelling, part, returned if len(pairs) == 1 else function.part(kind, returned, at)
            return
    raise Unsupported("endiff reads only numbers and ranked memrefs, and the entry function returns something else")


def _can_read(spelling: str, kind: IrType) -> bool:
    pointers = [scalar.is_pointer for scalar in kind.scalars()]
    if buffer := buffer_type(spelling):
        is_descriptor = pointers == [True, True, *[False] * (1 + 2 * len(buffer.sizes))]
        return is_descriptor or (kind.is_pointer and None not in buffer.sizes)
    return not any(pointers)


def _element(scalar: IrType, spelling: str) -> Element:
    """An index is as wide on every target, whatever it was lowered to."""
    return _INDEX if spelling.rstrip(">").endswith("index") else scalar.element


@dataclass(frozen=True)
class _Memory:
    """A buffer, as the driver's main function has it."""

    label: str
    buffer: BufferType
    kind: IrType  # of an element
    base: str
    numbers: Sequence[str]  # its offset, sizes and strides, as i64


class _DriverWriter:
    def __init__(self, arguments: Sequence[_Argument], integers: Integers) -> None:
        self.main = FunctionWriter("void @endiff_driver()")
        self.functions = [self.main]
        self.slices: list[Slice] = []
        self._arguments, self._integers = arguments, integers
        self._memories: list[_Memory] = []
        buffers = [buffer for each in arguments if (buffer := buffer_type(each.spelling))]
        self._dynamic = dynamic_size(buffers)
        least = min((size for each in buffers for size in each.sizes if size and size > 1), default=self._dynamic)
        self._small = 4 if least > 4 else 2 if least > 2 else 1

    def call(self, signature: IrSignature) -> str:
        """Gives the returned value."""
        values = [value for argument in self._arguments for value in self._made_up(argument)]
        self.record_arguments(Holds.INPUT)
        operands = ", ".join(f"{spelling} {value}" for spelling, value in zip(signature.spellings, values, strict=True))
        call = f"call {signature.head} {ENTRY}({operands})"
        if signature.result.text != "void" and not signature.result_place:
            return self.main.value(call)
        self.main.do(call)
        return signature.result_place and self.main.value(f"load {signature.result.text}, ptr {signature.result_place}")

    def record_arguments(self, holds: Holds) -> None:
        for memory in self._memories:
            self._record_elements(memory, holds)

    def record_result(self, label: str, spelling: str, kind: IrType, value: str) -> None:
        scalars = list(self.main.scalars(kind, value))
        if buffer := buffer_type(spelling):
            self._record_elements(self._read_returned_buffer(label, buffer, scalars), Holds.VALUES)
            return
        for scalar, group in groupby(scalars, lambda each: each[0]):
            self._open(Slice(label, _element(scalar, spelling)))
            for _, number in group:
                self.main.record(scalar, number, _element(scalar, spelling) == _INDEX)
            self.main.do("call void @endiff_close()")

    def _most(self, spelling: str, fills: bool) -> int | None:
        return None if fills and "index" not in spelling else self._small

    def _made_up(self, argument: _Argument) -> list[str]:
        """A value for each of its parameters."""
        first, *fields = argument.parameters
        buffer = buffer_type(argument.spelling)
        if buffer is None:
            return [self.main.made_up(first, self._most(argument.spelling, self._integers is Integers.ALL))]
        extents = extents_of(buffer, self._dynamic)
        kind = value_type(buffer.element, fields[1].text if fields else "i64")
        end = self.main.value(f"getelementptr {kind.text}, ptr null, i64 {extents.span}")
        base = self.main.value(f"call ptr @endiff_buffer(i64 {self.main.value(f'ptrtoint ptr {end} to i64')})")
        memory = _Memory(argument.label, buffer, kind, base, _numbers(extents))
        self._memories.append(memory)
        fill, place = self._for_each(memory)
        value = fill.made_up(kind, self._most(buffer.element, self._integers is not Integers.NONE))
        fill.do(f"store {kind.text} {value}, ptr {place}")
        if first.text != "ptr":
            base = self.main.value(f"addrspacecast ptr {base} to {first.text}")
        return [base, base, *memory.numbers] if fields else [base]

    def _read_returned_buffer(self, label: str, buffer: BufferType, fields: Sequence[tuple[IrType, str]]) -> _Memory:
        pointer, base = fields[:2][-1]
        if pointer.text != "ptr":
            base = self.main.value(f"addrspacecast {pointer.text} {base} to ptr")
        if len(fields) == 1:
            return _Memory(label, buffer, value_type(buffer.element, "i64"), base, _numbers(extents_of(buffer, 0)))
        index = fields[2][0]
        numbers = [self.main.resize(number, index.element.bits, 64, "sext") for _, number in fields[2:]]
        self._open(Slice(f"the shape of {label}", _INDEX, Holds.SHAPE))
        for size in numbers[1 : 1 + len(buffer.sizes)]:
            self.main.do(f"call void @endiff_word(i64 {size})")
        self.main.do("call void @endiff_close()")
        return _Memory(label, buffer, value_type(buffer.element, index.text), base, numbers)

    def _open(self, recorded: Slice) -> None:
        self.main.do(f"call void @endiff_open(i64 {len(self.slices)})")
        self.slices.append(recorded)

    def _record_elements(self, memory: _Memory, holds: Holds) -> None:
        kind = _element(next(memory.kind.scalars(), IrType("i8")), memory.buffer.element)
        self._open(Slice(memory.label, kind, holds))
        read, place = self._for_each(memory)
        for scalar, number in read.scalars(memory.kind, read.value(f"load {memory.kind.text}, ptr {place}, align 1")):
            read.record(scalar, number, kind == _INDEX)
        self.main.do("call void @endiff_close()")

    def _for_each(self, memory: _Memory) -> tuple[FunctionWriter, str]:
        """A new function that is called for each element, and its name for that element's address."""
        name, main = f"@element{len(self.functions)}", self.main
        table = main.value(f"alloca i64, i32 {len(memory.numbers)}, align 8")
        for at, number in enumerate(memory.numbers):
            main.do(f"store i64 {number}, ptr {main.value(f'getelementptr i64, ptr {table}, i32 {at}')}")
        main.do(f"call void @endiff_each(ptr {memory.base}, i64 {len(memory.buffer.sizes)}, ptr {table}, ptr {name})")
        function = FunctionWriter(f"internal void {name}(ptr %base, i64 %at)")
        self.functions.append(function)
        return function, function.value(f"getelementptr {memory.kind.text}, ptr %base, i64 %at")


def _numbers(extents: Extents) -> list[str]:
    return [str(number) for number in (extents.offset, *extents.sizes, *extents.strides)]
