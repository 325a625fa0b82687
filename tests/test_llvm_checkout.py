"""In an llvm-project checkout, the tools are built from the checkout."""

import json
import shutil
import subprocess
import sys

import pytest
from llvm_checkouts import CAST, COPY, ITS_TESTS, LOWERING, Checkout, scalar_test
from processes import ENDIFF, run_endiff
from projects import FIXTURES, NATIVE
from upstream import with_constants

slow = pytest.mark.slow
SCALAR = f"{ITS_TESTS}/scalar.mlir"
RELEASES = [19, 23]


@pytest.fixture(scope="module")
def checkouts(tmp_path_factory):
    made = {}

    def get(mlir=19):
        if mlir not in made:
            made[mlir] = Checkout.make(tmp_path_factory.mktemp(f"llvm {mlir}"), mlir)
        made[mlir].reset()
        return made[mlir]

    yield get
    for checkout in made.values():
        shutil.rmtree(checkout.folder)


def failures(run):
    """Each new one, with its first wrong value."""
    assert run.report, run.err
    new = [cell for cell in run.cells if cell["verdict"] in ("wrong", "differs", "failed")]
    return [(cell["hosts"], *(cell["findings"][0][key] for key in ("expected", "actual"))) for cell in new]


def lines(run):
    return {line["text"].strip(): line["ran_on"] for line in run.report["changed_lines"]}


def assert_zeroed_on_s390x(run):
    assert (run.status, failures(run)) == (1, [(["s390x"], "70000", "0")]), run.out + run.err


def move_far_from_the_release(checkout):
    """As LLVM's main is: it has other code in LLVM, in the lowering and in its test."""
    checkout.edit("llvm/lib/Support/APInt.cpp", r"\Z", "#error not the package's\n")
    checkout.edit(LOWERING, r"\A", "#error not the package's\n\n\n")
    checkout.edit(f"{ITS_TESTS}/arith-to-llvm.mlir", r"// -----", "func.func @f() { too.new }\n// -----")
    checkout.write(f"{ITS_TESTS}/newer.mlir", "// RUN: mlir-opt %s\ntoo.new\n")
    checkout.commit()


def test_a_wrong_lowering_is_stopped_and_its_line_is_named_where_no_test_reaches_it(checkouts):
    checkout = checkouts()
    checkout.lower_scalars(COPY)
    checkout.write(SCALAR, scalar_test())
    run = checkout.gate(SCALAR)
    assert_zeroed_on_s390x(run)
    assert lines(run)[COPY] == "big"

    checkout.write(SCALAR, scalar_test().replace("i32", "f32").replace("70000", "1.5"))
    run = checkout.gate(SCALAR)
    assert (run.status, lines(run)[COPY]) == (3, ""), run.out
    assert f"{LOWERING}:{checkout.line_of(LOWERING, COPY)}: a copy of memory that never ran" in run.out

    checkout.write("known.yaml", f"lines:\n- {{file: {LOWERING}, text: '{COPY}', reason: Not reached yet.}}\n")
    run = checkout.gate(SCALAR, "--known-bugs", "known.yaml")
    assert run.status == 0
    assert "is accepted: Not reached yet." in run.out

    run = checkout.gate(SCALAR, "--mlir", "19")
    assert run.status == 3
    assert "no tool that ran is built from this repository" in run.out
    assert checkout.gate(SCALAR, "--mlir", "19", "--same-tools").status == 0

    checkout.edit("llvm/lib/Support/APInt.cpp", r"\Z", "int added;\n")
    run = checkout.gate(SCALAR)
    assert run.status == 3
    assert "llvm/lib/Support/APInt.cpp" in run.err
    assert "endiff build --source" in run.err


