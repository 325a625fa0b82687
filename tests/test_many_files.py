"""A run of many files is shared among several processes, and nothing shows of that."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from processes import ENDIFF, eventually, processes_with
from projects import BLIND, SWAPPED, printed


@pytest.fixture
def many(project):
    for number in range(48):
        project.write(f"test/{number}.mlir", {5: SWAPPED, 20: BLIND, 41: "not MLIR"}.get(number, printed(300 + number)))
    return project


def start_hanging(project):
    """The run, and its workers."""
    project.wrap(f"touch {project.folder}/started-$$; sh -c 'sleep 600; :' {project.folder}")
    argv = [*ENDIFF, "check", "-j2", str(project.folder / "test")]
    process = subprocess.Popen(argv, stderr=subprocess.PIPE, text=True)
    eventually(lambda: len(list(project.folder.glob("started-*"))) == 2)
    own = Path(f"/proc/{process.pid}/cmdline").read_bytes()
    copies = [pid for pid in processes_with(project.folder) if Path(f"/proc/{pid}/cmdline").read_bytes() == own]
    assert len(copies) == 3
    return process, [pid for pid in copies if pid != process.pid]


def test_the_report_is_the_same_for_any_number_of_jobs(many):
    one, three = (many.check("test", "--no-cache", "-j", jobs) for jobs in (1, 3))
    assert {"pass", "wrong", "blind", "error"} == set(one.verdicts)
    assert (three.status, three.report, three.out) == (one.status, one.report, one.out)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_stopped_leaves_no_process(many, number):
    process, _ = start_hanging(many)
    process.send_signal(number)
    assert "Traceback" not in process.communicate()[1]
    eventually(lambda: not processes_with(many.folder))


def test_a_worker_that_is_killed_ends_the_run(many):
    process, workers = start_hanging(many)
    os.kill(workers[0], signal.SIGKILL)
    assert "one of endiff's processes was killed" in process.communicate()[1]
    assert process.returncode == 3
    eventually(lambda: not processes_with(many.folder))
