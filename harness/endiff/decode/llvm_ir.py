"""Find the constants in LLVM IR text: the initializers of globals, and operands inside functions."""

import re
from dataclasses import replace

from endiff import limits
from endiff.decode.llvm_values import NAME, SCALAR_TYPE, Operand, Parser, Type
from endiff.decode.text import STRING, Cursor, name_of, too_many_constants
from endiff.digests import bytes_digest
from endiff.errors import DecodeError
from endiff.values.document import Chunk, Constant, Document, Symbol, label_constants

MODULE_HEADER = b"; ModuleID = "

_STATEMENT = re.compile(
    rb"^[ \t]*+(?:(?P<struct>%" + NAME + rb")\s*+=\s*+type\b"
    rb"|@(?P<global>" + NAME + rb")\s*+=(?P<words>(?:\s++(?!global\b|constant\b)\w++(?:\(\w+\))?|(?!))*+)"
    rb"\s++(?:global|constant)\b"
    rb"|define\b[^@\n]*+@(?P<function>" + NAME + rb"))",
    re.MULTILINE,
)
_LAST_BRACE = re.compile(rb"^[ \t]*\}", re.MULTILINE)
_BINARY = rb"f?add|f?sub|f?mul|[usf]div|[usf]rem|shl|[la]shr|and|or|xor|[if]cmp"
_IN_BODY = re.compile(
    STRING + rb"|;[^\n]*+|[%@!#]" + NAME + rb"|(?P<binary>\b(?:" + _BINARY + rb")\b)|(?P<phi>\bphi\b)|(?P<line>\n)"
    rb"|(?P<type>\b(?:" + SCALAR_TYPE + rb")\b|[\[<](?=(?:vscale x )?\d+ x )|<?\{(?= ))"
)
_PARAMETER_WORDS = re.compile(
    rb"(?:\s++(?:noundef|signext|zeroext|inreg|immarg|returned|(?:range|nofpclass)\([^)]*\))|(?!))*+"
)
_SECOND = re.compile(rb"\s*+(?:[%@]" + NAME + rb"|undef|poison)?\s*+,")
_INCOMING = re.compile(rb"(?:[^\[\n]*?,)?\s*+\[ ")
_NO_NUMBERS = re.compile(rb"\s*+(?:undef|poison|null|none|@|[a-z_]++(?: \w++|(?!))*+ ?[(@]|[\[{<]\{?\s*+[\]}])")


def decode(text: bytes, printed: bool) -> Document:
    """A split run prints one module after another; each is a chunk. `printed` says that a tool wrote the text."""
    text, original = _without_file_identity(text), text
    chunks, start, line = [], 0, 1
    while (end := text.find(b"\n" + MODULE_HEADER, start) + 1) > 0:
        chunks.append(_Module(text, start, end, line, printed).scan())
        line += text.count(b"\n", start, end)
        start = end
    last = _Module(text, start, len(text), line, printed).scan()
    if text is original:
        return Document("llvm", (*chunks, last))
    last = replace(last, unjudged=("the file identity in the names of OpenMP's kernels is not compared",))
    return Document("llvm", (*chunks, last), bytes_digest(text))


def _without_file_identity(text: bytes) -> bytes:
    """OpenMP names its kernels after the device and inode of the input file, which differ for each run."""
    for device, inode in set(re.findall(rb"__omp_offloading_([0-9a-f]{1,8})_([0-9a-f]{1,8})_", text)):
        numbers = [(int(part, 16) ^ 1 << 31) - (1 << 31) for part in (device, inode)]
        text = text.replace(b"_%s_%s_" % (device, inode), b"_%s_%s_" % (b"0" * len(device), b"0" * len(inode)))
        text = text.replace(b"i32 %d, i32 %d," % tuple(numbers), b"i32 0, i32 0,")
    return text


