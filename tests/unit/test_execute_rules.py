"""The rules of `--execute`, on made-up programs and records."""

from dataclasses import replace
from pathlib import Path

import pytest
from endiff.cases.files import read_cases
from endiff.cases.reading import Reader
from endiff.cases.shell import Unsupported
from endiff.cases.steps import make_step
from endiff.config.project import Config
from endiff.execute import edits, judging
from endiff.execute.buffers import Extents, buffer_type, extents_of
from endiff.execute.choices import Choices, Fill, with_choices
from endiff.execute.driver import Integers, driver_for
from endiff.execute.entries import with_programs
from endiff.execute.functions import functions_in
from endiff.execute.judging import Culprit, ProgramEvidence, ProgramRun
from endiff.execute.leeway import measure_leeway
from endiff.execute.lowering import PassPlace
from endiff.execute.machines import choose_machine
from endiff.execute.origin import Entry
from endiff.execute.records import Holds, Slice, read_record
from endiff.judge.tolerance import round_like, without_rounding
from endiff.judge.verdicts import decide
from endiff.plan.cells import plan
from endiff.platforms import TARGETS
from endiff.values.elements import element
from endiff.values.value import Value
from evidence import BLANK


def floats(kind, *numbers):
    """Whole numbers are bit patterns."""
    size = element(kind).size
    patterns = (each if isinstance(each, int) else element(kind).format.from_double(each) for each in numbers)
    return Value(element(kind), len(numbers), b"".join(each.to_bytes(size, "little") for each in patterns))


@pytest.mark.parametrize(
    ("kind", "expected", "actual", "tolerance", "alike"),
    [
        ("f32", [1.0], [1.00005], None, True),
        ("f32", [1.0], [1.0003], None, False),
        ("f32", [1.0], [1.0003], 1e-3, True),
        ("f32", [1.0], [0x3F800001], 0, False),
        ("f32", [0.0], [0x80000000], 0, False),
        ("f32", [1e-9], [0.0], None, False),
        ("f32", [5.0, 6.0, 1e-6], [5.0, 6.0, 2e-6], None, False),
        ("f32", [-1e9, 7.0, -1e9], [-1e9, 2.0, -1e9], None, False),
        ("f32", [1e9, 1e-3, 2e-3], [1e9, 0.0, 2e-3], None, False),
        ("f32", [0x7FC00000], [0xFFC00001], None, True),
        ("f32", [0x7FC00000, 0xFFC00000], [0xFFC00000, 0x7FC00000], None, True),
        ("f32", [0x7FC00000], [1.0], 0.9, False),
        ("f32", [0x7F800000], [3e38], 0.9, False),
        ("f16", [1.0], [1.002], None, True),
        ("bf16", [1.0], [1.01], None, True),
        ("bf16", [1.0], [1.1], None, False),
        ("f64", [0.1], [0.1 + 1e-12], None, True),
        ("f64", [0.1], [0.1 + 1e-8], None, False),
        ("f64", [100000.0], [100001.0], None, False),
        ("f64", [100000.5], [100001.5], None, False),
        ("f128", [0.1], [0.1 + 1e-12], None, True),
        # No tolerance covers a swap.
        ("f32", [0x3F80813F], [0x3F81803F], 0.5, False),
        ("f32", [0x3F80813F], [0x3F81803E], 0.5, True),
        ("f32", [0x7FC0FF7F], [0x7FFFC07F], None, False),
        ("f64", [0x3FF000003FF00001], [0x3FF000013FF00000], 0.5, False),
        ("f32", [1.0, 1.00001], [1.00001, 1.0], None, False),
    ],
)
def test_the_tolerance(kind, expected, actual, tolerance, alike):
    expected, actual = floats(kind, *expected), floats(kind, *actual)
    assert (without_rounding(expected, actual, tolerance) == expected) == alike


