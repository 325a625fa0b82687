"""Baselines, the gate, shards and the matrix."""

import json
from pathlib import Path

import pytest
from endiff.check.checker import check
from endiff.check.selection import Selection
from endiff.errors import UsageError
from endiff.gate.merge import merge
from endiff.options import Options
from endiff.report import summary
from gates import MISREAD, NOT_ON_S390X, RIGHT, gated, outcome, with_constants
from processes import run_endiff
from projects import BLIND, GOOD, SWAPPED, essence, printed

SECOND = SWAPPED.replace("{-#", "llvm.mlir.global @h(dense_resource<b> : tensor<2xi32>) : !llvm.array<2 x i32>\n{-#")
XFAIL = "// XFAIL: target=s390x{{.*}}\n"
CLEAN, FAULTY = with_constants(v=RIGHT), with_constants(v=MISREAD)


def checked(path, baseline=None, **options):
    return check(Selection.of(Options(paths=(Path(path),), **options)), baseline)


@pytest.fixture
def repository(project):
    """One good test and one with an old fault."""
    project.write("endiff.yaml", "fixtures: [t]\n")
    project.write("t/good.mlir", CLEAN)
    project.write("t/old.mlir", FAULTY)
    project.commit()
    return project


@pytest.mark.parametrize(
    ("before", "after", "status", "said"),
    [
        (SWAPPED, "\n\n" + SWAPPED, 0, "1 remaining"),
        (SWAPPED, GOOD, 0, "1 fixed"),
        (SECOND, SWAPPED, 0, "1 remaining"),
        (GOOD, SWAPPED, 1, "1 new"),
        (SWAPPED, SECOND, 1, "1 new"),
        (printed(300), BLIND, 1, "2 no longer judged"),
        (GOOD, GOOD + NOT_ON_S390X, 1, "1 no longer judged"),
        (GOOD, GOOD.replace("%s", "%s %undefined"), 1, "2 no longer judged"),
        (SWAPPED + XFAIL, SECOND + XFAIL, 1, "1 new"),
        (GOOD, None, 0, "2 gone"),
    ],
)
def test_a_baseline_forgives_exactly_what_it_holds(project, before, after, status, said):
    file = project.write("test/a.mlir", before)
    project.write("test/other.mlir", GOOD)
    baseline = checked("test")
    file.write_text(after) if after else file.unlink()
    report = checked("test", baseline)
    assert report.exit_status == status
    assert said in summary.changes(report)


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
    second = project.run("gate", "--base", "HEAD", anew=True)
    assert second.status == 0
    assert "from the cache" in second.err
    assert project.run("gate", "--base", "no-such-branch").status == 2


def test_a_cached_baseline_serves_only_the_same_options(repository, capsys):
    def is_cached(**options):
        gated(**options)
        return "from the cache" in capsys.readouterr().err

    runs = ({}, {"jobs": 1, "shard": (1, 1)}, {"blob_order": "host"}, {"ignore_markers": True})
    assert [is_cached(**options) for options in runs] == [False, True, False, False]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"old": None, "renamed": FAULTY}, (0, ["remains"])),
        ({"old": FAULTY.replace("%s", "< %s")}, (0, ["remains"])),
        ({"good": FAULTY + NOT_ON_S390X}, (1, ["new", "remains"])),
        ({"good": None, "good2": CLEAN + NOT_ON_S390X}, (1, ["lost", "remains"])),
        ({"copy": FAULTY}, (1, ["new", "remains"])),
    ],
    ids=["renamed", "respelled", "switched off", "switched off and renamed", "copied"],
)
def test_the_gate_follows_a_test(repository, files, expected):
    for name, text in files.items():
        if text:
            repository.write(f"t/{name}.mlir", text)
        else:
            Path(f"t/{name}.mlir").unlink()
    assert outcome(gated()) == expected


def test_a_test_is_followed_from_beyond_the_paths_that_are_given(repository):
    repository.git("mv", "t", "u")
    assert outcome(gated("u/old.mlir")) == (0, ["remains"])


@pytest.mark.slow
def test_the_revision_keeps_its_own_settings_when_they_move(project):
    project.write("endiff.yaml", "fixtures: [t]\nsubstitutions: {input: good}\n")
    project.write("t/a.mlir", "// RUN: mlir-opt %S/Inputs/%{input}.mlir\n")
    project.write("t/Inputs/good.mlir", CLEAN)
    project.write("t/Inputs/bad.mlir", FAULTY)
    project.commit()
    Path("endiff.yaml").unlink()
    moved = project.write("t/endiff.yaml", "fixtures: [.]\nsubstitutions: {input: bad}\n")
    assert gated(config=moved).exit_status == 1


def test_a_new_fault_fails_in_an_xfail_test_unless_an_entry_accepts_it(project):
    project.write("endiff.yaml", "fixtures: [x.mlir]\n")
    project.write("x.mlir", with_constants(old=MISREAD, n=RIGHT) + XFAIL)
    project.commit()
    respelled = "mlir-opt %s --allow-unregistered-dialect"
    project.write("x.mlir", with_constants(respelled, old=MISREAD, n=RIGHT) + XFAIL)
    assert outcome(gated()) == (0, ["remains"])
    project.write("x.mlir", with_constants(respelled, old=MISREAD, n=MISREAD) + XFAIL)
    assert outcome(gated()) == (1, ["new"])
    project.write("x.mlir", with_constants(respelled, old=MISREAD, n=MISREAD))
    assert run_endiff("accept", "--reason", "It will be mended.").returncode == 0
    run = project.run("gate", "--base", "HEAD")
    assert (run.status, run.on("s390x")["change"]) == (0, "accepted")
    project.commit()
    assert outcome(gated()) == (0, ["remains"])


