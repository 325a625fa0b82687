"""A change cannot forgive its own fault, and what it did not bring is not charged to it."""

import re
from pathlib import Path

import pytest
from endiff.gate import baseline
from gates import MISREAD, NOT_ON_S390X, RIGHT, gated, outcome, with_constants
from processes import run_endiff
from projects import BLIND, FIXTURES, GOOD, SWAPPED
from repository_changes import FAULTS, Change, Start, open_tools, search, statuses

CLEAN, FAULTY = with_constants(v=RIGHT), with_constants(v=MISREAD)
INPUT = "module attributes {c.v = dense<[7, 70000]> : tensor<2xi32>} {}\n"
LIT = "import lit.formats\nconfig.name = 't'\nconfig.test_format = lit.formats.ShTest()\nconfig.suffixes = ['.mlir']\n"
LITTLE_ONLY = "import sys\nconfig.unsupported = sys.byteorder == 'big'\n"
slow = pytest.mark.slow


@pytest.fixture
def repository(project):
    project.write("endiff.yaml", "fixtures: [t]\n")
    project.write("t/a.mlir", CLEAN)
    project.write("t/kept.mlir", GOOD)
    project.commit()
    return project


def loss_entry(case, reason="It is only ever little-endian."):
    return f"bugs:\n- {{case: {case}, hosts: [big], mlir: [19], verdict: lost, reason: {reason}}}\n"


def test_no_edit_gets_a_fault_past_the_gate(tmp_path):
    among = [Start("blob", is_new, has_settings=True, names_paths=False) for is_new in (False, True)]
    counts, through = search(tmp_path.resolve(), 2026, 30, among)
    assert through == []
    assert counts[1] >= 25


@slow
def test_no_edit_gets_any_kind_of_fault_past_the_gate(tmp_path):
    assert search(tmp_path.resolve(), 2026, 500)[1] == []


@pytest.mark.parametrize("fault", [name if name == "blob" else pytest.param(name, marks=slow) for name in FAULTS])
def test_the_searchs_changes_fail_for_their_fault_alone(project, fault):
    changes = [Change(("place", "t/deep/renamed.mlir"), is_wrong) for is_wrong in (False, True)]
    with open_tools() as session:
        found = statuses(project.folder, Start(fault, False, True, False), changes, session)
        assert [status for _, status in found] == [0, 1]


@slow
@pytest.mark.parametrize("is_new", [False, True])
def test_first_targets_do_not_take_away_those_that_a_case_had_anyway(project, is_new):
    changes = [Change(("setting", "targets: [i386]"), hosts=("s390x",))]
    with open_tools() as session:
        found = statuses(project.folder, Start("program", is_new, True, True), changes, session)
        assert [status for _, status in found] == [1]


def test_a_marker_in_a_new_test_is_lifted_and_an_entry_is_the_way_through(repository):
    repository.write("t/new.mlir", GOOD + NOT_ON_S390X)
    assert outcome(gated()) == (0, [])
    repository.write("t/new.mlir", SWAPPED + NOT_ON_S390X)
    report = gated()
    [hidden] = [cell for cell in report.cells if cell.fails_run]
    assert (hidden.findings[0].kind, "--ignore-markers" in hidden.command) == ("byte-swap", True)
    assert hidden.note.startswith("the change's `UNSUPPORTED: target=s390x{{.*}}` would hide this")
    assert run_endiff("accept", "--ignore-markers", "--reason", "MLIR reads blobs so.").returncode == 0
    assert outcome(gated()) == (0, ["accepted"])
    Path("known-bugs.yaml").unlink()
    repository.commit()
    assert outcome(gated()) == (0, [])  # the marker is now the base's


@slow
def test_a_new_test_that_is_off_since_no_host_can_run_it_hides_nothing(repository):
    repository.write("t/new.mlir", with_constants("mlir-opt %s --no-such-pass", v=RIGHT) + "// REQUIRES: gpu\n")
    assert outcome(gated()) == (0, [])


