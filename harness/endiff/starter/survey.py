"""A project's own files, its tests, and what their RUN lines start."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from endiff.cases.actions import tool_of
from endiff.cases.commands.table import OWN_COMMANDS
from endiff.cases.compilers import is_c_compiler
from endiff.cases.files import read_source
from endiff.cases.lit import read_script
from endiff.cases.shell import Unsupported, pipelines
from endiff.cases.shell_state import CHANGE_STATE
from endiff.errors import UsageError
from endiff.toolchains.stock import TEST_TOOLS

DRIVER_SUFFIXES = ("-opt", "-translate")

_NOT_OURS = ("third_party", "third-party", "externals", "node_modules")
_NO_TOOLS = (*OWN_COMMANDS, *CHANGE_STATE, *TEST_TOOLS, "not")
_LOADED = re.compile(r"""-load-(?:pass|dialect)-plugin[= ]\s*["']?([^\s"',|]+)""")


@dataclass
class Usage:
    """What the tests need of a build."""

    tools: Counter[str] = field(default_factory=Counter)  # with the number of tests that start each
    plugins: set[str] = field(default_factory=set)  # as the RUN lines spell them


def own_files(top: Path) -> Iterator[Path]:
    """Relative to `top`, a folder's own files first. Build folders and other people's code are left out."""
    for folder, children, names in os.walk(top):
        is_submodule = folder != str(top) and ".git" in (*names, *children)
        if "CMakeCache.txt" in names or "pyvenv.cfg" in names or is_submodule:
            children.clear()
            continue
        children[:] = sorted(name for name in children if _is_ours(name))
        paths = (Path(folder, name) for name in sorted(names))
        yield from (path.relative_to(top) for path in paths if path.is_file())


def _is_ours(folder: str) -> bool:
    return folder == ".github" or not (folder.startswith(".") or folder in _NOT_OURS)


def fixture_folders(files: Sequence[Path]) -> list[Path]:
    """The lit suites that hold MLIR, or else the folders that do."""
    holding = list(dict.fromkeys(file.parent for file in files if file.suffix in (".mlir", ".mlirbc")))
    if not holding:
        raise UsageError("there is no .mlir file in this folder or below", "Run this at the top of your project.")
    suites = dict.fromkeys(
        file.parent
        for file in files
        if re.fullmatch(r"lit(\.\w+)*\.cfg(\.py)?(\.in)?", file.name) and ".local." not in file.name
    )
    chosen = [suite for suite in suites if any(each.is_relative_to(suite) for each in holding)] or holding
    return [each for each in chosen if not any(other in each.parents for other in chosen)]


def usage_of(top: Path, files: Sequence[Path], folders: Sequence[Path]) -> Usage:
    usage = Usage()
    for file in files:
        if file.suffix == ".mlir" and not set(folders).isdisjoint(file.parents):
            lines = _run_lines(top / file)
            usage.tools.update({tool for line in lines for tool in _tools_in(line)})
            usage.plugins.update(_LOADED.findall("\n".join(lines)))
    return usage


def _run_lines(test: Path) -> list[str]:
    try:
        script = read_script(read_source(test), test.name)
    except UsageError:  # `check` will say what is wrong with it
        return []
    return [directive.text for directive in script.commands if directive.keyword == "RUN"]


def _tools_in(line: str) -> Iterator[str]:
    with suppress(Unsupported):
        for pipeline in pipelines(line):
            for tool in map(tool_of, pipeline.commands):
                if _may_be_the_projects(tool):
                    yield tool


@cache
def _may_be_the_projects(tool: str) -> bool:
    if not re.fullmatch(r"\w[\w.+-]*", tool) or tool in _NO_TOOLS or is_c_compiler(tool):
        return False
    return tool.endswith(DRIVER_SUFFIXES) or not shutil.which(tool, path=os.defpath)
