"""Whole lit suites: the commands around the tools, lit's configuration, FileCheck, the JIT and markers."""

import json
from collections import defaultdict
from pathlib import Path

import pytest
from endiff.check.selection import Selection
from endiff.config.tools import ToolSettings
from endiff.errors import UsageError
from endiff.options import Options
from endiff.places import cache_dir
from endiff.toolchains.toolbox import open_toolbox
from projects import NATIVE, Project, essence

CACHE = cache_dir()  # pytester moves the home folder
RIGHT = "module attributes {my.w = dense<[7, 70000]> : tensor<2xi32>} {}\n"
FAULTY = 'module attributes {my.w = dense<"0x070000701101"> : tensor<2xi24>} {}\n'  # s390x reads [7, 0]
CHECK = "// CHECK: [7, 70000]\n"
PRINTS = """
memref.global constant @g : memref<2xi32> = dense<[7, 70000]>
func.func private @printMemrefI32(memref<*xi32>) attributes {llvm.emit_c_interface}
func.func @main() {
  %0 = memref.get_global @g : memref<2xi32>
  %1 = memref.cast %0 : memref<2xi32> to memref<*xi32>
  call @printMemrefI32(%1) : (memref<*xi32>) -> ()
  return
}
"""
LANES = """
llvm.func @main() -> i32 {
  %0 = llvm.mlir.constant(dense<[1, 2]> : vector<2xi16>) : vector<2xi16>
  %1 = llvm.bitcast %0 : vector<2xi16> to i32
  llvm.return %1 : i32
}
"""
SPIRV = """
spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader, Int64, Linkage], []> {
  spirv.func @root() -> i64 "None" {
    %c = spirv.Constant 4294967298 : i64
    spirv.ReturnValue %c : i64
  }
}
"""
ON_S390X = "%if target={{s390x.*}}"