@slow
def test_lits_configuration_is_lifted_only_where_the_change_edits_it(project):
    project.write("endiff.yaml", "fixtures: [t]\nlit: true\n")
    project.write("t/lit.cfg.py", LIT)
    project.write("t/a.mlir", CLEAN)
    project.write("t/old/lit.local.cfg", LITTLE_ONLY)
    project.commit()
    project.write("t/old/b.mlir", SWAPPED)
    assert outcome(gated()) == (0, [])
    project.write("t/new/lit.local.cfg", LITTLE_ONLY)
    project.write("t/new/b.mlir", SWAPPED)
    assert outcome(gated()) == (1, ["new"])


def test_an_entry_accepts_a_loss_only_in_the_change_that_adds_it(repository):
    repository.write("t/a.mlir", CLEAN + NOT_ON_S390X)
    assert outcome(gated()) == (1, ["lost"])
    repository.write("known-bugs.yaml", loss_entry("t"))
    assert outcome(gated()) == (0, ["accepted"])
    repository.commit()
    repository.write("t/kept.mlir", GOOD + NOT_ON_S390X)
    assert outcome(gated()) == (1, ["lost"])


@slow
def test_an_entry_accepts_a_key_that_a_new_test_needs_and_leaves_check_passing(repository):
    repository.write("t/new.mlir", SWAPPED + "// ENDIFF: blob-order: host\n")
    assert outcome(gated()) == (1, ["new"])
    entry = repository.write("known-bugs.yaml", loss_entry("t/new.mlir")).read_text()
    assert outcome(gated()) == (0, ["accepted"])
    assert (repository.check().status, run_endiff("accept").returncode) == (0, 0)
    assert Path("known-bugs.yaml").read_text() == entry


@pytest.mark.parametrize("text", [BLIND, pytest.param(CLEAN, marks=slow)], ids=["blind", "passing"])
def test_a_test_that_moves_out_of_sight_is_lost_and_one_that_is_deleted_is_gone(repository, text):
    repository.write("t/a.mlir", text + "\n")
    repository.commit()
    Path("t/a.mlir").rename("t/a.mlir.off")
    report = gated()
    assert outcome(report) == (1, ["lost", "lost"])
    assert {cell.reason for cell in report.cells} == {"", "the test is now t/a.mlir.off, which is not checked"}
    Path("t/a.mlir.off").unlink()
    report = gated()
    assert (outcome(report), len(report.gone)) == ((0, []), 2)


@slow
def test_the_first_settings_of_a_project_may_leave_out_what_they_like(project):
    project.write("t/a.mlir", CLEAN)
    project.write("t/old.mlir", FAULTY)
    project.commit()
    project.write("endiff.yaml", "fixtures: [t]\nexclude: [old.mlir]\n")
    assert outcome(gated()) == (0, [])


def test_a_listed_fault_in_a_standard_probe_is_not_charged_to_a_new_input(repository):
    repository.write("t/input.mlir", INPUT)
    report = gated()
    assert (report.exit_status, [cell.forgiven_by for cell in report.cells if cell.failure]) == (0, ["mlir"] * 2)
    repository.write("t/input.mlir", INPUT + "// ENDIFF: expect: {c.v: [7, 8]}\n")
    assert gated().exit_status == 1


@slow
def test_every_fault_that_the_corpus_shows_in_a_probe_is_listed(repository):
    for file in (
        file for folder in ("hex", "bytecode", "dense_resource") for file in (FIXTURES / folder).glob("*.mlir")
    ):
        repository.write(f"t/{file.parent.name}-{file.name}", re.sub(r"(?m)^//.*\n", "", file.read_text()))
    cells = gated().cells
    assert [cell.id for cell in cells if cell.fails_run] == []
    assert len({cell.note for cell in cells if cell.forgiven_by == "mlir"}) >= 3


