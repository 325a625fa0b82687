"""No run passes on other code than the user's."""

import json

import pytest
from endiff.config.tools import ToolSettings
from endiff.toolchains.files import capture
from endiff.toolchains.toolbox import open_toolbox
from projects import BLIND, GOOD, NATIVE, printed

DRIVER = """#include <dlfcn.h>
#include <stdio.h>
int main(void) {
  int (*value)(void) = dlsym(dlopen(LIBRARY, RTLD_NOW), "value");
  printf("module attributes {c.v = dense<[7, %d]> : tensor<2xi32>} {\\n}\\n\\n", value());
}
"""


def test_settings_without_fixtures_do_not_check_the_bundled_corpus(project):
    project.write("endiff.yaml", "mlir: 19\n")
    run = project.check()
    assert (run.status, run.report) == (2, None)
    assert "names no `fixtures`" in run.err


def test_debians_tool_does_not_stand_in_for_one_that_is_named_for_this_machine(project):
    project.wrap('real "$@"', host=NATIVE)
    run = project.check(project.write("a.mlir", printed(70000)))
    assert (run.status, run.on("s390x")["verdict"]) == (3, "skipped")


def test_a_change_to_code_that_no_tool_is_built_from_is_no_pass(project):
    project.write("a.mlir", GOOD)
    project.write("Ops.td", "")
    project.commit()
    project.write("Ops.td", "def Broken")
    run = project.run("gate", "--base", "HEAD", "a.mlir")
    assert run.status == 3
    assert "The change touches Ops.td" in run.out
    assert project.run("gate", "--base", "HEAD", "a.mlir", "--same-tools").status == 0


def test_the_users_tool_has_run_though_its_cells_are_blind(project):
    project.write("a.mlir", GOOD)
    project.write("b.mlir", BLIND)
    project.wrap('real "$@"')
    project.write("Ops.td", "")
    project.commit()
    project.write("Ops.td", "def Mended")
    run = project.run("gate", "--base", "HEAD", "a.mlir", "b.mlir")
    assert (run.status, run.verdicts) == (0, ["pass", "pass", "blind", "blind"]), run.out


def test_the_cache_does_not_answer_for_a_tool_whose_library_has_changed(project):
    def compile_(source, output, *flags):
        with open_toolbox(ToolSettings(), scratch=project.folder, inputs=()) as toolbox:
            args = [str(project.write("source.c", source)), *flags, "-o", str(project.folder / output)]
            ended, said = capture(toolbox.c_compiler("s390x"), args, project.folder)
        assert ended.status == 0, said

    compile_(DRIVER, "my-opt", f'-DLIBRARY="{project.folder}/value.so"')
    project.write("endiff.yaml", "tools: {s390x: {mlir-opt: my-opt}}\n")
    verdicts = []
    for value in (70000, 1880162560):
        compile_(f"int value(void) {{ return {value}; }}", "value.so", "-shared", "-fPIC")
        verdicts.append(project.check(project.write("a.mlir", printed(70000))).on("s390x")["verdict"])
    assert verdicts == ["pass", "wrong"]


def test_a_build_that_is_older_than_its_source_does_not_run(project, tmp_path, monkeypatch):
    for tool in ("mlir-opt", "mlir-translate"):
        project.write(f"build/bin/{tool}", "")
    source = project.write("src/mlir/lib/Pass.cpp", "#error the edit").parents[2]
    record = {"schema": 1, "host": "s390x", "version": "19.1.7", "slim": False, "krnl_model": False, "origin": "mine"}
    record |= {"source": str(source), "fingerprint": "before", "digest": "0"}
    home = tmp_path / "cache/built/mine/s390x"
    home.mkdir(parents=True)
    (home / "toolchain.json").write_text(json.dumps(record))
    (project.folder / "build").rename(home / "0")
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path / "cache"))
    with (
        open_toolbox(ToolSettings(toolchains=("mine",)), scratch=project.folder, inputs=()) as toolbox,
        pytest.raises(Exception, match="is newer than the toolchain 'mine' for s390x; run `endiff build") as error,
    ):
        toolbox.toolchain("s390x")
    assert error.value.exit_status == 3


def declare_script(project, body):
    for host in ("native", "s390x"):
        project.write(f"{host}-opt", f"#!/bin/sh\n# for {host}\n{body}\n").chmod(0o755)
    project.write("endiff.yaml", "tools: {native: {my-opt: native-opt}, s390x: {my-opt: s390x-opt}}\n")


def test_a_tool_finds_the_file_that_the_test_names_beside_itself(project):
    declare_script(project, 'test -f "$1" && cat "$(dirname "$1")/data/weights.txt"')
    project.write("t/a.mlir", '// RUN: my-opt %s\nmodule attributes {my.location = "data/weights.txt"} {}\n')
    project.write("t/data/weights.txt", "module attributes {my.w = dense<[7, 70000]> : tensor<2xi32>} {}\n")
    assert [cell["verdict"] for cell in project.check("t/a.mlir").cells] == ["pass", "pass"]


def test_the_folder_that_a_tool_runs_in_is_not_compared(project):
    declare_script(project, 'test -f "$1" && pwd >&2 && cat "$1"')
    project.write("a.mlir", "// RUN: my-opt %s\nmodule attributes {my.w = dense<[7, 70000]> : tensor<2xi32>} {}\n")
    for cell in project.check("a.mlir").cells:
        assert (cell["verdict"], "the folders of scratch files are not compared" in cell["unjudged"]) == ("pass", True)