# Each test's RUN lines and body, and then the verdict and `lit` of each cell.
TESTS = {
    "cd": (["cd %S/Inputs && mlir-opt one.mlir | FileCheck %s"], "", "pass pass"),
    "cd-scratch": (
        ["mkdir %t && cp %s %t/a && cd %t", "mlir-opt a -o b", "grep 70000 b"],
        FAULTY,
        "pass:pass wrong:fail",
    ),
    "glob": (["mlir-opt %S/Inputs/on*.mlir"], "", "pass pass"),
    "glob-scratch": (["mlir-opt %s -o %t.a1", "cat %t.a? | mlir-opt"], RIGHT, "pass pass pass pass"),
    "join": (["mlir-opt %s --canonicalize=top-down=\\\n// RUN:true"], RIGHT, "pass pass"),
    "mkdir": (["rm -rf %t && mkdir -p %t", "mlir-opt %s --snapshot-op-locations=filename=%t/a"], RIGHT, "pass pass"),
    "rm": (["mlir-opt %s -o %t", "rm %t", "not mlir-opt %t"], RIGHT, "pass pass"),
    "env": (["env FOO=1 mlir-opt %s | FileCheck %s"], FAULTY + CHECK, "pass:pass wrong:fail"),
    "grep": (["mlir-opt %s | grep my.w"], FAULTY, "pass:pass wrong:pass"),
    "if-host": ([f"mlir-opt %s {ON_S390X} %{{ --cse %}}"], FAULTY, "pass:pass wrong:pass"),
    "native": (["mlir-opt %s"], f"{FAULTY}// REQUIRES: native\n", "pass:pass wrong:pass"),
    "split-file": (["split-file %s %t", "mlir-opt %t/a.mlir"], f"//--- a.mlir\n{FAULTY}", "pass:pass wrong:pass"),
    "t-stem": (["mlir-opt %s -o %{t:stem}.out"], FAULTY, "pass:pass wrong:pass"),
    "sed": (
        ["mlir-opt %s > %t", "sed -i s/70000/80000/ %t", "mlir-opt %t"],
        f"{RIGHT}// ENDIFF: expect: {{my.w: [7, 80000]}}\n",
        "pass pass",
    ),
    "append": (["echo '// a comment' > %t", "cat %s >> %t; mlir-opt %t"], FAULTY, "pass:pass wrong:pass"),
    "readfile": (["echo -n --cse > %t", "mlir-opt %s %{readfile:%t}"], RIGHT, "pass pass"),
    "or-true": (["mlir-opt %s --no-such-flag || true"], RIGHT, "blind blind"),
    "or-tool": (["mlir-opt %s --no-such-flag || mlir-opt %s"], FAULTY, "blind blind pass:pass wrong:pass"),
    "missing-command": (["mlir-opt %s | awk 1 | FileCheck %s"], FAULTY, "skipped wrong"),
    "fails-alike": (["mlir-opt %s | FileCheck %s"], f"{FAULTY}// CHECK: absent\n", "pass:fail wrong:fail"),
    "only-lit-differs": (
        [f"mlir-opt %s | FileCheck %s {ON_S390X} %{{ --check-prefix=BIG %}}"],
        f"{RIGHT}{CHECK}// BIG: absent\n",
        "differs:pass differs:fail",
    ),
    "joined-streams": (
        ["mlir-opt %s --mlir-print-ir-after-all --cse -o /dev/null 2>&1 | FileCheck %s"],
        f"// CHECK: IR Dump\n{CHECK}// CHECK-NOT: my.w\n{FAULTY}",
        "pass:pass wrong:fail",
    ),
    "jit": (
        [
            "mlir-opt %s --finalize-memref-to-llvm --convert-func-to-llvm --reconcile-unrealized-casts"
            " | mlir-runner -entry-point-result=void -shared-libs=%mlir_runner_utils,%mlir_c_runner_utils"
            " | FileCheck %s"
        ],
        PRINTS + CHECK,
        "pass:pass pass:pass",
    ),
    "jit-differs": (
        ["mlir-cpu-runner %s -entry-point-result=i32 | FileCheck %s"],
        f"{LANES}// CHECK: 131073\n",
        "differs:pass differs:fail",
    ),
    "spirv": (
        ["mlir-translate --no-implicit-module --test-spirv-roundtrip %s"],
        SPIRV,
        "pass pass pass failed failed wrong",
    ),
    "bitcode": (
        ["mlir-translate --mlir-to-llvmir %s | opt -o %t.bc", "mlir-translate --import-llvm %t.bc"],
        "llvm.mlir.global constant @tab(dense<[7, 70000]> : tensor<2xi32>) : !llvm.array<2 x i32>\n",
        "pass:pass pass:pass pass pass pass pass",
    ),
}


def lit_test(lines, body):
    return "".join(f"// RUN: {line}\n" for line in lines) + body


def test_commands_around_the_tools_and_what_lit_would_say(project):
    project.write("Inputs/one.mlir", RIGHT)
    for name, (lines, body, _) in TESTS.items():
        project.write(f"{name}.mlir", lit_test(lines, body))
    run = project.check(".")
    cells = defaultdict(list)
    for cell in run.cells:
        cells[Path(cell["case"]).stem].append(cell)
    said = {name: " ".join(":".join(filter(None, (c["verdict"], c["lit"]))) for c in cells[name]) for name in TESTS}
    assert said == {name: expected for name, (_, _, expected) in TESTS.items()}
    assert [finding["line"] for finding in cells["split-file"][1]["findings"]] == [4]
    assert [cell["hosts"] for cell in cells["bitcode"][3:5]] == [[NATIVE, "s390x"], ["s390x", NATIVE]]
    assert "would turn a lit bot red: 6; that it cannot see: 8." in run.out


DECLARED_LAST = """
spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader, Linkage], []> {
  spirv.func @first() -> i32 "None" {
    spirv.ControlBarrier <Workgroup>, <Workgroup>, <Acquire>
    %0 = spirv.Constant 70000 : i32
    %1 = spirv.Constant 2 : i32
    %2 = spirv.IAdd %0, %1 : i32
    spirv.ReturnValue %2 : i32
  }
  spirv.func @outside() "None" attributes {
    linkage_attributes = #spirv.linkage_attributes<linkage_name = "outside", linkage_type = <Import>>
  }
}
"""


