"""Read the globals of an LLVM module back from the object file that it was compiled to."""

import io
from dataclasses import replace

import numpy as np

from endiff.errors import DecodeError
from endiff.values.document import Chunk, Constant, Document
from endiff.values.value import Order, Value, from_raw

MAGIC = b"\x7fELF"


def decode(image: bytes, module: Document) -> Document:
    """`module`, with each global's value as the target would load it from `image`."""
    order, symbols = _symbols(image)
    chunks = []
    for chunk in module.chunks:
        constants, problems, unjudged = [], list(chunk.problems), list(chunk.unjudged)
        for constant in chunk.constants:
            if constant.op == "field" and constant.owned:
                unjudged.append(f"@{constant.scope}: a struct of mixed types is judged in LLVM IR, not in the object")
            if constant.op != "global" or constant.value is None or constant.scope.startswith("llvm."):
                constants.append(replace(constant))
                continue
            try:
                if constant.scope not in symbols:
                    raise DecodeError("the object file has no such symbol")
                constants.append(replace(constant, value=_load(symbols[constant.scope], constant, order)))
            except DecodeError as error:
                problems.append(f"@{constant.scope}: {error}")
        unjudged = list(dict.fromkeys(unjudged))
        chunks.append(replace(chunk, constants=tuple(constants), problems=tuple(problems), unjudged=tuple(unjudged)))
    return Document("object", tuple(chunks) or (Chunk(),))


def _symbols(image: bytes) -> tuple[Order, dict[str, bytes | None]]:
    """The bytes of each data symbol; None for one that the loader fills with zeros."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    symbols: dict[str, bytes | None] = {}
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
    return "little" if elf.little_endian else "big", symbols


def _load(raw: bytes | None, constant: Constant, order: Order) -> Value:
    assert constant.value is not None
    kind, count = constant.value.element, constant.value.count
    if raw is None or count == 0:
        return Value(kind, count, bytes(kind.size if count else 0))
    lanes = constant.lanes or 1
    groups, used = count // lanes, (kind.bits * lanes + 7) // 8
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
