"""Run the gate in the test's own process, which saves the start of Python each time."""

from contextlib import nullcontext
from pathlib import Path

from endiff.check.selection import Selection
from endiff.gate.run import gate
from endiff.options import Options

RIGHT, MISREAD = "dense<[66051, 7, 300]>", 'dense<"0x0302010700002C0100">'  # s390x misreads i24 in hex
NOT_ON_S390X = "// UNSUPPORTED: target=s390x{{.*}}\n"


def with_constants(run="mlir-opt %s", **constants):
    attributes = ", ".join(f"c.{name} = {value} : tensor<3xi24>" for name, value in constants.items())
    return f"// RUN: {run}\nmodule attributes {{{attributes}}} {{}}\n"


def gated(*paths, base="HEAD", same_tools=False, **options):
    selection = Selection.of(Options(paths=tuple(map(Path, paths)), **options))
    return gate(base, selection, same_tools, lambda title: nullcontext(lambda part: None))


def outcome(report):
    """The exit status, and each cell's change from the baseline."""
    return report.exit_status, sorted(cell.change for cell in report.cells if cell.change)
