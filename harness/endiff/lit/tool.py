"""Start a host's tool for a configuration that is being evaluated: `tool.py TREE HOST TOOL ARGUMENT...`."""

import pickle
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from endiff.cleanup import scratch_for_tools
from endiff.config.tools import ToolSettings
from endiff.errors import EndiffError, ToolchainError
from endiff.launch.command import Interactive, Program
from endiff.lit.tree import SETTINGS
from endiff.toolchains.files import ask_once, capture
from endiff.toolchains.stock import TEST_TOOLS
from endiff.toolchains.toolbox import open_toolbox

# The answers depend on the tool alone, and an emulated one takes seconds to give them.
_QUESTION = re.compile(r"--?(version|help[-\w]*|host-supports-[-\w]+|show-dialects)")


def main(tree: str, host: str, name: str, *args: str) -> int:
    settings = _without_builds(pickle.loads(Path(tree, SETTINGS).read_bytes()), name)
    with (
        scratch_for_tools(settings.runtime) as scratch,
        open_toolbox(settings, scratch=scratch, inputs=(), hosts=[host]) as toolbox,
    ):
        toolchain = toolbox.toolchain(host)
        program = toolbox.llvm_tool(name) if name in TEST_TOOLS else toolchain.tools.get(name)
        if program is None:
            raise ToolchainError(f"the host {host} has no {name}")
        if len(args) == 1 and _QUESTION.fullmatch(args[0]) and name not in toolchain.scripts:
            print(ask_once(("lit", program.digest, *args), lambda: _answer(program, args, scratch)), end="")
            return 0
        assert isinstance(program.launcher, Interactive)
        return program.launcher.interact([*program.argv, *args], program.env)


def _without_builds(settings: ToolSettings, tool: str) -> ToolSettings:
    """Listing the tests must not wait for a compiler. A patch changes nothing of what MLIR's tools say they can do."""
    projects = {name: project for name, project in settings.projects.items() if tool in project.tools}
    return settings.model_copy(update={"projects": projects, "llvm_checkout": None})


def _answer(program: Program, args: Sequence[str], scratch: Path) -> str:
    ended, text = capture(program, args, scratch)
    if ended.status:
        raise ToolchainError(text)
    return text


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except EndiffError as error:
        sys.exit(str(error))
