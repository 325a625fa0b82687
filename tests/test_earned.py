"""A pass is earned: faults that a judge could drop, on the real tools. Each kind has two inputs."""

import json
import os
import subprocess
import sys

import pytest
from endiff.api import open_endiff
from endiff.config.tools import ToolSettings
from endiff.options import Options
from endiff.toolchains.toolbox import open_toolbox
from projects import GOOD, NATIVE, SWAPPED, TOP, printed

TRANSLATE = "mlir-translate --mlir-to-llvmir"
HEX = "--mlir-print-elementsattrs-with-hex-if-larger"
ODD = 'dense<"0x0302010700002C0100">'  # [66051, 7, 300] of i24, which s390x reads as [66051, 0, 0]
BLOB = '{-# dialect_resources: {builtin: {b: "0x040000000700000070110100"}} #-}'
RIGHT = "memref.global constant @ok : memref<2xi32> = dense<[7, 300]>"
PAIR = "tensor<2xi24>"


def fixture(*lines):
    return "\n".join(lines) + "\n"


def extracting(element, flags):
    return fixture(
        f"// RUN: mlir-opt %s --canonicalize {flags}",
        "func.func @element() -> i24 {",
        f"  %all = arith.constant {ODD} : tensor<3xi24>",
        f"  %at = arith.constant {element} : index",
        "  %one = tensor.extract %all[%at] : tensor<3xi24>",
        "  return %one : i24",
        "}",
    )


def folding(operation, hex):
    """s390x reads %b as zeros, and so seems to have kept %a."""
    return fixture(
        "// RUN: mlir-opt %s --canonicalize",
        f"func.func @f() -> ({PAIR}, {PAIR}) {{",
        f'  %b = arith.constant dense<"{hex}"> : {PAIR}',
        f"  %a = arith.constant dense<[300, 400]> : {PAIR}",
        f"  %t = arith.addi %b, %b : {PAIR}",
        f"  %s = arith.{operation} %a, %b : {PAIR}",
        f"  return %t, %s : {PAIR}, {PAIR}",
        "}",
    )


def in_initializer(run, tag):
    record = f"!llvm.struct<({tag}, array<2 x i32>)>"
    return fixture(
        f"// RUN: {run}",
        f"llvm.mlir.global constant @record() : {record} {{",
        f"  %empty = llvm.mlir.undef : {record}",
        f"  %tag = llvm.mlir.constant(258 : {tag}) : {tag}",
        "  %table = llvm.mlir.constant(dense_resource<b> : tensor<2xi32>) : !llvm.array<2 x i32>",
        f"  %0 = llvm.insertvalue %tag, %empty[0] : {record}",
        f"  %1 = llvm.insertvalue %table, %0[1] : {record}",
        f"  llvm.return %1 : {record}",
        "}",
        BLOB,
    )


def loading(type, run):
    """Plain `bpf` takes the order of the host that the tool runs on."""
    return fixture(
        f"// RUN: {TRANSLATE} %s | {run}",
        "llvm.mlir.global constant @table(dense<[16909060, 70000]> : tensor<2xi32>) : !llvm.array<2 x i32>",
        f"llvm.func @part() -> {type} {{",
        "  %p = llvm.mlir.addressof @table : !llvm.ptr",
        f"  %v = llvm.load %p : !llvm.ptr -> {type}",
        f"  llvm.return %v : {type}",
        "}",
    )


def nan(type):
    return fixture(
        "// RUN: mlir-opt %s --canonicalize",
        f"func.func @f() -> {type} {{",
        f"  %m = arith.constant -1.5 : {type}",
        f"  %h = arith.constant 0.5 : {type}",
        f"  %a = math.powf %m, %h : {type}",
        f"  return %a : {type}",
        "}",
    )


def overrun(comment):
    return fixture(
        "// RUN: mlir-opt %s", f'module attributes {{c.v = dense<"0x02010000"> : tensor<64xi32>}} {{}} {comment}'
    )


