"""RUN lines as real suites write them."""

from pathlib import Path

import pytest
from endiff.cases.files import read_cases
from endiff.cases.reading import Reader
from endiff.cases.search import Search
from endiff.config.project import Config
from projects import GOOD, NATIVE, SWAPPED


def cases_of(project, text, **settings):
    return read_cases(project.write("t.mlir", text), Reader.of(Config(**settings), None, project.folder))


@pytest.mark.parametrize(
    ("text", "pipelines"),
    [
        ("//RUN:mlir-opt %s | FileCheck %s", [["mlir-opt t.mlir"]]),
        ("// RUN: mlir-opt %s \\\n// RUN:   --cse \\\n// RUN: | mlir-opt", [["mlir-opt t.mlir --cse", "mlir-opt"]]),
        ("// RUN: mlir-opt %s\n// RUN: mlir-opt %s --cse", [["mlir-opt t.mlir"], ["mlir-opt t.mlir --cse"]]),
        ("// RUN: mlir-opt %s -o %t && mlir-opt %t --cse", [["mlir-opt t.mlir -o t.tmp", "mlir-opt t.tmp --cse"]]),
        ("// RUN: mlir-opt < %s > %t.1\n// RUN: mlir-opt < %t.1 2>&1 | FileCheck %s", [["mlir-opt", "mlir-opt"]]),
        ("// RUN: not mlir-opt %s 2>&1 | FileCheck %s", [["not mlir-opt t.mlir"]]),
        ("// RUN: mlir-opt %s --x='a b' --y=\"c|d\" 100%%", [["mlir-opt t.mlir '--x=a b' '--y=c|d' 100%"]]),
        (
            "// DEFINE: %{p} = --cse\n// DEFINE: %{run} = mlir-opt %s %{p}\n// RUN: %{run}\n"
            "// REDEFINE: %{p} = --sccp\n// RUN: %{run}",
            [["mlir-opt t.mlir --cse"], ["mlir-opt t.mlir --sccp"]],
        ),
        ("// RUN: mlir-opt %s %if mlir-19 %{ --cse %} %else %{ --sccp %}", [["mlir-opt t.mlir --cse"]]),
        ("// RUN: mlir-opt %s\n// END.\n// RUN: mlir-opt %s --cse", [["mlir-opt t.mlir"]]),
    ],
)
def test_commands(project, text, pipelines):
    assert [[str(step) for step in case.steps] for case in cases_of(project, text)] == pipelines


def test_folders_and_settings_are_substituted(project):
    [case] = cases_of(project, "// RUN: %opt %S/a %p/b", substitutions={"%opt": "mlir-opt --cse"})
    assert case.steps[0].args == ("--cse", f"{project.folder}/a", f"{project.folder}/b")


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("awk 1 %s | mlir-opt", "needs awk"),
        ("sh -c 'touch owned'", "needs sh"),
        ("./mlir-opt %s", "not a declared tool"),
        ("mlir-opt %s > ../outside", "outside its scratch folder"),
        ("mlir-opt %s -o %S/outside", "outside its scratch folder"),
        ("mlir-opt %s 2> %S/outside", "outside its scratch folder"),
        ("mlir-opt %s > %s", "outside its scratch folder"),
        ("mlir-opt %s %unknown", "%unknown"),
        ("my-opt %s", "`projects:` or `tools:` in endiff.yaml can name it"),
        ("here=$(dirname %s)/opts.json", "$(...)"),
        ('mlir-opt %s "$(cat %S/flags | head -1)"', "$(...)"),
        ("mlir-opt %s `cat %S/flags`", "backticks"),
        ("clang -S -emit-llvm %S/a.c -o - | mlir-translate --import-llvm", "more of clang than the host's gcc can do"),
        ("cc %S/a.c %mlir_c_runner_utils -o %t", "links programs statically"),
        ("cc %S/a.c -o%S/a.out", "outside its scratch folder"),
        ("llvm-objcopy --strip-all %S/a.o", "outside its scratch folder"),
        ("llvm-ar rc %S/a.a %s", "outside its scratch folder"),
    ],
)
def test_what_cannot_run_is_skipped_with_its_reason(project, command, reason):
    [case] = cases_of(project, f"// RUN: {command}")
    assert reason in case.skip


