"""The likely cause of a finding, in a sentence."""

from endiff.cases.model import Kind
from endiff.judge.compare import is_raw
from endiff.judge.evidence import Stage
from endiff.judge.result import Finding
from endiff.values.document import Constant

_BY_KIND = {
    "byte-swap": "Bytes were copied in one byte order and read in the other.",
    "word-swap": "A wide value was split into words, or joined from them, in host order.",
    "zeroed": "Only part of the data was converted, or a narrow value was read from the wrong end of a wider word.",
    "shifted": "A value narrower than its storage was written at one end of it and read at the other.",
    "byte-shuffle": "Bytes were swapped in units of the wrong size.",
    "out-of-range": "An index was probably read in the wrong byte order.",
}


def likely_cause(
    finding: Finding, stage: Stage, exchanged: bool, before: Constant | None, after: Constant | None
) -> str:
    if finding.kind == "byte-swap" and before and after:
        if finding.type == "string":
            return "The string's characters were packed into words in host order."
        if is_raw(before, after):
            return "The elements became a string of bytes in the wrong order, which code generation cannot swap."
        if before.blob:
            return "The resource blob was read in host order, and its bytes are little-endian."
        if after.blob:
            return "The blob was made from host memory, so its bytes are in host order."
        if exchanged and stage.step.kind is Kind.PRINT:
            return "The bytecode holds the writer's raw bytes, and the reader takes them in its own order."
    return _BY_KIND.get(finding.kind, "")
