"""Write LLVM IR that makes up values and records them. It works on numbers, so no byte order comes into it."""

from collections.abc import Iterator

from endiff.execute.ir_types import IrType

# execute/recorder.c has these.
DECLARATIONS = """\
declare i64 @endiff_random()
declare void @endiff_word(i64)
declare void @endiff_open(i64)
declare void @endiff_close()
declare ptr @endiff_buffer(i64)
declare void @endiff_each(ptr, i64, ptr, ptr)
"""


class FunctionWriter:
    """The instructions of one function, which has no branches."""

    def __init__(self, heading: str) -> None:
        self._lines = [f"define {heading} {{"]

    def __str__(self) -> str:
        return "\n  ".join((*self._lines, "ret void")) + "\n}\n"

    def do(self, instruction: str) -> None:
        self._lines.append(instruction)

    def value(self, instruction: str) -> str:
        name = f"%v{len(self._lines)}"
        self.do(f"{name} = {instruction}")
        return name

    def resize(self, value: str, bits: int, wanted: int, extension: str = "zext") -> str:
        if bits == wanted:
            return value
        return self.value(f"{'trunc' if wanted < bits else extension} i{bits} {value} to i{wanted}")

    def part(self, kind: IrType, whole: str, at: int) -> str:
        if kind.is_vector:
            return self.value(f"extractelement {kind.text} {whole}, i32 {at}")
        return self.value(f"extractvalue {kind.text} {whole}, {at}")

    def scalars(self, kind: IrType, whole: str) -> Iterator[tuple[IrType, str]]:
        if kind.text[0] not in "<[{":
            yield kind, whole
        for at, part in enumerate(kind.parts):
            yield from self.scalars(part, self.part(kind, whole, at))

    def made_up(self, kind: IrType, most: int | None) -> str:
        """Floats are from 0.5 to 1. Integers are odd and fill their type, or are from 1 to `most`, a power of two."""
        if kind.text[0] not in "<[{":
            return self._number(kind, most)
        whole = "zeroinitializer"
        for at, part in enumerate(kind.parts):
            operands = f"{kind.text} {whole}, {part.text} {self.made_up(part, most)}"
            whole = self.value(
                f"insertelement {operands}, i32 {at}" if kind.is_vector else f"insertvalue {operands}, {at}"
            )
        return whole

    def record(self, kind: IrType, number: str, is_index: bool) -> None:
        bits = kind.element.bits
        if kind.element.format:
            number = self.value(f"bitcast {kind.text} {number} to i{bits}")
        for shift in range(0, bits, 64):
            word = self.value(f"lshr i{bits} {number}, {shift}") if shift else number
            self.do(f"call void @endiff_word(i64 {self.resize(word, bits, 64, 'sext' if is_index else 'zext')})")

    def _number(self, kind: IrType, most: int | None) -> str:
        bits, format = kind.element.bits, kind.element.format
        number = self._random(bits)
        if format:
            fraction = self.value(f"and i{bits} {number}, {(1 << format.mantissa_bits) - 1}")
            number = self.value(f"or i{bits} {fraction}, {format.from_double(0.5)}")
            return self.value(f"bitcast i{bits} {number} to {kind.text}")
        if bits <= 4:
            return number
        if most is None:
            return self.value(f"or i{bits} {number}, 1")
        return self.value(f"add i{bits} {self.value(f'and i{bits} {number}, {most - 1}')}, 1")

    def _random(self, bits: int) -> str:
        number = self.resize(self.value("call i64 @endiff_random()"), 64, bits)
        for shift in range(64, bits, 64):
            word = self.resize(self.value("call i64 @endiff_random()"), 64, bits)
            number = self.value(f"or i{bits} {number}, {self.value(f'shl i{bits} {word}, {shift}')}")
        return number
