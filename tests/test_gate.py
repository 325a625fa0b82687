"""Baselines, the gate, shards and the matrix."""

import json
from pathlib import Path

import pytest
from processes import run_endiff
from projects import BLIND, GOOD, SWAPPED, essence, printed

SECOND = SWAPPED.replace("{-#", "llvm.mlir.global @h(dense_resource<b> : tensor<2xi32>) : !llvm.array<2 x i32>\n{-#")


@pytest.mark.parametrize(
    ("before", "after", "status", "said"),
    [
        (SWAPPED, "\n\n" + SWAPPED, 0, "1 remaining"),
        (SWAPPED, GOOD, 0, "1 fixed"),
        (SECOND, SWAPPED, 0, "1 remaining"),
        (GOOD, SWAPPED, 1, "1 new"),
        (SWAPPED, SECOND, 1, "1 new"),
        (printed(300), BLIND, 1, "2 no longer judged"),
        (GOOD, GOOD + "// UNSUPPORTED: target=s390x{{.*}}\n", 1, "1 no longer judged"),
        (GOOD, GOOD.replace("%s", "%s | sed 1d"), 1, "2 no longer judged"),
        (SWAPPED + "// XFAIL: target=s390x{{.*}}\n", SECOND + "// XFAIL: target=s390x{{.*}}\n", 1, "1 new"),
        (GOOD, None, 0, "2 gone"),
    ],
)
def test_a_baseline_forgives_exactly_what_it_holds(project, before, after, status, said):
    file = project.write("test/a.mlir", before)
    project.write("test/other.mlir", GOOD)
    project.write("base.json", json.dumps(project.check("test").report))
    file.write_text(after) if after else file.unlink()
    run = project.check("test", "--baseline", "base.json")
    assert run.status == status
    assert said in run.out


def test_the_gate_leaves_the_tree_alone_and_caches_its_baseline(project):
    project.write("endiff.yaml", "fixtures: [test]\n")
    project.write("test/old.mlir", SWAPPED)
    project.write("test/a.mlir", GOOD)
    project.commit()
    project.write("test/a.mlir", SWAPPED)
    state = project.git("status", "--porcelain"), project.git("worktree", "list"), project.git("stash", "list")
    first = project.run("gate", "--base", "HEAD")
    assert (first.status, [cell["change"] for cell in first.cells]) == (1, ["", "new", "", "remains"])
    assert (
        project.git("status", "--porcelain"),
        project.git("worktree", "list"),
        project.git("stash", "list"),
    ) == state
    project.write("test/a.mlir", GOOD)
    second = project.run("gate", "--base", "HEAD")
    assert second.status == 0
    assert "from the cache" in second.err
    assert project.run("gate", "--base", "no-such-branch").status == 2


@pytest.mark.slow
def test_three_merged_shards_equal_the_whole_run(project, corpus_run):
    whole, shards = corpus_run(), [corpus_run("--shard", f"{index}/3") for index in (1, 2, 3)]
    names = [project.write(f"{index}.json", json.dumps(shard)) for index, shard in enumerate(shards)]
    merged = project.run("merge", *names)
    assert (merged.status, essence(merged.report)) == (0, essence(whole))
    sizes = [len(shard["cells"]) for shard in shards]
    assert max(sizes) - min(sizes) <= 2
    for wrong in (names[:2], [*names[:2], names[0]]):
        assert project.run("merge", *wrong).status != 0


def test_the_jobs_of_the_matrix_merge_into_the_whole(project):
    for number, text in enumerate((GOOD, SWAPPED, BLIND)):
        project.write(f"test/{number}.mlir", text)
    jobs = json.loads(run_endiff("matrix", "--shards", "2").stdout)["include"]
    assert len(jobs) == 4
    for job in jobs:
        flags = ("--host", job["host"], "--mlir", job["mlir"], "--shard", job["shard"])
        run_endiff("check", "test", *flags, "--json", f"reports/{job['name']}.json")
    merged = project.run("merge", *Path("reports").iterdir())
    assert (merged.status, essence(merged.report)) == (1, essence(project.check("test").report))
