"""The example project against a commit of LLVM that it pins, from the build to a gate on another machine."""

import os
import shutil
import subprocess

import pytest
from endiff.places import cache_dir
from endiff.toolchains.built.registry import find_by_name
from endiff.toolchains.built.trees import llvm_source
from endiff.toolchains.debian.trees import open_debian
from processes import run_endiff
from projects import TOP, Project

pytestmark = pytest.mark.slow
HOURS = 4 * 3600


@pytest.fixture(scope="module")
def llvm():
    """It stays in the cache beside its build, so that only the first run compiles LLVM."""
    checkout = Project(cache_dir() / "tests/llvm-project")
    if not (checkout.folder / ".git/refs/tags/whole").exists():
        with open_debian() as debian:
            shutil.copytree(llvm_source(debian, 19), checkout.folder, dirs_exist_ok=True)
        checkout.git("init", "-q")
        checkout.git("-c", "core.compression=0", "add", "--all", "--force")
        checkout.git("-c", "gc.auto=0", "commit", "-qm", "The release", "--allow-empty")
        checkout.git("tag", "whole")
    return checkout


def test_it_is_built_shared_and_gated(project, llvm, tmp_path_factory):
    commit = llvm.git("rev-parse", "HEAD").decode().strip()
    name, other = f"llvm-{commit[:12]}", tmp_path_factory.mktemp("another-cache")
    shutil.copytree(TOP / "examples/lookup-table", project.folder, dirs_exist_ok=True)
    project.write("llvm_version.txt", f"{commit}\n")
    project.write("endiff.yaml", (project.folder / "endiff.yaml").read_text() + "llvm-pin: llvm_version.txt\n")
    project.commit()

    def succeed(*args, **options):
        ended = run_endiff(*args, cwd=project.folder, timeout=HOURS, **options)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout + ended.stderr

    succeed("build", "--pinned", "--source", llvm.folder, "--native", "packaged", "--priority", "normal")
    [built] = find_by_name(name)
    libraries = {path.stem for path in built.folder.glob("lib/*.a")}
    assert {"libMLIROptLib", "libMLIRMemRefDialect", "libLLVMSupport"} <= libraries
    compiled = {path.name for path in (cache_dir() / "builds" / name).rglob("*.cpp.o")}
    assert "MemRefOps.cpp.o" in compiled
    assert not compiled & {"LinalgOps.cpp.o", "SPIRVOps.cpp.o", "InstructionCombining.cpp.o"}

    # The other machine has Debian's tools, and neither the source nor the build folder.
    succeed("toolchain", "export", name, other / "llvm.tar.gz")
    (other / "tools").symlink_to(cache_dir() / "tools")
    there = {"env": {**os.environ, "ENDIFF_CACHE": str(other)}}
    before = project.check(**there)
    assert (before.status, "endiff build --pinned" in before.out + before.err) == (3, True)
    succeed("toolchain", "import", other / "llvm.tar.gz", **there)
    assert "Building MLIR" not in succeed("build", "--pinned", "--native", "packaged", **there)

    lowering = project.folder / "lib/Lower.cpp"
    lowering.write_text(lowering.read_text().replace("fastCopy ?", "!fastCopy ?"))
    run = project.run("gate", "--base", "HEAD", timeout=HOURS, **there)
    assert run.status == 1, run.out + run.err
    assert {cell["case"]: cell["change"] for cell in run.cells if cell["change"]} == {"test/lower.mlir": "new"}
    assert [cell["case"] for cell in run.cells if cell["verdict"] != "pass"] == ["test/lower.mlir"]
    assert {each["host"]: each["revision"] for each in run.report["toolchains"]}["s390x"] == commit[:12]
    uses_source = subprocess.run(["grep", "-rqF", str(llvm.folder), "--include=*.ninja", other / "builds"])
    assert uses_source.returncode == 1

    # A library that the project comes to link is asked for, and not taken from elsewhere.
    build_file = project.folder / "CMakeLists.txt"
    build_file.write_text(build_file.read_text().replace("MLIROptLib", "MLIROptLib MLIRMathDialect"))
    lacking = project.check(timeout=HOURS, **there)
    assert (lacking.status, "libMLIRMathDialect.a" in lacking.out + lacking.err) == (3, True)
