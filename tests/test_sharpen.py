"""`--sharpen` on the real tools."""

import re
import shutil
import subprocess
import sys

import pytest
from endiff.toolchains.built.trees import llvm_source
from endiff.toolchains.debian.trees import open_debian
from processes import run_endiff
from projects import NATIVE, TOP, TRANSLATE, essence

ZERO_GLOBAL = TRANSLATE + "llvm.mlir.global constant @g(dense<0> : tensor<2xi32>) : !llvm.array<2 x i32>\n"
TO_SPIRV = """// RUN: mlir-opt %s --split-input-file --cse --convert-arith-to-spirv --symbol-dce | FileCheck %s
// ENDIFF: expect: {"@plain": [0, 0]}
// CHECK: spirv.Constant dense<0>
func.func @transposes(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %order = "tosa.const"() {value = dense<[1, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  %0 = tosa.transpose %x, %order : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}
// -----
func.func @plain() -> vector<2xi32> {
  %0 = arith.constant dense<0> : vector<2xi32>
  return %0 : vector<2xi32>
}
"""
KRNL = """// RUN: mlir-opt %s --allow-unregistered-dialect %{krnl-model} \\
// RUN:   --pass-pipeline='builtin.module(krnl-model-lower{strategy=STRATEGY target-order=%{target-order}})' \\
// RUN:   | mlir-translate --mlir-to-llvmir
"krnl.global"() {name = "w", shape = [4], value = dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>} : () -> memref<4xf32>
"""


def variants(run, host="s390x"):
    return {
        cell["pipeline"].partition("-sharp-")[2]: cell
        for cell in run.cells
        if cell["hosts"] == [host] and cell["sharpens"]
    }


def failing(run):
    return [(cell["pipeline"].partition("-sharp-")[2], *cell["hosts"]) for cell in run.cells if cell["failure"]]


def test_blind_tests_find_the_resource_faults_which_are_grouped_by_pass(project):
    project.write("a.mlir", ZERO_GLOBAL)
    project.write("b.mlir", ZERO_GLOBAL.replace("@g", "@h"))
    project.write("c.mlir", TO_SPIRV)
    run = project.check(".", "--sharpen")
    assert run.status == 1
    faults = {(c["case"], *c["hosts"], c["culprit"], c["findings"][0]["line"]) for c in run.cells if c["failure"]}
    assert faults == {
        ("a.mlir", "s390x", "mlir-translate --mlir-to-llvmir", 2),
        ("b.mlir", "s390x", "mlir-translate --mlir-to-llvmir", 2),
        ("c.mlir", "s390x", "convert-arith-to-spirv", 11),
    }
    assert {name for name, _ in failing(run)} == {"resource", "grown-resource"}
    assert re.findall(r"^wrong .*", run.out, re.MULTILINE) == [
        "wrong a.mlir on s390x, and 1 more file",
        "wrong c.mlir on s390x",
    ]
    assert "Blind cases that can now see: 2 of 2." in run.out
    dropped = [cell for cell in run.cells if cell["dropped"]]
    assert {(cell["case"], cell["verdict"]) for cell in dropped} == {("c.mlir", "skipped")}
    assert f"{len(dropped) // 2} of them dropped" in run.out

    wrong = next(cell for cell in run.cells if cell["failure"])
    again = subprocess.run(wrong["command"], shell=True, capture_output=True, text=True)
    assert again.returncode == 1
    assert wrong["findings"][0]["actual_values"] in again.stdout


def test_a_fault_of_parsing_or_printing_is_told_once_and_fails_nothing(project):
    for name in "ab":
        project.write(
            f"{name}.mlir",
            f"// RUN: mlir-opt %s --canonicalize\nfunc.func @{name}() -> tensor<2xi24> {{\n"
            "  %0 = arith.constant dense<0> : tensor<2xi24>\n  %1 = arith.addi %0, %0 : tensor<2xi24>\n"
            "  return %1 : tensor<2xi24>\n}\n",
        )
    run = project.check(".", "--sharpen", "--host", "s390x")
    assert run.status == 0, run.out
    assert run.out.count("MLIR's own fault, which does not count: on s390x, i24, written as hex") == 1
    assert variants(run)["decimal"]["verdict"] == "pass"
    assert [fault["kind"] for fault in variants(run)["hex"]["mlir_faults"]] == ["zeroed"]


I24 = "// RUN: mlir-opt %s\nmodule attributes {c.v = dense<0> : tensor<2xi24>} {}\n"