@slow
@pytest.mark.parametrize("mlir", RELEASES)
def test_the_gate_passes_once_the_code_is_right(checkouts, mlir):
    checkout = checkouts(mlir)
    checkout.lower_scalars(COPY)
    alone = checkout.gate(ITS_TESTS)
    assert alone.status in (1, 3)
    assert COPY in lines(alone)
    checkout.write(SCALAR, scalar_test())
    run = checkout.gate(ITS_TESTS)
    assert run.status == 1
    assert (["s390x"], "70000", "0") in failures(run)
    assert {cell["mlir"] for cell in run.cells} == {mlir}

    checkout.reset()
    checkout.lower_scalars(CAST)
    run = checkout.gate(ITS_TESTS)
    assert run.status == 0, run.out
    assert CAST in lines(run)
    checkout.write(SCALAR, scalar_test())
    run = checkout.gate(ITS_TESTS)
    assert (run.status, set(lines(run).values())) == (0, {"big"})
    assert "Compiling" not in run.err


@slow
def test_a_fault_in_a_header(checkouts):
    checkout, header = checkouts(), "mlir/include/mlir/Conversion/ArithToLLVM/Narrow.h"
    helper = "#include <cstdint>\n#include <cstring>\ninline int32_t narrowed(int64_t wide) {\n  int32_t narrow;\n"
    checkout.write(header, f"{helper}  {CAST}\n  return narrow;\n}}\n")
    checkout.lower_scalars("narrow = narrowed(wide);")
    checkout.edit(LOWERING, r"#include", '#include "mlir/Conversion/ArithToLLVM/Narrow.h"\n#include')
    checkout.write(SCALAR, scalar_test())
    checkout.commit()
    checkout.write(header, f"{helper}  {COPY}\n  return narrow;\n}}\n")
    run = checkout.gate(SCALAR)
    assert_zeroed_on_s390x(run)
    assert lines(run) == {COPY: "big"}


@slow
def test_a_header_is_compiled_into_each_file_that_it_changes_and_no_other(checkouts):
    checkout, header = checkouts(), "mlir/include/mlir/Conversion/ArithCommon/AttrToLLVMConverter.h"
    checkout.write(SCALAR, scalar_test())
    checkout.edit(header, r"\A", "// Only a comment.\n")
    run = checkout.gate(SCALAR)
    assert run.status == 0, run.out + run.err
    assert "Compiling" not in run.err
    checkout.edit(header, r"\A", "#error in the header\n")
    run = checkout.gate(SCALAR)
    assert run.status == 3
    assert f"{header}:1:2: error: in the header" in run.err


@slow
def test_a_fault_in_a_td_file(checkouts):
    checkout = checkouts()
    added = (
        "[&] { int64_t wide = ::llvm::cast<IntegerAttr>(addIntegerAttrs($_builder, $0, $1, $2)).getInt(); "
        f"int32_t narrow; {COPY} return $_builder.getI32IntegerAttr(narrow); }}()"
    )
    checkout.edit("mlir/lib/Dialect/Arith/IR/ArithCanonicalization.td", r"addIntegerAttrs\([^)]*\)", added)
    checkout.write(
        SCALAR,
        "// RUN: mlir-opt %s --canonicalize\nfunc.func @f(%x: i32) -> i32 {\n"
        "  %a = arith.constant 69999 : i32\n  %b = arith.constant 2 : i32\n"
        "  %0 = arith.addi %x, %a : i32\n  %1 = arith.addi %0, %b : i32\n  return %1 : i32\n}\n",
    )
    run = checkout.gate(SCALAR)
    assert run.status == 1, run.out + run.err
    assert "70001" in run.out


NEW_PASS = """
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include <cstring>

namespace mlir::arith {
#define GEN_PASS_DEF_ARITHRENARROW
#include "mlir/Dialect/Arith/Transforms/Passes.h.inc"
} // namespace mlir::arith

namespace {
struct Renarrow : mlir::arith::impl::ArithRenarrowBase<Renarrow> {
  void runOnOperation() override {
    getOperation()->walk([](mlir::arith::ConstantIntOp op) {
      int64_t wide = op.value();
      int32_t narrow;
      NARROWING
      op.setValueAttr(mlir::IntegerAttr::get(op.getType(), narrow));
    });
  }
};
} // namespace
"""


