"""`--execute` on the real tools: programs that state no result."""

import numpy as np
import pytest
from endiff.api import open_endiff
from endiff.options import Options
from endiff.places import cache_dir
from processes import run_endiff
from projects import FIXTURES, GOOD, NATIVE, TRANSLATE, essence

CACHE = cache_dir()  # pytester moves the home folder
HERE = ("--host", NATIVE)
PLAIN = "// RUN: mlir-opt %s\n"
TO_LLVM = "--convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts"
RUNNER = "mlir-cpu-runner -e go -entry-point-result=void -shared-libs=%mlir_c_runner_utils"

FIRST_HALF = """
llvm.func @first_half(%word: i32) -> i16 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %slot = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
  llvm.store %word, %slot : i32, !llvm.ptr
  %half = llvm.load %slot : !llvm.ptr -> i16
  llvm.return %half : i16
}
"""


def programs(run, target="s390x"):
    """The cells that the option adds for the native host and one target, by the function that they run."""
    cells = (cell for cell in run.cells if (cell["hosts"], cell["target"]) == ([NATIVE], target))
    return {cell["entry"]: cell for cell in cells if cell["entry"]}


def verdicts(run, target="s390x"):
    return {entry: cell["verdict"] for entry, cell in programs(run, target).items()}


def copied(project, name):
    """A bundled fixture as a plain lit test."""
    lines = (FIXTURES / "programs" / name).read_text().splitlines(keepends=True)
    return project.write(name, "".join(line for line in lines if "ENDIFF" not in line))


@pytest.mark.parametrize(
    ("name", "culprit", "right", "wrong"),
    [
        ("partial-store.mlir", "mem2reg", str(0x55663344), str(0x11225566)),
        ("packed-nibbles.mlir", "transform-interpreter", str(0x3456), str(0x6543)),
    ],
)
def test_a_pass_that_is_wrong_with_every_target_agreeing(project, name, culprit, right, wrong):
    copied(project, name)
    run = project.check(name, "--execute")
    assert run.status == 1
    for cell in run.cells:
        expected = ("wrong", culprit) if cell["entry"] and cell["target"] == "s390x" else ("pass", "")
        assert (cell["verdict"], cell["culprit"]) == expected, cell["id"]
    [finding] = programs(run)["main"]["findings"]
    assert (finding["expected"], finding["actual"]) == (right, wrong)
    [blame] = project.run("blame", name).report["blames"]
    assert (blame["pass_name"], blame["step"], blame["before"], blame["after"]) == (culprit, 1, right, wrong)


@pytest.mark.parametrize(
    ("passes", "culprit"),
    [
        ("--cse --mem2reg --canonicalize --mem2reg", "mem2reg"),  # leaving out either alone changes nothing
        ("--pass-pipeline='builtin.module(cse, llvm.func(mem2reg{region-simplify=false}), canonicalize)'", "mem2reg"),
        ("--cse | mlir-translate --mlir-to-llvmir | opt -S -O1", "O1"),
    ],
)
def test_the_culprit_among_other_passes(project, passes, culprit):
    project.write("a.mlir", f"// RUN: mlir-opt %s {passes}\n// ENDIFF: depends-on-byte-order: true\n{FIRST_HALF}")
    cell = programs(project.check("a.mlir", "--execute", *HERE))["first_half"]
    assert (cell["verdict"], cell["culprit"]) == ("wrong", culprit)


def test_a_pass_that_heeds_the_stated_byte_order_is_right(project):
    layout = 'dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<"dlti.endianness", "big">>'
    project.write("a.mlir", f"// RUN: mlir-opt %s --mem2reg\nmodule attributes {{{layout}}} {{{FIRST_HALF}}}")
    assert verdicts(project.check("a.mlir", "--execute", *HERE)) == {"first_half": "pass"}


@pytest.mark.parametrize(
    ("line", "verdict", "status"),
    [
        ("", "differs", 1),
        ("// ENDIFF: depends-on-byte-order: true", "pass", 0),
        ("// XFAIL: target=s390x{{.*}}", "known", 0),
        ("// REQUIRES: host-byteorder-little-endian", "skipped", 3),
    ],
)
def test_results_that_depend_on_byte_order(project, line, verdict, status):
    project.write("a.mlir", f"{PLAIN}{line}\n{FIRST_HALF}")
    run = project.check("a.mlir", "--execute")
    assert (verdicts(run), run.status) == ({"first_half": verdict}, status)


