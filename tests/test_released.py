"""What commit 335b864 wrote, and a program written against it, keep working. The files are in `released/`."""

import json
import shutil
import subprocess
import sys

import pytest
from endiff.api import open_endiff
from endiff.errors import UsageError
from endiff.options import Options
from endiff.toolchains.built.registry import all_built
from processes import run_endiff
from projects import NATIVE, SWAPPED, TOP

RELEASED = TOP / "tests/released"
WAYS = {"known-bugs": (), "baseline": ("--baseline", "baseline.json", "--known-bugs", "none.yaml")}


@pytest.fixture
def released(project):
    """The files were written on x86-64, and name that host."""
    shutil.copytree(RELEASED / "project", project.folder, dirs_exist_ok=True)
    for name in ("accepted.yaml", "baseline.json"):
        project.write(name, (project.folder / name).read_text().replace("x86_64", NATIVE))
    project.write("none.yaml", "version: 1\n")
    return project


@pytest.mark.parametrize("way", WAYS)
def test_what_was_recorded_is_still_forgiven(released, way):
    before = json.loads((released.folder / "baseline.json").read_text())
    run = released.check(*WAYS[way])
    expected = {cell["id"]: "known" if cell["failure"] else "pass" for cell in before["cells"]}
    # That release blamed both hosts here. The s390x cell is now `wrong` alone, for the value that was recorded.
    [innocent] = [name for name in expected if "initializer" in name and NATIVE in name]
    expected[innocent] = "fixed" if way == "known-bugs" else "pass"
    assert {cell["id"]: cell["verdict"] for cell in run.cells} == expected


def test_accept_brings_an_old_file_up_to_date_and_keeps_its_reasons(released):
    assert run_endiff("accept").returncode == 0
    run = released.check()
    failing = [cell for cell in run.cells if cell["failure"]]
    assert (run.status, {cell["note"] for cell in failing}) == (0, {"MLIR 19 does this."})
    assert "step: 3" not in (released.folder / "accepted.yaml").read_text()


@pytest.mark.parametrize("way", WAYS)
def test_no_other_value_is_forgiven(released, way):
    edits = {"folded-then-lowered": ("070000", "090000"), "wrong-twice": ("300", "301"), "blob": ("7011", "7012")}
    for name, (old, new) in edits.items():
        released.write(f"test/{name}.mlir", (released.folder / f"test/{name}.mlir").read_text().replace(old, new))
    run = released.check(*(f"test/{name}.mlir" for name in edits), "--host", "s390x", *WAYS[way])
    assert run.verdicts == ["differs", "wrong", "wrong"]


def test_every_key_of_the_report_is_still_written(released):
    def keys(value, path=""):
        if isinstance(value, dict):
            return {path} | {found for key, each in value.items() for found in keys(each, f"{path}.{key}")}
        return {path} | {found for each in value for found in keys(each, path)} if isinstance(value, list) else {path}

    before = json.loads((released.folder / "baseline.json").read_text())
    assert keys(before) - keys(released.check("test/blob.mlir").report) == set()


def test_a_program_written_against_the_api_still_runs(released):
    done = subprocess.run([sys.executable, RELEASED / "program.py"], capture_output=True, text=True)
    assert done.stdout == "done\n", done.stderr


def test_an_exported_toolchain_opens_whole(tmp_path, monkeypatch):
    """Its tools are two empty programs for s390x: the test is of the archive and its record."""
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path))
    assert run_endiff("toolchain", "import", RELEASED / "toolchain.tar.gz").returncode == 0
    [built] = all_built()
    assert (built.name, built.host, built.version, built.revision) == ("ours", "s390x", "19.1.7", "cd708029e0b2")
    assert (built.slim, built.krnl_model, built.dirty, built.dialects) == (True, True, True, "arith,func")
    assert built.options == ("-DLLVM_ENABLE_ASSERTIONS=ON",)


@pytest.mark.parametrize(
    "option",
    [
        {"runtime": "podman"},
        {"blob_order": "big"},
        {"timeout": -1},
        {"jobs": 0},
        {"mlir": "x"},
        {"shard": (3, 2)},
        {"hosts": "s390x"},
        {"no_cache": "no"},
    ],
)
def test_the_api_refuses_what_the_command_refuses(option):
    with pytest.raises(UsageError, match=next(iter(option))), open_endiff(Options(**option)):
        pass


def test_the_api_obeys_paths_reports_baselines_and_shards(project):
    paths = (project.write("a.mlir", SWAPPED), project.write("b.mlir", SWAPPED))
    with open_endiff(Options(paths=paths, json="first.json", junit="first.xml", html="first.html")) as endiff:
        assert endiff.check().exit_status == 1
    assert {path.suffix for path in project.folder.glob("first.*")} == {".json", ".xml", ".html"}
    with open_endiff(Options(paths=paths, baseline="first.json", shard=(1, 2))) as endiff:
        assert [cell.verdict for cell in endiff.check().cells] == ["pass", "known"]
