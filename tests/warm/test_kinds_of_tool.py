"""Every kind of tool is kept warm, and so is every front's. A tool that falls back to new processes fails here."""

import shutil
from pathlib import Path

import pytest
from endiff.api import open_endiff
from endiff.config.tools import ToolSettings
from endiff.options import Options
from endiff.platforms import HOSTS
from endiff.toolchains.built.registry import all_built
from endiff.toolchains.debian.trees import open_debian
from endiff.toolchains.files import capture
from endiff.toolchains.krnl import FLAGS
from endiff.toolchains.local import LocalRuntime
from endiff.toolchains.toolbox import open_toolbox
from processes import run_endiff
from projects import GOOD, NATIVE, SWAPPED, TOP, printed

CASES = 20
KRNL = (
    "// RUN: mlir-opt %s --allow-unregistered-dialect %{krnl-model}"
    " --pass-pipeline='builtin.module(krnl-model-lower)'\n"
    '"krnl.global"() {name = "c", shape = [2], value = dense<[7, 70000]> : tensor<2xi32>} : () -> memref<2xi32>\n'
)


def check_twenty(project, text, **options):
    """With one job at a time, each host needs one process of each tool."""
    for number in range(CASES):
        project.write(f"cases/{number}.mlir", text.replace("70000", str(70000 + number)))
    with open_endiff(Options(jobs=1, no_cache=True, **options)) as endiff:
        return [cell.verdict for cell in endiff.check(Path("cases")).cells]


def stock_file(project, host, tool):
    with open_toolbox(ToolSettings(), scratch=project.folder, inputs=()) as toolbox:
        return toolbox.toolchain(host).tools[tool].argv[-1]


@pytest.mark.parametrize("runtime", ["local", pytest.param("docker", marks=pytest.mark.docker)])
def test_the_stock_tools_of_both_hosts(project, starts, runtime, request):
    if runtime == "docker":
        request.getfixturevalue("base_image")
    line = "// RUN: mlir-opt %s | mlir-translate --mlir-to-llvmir | opt -S | llc -mtriple=s390x-linux-gnu\n"
    verdicts = check_twenty(project, line + GOOD.partition("\n")[2], runtime=runtime)
    assert verdicts == ["pass"] * 2 * CASES
    assert [starts.of(tool) for tool in ("mlir-opt", "mlir-translate", "opt", "llc")] == [2, 2, 2, 2]


def test_a_fault_costs_no_process(project, starts):
    assert check_twenty(project, SWAPPED.replace("@g", "@g70000")) == ["pass", "wrong"] * CASES
    assert starts.of("mlir-translate") == 2


def test_no_batch_gives_every_step_a_process(project, starts):
    for number in range(2):
        project.write(f"{number}.mlir", printed(300 + number))
    with open_endiff(Options(no_batch=True, no_cache=True)) as endiff:
        endiff.check(Path())
    assert starts.of("mlir-opt") == 4


def test_a_plugin(project, starts):
    assert check_twenty(project, KRNL) == ["pass"] * 2 * CASES
    assert starts.of("mlir-opt") == 2


def test_a_driver_that_the_user_declares(project, starts):
    project.write("endiff.yaml", f"tools: {{s390x: {{my-opt: '{stock_file(project, 's390x', 'mlir-opt')}'}}}}\n")
    verdicts = check_twenty(project, printed(70000).replace("mlir-opt", "my-opt"), hosts=("s390x",))
    assert len(verdicts) == CASES
    assert set(verdicts) <= {"pass", "blind"}
    assert starts.of("mlir-opt") == 1


@pytest.mark.slow
def test_the_driver_of_a_project(project, starts):
    shutil.copytree(TOP / "examples/lookup-table", project.folder, dirs_exist_ok=True)
    assert check_twenty(project, Path("test/lower.mlir").read_text().replace("16]", "70000]")) == ["pass"] * 2 * CASES
    assert starts.of("lut-opt") == 2


