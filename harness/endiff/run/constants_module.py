"""A module of a model's constants alone, which a probe takes where the model itself will not do.

That is so where the tools lack its dialect, and where a probe would print millions of numbers in decimal. Each
constant keeps its name, its line and the form of its literal, so findings point into the user's file.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from endiff.cases.files import source_format
from endiff.cases.model import Case
from endiff.cases.probes import DECIMAL, PROBES, READ_BLOBS, lacking_dialect
from endiff.decode import mlir
from endiff.decode.mlir_attributes import Reading, shaped
from endiff.decode.mlir_tokens import end_of_literal
from endiff.run.artifacts import Artifact
from endiff.run.jobs import Result
from endiff.run.rewrites import UNREAD_BLOB, blob_key, quoted, resource_section
from endiff.values.document import Chunk, Constant
from endiff.values.value import Value

SAMPLED_ELEMENTS = 10_000  # of a whole model: an emulated host prints about 15,000 floats a second
_FEWEST = 8  # elements of one constant
_LITERAL = re.compile(rb'(?P<form>dense_resource|dense|sparse|array)\s*<(?P<hex>\s*")?')


@dataclass(frozen=True)
class ConstantsModule:
    text: bytes
    notes: tuple[str, ...]


def sampled(case: Case, source: Artifact) -> ConstantsModule | None:
    """For the probes that print in decimal. The others compare every element."""
    if case.pipeline not in (DECIMAL, READ_BLOBS) or case.directives.expect or source.size < SAMPLED_ELEMENTS:
        return None
    text = source.read()
    chunk = _constants_of(case, text)
    if chunk is None:
        return None
    # Each of the two probes prints one kind: a blob stays hex until something reads it.
    reads_blobs = case.pipeline == READ_BLOBS
    printed = {each: each.value for each in chunk.constants if each.value and bool(each.blob) == reads_blobs}
    printed = {each: value for each, value in printed.items() if _has_elements_to_spare(each, value)}
    most = _share([value.count for value in printed.values()])
    windows = {each: _window(value, most) for each, value in printed.items() if value.count > most}
    if not windows:
        return None
    notes = (
        f"{each.label} : {each.type}: only sampled here, at elements {window.start:,} to {window.stop - 1:,}"
        for each, window in windows.items()
    )
    return ConstantsModule(_module(text, chunk, windows), tuple(notes))


def for_refused(case: Case, source: Artifact, refusal: Result) -> ConstantsModule | None:
    """For a probe whose first step has refused the model."""
    dialect = lacking_dialect(refusal.stderr.head().decode(errors="replace"))
    if case.pipeline not in PROBES or refusal.status <= 0 or not dialect:
        return None
    if (module := constants_alone(case, source.read())) is None:
        return None
    note = f"mlir-opt cannot parse the dialect '{dialect}', so the constants were probed without their operations"
    return ConstantsModule(module, (note,))


def constants_alone(case: Case, text: bytes) -> bytes | None:
    chunk = _constants_of(case, text)
    return _module(text, chunk, {}) if chunk else None


def _constants_of(case: Case, text: bytes) -> Chunk | None:
    """None unless endiff's decoder has read the whole file."""
    if source_format(case.path, text) != "mlir":
        return None
    [chunk] = mlir.decode(text, Reading()).chunks
    return None if chunk.problems else chunk


def _has_elements_to_spare(constant: Constant, value: Value) -> bool:
    return not (value.is_splat or constant.indices or constant.type.startswith(("array<", "!llvm.array<")))


def _share(counts: Sequence[int]) -> int:
    """The most elements that each constant may keep. What small ones leave of their share goes to the others."""
    left = SAMPLED_ELEMENTS
    for done, count in enumerate(sorted(counts)):
        share = left // (len(counts) - done)
        if count > share:
            return max(share, _FEWEST)
        left -= count
    return SAMPLED_ELEMENTS


def _window(value: Value, count: int) -> range:
    """The first elements, unless a swap would change none of them: a model's tables often start with padding."""
    if not _part(value, range(count)).shows_swap() and value.shows_swap():
        parts = np.frombuffer(value.data, np.uint8).reshape(-1, value.element.part_size)
        first = int((parts != parts[:, ::-1]).argmax()) // value.element.size
        start = min(first, value.count - count)
        return range(start, start + count)
    return range(count)


