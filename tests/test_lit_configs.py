"""Configurations as real projects write them."""

import uuid

import pytest
from endiff.toolchains.built import registry
from endiff.toolchains.debian.trees import open_debian
from projects import GOOD, SWAPPED
from test_lit_suites import planned

PLAIN = "// RUN: mlir-opt %s\n"
RUNS = ["mlir-opt %s"] * 2
START = """
import os, lit.formats, lit.util
from lit.llvm import llvm_config
from lit.llvm.subst import ToolSubst
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".txt"]
config.test_source_root = os.path.dirname(__file__)
"""
OF_OTHER_RELEASES = [
    "config.test_format = lit.formats.ShTest(execute_external=True)",
    "config.test_format = lit.formats.ShTest(not llvm_config.use_lit_shell)",
    "config.test_format = lit.formats.ShTest(execute_external=True, force_execute_external=True)",
    "lit_config.maxIndividualTestTime = 60",
    "config.maxIndividualTestTime = 60",
    "lit_config.quiet or lit_config.note(lit.util.to_string(lit.util.to_bytes('loud')))",
    "lit.util.mkdir_p(config.obj_root + '/test')",
    "config.unsupported = 'shell' not in config.available_features",
    "llvm_config.add_tool_substitutions([ToolSubst('not-built', unresolved='fatal')], [config.llvm_tools_dir])",
]


def test_configurations_for_lit_16_to_24_load(project):
    for number, line in enumerate(OF_OTHER_RELEASES):
        project.write(f"{number}/lit.cfg.py", START + line)
        project.write(f"{number}/a.mlir", f"{PLAIN}// REQUIRES: shell\n")
    found, _ = planned(*map(str, range(len(OF_OTHER_RELEASES))), lit=True)
    assert list(found.values()) == [RUNS] * len(OF_OTHER_RELEASES)


@pytest.mark.parametrize("name", ["obj_root", "acme_obj_root", "binary_dir", "build_dir", "acme_build_root"])
def test_a_guessed_build_folder_is_not_the_machines_root(project, name):
    project.write("t/lit.cfg.py", START + f"assert os.path.isdir(config.{name}) and config.{name} != '/'")
    project.write("t/a.mlir", PLAIN)
    assert list(planned("t", lit=True)[0].values()) == [RUNS]


WAYS_TO_THE_CONFIGURATION = [
    '"@ACME_SOURCE_DIR@" + "/{}/checks/lit.cfg.py"',
    "r'@ACME_ROOT@/{}/checks/lit.cfg.py'",
    'os.path.join("@ACME_ROOT@", "{}", "checks", "lit.cfg.py")',
    'os.path.join(config.top, "{}/checks/lit.cfg.py")',
    '"@CMAKE_CURRENT_SOURCE_DIR@/lit.cfg.py"',
]


def test_a_template_reaches_its_configuration_however_it_spells_the_way(project):
    project.write("CMakeLists.txt", "project(acme)")
    for number, way in enumerate(WAYS_TO_THE_CONFIGURATION):
        template = f'config.top = "@CMAKE_SOURCE_DIR@"\nlit_config.load_config(config, {way.format(number)})'
        project.write(f"{number}/checks/lit.site.cfg.py.in", template)
        project.write(f"{number}/checks/lit.cfg.py", START + 'config.substitutions.append(("%top", config.top))')
        project.write(f"{number}/checks/a.mlir", "// RUN: mlir-opt %s %top")
    found, _ = planned(*(f"{number}/checks" for number in range(len(WAYS_TO_THE_CONFIGURATION))), lit=True)
    assert list(found.values()) == [[f"mlir-opt %s {project.folder}"] * 2] * len(WAYS_TO_THE_CONFIGURATION)


def test_cmakes_configuration_is_taken_where_bazel_has_the_usual_name(project):
    project.write("t/lit.cfg.py", "os.environ['RUNFILES_DIR']")
    project.write("t/lit.cmake.cfg.py", START)
    project.write("t/lit.cmake.site.cfg.py.in", 'lit_config.load_config(config, "@TOP@/t/lit.cmake.cfg.py")')
    project.write("t/a.mlir", PLAIN)
    assert planned("t", lit=True) == ({"t/a.mlir": RUNS}, [])


