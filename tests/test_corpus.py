"""The verdict that each bundled fixture must get from the real tools, stated apart from known-bugs.yaml."""

import pytest
from projects import FIXTURES, NATIVE, essence

TARGETS = ("x86_64", "i386", "s390x", "sparc64", "sparc")
BIG = TARGETS[2:]
# The first release that has the fixture's pass, or its spelling of a constant.
FIRST_RELEASES = {
    "dense_resource/tosa-transpose.mlir": 21,
    "dense_resource/tosa-narrow.mlir": 23,
    "dense_resource/tosa-narrow-floats.mlir": 23,
    "hunt/print.hex.tf32.mlir": 21,
    "hunt/print-hex.decimal.tf32.mlir": 21,
}


def ending(cell):
    """A cell's verdict before it was forgiven; of a failed one, its signal or status."""
    failure = cell["failure"]
    return cell["verdict"] if not failure else failure["status"] or failure["verdict"]


def cells_of(report, case, nth=0):
    cells = [cell for cell in report["cells"] if cell["case"] == case]
    pipeline = list(dict.fromkeys(cell["pipeline"] for cell in cells))[nth]
    return [cell for cell in cells if cell["pipeline"] == pipeline]


@pytest.mark.parametrize(
    "options", [(), *(pytest.param(("--mlir", each), marks=pytest.mark.slow) for each in ("16", "21", "22", "23"))]
)
def test_the_corpus_has_only_known_faults(corpus_run, options):
    report = corpus_run(*options)
    assert [
        cell["id"] for cell in report["cells"] if cell["verdict"] not in ("pass", "known", "blind", "skipped")
    ] == []
    assert report["exit_status"] == 0
    assert all(cell["reason"] for cell in report["cells"] if cell["verdict"] == "skipped")
    if "16" not in options:
        skipped = {cell["case"] for cell in report["cells"] if cell["verdict"] == "skipped"}
        assert skipped == {case for case, first in FIRST_RELEASES.items() if report["mlir"] < first}
    files = {str(path.relative_to(FIXTURES)) for path in FIXTURES.rglob("*") if path.suffix in (".mlir", ".ll")}
    assert {cell["case"] for cell in report["cells"]} == files


@pytest.mark.parametrize(
    ("case", "nth", "little", "big", "kind"),
    [
        ("hex/common-widths.mlir", 0, "pass", "pass", None),
        ("hex/common-widths.mlir", 1, "pass", "pass", None),
        ("hex/decimal-control.mlir", 0, "pass", "pass", None),
        ("hex/i1.mlir", 0, "blind", "blind", None),
        ("hex/splat.mlir", 0, "pass", "pass", None),
        ("hex/splat-wide.mlir", 0, "pass", "SIGABRT", None),
        ("hex/i24.mlir", 0, "pass", "wrong", "zeroed"),
        ("hex/i24-folded.mlir", 0, "pass", "wrong", "zeroed"),
        ("hex/i24-printed.mlir", 0, "pass", "wrong", "zeroed"),
        ("hex/i128.mlir", 0, "pass", "wrong", "word-swap"),
        ("hex/f128.mlir", 0, "pass", "wrong", "word-swap"),
        ("hex/i128-cancels.mlir", 0, "pass", "pass", None),
        ("hex/i128-folded.mlir", 0, "pass", "wrong", "word-swap"),
        ("hex/tf32.mlir", 0, "pass", "wrong", "shifted"),
        ("dense_resource/reprint.mlir", 0, "blind", "blind", None),
        ("dense_resource/global.mlir", 0, "pass", "wrong", "byte-swap"),
        ("dense_resource/memref.mlir", 0, "blind", "blind", None),
        ("dense_resource/memref.mlir", 1, "pass", "wrong", "byte-swap"),
        ("dense_resource/symmetric.mlir", 0, "blind", "blind", None),
        ("dense_resource/dense-control.mlir", 0, "pass", "pass", None),
        ("dense_resource/host-order.mlir", 0, "pass", "pass", None),
        ("dense_resource/model.mlir", 3, "pass", "wrong", "byte-swap"),
        ("dense_resource/tensor-to-spirv.mlir", 0, "pass", "wrong", "byte-swap"),
        ("arith-to-spirv/resource.mlir", 0, "pass", "wrong", "byte-swap"),
        ("arith-to-spirv/dense-control.mlir", 0, "pass", "pass", None),
        ("controls/import.ll", 0, "pass", "pass", None),
        ("controls/bitcast-folds.mlir", 0, "pass", "pass", None),
        ("krnl/printed-control.mlir", 0, "pass", "pass", None),
    ],
)
def test_on_each_host(corpus_run, case, nth, little, big, kind):
    cells = {cell["hosts"][0]: cell for cell in cells_of(corpus_run(), case, nth)}
    assert (ending(cells[NATIVE]), ending(cells["s390x"])) == (little, big)
    assert next((finding["kind"] for finding in cells["s390x"]["findings"]), None) == kind


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "actual"),
    [
        ("dense_resource/tosa-transpose.mlir", "[117440512, 738263040, 1880162560, 83886080]"),
        ("dense_resource/tosa-narrow.mlir", "[-129, -129]"),  # both are clamped, and then written in host order
        ("dense_resource/tosa-narrow-floats.mlir", "[0.0, 0.0]"),
        ("hunt/print.hex.tf32.mlir", "[4.82812, 0.0, 0.0]"),
        ("hunt/print-hex.decimal.tf32.mlir", "[-0.00013566, 0.0]"),
    ],
)
def test_the_faults_of_later_releases(corpus_run, case, actual):
    cells = cells_of(corpus_run("--mlir", "23"), case)
    assert [[finding["actual_values"] for finding in cell["findings"]] for cell in cells] == [[], [actual]]


