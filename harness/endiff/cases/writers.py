"""Which earlier pipelines each pipeline of a test depends on, by the files that they name."""

import os
import re
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from endiff.cases.actions import Action, Mention
from endiff.cases.paths import is_within
from endiff.cases.script import Unit

_NOT_WRITTEN = "reads a file that no command of endiff's wrote"
_FILE_NAME = re.compile(r"[\w-][\w./-]*\.[A-Za-z]\w*")


@dataclass
class _Authorship:
    unit: Unit
    flag: str = ""  # a tool named the file with this option before anything wrote it, so it presumably did
    removed: bool = False
    readers: list[tuple[Unit, str]] = field(default_factory=list)  # tools, each with the name that it was given


class Writers:
    """Is told the pipelines in order."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._entries: dict[str, _Authorship] = {}  # by the name of a file or folder, the oldest first
        self._has_gap = False  # some command could not run, and may have written anything
        self._with_tools: list[Unit] = []

    def check_inputs(self, unit: Unit) -> Unit:
        """The pipeline, with its first step unavailable if that has nothing to read."""
        first, *rest = unit.actions
        if not self._lacks_input(first):
            return unit
        return replace(unit, actions=(replace(first, step=replace(first.step, unavailable=_NOT_WRITTEN)), *rest))

    def add(self, unit: Unit) -> set[Unit]:
        """Those that wrote what it reads."""
        needed = self._guess_writers(unit)
        if any(step.is_tool and not step.unavailable for step in unit.steps):
            self._with_tools.append(unit)
        for action in unit.actions:
            before = len(needed)
            if action.step.tool != "mkdir":
                for mention in action.mentions:
                    needed |= self._read(mention, action, unit)
            for name in action.writes:
                self._write(name, action, unit, had_writer=len(needed) > before)
            self._has_gap |= bool(action.step.unavailable)
        return needed - {unit}

    def _guess_writers(self, unit: Unit) -> set[Unit]:
        """A tool may leave a file under a name of its own choice, as in `lower %s && decode weights.bin`."""
        first = unit.actions[0]
        if first.step.stdin or not first.step.is_tool or any(map(self._is_there, first.mentions)):
            return set()
        if not any(not mention.flag and _FILE_NAME.fullmatch(mention.name) for mention in first.mentions):
            return set()
        return {each for each in self._with_tools if each.run is unit.run} or set(self._with_tools)

    def _lacks_input(self, action: Action) -> bool:
        step = action.step
        if step.stdin or step.unavailable or step.must_fail or not step.is_tool:
            return False
        if any(self._is_there(mention) for mention in action.mentions):
            return False
        return any(not mention.flag and (mention.is_file or self._has_gap) for mention in action.mentions)

    def _is_there(self, mention: Mention) -> bool:
        is_outside = mention.name.startswith("/") and os.path.lexists(mention.name)
        return mention.name == self._source or is_outside or bool(self._holders(mention) or self._stems(mention))

    def _read(self, mention: Mention, action: Action, unit: Unit) -> set[Unit]:
        if mention.name == self._source:
            return set()
        holders = self._holders(mention)
        is_tool = action.step.is_tool
        if is_tool and mention.flag:
            # An option that names the same file as before, or one that is gone, asks for it to be written again.
            holders = [entry for entry in holders if not entry.removed and entry.flag != mention.flag]
        stems = [] if holders else self._stems(mention)
        if is_tool and mention.flag:
            stems = [entry for entry in stems if not entry.removed and not entry.flag]
        needed = {entry.unit for entry in (*holders, *stems)}
        if not mention.flag and mention.name not in self._entries:
            needed |= _given_its_stem(mention.name, [*holders, *stems])
        if is_tool:
            is_new = not holders if mention.flag else not needed
            if is_new and mention.is_file and mention.name != ".":
                self._put(mention.name, _Authorship(unit, mention.flag))
            for entry in holders:
                entry.readers.append((unit, mention.name))
        return needed

    def _holders(self, mention: Mention) -> list[_Authorship]:
        """The entries of the file itself, of the folders around it, and of what is in it or matches it."""
        name, found = mention.name, list[_Authorship]()
        for known, entry in self._entries.items():
            if known == name:
                found = [each for each in found if not each.removed]
                found.append(entry)
            elif known == "." and mention.flag and not mention.is_file:
                continue
            elif is_within(name, known) or is_within(known, name) or fnmatchcase(known, name):
                found.append(entry)
        return found

    def _stems(self, mention: Mention) -> list[_Authorship]:
        """A driver may add an ending of its own to a name that it is given."""
        names = [name for name in self._entries if mention.name.startswith(name) and name != "."]
        return [self._entries[max(names, key=len)]] if names else []

    def _write(self, name: str, action: Action, unit: Unit, had_writer: bool) -> None:
        tool = "" if action.step.unavailable else action.step.tool
        if tool == "mkdir":
            if name in self._entries and self._entries[name].removed:
                del self._entries[name]
        elif tool != "rm":
            self._put(name, _Authorship(unit))
        elif had_writer:
            for known in [known for known in self._entries if is_within(known, name) or fnmatchcase(known, name)]:
                self._put(known, _Authorship(unit, removed=True))
            self._put(name, _Authorship(unit, removed=True))

    def _put(self, name: str, entry: _Authorship) -> None:
        self._entries.pop(name, None)
        self._entries[name] = entry


def _given_its_stem(name: str, entries: list[_Authorship]) -> set[Unit]:
    """A file that nothing has named may be the work of any tool that was given its folder, or its name's start."""
    return {unit for entry in entries for unit, given in entry.readers if name.startswith(given) and name != given}
