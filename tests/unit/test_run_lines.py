"""RUN lines are read as real lit reads them, and cut into the right cases."""

import re
from types import SimpleNamespace

import pytest
from endiff.cases.conditions import holds
from endiff.cases.files import read_cases
from endiff.cases.lit import Settings, read_script, run_lines
from endiff.cases.paths import SCRATCH, PathSubstitutions
from endiff.cases.reading import Reader
from endiff.cases.shell import pipelines
from endiff.config.project import Config
from lit import TestRunner
from lit.BooleanExpression import BooleanExpression
from lit.ShCommands import GlobItem, Seq
from lit.ShUtil import ShParser

FEATURES = frozenset({"asserts", "target=s390x-unknown-linux-gnu"})


@pytest.fixture
def cases(tmp_path):
    def read(*lines, **settings):
        (tmp_path / "t.mlir").write_text(
            "".join(f"// RUN: {line}\n" if line[:2] != "//" else f"{line}\n" for line in lines)
        )
        return read_cases(tmp_path / "t.mlir", Reader.of(Config(**settings), None, tmp_path, ("x86_64", "s390x")))

    return read


def lits_pipelines(node, joint=""):
    if isinstance(node, Seq):
        return [*lits_pipelines(node.lhs, joint), *lits_pipelines(node.rhs, node.op)]

    def redirection(operator, word):
        how = f"{operator[1] if operator[1:] else ''}{operator[0]}"
        return (how + word, "") if how == "2>&" else (how, word)

    commands = [
        (
            list(map(str, each.args)),
            {str(arg) for arg in each.args if isinstance(arg, GlobItem)},
            [redirection(*r) for r in each.redirects],
        )
        for each in node.commands
    ]
    return [(joint, commands)]


@pytest.mark.parametrize(
    "text",
    [
        "// RUN: a --x=\\\n// RUN:true | b",
        "// RUN: a 'one \\\n// RUN:    two' \\  \n// RUN: \"three\\\n// RUN: four\"",
        r"""// RUN: a x\ y "\"q\" \\ \$ \n" 'it''s' '' "a"'b'c""",
        "// RUN: a > f 2>&1 && b >> g 2> h || c < f ; d &> i 2>> j",
        "// RUN: a>f|b&&c",
        "// RUN: a *.mlir '*.x' b?c",
        "; RUN: a %(line) %(line+2) %(line - 1) \\\n; RUN: %(line)",
        "// RUN: a %if asserts %{ x %if other %{ y %} %else %{ z %} %} %else %{ w %} end",
        "// RUN: a %if !target={{s390x.*}} || (asserts && true) %{ | b %}",
        "// RUN: %if other %{ a %}\n// RUN: b",
        "// DEFINE: %{in} = 1\n// DEFINE: %{out} = a %{in} \\\n// DEFINE:   2\n"
        "// RUN: %{out}\n// REDEFINE: %{in} =\n// RUN: %{out}",
        "text before RUN: a\n// END.\n// RUN: b",
    ],
)
def test_commands_are_those_of_lit(tmp_path, text):
    (tmp_path / "t").write_text(text)
    lines = TestRunner.applySubstitutions(TestRunner._parseKeywords(tmp_path / "t")["RUN:"], [], FEATURES)
    lines = [re.sub(r"^%dbg\([^)]*\)", "", line) for line in lines]
    expected = [each for line in lines if line.strip() for each in lits_pipelines(ShParser(line).parse())]
    runs = run_lines(read_script(text.encode(), "t"), "t", Settings(FEATURES, ()))
    found = [
        (each.joint, [(command.words, command.globs, command.redirections) for command in each.commands])
        for run in runs
        for each in pipelines(run.text)
    ]
    assert found == expected


