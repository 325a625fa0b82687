"""Known-bugs files, and `endiff accept`, which keeps them."""

from pathlib import Path

import pytest
from processes import run_endiff
from projects import GOOD, SWAPPED


@pytest.fixture
def accepted(project):
    project.write("endiff.yaml", "fixtures: [test]\n")
    project.write("test/a.mlir", SWAPPED)
    assert run_endiff("accept", "--reason", "blobs").returncode == 0
    return project


def test_a_known_fault_passes_and_shows_its_values(accepted):
    run = accepted.check()
    assert (run.status, run.verdicts) == (0, ["pass", "known"])
    assert "117440512" in run.out


@pytest.mark.parametrize(
    "text",
    [
        SWAPPED.replace("70110100", "71110100"),  # only an element after the first differs
        SWAPPED.replace("{-#", "llvm.mlir.global @h(dense_resource<b> : tensor<2xi32>) : !llvm.array<2 x i32>\n{-#"),
    ],
)
def test_any_other_failure_in_the_cell_fails(accepted, text):
    accepted.write("test/a.mlir", text)
    run = accepted.check()
    assert (run.status, run.verdicts) == (1, ["pass", "wrong"])


def test_an_entry_covers_no_other_file(accepted):
    accepted.write("test/sub/a.mlir", SWAPPED)
    assert accepted.check().verdicts == ["pass", "known", "pass", "wrong"]


def test_a_fixed_entry_must_go_and_comments_stay(accepted):
    file = Path("known-bugs.yaml")
    file.write_text(f"# ours\n{file.read_text()}# the end\n")
    accepted.write("test/a.mlir", GOOD)
    accepted.write("test/b.mlir", SWAPPED)
    assert accepted.check().verdicts == ["pass", "fixed", "pass", "wrong"]
    assert run_endiff("accept", "--link", "https://example.org/1").returncode == 0
    assert accepted.check().verdicts == ["pass", "pass", "pass", "known"]
    assert [line for line in file.read_text().splitlines() if "#" in line] == ["# ours", "# the end"]


def test_an_entry_needs_a_reason_and_the_file_stays_as_it_was(accepted):
    before = Path("known-bugs.yaml").read_text()
    accepted.write("test/b.mlir", SWAPPED)
    assert run_endiff("accept").returncode == 2
    assert Path("known-bugs.yaml").read_text() == before


def test_garbage_may_be_said_to_vary(project):
    project.write("a.mlir", SWAPPED)
    entry = "bugs:\n- {case: a.mlir, hosts: big, mlir: 19, verdict: wrong, reason: r, findings: [{constant: '@g'}]%s}\n"
    project.write("bugs.yaml", entry % "")
    assert project.check("a.mlir", "--known-bugs", "bugs.yaml").status == 2
    project.write("bugs.yaml", entry % ", varies: true")
    assert project.check("a.mlir", "--known-bugs", "bugs.yaml").verdicts == ["pass", "known"]