def test_a_change_cannot_forgive_its_own_fault_with_fail_on(repository):
    repository.write("endiff.yaml", "fixtures: [t]\nfail-on: lit\n")
    repository.write("t/good.mlir", FAULTY)
    assert outcome(gated()) == (1, ["new", "remains"])
    repository.git("commit", "-qm", "Fail only on what lit shows", "endiff.yaml")
    assert gated().exit_status == 0


def test_a_file_outside_the_folder_of_the_settings_keeps_its_ids(repository):
    settings = repository.write("inner/endiff.yaml", "fixtures: [../t]\n")
    repository.commit()
    repository.write("t/good.mlir", SWAPPED + NOT_ON_S390X)
    report = gated(config=settings)
    assert (outcome(report), len(report.cells)) == ((1, ["new", "remains"]), 4)


@pytest.mark.slow
def test_with_lit_each_side_has_its_own_configuration(project):
    settings = (
        "import lit.formats\nconfig.name = 't'\nconfig.test_format = lit.formats.ShTest()\n"
        "config.suffixes = ['.test']\nconfig.substitutions.append(('%data', '{}'))\n"
    )
    good, bad = project.write("t/Inputs/good.mlir", CLEAN), project.write("t/Inputs/bad.mlir", FAULTY)
    project.write("t/lit.cfg.py", settings.format(good))
    project.write("t/a.test", "// RUN: mlir-opt %data\n")
    project.write("t/old.test", FAULTY)
    project.commit()
    project.git("mv", "t/old.test", "t/renamed.test")
    assert outcome(gated("t", lit=True)) == (0, ["remains"])
    project.write("t/lit.cfg.py", settings.format(bad))
    assert gated("t", lit=True).exit_status == 1
    project.write("t/lit.cfg.py", settings.format(good) + "config.excludes = ['a.test']\n")
    assert outcome(gated("t", lit=True)) == (1, ["lost", "lost", "remains"])


def test_a_gate_that_judged_nothing_does_not_pass(project):
    project.write("t/a.mlir", with_constants("mlir-opt %s --my-pass", v=MISREAD))
    project.commit()
    assert outcome(gated("t")) == (3, ["remains", "remains"])


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        ("", "exclude: [b.mlir]", 2),
        ("", "hosts: [native]", 2),
        pytest.param("targets: [x86_64, sparc]", "targets: [x86_64]", 4, marks=pytest.mark.slow),
    ],
)
def test_coverage_that_the_settings_give_up_is_lost(project, before, after, lost):
    for name in "ab":
        project.write(f"t/{name}.mlir", GOOD)
    project.write("endiff.yaml", f"fixtures: [t]\n{before}\n")
    project.commit()
    project.write("endiff.yaml", f"fixtures: [t]\n{after}\n")
    whole = merge({str(index): gated(shard=(index, 2)) for index in (1, 2)})
    assert outcome(whole) == (1, ["lost"] * lost)


def test_a_shard_from_before_an_edit_is_refused(project):
    for name in "ab":
        project.write(f"t/{name}.mlir", CLEAN)
    first = checked("t", shard=(1, 2))
    assert merge({"1": first, "2": checked("t", shard=(2, 2), jobs=1, timeout=99)}).exit_status == 0
    with pytest.raises(UsageError, match="different inputs"):
        merge({"1": first, "2": checked("t", shard=(2, 2), blob_order="host")})
    project.write(first.cells[0].case, FAULTY)
    with pytest.raises(UsageError, match="different inputs"):
        merge({"1": first, "2": checked("t", shard=(2, 2))})


def test_shards_from_two_folders_merge(project, monkeypatch):
    reports = {}
    for index in (1, 2):
        project.write(f"{index}/endiff.yaml", f"substitutions: {{top: '{project.folder}/{index}'}}\n")
        for name in "ab":
            project.write(f"{index}/t/{name}.mlir", CLEAN)
        monkeypatch.chdir(project.folder / str(index))
        reports[str(index)] = checked("t", shard=(index, 2))
    assert merge(reports).exit_status == 0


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
    project.write("endiff.yaml", "fixtures: [test]\nmatrix: {shards: 2}\n")
    for number, text in enumerate((GOOD, SWAPPED, BLIND)):
        project.write(f"test/{number}.mlir", text)
    jobs = json.loads(project.write("matrix.json", run_endiff("matrix").stdout).read_text())["include"]
    assert len(jobs) == 4
    for job in jobs:
        run_endiff("check", *job["arguments"].split(), "--json", f"reports/{job['name']}.json")
    merged = project.run("merge", "--matrix", "matrix.json", *Path("reports").iterdir())
    assert (merged.status, essence(merged.report)) == (1, essence(project.check().report))

    little = [path for path in Path("reports").iterdir() if "s390x" not in path.name]
    assert project.run("merge", *little).status == 3
    without_big = project.run("merge", "--matrix", "matrix.json", *little)
    assert without_big.status == 3
    assert "19-s390x-1, 19-s390x-2" in without_big.err