@pytest.mark.parametrize(
    ("model", "line", "tolerance", "alike"),
    [
        ("( 1, -nan )", "( 1.00001, nan )", None, True),
        ("100000", "100001", None, False),
        ("0x1e100000", "0x1e100001", None, False),
        ("1.5", "1.501", None, False),
        ("1.5", "1.501", 1e-3, True),
        ("1.00394", "1.01172", 0.5, False),
        ("nan", "1", None, False),
    ],
)
def test_the_tolerance_in_what_a_runner_prints(model, line, tolerance, alike):
    assert round_like([model], [line, "more"], tolerance) == [model if alike else line, "more"]


I32 = element("i32")
SLICES = (Slice("a", I32, Holds.INPUT), Slice("the result", I32), Slice("a", I32), Slice("shape", I32, Holds.SHAPE))


def run(target, result=(), before=(), after=(), printed=b"", shape=(), host="x86_64"):
    parts = (before, result, after, shape)
    output = printed + b"".join(
        b"\x1d%016x%s\x1d" % (at, b"".join(b"%016x" % each for each in part)) for at, part in enumerate(parts)
    )
    return ProgramRun((host,), target, read_record(output, SLICES), steps=("mlir-opt", "run"), digest=output.hex())


def cell(native, own, **more):
    evidence = replace(ProgramEvidence(Entry("f"), None, native, own, peer=native), **more)
    items = list(judging.items(evidence))
    return decide(BLANK, items, [item.finding for item in items if item.finding])


@pytest.mark.parametrize(
    ("little", "big", "verdict"),
    [
        ({"result": [7]}, {"result": [7]}, "pass"),
        ({"result": [7]}, {"result": [8]}, "differs"),
        ({"result": [7]}, {"result": [7, 7]}, "differs"),
        ({"result": [0]}, {"result": [0]}, "blind"),
        ({"shape": [7]}, {"shape": [7]}, "blind"),
        ({"before": [7], "after": [7]}, {"before": [7], "after": [7]}, "blind"),
        ({"before": [7], "after": [9]}, {"before": [7], "after": [9]}, "pass"),
        ({"before": [7], "after": [7]}, {"before": [7], "after": [9]}, "differs"),
        ({"printed": b"ok"}, {"printed": b"ok"}, "blind"),
        ({"result": [7], "printed": b"ok"}, {"result": [7], "printed": b"bad"}, "differs"),
        ({"printed": b"\x1el%016x" % 7}, {"printed": b"\x1el%016x" % 7}, "pass"),
        ({"result": [7], "printed": b"\x1el%016x" % 7}, {"result": [7]}, "differs"),
    ],
)
def test_between_targets(little, big, verdict):
    assert cell(run("x86_64", **little), run("s390x", **big)).verdict == verdict


def test_what_keeps_a_program_from_being_compared():
    native, other = run("x86_64", [7]), run("s390x", [8])
    assert cell(native, other, is_repeatable=False).verdict == "blind"
    assert cell(native, replace(other, record=None, ending="SIGSEGV")).failure.status == "SIGSEGV"
    assert cell(native, replace(other, record=None, obstacle="no link")).verdict == "skipped"
    assert cell(replace(native, record=None, ending="SIGSEGV"), other).verdict == "skipped"
    assert cell(native, native, peer=None).verdict == "blind"
    assert cell(native, replace(native, record=replace(native.record, status=3))).verdict == "differs"


def test_a_culprit_counts_against_the_cells_that_have_its_results():
    native, changed = run("x86_64", [7]), run("s390x", [8])
    culprit = Culprit(PassPlace(1, 0, "--fold"), changed, run("s390x", [9]))
    wrong = cell(native, run("s390x", [8], host="s390x"), culprit=culprit)
    assert (wrong.verdict, wrong.failure.step, wrong.findings[0].expected) == ("wrong", 1, "9")
    assert cell(native, run("s390x", [6], host="s390x"), culprit=culprit).verdict == "differs"
    assert cell(native, native, peer=changed, culprit=culprit).verdict == "pass"