KINDS = """
func.func @writes(%a: f32, %x: memref<?xf32>, %y: memref<2x3xi16, strided<[8, 2], offset: 1>>, %at: index) {
  %one = arith.constant 1 : index
  %v = memref.load %y[%one, %at] : memref<2x3xi16, strided<[8, 2], offset: 1>>
  %f = arith.sitofp %v : i16 to f32
  %s = arith.addf %f, %a : f32
  memref.store %s, %x[%one] : memref<?xf32>
  return
}
func.func @returns(%a: vector<2x2xi16>, %b: i128, %c: complex<f64>) -> (vector<2x2xi16>, i128, complex<f64>) {
  return %a, %b, %c : vector<2x2xi16>, i128, complex<f64>
}
func.func @tensors(%a: tensor<2x4xf32>, %b: tensor<4x?xf32>, %c: tensor<2x?xf32>) -> tensor<2x?xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<2x4xf32>, tensor<4x?xf32>) outs(%c : tensor<2x?xf32>) -> tensor<2x?xf32>
  return %r : tensor<2x?xf32>
}
func.func @gathers(%a: memref<8xf64>, %i: i32) -> f64 {
  %at = arith.index_cast %i : i32 to index
  %r = memref.load %a[%at] : memref<8xf64>
  return %r : f64
}
func.func @shifts(%a: i32, %by: i32) -> i32 {
  %r = arith.shli %a, %by : i32
  return %r : i32
}
func.func @idle(%a: memref<4xi32>) { return }
func.func @views(%bytes: memref<8xi8>, %out: memref<i32>) {
  %zero = arith.constant 0 : index
  %words = memref.view %bytes[%zero][] : memref<8xi8> to memref<2xi32>
  %word = memref.load %words[%zero] : memref<2xi32>
  memref.store %word, %out[] : memref<i32>
  return
}
"""


@pytest.mark.parametrize(
    "target", ["s390x", "sparc", *(pytest.param(each, marks=pytest.mark.slow) for each in ("sparc64", "mips", "armeb"))]
)
def test_entry_functions_get_a_driver_and_seeded_arguments(project, target):
    project.write("a.mlir", PLAIN + KINDS)
    run = project.check("a.mlir", "--execute", *HERE, "--target", target)
    alike = dict.fromkeys(("writes", "returns", "tensors", "gathers", "shifts"), "pass")
    assert verdicts(run, target) == {**alike, "idle": "blind", "views": "differs"}
    cells = programs(run, target)
    assert (cells["writes"]["compared"], cells["returns"]["compared"]) == (3 + 6, 4 + 1 + 2)
    [finding] = cells["views"]["findings"]
    assert (finding["constant"], finding["kind"]) == ("argument 1 of @views", "byte-swap")


PRINTS = """
llvm.mlir.global internal constant @format("%s=%5d %.2f\\0A\\00")
llvm.mlir.global internal constant @name("n\\00")
llvm.func @printf(!llvm.ptr, ...) -> i32
func.func private @printMemrefI32(memref<*xi32>)
memref.global @table : memref<2x2xi32> = dense<[[1, 2], [3, 70000]]>
memref.global @lanes : memref<2xi16> = dense<[1, 2]>
func.func private @joined() -> i32 {
  %zero = arith.constant 0 : index
  %lanes = memref.get_global @lanes : memref<2xi16>
  %halves = vector.load %lanes[%zero] : memref<2xi16>, vector<2xi16>
  %word = llvm.bitcast %halves : vector<2xi16> to i32
  return %word : i32
}
func.func @alike() {
  %table = memref.get_global @table : memref<2x2xi32>
  %any = memref.cast %table : memref<2x2xi32> to memref<*xi32>
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  %reals = arith.constant dense<[1.5, 2.5]> : vector<2xf32>
  vector.print %reals : vector<2xf32>
  return
}
func.func @by_vector_print() {
  %word = call @joined() : () -> i32
  vector.print %word : i32
  return
}
func.func @by_printf() {
  %word = call @joined() : () -> i32
  %format = llvm.mlir.addressof @format : !llvm.ptr
  %name = llvm.mlir.addressof @name : !llvm.ptr
  %real = arith.constant 1.5 : f64
  llvm.call @printf(%format, %name, %word, %real) vararg(!llvm.func<i32 (ptr, ...)>)
    : (!llvm.ptr, !llvm.ptr, i32, f64) -> i32
  return
}
"""


