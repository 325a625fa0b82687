"""Which lines of C++ handle raw bytes. docs/gate.md has the same table."""

import re
from dataclasses import dataclass

_NUMBER = r"(?:(?:un)?signed\s+)?(?:char|short|int|long|unsigned|float|double|(?:std::)?(?:byte|u?int\d+_t))"
_POINTER = rf"(?:const\s+)?{_NUMBER}(?:\s+const)?\s*[*&]"
_VALUES = "with values that are not zero and are wider than a byte"


@dataclass(frozen=True)
class Kind:
    name: str
    pattern: str
    test: str  # what is missing if such a line never ran


KINDS = (
    Kind(
        "a blob's data",
        r"\b(?:getBlob|getDataAs|getMutableData|getMutableDataAs|tryGetAsArrayRef|allocateAndCopy\w+)\b"
        r"|(?i:blob|resource)\w*(?:\(\))?\s*(?:\.|->)\s*getData\b",
        f"a dense_resource {_VALUES}",
    ),
    Kind(
        "a constant's raw data",
        r"\b(?:getRawData|getFromRawBuffer|getRawDataValues|ConstantData\w+::getRaw|getRawIntOrFloat)\s*\(",
        f"a dense constant that is no splat, {_VALUES}",
    ),
    Kind(
        "a copy of memory",
        r"\b(?:(?:__builtin_)?mem(?:cpy|move)|StoreIntToMemory|LoadIntFromMemory)\s*\(",
        f"a constant {_VALUES}",
    ),
    Kind(
        "a pointer or bit cast",
        rf"\b(?:reinterpret_cast|bit_cast|__builtin_bit_cast)\s*[<(]|\bstatic_cast\s*<\s*{_POINTER}"
        rf"|(?<![\w>])\(\s*{_POINTER}\s*\)\s*[\w&(]",
        f"a constant {_VALUES}",
    ),
    Kind(
        "a conversion of byte order",
        r"\bendian::|\b(?:byteswap|swapByteOrder|getSwappedBytes|byteSwap|__builtin_bswap\d+|convertEndianOf\w+)\b",
        f"a constant {_VALUES}",
    ),
)

_NO_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"([^\s(]*)\(.*?\)\1"|"(?:[^"\\\n]|\\.)*"|(?<!\w)'(?:[^'\\\n]|\\.)*'""", re.S
)


def code_lines(text: str) -> list[str]:
    """Each line, with blanks in the place of comments and strings."""
    return _NO_CODE.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text).split("\n")


def find_raw_bytes(code: str) -> tuple[Kind, int] | None:
    """What a line of `code_lines` does with raw bytes, and where in the line."""
    for kind in KINDS:
        if found := re.search(kind.pattern, code):
            return kind, found.start()
    return None


def missing_test(name: str) -> str:
    return next((kind.test for kind in KINDS if kind.name == name), "a constant")
