"""The order and the words of the reports, on made-up cells."""

import io
import re
from dataclasses import replace
from pathlib import Path

import click
import pytest
from endiff.cli.main import endiff
from endiff.judge.result import Basis, Cell, ChangedLine, Failure, Finding, Report, Verdict
from endiff.places import find_bundled
from endiff.report import terminal
from endiff.report.github import annotations
from endiff.report.html import to_html
from rich.console import Console

FINDING = Finding("@g", "i32", 0, "7", "117440512", "byte-swap", expected_bytes="00 07", actual_bytes="07 00")


def failing(case, verdict=Verdict.WRONG, host="s390x", finding=FINDING, **more):
    more = {"path": case, "failure": Failure(verdict, 1), **more}
    return Cell(f"{case}[{host}]", case, (host,), None, verdict, findings=(finding,), **more)


def shown(*cells, verbose=False):
    text = io.StringIO()
    terminal.show(Report(cells), Console(file=text), verbose)
    return text.getvalue()


def test_new_faults_come_first_and_a_known_one_takes_a_line():
    known = replace(failing("a.mlir", note="Blobs."), verdict=Verdict.KNOWN)
    first, second, *_ = shown(known, failing("z.mlir")).split("\n\n")
    assert first.startswith("wrong z.mlir on s390x\n")
    assert second == "known a.mlir on s390x: @g is 117440512, not 7 (byte-swap)  Blobs."


def test_a_target_of_several_hosts_is_named_once():
    cells = [replace(failing("a.mlir", Verdict.WRONG, host), target="sparc") for host in ("x86_64", "s390x")]
    assert shown(*cells).startswith("wrong a.mlir on x86_64 and s390x, compiled for sparc\n")
    assert shown(cells[0]).startswith("wrong a.mlir on x86_64 for sparc\n")


def test_a_bundled_fixture_goes_by_its_short_path():
    text = shown(failing("hex/i24.mlir", path=f"{find_bundled('fixtures')}/hex/i24.mlir"))
    assert "\n  hex/i24.mlir:1: @g" in text


def test_a_disagreement_is_shown_once_under_the_hosts_names():
    sides = [
        failing("a.mlir", Verdict.DIFFERS, host, replace(FINDING, against=other, basis=Basis.PEER))
        for host, other in (("x86_64", "s390x"), ("s390x", "x86_64"))
    ]
    assert "    x86_64   7\n    s390x    117440512\n" in shown(*sides)
    page = to_html(Report(tuple(sides)))
    assert page.count("<section") == 1 and page.count('href="#cell-0"') == 2
    assert not re.search(r"\b(expected|actual|became|t?here)\b", shown(*sides) + page)


CHANGED = (
    ChangedLine("A.cpp", 1, "ran();", "big"),
    ChangedLine("A.cpp", 2, "if (a < b)", ""),
    ChangedLine("A.cpp", 3, "memcpy(a, b, 4);", "", "a copy", accepted="Dead."),
)


def test_changed_lines_are_annotated_and_listed(monkeypatch):
    monkeypatch.setattr("endiff.report.changed_lines.missing_test", lambda _: "a constant")
    lines = (*CHANGED, ChangedLine("A.cpp", 4, "memcpy(b, a, 4);", "", "a copy"))
    report = Report((), hosts=("s390x",), changed_lines=lines)
    found = re.findall(r"(?m)^::(\w+) file=A.cpp,line=(\d)", "\n".join(annotations(report, Path())))
    assert found == [("error", "4"), ("notice", "3"), ("notice", "2")]
    marks = re.findall(r'<span>(\d)</span><span><span class="verdict \w+">([\w ]+)<', page := to_html(report))
    assert marks == [("1", "ran"), ("2", "not run"), ("3", "accepted"), ("4", "raw bytes not run")]
    assert "if (a &lt; b)" in page


def commands(group):
    for command in group.commands.values():
        yield from commands(command) if isinstance(command, click.Group) else [command]


@pytest.mark.parametrize("command", list(commands(endiff)), ids=lambda command: command.name)
def test_every_command_takes_a_config_and_can_be_verbose(command):
    assert {"--config", "--verbose"} <= {spelling for option in command.params for spelling in option.opts}


@pytest.mark.parametrize("group", [endiff, endiff.commands["toolchain"]], ids=lambda group: group.name)
def test_help_cuts_no_summary_short(group):
    assert "..." not in group.get_help(click.Context(group)).partition("Commands:")[2]
