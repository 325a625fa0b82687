"""Pair the constants that two hosts printed for one step. None is left out: a constant may be paired with nothing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import reduce
from operator import and_

from endiff.judge.follow import follow
from endiff.values.document import Constant, Document

Pair = tuple[Constant | None, Constant | None]  # the other host's, and this host's
_Function = tuple[int, str]  # the part of a split file, and the symbol


def pairs(theirs: Document, ours: Document, runs: Sequence[Document] = ()) -> tuple[list[Pair], bool]:
    """The pairs, and whether any were left out because they vary between `runs` on one host."""
    noisy = _noisy_functions(runs)
    their_functions, our_functions = (_by_function(document) if noisy else {} for document in (theirs, ours))
    in_noise = {each for name in noisy for each in (*their_functions[name], *our_functions[name])}
    links = [link for link in follow(theirs, ours, unchanged=True) if link.after not in in_noise]
    found: list[Pair] = [(link.before, link.after) for link in links]
    paired = in_noise | {each for link in links for each in (link.before, link.after)}
    left = [each for each in theirs.constants if each not in paired]
    right = [each for each in ours.constants if each not in paired]
    for key in (_value, lambda constant: (constant.scope, constant.role)):
        matched, left, right = _match_by_key(left, right, key)
        found += matched
    found += [*((each, None) for each in left), *((None, each) for each in right)]
    for name, versions in noisy.items():
        found += _despite_noise(their_functions[name], our_functions[name], versions)
    return found, bool(noisy)


def _value(constant: Constant) -> Hashable:
    return constant.scope, constant.role, constant.type, constant.value, constant.indices, constant.blob


def _match_by_key(
    theirs: list[Constant], ours: list[Constant], key: Callable[[Constant], Hashable]
) -> tuple[list[Pair], list[Constant], list[Constant]]:
    """Pairs in order of those with one key, and what is left of each side."""
    waiting: dict[Hashable, list[Constant]] = defaultdict(list)
    for constant in reversed(theirs):
        waiting[key(constant)].append(constant)
    found: list[Pair] = [(waiting[key(each)].pop(), each) for each in ours if waiting[key(each)]]
    taken = {constant for pair in found for constant in pair}
    return found, [each for each in theirs if each not in taken], [each for each in ours if each not in taken]


def _by_function(document: Document) -> dict[_Function, list[Constant]]:
    functions = defaultdict(list)
    for part, chunk in enumerate(document.chunks):
        for constant in chunk.constants:
            functions[part, constant.scope].append(constant)
    return functions


def _noisy_functions(runs: Sequence[Document]) -> dict[_Function, list[list[Hashable]]]:
    """The functions whose constants varied, in order or in value, with their values in each run."""
    if all(run is runs[0] for run in runs):
        return {}
    functions = [_by_function(run) for run in runs]
    names = dict.fromkeys(name for run in functions for name in run)
    noisy = {}
    for name in names:
        versions = [list(map(_value, run[name])) for run in functions]
        if any(each != versions[0] for each in versions):
            noisy[name] = versions
    return noisy


def _despite_noise(theirs: list[Constant], ours: list[Constant], versions: list[list[Hashable]]) -> Iterator[Pair]:
    """Pair by value. What is left is excused if it only takes the place of values that varied."""
    matched, left, right = _match_by_key(theirs, ours, _value)
    yield from matched
    steady = reduce(and_, map(Counter, versions))
    both_have_steady = all(steady <= Counter(map(_value, side)) for side in (theirs, ours))
    count_varies = len(set(map(len, versions))) > 1
    if not both_have_steady or (len(left) != len(right) and not count_varies):
        matched, left, right = _match_by_key(left, right, lambda constant: constant.role)
        yield from (*matched, *((each, None) for each in left), *((None, each) for each in right))
