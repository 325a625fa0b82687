"""`check` for people who cross-compile: targets, CPUs and object files, on the real tools."""

import numpy as np
import pytest
from projects import FIXTURES, NATIVE, TRANSLATE

ODD_GLOBALS = r"""
llvm.mlir.global available_externally constant @elsewhere(70000 : i32) : i32
llvm.mlir.global private constant @note(70001 : i32) {section = "llvm.metadata"} : i32
llvm.mlir.global constant @"\01verbatim"(70002 : i32) : i32
llvm.mlir.global private constant @"\01hidden"(70003 : i32) : i32
llvm.mlir.global internal constant @".Llabel"(70004 : i32) : i32
llvm.mlir.global linkonce_odr constant @once(70005 : i32) : i32
"""


def test_globals_that_leave_no_symbol_of_their_name_are_no_error(project):
    project.write("odd.mlir", TRANSLATE + ODD_GLOBALS)
    cell = project.check("odd.mlir", "--host", NATIVE, "--target", "s390x").on(NATIVE)
    assert cell["verdict"] == "pass"
    named = {note.split(": ")[0] for note in cell["unjudged"]}
    assert named == {"@elsewhere", "@note", "@.Llabel", "not followed into the output"}


FIRST_BYTES = """
// ENDIFF: run: {result: {little: 0x0706, big: 0x0102}, returns: i64, libc: LIBC}
llvm.mlir.global @seed(dense<[0x0102030405060706, 0x1000000007]> : tensor<2xi64>) : !llvm.array<2 x i64>
llvm.func @main() -> i64 {
  %p = llvm.mlir.addressof @seed : !llvm.ptr
  %q = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, i64
  %first = llvm.load volatile %p : !llvm.ptr -> i16
  %a = llvm.load volatile %q : !llvm.ptr -> i64
  %b = llvm.load volatile %q : !llvm.ptr -> i64
  %wide = llvm.zext %first : i16 to i64
  %product = llvm.mul %wide, %a : i64
  %quotient = llvm.sdiv %product, %b : i64
  llvm.return %quotient : i64
}
"""
NEW_TARGETS = [word for name in ("ppc64", "mips", "aarch64_be", "armeb") for word in ("--target", name)]


@pytest.mark.slow
@pytest.mark.parametrize(("libc", "verdicts"), [("false", ["pass"] * 4), ("true", ["pass"] * 2 + ["skipped"] * 2)])
def test_programs_run_on_ppc64_mips_and_big_endian_arm(project, libc, verdicts):
    project.write("run.mlir", TRANSLATE + FIRST_BYTES.replace("LIBC", libc))
    assert project.check("run.mlir", "--host", NATIVE, *NEW_TARGETS).verdicts == verdicts


def test_a_target_carries_on_from_the_llvm_dialect_or_says_why_not(project):
    table = (
        '// RUN: mlir-opt %s\n// ENDIFF: expect: {t: "dense<[1, 2]> : tensor<2xi16>"}\nllvm.mlir.global @t("BYTES")\n'
    )
    project.write("big.mlir", table.replace("BYTES", r"\00\01\00\02"))
    project.write("little.mlir", table.replace("BYTES", r"\01\00\02\00"))
    typed = "// RUN: mlir-opt %s\nllvm.mlir.global @t(70000 : i32) : i32\n"
    project.write("mixed.mlir", typed + "func.func @left() { return }\n")
    run = project.check(".", "--host", NATIVE, *NEW_TARGETS)
    outcomes = {(cell["case"], cell["verdict"], cell["steps"][-1].split()[0]) for cell in run.cells}
    assert len(run.cells) == 12
    assert outcomes == {
        ("big.mlir", "pass", "llc"),
        ("little.mlir", "wrong", "llc"),
        ("mixed.mlir", "pass", "mlir-opt"),
    }
    assert "cannot apply to mixed.mlir" in run.out


# With z13's vector instructions, LLVM 19 puts the wrong half of the integer into the first two lanes.
NEEDS_Z13 = """// RUN: mlir-translate --mlir-to-llvmir %s | llc -mtriple=s390x-linux-gnu -mcpu=z13
// ENDIFF: targets: [s390x]
// ENDIFF: run: {result: 4, returns: i8}
llvm.mlir.global @seed(0x01020304 : i32) : i32
llvm.func @widen(%x: i32) -> vector<16xi8> attributes {no_inline} {
  %t = llvm.trunc %x : i32 to i16
  %b = llvm.bitcast %t : i16 to vector<2xi8>
  %u = llvm.mlir.poison : vector<2xi8>
  %w = llvm.shufflevector %b, %u [0, 1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1] : vector<2xi8>
  llvm.return %w : vector<16xi8>
}
llvm.func @main() -> i8 {
  %p = llvm.mlir.addressof @seed : !llvm.ptr
  %x = llvm.load volatile %p : !llvm.ptr -> i32
  %w = llvm.call @widen(%x) : (i32) -> vector<16xi8>
  %one = llvm.mlir.constant(1 : i32) : i32
  %lane = llvm.extractelement %w[%one : i32] : vector<16xi8>
  llvm.return %lane : i8
}
"""


def test_a_cpu_shows_a_miscompile_that_the_default_hides(project):
    project.write("default.mlir", NEEDS_Z13)
    project.write("own.mlir", NEEDS_Z13 + "// ENDIFF: cpu: z13\n")
    project.write("unknown.mlir", NEEDS_Z13 + "// ENDIFF: cpu: {s390x: z99}\n")
    assert project.check(".", "--host", NATIVE).verdicts == ["pass", "wrong", "error"]
    [cell] = project.check("default.mlir", "--host", NATIVE, "--cpu", "s390x=z13").cells
    assert (cell["verdict"], "--cpu s390x=z13" in cell["command"]) == ("wrong", True)


