"""hunt, reduce, blame and the handover."""

import subprocess
from pathlib import Path
from random import Random

import pytest
from endiff.config.tools import ToolSettings
from endiff.diagnose.sample import sample_constants
from endiff.hunt.generate import Space
from endiff.hunt.routes import ROUTES, fixture
from endiff.toolchains.toolbox import open_toolbox
from processes import run_endiff
from projects import FIXTURES, NATIVE, SWAPPED, printed

HARMLESS = ["cse", "canonicalize", "sccp", "symbol-dce", "strip-debuginfo", "loop-invariant-code-motion"]
HARMLESS += ["control-flow-sink", "cse", "symbol-dce"]
RESOURCE = """func.func @f() -> vector<2xi32> {
  %0 = arith.constant dense_resource<b> : vector<2xi32>
  return %0 : vector<2xi32>
}
{-# dialect_resources: {builtin: {b: "0x040000000700000070110100"}} #-}
"""


@pytest.mark.parametrize(
    "paths", [("--path", "print", "--path", "translate"), pytest.param((), marks=pytest.mark.slow)]
)
def test_a_hunt_finds_each_kind_of_fault_and_raises_no_false_alarm(project, paths):
    run = project.run("hunt", "--seed", "1", "--no-reduce", *paths)
    assert {"byte-swap", "word-swap", "zeroed"} <= {each["kind"] for cell in run.cells for each in cell["findings"]}
    assert len({cell["case"] for cell in run.cells}) == 200
    native = [cell for cell in run.cells if set(cell["hosts"]) == {NATIVE} and "/any-host" not in cell["note"]]
    assert {cell["verdict"] for cell in native} == {"pass", "blind"}
    assert (run.status, {group["status"] for group in run.report["groups"]}) == (0, {"known"})
    for cell in Random(0).sample(run.cells, 1 if paths else 3):
        alone = project.run(*cell["command"].split()[1:], "--no-reduce")
        assert {each["id"]: each["verdict"] for each in alone.cells}[cell["id"]] == cell["verdict"]


def test_a_seed_gives_the_same_cases_and_another_gives_others():
    def texts(seed):
        specimens = [Space(ROUTES, 19).specimen(seed, number) for number in range(20)]
        return [fixture(ROUTES[each.route], each) for each in specimens]

    assert texts(1) == texts(1)
    assert set(texts(1)).isdisjoint(texts(2))


@pytest.mark.slow
def test_a_fault_in_the_users_pipeline_is_new_until_its_example_is_accepted(project):
    project.write("endiff.yaml", "")
    lower = "mlir-opt --allow-unregistered-dialect %{krnl-model}"
    lower += " --pass-pipeline='builtin.module(krnl-model-lower{strategy=raw})'"
    aim = ("--run", f"{lower} | mlir-translate --mlir-to-llvmir", "--holder", "krnl", "--target", "sparc")
    aim += ("--type", "f32", "--encoding", "decimal", "--cases", "60", "--host", "native", "--no-reduce")
    run = project.run("hunt", *aim, "--out", "found")
    assert run.status == 1
    assert [(group["cause"], group["status"]) for group in run.report["groups"]] == [
        ("own/decimal/common/large", "new")
    ]
    assert run_endiff("accept", "found", "--reason", "ours").returncode == 0
    assert project.run("hunt", *aim).status == 0


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (("--type", "f33"), "not an integer, float or complex type"),
        (("--path", "fol"), "did you mean 'fold'"),
        (("--path", "spirv", "--type", "i24"), "no chosen path"),
        (("--run", "mlir-opt --no-such-pass"), "even a plain constant"),
    ],
)
def test_a_hunt_that_cannot_work_says_why(project, args, said):
    run = project.run("hunt", *args)
    assert (run.status, said in run.err) == (2, True)


def model(constants, elements):
    """One function with many weights. Only the resource among them comes out wrong."""
    random, type, lines = Random(0), f"tensor<{elements}xf32>", []
    for number in range(constants):
        data = f'dense<"0x{random.randbytes(4 * elements).hex()}">'
        lines.append(f"llvm.mlir.global constant @w{number}({data} : {type}) : !llvm.array<{elements} x f32>")
    lines[constants // 3] = (
        f"llvm.mlir.global constant @bad(dense_resource<b> : {type}) : !llvm.array<{elements} x f32>"
    )
    uses = (
        f"  %{number} = llvm.mlir.addressof {line.split('(')[0].split()[-1]} : !llvm.ptr"
        for number, line in enumerate(lines)
    )
    lines += ("llvm.func @main() -> !llvm.ptr {", *list(uses), "  llvm.return %1 : !llvm.ptr", "}")
    blob = f'b: "0x04000000{random.randbytes(4 * elements).hex()}"'
    return "\n".join(("module {", *lines, "}", f"{{-# dialect_resources: {{builtin: {{{blob}}}}} #-}}\n"))


