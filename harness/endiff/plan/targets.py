"""Which cases can be compiled for a target."""

import re

from endiff.cases.files import corpus, read_source
from endiff.cases.model import Case
from endiff.cases.probes import BYTECODE, DECIMAL

LLVM_DIALECT = re.compile(rb"\bllvm\.(?:func|mlir\.global)\b")
_LOWERS_TO_LLVM = re.compile(r"to-llvm|emitllvm|krnl-model-lower", re.IGNORECASE)


def may_compile(case: Case) -> bool:
    """Whether the case gets a cell for each target that is asked for.

    Cells are planned before any tool runs, so the commands and the file must hint at the LLVM dialect.
    """
    last = next((step for step in reversed(case.steps) if step.is_tool), None)
    if last is None or last.may_reject or case.directives.descriptor:
        return False
    if last.format != "mlir":
        return last.format == "llvm"
    # One probe is enough, and the bundled cases say themselves which targets they are for.
    if case.pipeline in (DECIMAL, BYTECODE) or case.path.is_relative_to(corpus()):
        return False
    if any(_LOWERS_TO_LLVM.search(arg) for step in case.steps for arg in step.args):
        return True
    return bool(LLVM_DIALECT.search(read_source(case.text_path)))
