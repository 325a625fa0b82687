"""The third judge: the other hosts."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from endiff.cases.model import Kind
from endiff.judge.alone import Assessment
from endiff.judge.causes import likely_cause
from endiff.judge.compare import compare, digest_of
from endiff.judge.evidence import Trace
from endiff.judge.follow import follow
from endiff.judge.normalise import diagnostic_lines, output_lines
from endiff.judge.program import RESULT_LINE
from endiff.judge.result import Finding
from endiff.values.document import Constant, Document

# Line numbers and value numbers move with every edit, and must not make an old difference look new.
_MOVABLE = re.compile(r"[%^]\d+|:\d+(?::\d+)?\b")


@dataclass
class Differences:
    findings: list[Finding] = field(default_factory=list)
    agreed: list[Constant] = field(default_factory=list)


def differences(trace: Trace, own: Assessment, peer: Trace) -> Differences:
    """Where `trace` departs from `peer`, in whatever the first two judges have not settled."""
    result = Differences()
    if not trace.results or len(peer.results) < len(trace.results):
        return result
    number, stage = trace.results[-1]
    mine, other = stage.output, peer.stages[number - 1].output
    if stage.accepted or mine.chunks:
        _constants(result, trace, own, peer, other)
        if mine is not other and stage.accepted == peer.stages[number - 1].accepted:
            result.findings += _text("the rest of the output", output_lines(other), output_lines(mine), peer)
    if (mine_said := _said(trace, len(trace.stages))) != (peer_said := _said(peer, len(trace.stages))):
        result.findings += _text("the diagnostics", diagnostic_lines(peer_said), diagnostic_lines(mine_said), peer)
    if not trace.stop:
        endings = [[each.ending for each in run.stages[: len(trace.stages)]] for run in (peer, trace)]
        result.findings += _text("the exit status", endings[0], endings[1], peer)
    result.findings = [replace(finding, step=number, stage=str(stage.step.kind)) for finding in result.findings]
    return result


def _constants(result: Differences, trace: Trace, own: Assessment, peer: Trace, other: Document) -> None:
    stage = trace.results[-1][1]
    if stage.output is other:
        result.agreed += (constant for constant in other.constants if constant not in own.settled)
        return
    for link in follow(other, stage.output, unchanged=True):
        if link.after in own.settled or not (comparison := compare(link.before, link.after)):
            continue
        if comparison.finding is None:
            result.agreed.append(link.after)
        else:
            finding = replace(comparison.finding, against=peer.name, line=_line(trace, own, link.after))
            result.findings.append(replace(finding, cause=likely_cause(finding, stage, False, None, None)))


def _line(trace: Trace, own: Assessment, constant: Constant) -> int | None:
    """The constant's line in the source, or else that of the function around it."""
    chunks = trace.source.chunks if trace.source else ()
    output = trace.results[-1][1].output.chunks
    if len(chunks) == len(output):
        chunks = tuple(old for old, new in zip(chunks, output, strict=True) if constant in new.constants)
    around = (symbol.line for chunk in chunks for symbol in chunk.symbols if symbol.name == constant.scope)
    return own.lines.get(constant) or next(around, None)


def _said(trace: Trace, steps: int) -> str:
    """Diagnostics, and what a program printed besides its result."""
    stages = trace.stages[:steps]
    printed = (chunk.rest for stage in stages if stage.step.kind is Kind.RUN for chunk in stage.output.chunks)
    said = "".join(stage.diagnostics for stage in stages)
    return said + RESULT_LINE.sub(b"", b"".join(printed)).decode(errors="replace")


def _text(what: str, expected: list[str], actual: list[str], peer: Trace) -> list[Finding]:
    if expected == actual:
        return []
    index = next((at for at, pair in enumerate(zip(expected, actual, strict=False)) if pair[0] != pair[1]), None)
    index = min(len(expected), len(actual)) if index is None else index
    left, right = (Counter(_MOVABLE.sub("", line) for line in lines) for lines in (expected, actual))
    missing, extra = sorted((left - right).elements()), sorted((right - left).elements())
    shown = [lines[index] if index < len(lines) else "" for lines in (expected, actual)]
    if what == "the diagnostics":  # sorted lines do not stand side by side
        only = [
            [line for line in mine if line not in other]
            for mine, other in ((expected, {*actual}), (actual, {*expected}))
        ]
        shown = [
            next((line for line in lines if re.search("error|warning|remark", line)), next(iter(lines), ""))
            for lines in only
        ]
    content = (*missing, "", *extra) if missing or extra else shown
    digest = digest_of(*(line.encode(errors="replace") for line in content))
    first, second = (line[:300] or "(nothing)" for line in shown)
    count = max(len(missing), len(extra), 1)
    return [Finding(what, "text", index, first, second, "other", count, digest, against=peer.name)]
