"""The example project: a dialect, a driver and a plugin, built for both hosts."""

import os
import shutil

import pytest
from processes import run_endiff
from projects import TOP


@pytest.fixture
def example(project, request):
    """Under a name of its own, so that its builds can be removed."""
    name = request.node.name[-30:]
    shutil.copytree(TOP / "examples/lookup-table", project.folder, dirs_exist_ok=True)
    edit(project.folder / "endiff.yaml", "lookup-table:", f"{name}:")
    yield project
    assert name in run_endiff("toolchain", "list", env={"COLUMNS": "200", **os.environ}).stdout
    assert run_endiff("toolchain", "remove", f"project-{name}").returncode == 0


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.slow
def test_it_builds_for_both_hosts_and_its_fault_is_caught(example):
    run = example.check()
    assert run.status == 1, run.out + run.err
    assert [(cell["case"], cell["hosts"], cell["verdict"]) for cell in run.cells if cell["verdict"] != "pass"] == [
        ("test/fast-copy.mlir", ["s390x"], "wrong"),
        ("test/plugin.mlir", ["s390x"], "wrong"),
    ]
    assert {each["kind"] for cell in run.cells for each in cell["findings"]} == {"byte-swap"}

    edit(example.folder / "lib/Lower.cpp", '#include "Lut.h"', '#include "not-yet.h"')
    broken = example.check()
    assert broken.status == 3
    assert "'not-yet.h' file not found" in broken.out + broken.err


@pytest.mark.slow
def test_the_gate_gives_each_side_its_own_build(example):
    example.commit()
    edit(example.folder / "lib/Lower.cpp", "fastCopy ?", "!fastCopy ?")
    run = example.run("gate", "--base", "HEAD")
    assert run.status == 1, run.out + run.err
    assert {cell["case"]: cell["change"] for cell in run.cells if cell["change"]} == {"test/lower.mlir": "new"}
    assert [cell["case"] for cell in run.cells if cell["verdict"] != "pass"] == ["test/lower.mlir"]
