"""Which cases can be compiled for a target."""

import re

from endiff.cases.files import corpus, read_source
from endiff.cases.model import Case, Kind
from endiff.cases.probes import BYTECODE, DECIMAL
from endiff.toolchains.stock import HOST_TOOLS

LLVM_DIALECT = re.compile(rb"\bllvm\.(?:func|mlir\.global)\b")
_LOWERS_TO_LLVM = re.compile(r"llvm|nvvm|rocdl|xevm|sparsifier|krnl-model-lower|load-pass-plugin", re.IGNORECASE)
_TRANSFORMS_TO_LLVM = re.compile(rb"to[-_]llvm")


def may_compile(case: Case) -> bool:
    """Whether the case gets a cell for each target that is asked for.

    Cells are planned before any tool runs, so the commands and the file must hint at the LLVM dialect. Nothing
    is known of the passes of a project's own tool, so any of those may lead there.
    """
    last = next((step for step in reversed(case.steps) if step.is_tool), None)
    if last is None or last.must_fail or last.must_crash or case.directives.descriptor:
        return False
    if last.format != "mlir":
        return last.format == "llvm"
    # One probe is enough, and the bundled cases say themselves which targets they are for.
    if case.pipeline in (DECIMAL, BYTECODE) or case.path.is_relative_to(corpus()):
        return False
    lowerings = [step for step in case.steps if step.kind in (Kind.LOWER, Kind.TRANSLATE)]
    if any(step.tool not in HOST_TOOLS or any(map(_LOWERS_TO_LLVM.search, step.args)) for step in lowerings):
        return True
    source = read_source(case.text_path)
    return bool(LLVM_DIALECT.search(source) or (lowerings and _TRANSFORMS_TO_LLVM.search(source)))