def _part(value: Value, window: range) -> Value:
    return Value(value.element, len(window), value.rows(window.start, window.stop).tobytes())


def _module(text: bytes, chunk: Chunk, windows: dict[Constant, range]) -> bytes:
    """Unregistered operations hold the constants, so no verifier minds that several have one symbol."""
    blobs: dict[str, bytes] = dict.fromkeys(map(blob_key, chunk.loose_blobs), UNREAD_BLOB)
    pieces, line = [b'"endiff.constants"() ({'], 1
    for constant in chunk.constants:
        if constant in windows and constant.value:
            part = _part(constant.value, windows[constant])
            whole, constant = constant, replace(constant, value=part, type=f"tensor<{part.count}x{part.element.name}>")
            attribute = _blob(constant, blobs) if constant.blob else _sample(text, whole, part)
        else:
            attribute = _blob(constant, blobs) if constant.blob else _attribute(text, constant)
        breaks = max((constant.line or line) - line, 0)
        pieces += (b"\n" * breaks, *_operation(constant, attribute))
        line += breaks + attribute.count(b"\n")
    return b"".join((*pieces, b"}) : () -> ()", resource_section(blobs)))


def _operation(constant: Constant, attribute: bytes) -> Iterator[bytes]:
    symbol = f"sym_name = {quoted(constant.scope)}"
    is_nested = bool(constant.scope) and not constant.owned
    if is_nested:
        yield b' "endiff.scope"() ({'
    own_symbol = f"{symbol}, " if constant.owned else ""
    yield f' "endiff.constant"() {{{own_symbol}{quoted(constant.role or "value")} = '.encode()
    yield attribute
    yield b"} : () -> ()"
    if is_nested:
        yield f" }}) {{{symbol}}} : () -> ()".encode()


def _tensor_type(constant: Constant) -> bytes:
    """Its own type may be a memref, or have an encoding of a dialect that the tools lack."""
    type_ = shaped(constant.type)
    extents = "".join(f"{extent}x" for extent in type_.shape)
    return f"tensor<{extents}{type_.element.name if type_.element else 'i8'}>".encode()


def _blob(constant: Constant, blobs: dict[str, bytes]) -> bytes:
    name = blob_key(constant.blob or "")
    if constant.value:
        if blobs.get(name, constant.value.data) != constant.value.data:  # another blob, or another sample of it
            name = f"{name}.{len(blobs)}"
        blobs[name] = constant.value.data
    return b"dense_resource<%s> : %s" % (name.encode(), _tensor_type(constant))


def _attribute(text: bytes, constant: Constant) -> bytes:
    value, literal = constant.value, _LITERAL.match(text, constant.start or 0)
    assert value is not None
    if literal is None and "<" in constant.type:  # the string of an LLVM global
        return b'dense<"0x%s"> : tensor<%dxi8>' % (value.data.hex().encode(), value.count)
    if literal is None:
        return f"{_numbers(value)} : {value.element.name}".encode()
    body = text.index(b"<", literal.start()) + 1
    written = text[literal.start() : end_of_literal(text, body, len(text)) + 1]
    return written if literal["form"] == b"array" else b"%s : %s" % (written, _tensor_type(constant))


def _sample(text: bytes, constant: Constant, part: Value) -> bytes:
    """Hex stays hex, as hosts parse that in a way of its own. Releases differ in how hex holds i1 and tf32."""
    literal, name = _LITERAL.match(text, constant.start or 0), part.element.part.name
    is_hex = literal and literal["hex"] and part.element.bits > 1 and name != "tf32"
    body = f'"0x{part.data.hex()}"' if is_hex else f"[{_numbers(part)}]"
    return f"dense<{body}> : tensor<{part.count}x{part.element.name}>".encode()


def _numbers(value: Value) -> str:
    """A float is given by its bits, which are exact for every type."""
    kind = value.element
    parts = [f"0x{each:X}" if kind.format else str(kind.number(each)) for each in kind.patterns(value.data)]
    if kind.parts == 2:
        parts = [f"({real}, {imaginary})" for real, imaginary in zip(parts[::2], parts[1::2], strict=True)]
    return ", ".join(parts)