def test_spirv_is_followed_through_a_split_input_and_in_any_order(project):
    run = ["mlir-translate --no-implicit-module --split-input-file --serialize-spirv %s"]
    project.write("a.mlir", lit_test(run, f"{SPIRV}// -----\n{DECLARED_LAST}"))
    little, big = project.check("a.mlir").cells
    assert (little["verdict"], big["verdict"]) == ("pass", "wrong")
    kinds = {finding["constant"]: finding["kind"] for finding in big["findings"] if finding["basis"] == "source"}
    names = dict.fromkeys(("the name @root", "the name @first", "the name @outside"), "byte-swap")
    assert kinds == {"@root": "word-swap", **names}


# As the JIT does for a section, it asks for memory at a place that is taken. It returns 70000 if that is within reach.
MAPS_NEARBY = """
llvm.func @mmap(!llvm.ptr, i64, i32, i32, i32, i64) -> !llvm.ptr
llvm.func @main() -> i64 {
  %code = llvm.mlir.addressof @main : !llvm.ptr
  %size = llvm.mlir.constant(8192 : i64) : i64
  %read = llvm.mlir.constant(1 : i32) : i32
  %anonymous = llvm.mlir.constant(0x22 : i32) : i32
  %none = llvm.mlir.constant(-1 : i32) : i32
  %zero = llvm.mlir.constant(0 : i64) : i64
  %data = llvm.call @mmap(%code, %size, %read, %anonymous, %none, %zero)
    : (!llvm.ptr, i64, i32, i32, i32, i64) -> !llvm.ptr
  %0 = llvm.ptrtoint %data : !llvm.ptr to i64
  %1 = llvm.ptrtoint %code : !llvm.ptr to i64
  %distance = llvm.sub %0, %1 : i64
  %reach = llvm.mlir.constant(0x100000000 : i64) : i64
  %beyond = llvm.sdiv %distance, %reach : i64
  %mark = llvm.mlir.constant(70000 : i64) : i64
  %result = llvm.add %beyond, %mark : i64
  llvm.return %result : i64
}
"""
EXITS_WITH = """
llvm.func @exit(i32)
llvm.func @main() -> i32 {
  %0 = llvm.mlir.constant(dense<[0, 127]> : vector<2xi16>) : vector<2xi16>
  %1 = llvm.bitcast %0 : vector<2xi16> to i32
  llvm.call @exit(%1) : (i32) -> ()
  llvm.return %1 : i32
}
"""
# Every s390x of today has an instruction for `floor`. Without it, the JIT calls `floorf`, and this recurses for ever.
OWN_FLOORF = """
llvm.func @floorf(%x: f32) -> f32 {
  %0 = llvm.intr.floor(%x) : (f32) -> f32
  llvm.return %0 : f32
}
llvm.func @main() -> i32 {
  %0 = llvm.mlir.constant(70000.5 : f32) : f32
  %1 = llvm.call @floorf(%0) : (f32) -> f32
  %2 = llvm.fptosi %1 : f32 to i32
  llvm.return %2 : i32
}
"""
# One line that is longer than the buffer of a standard output.
LONG_LINE = f"""
llvm.func @puts(!llvm.ptr) -> i32
llvm.mlir.global internal constant @text("first {"x" * 9000} 70000\\00")
llvm.func @main() {{
  %0 = llvm.mlir.addressof @text : !llvm.ptr
  %1 = llvm.call @puts(%0) : (!llvm.ptr) -> i32
  llvm.return
}}
// CHECK: first
// CHECK-SAME: 70000
"""


def test_the_emulated_jit_raises_no_alarm_of_its_own(project):
    project.write("far.mlir", lit_test(["mlir-runner %s -entry-point-result=i64"], MAPS_NEARBY))
    project.write("joined.mlir", lit_test(["mlir-runner %s -entry-point-result=void 2>&1 | FileCheck %s"], LONG_LINE))
    project.write("status.mlir", lit_test(["mlir-runner %s -entry-point-result=i32"], EXITS_WITH))
    cells = {cell["case"]: cell for cell in project.check(".").cells if cell["hosts"] == ["s390x"]}
    assert cells["far.mlir"]["verdict"] == "pass"
    assert (cells["joined.mlir"]["verdict"], cells["joined.mlir"]["lit"]) == ("pass", "pass")
    assert (cells["status.mlir"]["verdict"], cells["status.mlir"]["failure"]["status"]) == ("failed", "exit 127")


