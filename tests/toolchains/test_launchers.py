"""Both launchers keep one contract."""

import http.client
import os
import signal
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from endiff.errors import ToolchainError
from endiff.launch.command import Command, Exit
from endiff.launch.container import ContainerLauncher
from endiff.launch.local import LocalLauncher
from processes import eventually, processes_with, with_mount
from projects import printed

LIMIT = 1 << 20


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch with: [odd] 名")


@pytest.fixture(scope="module", params=["local", pytest.param("docker", marks=pytest.mark.docker)])
def make_launcher(request, scratch):
    if request.param == "local":
        return lambda: LocalLauncher(LIMIT)
    daemon, image = map(request.getfixturevalue, ("daemon", "base_image"))
    return lambda: ContainerLauncher(daemon, image, writable=[scratch], readable=[], file_limit=LIMIT)


@pytest.fixture(scope="module")
def launcher(make_launcher):
    with closing(make_launcher()) as launcher:
        yield launcher


@pytest.fixture
def folder(scratch):
    (folder := scratch / uuid.uuid4().hex).mkdir()
    return folder


def shell(launcher, folder, script, *args, timeout=120, stderr="err", **options):
    argv = ("sh", "-c", script, "sh", *args)
    return launcher.run(Command(argv, folder, folder / "out", folder / stderr, timeout, **options))


def sleepers(marker):
    """A script whose child and grandchild both wait, each with the marker in its arguments."""
    return f"sh -c 'touch started; sleep 600; : {marker}' & sleep 600; : {marker}"


def test_streams_arguments_and_folder(launcher, folder):
    (folder / "in").write_bytes(b"\0\xff input")
    words = ["a b", "$HOME", "'", "*", "", "-n", "é\n"]
    script = 'cat; printf "[%s]" "$@" >&2; echo "$GIVEN" > file; exit 7'
    assert shell(launcher, folder, script, *words, stdin=folder / "in", env={"GIVEN": "x y"}) == Exit(7)
    assert (folder / "out").read_bytes() == b"\0\xff input"
    assert (folder / "err").read_text() == "".join(f"[{word}]" for word in words)
    assert (folder / "file").read_text() == "x y\n"
    assert (folder / "file").stat().st_uid == os.getuid()


def test_a_busy_machine_loses_no_status_and_no_output(launcher, folder, monkeypatch, capfd):
    """There, a short command has ended before endiff reads the engine's answer to its start."""
    begin = http.client.HTTPResponse.begin

    def late(response):
        time.sleep(0.5)
        begin(response)

    assert shell(launcher, folder, "true") == Exit(0)
    monkeypatch.chdir(folder)
    monkeypatch.setattr(http.client.HTTPResponse, "begin", late)
    assert shell(launcher, folder, "exit 7") == Exit(7)
    assert launcher.interact(["sh", "-c", "echo early; exit 5"], {}) == 5
    assert capfd.readouterr().out == "early\n"


def test_joined_streams_keep_their_order(launcher, folder):
    shell(launcher, folder, "cat; echo 1; echo 2 >&2; echo 3", stderr="out")
    assert (folder / "out").read_text() == "1\n2\n3\n"


def test_the_users_environment_stays_out(launcher, folder, monkeypatch):
    monkeypatch.setenv("MLIR_SETTING", "1")
    shell(launcher, folder, 'echo "$MLIR_SETTING/$LC_ALL/$(ulimit -c)"')
    assert (folder / "out").read_text() == "/C/0\n"


@pytest.mark.parametrize("name", ["SEGV", "ABRT", "BUS", "ILL", "KILL", "TERM"])
def test_a_signal_is_not_an_exit_status(launcher, folder, name):
    number = signal.Signals[f"SIG{name}"]
    assert shell(launcher, folder, f"kill -s {name} $$") == Exit(-number)
    assert (folder / "err").read_text() == ""
    assert shell(launcher, folder, f"exit {128 + number}") == Exit(128 + number)


def test_a_time_out_kills_the_whole_group(launcher, folder):
    assert shell(launcher, folder, sleepers(folder.name), timeout=1) == Exit(-signal.SIGKILL, timed_out=True)
    eventually(lambda: not processes_with(folder.name))


