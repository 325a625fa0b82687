"""The manual's commands. A block after a line such as `a.mlir`: is that file; a `console` block is run."""

import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from itertools import chain
from pathlib import Path

import pytest
from endiff import api, errors, options
from endiff.cli.main import endiff
from endiff.config.known_bugs import KnownBugs
from endiff.config.project import Config
from endiff.config.yamlfile import load_text
from endiff.judge import result as results
from endiff.report.json_report import KEYS, REPORT_KEYS
from projects import TOP

PAGES = [TOP / "README.md", TOP / "CHANGELOG.md", *sorted(TOP.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:^`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
GIT = {f"GIT_{who}_{what}": "tests" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
VARIES = re.compile(r" in [\d.]+s( \([\d:]+\))?$| \(\d+ from the cache\)", re.MULTILINE)


def shows(shown, output):
    """Whether those are the output's lines, whole and in order. A line of `...` stands for one or more."""
    lines = VARIES.sub("", shown).splitlines()
    pattern = "".join(r"(?:.*\n)+" if line == "..." else re.escape(line) + r"\n" for line in lines)
    return bool(re.fullmatch(pattern, VARIES.sub("", output)))


def test_a_block_must_show_whole_lines():
    output = "one\n2 cells (1 from the cache): 2 pass\n1 passed in 0.5s\n"
    assert shows("one\n2 cells: 2 pass\n1 passed in 7.25s\n", output)
    assert shows("...\n2 cells: 2 pass\n...\n", output)
    for wrong in ("", "one\n", "on\n...\n", "...\n2 pass\n...\n", "...\none\n...\n", "...\n1 passed\none\n"):
        assert not shows(wrong, output), wrong


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text()], ids=lambda page: page.name
)
def test_console_blocks(project, page):
    environment = {**os.environ, **GIT, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for name, language, text in BLOCK.findall(page.read_text()):
        if name:
            project.write(name, text)
        if language != "console":
            continue
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
            result = subprocess.run(command, shell=True, capture_output=True, text=True, env=environment)
            status = re.search(r"\[exit (\d)\]\n", shown)
            assert result.returncode == (int(status[1]) if status else 0), command + result.stdout + result.stderr
            assert shows(shown.removesuffix(status[0] if status else ""), result.stdout), f"{command}\n{result.stdout}"


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^-\w ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def parse(words):
    command, context = endiff, None
    while hasattr(command, "commands"):
        context = command.make_context(command.name, words[:1], context)
        command, words = command.commands[words[0]], words[1:]
    options = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
    assert {word for word in words if word.startswith("-")} <= options


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_settings_and_links_exist(page):
    text = page.read_text()
    for _, language, block in BLOCK.findall(text):
        if language == "sh":
            for line in re.findall(r"^(?:\./)?endiff (.*)", block, re.MULTILINE):
                parse(shlex.split(line, comments=True))
        if language == "yaml":
            load_text(block, KnownBugs if re.search("^(bugs|lines):", block, re.M) else Config, page.name, TOP)
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / file if file else page
        assert linked.exists()
        if heading:
            assert heading in anchors(linked)


def test_the_reference_has_every_key_and_public_name():
    text = (TOP / "docs/reference.md").read_text()
    settings = [name.replace("_", "-") for name, field in Config.model_fields.items() if not field.exclude]
    keys = [*REPORT_KEYS, *chain(*KEYS.values()), *settings]
    assert Counter(keys) - Counter(re.findall(r"^\| `([-\w]+)` \|", text, re.MULTILINE)) == Counter()
    names = [name for module in (api, errors, options, results) for name in module.__all__]
    assert [name for name in names if f"`{name}`" not in text] == []