def test_what_a_program_prints_is_compared_as_numbers(project):
    project.write("a.mlir", PLAIN + PRINTS)
    run = project.check("a.mlir", "--execute", *HERE)
    assert verdicts(run) == {"alike": "pass", "by_vector_print": "differs", "by_printf": "differs"}
    assert programs(run)["alike"]["compared"] == 6
    for entry in ("by_vector_print", "by_printf"):
        [finding] = programs(run)[entry]["findings"]
        assert (finding["expected"], finding["actual"]) == (str(0x20001), str(0x10002))


FUSES = """
func.func @rounds(%x: memref<64xf32>, %y: memref<64xf32>) {
  affine.for %i = 0 to 64 {
    %a = affine.load %x[%i] : memref<64xf32>
    %b = affine.load %y[%i] : memref<64xf32>
    %r = llvm.intr.fmuladd(%a, %b, %a) : (f32, f32, f32) -> f32
    affine.store %r, %y[%i] : memref<64xf32>
  }
  return
}
func.func @cancels(%a: f32, %b: f32) -> (f32, f32) {
  %product = arith.mulf %a, %b : f32
  %less = arith.negf %product : f32
  %rest = llvm.intr.fmuladd(%a, %b, %less) : (f32, f32, f32) -> f32
  return %rest, %product : f32, f32
}
func.func private @floorf(%a: f32) -> f32 {
  %r = math.floor %a : f32
  return %r : f32
}
func.func @floors(%a: f32) -> f32 {
  %less = arith.negf %a : f32
  %r = call @floorf(%less) : (f32) -> f32
  return %r : f32
}
func.func @overflows(%a: f32) -> i32 {
  %vast = arith.constant 1.0e20 : f32
  %product = arith.mulf %a, %vast : f32
  %r = arith.fptosi %product : f32 to i32
  return %r : i32
}
"""


def test_floats_get_a_tolerance_that_a_fixture_can_set(project):
    project.write("default.mlir", PLAIN + FUSES)
    run = project.check("default.mlir", "--execute", *HERE)
    assert verdicts(run) == {"rounds": "pass", "cancels": "pass", "floors": "pass", "overflows": "pass"}
    assert {entry for entry, cell in programs(run).items() if "as the test is written" in str(cell["unjudged"])} == {
        "cancels",
        "overflows",
    }
    assert "the tolerance of floats" in programs(run)["rounds"]["unjudged"][0]
    project.write("exact.mlir", f"{PLAIN}// ENDIFF: {{tolerance: 0, entry: rounds, execute: true}}\n{FUSES}")
    assert verdicts(project.check("exact.mlir", *HERE)) == {"rounds": "differs"}


def test_a_large_neighbour_does_not_widen_the_tolerance(project):
    masked = """llvm.func @masked() -> vector<4xf32> {
      %one = llvm.mlir.constant(1 : i32) : i32
      %word = llvm.mlir.constant(0x00070002 : i32) : i32
      %half = llvm.call @first_half(%word) : (i32) -> i16
      %score = llvm.sitofp %half : i16 to f32
      %mask = llvm.mlir.constant(dense<-1.0e9> : vector<4xf32>) : vector<4xf32>
      %row = llvm.insertelement %score, %mask[%one : i32] : vector<4xf32>
      llvm.return %row : vector<4xf32>
    }"""
    project.write("a.mlir", f"// RUN: mlir-opt %s --mem2reg\n{FIRST_HALF}{masked}")
    assert verdicts(project.check("a.mlir", "--execute", *HERE)) == {"masked": "wrong"}


CHOICES = """
llvm.func @unset(%a: i32) -> vector<4xi32> {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %unset = llvm.mlir.poison : vector<4xi32>
  %square = llvm.mul %a, %a : i32
  %lanes = llvm.insertelement %square, %unset[%zero : i32] : vector<4xi32>
  llvm.return %lanes : vector<4xi32>
}
llvm.func @wrong_lane(%a: i16) -> i16 {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %unset = llvm.mlir.poison : vector<2xi16>
  %lanes = llvm.insertelement %a, %unset[%zero : i32] : vector<2xi16>
  %word = llvm.bitcast %lanes : vector<2xi16> to i32
  %low = llvm.trunc %word : i32 to i16
  llvm.return %low : i16
}
func.func @nearly_equal(%x: memref<256xf32>) {
  %step = arith.constant 1.0e-5 : f32
  affine.for %i = 0 to 256 {
    %a = affine.load %x[%i] : memref<256xf32>
    %b = arith.addf %a, %step : f32
    %c = math.erf %a : f32
    %d = math.erf %b : f32
    %r = arith.subf %c, %d : f32
    affine.store %r, %x[%i] : memref<256xf32>
  }
  return
}
func.func @of_each_type(%a: f16, %b: f64, %c: vector<2xf32>, %d: f128) -> (i8, f64, vector<2xi16>, f128) {
  %vast = arith.constant dense<1.0e20> : vector<2xf32>
  %less = arith.negf %a : f16
  %twice = arith.addf %less, %less : f16
  %0 = arith.fptoui %twice : f16 to i8
  %1 = math.exp %b : f64
  %product = arith.mulf %c, %vast : vector<2xf32>
  %2 = arith.fptosi %product : vector<2xf32> to vector<2xi16>
  %3 = arith.mulf %d, %d : f128
  return %0, %1, %2, %3 : i8, f64, vector<2xi16>, f128
}
"""


