"""Every command, among other people's files and with every mode."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from endiff.options import SWITCHES
from endiff.places import cache_dir
from processes import run_endiff
from projects import GOOD, SWAPPED, TOP

HUNT = ("hunt", "--cases", "2", "--path", "print", "--type", "i24", "--encoding", "hex", "--no-reduce")
REPORTS = ("--json", "out/r.json", "--junit", "out/r.xml", "--html", "out/r.html")
AUDIT = ("audit", "model.bin", "--weights", "weights.npy", "--target", "s390x")
LIT_CONFIG = """import lit.formats
config.name, config.suffixes, config.test_format = "ours", [".mlir"], lit.formats.ShTest()
"""


def write_project(project, settings=""):
    project.write("endiff.yaml", f"fixtures: [test]\n{settings}")
    project.write("test/good.mlir", GOOD)
    project.write("test/bad.mlir", SWAPPED)
    project.write("test/lit.cfg.py", LIT_CONFIG)
    weights = np.arange(70000, 70064, dtype="i4")
    np.save("weights.npy", weights)
    project.write("model.bin", weights.astype(">i4").tobytes())
    project.commit()


def assert_status(status, *words, **options):
    result = run_endiff(*words, **options)
    assert result.returncode == status, (words, result.stdout, result.stderr)
    return result


def add_files(folder):
    """One in each folder, but for those inside git's and the fetched tools. Old, so that trimming would take them."""
    added = []
    for parent, children, _ in os.walk(folder):
        children[:] = [name for name in children if name not in (".git", "tools")]
        for name in ("notes.txt", f"{'0123456789abcdef' * 2}.json", "lock.old"):
            added.append(path := Path(parent, name))
            path.write_text(f"precious {path}\n" * 5000)
            os.utime(path, (1, 1))
    return {path: path.read_bytes() for path in added}


def test_no_command_harms_other_files_in_its_folder_or_its_cache(project, tmp_path, monkeypatch, api):
    api.check(GOOD)  # the tools are fetched
    cache = tmp_path / "home"
    for name in ("work/thesis", "work/0123456789ab", "steps", "probes", "builds/released/x", "built/released/x"):
        (cache / name).mkdir(parents=True)
    (cache / "tools").symlink_to(cache_dir() / "tools")
    monkeypatch.setenv("ENDIFF_CACHE", str(cache))
    write_project(project, "cache-size-mb: 1\n")
    for name in ("out", "found", "bugs", "new"):
        Path(name).mkdir()
    writers = [
        (1, "check", *REPORTS, "--handover", "bugs"),
        (0, "gate", "--base", "HEAD", *REPORTS),
        (0, "merge", "out/r.json", "--html", "out/merged.html"),
        (0, *AUDIT, *REPORTS),
        (0, *HUNT, "--out", "found", *REPORTS),
        (0, "reduce", "test/bad.mlir", "-o", "out/small.mlir"),
        (0, "blame", "test/bad.mlir", "--json", "out/blame.json"),
        (0, "accept", "--reason", "Blobs.", "--known-bugs", "out/bugs.yaml"),
    ]
    importing = (0, "toolchain", "import", TOP / "tests/released/toolchain.tar.gz", "--name", "released")
    exporting = (0, "toolchain", "export", "released", "out/tools.tar.gz")
    theirs = {path: path.read_bytes() for path in project.folder.glob("[!.]*") if path.is_file()}
    # The second time, there are other files among endiff's own.
    for last in ([importing, exporting], [(0, "toolchain", "remove", "released")]):
        theirs |= add_files(project.folder) | add_files(cache)
        for status, *words in (*writers, *last):
            assert_status(status, *words)
    assert "released" not in assert_status(0, "toolchain", "list").stdout
    for words in (
        *(("check", flag, "test/good.mlir") for flag in REPORTS[::2]),
        ("check", "--baseline", "out/r.json", "--json", "out/r.json"),
        ("gate", "--base", "HEAD", "--json", "endiff.yaml"),
        ("merge", "out/r.json", "--json", "out/r.json"),
        (*AUDIT, "--json", "weights.npy"),
        (*HUNT, "--html", "notes.txt"),
        ("reduce", "test/bad.mlir", "-o", "test/good.mlir"),
        ("blame", "test/bad.mlir", "--json", "notes.txt"),
        ("accept", "--reason", "Blobs.", "--known-bugs", "notes.txt"),
        ("init",),
    ):
        assert_status(2, *words)
    assert "would replace" in assert_status(2, "toolchain", "export", "released", "model.bin").stderr
    session = [sys.executable, "-m", "pytest", "--endiff", "--endiff-json", "notes.txt"]
    assert "would replace notes.txt" in subprocess.run(session, capture_output=True, text=True).stderr

    # A file in the gate's checkout could change the baseline, so it is moved within the cache.
    set_aside = {path.read_bytes() for path in cache.glob("set-aside/**/*") if path.is_file()}
    in_checkout = {path for path in theirs if path.match("gate/*/tree/*") or path.match("gate/*/tree/*/*")}
    assert [path for path in in_checkout if not path.exists() and theirs[path] not in set_aside] == []
    assert [
        path for path in theirs.keys() - in_checkout if not path.exists() or path.read_bytes() != theirs[path]
    ] == []
    assert Path("test/good.mlir").read_text() == GOOD


