"""`endiff check` as a user meets it: verdicts, exit statuses and messages."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from endiff import __version__
from endiff.places import cache_dir
from processes import run_endiff
from projects import BLIND, FIXTURES, GOOD, NATIVE, SWAPPED, printed

REJECTED = "// RUN: mlir-opt %s\nnot.an.op\n"


def test_with_nothing_named_it_shows_the_resource_and_krnl_faults(project):
    run = project.check()
    assert run.status == 0
    assert "[117440512, 1880162560]" in run.out
    assert "00 00 00 07 became 07 00 00 00" in project.check("--verbose").out
    assert f"{NATIVE} for sparc" in run.out
    assert "\x1b" not in run.out


def test_the_json_follows_the_contract_and_its_command_reruns_the_cell(project):
    project.write("a b/c.mlir", SWAPPED)
    run = project.check("a b/c.mlir")
    cell = run.on("s390x")
    assert (run.status, run.report["schema"]) == (1, 1)
    assert (cell["case"], cell["target"], cell["verdict"], cell["compared"]) == ("a b/c.mlir", None, "wrong", 2)
    assert [(each["constant"], each["line"], each["kind"]) for each in cell["findings"]] == [("@g", 2, "byte-swap")]
    again = subprocess.run(f"{cell['command']} --json again.json", shell=True, capture_output=True)
    assert again.returncode == 1
    assert [each["id"] for each in json.loads(Path("again.json").read_text())["cells"]] == [cell["id"]]


@pytest.mark.parametrize(
    ("files", "status"),
    [([GOOD], 0), ([GOOD, BLIND], 0), ([BLIND], 3), ([SWAPPED, BLIND], 1), ([REJECTED, SWAPPED], 2)],
)
def test_exit_status(project, files, status):
    for number, text in enumerate(files):
        project.write(f"{number}.mlir", text)
    assert project.check(".").status == status


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["missing.mlir"], "missing.mlir does not exist"),
        (["empty"], "holds no"),
        (["a.mlir", "--host", "s390"], "did you mean 's390x'"),
        (["a.mlir", "--host", "sparc"], "is a target"),
        (["a.mlir", "--target", "spark"], "did you mean 'sparc'"),
        (["a.mlir", "--shard", "0/2"], "from 1 to N"),
        (["a.mlir", "--cell", "nothing"], "unknown cell"),
        (["a.mlir", "--baseline", "a.mlir"], "not valid JSON"),
        (["a.mlir", "--junit", "empty"], "cannot write"),
        (["a.mlir", "--run", "sh -c id"], "not a declared tool"),
    ],
)
def test_bad_usage(project, args, message):
    project.write("a.mlir", GOOD)
    (project.folder / "empty").mkdir()
    run = project.check(*args)
    assert run.status == 2
    assert message in run.out + run.err


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("endiff.yaml", "mlir: 19\nfixture: a\n", "endiff.yaml:2: unknown key 'fixture'; did you mean 'fixtures'?"),
        (
            "endiff.yaml",
            "hosts:\n- native\n- s39x\n",
            "endiff.yaml:3: hosts: unknown host 's39x'; did you mean 's390x'?",
        ),
        ("endiff.yaml", "mlir: 19\nmlir: 16\n", "endiff.yaml:2: the key 'mlir' appears twice"),
        ("endiff.yaml", "mlir: 19.10\n", "endiff.yaml:1: mlir:"),
        ("a.mlir", GOOD + "// ENDIFF: preserve: true\n", "a.mlir:3: unknown key 'preserve'; did you mean 'preserves'?"),
        ("a.mlir", GOOD + "// ENDIFF: targets: [sparc32]\n", "a.mlir:3: targets: unknown target 'sparc32'"),
        ("a.mlir", GOOD.encode("utf-16"), "is UTF-16 text"),
    ],
)
def test_a_wrong_file_gets_its_line_and_the_nearest_name(project, name, text, message):
    project.write("a.mlir", GOOD)
    project.write(name, text)
    run = project.check("a.mlir")
    assert run.status == 2
    assert message in run.out + run.err


def test_a_host_that_needs_a_build_names_the_command(project, tmp_path, monkeypatch):
    project.write("a.mlir", GOOD)
    assert project.check("a.mlir").status == 0
    (tmp_path / "tools").symlink_to(cache_dir() / "tools")  # Debian's tools, and none that this machine has built
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path))
    run = project.check("a.mlir", "--host", "sparc64")
    assert (run.status, run.verdicts) == (3, ["error"])
    assert "endiff build --host sparc64" in run.out


@pytest.mark.parametrize(
    ("stated", "verdict"),
    [("{'@g': [7, 0x11170]}", "pass"), ("{g: [7, 0x0100]}", "wrong"), ("{'@other': 7}", "error")],
)
def test_stated_values(api, stated, verdict):
    cells = api.check(f"{GOOD}// ENDIFF: expect: {stated}\n").cells
    assert [cell.verdict for cell in cells] == [verdict] * 2
    assert [finding.expected for finding in cells[0].findings] == (["256"] if verdict == "wrong" else [])


def test_folding_alike_on_every_host_is_no_fault_unless_constants_must_be_kept(api):
    text = """// RUN: mlir-opt %s --canonicalize
    func.func @f() -> i32 {
      %0 = arith.constant 300 : i32
      %1 = arith.addi %0, %0 : i32
      return %1 : i32
    }
    """
    assert [cell.verdict for cell in api.check(text).cells] == ["pass", "pass"]
    assert [cell.verdict for cell in api.check(text + "// ENDIFF: preserves: true").cells] == ["wrong", "wrong"]


def test_an_unread_blob_makes_a_cell_blind_whatever_else_it_holds(api):
    text = SWAPPED + "llvm.mlir.global constant @h(258 : i32) : i32\n"
    cells = api.check(text, "mlir-opt").cells
    assert [(cell.verdict, bool(cell.unjudged)) for cell in cells] == [("blind", True)] * 2


def test_blobs_in_host_order(project):
    project.write("a.mlir", SWAPPED)
    assert project.check("a.mlir", "--blob-order", "host").verdicts == ["pass", "pass"]


def test_a_symbol_that_is_not_in_the_object_file_is_never_a_pass(project):
    project.write("a.mlir", GOOD.replace("global constant", "global available_externally constant"))
    assert "pass" not in project.check("a.mlir", "--target", "sparc").verdicts


def test_bytecode_and_llvm_ir_are_inputs(project):
    project.write("in.txt", SWAPPED)
    assert run_endiff("exec", "mlir-opt", "in.txt", "--emit-bytecode", "-o", "a.mlirbc").returncode == 0
    project.write("b.ll", "@g = constant [2 x i32] [i32 7, i32 70000]\n")
    run = project.check("a.mlirbc", "b.ll", "--host", "s390x")
    verdicts = {cell["pipeline"]: cell["verdict"] for cell in run.cells}
    assert (verdicts["read-blobs"], verdicts["import"], verdicts["import-export"]) == ("wrong", "pass", "pass")


def test_the_python_interface_decodes_constants(api):
    source = FIXTURES / "dense_resource/global.mlir"
    values = [
        api.run(source, "mlir-translate --mlir-to-llvmir", host).constants["@ints"].values for host in (NATIVE, "s390x")
    ]
    assert values == [[7, 70000], [117440512, 1880162560]]


def test_a_report_stays_short_when_a_million_elements_are_wrong(project):
    count = 1_000_000
    project.write(
        "a.mlir",
        SWAPPED.replace("2x", f"{count}x").replace("2 x", f"{count} x").replace("0700000070110100", "07000000" * count),
    )
    run = project.check("a.mlir")
    assert [finding["count"] for finding in run.on("s390x")["findings"]] == [count]
    assert len(run.out) + len(json.dumps(run.report)) < 6000


def test_version_help_and_completion_import_no_heavy_library():
    assert __version__ in run_endiff("--version").stdout
    code = (
        "import sys, endiff.cli.main, endiff.plugin; print({'numpy', 'pydantic', 'rich', 'docker'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
    words = {"_ENDIFF_COMPLETE": "bash_complete", "COMP_WORDS": "endiff check --host s3", "COMP_CWORD": "3"}
    assert run_endiff(env={**os.environ, **words}).stdout == "plain,s390x\n"


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour(project, variables, coloured):
    project.write("a.mlir", printed(300))
    environment = {
        **os.environ,
        "TTY_COMPATIBLE": "1",
        "FORCE_COLOR": "1",
        "TERM": "xterm",
        "NO_COLOR": "",
        **variables,
    }
    assert ("\x1b[32m" in project.check("a.mlir", env=environment).out) == coloured


def test_init_writes_settings_that_check_can_use(project):
    project.write("test/lit.cfg.py", "")
    project.write("test/a.mlir", GOOD)
    project.write("build/CMakeCache.txt", "")
    project.write("build/copy.mlir", GOOD)
    assert run_endiff("init").returncode == 0
    assert [cell["case"] for cell in project.check().cells] == ["test/a.mlir"] * 2
    before = Path("endiff.yaml").read_text()
    assert run_endiff("init").returncode == 2
    assert Path("endiff.yaml").read_text() == before


def test_the_name_of_the_emulator_in_a_log_is_no_difference(project):
    project.write("a.mlir", printed(300).replace("%s", "%s --cse --log-actions-to=-"))
    assert project.check("a.mlir").verdicts == ["pass", "pass"]


@pytest.mark.parametrize(("flag", "given"), [("", ""), ("--mlir-disable-threading=false", "=false")])
def test_passes_run_on_one_thread_unless_the_case_chooses(project, flag, given):
    project.wrap(f'echo "$@" >> {project.folder}/arguments; real "$@"')
    project.write("a.mlir", printed(300).replace("%s", f"%s {flag}"))
    assert project.check("a.mlir", "--no-cache").verdicts == ["pass", "pass"]
    words = (project.folder / "arguments").read_text().split()
    assert {word for word in words if "threading" in word} == {f"--mlir-disable-threading{given}"}


def test_a_test_that_expects_threads_to_be_refused_keeps_them(project):
    flags = "-mlir-print-ir-module-scope -mlir-print-ir-before=cse"
    project.write("a.mlir", f"// RUN: not mlir-opt %s {flags} 2>&1 | FileCheck %s\n// CHECK: multi-threading\n")
    assert project.check("a.mlir").verdicts == ["blind", "blind"]


def test_the_generic_form_may_put_regions_in_another_order(project):
    text = """// RUN: mlir-opt %s --mlir-print-op-generic
