"""Read the globals of an LLVM module back from the object file that it was compiled to."""

import io
import re
from dataclasses import replace

import numpy as np

from endiff.decode.llvm_values import NAME
from endiff.decode.text import name_of
from endiff.errors import DecodeError
from endiff.values.document import Chunk, Constant, Document
from endiff.values.value import Order, Value, from_raw

MAGIC = b"\x7fELF"

_DEFINITION = re.compile(rb"^[ \t]*+@(" + NAME + rb")\s*+=([^\n]*+)", re.MULTILINE)
_EMITS_NO_DATA = re.compile(rb'^\s*+available_externally\b|, section "llvm\.metadata"')
_VERBATIM = "\x01"  # before a name, it asks LLVM to add no prefix; it is no part of the symbol
# The assembler drops labels that start with .L (on MIPS, $), and LLVM makes up names for numbered globals.
_MAY_HAVE_NO_SYMBOL = re.compile(r"\.L.*|\$.*|\d+", re.DOTALL)

_Symbols = dict[str, bytes | None]


def order_of(image: bytes) -> Order:
    return "big" if image[5:6] == b"\x02" else "little"  # EI_DATA


def decode(image: bytes, module: Document) -> Document:
    """`module`, with each global's value as the target would load it from `image`."""
    order, symbols = order_of(image), _symbols(image)
    return Document(
        "object", tuple(_read_compiled_chunk(chunk, symbols, order) for chunk in module.chunks) or (Chunk(),)
    )


def _read_compiled_chunk(chunk: Chunk, symbols: _Symbols, order: Order) -> Chunk:
    without_data = {name_of(name) for name, rest in _DEFINITION.findall(chunk.rest) if _EMITS_NO_DATA.search(rest)}
    constants, problems, unjudged = [], list(chunk.problems), list(chunk.unjudged)
    for constant in chunk.constants:
        symbol = constant.scope.removeprefix(_VERBATIM)
        if not constant.owned or constant.value is None or constant.scope.startswith("llvm."):
            constants.append(replace(constant))
        elif reason := _why_unreadable(constant, constant.scope in without_data, symbol in symbols):
            unjudged.append(f"@{constant.scope}: {reason} is judged in LLVM IR, not in the object")
            if constant.scope not in without_data:
                constants.append(replace(constant))
        elif symbol not in symbols:
            problems.append(f"@{constant.scope}: the object file has no such symbol")
        else:
            try:
                constants.append(replace(constant, value=_load(symbols[symbol], constant, order)))
            except DecodeError as error:
                problems.append(f"@{constant.scope}: {error}")
    return replace(chunk, constants=tuple(constants), problems=tuple(problems), unjudged=tuple(dict.fromkeys(unjudged)))


def _why_unreadable(constant: Constant, emits_no_data: bool, has_symbol: bool) -> str:
    """The kind of global that a right object file gives no value for; "" for any other."""
    if emits_no_data:
        return "a global that emits no data"
    if constant.op == "field":
        return "a struct of mixed types"
    if not has_symbol and _MAY_HAVE_NO_SYMBOL.fullmatch(constant.scope.removeprefix(_VERBATIM)):
        return "a global whose name the assembler drops"
    return ""


def _symbols(image: bytes) -> _Symbols:
    """The bytes of each data symbol; None for one that the loader fills with zeros."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    symbols: _Symbols = {}
    try:
        elf = ELFFile(io.BytesIO(image))
        table = elf.get_section_by_name(".symtab")
        for symbol in table.iter_symbols() if isinstance(table, SymbolTableSection) else ():
            index = symbol["st_shndx"]
            if index == "SHN_COMMON":
                symbols[symbol.name] = None
            elif isinstance(index, int) and symbol["st_info"]["type"] in ("STT_OBJECT", "STT_TLS"):
                section = elf.get_section(index)
                start = section["sh_offset"] + symbol["st_value"]
                in_file = section["sh_type"] != "SHT_NOBITS"
                symbols[symbol.name] = image[start : start + symbol["st_size"]] if in_file else None
    except ELFError as error:
        raise DecodeError(f"not a whole ELF file: {error}") from None
    return symbols


def _load(raw: bytes | None, constant: Constant, order: Order) -> Value:
    assert constant.value is not None
    kind, count = constant.value.element, constant.value.count
    if raw is None or count == 0:
        return Value(kind, count, bytes(kind.size if count else 0))
    lanes = constant.lanes or 1
    groups, used = count // lanes, (kind.bits * kind.parts * lanes + 7) // 8
    if not groups or len(raw) % groups or len(raw) // groups < used:
        raise DecodeError(f"its {len(raw)} bytes do not hold {constant.type}")
    # Each element, or each vector, stands at the start of its slot; padding follows in either byte order.
    slots = np.frombuffer(raw, np.uint8).reshape(groups, -1)[:, :used]
    if lanes == 1 or kind.bits % 8 == 0:
        return from_raw(kind, count, slots.tobytes(), order)
    # Narrow lanes are packed into one integer, whose top holds the first lane on a big-endian target.
    places = range(lanes) if order == "little" else range(lanes - 1, -1, -1)
    data = b"".join(
        (int.from_bytes(slot.tobytes(), order) >> (place * kind.bits) & ((1 << kind.bits) - 1)).to_bytes(
            kind.size, "little"
        )
        for slot in slots
        for place in places
    )
    return Value(kind, count, data)