def test_every_substitution_of_lits_has_its_value(tmp_path):
    source = tmp_path / "a&b" / "t.mlir"
    test = SimpleNamespace(getSourcePath=lambda: str(source), config=SimpleNamespace(substitutions=[]))
    table = TestRunner.getDefaultSubstitutions(test, "/out", "/out/t.mlir")
    paths = PathSubstitutions(source, frozenset(), complete=True)
    assert len(table) > 30
    for name, _ in table:
        [expected] = TestRunner.applySubstitutions([name], table)
        # endiff's `%s` is a copy in the scratch folder, where `%t` is too.
        expected = re.sub(r"/?out/t\.mlir\.tmp", "t.tmp", re.sub(r".*/t\.mlir$", "t.mlir", expected))
        assert paths.fill_in(name).replace(SCRATCH, "") == expected, name


@pytest.mark.parametrize(
    "expression",
    [
        "asserts",
        "!asserts || true",
        "a && b || asserts",
        "!(a || asserts)",
        "target={{(s390x|sparc.*)-.*}}",
        "target=s390x",
    ],
)
def test_conditions_are_those_of_lit(expression):
    assert holds(expression, FEATURES) == BooleanExpression.evaluate(expression, FEATURES)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["mlir-opt %s | grep a | count 1"], ["mlir-opt %s"]),
        (["cat %s | mlir-opt"], ["mlir-opt < %s"]),
        (["sed s/a/b/ %s | mlir-opt | sort"], ["sed s/a/b/ %s | mlir-opt"]),
        (
            ["mlir-opt %s | tee %t | FileCheck %s", "mlir-opt %t"],
            ["mlir-opt %s | tee %t && mlir-opt %t"],
        ),
        (["export A=1", "env -u A B=2 not mlir-opt %s"], ["env B=2 not mlir-opt %s"]),
        (
            ["mlir-opt %s --dump=%t", "mlir-opt %s --cse --dump=%t"],
            ["mlir-opt %s --dump=%t", "mlir-opt %s --cse --dump=%t"],
        ),
        (["mlir-opt %s --dump=%t", "mlir-opt %t"], ["mlir-opt %s --dump=%t", "mlir-opt %s --dump=%t && mlir-opt %t"]),
        (
            ["rm -rf %t", "split-file %s %t", "mlir-opt %t/a", "mlir-opt %t/b"],
            ["split-file %s %t && mlir-opt %t/a", "split-file %s %t && mlir-opt %t/b"],
        ),
        (["mkdir %t && cd %t && mlir-opt %s -o a"], ["mlir-opt ../t.mlir -o ../%t/a"]),
    ],
)
def test_cases(cases, lines, expected):
    assert [case.run_line for case in cases(*lines)] == expected


def test_ids_are_those_of_the_first_release(cases):
    """Each was printed by 335b864."""
    lines = ["mlir-opt %s > %t", "sed -i s/my.w/my.v/ %t", "mlir-opt %t | FileCheck %s"]
    assert [case.pipeline for case in cases(*lines)] == ["print-263a00"]
    assert cases("mlir-opt %s --cse | mlir-cpu-runner")[0].pipeline.startswith("run-")
    assert [case.pipeline for case in cases("mlir-opt %s -o %t", "rm %t", "not mlir-opt %t")] == ["print-fbf92e"]
    [alone] = cases("mlir-opt %s -o %t")
    for reader in ("mlir-runner %t", "env A=1 mlir-opt %t", "mlir-opt %t -o %{t:stem}", "diff %t %s", "awk 1 %t"):
        assert cases("mlir-opt %s -o %t", reader)[0].pipeline == alone.pipeline


@pytest.mark.parametrize(
    ("lines", "tools"),
    [
        (["mlir-opt %s && mlir-translate side.bin"], ["mlir-opt", "mlir-translate"]),
        (["mlir-opt %s", "mlir-translate out/side.bin"], ["mlir-opt", "mlir-translate"]),
        (["llc %s", "mlir-opt %s && mlir-translate side.bin"], ["mlir-opt", "mlir-translate"]),
        (["mlir-opt %s && mlir-translate --seed 1.5"], ["mlir-translate"]),
        (["mlir-opt %s && mlir-translate %s --name a.b"], ["mlir-translate"]),
    ],
)
def test_a_file_that_no_command_names_is_the_work_of_an_earlier_tool(cases, lines, tools):
    assert [step.tool for step in cases(*lines)[-1].steps] == tools