@pytest.mark.slow
@pytest.mark.parametrize(("edit", "status", "excused"), [("cat", 0, ["zeroed"]), ("sed 's/, 0, 0]/, 7, 7]/'", 1, [])])
def test_a_fault_is_mlirs_own_only_if_the_packaged_tools_have_that_very_one(project, edit, status, excused):
    project.write("a.mlir", I24.replace("dense<0>", "dense<[1, 2]>"))
    project.wrap(f'real "$@" | {edit}')
    run = project.check("a.mlir", "--sharpen", "--sharpen-budget", "4")
    assert (run.status, [fault["kind"] for fault in variants(run)["hex"]["mlir_faults"]]) == (status, excused)


def test_a_printer_that_the_user_broke_is_not_called_mlirs_own(project):
    project.write("a.mlir", I24.replace("i24", "i32"))
    project.wrap(r"""real "$@" | sed -E 's/dense<\[-?[0-9]+/dense<[7/'""")
    run = project.check("a.mlir", "--sharpen", "--sharpen-budget", "1")
    assert (run.status, failing(run), "MLIR's own" in run.out) == (1, [("decimal", "s390x")], False)


@pytest.mark.parametrize(
    "ending",
    [
        "| FileCheck %s %if target={{s390x.*}} %{ --check-prefix=BIG %}",
        "|| true\n// no expected-error here",
        pytest.param("| not mlir-opt", marks=pytest.mark.slow),
    ],
)
def test_what_follows_the_tool_does_not_take_its_variants_away(project, ending):
    project.write(
        "a.mlir", f"// RUN: mlir-translate --mlir-to-llvmir %s {ending}\n{ZERO_GLOBAL.removeprefix(TRANSLATE)}"
    )
    run = project.check("a.mlir", "--sharpen", "--sharpen-budget", "2")
    assert {name: cell["verdict"] for name, cell in variants(run).items()} == {"decimal": "pass", "resource": "wrong"}


@pytest.mark.slow
def test_raw_bytes_in_generated_code_are_traced_to_their_constant(project):
    """The mock writes each byte of a large weight as a big-endian host's memory would hold it."""
    project.write("a.mlir", "// RUN: my-emit %s\nmemref.global @w : memref<4xi32> = dense<0>\n")
    for host, order in ((NATIVE, "little"), ("s390x", "big")):
        script = f"""#!{sys.executable}
import re, sys
words = re.findall(r"-?\\d+", open(sys.argv[1]).read().partition("dense<[")[2]) if ".mlir" in sys.argv[1] else []
data = b"".join(int(word).to_bytes(4, "{order}", signed=True) for word in words)
print("char v1[] = {{" + ", ".join(map(hex, data if len(data) > 1024 else [])) + "}};")
"""
        project.write(host, script).chmod(0o755)
    project.write("endiff.yaml", f"tools: {{{NATIVE}: {{my-emit: {NATIVE}}}, s390x: {{my-emit: s390x}}}}")
    [finding] = variants(project.check("a.mlir", "--sharpen", "--sharpen-budget", "3"))["grown"]["findings"]
    assert (finding["kind"], finding["line"]) == ("byte-swap", 2)
    assert "@w : memref<1028xi32>" in finding["cause"]


def test_a_test_that_can_have_no_variant_says_so(project):
    project.write("a.mlir", I24.replace("mlir-opt", "not mlir-opt --no-such-pass"))
    [cell] = variants(project.check("a.mlir", "--sharpen")).values()
    assert (cell["verdict"], "expected to fail" in cell["reason"]) == ("skipped", True)


def test_four_elements_show_the_fault_above_1024_bytes(project):
    project.write("raw.mlir", KRNL.replace("STRATEGY", "raw"))
    project.write("mended.mlir", KRNL.replace("STRATEGY", "little-endian-blobs"))
    run = project.check(".", "--sharpen", "--sharpen-budget", "3", "--host", NATIVE, "--target", "sparc")
    assert [(cell["case"], cell["verdict"]) for cell in run.cells] == [
        *[("mended.mlir", "pass")] * 4,
        *(("raw.mlir", verdict) for verdict in ("pass", "pass", "wrong", "wrong")),
    ]
    assert run.cells[-1]["findings"][0]["type"] == "tensor<1028xf32>"


def test_variants_are_known_by_their_ids_and_never_by_an_entry_for_the_file(project):
    project.write("a.mlir", ZERO_GLOBAL)
    project.write("endiff.yaml", "fixtures: [a.mlir]\nsharpen: true\nsharpen-budget: 2\n")
    assert run_endiff("accept", "--reason", "blobs", cwd=project.folder).returncode == 0
    first = project.check()
    assert (first.status, variants(first)["resource"]["verdict"]) == (0, "known")
    assert essence(project.check("--no-cache").report) == essence(first.report)

    project.write(
        "known-bugs.yaml", "version: 1\nbugs:\n- {case: a.mlir, hosts: [big], mlir: [19], verdict: wrong, reason: x}\n"
    )
    assert [cell["verdict"] for cell in variants(project.check()).values()] == ["pass", "wrong"]