def test_what_a_tool_leaves_running_is_killed(launcher, folder):
    assert shell(launcher, folder, f"sh -c 'sleep 600; : {folder.name}' &") == Exit(0)
    eventually(lambda: not processes_with(folder.name))


@pytest.mark.parametrize("script", ["exec yes", "exec yes >&2", "exec yes > file", "trap '' XFSZ; yes; exit 0"])
def test_a_flood_is_stopped(launcher, folder, script):
    assert shell(launcher, folder, script).flooded
    assert max(path.stat().st_size for path in folder.iterdir()) == LIMIT


def test_a_missing_program_is_an_error_not_a_status(launcher, folder):
    with pytest.raises(ToolchainError, match="cannot start no-such-tool"):
        launcher.run(Command(("no-such-tool",), folder, folder / "out", folder / "err", 60))


def test_a_missing_input_is_an_error_not_a_status(launcher, folder):
    with pytest.raises(ToolchainError, match="absent"):
        shell(launcher, folder, "cat", stdin=folder / "absent")


def test_threads_do_not_mix(launcher, folder):
    def run(number):
        (own := folder / str(number)).mkdir()
        return shell(launcher, own, f"echo {number}; exit {number}").status, int((own / "out").read_text())

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, range(24))) == [(number, number) for number in range(24)]


def test_closing_stops_other_threads_without_a_result(make_launcher, folder):
    with ThreadPoolExecutor() as pool, closing(make_launcher()) as launcher:
        running = pool.submit(shell, launcher, folder, sleepers(folder.name))
        eventually((folder / "started").exists)
    assert "stopped" in str(running.exception())
    eventually(lambda: not processes_with(folder.name))
    with pytest.raises(ToolchainError, match="stopped"):
        shell(launcher, folder, "true")


RUN = """
import sys
from pathlib import Path
from endiff.launch.command import Command
from endiff.launch.local import LocalLauncher
here = Path(sys.argv[1])
with LocalLauncher() as launcher:
    launcher.run(Command(("true",), here, here / "out", here / "err", 600))
    print(launcher.run(Command(("sh", "-c", sys.argv[2]), here, here / "out", here / "err", 600)))
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_tools_die_with_endiff(folder, number):
    argv = [sys.executable, "-c", RUN, folder, sleepers(folder.name)]
    with subprocess.Popen(argv, stderr=subprocess.DEVNULL, start_new_session=True) as parent:
        eventually((folder / "started").exists)
        assert len(processes_with(folder.name)) >= 3
        os.killpg(parent.pid, number)
    eventually(lambda: not processes_with(folder.name))


def test_output_cut_by_a_full_disk_is_no_result(tmp_path):
    prefix = with_mount("-t", "tmpfs", "-o", "size=256k", "none", tmp_path)
    argv = [*prefix, sys.executable, "-c", RUN, tmp_path, "yes; exit 0"]
    result = subprocess.run(argv, capture_output=True, text=True)
    assert result.stdout == ""
    assert f"the disk that holds {tmp_path} is full" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("library", ["agent.so", "gone.so"])
def test_the_machines_preloaded_libraries_raise_no_alarm(project, tmp_path, library):
    """The file is there only in a mount namespace of the test's own."""
    for name in ("upper", "work"):
        (tmp_path / name).mkdir()
    (tmp_path / "agent.c").write_text("")
    subprocess.run(["cc", "-shared", "agent.c", "-o", "agent.so"], cwd=tmp_path, check=True)
    (tmp_path / "upper/ld.so.preload").write_text(f"{tmp_path / library}\n")
    folders = f"lowerdir=/etc,upperdir={tmp_path}/upper,workdir={tmp_path}/work"
    prefix = with_mount("-t", "overlay", "overlay", "-o", folders, "/etc")
    project.write("a.mlir", printed(70000).replace("%s", "%s 2>&1", 1))
    for flags in ([], ["--no-batch"]):
        run = project.check("a.mlir", "--no-cache", "--verbose", *flags, prefix=prefix)
        assert (run.status, run.verdicts) == (0, ["pass", "pass"])
        assert "starts anew" not in run.err