def test_only_what_a_shell_would_expand_is_refused(project):
    text = "// RUN: flag=--cse\n// RUN: mlir-opt %s $flag\n// RUN: mlir-opt %s '$(a)' \"\\$(b) `c`\" $other"
    _, variable, plain = cases_of(project, text)
    assert "the shell variable $flag" in variable.skip
    assert plain.steps[0].args[1:] == ("$(a)", "$(b) `c`", "$other")


def test_no_shell_reads_an_argument(project):
    project.write("a.mlir", f"// RUN: mlir-opt %s '$(touch {project.folder}/owned)'\n")
    assert "pass" not in project.check("a.mlir").verdicts
    assert not (project.folder / "owned").exists()


def test_moving_lines_changes_no_id(project):
    first = cases_of(project, "// RUN: mlir-opt %s\n// RUN: mlir-opt %s --cse")
    second = cases_of(project, "\n\n// RUN: mlir-opt  %s \\\n// RUN: --cse\n\n// RUN: mlir-opt %s")
    assert {case.pipeline for case in first} == {case.pipeline for case in second}


@pytest.mark.parametrize(
    ("line", "verdicts"),
    [
        ("REQUIRES: asserts", ["skipped", "skipped"]),
        ("REQUIRES: mine && !other", ["pass", "wrong"]),
        ("REQUIRES: host-byteorder-little-endian", ["pass", "skipped"]),
        ("UNSUPPORTED: target=s390x-{{.*}}", ["pass", "skipped"]),
        ("XFAIL: target=s390x-{{.*}}", ["pass", "known"]),
    ],
)
def test_conditions(project, line, verdicts):
    project.write("endiff.yaml", "features: [mine]\n")
    project.write("a.mlir", f"{SWAPPED}// {line}\n")
    run = project.check("a.mlir")
    assert run.verdicts == verdicts
    assert bool(run.on("s390x")["findings"]) == (verdicts[1] != "skipped")


def test_an_xfail_test_that_every_host_rejects_is_known(project):
    project.write("a.mlir", "// RUN: mlir-opt %s\n// XFAIL: *\nnot.an.op\n")
    run = project.check("a.mlir")
    assert (run.status, run.verdicts) == (3, ["known", "known"])  # and so nothing at all was judged


def test_a_finding_in_a_split_file_has_the_users_line(project):
    project.write(
        "a.mlir",
        """// RUN: mlir-opt %s --split-input-file --verify-diagnostics
        // expected-error @below {{unknown}}
        func.what
        // -----
        module attributes {c.v = dense<[7, 300]> : tensor<2xi32>} {}
        // -----
        module attributes {c.v = dense<"0x010203040506"> : tensor<2xi24>} {}
        """,
    )
    run = project.check("a.mlir")
    assert run.on(NATIVE)["verdict"] == "pass"
    assert [finding["line"] for finding in run.on("s390x")["findings"]] == [7]


def test_skips_are_counted_by_reason_and_stop_nothing(project):
    for name in "ab":
        project.write(f"{name}.mlir", "// RUN: my-tblgen %s\n")
    project.write("c.mlir", GOOD)
    run = project.check(".")
    assert run.status == 0
    assert "4  needs my-tblgen, which is not a declared tool" in run.out


def test_a_search_follows_links_to_folders_and_never_loops(project):
    project.write("shared/a.mlir", GOOD)
    project.write("t/b.mlir", GOOD)
    for link, target in {"t/linked": "../shared", "shared/back": "../t", "t/self": ".", "t/up": ".."}.items():
        (project.folder / link).symlink_to(target)
    assert [str(path) for path in Search().fixtures([Path("t")])] == ["t/b.mlir", "t/linked/a.mlir"]


def test_a_run_line_over_the_limit_is_refused(project):
    [case] = cases_of(project, f"// RUN: mlir-opt %s --x={'a' * 100_000}")
    assert "longer than the limit of 100,000" in case.invalid


def test_a_case_is_called_by_its_commands(project):
    [case] = cases_of(
        project, "// RUN: mlir-opt %s --cse > %t\n// RUN: not mlir-opt < %t | mlir-opt %S/x | FileCheck %s"
    )
    assert case.run_line == "mlir-opt %s --cse > %t && not mlir-opt < %t | mlir-opt %S/x"