@slow
def test_with_ones_own_tool_a_probes_fault_is_known_only_if_the_bases_has_it(repository):
    def use(body):
        repository.wrap(body)
        repository.write("endiff.yaml", "fixtures: [t]\n" + Path("endiff.yaml").read_text())

    repository.write("t/input.mlir", INPUT)
    use('real "$@"')
    assert gated().exit_status == 0
    use('case "$*" in *input.mlir*) real "$@";; *) real "$@" | sed s/117440512/5/;; esac')
    assert outcome(gated()) == (1, ["new"])


@pytest.fixture
def run_at_base(monkeypatch):
    """The files of the cells that the base is asked for in full."""
    files, remembered = set(), baseline._recall_or_check

    def noting(base, checker, cells, progress):
        files.update(cell.case.path.name for cell in cells)
        return remembered(base, checker, cells, progress)

    monkeypatch.setattr(baseline, "_recall_or_check", noting)
    return files


def test_the_base_runs_only_what_does_not_pass(repository, run_at_base):
    repository.write("t/old.mlir", FAULTY)
    repository.write("t/blind.mlir", BLIND)
    repository.commit()
    assert (outcome(gated()), run_at_base) == ((0, ["remains"]), {"old.mlir"})


def test_a_test_that_goes_blind_with_no_edit_to_it_is_lost(repository):
    repository.write("t/a.mlir", "// RUN: mlir-opt %S/Inputs/data.mlir\n")
    repository.write("t/Inputs/data.mlir", CLEAN)
    repository.commit()
    repository.write("t/Inputs/data.mlir", BLIND)
    assert outcome(gated()) == (1, ["lost", "lost"])


@slow
def test_a_base_that_does_not_build_forgives_nothing_and_blocks_nothing(repository):
    repository.write("endiff.yaml", "fixtures: [t]\nprojects: {mended: {source: ., tools: [my-tool]}}\n")
    repository.write(
        "CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(m CXX C)\nadd_executable(my-tool main.cpp)\n"
    )
    repository.write("main.cpp", "#error broken\n")
    repository.write("t/tool.mlir", "// RUN: my-tool %s\n")
    repository.write("t/marked.mlir", FAULTY + "// XFAIL: target=s390x{{.*}}\n")
    repository.write("t/old.mlir", FAULTY)
    repository.commit()
    repository.write("main.cpp", f'#include <cstdio>\nint main() {{ std::puts("{INPUT.strip()}"); }}\n')
    assert outcome(gated()) == (1, ["new"])
    repository.write("t/old.mlir", CLEAN)
    report = gated()
    assert (report.exit_status, "forgives nothing" in report.warnings[0]) == (0, True)
    repository.write("t/a.mlir", CLEAN + NOT_ON_S390X)
    assert outcome(gated()) == (1, ["lost"])


@slow
def test_a_base_whose_settings_do_not_load_blocks_nothing(repository):
    repository.write("t/lit.cfg.py", "raise ValueError\n")
    for settings in ("fixtures: [t]\nlit: true\n", "fixtures: [t\n"):
        repository.write("endiff.yaml", settings)
        repository.commit()
        repository.write("t/lit.cfg.py", LIT)
        repository.write("endiff.yaml", "fixtures: [t]\nlit: true\n")
        assert gated().exit_status == 0


@slow
def test_the_site_configuration_of_a_build_loads_the_bases_suite_at_the_base(project):
    project.write("endiff.yaml", "fixtures: [t]\nlit: true\nlit-site: {native: out, s390x: out}\n")
    project.write(".gitignore", "out\n")
    site = f'config.top = "{project.folder}"\nlit_config.load_config(config, config.top + "/t/lit.cfg.py")\n'
    project.write("out/lit.site.cfg.py", site)
    project.write("t/lit.cfg.py", LIT + "config.test_source_root = config.top + '/t'\n")
    project.write("t/a.mlir", CLEAN)
    project.write("t/old.mlir", FAULTY)
    project.commit()
    report = gated()
    assert (outcome(report), report.warnings) == ((0, ["remains"]), ())
    project.write("t/lit.cfg.py", Path("t/lit.cfg.py").read_text() + "config.excludes = ['a.mlir']\n")
    assert outcome(gated()) == (1, ["lost", "lost", "remains"])
