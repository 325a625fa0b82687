"""Why a case does not apply to a toolchain."""

import re
from collections.abc import Iterable

from endiff.cases.model import Kind, Step
from endiff.releases import FLAGS_SINCE, TYPES_SINCE, Feature, has, since
from endiff.toolchains.model import Toolchain

# The first MLIR release that has each piece of syntax. These are looked at only once a step has failed.
_SYNTAX = {
    **{f"the type {name}": (re.compile(rf"(?:\b|x){name}\b".encode()), first) for name, first in TYPES_SINCE.items()},
    Feature.PROPERTIES.value: (re.compile(rb"\) <\{"), since(Feature.PROPERTIES)),
}
_READS_BLOBS = {"mlir-to-llvmir": Feature.BLOBS_TO_LLVM_IR, "convert-arith-to-spirv": Feature.BLOBS_TO_SPIRV}
_USES_BLOB = re.compile(rb"^(?:[^/\n]|/(?!/))*?dense_resource<", re.MULTILINE)
_COMMENT = re.compile(r"//.*")
_NO_START = re.compile(
    r"^qemu-[\w-]+: (?:Could not open|.*Invalid ELF image).*|^\S+: error while loading shared libraries.*"
    r"|^\S+: \S+: version `[^']*' not found.*",
    re.MULTILINE,
)
_SHELL_REFUSAL = re.compile(r": (?:(?:command )?not found|No such file or directory|Permission denied)$", re.MULTILINE)
_CRASH_REPORT = "PLEASE submit a bug report"
_LACKING = re.compile(
    r"Unknown command line argument '(?P<flag>[^'=]+)|'(?P<pass>[^']+)' does not refer to a registered pass"
    r"|Dialect `(?P<dialect>\w+)' not found|op '(?P<op>[\w.]+)' is unknown|unregistered operation '(?P<generic>[\w.]+)'"
    r"|(?P<any>unregistered dialect|missing `LLVMTranslationDialectInterface`)"
)


def cannot_read_blobs(step: Step, toolchain: Toolchain, inputs: Iterable[bytes]) -> str:
    for flag, feature in _READS_BLOBS.items():
        if flag in step.flags and not has(toolchain.mlir, feature) and any(map(_USES_BLOB.search, inputs)):
            return f"{feature.value} needs MLIR {since(feature)} or later"
    return ""


def did_not_start(step: Step, status: int, diagnostics: str) -> str:
    """What the shell, the loader or qemu said, if the tool's own code never ran."""
    if step.kind is Kind.RUN and step.tool == "run":  # a compiled program may end with any status
        return ""
    said = _NO_START.search(diagnostics)
    # A JIT's program may end with any status, and qemu can end with 127 while it passes on a tool's crash.
    may_have_run = _CRASH_REPORT in diagnostics or (step.kind is Kind.RUN and not _SHELL_REFUSAL.search(diagnostics))
    if said or (status in (126, 127) and not may_have_run):
        return (said[0] if said else diagnostics.strip().partition("\n")[0] or f"exit {status}")[:300]
    return ""


def lacking(step: Step, toolchain: Toolchain, diagnostics: str) -> str:
    """What a step that was refused needed and this toolchain does not have; "" if it had another reason.

    Syntax counts only on a line that the tool complained of, and not in a comment there.
    """
    quoted = _COMMENT.sub("", diagnostics).encode(errors="replace")
    needs = [(f"--{flag}", first) for flag, first in FLAGS_SINCE.items() if flag in step.flags]
    needs += [(what, first) for what, (pattern, first) in _SYNTAX.items() if pattern.search(quoted)]
    for what, first in needs:
        if toolchain.mlir < first:
            return f"{what} needs MLIR {first} or later"
    if toolchain.slim and (match := _LACKING.search(diagnostics)):
        what = "a dialect of this input" if match["any"] else match[match.lastgroup or 0]
        return f"the slim toolchain lacks {what}"
    return ""
