"""Judge what a compiled program does: the result that it returns, and the descriptor that it allocates."""

import re
from collections.abc import Iterator
from dataclasses import replace

from endiff.cases.directives import Descriptor, Run
from endiff.cases.model import Case, Kind
from endiff.errors import DecodeError
from endiff.judge.compare import Comparison, compare_values, digest_of
from endiff.judge.evidence import Stage, Trace
from endiff.judge.result import Finding
from endiff.judge.stated import stated_constant
from endiff.values.document import HOLE, Constant, Document
from endiff.values.elements import element
from endiff.values.value import Value

RESULT_LINE = re.compile(rb"^endiff-result ([0-9a-f]{16})$", re.MULTILINE)

_LAYOUT = re.compile(rb'^target datalayout = "([^"]*)"', re.MULTILINE)
_ALLOCATION = re.compile(
    rb"(?:@malloc\((?:noundef )?|alloca i8, )i\d+(?: noundef)?" + HOLE + rb"|alloca \[(\d+) x i8\]"
)


def judge(case: Case, trace: Trace, problems: list[str]) -> Iterator[Comparison]:
    try:
        if case.directives.run and trace.stages[-1].step.kind is Kind.RUN:
            yield _result(case, case.directives.run, trace)
        if case.directives.descriptor:
            number, stage = trace.results[-1]
            yield _descriptor(case, case.directives.descriptor, number, stage)
    except DecodeError as error:
        problems.append(str(error))


def _result(case: Case, run: Run, trace: Trace) -> Comparison:
    printed = RESULT_LINE.findall(b"".join(chunk.rest for chunk in trace.stages[-1].output.chunks))
    if not printed:
        raise DecodeError(f"the program ended before {run.entry} returned")
    kind = element(run.returns)
    value = Value(kind, 1, bytes.fromhex(printed[-1].decode())[::-1][: kind.size])
    actual = Constant(value, kind.name, label=f"the result of @{run.entry}")
    expected = stated_constant(run.result.for_order(trace.target_order or "little"), actual)
    if expected.value is None or expected.value.count != 1 or expected.value.element.size != kind.size:
        raise DecodeError(f"the stated result must be one {kind.name}")
    finding = compare_values(expected.value, value, expected).finding
    if finding:
        finding = replace(
            finding, against="the stated result", line=case.line, step=len(trace.stages), stage=str(Kind.RUN)
        )
    return Comparison(1, True, finding)


def _descriptor(case: Case, descriptor: Descriptor, number: int, stage: Stage) -> Comparison:
    needed = descriptor_size(_layout(stage.output), descriptor)
    allocated = min(_allocations(stage.output, descriptor.function))
    if allocated >= needed:
        return Comparison(1, True)
    finding = Finding(
        f"the descriptor in @{descriptor.function}",
        "bytes allocated",
        0,
        str(needed),
        str(allocated),
        "too-small",
        digest=digest_of(b"%d" % needed, b"%d" % allocated),
        against="the data layout",
        line=case.line,
        step=1,
        stage=str(Kind.LOWER),
        cause=f"The size does not follow the width and alignment of pointers in address space {descriptor.address_space}.",
    )
    return Comparison(1, True, finding)


def _layout(module: Document) -> str:
    match = _LAYOUT.search(b"".join(chunk.rest for chunk in module.chunks))
    if not match:
        raise DecodeError("`descriptor` needs a module with llvm.data_layout")
    return match[1].decode(errors="replace")


def descriptor_size(layout: str, descriptor: Descriptor) -> int:
    """The bytes of `{ptr, ptr, index, [rank x index], [rank x index]}`, as LLVM lays that struct out."""
    sizes = {"p0": (64, 64), "i64": (64, 32)}
    for match in re.finditer(r"(?:^|-)([pi])(\d*):(\d+)(?::(\d+))?", layout):
        letter, name, first, second = match.groups()
        sizes[f"{letter}{name or 0}"] = (
            (int(first), int(second or first)) if letter == "p" else (int(name), int(first))
        )
    pointer = sizes.get(f"p{descriptor.address_space}", sizes["p0"])
    index = sizes.get(f"i{descriptor.index_bits}", (descriptor.index_bits, descriptor.index_bits))
    offset = 0
    for bits, alignment in (pointer, pointer, *[index] * (1 + 2 * descriptor.rank)):
        offset = _rounded(offset, alignment) + _rounded(bits, alignment)
    return offset // 8  # padding after the last field is never touched


def _rounded(bits: int, alignment: int) -> int:
    return -(-bits // max(alignment, 8)) * max(alignment, 8)


def _allocations(module: Document, function: str) -> list[int]:
    """The constant sizes of the function's untyped allocations. Each HOLE in the text is one constant."""
    sizes = []
    for chunk in module.chunks:
        body = re.search(
            rb"^define [^@\n]*@" + re.escape(function.lstrip("@").encode()) + rb"\(.*?^\}",
            chunk.rest,
            re.M | re.S,
        )
        operands = [each for each in chunk.constants if each.scope == function.lstrip("@")]
        if body and body[0].count(HOLE) == len(operands):
            for match in _ALLOCATION.finditer(body[0]):
                value = None if match[1] else operands[body[0].count(HOLE, 0, match.end()) - 1].value
                sizes.append(int.from_bytes(value.data, "little") if value else int(match[1]))
    if not sizes:
        raise DecodeError(
            f"@{function} has no allocation of a constant size; fold it with `opt -S -passes=instsimplify`"
        )
    return sizes