def attribute(value, *directives):
    return fixture(*directives, f"module attributes {{c.v = {value}}} {{}}")


WRONG_AT_1 = ("pass", "wrong at 1")
CASES = {
    "undone by the next step": (
        WRONG_AT_1,
        attribute("dense<[1, 0]> : tensor<2xi128>", f"// RUN: mlir-opt %s {HEX}=0 -o %t", "// RUN: mlir-opt %t"),
        attribute("dense<[1.5, 2.5]> : tensor<2xf128>", f"// RUN: mlir-opt %s {HEX}=0 | mlir-opt | mlir-opt --cse"),
    ),
    "dropped by the next step": (
        WRONG_AT_1,
        fixture(
            "// RUN: mlir-opt %s -o %t",
            "// RUN: mlir-opt %t --symbol-dce",
            f'memref.global "private" constant @w : memref<3xi24> = {ODD}',
            RIGHT,
        ),
        fixture(
            "// RUN: mlir-opt %s | mlir-opt --canonicalize",
            f"func.func @f() {{ %dead = arith.constant {ODD} : tensor<3xi24>  return }}",
            RIGHT,
        ),
    ),
    "a faulty host cannot vouch": (
        ("differs at 1", "differs at 1"),
        folding("addi", "0x000000040506"),
        folding("subi", "0x000000070809"),
    ),
    "noise excuses no value": (
        ("differs at 1", "differs at 1"),
        extracting(1, "--mlir-timing"),
        extracting(2, "--mlir-timing --mlir-timing-display=list 2>&1 | FileCheck %s"),
    ),
    "noise alone is no fault": (
        ("pass", "pass"),
        printed(300).replace("%s", "%s --cse --canonicalize --mlir-timing --mlir-timing-display=list"),
        printed(300).replace("%s", "%s --cse --mlir-timing --mlir-output-format=json"),
    ),
    "a blob that a pass drops is unread": (
        ("blind", "blind"),
        fixture(
            "// RUN: mlir-opt %s --symbol-dce",
            "// ENDIFF: expect: {ok: [7, 300]}",
            'memref.global "private" constant @w : memref<2xi32> = dense_resource<b>',
            RIGHT,
            BLOB,
        ),
        fixture(
            "// RUN: mlir-opt %s --canonicalize",
            "func.func @f() -> tensor<2xi32> {",
            "  %dead = arith.constant dense_resource<b> : tensor<2xi32>",
            "  %live = arith.constant dense<[70000, 7]> : tensor<2xi32>",
            "  return %live : tensor<2xi32>",
            "}",
            BLOB,
        ),
    ),
    "a crash is never a skip": (
        ("pass", "failed at 1"),
        overrun("\n// Add f8E3M4 with MLIR 20."),
        overrun("// not f4E2M1FN"),
    ),
    "opt and llc are the host's own": (
        ("differs at 2", "differs at 2"),
        loading("i16", "opt -mtriple=bpf -passes=instcombine -S"),
        loading("i32", "llc -mtriple=bpf -filetype=obj -o %t.o"),
    ),
    "llc with no triple is asked for different things": (
        ("pass", "pass"),
        loading("i16", "llc"),
        loading("i16", "llc -filetype=obj -o %t.o"),
    ),
    "XFAIL for every host forgives no difference": (
        WRONG_AT_1,
        attribute(f"{ODD} : tensor<3xi24>", "// XFAIL: *", "// RUN: mlir-opt %s"),
        f"// XFAIL: system-linux\n{SWAPPED}",
    ),
    "XFAIL for one host forgives its fault": (
        ("pass", "known at 1"),
        attribute(f"{ODD} : tensor<3xi24>", "// XFAIL: target=s390x{{.*}}", "// RUN: mlir-opt %s"),
        attribute(f"{ODD} : tensor<3xi24>", "// XFAIL: host-byteorder-big-endian", "// RUN: mlir-opt %s --cse"),
    ),
    "XFAIL for one host forgives a disagreement, and passes neither host": (
        ("known at 1", "known at 1"),
        "// XFAIL: host-byteorder-little-endian\n" + extracting(1, "") + RIGHT,
        "// XFAIL: host-byteorder-big-endian\n" + extracting(1, "") + RIGHT,
    ),
    "a blob in an initializer is followed by its bytes": (
        ("pass", "wrong at 2"),
        in_initializer(f"mlir-opt %s --canonicalize | {TRANSLATE}", "i16"),
        in_initializer(f"mlir-opt %s | {TRANSLATE}", "i64"),
    ),
    "bytecode that no step reads is printed": (
        WRONG_AT_1,
        attribute(f"{ODD} : tensor<3xi24>", "// RUN: mlir-opt %s --emit-bytecode -o %t"),
        attribute(f"{ODD} : tensor<3xi24>", "// RUN: mlir-opt %s --emit-bytecode | FileCheck %s"),
    ),
}


