"""Which of a module's functions `--execute` runs, and why it cannot run the others."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from endiff.cases.shell import Unsupported
from endiff.execute.buffers import buffer_type, value_type
from endiff.execute.functions import Function

MAIN = "main"


class Chosen(NamedTuple):
    function: Function
    obstacle: str = ""
    is_first: bool = True  # among functions of one name in a split file, these are numbered first, in ids


def choose_functions(functions: Sequence[Function], named: Sequence[str]) -> list[Chosen]:
    """Unless some are `named`, every function is either in the list, or called by one there that runs."""
    if named:
        return [Chosen(each) for each in functions if each.name in named]
    called = {name for each in functions for name in each.callees}
    obstacles = {each: "" if each.name == MAIN else _find_obstacle(each) for each in functions}
    first = [each for each in functions if each.name == MAIN]
    first = first or [each for each in functions if each.name not in called and not obstacles[each]]
    chosen, by_name = [Chosen(each) for each in first], {each.name: each for each in functions}
    reached = _reach(first, by_name, set())
    for function in sorted(functions, key=lambda each: (bool(obstacles[each]), each.name in called)):
        if function not in reached:
            chosen.append(Chosen(function, obstacles[function], is_first=False))
            if not obstacles[function]:
                _reach([function], by_name, reached)
    return chosen


def _reach(functions: Iterable[Function], by_name: dict[str, Function], reached: set[Function]) -> set[Function]:
    """Adds the functions, and all that they call."""
    waiting = list(functions)
    while waiting:
        if (function := waiting.pop()) not in reached:
            reached.add(function)
            waiting += (by_name[name] for name in function.callees if name in by_name)
    return reached


def _find_obstacle(function: Function) -> str:
    if not function.is_public:
        return "it is private, and no function that runs calls it; `ENDIFF: entry:` can name it"
    has_buffer = False
    for verb, spellings in (("make up its argument", function.arguments or ()), ("read its result", function.results)):
        for spelling in spellings:
            try:
                has_buffer |= _is_buffer(spelling)
            except Unsupported:
                return f"endiff cannot {verb} of the type {spelling[:80]}"
    if function.results or function.may_print or has_buffer:
        return ""
    return "it returns nothing, prints nothing and has no memref argument"


def _is_buffer(spelling: str) -> bool:
    """Raises Unsupported for a type that is neither that nor made of numbers."""
    if buffer_type(spelling):
        return True
    if not re.match(r"!llvm\.(?:struct|array)<", spelling):
        value_type(spelling, "i64")
    return False
