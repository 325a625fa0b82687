"""Which files include which, read from their text alone. No `#if` is evaluated, so it errs on the side of more."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

BUILD = "build/"  # the folder of generated files, which mirrors mlir/

_INCLUDE = re.compile(rb'^[ \t]*#?[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)


def includes_in(text: bytes) -> list[str]:
    """Of C, C++, TableGen or PDLL."""
    return [name.decode(errors="replace") for name in _INCLUDE.findall(text)]


class IncludeGraph:
    def __init__(self, includes: Mapping[str, Sequence[str]], files: Iterable[str]) -> None:
        """`includes` has the names as each file spells them, and `files` all that such a name can mean."""
        self._files = set(files)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for file in self._files:
            self._by_name[posixpath.basename(file)].append(file)
        self._included: dict[str, list[str]] = defaultdict(list)
        self._users: dict[str, list[str]] = defaultdict(list)
        for file, names in includes.items():
            for name in names:
                for included in self._meanings(name, file):
                    self._included[file].append(included)
                    self._users[included].append(file)

    def find_included(self, files: Iterable[str]) -> set[str]:
        """The files, and all that they include at any depth."""
        return _find_reachable(files, self._included)

    def users_of(self, files: Iterable[str]) -> set[str]:
        """The files, and all that include one of them at any depth."""
        return _find_reachable(files, self._users)

    def _meanings(self, name: str, user: str) -> list[str]:
        alike = self._by_name.get(name.rpartition("/")[2], [])
        if len(alike) > 1:
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(user), name))
            if near := [file for file in (beside, *_twins(beside)) if file in self._files]:
                return near
        ending = "/" + re.sub(r"^(\.\./)+", "", posixpath.normpath(name)) if alike else ""
        return [file for file in alike if f"/{file}".endswith(ending)]


def _twins(path: str) -> list[str]:
    """A source folder and its build folder are both searched. A build of all of LLVM has MLIR's under tools/."""
    if path.startswith(BUILD):
        return ["mlir/" + path.removeprefix(BUILD).removeprefix("tools/mlir/")]
    return [BUILD + path.removeprefix("mlir/"), f"{BUILD}tools/{path}"]


def _find_reachable(starts: Iterable[str], edges: Mapping[str, Sequence[str]]) -> set[str]:
    waiting = list(starts)
    found = set(waiting)
    while waiting:
        for file in edges.get(waiting.pop(), ()):
            if file not in found:
                found.add(file)
                waiting.append(file)
    return found
