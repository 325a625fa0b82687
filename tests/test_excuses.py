"""On the real tools: each excuse is proved, and what was asked for has a cell."""

import numpy as np
import pytest
from endiff.api import open_endiff
from endiff.options import Options
from projects import GOOD, NATIVE, SWAPPED, TRANSLATE

EARNS_A_PASS = "func.func private @log() attributes {my.k = 70000 : i32}\n"
READS_ZERO = """
  %one = arith.constant 1 : index
  %table = arith.constant dense<"0x070000701101"> : tensor<2xi24>
  %e = tensor.extract %table[%one] : tensor<2xi24>
"""
FOLDS = EARNS_A_PASS + "func.func @f() -> i24 {" + READS_ZERO + "  return %e : i24\n}\n"
TENSOR = "module attributes {my.t = dense<[7, 70000]> : tensor<2xi32>} {}\n"
BLOB = SWAPPED.partition("\n")[2]


def verdicts(report):
    return " ".join(cell.verdict for cell in report.cells)


def test_operands_are_compared_after_a_call(api):
    picks = (
        f"// RUN: mlir-opt %s --canonicalize\n{EARNS_A_PASS}"
        f"func.func @f(%a: i32, %b: i32, %c: i1) -> i32 {{{READS_ZERO}"
        "  %zero = arith.constant 0 : i24\n  %empty = arith.cmpi eq, %e, %zero : i24\n"
        "  %v = arith.select %empty, %a, %b : i32\n  scf.if %c { func.call @log() : () -> () }\n  return %v : i32\n}\n"
    )
    [finding] = api.check(picks).cells[1].findings
    assert (finding.expected, finding.actual) == ("return %arg1 : i32", "return %arg0 : i32")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("mlir-opt %s --canonicalize %if target=s390x{{.*}} %{ --mlir-disable-threading %}", "differs differs"),
        ("%if host-byteorder-big-endian %{ mlir-opt %s --canonicalize %}", "skipped differs"),
        ("%if host-byteorder-little-endian %{ mlir-opt %s --canonicalize %}", "differs skipped"),
        ("mlir-opt %s --canonicalize %if target=s390x{{.*}} %{ --cse %}", "differs differs"),
    ],
)
def test_each_host_runs_the_commands_that_an_if_gives_the_other(api, line, expected):
    assert verdicts(api.check(f"// RUN: {line}\n{FOLDS}")) == expected


def test_commands_that_rightly_give_different_output_are_no_alarm(api):
    line = "mlir-opt %s %if target=s390x{{.*}} %{ --mlir-print-op-generic %}"
    assert verdicts(api.check(f"// RUN: {line}\n{EARNS_A_PASS}")) == "pass pass"


@pytest.mark.parametrize("head", ["// ENDIFF: hosts: [s390x]", "// REQUIRES: host-byteorder-big-endian"])
def test_a_computed_constant_that_no_other_host_gave_is_no_pass(api, head):
    cell = api.check(f"// RUN: mlir-opt %s --canonicalize\n{head}\n{FOLDS}").cells[1]
    assert (cell.verdict, cell.reason.endswith("for comparison: @f")) == ("blind", True)


@pytest.mark.parametrize(
    ("flags", "body", "exchanged"),
    [
        ("--verify-diagnostics", "// This has no expected-error.\n", "pass wrong wrong pass"),
        ("--verify-diagnostics --split-input-file", "// no expected-error\n", "pass wrong wrong pass"),
        ("%if target=s390x{{.*}} %{ --verify-each %}", "", "pass wrong wrong pass " * 2),
        ("--verify-diagnostics", "// expected-error@+1 {{unknown}}\nno.such\n", "skipped " * 4),
    ],
)
def test_a_round_trip_has_its_exchange(api, flags, body, exchanged):
    text = f"// RUN: mlir-opt %s --verify-roundtrip {flags}\n{body}{TENSOR}"
    found = [cell.verdict for cell in api.check(text).cells if len(cell.hosts) == 2]
    assert found == exchanged.split()[: len(found)] != []


def test_a_round_trip_after_a_pipe_is_parted_for_each_part(api):
    line = "mlir-opt %s --split-input-file | mlir-opt --split-input-file --verify-roundtrip"
    text = f"// RUN: {line}\nmodule {{}}\n// -----\n{TENSOR}"
    assert {cell.pipeline[-2:] for cell in api.check(text).cells if cell.verdict == "wrong"} == {"-2"}


def test_a_round_trip_of_a_copy_is_parted_for_each_part(api):
    text = f"// RUN: cp %s %t && mlir-opt --split-input-file %t --verify-roundtrip\nmodule {{}}\n// -----\n{TENSOR}"
    assert {cell.pipeline[-2:] for cell in api.check(text).cells if cell.verdict == "wrong"} == {"-2"}


def test_the_last_bit_of_a_folded_library_function_is_named(api):
    text = "func.func @f() -> f64 {\n  %x = arith.constant 0.36 : f64\n  %r = math.erf %x : f64\n  return %r : f64\n}\n"
    cell = api.check(text, "mlir-opt --canonicalize").cells[1]
    assert [each.kind for each in cell.findings] == ["last-bit"] * (NATIVE == "x86_64")


def test_a_comment_may_stand_in_an_aggregate_of_llvm_ir(project):
    rows = "".join(f"  i32 {70000 + row}, ; row {row}: [i32 1, \n" for row in range(20))
    project.write(
        "a.ll", f"; RUN: mlir-translate --import-llvm %s\n@t = constant [21 x i32] [ ; rows\n{rows} i32 7 ; last\n]\n"
    )
    assert [(cell["verdict"], cell["compared"]) for cell in project.check("a.ll").cells] == [("pass", 22)] * 2