@slow
def test_a_fault_in_a_new_pass(checkouts):
    checkout, folder = checkouts(), "mlir/lib/Dialect/Arith/Transforms"
    definition = 'def ArithRenarrow : Pass<"arith-renarrow"> { let summary = "Narrow again"; }\n'
    checkout.edit("mlir/include/mlir/Dialect/Arith/Transforms/Passes.td", r"\ndef ", rf"\n{definition}\g<0>")
    checkout.edit(f"{folder}/CMakeLists.txt", r"  ExpandOps.cpp\n", r"\g<0>  Renarrow.cpp\n")
    checkout.write(f"{folder}/Renarrow.cpp", NEW_PASS.replace("NARROWING", COPY))
    checkout.write(SCALAR, scalar_test("--arith-renarrow"))
    run = checkout.gate(SCALAR)
    assert run.status == 1, run.out + run.err
    assert (["s390x"], "70000", "0") in failures(run)
    checkout.write(f"{folder}/Renarrow.cpp", NEW_PASS.replace("NARROWING", CAST))
    assert checkout.gate(SCALAR).status == 0


@slow
def test_a_fault_in_translation_to_llvm_ir(checkouts):
    checkout = checkouts()
    branch = f"""
  if (auto scalar = dyn_cast_or_null<IntegerAttr>(attr); scalar && llvmType->isIntegerTy(32)) {{
    int64_t wide = scalar.getInt();
    int32_t narrow;
    {COPY}
    return llvm::ConstantInt::get(llvmType, narrow);
  }}"""
    checkout.edit(
        "mlir/lib/Target/LLVMIR/ModuleTranslation.cpp", r"detail::getLLVMConstant\([^{;]*\{", rf"\g<0>{branch}"
    )
    checkout.write(SCALAR, "// RUN: mlir-translate --mlir-to-llvmir %s\nllvm.mlir.global @g(70000 : i32) : i32\n")
    assert_zeroed_on_s390x(checkout.gate(SCALAR))


@slow
def test_a_fault_in_a_test_pass(checkouts):
    checkout = checkouts()
    marking = f"""
    int64_t wide = 70000;
    int32_t narrow;
    {COPY}
    getOperation()->setAttr("test.value", Builder(&getContext()).getI32IntegerAttr(narrow));"""
    checkout.edit("mlir/test/lib/IR/TestClone.cpp", r"runOnOperation\(\) override \{", rf"\g<0>{marking}")
    checkout.write(SCALAR, scalar_test("--pass-pipeline='builtin.module(func.func(test-clone))'"))
    run = checkout.gate(SCALAR)
    assert (run.status, lines(run)[COPY]) == (1, "big"), run.out + run.err


@slow
def test_a_change_to_tablegen_reaches_what_it_writes(checkouts):
    checkout, printing = checkouts(), 'os << "#error from tablegen\\\\n";'
    checkout.write(SCALAR, scalar_test())
    header = r'llvm::emitSourceFileHeader\("SPIR-V Capability Implication"'
    checkout.edit("mlir/tools/mlir-tblgen/SPIRVUtilsGen.cpp", header, rf"{printing} \g<0>")
    run = checkout.gate(SCALAR)
    assert (run.status, "error: from tablegen" in run.err) == (3, True), run.out + run.err


@slow
def test_exec_pytest_and_watch_run_the_checkouts_code(checkouts):
    checkout = checkouts()
    checkout.write(SCALAR, scalar_test())
    with subprocess.Popen([*ENDIFF, "check", SCALAR, "--watch"], cwd=checkout.folder, stdout=subprocess.PIPE) as watch:
        endings = (line for line in watch.stdout if line.startswith((b"Nothing new", b"The check", b"Some cells")))
        before = next(endings)
        checkout.lower_scalars(COPY)
        after = next(endings)
        watch.terminate()
    assert (before, after) == (b"Nothing new is wrong.\n", b"The check failed.\n")
    by_hand = run_endiff("exec", "--host", "s390x", "mlir-opt", SCALAR, "--convert-arith-to-llvm", cwd=checkout.folder)
    assert "llvm.mlir.constant(0 : i32)" in by_hand.stdout
    argv = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--endiff", SCALAR]
    assert "1 failed, 1 passed" in subprocess.run(argv, cwd=checkout.folder, capture_output=True, text=True).stdout


