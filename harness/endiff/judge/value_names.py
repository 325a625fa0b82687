"""Tell which value each name in printed IR stands for, so that two hosts' names can be matched one to one.

Printers put each operation on a line, end a line with the brace that opens a region, and start one with the brace that
closes it. A name belongs to the outermost region around it that defines it. Where that is wider than its true scope,
two texts must agree in more than they need to, and never in less. A name that nothing defines is never renamed.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from endiff import limits
from endiff.decode.text import STRING
from endiff.digests import bytes_digest

_NAME = re.compile(STRING.decode() + r"|([%^][\w$.-]+)")
_RESULTS = re.compile(r"(?:%[\w$.-]++(?::\d+)?,? )+(?==)")
_BLOCK_ARGUMENT = re.compile(r"%[\w$.-]++(?=:)")
_SYMBOL = re.compile(r"(?:[\w.]+ )+(@[^\s(]+)|.*\bsym_name = (\S+)")


@dataclass(eq=False)
class _Value:
    line: int
    position: int  # among those that its line defines
    region: "_Region"
    number: int = 0  # no other value that is visible beside it has this one


@dataclass(eq=False)
class _Region:
    parent: "_Region | None" = None
    depth: int = 0
    function: Hashable = None  # the nearest symbol around it, told apart from others of that name
    first_line: int = -1
    values: dict[str, _Value] = field(default_factory=dict)
    visible: int = 0  # how many values it and those around it define

    def find(self, name: str) -> _Value | None:
        region: _Region | None = self
        while region and name not in region.values:
            region = region.parent
        return region.values[name] if region else None


class Bindings:
    """The values of one text."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self._regions = [_Region()]
        self._symbols: Counter[str] = Counter()
        self._region_of_line = list(self._read())
        self.values: list[_Value] = []
        for region in self._regions:
            self._number(region)
        self.values.sort(key=lambda value: (value.line, value.position))

    def _read(self) -> Iterator[_Region]:
        region = self._regions[0]
        for at, line in enumerate(self.lines):
            line = line.strip()
            if line.startswith("}") and region.parent:
                region = region.parent
            elif line.startswith("// -----"):
                region = _Region()
                self._regions.append(region)
            self._define(region, at, _list_defined_names(line))
            if line.endswith("{") and region.depth < limits.NESTING:
                region = self._open(region, at, line)
            yield region

    def _open(self, parent: _Region, at: int, header: str) -> _Region:
        """A region's arguments stand before its brace, among the operands that are defined further out."""
        region = _Region(parent, parent.depth + 1, parent.function, at)
        self._regions.append(region)
        if symbol := _SYMBOL.match(header):
            name = symbol[1] or symbol[2]
            self._symbols[name] += 1
            region.function = name, self._symbols[name]
        if symbol or parent.parent:
            self._define(region, at, [name for name in _NAME.findall(header) if name])
        return region

    @staticmethod
    def _define(region: _Region, at: int, names: Sequence[str]) -> None:
        for position, name in enumerate(names):
            region.values.setdefault(name, _Value(at, position, region))

    def _number(self, region: _Region) -> None:
        if parent := region.parent:
            region.values = {name: value for name, value in region.values.items() if not parent.find(name)}
            region.visible = parent.visible
        for value in region.values.values():
            value.number, region.visible = region.visible, region.visible + 1
            self.values.append(value)

    def rename(self, at: int, new_name: Callable[[_Value], str], undefined: str = "") -> str:
        """One line. `undefined` is put into the names that nothing defines."""

        def replace(match: re.Match[str]) -> str:
            if not (name := match[1]):
                return match[0]
            value = self._region_of_line[at].find(name)
            return name[0] + (new_name(value) if value else undefined + name[1:])

        return _NAME.sub(replace, self.lines[at])

    def rename_all(self, new_name: Callable[[_Value], str], undefined: str = "") -> list[str]:
        return [self.rename(at, new_name, undefined) for at in range(len(self.lines))]


