"""The steps that endiff does itself, between two tools."""

import re
from binascii import hexlify
from collections.abc import Callable, Mapping

from endiff.cases.probes import READ_BLOBS
from endiff.decode import mlir
from endiff.decode.mlir_attributes import Reading
from endiff.decode.text import STRING
from endiff.values.document import Constant

KEEP_SYMBOLS = "keep-symbols"
UNREAD_BLOB = b"\0"  # for one that cannot be read: with no data it would only be noted, and not count as unread

_PRIVATE = re.compile(rb"^(@(?:[-\w$.]+|" + STRING + rb") = )private ", re.MULTILINE)
_TRANSLATABLE_FLOATS = ("f16", "bf16", "f32", "f64")


def keep_symbols(module: bytes) -> bytes:
    """A private global has no symbol in the object file; an internal one has, and the same bytes."""
    return _PRIVATE.sub(rb"\1internal ", module)


def blobs_as_globals(source: bytes) -> bytes:
    """A module whose translation to LLVM IR makes the host read each blob of `source`.

    Each global stands on the line where `source` uses the blob, so that findings point there. A blob that the
    translation would refuse becomes an attribute, which nothing reads: the judge then reports it as unread.
    """
    chunk = mlir.decode(source, Reading()).chunks[0]
    blobs = dict.fromkeys(map(blob_key, chunk.loose_blobs), UNREAD_BLOB)
    pieces, names, line = [], set(), 1
    for number, constant in enumerate(sorted((c for c in chunk.constants if c.blob), key=lambda c: c.line or 0)):
        name = constant.scope if constant.owned and not constant.role else constant.blob or ""
        name = f"{name}.{number}" if name in names else name
        names.add(name)
        pieces.append("\n" * ((constant.line or line) - line) + _global(constant, name, f"blob{number}"))
        line = constant.line or line
        if constant.value and constant.value.count:
            blobs[f"blob{number}"] = constant.value.data if _readable_type(constant) else UNREAD_BLOB
    return "".join(pieces).encode() + resource_section(blobs)


def blob_key(name: str) -> str:
    """MLIR 19 takes only an identifier for a blob's name, where later releases also take a string."""
    return re.sub(r"[^\w$.]|^(?![A-Za-z_])", "_", name, flags=re.ASCII)


def resource_section(blobs: Mapping[str, bytes]) -> bytes:
    """Each blob starts with its alignment, here 64 bytes."""
    entries = (b'%s: "0x40000000%s"' % (key.encode(), hexlify(data)) for key, data in blobs.items())
    return b"\n{-# dialect_resources: {builtin: {%s}} #-}\n" % b", ".join(entries)


def _readable_type(constant: Constant) -> str | None:
    if constant.value is None or constant.value.count == 0:
        return None
    part = constant.value.element.part
    if part.name in _TRANSLATABLE_FLOATS:
        return part.name
    return f"i{part.bits}" if part.bits in (8, 16, 32, 64) else None


def _global(constant: Constant, name: str, blob: str) -> str:
    part = _readable_type(constant)
    if part is None or constant.value is None:
        return f"llvm.func @{quote_name(name)}() attributes {{endiff.blob = dense_resource<{blob}> : tensor<1xi8>}} "
    count = constant.value.count * constant.value.element.parts
    value = f"dense_resource<{blob}> : tensor<{count}x{part}>"
    return f"llvm.mlir.global constant @{quote_name(name)}({value}) : !llvm.array<{count} x {part}> "


def quote_name(name: str) -> str:
    """`name` as a string of MLIR's."""
    plain = (chr(byte) if bytes([byte]).isalnum() or byte in b"_." else f"\\{byte:02X}" for byte in name.encode())
    return f'"{"".join(plain)}"'


REWRITES: dict[str, Callable[[bytes], bytes]] = {READ_BLOBS: blobs_as_globals, KEEP_SYMBOLS: keep_symbols}