@slow
def test_on_sparc_the_change_goes_on_top_of_a_build(checkouts, tmp_path):
    """From an empty cache, that build takes over half an hour."""
    built = run_endiff("build", "--host", "sparc64", cwd=tmp_path, timeout=4 * 3600)
    assert built.returncode == 0, built.stderr
    checkout = checkouts()
    checkout.lower_scalars(COPY)
    checkout.write(SCALAR, scalar_test())
    run = checkout.gate(SCALAR, "--host", "sparc64")
    assert (run.status, failures(run)) == (1, [(["sparc64"], "70000", "0")]), run.out + run.err
    assert lines(run)[COPY] == "big"


@slow
def test_a_deleted_file_leaves_the_tools(checkouts):
    checkout, folder = checkouts(), "mlir/lib/Dialect/Arith/Transforms"
    checkout.write(SCALAR, scalar_test())
    (checkout.folder / folder / "UnsignedWhenEquivalent.cpp").unlink()
    checkout.edit(f"{folder}/CMakeLists.txt", r"  UnsignedWhenEquivalent.cpp\n", "")
    run = checkout.gate(SCALAR)
    assert run.status == 3
    assert "undefined symbol: mlir::arith::createArithUnsignedWhenEquivalent" in run.err


@slow
def test_a_change_to_the_runners_library(checkouts):
    checkout = checkouts()
    first_half = "{ int32_t narrow; memcpy(&narrow, &i, 4); i = narrow; "
    checkout.edit("mlir/lib/ExecutionEngine/CRunnerUtils.cpp", r"(printI64\(int64_t i\)) \{", rf"\1 {first_half}")
    checkout.write(
        SCALAR,
        "// RUN: mlir-cpu-runner %s -e main -entry-point-result=void -shared-libs=%mlir_c_runner_utils\n"
        "llvm.func @printI64(i64)\nllvm.func @main() {\n  %0 = llvm.mlir.constant(70000 : i64) : i64\n"
        "  llvm.call @printI64(%0) : (i64) -> ()\n  llvm.return\n}\n",
    )
    run = checkout.gate(SCALAR)
    assert run.status == 1, run.out + run.err
    assert "70000" in run.out
    assert set(lines(run).values()) == {"big"}


@slow
def test_the_manuals_fix_turns_the_known_fault_to_fixed(checkouts):
    checkout = checkouts()
    fix = (FIXTURES.parent / "docs/patch.md").read_text().split("```cpp\nSmallVector")[1].split("```")[0]
    before = checkout.check(FIXTURES / "arith-to-spirv")
    assert "known" in before.verdicts
    spirv = "mlir/lib/Conversion/ArithToSPIRV/ArithToSPIRV.cpp"
    checkout.edit(spirv, r"ArrayRef<char> ptr = blob->getData\(\);\n", rf"\g<0>SmallVector{fix}")
    after = checkout.check(FIXTURES / "arith-to-spirv", timeout=3600)
    assert "fixed" in after.verdicts, after.out + after.err
    assert "wrong" not in after.verdicts


@slow
def test_a_change_is_carried_over_with_its_tests(checkouts):
    checkout = checkouts()
    move_far_from_the_release(checkout)
    checkout.lower_scalars(COPY)
    checkout.edit(f"{ITS_TESTS}/arith-to-llvm.mlir", r"\Z", "\n// -----\n" + scalar_test().partition("\n")[2])
    run = checkout.gate(ITS_TESTS)
    assert run.status == 1, run.out + run.err
    assert set(map(repr, failures(run))) == {repr((["s390x"], "70000", "0"))}
    assert "carried over to 19.1.7" in run.out
    assert {cell["verdict"] for cell in run.cells if cell["case"].endswith("newer.mlir")} == {"skipped"}
    [line] = [line for line in run.report["changed_lines"] if COPY in line["text"]]
    assert (line["line"], line["ran_on"]) == (checkout.line_of(LOWERING, COPY), "big")

    checkout.edit(LOWERING, r"#error not the package's", "#error nor is this")
    run = checkout.gate(ITS_TESTS)
    assert run.status == 3
    assert f"does not apply to 19.1.7, the nearest source that Debian has packages of: {LOWERING}" in run.err
    assert "endiff build --source" in run.err