def _list_defined_names(line: str) -> list[str]:
    if line.startswith("^"):
        return [*_NAME.findall(line)[:1], *_BLOCK_ARGUMENT.findall(line)]
    results = _RESULTS.match(line)
    return _NAME.findall(results[0]) if results else []


def number_values(lines: Sequence[str]) -> list[str]:
    """Two texts come out the same only if their names map one to one."""
    return Bindings(lines).rename_all(lambda value: str(value.number), undefined="?")


def name_by_definition(lines: Sequence[str]) -> list[str]:
    """The lines with names that do not depend on the order of the lines. Values that are made alike share one."""
    bindings = Bindings(lines)
    return bindings.rename_all(_describe(bindings, {}, distinct=False).__getitem__)


class NamedLines(NamedTuple):
    lines: list[str]
    unpartnered: set[int]  # the lines that have a value for which the other text has none


def name_alike(texts: Sequence[Sequence[str]], constants: Sequence[Mapping[int, str]]) -> list[NamedLines]:
    """Two texts that differ, with names that are the same for partners, and that no edit elsewhere changes.

    Values are partners if they are made in the same way from the same values and `constants`, which are by line. What
    is left is paired in order with those of the same form, so that one wrong operand does not spoil all that follows.
    """
    sides = [Bindings(lines) for lines in texts]
    names = [_describe(side, own, distinct=True) for side, own in zip(sides, constants, strict=True)]
    shared = _find_shared_names(names)
    for side, own in zip(sides, names, strict=True):
        seen: Counter[Hashable] = Counter()
        for value in side.values:
            if (value.region.function, own[value]) not in shared:
                form = _form(side, value, lambda _: "")
                seen[value.region.function, form] += 1
                own[value] = _short_digest(f"unshared {form} {seen[value.region.function, form]}")
    partnered = _find_shared_names(names)
    return [_name_lines(side, own, partnered) for side, own in zip(sides, names, strict=True)]


def _find_shared_names(names: Sequence[Mapping[_Value, str]]) -> set[tuple[Hashable, str]]:
    left, right = map(_qualify_by_function, names)
    return left & right


def _qualify_by_function(names: Mapping[_Value, str]) -> set[tuple[Hashable, str]]:
    return {(value.region.function, name) for value, name in names.items()}


def _name_lines(side: Bindings, names: Mapping[_Value, str], partnered: set[tuple[Hashable, str]]) -> NamedLines:
    alone = {name for value, name in names.items() if (value.region.function, name) not in partnered}
    lines = side.rename_all(names.__getitem__)
    has_one = (at for at, line in enumerate(lines) if any(name[1:] in alone for name in _NAME.findall(line)))
    return NamedLines(lines, set(has_one) if alone else set())


def _describe(bindings: Bindings, constants: Mapping[int, str], distinct: bool) -> dict[_Value, str]:
    names: dict[_Value, str] = {}
    seen: Counter[Hashable] = Counter()
    for value in bindings.values:
        description = _form(bindings, value, lambda operand: names.get(operand, ""))
        if not _is_argument_of_function(value):
            description += constants.get(value.line, "")
        seen[value.region.function, description] += distinct
        names[value] = _short_digest(f"{description} {seen[value.region.function, description]}")
    return names


def _form(bindings: Bindings, value: _Value, name_of: Callable[[_Value], str]) -> str:
    """A function's argument is known by its position alone, so the function may be renamed or get another."""
    if _is_argument_of_function(value):
        return f"argument {value.position}"
    return f"{value.position} of {bindings.rename(value.line, name_of).strip()}"


def _is_argument_of_function(value: _Value) -> bool:
    region = value.region
    return value.line == region.first_line and region.parent is not None and region.function != region.parent.function


def _short_digest(text: str) -> str:
    return "v" + bytes_digest(text.encode(errors="replace"))[:12]
