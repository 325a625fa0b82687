"""Files as people save them, and files past the limits."""

import codecs
import json
import resource
from pathlib import Path

import pytest
from endiff import limits
from endiff.decode.formats import decode
from endiff.decode.mlir_attributes import Reading
from processes import run_endiff
from projects import SWAPPED, essence, printed

SAVINGS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "byte-order mark": lambda data: codecs.BOM_UTF8 + data,
    "no final newline": lambda data: data.rstrip(b"\n"),
    "tight comments": lambda data: data.replace(b"// RUN: ", b"//RUN:").replace(b"// ENDIFF: ", b"//ENDIFF:"),
    "trailing spaces": lambda data: data.replace(b"\n", b" \t\n"),
}
FIXTURE = SWAPPED.replace("%s", "\\\n// RUN: %s") + "// ENDIFF: expect:\n// ENDIFF:   g: [7, 70000]\n// größer 大小\n"


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_kind_of_file_as_people_save_it(project, saving):
    project.write("a.mlir", FIXTURE)
    project.write("b.mlir", SWAPPED)
    project.write("endiff.yaml", "# größer 大小\nfixtures:\n  - a.mlir\n  - b.mlir\n")
    assert run_endiff("accept", "a.mlir", "--reason", "größer").returncode == 0
    project.write("base.json", json.dumps(project.check().report, indent=1) + "\n")
    clean = project.check("--baseline", "base.json")
    assert [cell["forgiven_by"] for cell in clean.cells] == ["", "known-bugs", "", "baseline"]
    for file in project.folder.iterdir():
        file.write_bytes(SAVINGS[saving](file.read_bytes()))
    assert essence(project.check("--baseline", "base.json").report) == essence(clean.report)


@pytest.mark.parametrize("name", ["a b/[c] (d).mlir", "модель/模型.mlir", "-a/-b.mlir", 'it\'s $x;%s/@"q".mlir'])
def test_any_path(project, name):
    project.write(name, SWAPPED)
    project.write("endiff.yaml", "")
    assert project.check(f"./{name}").verdicts == ["pass", "wrong"]
    assert run_endiff("accept", f"./{name}", "--reason", "blobs").returncode == 0
    assert project.check(f"./{name}").verdicts == ["pass", "known"]


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def test_a_splat_with_a_vast_shape_is_never_expanded(project):
    project.write("a.mlir", printed(0).replace("[7, 0]", "300").replace("2xi32", "1000000x1000000xi32"))
    run = project.check("a.mlir", preexec_fn=capped)
    assert [(cell["verdict"], cell["compared"]) for cell in run.cells] == [("pass", 10**12)] * 2


def test_a_file_past_the_limit_is_refused_unread(project):
    with Path("a.mlir").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    run = project.check("a.mlir", preexec_fn=capped)
    assert run.status == 2
    assert "larger than the limit" in run.out


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("endiff.yaml", "a: &0 [x, x]\n" + "".join(f"a{n}: &{n + 1} [*{n}, *{n}]\n" for n in range(60))),
        ("endiff.yaml", "features: " + "[" * 5000),
        (
            "a.mlir",
            "".join(f"// DEFINE: %{{a{n + 1}}} = %{{a{n}}} %{{a{n}}}\n" for n in range(60)) + "// RUN: %{a60}\n",
        ),
        ("a.mlir", "// RUN: mlir-opt %s\n// REQUIRES: " + "(" * 5000 + "\n"),
    ],
    ids=["aliases", "deep-yaml", "substitutions", "deep-condition"],
)
def test_small_files_that_stand_for_vast_ones(project, name, text):
    project.write("a.mlir", printed(300))
    project.write(name, text)
    run = project.check("a.mlir", preexec_fn=capped)
    assert run.status == 2
    assert name in run.out + run.err


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("mlir", "{a = " * 100_000),
        ("mlir", "{a = " + "[" * 100_000),
        ("mlir", "{a = 1 : i100000}"),
        ("mlir", "{a = dense<1> : tensor<99999999999x99999999999xi32>}"),
        ("llvm", "@g = global " + "[1 x " * 100_000),
    ],
    ids=["braces", "brackets", "width", "shape", "llvm-nesting"],
)
def test_past_a_limit_the_decoder_names_it(format, text):
    assert "limit" in decode(text.encode(), format, Reading()).problems[0]


@pytest.mark.parametrize("text", ["hosts: [s390x]\nmlir:\u00a019\ntimeout: 5\n", "# alone\nmlir:\u00a019\n"])
def test_a_pasted_space_in_yaml_is_named(project, text):
    project.write("endiff.yaml", text)
    run = project.check()
    assert (run.status, "line 2 has a no-break space" in run.err) == (2, True)


def test_a_project_without_fixtures_is_refused(project):
    project.write("endiff.yaml", "")
    run = project.check("--host", "native")
    assert (run.status, "names no `fixtures`" in run.err) == (2, True)