@slow
def test_code_that_no_tool_uses_is_only_noted(checkouts):
    checkout = checkouts()
    checkout.write("clang/lib/Parser.cpp", "#error never built\n")
    run = checkout.gate(ITS_TESTS)
    assert run.status == 0, run.out + run.err
    assert "No tool is built from clang/lib/Parser.cpp." in run.out


@slow
def test_relinked_tools_give_the_same_bytes_as_debians(checkouts):
    checkout = checkouts()
    files = [f"mlir/test/{name}" for name in with_constants()]
    packaged = checkout.check(*files, timeout=3600)
    checkout.edit("mlir/lib/Support/TypeID.cpp", r"\Z", "// In every tool, and changes nothing.\n")
    relinked = checkout.check(*files, timeout=3600)
    assert all("with 1 file of the checkout" in each["origin"] for each in relinked.report["toolchains"])
    assert relinked.verdicts == packaged.verdicts
    pairs = zip(packaged.cells, relinked.cells, strict=True)
    unlike = [one for one, other in pairs if one["output_digest"] != other["output_digest"]]
    assert len(unlike) < 20
    for cell in unlike:  # these print their file's inode, or addresses, so no two runs of Debian's own agree
        assert any("file identity" in note or "from run to run" in note for note in cell["unjudged"]), cell["id"]


@slow
@pytest.mark.parametrize("mlir", RELEASES)
def test_the_unit_test_of_resources_fails_once_its_skip_is_lifted(checkouts, mlir):
    checkout, name = checkouts(mlir), "Bytecode.MultiModuleWithResource"
    marked = checkout.check("mlir/unittests/Bytecode", timeout=3600)
    assert marked.status == 0, marked.out + marked.err
    assert [(c["pipeline"], c["hosts"]) for c in marked.cells if c["verdict"] != "pass"] == [(name, ["s390x"])]
    lifted = checkout.check("mlir/unittests/Bytecode", "--ignore-markers")
    [failed] = [cell for cell in lifted.cells if cell["verdict"] != "pass"]
    assert (lifted.status, failed["pipeline"], failed["hosts"], failed["verdict"]) == (1, name, ["s390x"], "failed")
    assert [failed["findings"][0][key] for key in ("expected", "actual", "kind")] == ["1", "16777216", "byte-swap"]


@slow
def test_the_bundled_unit_test_shows_the_known_fault(project):
    run = project.check(FIXTURES / "unittests", timeout=3600)
    verdicts = {(cell["pipeline"].partition(".")[2], *cell["hosts"]): cell["verdict"] for cell in run.cells}
    assert verdicts == {
        ("DenseKeepsItsValues", NATIVE): "pass",
        ("DenseKeepsItsValues", "s390x"): "pass",
        ("ResourceKeepsItsValues", NATIVE): "pass",
        ("ResourceKeepsItsValues", "s390x"): "known",
    }, run.out + run.err


@slow
def test_a_crash_in_one_unit_test_loses_no_other(project):
    project.write(
        "CrashTest.cpp",
        '#include "gtest/gtest.h"\n#include <cstdlib>\n'
        "TEST(Own, Crashes) { int one = 1; if (!*(char *)&one) abort(); }\nTEST(Own, Passes) { EXPECT_EQ(1, 1); }\n",
    )
    run = project.check("CrashTest.cpp", timeout=3600)
    assert (run.status, run.verdicts) == (1, ["pass", "failed", "pass", "pass"]), run.out + run.err


@slow
def test_the_tests_of_the_c_api_run(checkouts):
    run = checkouts().check("mlir/test/CAPI/execution_engine.c", timeout=3600)
    assert (run.status, run.verdicts) == (3, ["blind", "blind"]), run.out + run.err  # it prints no constant
    assert "the JIT's R_390_PC32 warnings are not compared" in run.on("s390x")["unjudged"]


@slow
def test_main_runs_the_corpus(tmp_path):
    result = run_endiff("check", "--all", "--mlir", "main", "--json", "main.json", cwd=tmp_path, timeout=3600)
    assert result.returncode == 0, result.stdout + result.stderr
    assert {cell["mlir"] for cell in json.loads((tmp_path / "main.json").read_text())["cells"]} - {None} == {24}
