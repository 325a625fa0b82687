"""Each report, with text of the user's that would act if it were not escaped."""

import json
import os
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from projects import GOOD, SWAPPED

NAME = "[red]<img src=x onerror=alert(1)>`a`,::error::100%\x1b[31m\n"


@pytest.fixture
def hostile(project):
    symbol = "".join(f"\\{ord(character):02X}" for character in NAME)
    project.write(f"{NAME}.mlir", SWAPPED.replace("@g", f'@"{symbol}"'))
    project.write("good.mlir", GOOD)
    environment = {**os.environ, "GITHUB_STEP_SUMMARY": "summary.md", "GITHUB_WORKSPACE": str(project.folder)}
    return project.check(".", "--junit", "r.xml", "--html", "r.html", "--github", env=environment)


def test_the_terminal_and_the_rerun_line(hostile):
    assert hostile.status == 1
    assert "[red]<img" in hostile.out
    assert "\x1b" not in hostile.out
    assert all(cell["command"].isprintable() for cell in hostile.cells)


def test_junit(hostile):
    root = ElementTree.parse("r.xml")
    [failure] = root.findall(".//failure")
    assert len(root.findall(".//testcase")) == 4
    assert "[red]<img" in failure.text


def test_html(hostile):
    page = Path("r.html").read_text()
    assert "<img" not in page
    assert "&lt;img" in page
    assert not re.search(r'(src|href)="(?!#|data:)', page)


def test_github(hostile):
    outside = re.sub(r"::stop-commands::(\w+)\n.*::\1::\n", "", hostile.out, flags=re.DOTALL)
    [annotation] = outside.splitlines()
    assert re.match(r"::error file=[^,:]*%2C%3A%3Aerror%3A%3A100%25[^,:]*,line=2,", annotation)
    summary = re.sub(r"(`+).*?\1", "", Path("summary.md").read_text(), flags=re.DOTALL)
    assert "<img" not in summary


def test_github_gets_no_more_annotations_than_it_shows(project):
    for number in range(12):
        project.write(f"test/{number}/a.mlir", SWAPPED)
    assert len(re.findall(r"(?m)^::error ", project.check("test", "--github").out)) == 10


def test_what_turns_a_bot_red_is_shown_first(project):
    body = SWAPPED.partition("\n")[2]
    for name, check in (("a.mlir", "@g"), ("z.mlir", "i32 7,")):
        project.write(name, f"// RUN: mlir-translate --mlir-to-llvmir %s | FileCheck %s\n// CHECK: {check}\n{body}")
    assert re.findall(r"(?m)^wrong (\S+)", project.check(".").out) == ["z.mlir", "a.mlir"]


FILTERS = """<script>
  const shown = () => [...document.querySelectorAll("td [data-verdict], td[data-verdict]")]
    .filter(node => node.checkVisibility()).map(node => node.dataset.verdict).sort();
  const type = (id, value) => {
    const field = document.getElementById(id);
    field.value = value;
    field.dispatchEvent(new Event("input", {bubbles: true}));
    return shown();
  };
  const seen = [shown(), type("host", "s390x"), type("name", "GOOD"), type("name", "")];
  document.querySelector("input[value=pass]").click();
  seen.push(shown(), document.images.length, document.querySelectorAll("svg line").length);
  document.title = JSON.stringify(seen);
</script>"""


@pytest.mark.slow
def test_the_page_filters_its_cells_in_a_browser(hostile, project):
    page = project.write("driven.html", Path("r.html").read_text() + FILTERS)
    argv = ["chromium", "--headless", "--no-sandbox", "--disable-background-networking", "--user-data-dir=profile"]
    dom = subprocess.run([*argv, "--dump-dom", page.as_uri()], capture_output=True, text=True, check=True).stdout
    assert json.loads(re.search("<title>(.*)</title>", dom)[1]) == [
        ["pass", "pass", "pass", "wrong"],
        ["pass", "wrong"],
        ["pass"],
        ["pass", "wrong"],
        ["wrong"],
        0,
        4,
    ]


@pytest.mark.parametrize(
    ("text", "could_help"), [("%0 = arith.newer : i32", True), ("%0 = arith.addi %none, %none : i32", False)]
)
def test_a_newer_release_is_advised_only_where_it_could_help(api, text, could_help):
    reasons = [cell.reason for cell in api.check(text, "mlir-opt").cells]
    assert {"--mlir" in reason for reason in reasons} == {could_help}
