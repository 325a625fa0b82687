"""lit's substitutions for paths. They are filled in after a line is split, so any character in a path is safe."""

import posixpath
import re
from functools import cache
from pathlib import Path

from endiff.cases.model import TEMPORARY, scratch_name
from endiff.cases.shell import Unsupported

SCRATCH = "\0"  # stands for the way to the scratch folder, until the command's working folder is known
READ_FILE = "%{readfile:"  # filled in when the step runs
BUILD_TREE = "%{build-tree}"  # where lit's configuration named a file of a build tree that does not exist

_SUBSTITUTION = r"%%|%\{readfile:|%\{[^}\s]*\}|%basename_t|%/et|%[/:]?[sSptT](?![a-zA-Z_])|%\w+"
_FORM = re.compile(r"%[/:]?(?P<letter>[sSptT])|%\{/?(?P<braced>[sSptT]):(?P<how>real|regex_replacement)\}")
_FIXED = {
    "%%": "%", READ_FILE: READ_FILE, "%/et": SCRATCH + TEMPORARY, "%shlibext": ".so",
    "%{pathsep}": ":", "%{fs-sep}": "/", "%{fs-src-root}": "/", "%{fs-tmp-root}": "/",
    "%errc_ENOENT": "No such file or directory", "%errc_EISDIR": "Is a directory",
    "%errc_EINVAL": "Invalid argument", "%errc_EACCES": "Permission denied",
}  # fmt: skip


class PathSubstitutions:
    """`late` names are left for the cell to fill in. With `complete`, no configuration is left unread."""

    def __init__(self, path: Path, late: frozenset[str], complete: bool) -> None:
        self.path, self.late, self.complete = path, late, complete
        self._pattern = _pattern(late)
        self._places = {"s": SCRATCH + scratch_name(path), "t": SCRATCH + TEMPORARY, "T": SCRATCH + "."}
        self._places |= dict.fromkeys("Sp", str(path.parent))

    def fill_in(self, word: str, is_pattern: bool = False) -> str:
        """In a pattern, such as grep's, an unknown name is more likely one of MLIR's values."""
        return self._pattern.sub(lambda match: self._value(match, is_pattern), word) if "%" in word else word

    def _value(self, match: re.Match[str], is_pattern: bool) -> str:
        name = match[0]
        if name in self.late:
            return name
        if name == "%s" and match.string[match.end() : match.end() + 1] in (".", "-"):
            return str(self.path)  # a neighbour of the fixture, not of its copy
        if (value := self._known(name)) is not None:
            return value
        if name == BUILD_TREE:
            raise Unsupported("needs a file of a build tree; `lit-site` in endiff.yaml can name the tree")
        if (name[:2] == "%t" and match.start() == 0) or (self.complete and name[1] in "sSpt"):
            return (str(self.path) if name[1] == "s" else self._places[name[1]]) + name[2:]
        if self.complete or is_pattern or name[1].isdigit():
            return name
        raise Unsupported(f"uses the unknown substitution {name}")

    def _known(self, name: str) -> str | None:
        form = _FORM.fullmatch(name)
        if form is None:
            own = dict.fromkeys(("%basename_t", "%{t:stem}", "%{s:basename}"), self.path.name)
            return {**_FIXED, **own, "%{s:stem}": self.path.stem}.get(name)
        place = self._places[form["letter"] or form["braced"]]
        if form["how"] == "regex_replacement":
            return re.sub(r"([@&])", r"\\\1", place)
        if form["how"] == "real" and not place.startswith(SCRATCH):
            return str(Path(place).resolve())
        return place.removeprefix("/") if name.startswith("%:") else place


@cache
def _pattern(late: frozenset[str]) -> re.Pattern[str]:
    late_first = "".join(f"{re.escape(name)}|" for name in sorted(late, key=len, reverse=True))
    return re.compile(late_first + _SUBSTITUTION)


def resolve_name(word: str, cwd: str) -> str:
    """The name of a file from the scratch folder, or its absolute path."""
    return posixpath.normpath(word[1:] if word.startswith(SCRATCH) else posixpath.join(cwd, word))


def is_scratch(name: str) -> bool:
    """`name` is one that `resolve_name` gave."""
    return not name.startswith("/") and name.partition("/")[0] != ".."


def is_within(name: str, folder: str) -> bool:
    return name == folder or name.startswith(f"{folder}/") or (folder == "." and is_scratch(name))
