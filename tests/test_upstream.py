"""LLVM 19's own MLIR tests, unchanged. Run with -s to see the counts."""

import json
from collections import Counter

import pytest
from processes import run_endiff
from projects import NATIVE, essence
from upstream import source_tree, with_constants

pytestmark = pytest.mark.slow

MARKED_XFAIL = {
    "Conversion/ArithToSPIRV/arith-to-spirv-le-specific.mlir",
    "IR/elements-attr-interface.mlir",
    "Target/LLVMIR/llvmir-le-specific.mlir",
}
BYTECODE_ACROSS_HOSTS = {"Bytecode/general.mlir", "Dialect/Builtin/Bytecode/attrs.mlir"}
SPIRV_IN_HOST_ORDER = {
    f"Target/SPIRV/{name}.mlir"
    for name in ("array", "array-two-step-roundtrip", "constant", "logical-ops", "physical-storage-buffer")
}
FOR_X86_ALONE = "mlir-cpu-runner/X86Vector/math-polynomial-approx-avx2.mlir"
SIGN_OF_A_NAN = "mlir-cpu-runner/test-expand-math-approx.mlir"


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    def run(*args):
        file = tmp_path_factory.mktemp("upstream") / "report.json"
        run_endiff("check", "--json", file, *args, cwd=source_tree() / "mlir/test", timeout=None)
        return json.loads(file.read_text())

    return run


def show(title, cells):
    print(f"\n{title}: {len(cells)} cells of {len({cell['case'] for cell in cells})} files")
    print(dict(Counter(cell["verdict"] for cell in cells).most_common()))
    for verdict in ("skipped", "error"):
        for reason, count in Counter(cell["reason"] for cell in cells if cell["verdict"] == verdict).most_common(5):
            print(f"  {verdict} {count}: {reason}")


def test_the_files_with_constants_show_their_faults_and_no_others_however_they_run(check):
    report = check(*with_constants())
    show("With constants", report["cells"])
    failing = [cell for cell in report["cells"] if cell["verdict"] not in ("pass", "blind", "skipped")]
    assert {(cell["case"], cell["verdict"], frozenset(cell["hosts"])) for cell in failing} == {
        *((case, "known", frozenset(["s390x"])) for case in MARKED_XFAIL),
        *((case, "wrong", frozenset([NATIVE, "s390x"])) for case in BYTECODE_ACROSS_HOSTS),
        *((case, "failed", frozenset([NATIVE, "s390x"])) for case in SPIRV_IN_HOST_ORDER),
        *((case, "wrong", frozenset(["s390x"])) for case in SPIRV_IN_HOST_ORDER),
        (FOR_X86_ALONE, "failed", frozenset(["s390x"])),
        *((SIGN_OF_A_NAN, "differs", frozenset([host])) for host in (NATIVE, "s390x")),
    }
    assert all(cell["findings"] for cell in failing if cell["case"] != FOR_X86_ALONE)
    assert sum(cell["verdict"] == "pass" for cell in report["cells"]) >= 620

    cached = check(*with_constants())
    assert all(cell["cached"] for cell in cached["cells"] if cell["verdict"] == "pass")
    assert essence(cached) == essence(report) == essence(check(*with_constants(), "--no-batch", "--no-cache"))


def test_every_other_file_gets_a_verdict(check):
    top = source_tree() / "mlir/test"
    files = {str(path.relative_to(top)) for path in top.rglob("*.mlir") if b"RUN:" in path.read_bytes()}
    files -= set(with_constants())
    cells = check(*sorted(files))["cells"]
    show("The rest", cells)
    assert {cell["case"] for cell in cells} == files
    # An error that is no step's refusal is endiff's own: output that it could not decode, or a tool that it lost.
    assert [(cell["id"], cell["reason"]) for cell in cells if cell["verdict"] == "error" and not cell["failure"]] == []
