"""The committed project, as an ordinary user meets it on a clean Debian machine."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from machines import image_with, machine
from processes import run_endiff
from projects import GOOD, SWAPPED, TOP, Project, essence

pytestmark = [pytest.mark.slow, pytest.mark.docker]

KNOWN_FAULT = "@ints is [117440512, 1880162560], not [7, 70000]"
NEW_FAULT = "actual   [117440512, 1880162560]"


@pytest.fixture(scope="module")
def shared():
    """A folder that any user can read, with a bundle of the repository and a wheel built from it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        subprocess.run(["git", "bundle", "create", "-q", folder / "endiff.bundle", "HEAD"], cwd=TOP, check=True)
        subprocess.run(
            ["git", "-c", "advice.detachedHead=false", "clone", "-q", "endiff.bundle", "clone"], cwd=folder, check=True
        )
        subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "./clone"], cwd=folder, check=True)
        yield folder


def readme_commands():
    return re.findall(r"(?m)^\./\S+(?: \w+)?", (TOP / "README.md").read_text())


def test_the_first_command_of_the_readme(base_image, shared):
    with machine(image_with(base_image, "python3-venv"), shared) as user:
        out = user.run(f"cp -r {shared}/clone endiff; cd endiff; {readme_commands()[0]}")
    assert KNOWN_FAULT in out
    assert "x86_64 for sparc" in out


def test_the_second_command_of_the_readme(base_image, shared):
    with machine(image_with(base_image, "python3-venv", "git", "gpg", "gpg-agent"), shared) as user:
        out = user.run(f"git clone -q {shared}/endiff.bundle endiff; cd endiff; {readme_commands()[1]}")
    print(out.splitlines()[-1])
    assert " passed" in out.splitlines()[-1]


def write_the_readers_files(folder):
    """For each command in the README's table, a fault to find."""
    project, weights = Project(folder), np.arange(1.5, 13.5, dtype="<f4")
    project.write("test.mlir", SWAPPED)
    project.write("test/a.mlir", GOOD)
    project.commit()
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    project.write("test/a.mlir", SWAPPED)
    graph = onnx.helper.make_graph([], "g", [], [], [onnx.numpy_helper.from_array(weights, "w")])
    onnx.save(onnx.helper.make_model(graph), folder / "model.onnx")
    raw = "".join(f"\\{byte:02X}" for byte in weights.tobytes())
    project.write("model.ll", f'@w = constant [{weights.nbytes} x i8] c"{raw}"\n')
    run_endiff(
        "exec", "--target", "sparc", "llc", "-filetype=obj", "model.ll", "-o", "model.so", cwd=folder, check=True
    )


def test_the_readme_from_a_wheel_and_a_git_url_on_the_oldest_and_the_newest_python(base_image, shared):
    subprocess.run(["micromamba", "create", "-qy", "-p", shared / "conda", "-c", "conda-forge", "python"], check=True)
    write_the_readers_files(shared / "files")
    commands = re.findall(r"(?m)^\|.*\| `(endiff .*?)` \|", (TOP / "README.md").read_text())
    assert [command.split()[1] for command in commands] == ["check", "gate", "audit"]
    [wheel] = shared.glob("*.whl")
    with machine(image_with(base_image, "python3-venv", "git", "gpg"), shared) as user:
        user.run(f"git clone -q {shared}/endiff.bundle repository; cp -r {shared}/files elsewhere")
        for python in ("python3", shared / "conda/bin/python"):
            for source in (wheel.as_uri(), "git+file://localhost/home/user/repository"):
                user.run(f"{python} -m venv --clear env; env/bin/pip install -q 'endiff[audit] @ {source}'")
                print(user.run("env/bin/python --version").strip(), source)
                there = "cd elsewhere; PATH=~/env/bin:$PATH;"
                assert KNOWN_FAULT in user.run(f"{there} endiff check")
                for command in commands:
                    out = user.run(f"{there} {command} || echo exit $?")
                    assert "byte-swap in" in out and out.endswith("exit 1\n"), out
                out = user.run(f"{there} endiff check test.mlir --no-cache --verbose 2>&1 || true")
                assert NEW_FAULT in out and "starts anew" not in out, out  # the tools were kept warm


def check_on_workers(machines, folder, scratch):
    """xdist reaches a remote worker through `ssh`, which here enters a container."""
    for each in machines:
        each.run(f"cp -r {folder} .")
    (scratch / "ssh").write_text('#!/bin/sh\nexec docker exec -i "$2" sh -c "$3"\n')
    (scratch / "ssh").chmod(0o755)
    workers = [f"--tx=ssh={each.name}//python=/home/user/env/bin/python//chdir=project" for each in machines]
    options = ["--endiff", f"--endiff-json={scratch}/workers.json", "-v", "-d", "--max-worker-restart=0", *workers]
    environment = {**os.environ, "PATH": f"{scratch}:{os.environ['PATH']}"}
    argv = [sys.executable, "-m", "pytest", *options]
    result = subprocess.run(argv, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
    assert all(f"[gw{number}] [" in result.stdout for number in (0, 1)), result.stdout + result.stderr
    assert "3 failed, 9 passed" in result.stdout, result.stdout
    assert essence(json.loads((scratch / "workers.json").read_text())) == essence(Project(folder).check(".").report)


def test_xdist_workers_in_two_containers_give_the_whole_run(base_image, shared, tmp_path):
    folder = shared / "project"
    folder.mkdir()
    (folder / "endiff.yaml").write_text("fixtures: [.]\n")
    for number in range(6):
        (folder / f"{number}.mlir").write_text((GOOD, SWAPPED)[number % 2].replace("@g", f"@g{number}"))
    image = image_with(base_image, "python3-venv")
    with machine(image, shared) as first, machine(image, shared) as second:
        for each in (first, second):
            each.run(f"python3 -m venv env; env/bin/pip install -q {shared}/*.whl; env/bin/endiff setup")
        check_on_workers((first, second), folder, tmp_path)