@pytest.mark.parametrize(
    ("moved", "is_bounded", "actual", "verdict"),
    [
        ([7, 9], False, [7, 70000], "pass"),
        ([7, 9], False, [6, 70000], "differs"),
        ([7, 8], False, [7, 70000], "differs"),
        ([7, 9], True, [7, 10], "pass"),
        ([7, 9], True, [7, 70000], "differs"),
    ],
)
def test_only_the_elements_that_were_shown_to_move_are_excused(moved, is_bounded, actual, verdict):
    native = run("x86_64", [7, 8])
    leeway = measure_leeway(native.record, [run("x86_64", moved).record], is_bounded)
    found = cell(native, run("s390x", actual), leeway=leeway)
    assert (found.verdict, bool(found.unjudged)) == (verdict, verdict == "pass")


@pytest.mark.parametrize(
    ("line", "filled"),
    [
        ("%1 = insertelement <2 x i16> poison, i16 %0, i32 0", "<2 x i16> <i16 23130, i16 23130>, i16 %0"),
        ("%1 = add nsw i8 %0, undef", "i8 %0, 90"),
        ("%1 = phi i8 [ poison, %2 ], [ %0, %3 ]", "[ 90, %2 ]"),
        ("store { ptr, [1 x i1] } undef, ptr %0", "{ptr zeroinitializer, [1 x i1] [i1 0]}, ptr %0"),
        (
            "%1 = shufflevector <2 x i8> %0, <2 x i8> undef, <2 x i32> <i32 0, i32 poison>",
            "i8 90>, <2 x i32> <i32 0, i32 1>",
        ),
        ("store %named undef, ptr %0", "%named zeroinitializer"),
        ('@text = constant [7 x i8] c"a undef"', 'c"a undef"'),
    ],
)
def test_an_undefined_value_is_filled_as_its_type_asks(line, filled):
    assert filled in with_choices(f"  {line}\n", Choices(Fill.MIXED))


@pytest.mark.parametrize(
    ("line", "module", "kept", "lost"),
    [
        ("llc -mtriple=s390x-linux-gnu -mcpu z13 -mattr=+a -mattr=-b", "", "-mcpu=z13 -mattr=+a,-b", ""),
        ("llc -march=systemz -mcpu=native", "", "", "-mcpu=native"),
        ("llc -mtriple=s390x-ibm-zos -mattr=+soft-float", "", "", "-mtriple=s390x-ibm-zos -mattr=+soft-float"),
        ("llc -mcpu=z13", 'target triple = "armeb"', "", "-mcpu=z13 -mtriple=armeb"),
        ("mlir-runner --march=aarch64 --mattr=+sve", "", "", "-march=aarch64 -mattr=+sve"),
        ("llc -mtriple=%{target-triple}", "", "", ""),
    ],
)
def test_what_is_kept_of_the_machine_that_a_test_names(line, module, kept, lost):
    machine = choose_machine([make_step(*line.split())], module, TARGETS["s390x"], has_own_cpu=False)
    assert (" ".join(machine.flags), " ".join(machine.lost)) == (kept, lost)


def test_signatures_as_sources_spell_them():
    source = """// CHECK: func.func @in_a_comment() {
    !row = memref<4xf32, strided<[2], offset: ?>>
    func.func private @declared(i32) -> i32 attributes {llvm.emit_c_interface}
    func.func @f(%a: !row {my.map = affine_map<(i) -> (i)>},
                 %b: vector<2xi8> loc("a,b")) -> (i32 {my.x}, f32) attributes {my.s = "}"} { call @g() }
    "func.func"() <{function_type = (i16) -> memref<2xi8>, sym_name = "g"}> ({ "func.return"() }) : () -> ()
    llvm.func internal @h() { llvm.return }
    "llvm.func"() <{function_type = !llvm.func<i16 (i32)>, sym_name = "a b"}> ({ "llvm.return"() }) : () -> ()
    func.func @"c d"() { llvm.call @"a b"() }"""
    assert [(f.name, f.line, f.is_public, f.callees, f.arguments, f.results) for f in functions_in(source, False)] == [
        ("f", 4, True, {"g"}, ("memref<4xf32, strided<[2], offset: ?>>", "vector<2xi8>"), ("i32", "f32")),
        ("g", 6, True, set(), ("i16",), ("memref<2xi8>",)),
        ("h", 7, False, set(), (), ()),
        ("a b", 8, True, set(), None, ()),
        ("c d", 9, True, {"a b"}, (), ()),
    ]


