"""Each way of using endiff, on the releases that come from Debian's unstable suites."""

import shutil

import pytest
from processes import run_endiff
from projects import GOOD, SWAPPED, TOP, TRANSLATE

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("mlir", ["21", "22", "23"])
def test_the_example_project(project, mlir):
    shutil.copytree(TOP / "examples/lookup-table", project.folder, dirs_exist_ok=True)
    settings = project.folder / "endiff.yaml"
    settings.write_text(settings.read_text().replace("lookup-table:", f"on-{mlir}:"))
    try:
        run = project.check("--mlir", mlir)
    finally:
        run_endiff("toolchain", "remove", f"project-on-{mlir}")
    assert run.status == 1, run.out + run.err
    assert [(cell["case"], *cell["hosts"], cell["mlir"]) for cell in run.cells if cell["verdict"] != "pass"] == [
        ("test/fast-copy.mlir", "s390x", int(mlir)),
        ("test/plugin.mlir", "s390x", int(mlir)),
    ]


def test_the_gate(project):
    project.write("old.mlir", SWAPPED)
    project.write("new.mlir", GOOD)
    project.commit()
    project.write("new.mlir", SWAPPED)
    run = project.run("gate", ".", "--base", "HEAD", "--mlir", "latest")
    assert run.status == 1
    assert [(cell["case"], cell["change"], cell["mlir"]) for cell in run.cells if cell["change"]] == [
        ("new.mlir", "new", 23),
        ("old.mlir", "remains", 23),
    ]


def test_a_target_gets_the_llc_of_that_release(project):
    """Older ones cannot read how 23 writes a float."""
    project.write("a.mlir", TRANSLATE + "llvm.mlir.global constant @pi(3.14159274 : f32) : f32\n")
    assert project.check("a.mlir", "--mlir", "23", "--target", "s390x").verdicts == ["pass", "pass"]


@pytest.mark.docker
def test_the_docker_runtime(project, base_image):
    project.write("a.mlir", SWAPPED)
    run = project.check("a.mlir", "--mlir", "23", "--runtime", "docker")
    assert [(cell["verdict"], cell["mlir"]) for cell in run.cells] == [("pass", 23), ("wrong", 23)], run.out + run.err