def test_the_same_tools_around_other_edits_are_other_cases(cases):
    found = cases(*(line for n in "12" for line in ("mlir-opt %s > %t", f"sed -i s/a/{n}/ %t", "mlir-opt %t")))
    assert len({case.pipeline for case in found}) == 2


def test_lines_that_differ_only_in_their_checks_are_one_case_with_both(cases):
    [case] = cases("mlir-opt %s | FileCheck %s", "mlir-opt %s | FileCheck %s --check-prefix=B")
    assert [step.args for step in case.script if step.tool == "FileCheck"] == [
        ("t.mlir",),
        ("t.mlir", "--check-prefix=B"),
    ]


@pytest.mark.parametrize(
    "edit",
    [
        "awk 1 %t",
        "%python edit.py -o %t",
        "sed -i 'e id' %t",
        "sort -o %t %t",
        "edit %T",
        "edit '%t",
        "cp %unknown %t",
        "cd %S/none",
    ],
)
def test_nothing_is_judged_on_a_file_that_a_missing_command_may_have_changed(cases, edit):
    first, *others = cases("mlir-opt %s -o %t", edit, "mlir-opt %t --cse")
    assert (first.run_line, first.skip) == ("mlir-opt %s -o %t", "")
    assert others
    assert all(case.skip for case in others)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("sed 'e id' %s | mlir-opt", "sed's e, r or w"),
        ("sed s/a/id/e %s | mlir-opt", "sed's e, r or w"),
        ("sed -e p -e '1{w /tmp/x' -e } %s | mlir-opt", "sed's e, r or w"),
        ("sed 's/a/b/gw /tmp/x' %s | mlir-opt", "sed's e, r or w"),
        ("sed 'r /etc/hostname' %s | mlir-opt", "sed's e, r or w"),
        ("sed -f %S/script %s | mlir-opt", "sed -f"),
        ("sort --compress-program=sh %s | mlir-opt", "sort --compress-program"),
        ("cat %s | tee %S/x | mlir-opt", "outside its scratch folder"),
        ("cp %s %t/../../x && mlir-opt %t/../../x", "outside its scratch folder"),
        ("sed -i s/a/b/ %S/t.mlir && mlir-opt %S/t.mlir", "outside its scratch folder"),
        ("cd %S && mlir-opt %s -o x", "outside its scratch folder"),
        ("env LD_PRELOAD=x.so mlir-opt %s", "sets LD_PRELOAD"),
        ("export QEMU_LOG_FILENAME=x && mlir-opt %s", "sets QEMU_LOG_FILENAME"),
        ("env PATH=%S mlir-opt %s", "sets PATH"),
        ("env sh -c id", "needs sh"),
    ],
)
def test_a_fixture_gets_no_shell_and_writes_only_in_its_scratch_folder(cases, line, reason):
    assert reason in cases(line)[-1].skip


def test_an_if_gives_each_host_its_own_commands(cases):
    [case] = cases("mlir-opt %s | mlir-opt %if target={{s390x.*}} %{ --cse %} | FileCheck %s")
    assert [str(case.on(host, host).steps[1]) for host in ("x86_64", "s390x")] == ["mlir-opt", "mlir-opt --cse"]


def test_each_part_of_a_round_trip_gets_a_writer_and_a_reader(cases):
    parts = ["// \nmodule {}", "// -----\n// expected-error {{no}}\nbad", "// -----\nmodule @b {}"]
    written, *added = cases("mlir-opt %s --split-input-file --verify-diagnostics --verify-roundtrip", *parts)
    assert not written.writer_steps
    assert [case.run_line for case in added] == [
        f"sed -n {lines}p %s | mlir-opt --emit-bytecode | mlir-opt" for lines in ("1,3", "5,6", "8,9")
    ]
    assert [case.may_be_invalid for case in added] == [False, True, False]