def test_the_resource_fault_in_full(corpus_run):
    finding = cells_of(corpus_run(), "dense_resource/global.mlir")[1]["findings"][0]
    shown = {key: finding[key] for key in ("constant", "type", "index", "expected", "actual", "actual_values", "count")}
    assert shown == {
        "constant": "@ints",
        "type": "tensor<2xi32>",
        "index": 0,
        "expected": "7",
        "actual": "117440512",
        "actual_values": "[117440512, 1880162560]",
        "count": 2,
    }


@pytest.mark.parametrize(
    ("case", "options", "endings"),
    [
        ("bytecode/dense.mlir", (), "pass, wrong, wrong, pass"),
        ("bytecode/array.mlir", (), "pass, wrong, wrong, pass"),
        ("bytecode/sparse.mlir", (), "pass, wrong, wrong, pass"),
        ("bytecode/hidden-index.mlir", (), "pass, wrong, wrong, pass"),
        ("bytecode/property.mlir", (), "pass, exit 1, exit 1, pass"),
        ("bytecode/scalars-control.mlir", (), "pass, pass, pass, pass"),
        pytest.param(
            "bytecode/scalars-control.mlir", ("--mlir", "16"), "pass, exit 1, exit 1, exit 1", marks=pytest.mark.slow
        ),
        ("bytecode/resource.mlir", (), "pass, wrong, pass, wrong"),
        ("spirv/constants.mlir", (), "pass, exit 1, exit 1, wrong"),
    ],
)
def test_from_writer_to_reader(corpus_run, case, options, endings):
    cells = cells_of(corpus_run(*options), case)
    assert [cell["hosts"] for cell in cells] == [[a, b] for a in (NATIVE, "s390x") for b in (NATIVE, "s390x")]
    assert ", ".join(map(ending, cells)) == endings


@pytest.mark.parametrize(
    ("case", "nth", "faults"),
    [
        ("target/mem2reg-dlti.mlir", 0, {}),
        ("target/mem2reg-layout-string.mlir", 0, {"s390x": "wrong", "sparc": "wrong"}),
        ("target/bitcast-lanes.mlir", 0, {}),
        ("target/narrow-i4.mlir", 0, {}),
        ("target/narrow-i4.mlir", 1, {"s390x": "wrong"}),
        ("target/string-global.mlir", 0, {"s390x": "wrong", "sparc": "wrong"}),
        ("target/layout-missing.mlir", 0, {"s390x": "wrong", "sparc": "wrong"}),
        ("target/layout-stated.mlir", 0, {}),
        ("target/padded-types.mlir", 0, {}),
        ("krnl/postfix.mlir", 0, {"sparc": "wrong"}),
        (
            "abi/argument-by-value.mlir",
            0,
            {"x86_64": "wrong", "s390x": "SIGSEGV", "sparc64": "SIGBUS", "sparc": "SIGBUS"},
        ),
        ("abi/argument-fields.mlir", 0, {}),
        # On 32-bit SPARC the poisoned slot for the result's address is misaligned, so this is no SIGSEGV.
        ("abi/result-from-c.mlir", 0, {"sparc64": "SIGSEGV", "sparc": "SIGBUS"}),
        ("abi/result-from-mlir.mlir", 0, {"sparc64": "wrong", "sparc": "SIGILL"}),
        ("abi/result-rank-2.mlir", 0, {"sparc": "SIGILL"}),
        ("abi/interface-argument.mlir", 0, {}),
        ("abi/interface-result-from-c.mlir", 0, {}),
        ("abi/interface-result-from-mlir.mlir", 0, {}),
        ("abi/scalar-i8.mlir", 0, dict.fromkeys(BIG, "wrong")),
        ("abi/scalar-i32.mlir", 0, {"s390x": "wrong", "sparc64": "wrong"}),
        ("abi/scalar-i8-signext.mlir", 0, {}),
        ("abi/scalar-i32-signext.mlir", 0, {}),
        ("abi/alloc.mlir", 0, {}),
        ("abi/wide-index/alloc.mlir", 0, {"sparc": "wrong"}),
        ("abi/wide-index/argument-by-value.mlir", 0, {"sparc": "SIGBUS"}),
        ("abi/wide-index/result-from-c.mlir", 0, {}),
        ("abi/wide-index/result-from-mlir.mlir", 0, {"sparc": "SIGILL"}),
        ("abi/wide-index/interface-result-from-c.mlir", 0, {"sparc": "SIGILL"}),
    ],
)
def test_faults_of_a_target_are_the_same_on_every_host(corpus_run, case, nth, faults):
    cells = cells_of(corpus_run(), case, nth)
    assert {cell["target"] for cell in cells} >= set(faults)
    assert [ending(cell) for cell in cells] == [faults.get(cell["target"], "pass") for cell in cells]