def test_a_renamed_weight_is_judged_with_a_compiler_for_one_host(project):
    project.write("frontend", "#!/bin/sh\nsed -n 's|^//OUT ||p' \"$1\"\n").chmod(0o755)
    project.write("endiff.yaml", "tools:\n  native: {frontend: frontend}\n")
    model = "// RUN: frontend %s\n%0 = onnx.Constant dense<[1.5, -2.25]> : tensor<2xf32>\n"
    model += '//OUT llvm.mlir.global internal constant @constant_0_model("BYTES")\n'
    project.write("lost.mlir", model.replace("BYTES", r"\01\02\03"))
    project.write("reversed.mlir", model.replace("BYTES", r"\00\00\C0\3F\00\00\10\C0"))
    project.write("right.mlir", model.replace("BYTES", r"\3F\C0\00\00\C0\10\00\00"))
    assert project.check(".", "--host", NATIVE, "--target", "sparc").verdicts == ["blind", "wrong", "pass"]


def test_the_krnl_models_side_file_is_wrong_where_host_and_target_differ(project):
    text = (FIXTURES / "krnl/side-file.mlir").read_text()
    project.write("raw.mlir", text.replace("little-endian-blobs", "raw"))
    cells = project.check("raw.mlir", "--target", "sparc").cells
    assert {cell["hosts"][0]: cell["verdict"] for cell in cells} == {NATIVE: "wrong", "s390x": "pass"}


def test_the_krnl_model_takes_order_and_names_from_the_module(api):
    module = """module attributes {"onnx-mlir.symbol-postfix" = "Net", llvm.data_layout = "E-m:e"} {
      "krnl.global"() {name = "a", alignment = 0, value = dense<[[1], [2]]> : tensor<2x1xi32>} : () -> memref<2x1xi32>
      "krnl.global"() {name = "b", value = dense_resource<b> : tensor<1xi16>} : () -> memref<1xi16>
    }
    {-# dialect_resources: {builtin: {b: "0x020000000102"}} #-}"""
    lower = "--pass-pipeline='builtin.module(krnl-model-lower{strategy=little-endian-blobs})'"
    output = api.run(module, f"mlir-opt %s --allow-unregistered-dialect %{{krnl-model}} {lower}")
    assert output.constants["@b_net"].values == [2, 1]
    assert b"alignment = 16 : i64} : !llvm.array<2 x array<1 x i32>>" in output.data


FOREIGN = """module @jit_f attributes {mhlo.num_replicas = 1 : i32} {
  func.func @main() -> tensor<2xf32> {
    %0 = stablehlo.constant dense<[1.5,
      -2.25]> : tensor<2xf32>
    %1 = "x.op"() {a = array<i32: 7, 9>, b = true, c = 2.5 : f16, d = sparse<1, 5> : tensor<3xi16>} : () -> i1
    %2 = stablehlo.constant dense<"0xLARGE"> : tensor<3x4000xi32>
    return %0 : tensor<2xf32>
  }
}
"""


def test_a_model_in_a_dialect_that_the_tools_lack_is_probed_on_its_constants(project):
    project.write("model.mlir", FOREIGN.replace("LARGE", np.arange(12_000, dtype="<i4").tobytes().hex()))
    cells = {cell["id"].partition("::")[2]: cell for cell in project.check("model.mlir").cells}
    decimal, as_hex, exchange = cells["decimal[s390x]"], cells["hex[s390x]"], cells[f"bytecode[{NATIVE}-to-s390x]"]
    assert (decimal["verdict"], as_hex["verdict"]) == ("pass", "pass")
    assert decimal["compared"] == as_hex["compared"] > 12_000
    assert {("@main#1", 3), ("@main#2", 6)} <= {(each["constant"], each["line"]) for each in exchange["findings"]}


def test_padding_at_the_start_of_a_blob_hides_no_fault(project):
    data = np.concatenate([np.zeros(20_000), np.arange(1, 99)]).astype("<i4").tobytes().hex()
    project.write(
        "model.mlir",
        '%0 = torch.operator "onnx.Constant"() {torch.onnx.value = dense_resource<w> : tensor<20098xsi32>} : () -> i1\n'
        f'{{-# dialect_resources: {{builtin: {{w: "0x04000000{data}"}}}} #-}}\n',
    )
    [cell] = project.check("model.mlir", "--cell", "read-blobs[s390x]").cells
    assert [(each["constant"], each["kind"]) for each in cell["findings"]] == [("@w", "byte-swap")]


def test_a_refusal_names_the_way_out(project):
    project.write("a.mlir", "// RUN: mlir-opt %s\n%0 = stablehlo.constant dense<1> : tensor<i32>\n")
    run = project.check("a.mlir", "--host", NATIVE)
    assert (run.status, "--mlir-print-op-generic" in run.out) == (2, True)


def test_parts_that_a_driver_prints_with_no_marker_each_reach_the_target(project):
    project.wrap("real \"$@\" | grep -v '^// -----'", host=NATIVE)
    part = "llvm.mlir.global constant @g(dense<[7, %d]> : tensor<2xi32>) : !llvm.array<2 x i32>\n"
    run_line = "// RUN: mlir-opt %s --canonicalize --split-input-file\n"
    fixture = project.write("a.mlir", run_line + part % 70000 + "// -----\n" + part % 80000)
    cell = project.check(fixture, "--host", "native", "--target", "sparc").cells[0]
    assert (cell["verdict"], cell["target_applies"]) == ("pass", True), cell["reason"]