@pytest.mark.slow
def test_results_that_follow_a_choice_of_the_target_are_excused(project):
    project.write("a.mlir", PLAIN + CHOICES)
    run = project.check("a.mlir", "--execute", *HERE, "--mlir", "23")
    excused = {entry for entry, cell in programs(run).items() if "as the test is written" in str(cell["unjudged"])}
    assert verdicts(run) == {**dict.fromkeys(excused, "pass"), "wrong_lane": "differs"}
    assert excused == {"unset", "nearly_equal", "of_each_type"}


@pytest.mark.slow
def test_a_fault_that_merely_goes_away_with_the_poison_is_an_alarm(project):
    """llc miscompiles this: https://github.com/llvm/llvm-project/issues/225436."""
    project.write(
        "a.mlir",
        PLAIN
        + """llvm.func @lane_of(%word: i64) -> i16 attributes {no_inline} {
          %zero = llvm.mlir.constant(0 : i32) : i32
          %lanes = llvm.bitcast %word : i64 to vector<4xi16>
          %lane = llvm.extractelement %lanes[%zero : i32] : vector<4xi16>
          llvm.return %lane : i16
        }
        llvm.func @first_lane(%value: i16) -> i16 {
          %zero = llvm.mlir.constant(0 : i32) : i32
          %unset = llvm.mlir.poison : vector<4xi16>
          %lanes = llvm.insertelement %value, %unset[%zero : i32] : vector<4xi16>
          %word = llvm.bitcast %lanes : vector<4xi16> to i64
          %back = llvm.call @lane_of(%word) : (i64) -> i16
          llvm.return %back : i16
        }""",
    )
    run = project.check("a.mlir", "--execute", *HERE, "--target", "aarch64_be", "--mlir", "23")
    assert (run.status, verdicts(run, "aarch64_be")) == (1, {"first_lane": "differs"})


def test_the_cpu_of_a_run_line_is_kept_or_the_cell_says_so(project):
    body = "define <4 x i32> @f(<4 x i32> %a) {\n  %r = mul <4 x i32> %a, %a\n  ret <4 x i32> %r\n}\n"
    project.write("a.ll", f"; RUN: llc -mtriple=s390x-linux-gnu -mcpu=z13 %s -o -\n{body}")
    run = project.check("a.ll", "--execute", *HERE)
    big, little = programs(run)["f"], programs(run, NATIVE)["f"]
    assert (big["verdict"], big["unjudged"]) == ("pass", [])
    assert "without the test's -mtriple=s390x-linux-gnu -mcpu=z13" in little["unjudged"][0]


NAN = """
memref.global @zero : memref<f32> = dense<0.0>
func.func @go() {
  %place = memref.get_global @zero : memref<f32>
  %zero = memref.load %place[] : memref<f32>
  %nan = arith.divf %zero, %zero : f32
  vector.print %nan : f32
  return
}
"""


@pytest.mark.slow
def test_a_runner_in_the_run_line_gets_the_tolerance_too(project):
    project.write("a.mlir", f"// RUN: mlir-opt %s {TO_LLVM} | {RUNNER}\n{NAN}")
    assert project.check("a.mlir").verdicts == ["differs"] * 2
    assert project.check("a.mlir", "--execute").verdicts == ["pass"] * 6


