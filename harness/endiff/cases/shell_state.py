"""What a test's commands leave for the later ones: the working folder, the folders made, and the environment."""

import glob
import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from endiff.cases.paths import SCRATCH, is_scratch, is_within, resolve_name
from endiff.cases.shell import ShellCommand, Unsupported

CHANGE_STATE = ("cd", "pushd", "popd", "export", "unset", "umask", "ulimit")

# These steer the loader, the emulator or a wrapper's interpreter, so they could start any code, or fetch it.
_RESERVED = re.compile(
    r"(LD|DYLD|QEMU|ENDIFF|BASH|GLIBC|DEBUGINFOD)_.*|(PYTHON|PERL|RUBY|NODE_).*|.*PATH"
    r"|ENV|IFS|PS4|SHELLOPTS|BASHOPTS|TMPDIR"
)


def is_reserved(variable: str) -> bool:
    return bool(_RESERVED.fullmatch(variable)) or not re.fullmatch(r"[A-Za-z_]\w*", variable, re.ASCII)


def assign(env: dict[str, str], words: Sequence[str]) -> list[str]:
    """Apply what follows `env` or `export`, and give the words that are left."""
    rest = list(words)
    while rest and (rest[0].startswith("-") or "=" in rest[0]):
        word = rest.pop(0)
        name, _, value = word.partition("=")
        if word == "-u" and rest:
            env.pop(rest.pop(0), None)
        elif word == "-i":
            env.clear()
        elif is_reserved(name):
            raise Unsupported(f"sets {name}, which a fixture may not")
        else:
            env[name] = value
    return rest


class ShellState:
    def __init__(self, environment: Iterable[tuple[str, str]]) -> None:
        self.env = dict(environment)
        self.cwd = "."  # a folder of the scratch folder, or an absolute path
        self.folders: set[str] = set()
        self.lost = ""  # why the state is no longer known
        self._pushed: list[str] = []
        self._variables: set[str] = set()  # of the shell's own

    @property
    def tool_cwd(self) -> str:
        """A tool never runs outside the scratch folder, where it might write."""
        return self.cwd if is_scratch(self.cwd) else "."

    def change(self, command: str, words: Sequence[str]) -> None:
        """Do one of `CHANGE_STATE`. The limits that two of them set are left to endiff's own."""
        if command == "export":
            assign(self.env, words)
        elif command == "unset":
            self.env = {name: value for name, value in self.env.items() if name not in words}
        elif command == "popd" and self._pushed:
            self.cwd = self._pushed.pop()
        elif command in ("cd", "pushd", "popd"):
            folder = self.name_of(words[0]) if len(words) == 1 else ".."
            if not is_scratch(folder) and not (folder.startswith("/") and os.path.isdir(folder)):  # noqa: PTH112
                raise Unsupported(f"follows a {command} to a folder that is not there")
            if command == "pushd":
                self._pushed.append(self.cwd)
            self.cwd = folder
            self.make_folder(folder)

    def require_no_expansion(self, command: ShellCommand) -> None:
        """Any other `$NAME` is taken as lit's own shell takes it, for plain text."""
        assigned = [word.partition("=")[0] for word in command.words if re.match(r"[A-Za-z_]\w*=", word)]
        only_assigns = len(assigned) == len(command.words)
        if only_assigns:
            self._variables.update(assigned)
        for expansion in command.expansions:
            if expansion in ("$(", "`"):
                raise Unsupported("uses $(...) or backticks, which are not supported: a fixture gets no shell")
            if expansion.strip("${}") in self._variables:
                raise Unsupported(f"uses the shell variable {expansion}, and a fixture gets no shell")
        if only_assigns:
            raise Unsupported("sets a shell variable, and a fixture gets no shell")

    def make_folder(self, name: str) -> None:
        while is_scratch(name) and name not in (".", ""):
            self.folders.add(name)
            name = posixpath.dirname(name)

    def remove_folder(self, name: str) -> None:
        self.folders = {folder for folder in self.folders if not is_within(folder, name)}

    def name_of(self, word: str) -> str:
        return resolve_name(word, self.cwd)

    def spell_for_tool(self, word: str) -> str:
        """A word as a tool gets it, which runs in `tool_cwd`."""
        depth = 0 if self.tool_cwd == "." else self.cwd.count("/") + 1
        return word.replace(SCRATCH, "../" * depth)

    def anchor_path(self, word: str) -> str:
        """After a `cd` out of the scratch folder, a word that names a file there gets the file's whole path."""
        if is_scratch(self.cwd) or SCRATCH in word:
            return word
        flag, equals, value = word.rpartition("=") if word.startswith("-") else ("", "", word)
        exists = value and not value.startswith("-") and os.path.lexists(self.name_of(value))
        return flag + equals + self.name_of(value) if exists else word

    def matches(self, pattern: str, literal: Path) -> list[str]:
        """The files outside the scratch folder that a glob names. `literal` is a folder whose name is no pattern."""
        name = self.name_of(pattern)
        if not name.startswith("/"):
            return []
        folder = str(literal) if is_within(name, str(literal)) else ""
        return sorted(glob.glob(glob.escape(folder) + name.removeprefix(folder)))  # noqa: PTH207