OWN_FORMAT = """
import lit.formats, lit.Test
class Headers(lit.formats.TestFormat):
    def getTestsInDirectory(self, suite, path, _, local):
        yield lit.Test.Test(suite, (*path, "no-such-file.td"), local)
config.test_format = Headers()
"""


def test_what_cannot_run_stays_listed_and_spares_the_rest(project):
    project.write("t/lit.cfg.py", START + "if not config.with_weights:\n    config.excludes = ['extra']")
    project.write(
        "t/lit.site.cfg.py.in", 'config.with_weights = @WEIGHTS@\nlit_config.load_config(config, "@T@/t/lit.cfg.py")'
    )
    project.write("t/a.mlir", PLAIN)
    project.write("t/CMakeLists.txt", "# the list of tests")
    project.write("t/extra/b.mlir", PLAIN)
    project.write("t/own/lit.local.cfg", OWN_FORMAT)
    project.write("t/needs-build/lit.local.cfg", "raise ValueError('cannot find the headers')")
    project.write("t/needs-build/c.mlir", PLAIN)
    found, warnings = planned("t", lit=True)
    assert (found.pop("t/a.mlir"), warnings) == (RUNS, [])
    reasons = {name: each[0] for name, each in found.items()}
    assert "has no RUN line" in reasons.pop("t/CMakeLists.txt")
    assert "an option that endiff guessed to be off" in reasons.pop("t/extra/b.mlir")
    assert "lit's format Headers" in reasons.pop("t/own/no-such-file.td")
    assert "cannot find the headers" in reasons.pop("t/needs-build/c.mlir")
    assert not reasons


CMAKE = """
cmake_minimum_required(VERSION 3.20)
project(acme C)
set(WEIGHTS 1)
configure_file(t/lit.site.cfg.py.in elsewhere/lit.site.cfg.py @ONLY)
configure_file(t/Inputs/made.mlir made.mlir COPYONLY)
add_executable(acme-tool main.c)
"""
SITE = """
config.with_weights = @WEIGHTS@
config.substitutions.append(("%made", "@CMAKE_BINARY_DIR@/made.mlir"))
config.substitutions.append(("%order", "@CMAKE_C_BYTE_ORDER@"))
lit_config.load_config(config, "@CMAKE_SOURCE_DIR@" + "/t/lit.cfg.py")
"""


@pytest.fixture
def built_project(project):
    name = uuid.uuid4().hex
    project.write("endiff.yaml", f"fixtures: [t]\nlit: true\nprojects: {{n{name}: {{source: ., tools: [acme-tool]}}}}")
    project.write("CMakeLists.txt", CMAKE)
    project.write("main.c", "int main(void) { return 0; }")
    project.write("t/lit.site.cfg.py.in", SITE)
    project.write("t/lit.cfg.py", START + "config.excludes = ['Inputs'] + ([] if config.with_weights else ['extra'])")
    project.write("t/Inputs/made.mlir", GOOD)
    project.write("t/a.mlir", "// RUN: mlir-opt %made\n")
    project.write("t/extra/weights.mlir", GOOD)
    yield project
    with open_debian() as debian:
        registry.remove(debian.store, f"project-n{name}")


def test_each_host_has_the_site_that_its_build_wrote(built_project):
    built_project.write("t/order.mlir", "// RUN: mlir-opt %order\n")
    found, _ = planned("t")
    assert found["t/order.mlir"] == ["mlir-opt LITTLE_ENDIAN", "mlir-opt BIG_ENDIAN"]
    assert found["t/extra/weights.mlir"] == ["mlir-translate --mlir-to-llvmir %s"] * 2
    assert len(set(found["t/a.mlir"])) == 1  # or the hosts would not be compared


@pytest.mark.slow
def test_each_side_of_the_gate_has_the_site_that_its_build_wrote(built_project):
    built_project.write("t/extra/weights.mlir", SWAPPED)
    built_project.commit()
    run = built_project.run("gate", "--base", "HEAD")
    assert (run.status, run.verdicts) == (0, ["pass", "pass", "pass", "known"]), run.out + run.err

    built_project.write("CMakeLists.txt", CMAKE.replace("WEIGHTS 1", "WEIGHTS 0"))
    run = built_project.run("gate", "--base", "HEAD")
    assert run.status == 1, run.out + run.err
    assert {cell["case"] for cell in run.cells if cell["change"] == "lost"} == {"t/extra/weights.mlir"}
