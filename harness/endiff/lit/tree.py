"""The folder that stands for a build tree while a configuration is evaluated."""

import pickle
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

from endiff.config.tools import ToolSettings
from endiff.toolchains import stock

TOOLS, LIBRARIES, OBJECTS = "llvm/bin", "llvm/lib", "build"
SETTINGS = "settings.pickle"


def make_tree(tree: Path, host: str, settings: ToolSettings, tools: Iterable[str]) -> None:
    """A configuration looks for its tools in a build tree, and asks some of them what they can do."""
    for name in (TOOLS, LIBRARIES, OBJECTS):
        (tree / name).mkdir(parents=True)
    (tree / SETTINGS).write_bytes(pickle.dumps(settings))
    for name in {*tools, *stock.TEST_TOOLS, "not"}:
        words = [sys.executable, "-P", "-m", "endiff.lit.tool", str(tree), host, name]
        script = tree / TOOLS / name
        script.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        script.chmod(0o700)
    for name in stock.RUNNER_LIBRARIES:
        (tree / LIBRARIES / f"lib{name}.so").touch()
