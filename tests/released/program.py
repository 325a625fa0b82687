"""A program written against the Python API of commit 335b864. Never edit it: it must keep working as it is."""

from pathlib import Path

from endiff.api import Decoded, Endiff, Output, open_endiff
from endiff.errors import DecodeError, EndiffError, ToolchainError, UsageError
from endiff.judge.result import Cell, Failure, Finding, Report, ToolchainRecord, Verdict
from endiff.options import Options

TEXT = "module attributes {c.v = dense<[7, 300]> : tensor<2xi32>} {}"

assert all(issubclass(each, EndiffError) for each in (DecodeError, ToolchainError, UsageError))
assert Options((), False, None, ("s390x",)) == Options.of({"hosts": ["s390x"], "jobs": None})

with open_endiff(Options(hosts=("s390x",), jobs=2, timeout=200, no_batch=True, known_bugs=None)) as endiff:
    assert isinstance(endiff, Endiff)
    output = endiff.run(TEXT, "mlir-opt", host="s390x", target=None)
    assert isinstance(output, Output) and b"300" in output.data and output.diagnostics == ""
    constant = output.constants["c.v"]
    assert isinstance(constant, Decoded)
    assert (constant.type, constant.values, constant.bits) == ("tensor<2xi32>", [7, 300], [7, 300])
    assert endiff.run(source=TEXT).constants["c.v"].values == [7, 300]
    try:
        endiff.run("not MLIR")
    except EndiffError as error:
        assert error.exit_status == 3 and "mlir-opt" in error.message and error.advice
    else:
        raise AssertionError("bad text was taken")

    report = endiff.check(source=Path("test/blob.mlir"), pipeline="mlir-translate --mlir-to-llvmir")
    assert isinstance(report, Report) and report.exit_status == 1 and not report.cut_short
    assert (report.warnings, report.gone, report.shard, report.extra) == ((), (), None, {}) and report.plan
    assert all(isinstance(each, ToolchainRecord) and each.source == "MLIR 19.1.7" for each in report.toolchains)
    [cell] = report.cells
    assert isinstance(cell, Cell) and cell.fails_run and cell.verdict.is_fault and cell.verdict.is_judged
    assert (cell.verdict, cell.hosts, cell.target, cell.mlir) == ("wrong", ("s390x",), "sparc", 19)
    assert cell.failure == Failure(Verdict.WRONG, 1, "")
    [finding] = cell.findings
    assert isinstance(finding, Finding) and not finding.is_text
    assert (finding.place, finding.index, finding.expected, finding.actual) == ("@table", 0, "7", "117440512")
    assert (finding.kind, finding.count, finding.against, finding.line) == ("byte-swap", 2, "the source", 3)

made = Cell("id", "case", ("s390x",), None, Verdict.PASS, 2, (), "command", (Finding("c", "i8", 0, "1", "2", "other"),))
assert Report((made,)).exit_status == 0
print("done")