def model_of_blobs(**counts):
    lines, blobs = [], []
    for name, count in counts.items():
        data = np.arange(1, count + 1, dtype=f"<{name[0]}4").tobytes().hex()
        value = f"dense_resource<{name}s> : tensor<{count}x{name}>"
        lines.append(f"llvm.mlir.global constant @of_{name}({value}) : !llvm.array<{count} x {name}>\n")
        blobs.append(f'{name}s: "0x04000000{data}"')
    return "".join(lines) + f"{{-# dialect_resources: {{builtin: {{{', '.join(blobs)}}}}} #-}}\n"


@pytest.mark.parametrize(
    ("counts", "edit", "wrong"),
    [
        ({"i32": 20_000}, "s/i32 19999,/i32 5,/", ("@of_i32", 19_998, "19999", 1)),
        ({"f32": 120_000}, "s/i32 1206542336]/i32 0]/", ("@of_f32", 119_999, "120000.0", 1)),
        ({"f32": 120_000}, "s/float 3.000000e+00/float 0.0/", ("@of_f32", 2, "3.0", 1)),
    ],
)
def test_a_probe_reads_every_element_of_a_blob(project, counts, edit, wrong):
    project.wrap(f"real \"$@\" | sed '{edit}'", host=NATIVE, tool="mlir-translate")
    project.write("model.mlir", model_of_blobs(**counts))
    [cell] = project.check("model.mlir", "--cell", f"read-blobs[{NATIVE}]").cells
    assert [(each["constant"], each["index"], each["expected"], each["count"]) for each in cell["findings"]] == [wrong]


@pytest.fixture(scope="module")
def for_sparc():
    with open_endiff(Options(targets=("sparc",), hosts=("native",))) as opened:
        yield opened


STRING = 'llvm.mlir.global constant @t("\\01\\00\\02\\00")\n// ENDIFF: expect: {t: "dense<[1, 2]> : tensor<2xi16>"}\n'
TYPED = GOOD.partition("\n")[2]
FOR_A_GPU = "llvm.func @f() -> i32 {\n  %r = nvvm.read.ptx.sreg.tid.x : i32\n  llvm.return %r : i32\n}\n"


@pytest.mark.parametrize("flags", ["", "--verify-diagnostics"])
@pytest.mark.parametrize("other", [TYPED, "func.func private @left()\n", FOR_A_GPU, ""])
def test_a_target_applies_to_each_part(for_sparc, flags, other):
    report = for_sparc.check(f"// RUN: mlir-opt %s --split-input-file {flags}\n{other}// -----\n{STRING}")
    [cell] = report.cells
    assert (cell.verdict, cell.steps[-1].split()[0], cell.findings[0].actual) == ("wrong", "llc", "256")


def test_a_part_that_cannot_be_compiled_leaves_its_globals_unseen(for_sparc):
    mixed = TYPED.replace("@g", "@h") + "func.func private @left()\n"
    text = f"// RUN: mlir-opt %s --split-input-file\n{TYPED}// -----\n{mixed}"
    [cell] = for_sparc.check(text).cells
    assert (cell.verdict, cell.reason) == ("blind", "a global is not in the object file: @h")
    assert any(note.startswith("part 2 of the split file was not compiled for sparc") for note in cell.unjudged)


def test_of_a_module_for_another_instruction_set_the_globals_are_compiled(for_sparc):
    report = for_sparc.check(TRANSLATE + TYPED + FOR_A_GPU)
    assert (report.exit_status, report.cells[0].target_applies) == (0, True)
    assert "only the globals of a module were compiled for sparc: it is for nvptx" in report.cells[0].unjudged


def test_code_that_llc_refuses_for_this_target_alone_is_a_fault(for_sparc):
    code = """llvm.func @f() -> !llvm.ptr {
      %a = llvm.call_intrinsic "llvm.addressofreturnaddress"() : () -> !llvm.ptr
      llvm.return %a : !llvm.ptr
    }"""
    assert verdicts(for_sparc.check(TRANSLATE + TYPED + code)) == "failed"


def test_a_translation_that_one_host_refuses_is_a_fault(project):
    project.wrap("echo 'error: no' >&2; exit 1", tool="mlir-translate")
    project.write("a.mlir", "// RUN: mlir-opt %s\n" + TYPED)
    assert project.check("a.mlir", "--target", "sparc").verdicts == ["pass", "failed"]


@pytest.mark.parametrize("setting", ["targets: [sparc]", "execute: true"])
def test_what_was_asked_for_and_judged_nothing_exits_3(project, setting):
    project.write("endiff.yaml", setting)
    project.write("a.mlir", "// RUN: mlir-opt %s\n" + EARNS_A_PASS)
    run = project.check("a.mlir")
    assert (run.status, len(run.report["unmet"]), set(run.verdicts) >= {"pass"}) == (3, 1, True)


@pytest.mark.parametrize(
    ("line", "lit", "status"),
    [
        ("FileCheck %s < %t.ll", "pass", 0),
        ("some-tool %t.ll | FileCheck %s", None, 1),
        ("some-tool %s", None, 1),
        ("opt -S %t.ll | FileCheck %s --check-prefix=VALUE", "fail", 1),
    ],
)
def test_fail_on_lit_waits_for_every_check_that_could_see_the_fault(project, line, lit, status):
    project.write("endiff.yaml", "fail-on: lit")
    runs = f"// RUN: mlir-translate --mlir-to-llvmir %s > %t.ll\n// RUN: {line}\n"
    project.write("a.mlir", f"{runs}// CHECK: @g\n// VALUE: i32 70000\n{BLOB}")
    run = project.check("a.mlir")
    assert ({cell["lit"] for cell in run.cells if cell["failure"]}, run.status) == ({lit}, status)
    assert ("not show this" in run.out) == (lit == "pass")