@pytest.mark.slow
@pytest.mark.parametrize(("constants", "elements"), [(40, 200), (300, 4400)])
def test_a_model_reduces_to_a_short_lit_test(project, constants, elements):
    project.write("model.mlir", model(constants, elements))
    pipeline = "mlir-opt --cse --canonicalize | mlir-translate --mlir-to-llvmir"
    assert run_endiff("reduce", "model.mlir", "--run", pipeline, "-o", "small.mlir").returncode == 0
    text = Path("small.mlir").read_text()
    assert (len(text) < 600, "--cse" in text, "FileCheck" in text) == (True, False, True), text
    run = project.check("small.mlir")
    assert (run.verdicts, run.on("s390x")["findings"][0]["kind"]) == (["pass", "wrong"], "byte-swap")
    [check] = [line.partition(": ")[2] for line in text.splitlines() if "CHECK" in line]
    for host, holds in ((NATIVE, True), ("s390x", False)):
        output = run_endiff("exec", "--host", host, "mlir-translate", "--mlir-to-llvmir", "small.mlir").stdout
        assert (check in output) == holds


def chain(weights, elements, odd, odd_type):
    """A function in which each weight feeds the next, so that no operation can go alone. One more is returned."""
    random, type = Random(0), f"tensor<{elements}xf32>"
    lines = ["// RUN: mlir-opt %s --cse --canonicalize", f"func.func @main(%x0: {type}) -> ({type}, {odd_type}) {{"]
    for at in range(weights):
        lines.append(f'  %w{at} = arith.constant dense<"0x{random.randbytes(4 * elements).hex()}"> : {type}')
        lines.append(f"  %x{at + 1} = arith.addf %x{at}, %w{at} : {type}")
    lines.insert(weights, f"  %odd = arith.constant {odd} : {odd_type}")
    return "\n".join((*lines, f"  return %x{weights}, %odd : {type}, {odd_type}", "}\n"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("odd", "type", "said"),
    [
        ('dense<"0x0302010700002C0100">', "tensor<3xi24>", "zeroed"),
        ('dense<"0x01020304">', "tensor<4400xi32>", "SIG"),
    ],
)
def test_a_fault_comes_out_of_a_large_chain_of_operations(project, odd, type, said):
    project.write("model.mlir", chain(100, 2000, odd, type))
    text = run_endiff("reduce", "model.mlir").stdout
    assert (text.count("\n") < 10, said in text, "addf" in text) == (True, True, False), text


def test_a_sample_keeps_one_constant_of_each_kind_and_stays_valid(api):
    def constant(type, count, literal):
        return f"dense<[{', '.join([literal] * (count - 1))}, {literal.replace('7', '9')}]> : tensor<{count}x{type}>"

    kinds = [("f32", 256, "7.0"), ("f32", 257, "7.0"), ("i24", 256, "7"), ("complex<f32>", 100, "(7.0,1.0)")]
    values = [constant(*kind) for kind in kinds for _ in range(2)] + [constant("i64", 4, "7")] * 2
    text = "module attributes {\n" + ",\n".join(f"c.v{at} = {each}" for at, each in enumerate(values)) + "} {}\n"
    output = api.run(sample_constants(text.encode()).decode(), "mlir-opt")
    assert [any(each.bits) for each in output.constants.values()] == [True, False] * 4 + [True] * 2


def test_a_fault_that_only_the_sample_has_is_not_reduced(project):
    weights = (f'c.v{at} = dense<"0x{Random(at).randbytes(8000).hex()}"> : tensor<2000xi32>' for at in range(80))
    project.write("a.mlir", "// RUN: mlir-opt %s\nmodule attributes {\n" + ",\n".join(weights) + "} {}\n")
    project.wrap('real "$@" | sed "s/dense<0>/dense<256>/"')
    assert "no cell of this file fails" in run_endiff("reduce", "a.mlir").stderr


@pytest.mark.parametrize(
    ("case", "options", "kept"),
    [
        ("dense_resource/model.mlir", (), "dense_resource"),
        pytest.param("arith-to-spirv/resource-types.mlir", (), "arith.constant", marks=pytest.mark.slow),
        pytest.param("krnl/printed-splat.mlir", (), "SIGABRT", marks=pytest.mark.slow),
        pytest.param("bytecode/dense.mlir", (), "emit-bytecode", marks=pytest.mark.slow),
        pytest.param("krnl/threshold.mlir", ("--target", "sparc"), "257xf32", marks=pytest.mark.slow),
    ],
)
def test_reduce_keeps_the_fault(project, case, options, kept):
    result = run_endiff("reduce", FIXTURES / case, *options)
    assert kept in result.stdout, result.stderr
    assert sum(not line.startswith("  ") or "=" in line for line in result.stdout.splitlines()) < 15
    project.write("small.mlir", result.stdout)
    assert project.check("small.mlir").status == 1


def test_reduce_refuses_a_file_that_passes_and_never_replaces_its_input(project):
    project.write("a.mlir", printed(300))
    assert "no cell of this file fails" in run_endiff("reduce", "a.mlir").stderr
    project.write("b.mlir", SWAPPED)
    assert run_endiff("reduce", "b.mlir", "-o", "./b.mlir").returncode == 2


@pytest.mark.parametrize("place", [at if at == 4 else pytest.param(at, marks=pytest.mark.slow) for at in range(10)])
def test_blame_names_the_pass_among_ten(project, place):
    passes = [*HARMLESS[:place], "convert-arith-to-spirv", *HARMLESS[place:]]
    flags = " ".join(f"--{name}" for name in passes)
    nested = f"--pass-pipeline='builtin.module({', '.join(passes)})'".replace("cse", "func.func(cse)")
    project.write("a.mlir", f"// RUN: mlir-opt %s {nested if place % 2 else flags}\n{RESOURCE}")
    [blame] = project.run("blame", "a.mlir").report["blames"]
    assert (blame["pass_name"], blame["after"]) == ("convert-arith-to-spirv", "[117440512, 1880162560]")
    assert blame["before"].startswith("[7, 70000]")
    assert f"pass {place + 1} of 10" in blame["culprit"]


@pytest.mark.parametrize(
    ("case", "options", "stage"),
    [
        ("hex/i24.mlir", (), "parsing"),
        ("hex/i24-printed.mlir", (), "printing"),
        ("hex/splat-wide.mlir", (), "parsing"),
        ("dense_resource/memref.mlir", (), "translation"),
        ("bytecode/dense.mlir", (), "reading bytecode"),
        ("krnl/threshold.mlir", ("--target", "sparc"), "pass"),
    ],
)
def test_blame_names_the_stage(project, case, options, stage):
    assert project.run("blame", FIXTURES / case, *options).report["blames"][0]["stage"] == stage


# It prints 65538 on a big-endian host. Its own `floorf` recurses unless the JIT is shown a real processor.
JIT_FAULT = """// RUN: mlir-runner %s -O0 -entry-point-result=void -shared-libs=%mlir_c_runner_utils
llvm.func @printI64(i64)
llvm.func @floorf(%x: f32) -> f32 {
  %0 = llvm.intr.floor(%x) : (f32) -> f32
  llvm.return %0 : f32
}
llvm.func @main() {
  %0 = llvm.mlir.constant(dense<[1, 2]> : vector<2xi16>) : vector<2xi16>
  %1 = llvm.bitcast %0 : vector<2xi16> to i32
  %2 = llvm.sitofp %1 : i32 to f32
  %3 = llvm.call @floorf(%2) : (f32) -> f32
  %4 = llvm.fptosi %3 : f32 to i64
  llvm.call @printI64(%4) : (i64) -> ()
  llvm.return
}
"""


def test_the_handover_of_a_jit_test_runs(project):
    project.write("a.mlir", JIT_FAULT)
    assert project.check("a.mlir", "--host", "s390x", "--handover", "out").status == 1
    [folder] = Path("out").iterdir()
    (folder / "test.mlir").write_text(JIT_FAULT)  # whatever the reduction has left of it
    with open_toolbox(ToolSettings(), scratch=project.folder, inputs=()) as toolbox:
        qemu, *_, tool = map(Path, toolbox.toolchain("s390x").tools["mlir-opt"].argv)
    (folder / "s390x").mkdir()
    for entry in tool.parents[4].iterdir():
        (folder / "s390x" / entry.name).symlink_to(entry)
    env = {"PATH": f"{qemu.parent}:/usr/bin:/bin"}
    result = subprocess.run([folder / "reproduce.sh"], env=env, capture_output=True, text=True)
    assert result.stdout.endswith("== s390x: wrong\n65538"), result.stderr


def test_the_handover_reproduces_without_endiff(project):
    project.write("a.mlir", SWAPPED)
    assert project.check("a.mlir", "--handover", "out").status == 1
    [folder] = Path("out").iterdir()
    assert {path.name for path in folder.iterdir()} == {"test.mlir", "reproduce.sh", "versions.txt", "report.md"}
    assert "19.1.7" in (folder / "report.md").read_text()
    with open_toolbox(ToolSettings(), scratch=project.folder, inputs=()) as toolbox:
        qemu, *_, tool = map(Path, toolbox.toolchain("s390x").tools["mlir-translate"].argv)
    root = tool.parents[4]
    project.wrap('real "$@"', NATIVE, "mlir-translate")
    variables = {"S390X_ROOT": str(root), f"{NATIVE.upper()}_BIN": str(project.folder / "tools")}
    result = subprocess.run(
        [folder / "reproduce.sh"],
        env={"PATH": f"{qemu.parent}:/usr/bin:/bin", **variables},
        capture_output=True,
        text=True,
    )
    right, wrong = result.stdout.split("== s390x")
    assert ("i32 7" in right, "i32 117440512" in wrong) == (True, True), result.stderr