def function(name, arguments="", body=""):
    return f"func.func @{name}({arguments}) -> i32 {{ {body} return }}\n"


@pytest.mark.parametrize(
    ("head", "body", "endings"),
    [
        ("RUN: mlir-opt %s", function("f") + function("main"), ["execute", "execute-f"]),
        ("RUN: mlir-opt %s", function("f") + function("main", body="call @f()"), ["execute"]),
        (
            "RUN: mlir-opt %s",
            function("f", body="call @g()") + function("g") + function("h"),
            ["execute-f", "execute-h"],
        ),
        (
            "RUN: mlir-opt %s",
            function("f", "%p: !llvm.ptr") + function("g", "%m: memref<*xf32>"),
            ["execute-f: argument of the type !llvm.ptr", "execute-g: memref<*xf32>"],
        ),
        (
            "RUN: mlir-opt %s",
            function("f", "%p: !llvm.ptr", "call @g()") + function("g"),
            ["execute-g", "execute-f: ptr"],
        ),
        ("RUN: mlir-opt %s", function("f", body="call @g()") + function("g", body="call @f()"), ["execute-f"]),
        ("RUN: mlir-opt %s", function("f").replace("@", "private @"), ["execute-f: private"]),
        ("RUN: mlir-opt %s -split-input-file", "// -----\n// expected-error {{no}}\n" + function("f"), ["execute-f"]),
        (
            "RUN: mlir-opt %s -split-input-file -verify-diagnostics",
            "// expected-error {{no}}\n" + function("f") + "// -----\n// no expected-error\n" + function("f"),
            ["execute-f", "execute-f-2: expects an error"],
        ),
        ("RUN: mlir-translate --mlir-to-cpp %s", function("f"), ["execute-f: neither MLIR nor LLVM IR"]),
        ("RUN: mlir-opt %s", "func.func @f(%a: i32) { return }", ["execute-f: returns nothing"]),
        ("RUN: mlir-opt %s | mlir-runner -e g", function("main") + function("g"), ["execute-g"]),
        ("RUN: mlir-runner %s --entry-point=g", function("main") + function("g"), ["execute-g"]),
        ("RUN: mlir-opt %s\n// ENDIFF: entry: ['@g', f]", function("f") + function("g"), ["execute-f", "execute-g"]),
        (
            "RUN: mlir-opt %s --split-input-file",
            function("f") + "// -----\n" + function("f"),
            ["execute-f", "execute-f-2"],
        ),
        ("RUN: not mlir-opt %s", function("main"), ["execute: to fail"]),
        ("RUN: mlir-opt %s\n// ENDIFF: execute: false", function("main"), ["execute: `execute: false`"]),
        ("no RUN line", function("main"), ["execute"]),
    ],
)
def test_which_functions_run(tmp_path, head, body, endings):
    cases = cases_of(tmp_path, f"// {head}\n{body}")
    found = with_programs(cases, True)
    programs = [case for case in found if case.origin.mode]
    for case, ending in zip(programs, endings, strict=True):
        name, _, reason = ending.partition(": ")
        assert case.pipeline.endswith(f"-{name}") and reason in case.skip and bool(reason) == bool(case.skip)
    assert [case.pipeline for case in found if not case.origin.mode] == [case.pipeline for case in cases]
    assert with_programs(cases, False) == cases


def cases_of(folder: Path, text):
    (folder / "a.mlir").write_text(text)
    return read_cases(folder / "a.mlir", Reader.of(Config(), None, folder))