UNSTEADY = """
func.func private @getpid() -> i32
func.func private @rtclock() -> f64
memref.global @global : memref<i32> = dense<1>
func.func @process() -> i32 {
  %r = call @getpid() : () -> i32
  return %r : i32
}
func.func @clock() -> f64 {
  %start = call @rtclock() : () -> f64
  %end = call @rtclock() : () -> f64
  %r = arith.subf %end, %start : f64
  return %r : f64
}
func.func @unwritten() -> i32 {
  %m = memref.alloc() : memref<i32>
  %r = memref.load %m[] : memref<i32>
  return %r : i32
}
""" + "".join(
    f"""func.func @{name}() -> index {{
  %m = {making} : memref<i32>
  %r = memref.extract_aligned_pointer_as_index %m : memref<i32> -> index
  return %r : index
}}
"""
    for name, making in (
        ("stack", "memref.alloca()"),
        ("heap", "memref.alloc()"),
        ("data", "memref.get_global @global"),
    )
)


def test_a_program_that_is_not_repeatable_is_blind(project):
    project.write("a.mlir", PLAIN + UNSTEADY)
    cells = programs(project.check("a.mlir", "--execute", *HERE))
    assert set(cells) == {"process", "clock", "unwritten", "stack", "heap", "data"}
    assert {(cell["verdict"], "not repeatable" in cell["reason"]) for cell in cells.values()} == {("blind", True)}


def test_a_crash_on_one_target_is_a_failure(project):
    trap = """llvm.func @main() -> i16 {
      %word = llvm.mlir.constant(1 : i32) : i32
      %half = llvm.call @first_half(%word) : (i32) -> i16
      %is_little = llvm.trunc %half : i16 to i1
      llvm.cond_br %is_little, ^fine, ^trap
    ^trap:
      "llvm.intr.trap"() : () -> ()
      llvm.unreachable
    ^fine:
      llvm.return %half : i16
    }"""
    project.write("a.mlir", TRANSLATE + FIRST_HALF + trap)
    run = project.check("a.mlir", "--execute", *HERE)
    assert (run.status, verdicts(run), verdicts(run, NATIVE)) == (1, {"main": "failed"}, {"main": "blind"})


def matrix_product(options):
    weights = np.random.default_rng(1).standard_normal((24, 24)).astype("<f4").tobytes().hex()
    return f"""
// RUN: mlir-opt %s --allow-unregistered-dialect %{{krnl-model}} \\
// RUN:   --pass-pipeline='builtin.module(krnl-model-lower{{{options}}})'
func.func @layer(%x: memref<4x24xf32>, %y: memref<4x24xf32>) {{
  %w = "krnl.global"() {{name = "w", shape = [24, 24], value = dense<"0x{weights}"> : tensor<24x24xf32>}}
    : () -> memref<24x24xf32>
  linalg.matmul ins(%x, %w : memref<4x24xf32>, memref<24x24xf32>) outs(%y : memref<4x24xf32>)
  return
}}
"""


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        # A big-endian host copies the right bytes for SPARC, and so the wrong ones for x86-64.
        ("strategy=raw", {NATIVE: "differs", "s390x": "pass"}),
        ("strategy=little-endian-blobs target-order=%{target-order}", {NATIVE: "pass", "s390x": "pass"}),
        ("strategy=little-endian-blobs target-order=big", {NATIVE: "pass", "s390x": "pass"}),
    ],
)
def test_a_matrix_product_with_large_weights_on_sparc(project, options, expected):
    project.write("a.mlir", matrix_product(options))
    run = project.check("a.mlir", "--execute", "--target", "sparc")
    cells = {cell["hosts"][0]: cell for cell in run.cells if cell["entry"] and cell["target"] == "sparc"}
    assert {host: cell["verdict"] for host, cell in cells.items()} == expected
    assert run.status == ("raw" in options)
    assert [finding["count"] for finding in cells[NATIVE]["findings"]] == [4 * 24] * ("raw" in options)


def test_a_case_without_a_program_is_judged_as_without_the_option(project):
    project.write("none.mlir", GOOD)
    foreign = 'func.func @main() -> i32 {\n  %r = "my.op"() {v = 70000 : i32} : () -> i32\n  return %r : i32\n}\n'
    project.write("foreign.mlir", "// RUN: mlir-opt %s --allow-unregistered-dialect\n" + foreign)
    plain, run = project.check("."), project.check(".", "--execute")
    assert essence(plain.report).items() <= essence(run.report).items()
    assert {(cell["case"], cell["verdict"]) for cell in run.cells if cell["entry"]} == {("foreign.mlir", "skipped")}
    assert (plain.status, run.status) == (0, 3)


