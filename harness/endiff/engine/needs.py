"""Why a case does not apply to a toolchain."""

import re
from collections.abc import Iterable

from endiff.cases.conditions import holds
from endiff.cases.model import Case, Kind, Step
from endiff.platforms import HOSTS
from endiff.toolchains.model import Toolchain

# The first MLIR release that has each thing. These are looked at only once a step has failed.
_FLAGS = {
    "finalize-memref-to-llvm": 17,
    "load-pass-plugin": 17,
    "load-dialect-plugin": 17,
    "run-reproducer": 17,
    "mem2reg": 17,
}
_SYNTAX = {
    "the type tf32": (re.compile(rb"tf32\b"), 17),
    "an FNUZ float type": (re.compile(rb"f8E\w+FNUZ\b"), 17),
    "the syntax of properties": (re.compile(rb"\) <\{"), 17),
    "the type f8E4M3": (re.compile(rb"f8E4M3\b"), 19),
    "a float type of this input": (re.compile(rb"(?:f8E3M4|f8E8M0FNU|f6E2M3FN|f6E3M2FN|f4E2M1FN)\b"), 20),
}
_READS_BLOBS = {"mlir-to-llvmir": 18, "convert-arith-to-spirv": 19}
_USES_BLOB = re.compile(rb"^(?:[^/\n]|/(?!/))*?dense_resource<", re.MULTILINE)
_COMMENT = re.compile(r"//.*")
_NO_START = re.compile(
    r"^qemu-[\w-]+: (?:Could not open|.*Invalid ELF image).*|^\S+: error while loading shared libraries.*"
    r"|^\S+: \S+: version `[^']*' not found.*",
    re.MULTILINE,
)
_LACKING = re.compile(
    r"Unknown command line argument '(?P<flag>[^'=]+)|'(?P<pass>[^']+)' does not refer to a registered pass"
    r"|Dialect `(?P<dialect>\w+)' not found|op '(?P<op>[\w.]+)' is unknown|unregistered operation '(?P<generic>[\w.]+)'"
    r"|(?P<any>unregistered dialect|missing `LLVMTranslationDialectInterface`)"
)


def features(host: str, common: frozenset[str]) -> frozenset[str]:
    """As lit has them. Its `target=` is what the tools run on, which endiff calls the host."""
    platform = HOSTS[host]
    return common | {f"target={platform.triple}", f"host-byteorder-{platform.order}-endian"}


def unsupported(case: Case, available: frozenset[str]) -> str:
    unmet = [expression for expression in case.conditions.requires if not holds(expression, available)]
    met = [expression for expression in case.conditions.unsupported if holds(expression, available)]
    return f"REQUIRES: {', '.join(unmet)}" if unmet else f"UNSUPPORTED: {', '.join(met)}" if met else ""


def expected_to_fail(case: Case, available: frozenset[str]) -> bool:
    return any(holds(expression, available) for expression in case.conditions.xfail)


def cannot_read_blobs(step: Step, toolchain: Toolchain, inputs: Iterable[bytes]) -> str:
    for flag, since in _READS_BLOBS.items():
        if flag in step.flags and toolchain.mlir < since and any(_USES_BLOB.search(each) for each in inputs):
            return f"--{flag} on a resource needs MLIR {since} or later"
    return ""


def did_not_start(step: Step, status: int, diagnostics: str) -> str:
    """What the shell, the loader or qemu said, if the tool's own code never ran."""
    if step.kind is Kind.RUN and step.tool == "run":  # a compiled program may end with any status
        return ""
    said = _NO_START.search(diagnostics)
    if said or status in (126, 127):
        return (said[0] if said else diagnostics.strip().partition("\n")[0] or f"exit {status}")[:300]
    return ""


def lacking(step: Step, toolchain: Toolchain, diagnostics: str) -> str:
    """What a step that was refused needed and this toolchain does not have; "" if it had another reason.

    Syntax counts only on a line that the tool complained of, and not in a comment there.
    """
    quoted = _COMMENT.sub("", diagnostics).encode(errors="replace")
    needs = [(f"--{flag}", since) for flag, since in _FLAGS.items() if flag in step.flags]
    needs += [(what, since) for what, (pattern, since) in _SYNTAX.items() if pattern.search(quoted)]
    for what, since in needs:
        if toolchain.mlir < since:
            return f"{what} needs MLIR {since} or later"
    if toolchain.slim and (match := _LACKING.search(diagnostics)):
        what = "a dialect of this input" if match["any"] else match[match.lastgroup or 0]
        return f"the slim toolchain lacks {what}"
    return ""