@pytest.mark.slow
@pytest.mark.parametrize("built", all_built(), ids=lambda built: f"{built.name}-{built.host}")
def test_each_source_build_of_this_machine(project, starts, built):
    """`ci/sparc-build` makes one for SPARC, and `endiff build --source` others."""
    mlir = int(built.version.split(".")[0])
    verdicts = check_twenty(project, printed(70000), hosts=(built.host,), toolchains=(built.name,), mlir=mlir)
    assert verdicts == ["pass"] * CASES
    assert starts.of("mlir-opt") == len({NATIVE, "s390x", built.host})


def test_the_api_keeps_its_tools_from_call_to_call(project, starts):
    with open_endiff(Options(no_cache=True, jobs=1)) as endiff:
        for number in range(300, 303):
            assert endiff.run(printed(number), host="s390x").constants["c.v"].values == [7, number]
            assert endiff.check(printed(number)).exit_status == 0
    assert starts.of("mlir-opt") == 2


def test_the_api_sees_that_a_warm_tool_was_replaced(project):
    project.write("endiff.yaml", "tools: {native: {my-opt: my-opt}}\n")
    outputs = []
    with open_endiff() as endiff:
        for program in ("cat", "tac"):
            Path("my-opt").unlink(missing_ok=True)
            shutil.copy(shutil.which(program), "my-opt")
            outputs.append(endiff.run("// one\n// two\n", "my-opt %s").data)
    assert outputs == [b"// one\n// two\n", b"// two\n// one\n"]


def test_verbose_names_a_script(project):
    project.write("a.mlir", printed(300))
    project.wrap('real "$@"', NATIVE)
    said = [run_endiff("check", "a.mlir", *flags).stderr for flags in ((), ("--verbose",))]
    assert [f"mlir-opt on {NATIVE} starts anew for every step: it is a script" in each for each in said] == [
        False,
        True,
    ]


PACK = """
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
using namespace mlir;
struct Pack : PassWrapper<Pack, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Pack)
  Pack() = default;
  Pack(const Pack &other) : PassWrapper(other) {}
  StringRef getArgument() const final { return "pack"; }
  Option<bool> swap{*this, "swap", llvm::cl::init(__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)};
  void runOnOperation() override {
    auto value = getOperation()->getAttrOfType<IntegerAttr>("c.v");
    if (swap)
      getOperation()->setAttr("c.v", IntegerAttr::get(value.getType(), value.getValue().byteSwap()));
  }
};
extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "pack", "1", [] { PassRegistration<Pack>(); }};
}
"""


@pytest.mark.slow
def test_a_pass_option_that_defaults_to_the_hosts_order_is_wrong_in_any_company(project):
    """The loader fills in $LIB, so that both hosts are given the very same command."""
    source = project.write("Pack.cpp", PACK)
    with open_debian() as debian:
        for host in (HOSTS[NATIVE], HOSTS["s390x"]):
            plugin = project.write(f"lib/{host.gnu}/pack.so", "")
            compiler = LocalRuntime(debian, 19).plugin_compiler(host)
            ended, said = capture(compiler, [*FLAGS, str(source), "-o", str(plugin)], project.folder, 1800)
            assert ended.status == 0, said
    load = f"// RUN: mlir-opt %s '--load-pass-plugin={project.folder}/$LIB/pack.so'"
    module = "module attributes {c.v = 300 : i32} {}\n"
    project.write("pack.mlir", f"{load} --pass-pipeline='builtin.module(pack)'\n{module}")
    project.write("other.mlir", f"{load} --cse\n{module}")
    together, again = (project.check("pack.mlir", "other.mlir") for _ in range(2))
    alone = project.check("pack.mlir", "--no-cache")
    for run in (alone, together, again):
        assert [cell["verdict"] for cell in run.cells if cell["case"] == "pack.mlir"] == ["pass", "wrong"]
    assert all(cell["cached"] for cell in again.cells)