def endings(cells):
    return tuple(f"{cell.verdict} at {cell.failure.step}" if cell.failure else str(cell.verdict) for cell in cells)


@pytest.mark.parametrize("which", [1, 2])
@pytest.mark.parametrize("kind", CASES)
def test_each_kind(api, kind, which):
    assert endings(api.check(CASES[kind][which]).cells) == CASES[kind][0]


def test_a_wrong_value_is_one_finding_however_many_steps_hand_it_on(api):
    cell = api.check(attribute(f"{ODD} : tensor<3xi24>", "// RUN: mlir-opt %s | mlir-opt | mlir-opt --cse")).cells[1]
    assert ([(each.constant, each.step) for each in cell.findings], cell.compared) == ([("c.v", 1)], 3)


def test_noise_leaves_the_value_to_be_shown(api):
    [finding] = api.check(extracting(1, "--mlir-timing")).cells[1].findings
    assert (finding.expected, finding.actual) == ("7", "0")


@pytest.mark.parametrize("type", ["f64", "f32"])
def test_the_sign_of_a_nan_is_not_byte_order(api, type):
    cell = api.check(nan(type)).cells[1]
    assert (cell.verdict, cell.findings[0].kind) == ("differs", "nan-sign")
    assert "not byte order" in cell.findings[0].cause


@pytest.mark.parametrize("marker", ["REQUIRES: host-byteorder-little-endian", "UNSUPPORTED: target=s390x{{.*}}"])
def test_a_run_with_no_big_endian_cell_has_judged_nothing(api, marker):
    report = api.check(f"// {marker}\n{SWAPPED}")
    assert (endings(report.cells), report.exit_status) == (("pass", "skipped"), 3)


@pytest.fixture(scope="module")
def for_sparc():
    with open_endiff(Options(targets=("sparc",))) as opened:
        yield opened


@pytest.mark.parametrize("order", [1, -1])
def test_each_part_of_a_split_file_is_compiled(for_sparc, order):
    parts = [SWAPPED.partition("\n")[2], "llvm.mlir.global constant @v(300 : i32) : i32\n"][::order]
    cells = for_sparc.check(f"// RUN: {TRANSLATE} --split-input-file %s\n" + "// -----\n".join(parts)).cells
    assert endings(cells) == WRONG_AT_1
    assert (cells[0].target_applies, cells[0].steps[-1].split()[0], cells[0].compared) == (True, "llc", 3)


@pytest.mark.parametrize(
    "text", ["@w = constant [2 x float] [float 1.5, float -2.25]\n", "@w = constant i32 70000\n@v = global i16 258\n"]
)
def test_llvm_ir_with_no_layout_passes_for_a_target(for_sparc, project, text):
    assert set(endings(for_sparc.check(project.write("a.ll", text)).cells)) == {"pass"}