@pytest.mark.parametrize("runtime", ["local", pytest.param("docker", marks=pytest.mark.docker)])
@pytest.mark.parametrize("whose", ["stock", "own"])
def test_the_emulated_jit_compiles_for_a_real_processor(project, request, runtime, whose):
    if runtime == "docker":
        request.getfixturevalue("base_image")
    if whose == "own":
        with open_toolbox(ToolSettings(), scratch=project.folder, inputs=()) as toolbox:
            runner = Path(toolbox.toolchain("s390x").tools["mlir-runner"].argv[-1])
        project.write("endiff.yaml", f"tools: {{s390x: {{mlir-runner: '{runner}', sysroot: '{runner.parents[4]}'}}}}\n")
    project.write("floor.mlir", lit_test(["mlir-runner %s -O0 -entry-point-result=i32"], OWN_FLOORF))
    assert project.check("floor.mlir", "--runtime", runtime, "--timeout", "60").verdicts == ["pass", "pass"]


def test_bitcode_is_an_input(project, api):
    project.write("a.bc", api.run("@g = constant [2 x i32] [i32 7, i32 70000]\n", "llvm-as -o -").data)
    run = project.check(".")
    assert (set(run.verdicts), len(run.cells)) == ({"pass"}, 8)


def test_markers_are_counted_or_lifted(project):
    exchange = "mlir-opt %s --emit-bytecode | mlir-opt -o %t.a && mlir-opt %s -o %t.b && diff %t.a %t.b"
    project.write("stale.mlir", lit_test([exchange], f"// UNSUPPORTED: target=s390x-{{{{.*}}}}\n{RIGHT}"))
    checked = ["mlir-opt %s | FileCheck %s"]
    project.write("hides.mlir", lit_test(checked, f"// REQUIRES: host-byteorder-little-endian\n{FAULTY}{CHECK}"))
    project.write("xpass.mlir", lit_test(checked, f"// XFAIL: target=s390x{{{{.*}}}}\n{RIGHT}{CHECK}"))
    project.write("other.mlir", lit_test(checked, f"// REQUIRES: asserts\n{FAULTY}"))
    kept, lifted = project.check("."), project.check(".", "--ignore-markers")
    assert (kept.status, lifted.status) == (0, 1)
    assert "3 tests have a marker" in kept.out
    assert "xpass.mlir: `XFAIL: target=s390x{{.*}}` is stale" in kept.out
    assert "hides.mlir: `REQUIRES: host-byteorder-little-endian` hides a fault" in lifted.out
    assert "stale.mlir: `UNSUPPORTED: target=s390x-{{.*}}` can go: lit passes without it, though" in lifted.out
    assert "xpass.mlir: `XFAIL: target=s390x{{.*}}` can go: lit passes without it." in lifted.out
    assert {cell["verdict"] for cell in lifted.cells if cell["case"] == "other.mlir"} == {"skipped"}


def test_a_project_can_fail_only_on_what_lit_shows(project):
    project.write("endiff.yaml", "fail-on: lit\n")
    project.write("unseen.mlir", lit_test(["mlir-opt %s | FileCheck %s"], f"{FAULTY}// CHECK: my.w\n"))
    project.write("seen.mlir", lit_test(["mlir-opt %s | FileCheck %s"], FAULTY + CHECK))
    project.write("unknown.mlir", lit_test(["mlir-opt %s | grep -P 70000"], FAULTY))
    verdicts = {cell["case"]: cell["verdict"] for cell in project.check(".").cells if cell["hosts"] == ["s390x"]}
    assert verdicts == {"unseen.mlir": "known", "seen.mlir": "wrong", "unknown.mlir": "wrong"}


