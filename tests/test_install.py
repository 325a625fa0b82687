"""The committed project, as an ordinary user meets it on a clean Debian machine."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from machines import image_with, machine
from projects import GOOD, SWAPPED, TOP, essence

pytestmark = [pytest.mark.slow, pytest.mark.docker]

RESOURCE_FAULT = "actual   [117440512, 1880162560]"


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
    assert RESOURCE_FAULT in out
    assert "x86_64 for sparc" in out


def test_the_second_command_of_the_readme(base_image, shared):
    with machine(image_with(base_image, "python3-venv", "git", "gpg", "gpg-agent"), shared) as user:
        out = user.run(f"git clone -q {shared}/endiff.bundle endiff; cd endiff; {readme_commands()[1]}")
    print(out.splitlines()[-1])
    assert " passed" in out.splitlines()[-1]


def test_a_wheel_and_a_git_url_on_the_oldest_and_the_newest_python(base_image, shared):
    subprocess.run(["micromamba", "create", "-qy", "-p", shared / "conda", "-c", "conda-forge", "python"], check=True)
    with machine(image_with(base_image, "python3-venv", "git", "gpg"), shared) as user:
        user.run(f"git clone -q {shared}/endiff.bundle repository; mkdir elsewhere")
        for python in ("python3", shared / "conda/bin/python"):
            for source in (*shared.glob("*.whl"), "git+file:///home/user/repository"):
                user.run(f"{python} -m venv --clear env; env/bin/pip install -q {source}")
                print(user.run("env/bin/python --version").strip(), source)
                assert RESOURCE_FAULT in user.run("cd elsewhere; ../env/bin/endiff check --no-cache")


def test_xdist_workers_in_two_containers_give_the_whole_run(base_image, shared):
    folder = shared / "project"
    folder.mkdir()
    for number in range(6):
        (folder / f"{number}.mlir").write_text((GOOD, SWAPPED)[number % 2].replace("@g", f"@g{number}"))
    image = image_with(base_image, "python3-venv")
    with machine(image, shared) as first, machine(image, shared) as second:
        workers = []
        for each in (first, second):
            each.run(f"python3 -m venv env; env/bin/pip install -q {shared}/*.whl; env/bin/endiff setup")
            workers += ("--tx", f"popen//python=docker exec -i -w {folder} {each.name} /home/user/env/bin/python")
        argv = [sys.executable, "-m", "pytest", "--endiff", "--endiff-json", shared / "workers.json", "-v", "-d"]
        result = subprocess.run([*argv, *workers, "."], cwd=folder, capture_output=True, text=True)
    subprocess.run([sys.executable, "-m", "endiff", "check", ".", "--json", shared / "whole.json"], cwd=folder)
    assert all(f"[gw{number}] [" in result.stdout for number in (0, 1)), result.stdout + result.stderr
    assert "3 failed, 9 passed" in result.stdout
    assert essence(json.loads((shared / "workers.json").read_text())) == essence(
        json.loads((shared / "whole.json").read_text())
    )