func.func @pick(%key: index) -> i32 {
  %picked = scf.index_switch %key -> i32
  case 1 {
    %one = arith.constant 300 : i32
    scf.yield %one : i32
  }
  default {
    %other = arith.constant 70000 : i32
    scf.yield %other : i32
  }
  return %picked : i32
}
"""
    project.write("a.mlir", text)
    assert project.check("a.mlir").verdicts == ["pass", "pass"]


def test_a_test_of_the_local_reproducer_keeps_its_threads(project):
    project.wrap(f'echo "$@" >> {project.folder}/arguments; real "$@"')
    project.write("a.mlir", printed(300).replace("%s", "%s -mlir-pass-pipeline-local-reproducer"))
    assert project.check("a.mlir", "--no-cache").verdicts == ["pass", "pass"]
    commands = [line for line in (project.folder / "arguments").read_text().splitlines() if "reproducer" in line]
    assert commands
    assert not any("threading" in line for line in commands)


def test_a_stray_sparse_index_is_named_against_a_stated_value(api):
    text = "// RUN: mlir-opt %s --emit-bytecode | mlir-opt\n// ENDIFF: expect: {c.v: 'dense<[0, 5]> : tensor<2xi8>'}\n"
    cells = api.check(text + "module attributes {c.v = sparse<[[1]], [5]> : tensor<2xi8>} {}").cells
    assert [[each.kind for each in cell.findings] for cell in cells] == [[], ["out-of-range"], ["out-of-range"], []]


def test_a_printed_integer_with_bits_above_its_width_is_wrong(api):
    text = '// RUN: mlir-opt %s\nmodule attributes {c.v = dense<"0xCE49561AC9F22CA401"> : tensor<1xi65>} {}'
    right, wrong = api.check(text).cells
    assert (right.verdict, wrong.verdict, wrong.incomplete) == ("pass", "wrong", "")
    assert int(wrong.findings[0].actual) >= 1 << 65


def test_hosts_of_different_releases_are_judged_with_a_warning(project):
    """Only one of them can share a process."""
    project.write("old", "#!/bin/sh\necho LLVM version 16.0.6\n").chmod(0o755)
    project.write("endiff.yaml", "tools: {native: {mlir-opt: old}}")  # the version of mlir-opt is the host's
    project.write("a.mlir", GOOD)
    run = project.check("a.mlir", "--no-cache")
    assert run.verdicts == ["pass", "pass"]
    assert all(version in " ".join(run.report["warnings"]) for version in ("16.0", "19.1"))