def test_a_variant_reduces_to_a_plain_test(project):
    project.write("a.mlir", TO_SPIRV)
    assert run_endiff("reduce", "a.mlir", "--sharpen", "-o", "small.mlir", cwd=project.folder).returncode == 0
    text = (project.folder / "small.mlir").read_text()
    assert "// RUN: mlir-opt %s --convert-arith-to-spirv | FileCheck %s\n" in text
    assert text.count("\n") < 10
    assert project.check("small.mlir").on("s390x")["verdict"] == "wrong"


@pytest.mark.slow
def test_a_variant_is_handed_over(project):
    project.write("a.mlir", ZERO_GLOBAL)
    assert project.check("a.mlir", "--sharpen", "--sharpen-budget", "2", "--handover", "out").status == 1
    [test] = project.folder.glob("out/*sharp-resource*/test.mlir")
    assert project.check(test).on("s390x")["verdict"] == "wrong"


@pytest.mark.slow
def test_the_gate_forgives_what_the_mode_newly_shows_and_sees_it_switched_off(project):
    project.write("a.mlir", ZERO_GLOBAL)
    project.write("endiff.yaml", "fixtures: [a.mlir]\n")
    project.commit()
    project.write("endiff.yaml", "fixtures: [a.mlir]\nsharpen: true\n")
    run = project.run("gate", "--base", "HEAD")
    assert (run.status, variants(run)["resource"]["change"]) == (0, "remains")
    project.commit()
    project.write("endiff.yaml", "fixtures: [a.mlir]\n")
    run = project.run("gate", "--base", "HEAD")
    assert run.status == 1
    assert {cell["reason"] for cell in run.cells if cell["change"] == "lost"} == {
        "the change's settings or keys no longer ask for this"
    }


@pytest.mark.slow
def test_pytest_has_the_same_cells(project):
    project.write("a.mlir", ZERO_GLOBAL)
    argv = [sys.executable, "-m", "pytest", "--endiff", "--endiff-sharpen", "-q", "-rf", "a.mlir"]
    failed = re.findall(r"^FAILED \S+-sharp-(\S+)", subprocess.run(argv, capture_output=True, text=True).stdout, re.M)
    assert failed == ["resource[s390x]", "grown-resource[s390x]"]


@pytest.mark.slow
def test_the_gate_sees_a_memcpy_behind_zeros_with_or_without_the_flag(project):
    shutil.copytree(TOP / "examples/lookup-table", project.folder, dirs_exist_ok=True)
    settings, source = project.folder / "endiff.yaml", project.folder / "lib/Lower.cpp"
    settings.write_text(settings.read_text().replace("lookup-table:", "behind-zeros:"))
    for test in project.folder.glob("test/*.mlir"):
        test.write_text(test.read_text().replace("[1, 4, 9, 16]", "0"))
    project.commit()
    planted = """{
  if (table.isSplat())
    return llvm::to_vector(table.getValues<int32_t>());
  SmallVector<llvm::support::little32_t> entries(table.size());
  memcpy(entries.data(), table.getRawData().data(), table.getRawData().size());
  return {entries.begin(), entries.end()};
}"""
    source.write_text(source.read_text().replace("{ return llvm::to_vector(table.getValues<int32_t>()); }", planted))
    try:
        plain, sharp = (project.run("gate", "--base", "HEAD", *more) for more in ((), ("--sharpen",)))
    finally:
        run_endiff("toolchain", "remove", "project-behind-zeros")
    assert {cell["verdict"] for cell in plain.cells if not cell["unplanned"]} == {"blind"}
    assert (plain.status, sharp.status) == (1, 1)
    new = {(cell["case"], *cell["hosts"], cell["culprit"]) for cell in sharp.cells if cell["change"] == "new"}
    assert new == {("test/lower.mlir", "s390x", "lower-lut")}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mlir", "test", "culprit"),
    [
        (19, "Conversion/ArithToSPIRV/arith-to-spirv.mlir", "convert-arith-to-spirv"),
        (19, "Target/LLVMIR/llvmir.mlir", "mlir-translate --mlir-to-llvmir"),
        (23, "Dialect/Tosa/tosa-layerwise-constant-fold.mlir", "tosa-layerwise-constant-fold"),
    ],
)
def test_upstreams_tests_with_no_resource(project, mlir, test, culprit):
    with open_debian() as debian:
        file = llvm_source(debian, mlir) / "mlir/test" / test
    text = file.read_text()
    project.write("a.mlir", "// -----".join(part for part in text.split("// -----") if "dense_resource" not in part))
    run = project.check("a.mlir", "--sharpen", "--mlir", str(mlir))
    assert {cell["culprit"] for cell in run.cells if cell["failure"]} == {culprit}
    assert {name for name, _ in failing(run)} <= {"resource", "grown-resource"}