class _Module:
    def __init__(self, text: bytes, start: int, end: int, line: int, printed: bool) -> None:
        self.text, self.end = text, end
        self.cursor = Cursor(text, start, line, start)
        self.parser = Parser(text, start, end, printed)
        self.constants: list[Constant] = []
        self.symbols: list[Symbol] = []
        self.problems: list[str] = []

    def scan(self) -> Chunk:
        parser = self.parser
        while match := _STATEMENT.search(self.text, parser.position, self.end):
            parser.position, parser.end = match.end(), self.end
            line = self.cursor.line_at(match.start())
            try:
                if match["struct"]:
                    parser.structs[match["struct"]] = parser.type()
                elif match["global"]:
                    self.symbols.append(Symbol(name_of(match["global"]), "global", line))
                    if b"extern" not in match["words"].replace(b"externally", b""):
                        self._global(name_of(match["global"]))
                else:
                    self.symbols.append(Symbol(name_of(match["function"]), "define", line))
                    self._function(name_of(match["function"]))
            except DecodeError as error:
                self.problems.append(f"line {self.cursor.line_at(parser.position)}: {error}")
            if len(self.constants) > limits.CONSTANTS:
                return Chunk(problems=(self.problems[-1],))
        rest = self.cursor.rest(self.end)
        return Chunk(label_constants(self.constants), rest, tuple(self.problems), symbols=tuple(self.symbols))

    def _global(self, name: str) -> None:
        type_, type_text = self._type()
        if not self._operand(type_, type_text, name, owned=True) and not _NO_NUMBERS.match(
            self.text, self.parser.position, self.end
        ):
            raise DecodeError(f"cannot read the initializer of @{name}")

    def _type(self) -> tuple[Type, str]:
        start = self.parser.position
        type_ = self.parser.type()
        return type_, self.text[start : self.parser.position].strip().decode(errors="replace")

    def _function(self, name: str) -> None:
        parser = self.parser
        line_end = self.text.find(b"\n", parser.position, self.end)
        header = self.text[parser.position : self.end if line_end < 0 else line_end].split(b";")[0].rstrip()
        if header.endswith(b"}"):  # the whole function is on one line
            parser.end = parser.position + len(header) - 1
            parser.position += header.find(b"{") + 1
        elif close := _LAST_BRACE.search(self.text, parser.position, self.end):
            parser.position, parser.end = line_end, close.start()
        else:
            parser.position = self.end
            raise DecodeError(f"the function @{name} is never closed")
        instruction = None
        while match := _IN_BODY.search(self.text, parser.position, parser.end):
            parser.position = match.end()
            if match.lastgroup == "type":
                parser.position = match.start()
                self._operands(name, instruction)
                instruction = None
            elif match.lastgroup:
                instruction = match.lastgroup
        parser.position = parser.end

    def _operands(self, function: str, instruction: str | None) -> None:
        """The constants that a type governs: one, both operands of arithmetic, or a phi's incoming values."""
        type_, type_text = self._type()
        if instruction == "phi":
            while self._skip(_INCOMING):
                self._operand(type_, type_text, function)
            return
        self._skip(_PARAMETER_WORDS)
        self._operand(type_, type_text, function)
        if instruction == "binary" and self._skip(_SECOND):
            self._operand(type_, type_text, function)

    def _skip(self, expression: re.Pattern[bytes]) -> bool:
        if match := expression.match(self.text, self.parser.position, self.parser.end):
            self.parser.position = match.end()
        return bool(match)

    def _operand(self, type_: Type, type_text: str, scope: str, owned: bool = False) -> Operand | None:
        start = self.parser.position
        if not owned and self.text[start : start + 1] in b"\r\n":  # the next line may start with a label: `5:`
            return None
        if operand := self.parser.operand(type_):
            line = self.cursor.line_at(start)
            whole = len(operand.values) == 1 and not operand.others
            for value in operand.values:
                constant = Constant(value, type_text, line, scope, owned, op="global" if owned else "operand")
                if whole:
                    constant.lanes = _lanes(type_)
                else:
                    constant.op = "field"
                self.constants.append(constant)
            if len(self.constants) > limits.CONSTANTS:
                raise too_many_constants()
            self.cursor.cut(start, self.parser.position, b",".join(operand.others))
        return operand


def _lanes(type_: Type) -> int:
    while type_.members and not type_.vector:
        type_ = type_.members[0]
    return (type_.length or 0) if type_.vector else 0
