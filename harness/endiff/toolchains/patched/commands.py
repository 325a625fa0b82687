"""The commands that CMake wrote for a tree, as Ninja lists them.

Files are named from the top of the workspace, and `TOP` stands for that folder in commands, so that the commands of
two workspaces can be compared.
"""

import posixpath
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from endiff.toolchains.patched.includes import BUILD

TOP = "/llvm-project"

_GENERATED = (".inc", ".td", ".cpp", ".h", ".gen")
_DEPENDENCY_FLAGS = {"-MD": 0, "-MT": 1, "-MF": 1, "-o": 1}  # with the number of their operands


@dataclass(frozen=True)
class Compilation:
    source: str
    words: tuple[str, ...]  # without the output


@dataclass(frozen=True)
class Commands:
    """Objects, archives and programs are named from the build folder, as the commands name them."""

    generated: dict[str, tuple[str, ...]] = field(default_factory=dict)  # each file, with the words that write it
    objects: dict[str, Compilation] = field(default_factory=dict)
    archives: dict[str, tuple[str, ...]] = field(default_factory=dict)  # each with its objects
    links: dict[str, tuple[str, ...]] = field(default_factory=dict)  # programs and shared libraries

    def inputs_of(self, generated: str) -> list[str]:
        """The files that its generator is given."""
        words = self.generated[generated]
        named = (word.removeprefix(f"{TOP}/") for word in words[1:] if word.startswith(f"{TOP}/"))
        return [name for name in named if self.generated.get(name) != words and "." in posixpath.basename(name)]

    def generator_of(self, generated: str) -> str:
        return posixpath.basename(self.generated[generated][0])

    def objects_of(self, link: str) -> list[str]:
        """Its own, those of its archives, and those of the tree's shared libraries that it loads."""
        found: list[str] = []
        for word in dict.fromkeys(self.links[link]):
            if word in self.objects:
                found.append(word)
            elif word in self.archives:
                found += self.archives[word]
            elif word in self.links and word != link:
                found += self.objects_of(word)
        return found


def read_commands(database: Iterable[Mapping[str, str]], targets: Iterable[str], top: str) -> Commands:
    """From the output of Ninja's tools `compdb` and `targets all`."""
    rules = dict(line.rpartition(": ")[::2] for line in targets)
    commands = Commands()
    for entry in database:
        output, rule = entry["output"], rules.get(entry["output"], "phony")
        if "_COMPILER" in rule:
            source = entry["file"].removeprefix(f"{top}/")
            source = source if source != entry["file"] or source.startswith("/") else BUILD + source
            words = _without_outputs(_parts(entry["command"], top)[0])
            commands.objects[output] = Compilation(posixpath.normpath(source), words)
        elif output.endswith(".a") and rule != "phony":
            words = tuple(word for part in _parts(entry["command"], top) for word in part)
            commands.archives[output] = tuple(_from_build_folder(word) for word in words if word.endswith(".o"))
        elif "_LINKER" in rule:
            commands.links[output] = next(part for part in _parts(entry["command"], top) if "-o" in part)
        elif rule == "CUSTOM_COMMAND" and output.endswith(_GENERATED):
            words = next(part for part in _parts(entry["command"], top) if part[0] != "cd")
            also = (word.rpartition(f"{TOP}/{BUILD}")[2] for word in words if word.startswith("-o-"))
            for name in (output, *also):
                commands.generated[BUILD + name] = words
    return commands


def _from_build_folder(word: str) -> str:
    return posixpath.normpath(word.removeprefix(f"{TOP}/{BUILD}"))


def _parts(command: str, top: str) -> list[tuple[str, ...]]:
    """The simple commands of a shell line. Few have a quote, and the others are many."""
    words = shlex.split(command) if any(mark in command for mark in "\"'\\") else command.split()
    parts: list[list[str]] = [[]]
    for word in words:
        if word == "&&":
            parts.append([])
        else:
            parts[-1].append(word.replace(top, TOP))
    return [tuple(part) for part in parts if part]


def _without_outputs(words: Sequence[str]) -> tuple[str, ...]:
    kept, to_skip = [], 0
    for word in words:
        if to_skip:
            to_skip -= 1
        elif word in _DEPENDENCY_FLAGS:
            to_skip = _DEPENDENCY_FLAGS[word]
        else:
            kept.append(word)
    return tuple(kept)
