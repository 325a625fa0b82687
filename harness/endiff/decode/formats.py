"""Tell the format of a file or an output, and hand it to that format's decoder."""

import re
from collections.abc import Callable

from endiff.decode import llvm_ir, mlir, mlir_tokens, spirv
from endiff.decode.mlir_attributes import Reading
from endiff.digests import bytes_digest
from endiff.errors import DecodeError
from endiff.values.document import BYTECODE_MAGIC, Chunk, Document, Format

BITCODE_MAGIC = b"BC\xc0\xde"  # LLVM's counterpart of bytecode, which is judged in the same way

_LLVM_START = re.compile(rb"\s*+(?:;|source_filename\b|target (?:triple|datalayout)\b|define\b|declare\b|@\S+ = )")


def format_of(data: bytes, expected: Format) -> Format:
    """`expected` is what the command or the file's name suggests. Binary formats and LLVM IR show themselves."""
    if data.startswith((BYTECODE_MAGIC, BITCODE_MAGIC)):
        return "bytecode"
    if data[:4] in spirv.MAGICS:
        return "spirv"
    if _LLVM_START.match(data):
        return "llvm"
    if expected == "mlir" and data.find(b"\0", 0, 4096) >= 0:
        return "text"
    return expected


def decode(data: bytes, expected: Format, reading: Reading) -> Document:
    """Never raises: what cannot be read is among the document's problems."""
    format = format_of(data, expected)
    if format == "mlir" and reading.printed and data.strip() and not mlir_tokens.MODULE_START.search(data):
        format = "text"
    try:
        return _DECODERS.get(format, _opaque)(data, reading) if data else Document(format)
    except DecodeError as error:
        return Document(format, (Chunk(problems=(str(error),)),))


def is_binary(data: bytes) -> bool:
    if b"\0" in data:
        return True
    try:
        data.decode()
    except UnicodeDecodeError:
        return True
    return False


def _opaque(data: bytes, reading: Reading) -> Document:
    if data.startswith((BYTECODE_MAGIC, BITCODE_MAGIC)):
        return Document("bytecode", (Chunk(),))
    if data.find(b"\0", 0, 4096) < 0:
        return Document("text", (Chunk(rest=data),))
    summary = f"{len(data)} bytes with SHA-256 {bytes_digest(data)}"
    return Document("text", (Chunk(rest=summary.encode()),))


_DECODERS: dict[Format, Callable[[bytes, Reading], Document]] = {
    "mlir": mlir.decode,
    "llvm": lambda data, reading: llvm_ir.decode(data, reading.printed),
    "spirv": lambda data, _: spirv.decode(data),
}