def test_what_fail_on_forgives_does_not_depend_on_the_selection(project):
    project.write("endiff.yaml", "fail-on: lit\n")
    exchange = "mlir-opt %s --emit-bytecode | mlir-opt"
    red = f"{exchange} | FileCheck %s {ON_S390X} %{{ --check-prefix=BIG %}}"
    project.write("red.mlir", lit_test([red], f"{RIGHT}{CHECK}// BIG: absent\n"))
    project.write("green.mlir", lit_test([f"{exchange} | FileCheck %s"], RIGHT + CHECK))
    project.write("unknown.mlir", lit_test([f"{exchange} | grep -P 70000"], RIGHT))
    for selection in ([], ["--host", "native"]):
        cells = project.check(".", *selection).cells
        verdicts = {cell["case"]: cell["verdict"] for cell in cells if cell["hosts"] == [NATIVE, "s390x"]}
        assert verdicts == {"red.mlir": "wrong", "green.mlir": "known", "unknown.mlir": "wrong"}
    assert ["s390x", "s390x"] not in [cell["hosts"] for cell in cells]


def planned(*paths, **options):
    """For each file, what each host would run, or why it would not; and the warnings."""
    selection = Selection.of(Options(paths=tuple(map(Path, paths)), **options))
    found = defaultdict(list)
    for cell in selection.whole():
        case, [host] = cell.case, set(cell.hosts)
        standing = case.standings.get(host)
        reason = case.invalid or case.skip or case.absent.get(host) or (standing and standing.unsupported)
        found[case.name].append(reason or case.on(host, host).run_line)
    return found, selection.warnings


def test_local_configuration_decides_only_with_lit(project):
    files = {
        "off/lit.local.cfg": "config.unsupported = True",
        "off/gpu.mlir": "// RUN: mlir-opt %s \\",
        "excl/lit.local.cfg": 'config.excludes = ["part.mlir"]\nconfig.suffixes = [".mlir", ".test"]',
        "excl/part.mlir": "// RUN: mlir-opt %s",
        "excl/other.test": "RUN: mlir-opt %s",
        "subst/lit.local.cfg": 'config.substitutions.append(("%{lower}", "--canonicalize"))\nopen("ran", "w")',
        "subst/a.mlir": "// REDEFINE: %{lower} = --cse\n// RUN: mlir-opt %s %{lower}",
        "big/lit.local.cfg": "import sys\nconfig.unsupported = sys.byteorder == 'little'",
        "big/a.mlir": "// RUN: mlir-opt %s",
    }
    for name, text in files.items():
        project.write(name, text)
    _, [unread, passed_over] = planned(".")
    assert "big and 3 more folders" in unread
    assert "1 file that has a RUN line, such as excl/other.test" in passed_over
    assert not (project.folder / "ran").exists()
    unsupported = "lit's configuration says that it is unsupported"
    expected = {
        "big/a.mlir": [unsupported, "mlir-opt %s"],
        "excl/other.test": ["mlir-opt %s"] * 2,
        "off/gpu.mlir": [unsupported] * 2,
        "subst/a.mlir": ["mlir-opt %s --cse"] * 2,
    }
    assert planned(".", lit=True) == (expected, [])


CONFIG = """
import lit.formats, os
from lit.llvm import llvm_config
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_source_root = os.path.dirname(__file__)
config.substitutions += [("%flag", config.flag or "--none"), ("%plugin", config.obj_root + "/lib/P.so")]
config.substitutions.append(("%utils", config.mlir_lib_dir + "/libmlir_runner_utils.so"))
llvm_config.add_tool_substitutions(["mlir-opt", "other-tool"], [config.llvm_tools_dir])
"""
TEMPLATE = """@LIT_SITE_CFG_IN_HEADER@
config.target_triple = "@LLVM_TARGET_TRIPLE@"
config.llvm_tools_dir = "@LLVM_TOOLS_DIR@"
config.mlir_lib_dir = "@MLIR_LIB_DIR@"
config.obj_root = "@MY_BINARY_DIR@"
config.flag = @MY_FLAG@
import lit.llvm
lit.llvm.initialize(lit_config, config)
lit_config.load_config(config, "@MY_SOURCE_DIR@/test/lit.cfg.py")
"""


def suite_in(project):
    project.write("test/lit.cfg.py", CONFIG)
    project.write("test/lit.site.cfg.py.in", TEMPLATE)
    project.write("test/a.mlir", lit_test([f"mlir-opt %s %flag {ON_S390X} %{{ %utils %}}"], ""))
    project.write("test/b.mlir", lit_test(["mlir-opt %s %plugin", "other-tool %s"], ""))