@pytest.mark.parametrize(
    ("nth", "wrong"),  # by the host's order and the target's
    [
        (0, {"little big": "dense resource", "big big": "resource", "big little": "dense"}),
        (1, {"big big": "dense", "big little": "dense"}),
        (2, {"big big": "resource", "big little": "resource"}),
        (3, {}),
        (4, {"big big": "resource", "big little": "resource"}),
    ],
    ids=["raw", "swap-for-big-target", "swap-if-orders-differ", "little-endian-blobs", "typed"],
)
def test_krnl_strategies(corpus_run, nth, wrong):
    cells = cells_of(corpus_run(), "krnl/strategies.mlir", nth)
    assert {cell["target"] for cell in cells} == set(TARGETS)
    for cell in cells:
        orders = " ".join("big" if name in BIG else "little" for name in (cell["hosts"][0], cell["target"]))
        assert " ".join(finding["constant"][1:] for finding in cell["findings"]) == wrong.get(orders, "")
        assert cell["verdict"] == ("known" if orders in wrong else "pass")


def test_krnl_threshold_and_stage(corpus_run):
    [cell] = [c for c in cells_of(corpus_run(), "krnl/threshold.mlir") if c["id"].endswith(f"[{NATIVE}-for-sparc]")]
    assert [(finding["constant"], finding["stage"]) for finding in cell["findings"]] == [("@large", "lowering")]


def test_a_blob_from_the_api_is_in_host_order(corpus_run):
    on_s390x = [cells_of(corpus_run(), "krnl/api-resource.mlir", nth)[1] for nth in range(3)]
    assert [ending(cell) for cell in on_s390x] == ["pass", "wrong", "wrong"]


@pytest.mark.parametrize(
    ("case", "options", "allocated", "needed"),
    [
        pytest.param("return-i386", ("--mlir", "16"), "20", "28", marks=pytest.mark.slow),
        pytest.param("return-amdgcn-5", ("--mlir", "16"), None, None, marks=pytest.mark.slow),
        pytest.param("return-amdgcn-8", ("--mlir", "16"), "40", "56", marks=pytest.mark.slow),
        pytest.param("return-amdgcn-7", ("--mlir", "16"), "40", "88", marks=pytest.mark.slow),
        ("return-i386", (), None, None),
        ("return-amdgcn-5", (), None, None),
        ("return-amdgcn-8", (), None, None),
        ("return-amdgcn-7", (), "64", "88"),
        ("reshape-i386", (), None, None),
        ("reshape-amdgcn-5", (), None, None),
        ("reshape-amdgcn-8", (), "40", "56"),
        ("reshape-amdgcn-7", (), "40", "88"),
    ],
)
def test_unranked_descriptors(corpus_run, case, options, allocated, needed):
    for cell in cells_of(corpus_run(*options), f"abi/unranked/{case}.mlir"):
        sizes = [(each["actual"], each["expected"]) for each in cell["findings"] if each["kind"] == "too-small"]
        assert (ending(cell), sizes) == (("wrong", [(allocated, needed)]) if allocated else ("pass", []))


def without_run_lines(case):
    return "".join(line for line in (FIXTURES / case).read_text().splitlines(True) if not line.startswith("//"))


def test_the_probes_see_a_fault_that_printing_undoes(api):
    cells = api.check(without_run_lines("hex/i128-cancels.mlir")).cells
    on_s390x = {cell.pipeline: cell.verdict for cell in cells if cell.hosts == ("s390x",)}
    assert on_s390x == {"decimal": "wrong", "hex": "pass"}


def test_a_fold_without_stated_values_only_differs(api):
    cells = api.check(without_run_lines("hex/i24-folded.mlir"), "mlir-opt --canonicalize").cells
    assert [cell.verdict for cell in cells] == ["differs", "differs"]


def test_one_host_alone_gets_the_same_verdicts(corpus_run):
    whole, part = essence(corpus_run()), corpus_run("--host", "s390x")
    assert all("s390x" in cell["hosts"] for cell in part["cells"])
    assert essence(part) == {
        name: cell for name, cell in whole.items() if "s390x" in name.rpartition("[")[2].split("-for-")[0]
    }


def test_a_cached_run_agrees(corpus_run):
    first = corpus_run()
    cached = corpus_run("-j", "2")
    assert sum(cell["cached"] for cell in cached["cells"]) > len(cached["cells"]) * 0.8
    assert essence(cached) == essence(first)


@pytest.mark.slow
def test_an_unbatched_run_agrees(corpus_run):
    assert essence(corpus_run()) == essence(corpus_run("--no-batch"))
