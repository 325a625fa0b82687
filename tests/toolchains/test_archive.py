"""Built toolchains as files: import, export, and which one a run takes."""

import io
import json
import subprocess
import tarfile

import pytest
from endiff.config.tools import ToolSettings
from endiff.platforms import HOSTS
from endiff.toolchains.built.registry import all_built, choose
from endiff.toolchains.toolbox import open_toolbox
from processes import run_endiff

RECORD = {"schema": 1, "host": "sparc64", "version": "19.1.7", "slim": True, "krnl_model": False, "origin": "a test"}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """A real program for sparc64. These tests store it, and never start it."""
    folder = tmp_path_factory.mktemp("program")
    (folder / "a.c").write_text("void _start(void) {}")
    with open_toolbox(ToolSettings(), scratch=folder, inputs=()) as toolbox:
        compiler = toolbox.c_compiler("sparc64")
    environment = {"PATH": "/usr/bin", **compiler.env}
    subprocess.run([*compiler.argv, "-static", "-nostdlib", "a.c"], cwd=folder, env=environment, check=True)
    return (folder / "a.out").read_bytes()


@pytest.fixture
def pack(program, tmp_path, monkeypatch):
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path / "cache"))

    def packed(files=None, link=None, **record):
        whole = {"toolchain.json": json.dumps(RECORD | record).encode(), "bin/mlir-opt": program}
        with tarfile.open(tmp_path / "tools.tar", "w") as archive:
            if link:
                member = tarfile.TarInfo(link)
                member.type, member.linkname = tarfile.SYMTYPE, str(tmp_path)
                archive.addfile(member)
            for name, data in (whole | {"bin/mlir-translate": program} | (files or {})).items():
                member = tarfile.TarInfo(name)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
        return tmp_path / "tools.tar"

    return packed


def test_a_toolchain_comes_back_whole_from_its_export(pack, program, tmp_path):
    assert run_endiff("toolchain", "import", pack(), "--name", "ours").returncode == 0
    before = all_built()
    assert run_endiff("toolchain", "export", "ours", tmp_path / "ours.tar.gz").returncode == 0
    assert run_endiff("toolchain", "remove", "ours").returncode == 0
    assert all_built() == []
    assert run_endiff("toolchain", "import", tmp_path / "ours.tar.gz").returncode == 0
    assert all_built() == before
    assert before[0].tools["mlir-opt"].read_bytes() == program


def test_a_build_of_another_release_serves_only_when_it_is_named(pack):
    for version in ("19.1.7", "21.0.0git"):
        assert run_endiff("toolchain", "import", pack(version=version)).returncode == 0
    assert choose(HOSTS["sparc64"], [], 19).name == "llvm-19"
    assert choose(HOSTS["sparc64"], ["llvm-21"], 19).name == "llvm-21"
    result = run_endiff("exec", "--host", "sparc64", "--mlir", "16", "mlir-opt")
    assert (result.returncode, "--toolchain llvm-21" in result.stderr) == (3, True)


def test_an_import_replaces_a_different_toolchain_only_when_told_to(pack):
    assert run_endiff("toolchain", "import", pack()).returncode == 0
    before, other = all_built(), pack({"notes": b"more"})
    assert (run_endiff("toolchain", "import", other).returncode, all_built()) == (2, before)
    assert run_endiff("toolchain", "import", other, "--replace").returncode == 0
    assert (all_built()[0].folder / "notes").read_bytes() == b"more"


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"files": {"../../../../../escaped": b""}}, "outside the toolchain"),
        ({"link": "door", "files": {"door/escaped": b""}}, "is a link"),
        ({"name": "../../escaped"}, "cannot be the name"),
        ({"files": {"bin/mlir-opt": b"#!/bin/sh\n"}}, "no mlir-opt for sparc64"),
        ({"host": "s390x"}, "no mlir-opt for s390x"),
        ({"digest": "0" * 32}, "changed since it was exported"),
    ],
)
def test_an_unsound_file_adds_nothing(pack, tmp_path, fault, said):
    result = run_endiff("toolchain", "import", pack(**fault))
    assert (result.returncode, said in result.stderr) == (2, True), result.stderr
    assert (all_built(), list(tmp_path.rglob("escaped"))) == ([], [])