@pytest.mark.parametrize(
    "text",
    [
        GOOD + "llvm.mlir.global available_externally constant @a(70000 : i32) : i32\n",
        GOOD + 'llvm.mlir.global constant @"\\01raw"(70000 : i32) : i32\n',
    ],
)
def test_a_global_with_no_symbol_of_its_name_is_no_error(for_sparc, text):
    assert endings(for_sparc.check(text).cells) == ("pass", "pass")


@pytest.mark.parametrize("name", ["ctors", "dtors"])
def test_llvms_own_globals_are_no_error(api, project, name):
    entry = "{ i32, ptr, ptr }"
    text = fixture(
        "; RUN: mlir-translate --import-llvm %s",
        f"@llvm.global_{name} = appending global [1 x {entry}] [{entry} {{ i32 300, ptr @f, ptr null }}]",
        "define void @f() {\n  ret void\n}",
    )
    assert endings(api.check(project.write("a.ll", text)).cells) == ("pass", "pass")


@pytest.mark.parametrize("inside", [f"{ODD} : tensor<3xi24>", "{w = dense<[1, 2]> : tensor<2xi32>}"])
def test_a_constant_that_is_never_printed_is_listed_as_unjudged(api, inside):
    cells = api.check(printed(300).rstrip() + f' loc(fused<{inside}>["a"])\n').cells
    assert [(cell.verdict, len(cell.unjudged)) for cell in cells] == [("pass", 1)] * 2


@pytest.mark.parametrize("link", ["linked", "deeper/linked"])
def test_a_linked_folder_is_judged(api, project, link):
    project.write("shared/bad.mlir", SWAPPED)
    project.write("test/deeper/good.mlir", GOOD)
    (project.folder / "test" / link).symlink_to(project.folder / "shared")
    assert api.check(project.folder / "test").exit_status == 1


@pytest.mark.parametrize("options", [("-x",), ("--maxfail=1", "-n", "1")])
def test_a_pytest_run_that_stops_early_says_so(project, options):
    project.write("a.mlir", SWAPPED)
    for number in range(8):
        project.write(f"b{number}.mlir", GOOD)
    argv = [sys.executable, "-m", "pytest", "--endiff", ".", "--endiff-json", "x.json", *options]
    subprocess.run(argv, capture_output=True, env={**os.environ, "PYTEST_ADDOPTS": ""})
    report = json.loads((project.folder / "x.json").read_text())
    assert (len(report["cells"]) < 18, report["cut_short"]) == (True, True)


@pytest.fixture(scope="module")
def mock_tools(tmp_path_factory):
    """A downstream tool's stand-in, as a real program for each host."""
    folder = tmp_path_factory.mktemp("mock")
    with open_toolbox(ToolSettings(), scratch=folder, inputs=()) as toolbox:
        for host in (NATIVE, "s390x"):
            compiler = toolbox.c_compiler(host)
            argv = [*compiler.argv, "-static", TOP / "tests/inputs/mock-opt.c", "-o", folder / host]
            subprocess.run(argv, env={"PATH": "/usr/bin", **compiler.env}, check=True)
    return folder


@pytest.fixture
def mock(project, mock_tools):
    def check(mode, *lines, hosts=(NATIVE, "s390x"), **options):
        project.write("endiff.yaml", json.dumps({"tools": {h: {"mock-opt": str(mock_tools / h)} for h in hosts}}))
        small = "llvm.mlir.global constant @small(dense<[1, 258]> : tensor<2xi32>) : !llvm.array<2 x i32>"
        with open_endiff(Options(**options)) as opened:
            return opened.check(fixture(f"// RUN: mock-opt %s {mode}", small, *lines))

    return check


BIG = "llvm.mlir.global constant @big(dense<[7, 70000]> : tensor<2xi32>) : !llvm.array<2 x i32>"


