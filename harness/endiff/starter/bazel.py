"""Where Bazel puts the programs that the tests start."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

_WORKSPACES = ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel")
_BINARY = re.compile(r"""\w*binary\s*\(\s*name\s*=\s*["']([^"']+)""")


def bazel_programs(top: Path, files: Sequence[Path], tools: Collection[str]) -> dict[str, Path]:
    if not any((top / name).is_file() for name in _WORKSPACES):
        return {}
    found: dict[str, Path] = {}
    for file in files:
        if file.name in ("BUILD", "BUILD.bazel"):
            for name in _BINARY.findall((top / file).read_text(errors="replace")):
                if name in tools:
                    found.setdefault(name, "bazel-bin" / file.parent / name)
    return found