@pytest.mark.parametrize(
    ("directive", "selected", "targets"),
    [
        ("", (), ["x86_64", "s390x"]),
        ("", ("sparc", "x86_64"), ["x86_64", "sparc"]),
        ("// ENDIFF: targets: [mips]", (), ["x86_64", "mips"]),
    ],
)
def test_the_targets_of_a_program(tmp_path, directive, selected, targets):
    cases = with_programs(cases_of(tmp_path, f"// RUN: mlir-opt %s\n{directive}\n{function('main')}"), True)
    assert [cell.target for cell in plan(cases[1:], ["x86_64"], ["x86_64", "s390x"], selected)] == targets


@pytest.mark.parametrize(
    ("spelling", "extents"),
    [
        ("memref<2x?x3xf32>", Extents(0, (2, 5, 3), (15, 3, 1))),
        ("tensor<f32>", Extents(0, (), ())),
        ("memref<2x3xvector<4xi8>, strided<[?, 2], offset: 7>, 1>", Extents(7, (2, 3), (6, 2))),
    ],
)
def test_how_an_argument_is_laid_out(spelling, extents):
    assert extents_of(buffer_type(spelling), 5) == extents


@pytest.mark.parametrize(
    "spelling", ["memref<2xf32, affine_map<(i) -> (2 * i)>>", "memref<4096x4096xf32>", "tensor<2x!a.b>"]
)
def test_an_argument_that_cannot_be_made_up(spelling):
    with pytest.raises(Unsupported):
        extents_of(buffer_type(spelling), 5)


ROW = "ptr %0, ptr %1, i64 %2, i64 %3, i64 %4"


@pytest.mark.parametrize(
    ("heading", "labels"),
    [
        (
            f"{{ ptr, ptr, i64, [1 x i64], [1 x i64] }} @f({ROW})",
            ["the shape of the result", "the result", "the argument"],
        ),
        ("noundef ptr @f(ptr noalias %0)", ["the result", "the argument"]),
        (f"void @f({ROW}, {ROW})", ["the argument", "the result"]),
        (f"void @f({ROW})", ["the argument"]),
    ],
)
def test_the_driver_follows_the_lowered_signature(heading, labels):
    entry = Entry("f", 1, ("memref<4xi32>",), ("memref<4xi32>",))
    driver = driver_for(edits.linkable(f"define {heading} {{\n}}\n", "f"), entry, Integers.ALL)
    assert [each.label for each in driver.slices if each.holds is not Holds.INPUT] == [
        f"{each} of @f" for each in labels
    ]


@pytest.mark.parametrize("heading", ["i32 @f(ptr %0)", "ptr @f()", "i32 @g()", "x86_fp80 @f()"])
def test_a_signature_that_gets_no_driver(heading):
    with pytest.raises(Unsupported):
        driver_for(edits.linkable(f"define {heading} {{\n}}\n", "f"), Entry("f"), Integers.ALL)


def test_only_what_the_entry_reaches_is_compiled():
    bodies = {"f": "call @g()", "g": "", "listed": "", "other": "call @f()"}
    module = "@table = global ptr @listed\n" + "".join(
        f"define void @{name}() {{\n  {body}\n}}\n" for name, body in bodies.items()
    )
    assert [each.name for each in functions_in(edits.drop_unreached_functions(module, "f"), True)] == [
        "f",
        "g",
        "listed",
    ]


@pytest.mark.parametrize(
    ("text", "for_big"),
    [
        ('llvm.data_layout = "e-m:e"', 'llvm.data_layout = "E-m:e"'),
        ('llvm.data_layout = "e"', 'llvm.data_layout = "E"'),
        ('target datalayout = "p:32:32"', 'target datalayout = "E-p:32:32"'),
        ('"dlti.endianness" = "little"', '"dlti.endianness" = "big"'),
    ],
)
def test_a_stated_byte_order_becomes_the_targets(text, for_big):
    assert edits.for_order(text, "big") == for_big