def test_an_entry_that_does_not_exist_is_bad_input(project):
    project.write("a.mlir", f"{PLAIN}// ENDIFF: entry: first_halve\n{FIRST_HALF}")
    run = project.check("a.mlir", "--execute", *HERE)
    assert run.status == 2
    assert "did you mean 'first_half'?" in run.out


def test_a_verdict_does_not_depend_on_the_selection(project):
    project.write("a.mlir", PLAIN + FIRST_HALF)
    whole = project.check("a.mlir", "--execute")
    name = programs(whole, NATIVE)["first_half"]["id"].partition("::")[2]
    alone = project.check("a.mlir", "--execute", "--target", NATIVE, "--cell", name, "--no-cache")
    assert alone.verdicts == ["differs"]
    assert essence(alone.report).items() <= essence(whole.report).items()


def test_the_gate_forgives_an_old_fault_and_not_a_new_one(project):
    project.write("endiff.yaml", f"fixtures: [test]\nhosts: [{NATIVE}]\n")
    project.write("test/old.mlir", "// RUN: mlir-opt %s --mem2reg\n" + FIRST_HALF)
    project.write("test/new.mlir", f"// RUN: mlir-opt %s --cse\n// ENDIFF: depends-on-byte-order: true\n{FIRST_HALF}")
    project.commit()
    project.write("endiff.yaml", f"fixtures: [test]\nhosts: [{NATIVE}]\nexecute: true\n")
    assert project.run("gate", "--base", "HEAD").status == 0
    project.write("test/new.mlir", (project.folder / "test/new.mlir").read_text().replace("--cse", "--cse --mem2reg"))
    run = project.run("gate", "--base", "HEAD")
    changes = {cell["case"]: (cell["verdict"], cell["change"]) for cell in run.cells if cell["culprit"]}
    assert (run.status, changes) == (1, {"test/old.mlir": ("known", "remains"), "test/new.mlir": ("wrong", "new")})


@pytest.mark.slow
def test_a_change_that_stops_executing_loses_coverage(project):
    project.write("endiff.yaml", "fixtures: [test]\nexecute: true\n")
    project.write("test/a.mlir", PLAIN + FUSES)
    project.commit()
    project.write("endiff.yaml", "fixtures: [test]\n")
    run = project.run("gate", "--base", "HEAD")
    assert (run.status, [cell["change"] for cell in run.cells if "-execute" in cell["id"]]) == (1, ["lost"] * 16)


def test_the_plugin_and_the_api(project, pytester, monkeypatch):
    monkeypatch.setenv("ENDIFF_CACHE", str(CACHE))
    path = project.write("a.mlir", "// RUN: mlir-opt %s --mem2reg\n" + FIRST_HALF)
    result = pytester.runpytest_subprocess("--endiff", "--endiff-execute", "--endiff-host", NATIVE, path)
    assert result.parseoutcomes()["failed"] == 1
    result.stdout.fnmatch_lines(["*the program without --mem2reg*"])
    with open_endiff(Options(execute=True, hosts=(NATIVE,))) as endiff:
        assert [cell.culprit for cell in endiff.check(path).cells if cell.verdict == "wrong"] == ["mem2reg"]


def test_an_entry_for_the_whole_file_says_nothing_of_its_program(project):
    project.write("a.mlir", TRANSLATE + FIRST_HALF)
    project.write("endiff.yaml", "execute: true\n")
    project.write(
        "known-bugs.yaml", "version: 1\nbugs:\n- {case: a.mlir, hosts: [big], mlir: [19], verdict: failed, reason: r}\n"
    )
    run = project.check("a.mlir", "--host", "s390x")
    assert {(cell["verdict"], cell["note"]) for cell in run.cells if cell["entry"]} == {("pass", ""), ("differs", "")}


@pytest.mark.slow
def test_a_reduced_program_fails_by_itself(project):
    project.write(
        "a.mlir",
        "// RUN: mlir-opt %s --cse --mem2reg --canonicalize\n" + FIRST_HALF + KINDS.split("func.func @idle")[0],
    )
    assert project.run("blame", "a.mlir", "--execute").report["blames"][0]["pass_name"] == "mem2reg"
    assert run_endiff("reduce", "a.mlir", "--execute", "-o", "small.mlir", cwd=project.folder).returncode == 0
    text = (project.folder / "small.mlir").read_text()
    assert "--cse" not in text and "@writes" not in text
    assert verdicts(project.check("small.mlir", *HERE)) == {"first_half": "wrong"}