@pytest.mark.parametrize(
    ("mode", "where", "width"),
    [
        ("--to-file", "weights.bin", 4),
        ("--to-file-with-header", "weights.bin", 2),
        ("--options", "the rest of the output", 4),
        ("--checksum", "the rest of the output", 4),
        ("--address-and-checksum", "the diagnostics", 4),
    ],
)
def test_raw_bytes_in_host_order_are_a_swap_of_their_width(mock, mode, where, width):
    cells = mock(mode, BIG).cells
    assert endings(cells) == ("differs at 1", "differs at 1")
    [finding] = cells[1].findings
    assert (finding.constant, finding.kind, f"groups of {width}" in finding.cause) == (where, "byte-swap", True)


@pytest.mark.parametrize("mode", ["--address", "--random-name"])
def test_an_address_or_a_name_is_excused_because_it_varies(mock, mode):
    cells = mock(mode).cells
    assert endings(cells) == ("pass", "pass")
    assert any("vary from run to run" in note for note in cells[1].unjudged)


def test_what_varies_on_the_big_endian_host_alone_is_a_finding(mock):
    assert endings(mock("--garbage-if-big").cells) == ("differs at 1", "differs at 1")


@pytest.mark.parametrize("mode", ["--short-array", "--short-sparse"])
def test_a_constant_with_no_partner_is_disputed(mock, mode):
    cells = mock(mode).cells
    assert endings(cells) == ("differs at 1", "differs at 1")
    assert not cells[1].findings[0].is_text


@pytest.mark.parametrize(
    ("directive", "expected"),
    [
        ("", ("differs at 1", "differs at 1")),
        ("// ENDIFF: hosts: [s390x]", ("skipped", "pass")),
        (f"// ENDIFF: hosts: [{NATIVE}]", ("pass", "skipped")),
        ("// ENDIFF: host-order: [is_little]", ("pass", "pass")),
    ],
)
def test_a_host_that_the_case_leaves_out_is_no_peer(mock, directive, expected):
    assert endings(mock("--flag", directive).cells) == expected


@pytest.mark.parametrize(
    ("mode", "target", "verdict", "said"),
    [
        ("--to-file", "sparc", "wrong", "@big"),
        ("--to-file-big", "sparc", "pass", "no big-endian host ran"),
        ("--to-file", "i386", "blind", "big-endian --target"),
        ("--renamed", "sparc", "wrong", "@big"),
        ("--renamed-big", "sparc", "pass", "no big-endian host ran"),
        ("--flag", "sparc", "blind", "@big"),
    ],
)
def test_with_tools_for_one_host_every_tensor_must_be_followed(mock, mode, target, verdict, said):
    [cell] = mock(f"{mode} | {TRANSLATE}", BIG, hosts=(NATIVE,), targets=(target,)).cells[:1]
    assert cell.verdict == verdict
    assert said in " ".join((cell.reason, *cell.unjudged, *(each.constant for each in cell.findings)))


def test_a_tool_that_cannot_start_is_an_error_even_where_it_must_fail(project):
    project.wrap('case "$*" in *a.mlir*) exec /no/such/program;; esac; real "$@"')
    project.write("a.mlir", "// RUN: not mlir-opt %s\nnot.an.op\n")
    run = project.check("a.mlir")
    assert (run.status, run.on("s390x")["verdict"], "cannot start" in run.out) == (3, "error", True)


def test_the_summary(project):
    project.write("differs.mlir", extracting(1, ""))
    project.write("blind.mlir", printed(0).replace("7", "0"))
    project.write("skipped.mlir", f"// REQUIRES: a-gpu\n{GOOD}")
    out = project.check(".").out
    assert "Judged for a big-endian host or target: 1 of 3 cases; the rest: 1 blind, 1 skipped." in out
    assert out.count("@element") == 1
    assert "blind.mlir" not in out and "skipped.mlir" not in out and "2  REQUIRES: a-gpu" in out
    assert "mlir-opt %s --canonicalize" in out
    assert [line for line in out.splitlines() if "canonicalize-" in line and "rerun" not in line] == []
    project.write("differs.mlir", GOOD)
    out = project.check(".", "--verbose").out
    assert "blind.mlir" in out
    assert "Nothing new is wrong, but only 1 of 3 cases could be judged" in out
