"""Find a large model's fault without putting all its weights through an emulator, which takes minutes.

A fault goes with a kind of constant, and a model has many constants of few kinds. So a sample keeps one of each
kind and makes the others zero. Every type stays as it was, which keeps the model valid in any dialect.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby

from endiff.cases.files import read_source, source_format
from endiff.diagnose import cuts
from endiff.diagnose.tester import Tester, is_failing
from endiff.judge.result import Cell
from endiff.plan.cells import Planned
from endiff.values.elements import Element

LARGE_FILE = 1 << 20  # bytes
_FEW_ELEMENTS = 64  # a shorter constant costs little, and may be a shape or a permutation
_OPERATION = re.compile(rb'\s*(?:%[^=]*=\s*)?"?([\w.]*+(?!"?\s*=)|)')  # a name before `=` is an attribute's


@contextmanager
def failing_sample(tester: Tester, planned: Sequence[Planned]) -> Iterator[Planned | None]:
    """The first of one file's cells that fails on the file's sample, as a cell of that sample."""
    path = planned[0].case.path if planned else None
    text = read_source(path) if path and path.stat().st_size > LARGE_FILE else b""
    if not path or source_format(path, text) != "mlir" or len(small := sample_constants(text)) * 2 >= len(text):
        yield None
        return
    with tester.files([small], path.name) as [file]:
        plans: list[Planned] = []
        for case, cells in groupby(planned, lambda cell: cell.case):
            # Stated values depend on every weight, and a variant has weights of its own.
            if not (case.directives.expect or case.directives.run or case.origin.is_made_up):
                sample = replace(case, path=file)
                plans += (replace(cell, case=sample) for cell in cells)
        judged = zip(plans, tester.check(plans), strict=True)
        yield next((plan for plan, cell in judged if _is_the_models_fault(cell)), None)


def sample_constants(text: bytes) -> bytes:
    """The kind of a constant is its operation, encoding, element type, rank and rough size."""
    pieces: list[bytes] = []
    at, kinds = 0, set()
    for literal in cuts.literals(text):
        type_, match = literal.type, literal.match
        line = text.rfind(b"\n", 0, match.start()) + 1
        operation = _OPERATION.findall(text[line : min(match.start(), line + 200)])[0]
        opening = text[match.end() : match.end() + 40].lstrip()[:1]
        encoding = (match[1], opening if match[1] == b"dense" else b"")
        if not type_.element or type_.count <= _FEW_ELEMENTS or literal.is_splat or match.start() < at:
            continue
        kind = (operation, encoding, type_.element, len(type_.shape), (type_.count - 1).bit_length())
        if kind in kinds:
            pieces += (text[at : match.start()], b"dense<", _zero(type_.element))
            at = literal.end
        kinds.add(kind)
    return cuts.tidy(b"".join((*pieces, text[at:])))


def _zero(element: Element) -> bytes:
    part = b"0.0" if element.format else b"0"
    return part if element.parts == 1 else b"(%s, %s)" % (part, part)


def _is_the_models_fault(cell: Cell) -> bool:
    """The zeros could be what a tool refuses, crashes on or gets wrong. Only a wrong value among the rest counts."""
    if not is_failing(cell) or not cell.failure or cell.failure.status or cell.incomplete:
        return False
    return all(not each.is_text and re.search("[1-9a-fA-F]", each.expected_bytes) for each in cell.findings)
