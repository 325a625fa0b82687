"""Tools that misbehave, and a machine on a bad day. Nothing here may pass, and the next run must work."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from endiff.api import open_endiff
from endiff.decode.formats import decode
from endiff.places import cache_dir
from processes import ENDIFF, eventually, processes_with, run_endiff, with_mount
from projects import GOOD, NATIVE, SWAPPED, essence, printed

TWO_FUNCTIONS = """// RUN: mlir-opt %s --canonicalize
func.func @f() -> i32 {
  %0 = arith.constant 300 : i32
  return %0 : i32
}
func.func @g() -> i32 {
  %0 = arith.constant 70000 : i32
  return %0 : i32
}
"""


@pytest.fixture
def own_cache(tmp_path, monkeypatch, api):
    """The tools of the real cache, with a step cache that starts empty."""
    api.check(GOOD)
    cache = tmp_path / "cache"
    cache.mkdir()
    for entry in cache_dir().iterdir():
        if entry.name != "steps":
            (cache / entry.name).symlink_to(entry)
    monkeypatch.setenv("ENDIFF_CACHE", str(cache))
    return cache / "steps"


@pytest.mark.parametrize(
    ("body", "verdict", "said"),
    [
        ("sleep 600", "error", "raise --timeout"),
        ("kill -SEGV $$", "failed", "SIGSEGV"),
        ("kill -KILL $$", "error", "killed from outside"),
        ("echo 'error: no' >&2; exit 1", "failed", "it works on"),
        ("exit 0", "differs", "wrote nothing"),
        ('real "$@" | head -n 5', "differs", "ends inside a bracket"),
        ('real "$@" | head -c 75', "differs", "ends inside a bracket"),
        ('real "$@" | sed /@g/,/}/d', "differs", "the rest of the output"),
        ("echo all is well", "differs", "all is well"),
    ],
)
def test_a_tool_that_misbehaves(project, body, verdict, said):
    project.write("a.mlir", TWO_FUNCTIONS)
    project.wrap(body)
    run = project.check("a.mlir", "--timeout", "5" if "sleep" in body else "300")
    assert run.status != 0
    assert (run.on("s390x")["verdict"], said in run.out) == (verdict, True), run.out
    assert processes_with(project.folder) == []
    project.wrap('real "$@"')
    assert project.check("a.mlir").verdicts == ["pass", "pass"]


def test_a_tool_that_floods(project):
    project.write("a.mlir", TWO_FUNCTIONS)
    project.wrap("exec dd if=/dev/zero bs=1 count=1 seek=1000G")
    run = project.check("a.mlir")
    assert (run.status, run.on("s390x")["verdict"]) == (3, "error")
    assert "size limit" in run.out


def test_cut_output_is_no_pass_even_if_every_host_cuts_it(project):
    project.write("a.mlir", GOOD + "llvm.mlir.global constant @h(300 : i32) : i32\n")
    project.wrap('real "$@" | head -n 4', NATIVE, "mlir-translate")
    project.write("endiff.yaml", "tools: {native: &t {mlir-translate: tools/mlir-translate}, s390x: *t}\n")
    run = project.check("a.mlir")
    assert (run.status, run.verdicts) == (3, ["error", "error"])


def test_what_a_script_starts_is_never_taken_from_the_cache(project):
    project.write("a.mlir", printed(300))
    project.write("filter.sed", "")
    project.wrap(f'real "$@" | sed -f {project.folder}/filter.sed')
    assert project.check("a.mlir").verdicts == ["pass", "pass"]
    project.write("filter.sed", "s/300/738263040/")
    again = project.check("a.mlir")
    assert (again.verdicts, [cell["cached"] for cell in again.cells]) == (["pass", "wrong"], [True, False])


def test_a_changed_tool_or_file_never_gets_an_old_result(project):
    project.write("a.mlir", printed(300))
    project.check("a.mlir")
    assert [cell["cached"] for cell in project.check("a.mlir").cells] == [True, True]
    project.wrap('real "$@" | sed s/300/301/')
    assert project.check("a.mlir").verdicts == ["pass", "wrong"]
    project.write("b.mlir", "// RUN: mlir-translate --mlir-to-llvmir %S/Inputs/x.mlir\n")
    for text, verdicts in ((GOOD, ["pass", "pass"]), (SWAPPED, ["differs", "differs"])):
        project.write("Inputs/x.mlir", text)
        assert project.check("b.mlir").verdicts == verdicts


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_check_that_is_stopped(project, number):
    project.write("a.mlir", printed(300))
    run_endiff("check", "a.mlir", "--json", "report.json")
    earlier = Path("report.json").read_text()
    project.wrap(f"touch {project.folder}/started; sh -c 'sleep 600; :' {project.folder}")
    process = subprocess.Popen([*ENDIFF, "check", "a.mlir", "--json", "report.json"], stderr=subprocess.PIPE, text=True)
    eventually(Path("started").exists)
    process.send_signal(number)
    said = process.communicate()[1]
    assert process.returncode != 0
    assert ("run it again" in said) == (number != signal.SIGKILL)
    eventually(lambda: not processes_with(project.folder))
    assert Path("report.json").read_text() == earlier


def test_a_killed_xdist_worker_fails_the_run(project):
    project.write("a.mlir", printed(300))
    project.write(
        "conftest.py",
        "import os\n\ndef pytest_runtest_call(item):\n    if 's390x' in item.name:\n        os.kill(os.getpid(), 9)\n",
    )
    argv = [sys.executable, "-m", "pytest", "--endiff", "a.mlir", "-n", "2", "--endiff-json", "report.json"]
    result = subprocess.run(argv, capture_output=True, text=True)
    assert result.returncode == 1
    assert "Nothing new is wrong" not in result.stdout
    assert json.loads(Path("report.json").read_text())["exit_status"] != 0


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data.replace(b"117440512", b"000000007"), lambda _: b""]
)
def test_a_damaged_step_cache_is_only_a_miss(project, own_cache, damage):
    project.write("a.mlir", SWAPPED)
    clean = project.check("a.mlir")
    for entry in own_cache.iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    again = project.check("a.mlir")
    assert (essence(again.report), again.on("s390x")["cached"]) == (essence(clean.report), False)


def test_the_step_cache_keeps_to_its_bound(project, own_cache):
    project.write("endiff.yaml", "cache-size-mb: 1\n")
    for number in range(8):
        project.write(
            f"{number}.mlir", printed(300).replace("7, 300", f"{number}, 300" + ", 5" * 30000).replace("2xi", "30002xi")
        )
    assert project.check(".").status == 0
    assert 0 < sum(entry.stat().st_size for entry in own_cache.iterdir()) <= 1 << 20


def test_a_long_text_is_decoded_once_and_an_edit_to_it_is_seen(project, own_cache, monkeypatch):
    decoded = []
    monkeypatch.setattr("endiff.run.decoded.decode", lambda data, *how: decoded.append(data) or decode(data, *how))
    outcomes = []
    for text in (GOOD, GOOD, SWAPPED, SWAPPED):
        project.write("a.mlir", text + "// a remark\n" * 200)
        decoded.clear()
        with open_endiff() as endiff:
            verdicts = [cell.verdict for cell in endiff.check(Path("a.mlir")).cells]
        outcomes.append((verdicts[1], sum(b"a remark" in data for data in decoded)))
    assert outcomes == [("pass", 1), ("pass", 0), ("wrong", 1), ("wrong", 0)]


def test_one_job_means_one_tool_at_a_time(project):
    busy = project.folder / "busy"
    project.wrap(f'mkdir "{busy}" || exit 9\nreal "$@"; rmdir "{busy}"')
    for number in range(3):
        project.write(f"{number}.mlir", printed(300 + number))
    assert project.check(".", "-j", "1", "--no-cache").verdicts == ["pass"] * 6


def test_several_runs_on_one_cache(project, own_cache):
    for number, text in enumerate((SWAPPED, GOOD, printed(300))):
        project.write(f"{number}.mlir", text)
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: project.check("."), range(4)))
    assert [run.verdicts for run in runs] == [["pass", "wrong", *["pass"] * 4]] * 4


@pytest.mark.parametrize("options", ["ro", "size=4k"])
def test_a_step_cache_that_is_read_only_or_full_costs_only_time(project, own_cache, options):
    project.write("a.mlir", SWAPPED)
    own_cache.mkdir()
    run = project.check("a.mlir", prefix=with_mount("-t", "tmpfs", "-o", options, "none", own_cache))
    assert run.verdicts == ["pass", "wrong"]


def test_a_full_disk_under_the_scratch_files(project, tmp_path):
    project.write("a.mlir", printed(300).replace("7, 300", "7" + ", 300" * 9999).replace("2xi", "10000xi"))
    (tmp_path / "small").mkdir()
    prefix = with_mount("-t", "tmpfs", "-o", "size=112k", "none", tmp_path / "small")
    run = project.check(
        "a.mlir", "--no-cache", "-j", "1", prefix=prefix, env={**os.environ, "TMPDIR": str(tmp_path / "small")}
    )
    assert run.status == 3
    assert "TMPDIR" in run.out + run.err


def test_a_report_on_a_full_disk_is_not_half_written(project):
    project.write("a.mlir", SWAPPED)
    (project.folder / "small").mkdir()
    mounted = with_mount("-t", "tmpfs", "-o", "size=4k", "none", "small")
    prefix = [
        *mounted,
        "sh",
        "-c",
        'printf "<!doctype html><title>endiff: \\nold\\n" > small/r.html; '
        '"$@"; status=$?; cat small/*; ls -A small; exit $status',
        "sh",
    ]
    result = run_endiff("check", "a.mlir", "--html", "small/r.html", prefix=prefix)
    assert (result.returncode, result.stdout.splitlines()[-2:]) == (3, ["old", "r.html"])


def test_watch_checks_again_when_a_file_changes(project):
    project.write("test/a.mlir", GOOD)
    report = Path("report.json")
    process = subprocess.Popen([*ENDIFF, "check", "test", "--watch", "--json", report], stdout=subprocess.DEVNULL)
    try:
        eventually(report.exists)
        assert json.loads(report.read_text())["exit_status"] == 0
        project.write("test/b.mlir", SWAPPED)
        eventually(lambda: json.loads(report.read_text())["exit_status"] == 1)
        assert [cell["cached"] for cell in json.loads(report.read_text())["cells"][:2]] == [True, True]
    finally:
        process.terminate()
        process.wait()
