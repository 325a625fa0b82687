"""A module of a model's constants alone, which a probe takes where the model itself will not do.

That is so where the tools lack its dialect, and where a probe would print millions of floats in decimal. Each
constant keeps its name, its line and the form of its literal, so findings point into the user's file.
"""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from endiff.cases.files import source_format
from endiff.cases.model import Case
from endiff.cases.probes import DECIMAL, PROBES, READ_BLOBS, lacking_dialect
from endiff.decode import mlir
from endiff.decode.mlir_attributes import Reading, parse_shaped_type
from endiff.decode.mlir_tokens import end_of_literal
from endiff.judge.samples import name_sample
from endiff.run.artifacts import Artifact
from endiff.run.jobs import Result
from endiff.run.rewrites import UNREAD_BLOB, blob_key, quote_name, resource_section
from endiff.values.document import Chunk, Constant
from endiff.values.elements import element
from endiff.values.value import Value

# Of a whole model. An emulated host prints integers some twenty times as fast as floats.
MOST_FLOATS = 100_000  # with more, the large constants are read whole as integers of the same width
SAMPLED_ELEMENTS = 10_000  # that are read in their own type as well
_FEWEST = 8  # elements of one constant
_LITERAL = re.compile(rb'(?P<form>dense_resource|dense|sparse|array)\s*<(?P<hex>\s*")?')


@dataclass(frozen=True)
class ConstantsModule:
    text: bytes
    notes: tuple[str, ...]


def for_large_model(case: Case, source: Artifact) -> ConstantsModule | None:
    """For the probes that print in decimal. Every element is read, in a constant of its full size."""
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
    floats = {each: printed[each] for each in windows if _has_integer_twin(printed[each])}
    if sum(value.count for value in floats.values()) <= MOST_FLOATS:
        floats = {}
    notes = (
        f"{each.label} : {each.type} is read whole as integers, "
        f"and as floats only at elements {windows[each].start:,} to {windows[each].stop - 1:,}"
        for each in floats
    )
    return ConstantsModule(_module(text, chunk, windows, floats), tuple(notes))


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
    return _module(text, chunk, {}, ()) if chunk else None


def _constants_of(case: Case, text: bytes) -> Chunk | None:
    """None unless endiff's decoder has read the whole file."""
    if source_format(case.path, text) != "mlir":
        return None
    [chunk] = mlir.decode(text, Reading()).chunks
    return None if chunk.problems else chunk


def _has_elements_to_spare(constant: Constant, value: Value) -> bool:
    return not (value.is_splat or constant.indices or constant.type.startswith(("array<", "!llvm.array<")))


def _has_integer_twin(value: Value) -> bool:
    """Hosts have faults of their own with integers of other widths."""
    return bool(value.element.format) and value.element.bits in (8, 16, 32, 64)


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


def _module(text: bytes, chunk: Chunk, windows: dict[Constant, range], as_integers: Container[Constant]) -> bytes:
    """Unregistered operations hold the constants, so no verifier minds that several have one symbol."""
    blobs: dict[str, bytes] = dict.fromkeys(map(blob_key, chunk.loose_blobs), UNREAD_BLOB)
    pieces, line = [b'"endiff.constants"() ({'], 1
    for constant in chunk.constants:
        if constant in as_integers and constant.value:
            kind, count = constant.value.element, constant.value.count
            integers = Value(element(f"i{kind.bits}"), count * kind.parts, constant.value.data)
            attribute = _with_value(constant, integers, blobs, is_hex=True)
        else:
            attribute = _blob(constant, blobs) if constant.blob else _attribute(text, constant)
        breaks = max((constant.line or line) - line, 0)
        pieces += (b"\n" * breaks, *_operation(constant, attribute))
        line += breaks + attribute.count(b"\n")
    for number, (constant, window) in enumerate(windows.items()):
        assert constant.value
        name = name_sample(number, window.start * constant.value.element.size)
        sample = replace(constant, scope=name, owned=True, role="", blob=constant.blob and name)
        attribute = _with_value(sample, _part(constant.value, window), blobs, _is_hex(text, constant))
        pieces += _operation(sample, attribute)
    return b"".join((*pieces, b"}) : () -> ()", resource_section(blobs)))


def _operation(constant: Constant, attribute: bytes) -> Iterator[bytes]:
    symbol = f"sym_name = {quote_name(constant.scope)}"
    is_nested = bool(constant.scope) and not constant.owned
    if is_nested:
        yield b' "endiff.scope"() ({'
    own_symbol = f"{symbol}, " if constant.owned else ""
    yield f' "endiff.constant"() {{{own_symbol}{quote_name(constant.role or "value")} = '.encode()
    yield attribute
    yield b"} : () -> ()"
    if is_nested:
        yield f" }}) {{{symbol}}} : () -> ()".encode()


def _tensor_type(constant: Constant) -> bytes:
    """Its own type may be a memref, or have an encoding of a dialect that the tools lack."""
    type_ = parse_shaped_type(constant.type)
    extents = "".join(f"{extent}x" for extent in type_.shape)
    return f"tensor<{extents}{type_.element.name if type_.element else 'i8'}>".encode()


def _blob(constant: Constant, blobs: dict[str, bytes]) -> bytes:
    name = blob_key(constant.blob or "")
    if constant.value:
        if blobs.get(name, constant.value.data) != constant.value.data:  # another blob of that name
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


def _is_hex(text: bytes, constant: Constant) -> bool:
    """Hex stays hex, as hosts parse that in a way of its own. Releases differ in how hex holds i1 and tf32."""
    assert constant.value
    literal, kind = _LITERAL.match(text, constant.start or 0), constant.value.element
    return bool(literal and literal["hex"]) and kind.bits > 1 and kind.part.name != "tf32"


def _with_value(constant: Constant, value: Value, blobs: dict[str, bytes], is_hex: bool) -> bytes:
    """The constant's attribute, with other elements."""
    type_ = f"tensor<{value.count}x{value.element.name}>"
    if constant.blob:
        return _blob(replace(constant, value=value, type=type_), blobs)
    body = f'"0x{value.data.hex()}"' if is_hex else f"[{_numbers(value)}]"
    return f"dense<{body}> : {type_}".encode()


def _numbers(value: Value) -> str:
    """A float is given by its bits, which are exact for every type."""
    kind = value.element
    parts = [f"0x{each:X}" if kind.format else str(kind.number(each)) for each in kind.patterns(value.data)]
    if kind.parts == 2:
        parts = [f"({real}, {imaginary})" for real, imaginary in zip(parts[::2], parts[1::2], strict=True)]
    return ", ".join(parts)
