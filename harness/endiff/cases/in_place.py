"""LLVM's tools that change a file which no `-o` names."""

import re
from collections.abc import Sequence

from endiff.cases.model import DISCARD
from endiff.cases.paths import SCRATCH

_EDIT_EVERY_FILE = ("llvm-strip", "llvm-ranlib", "llvm-install-name-tool")


def files_edited(tool: str, words: Sequence[str]) -> list[str]:
    files = []
    for before, word in zip(("", *words), words, strict=False):
        is_path = word.startswith((SCRATCH, "/"))
        if is_path or word == "-" or not (word.startswith("-") or before.startswith("-")):
            files.append(word)
    if tool == "llvm-objcopy":
        files = files[-1:]
    elif tool == "llvm-ar":
        operation, *rest = [word for word in words if not word.startswith("--")] or [""]
        files = rest[:1] if re.search("[rqdms]", operation) else []
    elif tool not in _EDIT_EVERY_FILE or "-o" in words:
        files = []
    return [file for file in files if file not in ("-", DISCARD)]
