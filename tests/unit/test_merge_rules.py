"""Which reports may be merged, and how the whole ends, on made-up reports."""

from dataclasses import replace

import pytest
from endiff.errors import EndiffError
from endiff.gate.matrix import MatrixJobs, by_release, load_jobs, matrix_text
from endiff.gate.merge import merge
from endiff.judge.result import Cell, Report, ToolchainRecord, Verdict, plan_digest

HOSTS = ("x86_64", "s390x")


def job(host, index, verdict="pass", mlir=19, files="ab"):
    """One of two shards, each of one file."""
    cells = [
        Cell(f"{file}::run[{host}]", file, (host,), None, Verdict(verdict), pipeline="run", fingerprint=file)
        for file in files
    ]
    tools = tuple(ToolchainRecord("debian", each, f"{mlir}.1", "Debian", digest=each) for each in HOSTS)
    plan = plan_digest(cell.id for cell in cells)
    return Report((cells[index - 1],), tools, shard=(index, 2), plan=plan, inputs="same", hosts=(host,), mlir=mlir)


def all_jobs(mlir=19):
    return {f"{mlir}-{host}-{index}": job(host, index, mlir=mlir) for host in HOSTS for index in (1, 2)}


def jobs_of(*releases):
    return MatrixJobs.model_validate_json(matrix_text(HOSTS, releases, 19, 2)).include


def test_all_the_jobs_make_the_whole():
    whole = merge(all_jobs())
    assert (whole.exit_status, len(whole.cells), whole.shard) == (0, 4, None)


@pytest.mark.parametrize("stale", [["19-s390x-1"], ["19-s390x-1", "19-s390x-2"]], ids=["shard", "host"])
@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda report: replace(report, inputs="other"), "different inputs"),
        (lambda report: replace(report, inputs=""), "different inputs"),
        (lambda report: replace(report, cells=(replace(report.cells[0], fingerprint="x"),)), "different versions of"),
        (lambda report: replace(report, toolchains=(replace(report.toolchains[1], digest="x"),)), "different tools"),
    ],
)
def test_a_report_of_other_things_is_refused(stale, edit, said):
    with pytest.raises(EndiffError, match=said):
        merge({name: edit(report) if name in stale else report for name, report in all_jobs().items()})


def test_runs_of_other_files_may_be_merged():
    others = {f"other-{index}": replace(job("s390x", index, files="cd"), inputs="other") for index in (1, 2)}
    assert merge(all_jobs() | others).exit_status == 0


def test_something_big_endian_must_be_judged():
    little = {name: report for name, report in all_jobs().items() if "x86_64" in name}
    skipped = {f"big-{index}": job("s390x", index, "skipped") for index in (1, 2)}
    assert [report.exit_status for report in (little | skipped).values()] == [0, 0, 0, 0]
    assert merge(little).exit_status == 3
    assert merge(little | skipped).exit_status == 3
    assert merge(little | skipped | {"big-2": job("s390x", 2)}).exit_status == 0


def test_a_shard_that_was_cut_short_cuts_the_whole_short():
    assert merge(all_jobs() | {"19-s390x-1": replace(job("s390x", 1), cut_short=True)}).exit_status == 3


@pytest.mark.parametrize("missing", [["19-x86_64-1", "19-x86_64-2"], ["22-s390x-2"], list(all_jobs(22))])
def test_the_matrix_names_each_missing_job(missing):
    reports = {name: report for name, report in (all_jobs() | all_jobs(22)).items() if name not in missing}
    with pytest.raises(EndiffError, match=f"no report of the jobs? {', '.join(missing)}\n"):
        by_release(jobs_of(19, 22), reports)


def test_the_matrix_parts_releases_and_refuses_what_is_not_of_it():
    assert by_release(jobs_of(19, 22), all_jobs() | all_jobs(22)) == [all_jobs(), all_jobs(22)]
    with pytest.raises(EndiffError, match="22-x86_64-1 is not the report of any job"):
        by_release(jobs_of(), all_jobs() | all_jobs(22))
    stale = {f"19-s390x-{index}": replace(job("s390x", index, files="ac"), inputs="other") for index in (1, 2)}
    with pytest.raises(EndiffError, match="different inputs"):
        by_release(jobs_of(), all_jobs() | stale)


def test_a_matrix_file_as_people_save_it(tmp_path):
    file, text = tmp_path / "matrix.json", matrix_text(HOSTS, (), 19, 2)
    file.write_bytes(f"\ufeff{text}\r\n".encode())
    assert load_jobs(file) == jobs_of()
    for data in (b"", b"[]", b'{"include": []}', b'{"include": [{"name": "a"}]}', text.encode("utf-16")):
        file.write_bytes(data)
        with pytest.raises(EndiffError, match=r"matrix\.json is not"):
            load_jobs(file)
