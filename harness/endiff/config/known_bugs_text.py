"""Edit the entries in the text of a known-bugs file. Every line that need not change stays, byte for byte."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import yaml

from endiff.config.yamlfile import compose
from endiff.errors import UsageError

_BYTE_ORDER_MARK = "\ufeff"

Entry = Mapping[str, Any]


@dataclass(frozen=True)
class Edit:
    """What takes the place of one entry."""

    entries: Sequence[Entry]
    changed_keys: Entry  # those in which the first of them differs from the old entry


def plain_text(raw: str) -> str:
    """As the file is read: without a byte order mark, carriage returns or blanks at the ends of lines."""
    return "".join(line.rstrip(" \t") + "\n" for line in raw.removeprefix(_BYTE_ORDER_MARK).splitlines())


def edit_entries(raw: str, name: str, edits: Mapping[int, Edit], added: Sequence[Entry]) -> str:
    """`edits` go by the entry's number in the file, from 0."""
    if not edits and not added:
        return raw
    editor = _Editor(raw, name)
    editor.append(added)
    for number in sorted(edits, reverse=True):
        editor.replace(number, edits[number])
    return editor.text()


class _Editor:
    """Work from the last line upwards, so that the parser's line numbers hold."""

    def __init__(self, raw: str, name: str) -> None:
        text = plain_text(raw)
        self._mark = _BYTE_ORDER_MARK if raw.startswith(_BYTE_ORDER_MARK) else ""
        self._newline = "\r\n" if 2 * raw.count("\r\n") > raw.count("\n") else "\n"
        self._lines = raw.removeprefix(_BYTE_ORDER_MARK).splitlines(keepends=True) or [f"version: 1{self._newline}"]
        if not self._lines[-1].endswith(("\n", "\r")):
            self._lines[-1] += self._newline
        root = compose(text, name)
        pairs: list[tuple[yaml.Node, yaml.Node]] = root.value if root else []
        self._key = next((key for key, _ in pairs if key.value == "bugs"), None)
        self._list = next((value for key, value in pairs if key.value == "bugs"), None)
        self._nodes = self._list.value if isinstance(self._list, yaml.SequenceNode) else []
        if getattr(root, "flow_style", False) or (self._nodes and getattr(self._list, "flow_style", False)):
            raise UsageError(f"{name} is written in brackets, which endiff cannot edit", "Start each entry with `- `.")
        self._comments = _comments(text)
        self._indent = self._lines[self._dash_line(self._nodes[0])].partition("-")[0] if self._nodes else ""

    def text(self) -> str:
        return self._mark + "".join(self._lines)

    def append(self, entries: Sequence[Entry]) -> None:
        if self._nodes:
            end = _last_line(self._nodes[-1]) + 1
            self._lines[end:end] = self._dump_entries(entries)
        elif self._key and self._list:
            start, stop = self._key.start_mark.line, _last_line(self._list) + 1
            heading = self._with_comments([f"bugs:{self._newline}"], start, stop, "")
            self._lines[start:stop] = [*heading, *self._dump_entries(entries)]
        else:
            self._lines += [f"bugs:{self._newline}", *self._dump_entries(entries)]

    def replace(self, number: int, edit: Edit) -> None:
        node = self._nodes[number]
        start, stop = self._dash_line(node), _last_line(node) + 1
        if node.flow_style or not edit.entries:
            self._lines[start:stop] = self._with_comments(self._dump_entries(edit.entries), start, stop, self._indent)
            return
        indent = " " * node.value[0][0].start_mark.column
        present = {key.value for key, _ in node.value}
        missing = {key: value for key, value in edit.changed_keys.items() if key not in present}
        self._lines[stop:stop] = [*self._dump_keys(missing, indent), *self._dump_entries(edit.entries[1:])]
        for key, value in reversed(node.value):
            if key.value in edit.changed_keys:
                first, after = key.start_mark.line, max(_last_line(value), key.start_mark.line) + 1
                lines = self._dump_keys({key.value: edit.changed_keys[key.value]}, indent)
                lines[0] = self._lines[first][: len(indent)] + lines[0][len(indent) :]  # it may have the dash
                self._lines[first:after] = self._with_comments(lines, first, after, indent)

    def _with_comments(self, lines: list[str], start: int, stop: int, indent: str) -> list[str]:
        """`lines` replace those from `start`. If they are as many, each comment keeps its line."""
        comments = {line - start: self._comments[line] for line in range(start, stop) if line in self._comments}
        if len(lines) != stop - start:
            return [*lines, *(f"{indent}{comment}{self._newline}" for comment in comments.values())]
        return [
            f"{line.rstrip()}  {comments[at]}{self._newline}" if at in comments else line
            for at, line in enumerate(lines)
        ]

    def _dump_entries(self, entries: Sequence[Entry]) -> list[str]:
        return [line for entry in entries for line in self._dump([entry], self._indent)]

    def _dump_keys(self, keys: Entry, indent: str) -> list[str]:
        lines = []
        for key, value in keys.items():
            is_scalar = not isinstance(value, list)
            lines += self._dump({key: value}, indent, flow=False if is_scalar else None)
        return lines

    def _dump(self, data: object, indent: str, flow: bool | None = None) -> list[str]:
        text = yaml.safe_dump(data, sort_keys=False, default_flow_style=flow, allow_unicode=True, width=math.inf)
        return [f"{indent}{line}{self._newline}" for line in text.rstrip("\n").split("\n")]

    def _dash_line(self, node: yaml.Node) -> int:
        return next(at for at in range(node.start_mark.line, -1, -1) if self._lines[at].lstrip().startswith("-"))


def _last_line(node: yaml.Node) -> int:
    """A block's own end mark lies beyond the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    line: int = node.end_mark.line
    return line - 1 if node.end_mark.column == 0 else line


def _comments(text: str) -> dict[int, str]:
    """By line. Whatever stands between two tokens is space or a comment."""
    found = {}
    for before, after in pairwise(yaml.scan(text, yaml.BaseLoader)):
        for at, line in enumerate(text[before.end_mark.index : after.start_mark.index].split("\n")):
            if "#" in line:
                found[before.end_mark.line + at] = line.strip()
    return found