def test_a_site_configuration_is_supplied(project):
    suite_in(project)
    found, _ = planned("test", lit=True)
    assert found["test/a.mlir"] == [
        "mlir-opt %s --none",
        "mlir-opt %s --none '%{mlir_lib_dir}/libmlir_runner_utils.so'",
    ]
    assert [reason[:16] for reason in found["test/b.mlir"]] == ["needs a file of "] * 2 + ["needs other-tool"] * 2


def build_in(project, folder, host, flag):
    """What CMake leaves of the suite in a build tree."""
    build = project.write(f"{folder}/CMakeCache.txt", "").parent
    values = {"LIT_SITE_CFG_IN_HEADER": "", "LLVM_TARGET_TRIPLE": f"{host}-unknown-linux-gnu", "MY_FLAG": repr(flag)}
    values |= {"LLVM_TOOLS_DIR": build / "bin", "MLIR_LIB_DIR": build / "lib", "MY_BINARY_DIR": build}
    site = TEMPLATE
    for name, value in {**values, "MY_SOURCE_DIR": project.folder}.items():
        site = site.replace(f"@{name}@", str(value))
    project.write(f"{folder}/test/lit.site.cfg.py", site)
    return build


@pytest.mark.parametrize("path", ["test", "build/test"])
def test_a_builds_site_configuration_is_taken(project, path):
    suite_in(project)
    build = build_in(project, "build", NATIVE, "--cse")
    found, _ = planned(path, lit=True)
    assert found["test/a.mlir"] == ["mlir-opt %s --cse", "mlir-opt %s --cse '%{mlir_runner_utils}'"]
    assert found["test/b.mlir"][0] == f"mlir-opt %s {build}/lib/P.so"
    assert "needs a file of a build tree" in found["test/b.mlir"][1]


@pytest.mark.parametrize("site", ["out/big/test", "out/big/test/lit.site.cfg.py"])
def test_lit_site_names_one_hosts_configuration(project, site):
    suite_in(project)
    little, big = build_in(project, "build", NATIVE, "--cse"), build_in(project, "out/big", "s390x", "--sccp")
    project.write("endiff.yaml", f"lit: true\nlit-site:\n  s390x: {site}\n")
    found, _ = planned("test")
    assert found["test/a.mlir"] == ["mlir-opt %s --cse", "mlir-opt %s --sccp '%{mlir_runner_utils}'"]
    assert found["test/b.mlir"][:2] == [f"mlir-opt %s {build}/lib/P.so" for build in (little, big)]


def test_a_lit_site_that_is_none_is_bad_input(project):
    suite_in(project)
    project.write("endiff.yaml", "lit: true\nlit-site:\n  s390x: test\n")
    with pytest.raises(UsageError, match="is not a site configuration"):
        planned("test")


def test_pytest_takes_the_suites_configuration_too(pytester, monkeypatch):
    monkeypatch.setenv("ENDIFF_CACHE", str(CACHE))
    project = Project(pytester.path)
    local = 'config.suffixes = [".test"]\nconfig.substitutions.append(("%flag", "--cse"))'
    project.write("t/lit.local.cfg", local)
    project.write("t/faulty.test", lit_test(["mlir-opt %s %flag | FileCheck %s"], FAULTY + CHECK))
    project.write("t/no-test.mlir", RIGHT)
    project.write("t/off/lit.local.cfg", "config.unsupported = True")
    project.write("t/off/faulty.test", lit_test(["mlir-opt %s"], FAULTY))
    result = pytester.runpytest_subprocess("--endiff", "--endiff-lit", "--endiff-json", "out.json", "t")
    result.assert_outcomes(passed=1, failed=1, skipped=2)
    report = json.loads((project.folder / "out.json").read_text())
    assert essence(report) == essence(project.check("--lit", "t").report)
    assert not report["cut_short"]


def test_a_broken_configuration_is_bad_input(project):
    project.write("lit.local.cfg", "1 / 0")
    project.write("a.mlir", RIGHT)
    with pytest.raises(UsageError, match="ZeroDivisionError"):
        planned(".", lit=True)
