"""Grow constants past the sizes at which MLIR and its users change their ways.

MLIR prints more than 100 elements in hex, and onnx-mlir turns more than 1,024 bytes into a string. A shape is spelt
in the types around a constant too, so all of them change with it. Where more depends on it, the verifier refuses.
"""

import math
import re
from collections.abc import Iterator, Sequence

from endiff.decode.mlir_outline import Statement, outline
from endiff.sharpen.constants import Encoding, MadeUp
from endiff.sharpen.edits import Edit, Replacement
from endiff.sharpen.sites import Form, Part, Site

GROWN_PAST = 1024  # elements, and so bytes

_MODULE = re.compile(rb'(?:\s|//[^\n]*|(?!))*+"?(?:\w+\.)?module\b')


def growths(text: bytes, part: Part, sites: Sequence[Site], encoding: Encoding) -> Iterator[Edit]:
    """One for each shape of each function or global. The operations that name its symbol take part."""
    growing = [site for site in sites if _can_grow(site)]
    if not growing:
        return
    body = text[part.start : part.end]
    statements = list(_top_statements(body, outline(body)))
    for statement in statements:
        shapes = dict.fromkeys(site.shape for site in growing if _holds(statement, site.start - part.start))
        if not shapes:
            continue
        reach = [each for each in statements if each is statement or not statement.defines.isdisjoint(each.names)]
        for shape in shapes:
            grown = (shape[0] * (GROWN_PAST // math.prod(shape) + 1), *shape[1:])
            alike = (site for site in growing if site.shape == shape)
            replacements = [
                Replacement(site.start, site.end, MadeUp(site.seed, site.element, grown, encoding))
                for site in alike
                if any(_holds(each, site.start - part.start) for each in reach)
            ]
            for each in reach:
                spellings = _spellings(shape).finditer(text, part.start + each.start, part.start + each.end)
                replacements += (Replacement(*found.span(found.lastindex or 0), str(grown[0])) for found in spellings)
            yield Edit(part, tuple(replacements))


def _can_grow(site: Site) -> bool:
    """The length of a vector is a matter of hardware."""
    return site.form is Form.DENSE and not site.is_vector and bool(site.shape) and math.prod(site.shape) <= GROWN_PAST


def _holds(statement: Statement, position: int) -> bool:
    return statement.start <= position < statement.end


def _top_statements(body: bytes, statements: list[Statement]) -> Iterator[Statement]:
    for statement in statements:
        if statement.blocks and _MODULE.match(body, statement.start, statement.end):
            for block in statement.blocks:
                yield from _top_statements(body, block)
        else:
            yield statement


def _spellings(shape: tuple[int, ...]) -> re.Pattern[bytes]:
    """Each has the first extent as its one group."""
    first, rest = shape[0], shape[1:]
    in_type = rb"\b(?:tensor|memref)<(%d)x%s(?![\d?\[])" % (first, b"".join(b"%dx" % each for each in rest))
    inner_arrays = b"".join(rb"(?:!llvm\.)?array<%d\s*x\s*+" % each for each in rest)
    in_array = rb"(?<!x )(?<!x)!llvm\.array<(%d)\s*x\s*+%s(?!(?:!llvm\.)?(?:array|vec))" % (first, inner_arrays)
    typed = rb"(?:\s*:\s*\w+)?\s*"
    in_list = rb"\bshape\s*=\s*\[\s*(%d)%s%s\]" % (first, typed, b"".join(rb",\s*%d%s" % (n, typed) for n in rest))
    return re.compile(b"|".join((in_type, in_array, in_list)))