@pytest.mark.slow
def test_edited_results_are_kept(project):
    project.write("bad.mlir", SWAPPED)
    assert_status(0, "reduce", "bad.mlir", "-o", "small.mlir")
    assert_status(0, *HUNT, "--out", "found")
    edited = [Path("small.mlir"), *Path("found").iterdir()]
    texts = [path.read_text() + "// my note\n" for path in edited]
    for path, text in zip(edited, texts, strict=True):
        path.write_text(text)
    assert_status(2, "reduce", "bad.mlir", "-o", "small.mlir")
    assert "kept found/" in assert_status(0, *HUNT, "--out", "found", "--seed", "2").stderr
    assert [path.read_text() for path in (Path("small.mlir"), *Path("found").iterdir())] == texts


def test_a_report_has_standard_output_to_itself_and_verbose_shows_the_commands(project):
    project.write("a.mlir", GOOD)
    result = assert_status(0, "check", "a.mlir", "--host", "native", "--json", "-", "-v", "--no-cache")
    assert json.loads(result.stdout)["exit_status"] == 0
    assert "Nothing new is wrong." in result.stderr
    assert re.search(r"(?m)^endiff: \+ .*mlir-translate .*--mlir-to-llvmir a.mlir", result.stderr)


def test_a_command_reads_the_settings_that_it_is_given(project):
    project.write("other.yaml", "mirrors: x\n")
    for words in (["setup"], ["doctor"], ["build"], ["toolchain", "list"], ["merge", "r.json"]):
        assert "other.yaml:1" in assert_status(2, *words, "--config", "other.yaml").stderr


def test_the_api_gives_the_output_of_a_round_trip(api):
    text = "module attributes {c.v = dense<[7, 300]> : tensor<2xi32>} {}"
    assert api.run(text, "mlir-opt --verify-roundtrip").constants["c.v"].values == [7, 300]


FOLDED = """// RUN: mlir-opt %s --canonicalize
func.func @f(%x: i32) -> i32 {
  %zero = arith.constant dense<0> : tensor<2xi32>
  %one = arith.constant 1 : i32
  %sum = arith.addi %x, %one : i32
  return %sum : i32
}
"""


@pytest.mark.slow
@pytest.mark.parametrize("modes", [*([mode] for mode in SWITCHES), SWITCHES], ids="+".join)
def test_every_command_with_every_mode(project, modes):
    project.write("test/program.mlir", FOLDED)
    write_project(project, "targets: [s390x]\n" + "".join(f"{mode}: true\n" for mode in modes))
    off = [f"--no-{mode}" for mode in modes]
    with_modes, without = project.check(), project.check(*off)
    assert (with_modes.status, without.status) == (1, 1)
    assert any(cell["sharpens"] for cell in with_modes.cells) == ("sharpen" in modes)
    assert any(cell["entry"] for cell in with_modes.cells) == ("execute" in modes)
    assert not any(cell["sharpens"] or cell["entry"] for cell in without.cells)
    assert all(flag in cell["command"] for cell in without.cells for flag in off)
    for shard in (1, 2):
        run_endiff("check", "--shard", f"{shard}/2", "--json", f"{shard}.json")
    assert project.run("merge", "1.json", "2.json").verdicts.count("wrong") == with_modes.verdicts.count("wrong")
    assert "no handover" not in assert_status(1, "check", "--handover", "bugs").stderr
    assert "@g" in assert_status(0, "blame", "test/bad.mlir").stdout
    assert "dense_resource" in assert_status(0, "reduce", "test/bad.mlir").stdout
    assert ", 0 new" in assert_status(0, *HUNT).stdout
    assert_status(0, "gate", "--base", "HEAD")
    assert_status(0, "accept", "--reason", "Blobs.")
    assert_status(0, "check")
    for words in (AUDIT, ["matrix"], ["setup"], ["doctor"], ["toolchain", "list"], ["exec", "mlir-opt", "--version"]):
        assert_status(0, *words)
    assert subprocess.run([sys.executable, "-m", "pytest", "--endiff"], capture_output=True).returncode == 0
