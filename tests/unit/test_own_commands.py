"""The commands around a test's tools give what they give in a shell, and stay in the scratch folder."""

import shlex
import subprocess
from types import SimpleNamespace

import pytest
from endiff.cases.model import PIPE, Kind, Step
from endiff.cases.shell import Unsupported
from endiff.launch.local import LocalLauncher
from endiff.run import workspace as workspace_module
from endiff.run.artifacts import Scratch, small
from endiff.run.job_folder import run_in_folder
from endiff.run.workspace import Workspace

TEXT = (
    b"func @a(%x: i32) {\n  %0 = addi %x, 10\n  %1 = ADDI %0, 9\n\n  a.b+c* [q] \\ |\n10 ten\n9 nine\n9 nine\n} // end"
)


def own(tmp_path, line, stdin=TEXT, workspace=None, **fields):
    tool, *args = shlex.split(line)
    workspace = workspace or Workspace("t.mlir", small(TEXT), Scratch(tmp_path))
    workspace.files[PIPE] = small(stdin)
    step = Step(tool, tuple(args), Kind.PREPARE, stdin=PIPE, **fields)
    with LocalLauncher() as launcher, pytest.raises(StopIteration) as end:
        steps = workspace.own_step(step, args, SimpleNamespace(local_launcher=lambda: launcher))
        steps.send([run_in_folder(job, workspace.scratch, job.program.start) for job in next(steps)])
    return end.value.value.status, end.value.value.stdout.read()


@pytest.mark.parametrize(
    "line",
    r"""
    sed '1d;1,2d'
    sed -nE 's/(a|ad|add)(i?)/[\U\1|\2]/gp'
    sed -e '/nine/!d' --expression=y/ine/INE/ -e '' t.mlir -
    sed 2p t.mlir --quiet
    sed p absent
    grep -n -i addi t.mlir t.mlir
    grep -c -v ''
    grep -w -e 9 -e -i32 -m1
    grep -A1 -B1 -n -- 'func\|-ten'
    grep -q absent
    sort -nru
    uniq -c
    head -3
    head -c 7 t.mlir -
    tail -n +8
    wc -w t.mlir t.mlir
    tr '[:lower:]' -
    tr -d '\n%'
    echo -n a -e b
    echo -e 'a\tb\x41'
    printf '%s %03d\n' -b 7
    cat t.mlir - t.mlir
    cmp -s t.mlir -
    cmp t.mlir /dev/null
    diff t.mlir -
    test ! -f t.mlir
    """.strip().splitlines(),
)
def test_a_command_is_the_real_one(tmp_path, line):
    (tmp_path / "t.mlir").write_bytes(TEXT)
    environment = {"LC_ALL": "C", "PATH": "/usr/bin:/bin"}
    real = subprocess.run(shlex.split(line), input=TEXT, capture_output=True, cwd=tmp_path, env=environment)
    assert own(tmp_path, line) == (real.returncode, real.stdout)


def test_files_are_made_moved_and_removed(tmp_path):
    workspace = Workspace("t.mlir", small(b"top\n//--- a\none\n;--- d/b\ntwo\n"), Scratch(tmp_path))
    for line in ("split-file --leading-lines t.mlir x", "cp -r x y", "mv y/a y/d", "rm -r x", "sed -i s/two/2/ y/d/b"):
        assert own(tmp_path, line, workspace=workspace)[0] == 0
    files = {name: file.read() for name, file in workspace.files.items() if name not in (PIPE, "t.mlir")}
    assert files == {"y/d/a": b"\n\none\n", "y/d/b": b"\n\n\n\n2\n"}
    assert own(tmp_path, "rm x", workspace=workspace)[0] == 1
    assert list(tmp_path.iterdir()) == []


def test_a_part_cannot_leave_the_scratch_folder(tmp_path):
    with pytest.raises(Unsupported, match="outside its scratch folder"):
        own(tmp_path, "split-file - x", b"//--- ../../out\ntext\n")


def test_a_sed_script_that_never_ends_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace_module, "SECONDS", 0.05)
    with pytest.raises(Unsupported, match="takes more than"):
        own(tmp_path, "sed ':a;ba'")


def test_a_name_cannot_be_both_a_file_and_a_folder(tmp_path):
    workspace = Workspace("t.mlir", small(TEXT), Scratch(tmp_path))
    own(tmp_path, "touch x", workspace=workspace)
    with pytest.raises(Unsupported, match="both a file and a folder"):
        workspace.given_to(Step("mlir-opt", ("x",), Kind.PRINT, folders=("x",)), ["x"])


@pytest.mark.parametrize(
    "line",
    [
        "sed 'e touch OUT'",
        "sed 's,.*,touch OUT,e'",
        "sed -n -e p -e 'w OUT'",
        "sed 's/a/b/w OUT'",
        "sed 'r OUT'",
        "sed -i s/k/x/ KEPT",
        "sed s/k/x/ x/../../../kept --in",
        "sed -i p t.mlir",
        "sed --in-place=OUT p x",
        "sort -o OUT",
        "sort --compress-program=touch",
        "uniq - OUT",
        "diff -l t.mlir -",
        "head -c 1 /dev/zero",
        "grep k ../../kept",
    ],
)
def test_a_real_program_stays_in_the_scratch_folder(tmp_path, line):
    """The arguments are checked again as the step runs, since a glob or `%{readfile:...}` can give any."""
    (tmp_path / "kept").write_text("kept")
    with pytest.raises(Unsupported):
        own(tmp_path, line.replace("OUT", str(tmp_path / "out")).replace("KEPT", str(tmp_path / "kept")))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept": "kept"}


def test_sed_takes_no_word_for_the_name_of_a_backup(tmp_path):
    workspace = Workspace("t.mlir", small(TEXT), Scratch(tmp_path))
    workspace.files["x"] = small(b"a\n")
    variables = (("SIMPLE_BACKUP_SUFFIX", ".old"), ("POSIXLY_CORRECT", "1"))
    assert own(tmp_path, r"sed -ie 's/a\+/b/' x", workspace=workspace, env=variables)[0] == 0
    assert {name: file.read() for name, file in workspace.files.items() if name[0] == "x"} == {"x": b"b\n"}
