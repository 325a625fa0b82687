"""endiff's own commands give what the machine's real ones give."""

import shlex
import subprocess

import pytest
from endiff.cases.commands import sed
from endiff.cases.model import PIPE, Kind, Step
from endiff.cases.shell import Unsupported
from endiff.run.artifacts import Scratch, small
from endiff.run.workspace import Workspace

TEXT = (
    b"func @a(%x: i32) {\n  %0 = addi %x, 10\n  %1 = ADDI %0, 9\n\n  a.b+c* [q] \\ |\n10 ten\n9 nine\n9 nine\n} // end"
)


def own(tmp_path, line, stdin=TEXT, workspace=None):
    tool, *args = shlex.split(line)
    workspace = workspace or Workspace("t.mlir", small(TEXT), Scratch(tmp_path))
    workspace.files[PIPE] = small(stdin)
    result = workspace.run_own(Step(tool, tuple(args), Kind.PREPARE, stdin=PIPE), args)
    return result.status, result.stdout.read()


@pytest.mark.parametrize(
    "line",
    r"""
    sed s/addi/subi/I
    sed 's/%[0-9]\+/<&>/2;s/\(.\) \(n\)/\2\n\1/g'
    sed -E 's/(a|ad|add)(i?)/[\1|\2]/g'
    sed 's/a.b+c\*/x/;s|\||/|;s/[][\]/_/g'
    sed 's/x*/-/g'
    sed 's/[[:space:]]*$//;s/^ *//;s/\<nine\>/\&/'
    sed -n '/addi/,/^$/p;$p'
    sed -n '2,+1{=;p}'
    sed '0,/9/d'
    sed -e '/nine/!d' -e y/ine/INE/
    sed ':a;N;$!ba;s/\n/ /g'
    sed '$!N;/^\(.*\)\n\1$/!P;D'
    sed -n '1!G;h;5p'
    sed ':x;s/ //;tx;3q'
    sed -e '1i\top' -e '2a after' -e '3,4c changed'
    sed -n 'n;s,%,/,gp'
    grep -n -i addi
    grep -c -v '^$'
    grep -oE '%[0-9a-z]+|[0-9]{2}'
    grep -F 'b+c*'
    grep -w -e 9 -e i32
    grep -x -m1 '9.*'
    grep -A1 -B1 -n 'func\|ten'
    grep -q absent
    sort
    sort -nru
    uniq -c
    head -3
    head -c 7
    tail -n 2
    tail -n +8
    wc -l
    tr a-c X
    tr -d '\n%'
    echo -n a -e b
    echo -e 'a\tb\x41'
    printf 'a\n%s%%' b
    cat t.mlir - t.mlir
    cmp -s t.mlir -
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
    monkeypatch.setattr(sed, "SECONDS", 0.01)
    with pytest.raises(Unsupported, match="takes more than"):
        own(tmp_path, "sed ':a;ba'")


def test_a_name_cannot_be_both_a_file_and_a_folder(tmp_path):
    workspace = Workspace("t.mlir", small(TEXT), Scratch(tmp_path))
    own(tmp_path, "touch x", workspace=workspace)
    with pytest.raises(Unsupported, match="both a file and a folder"):
        workspace.given_to(Step("mlir-opt", ("x",), Kind.PRINT, folders=("x",)), ["x"])
