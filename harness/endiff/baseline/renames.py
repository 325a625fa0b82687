"""Which added file each deleted one has become, in time that grows with their number and not with its square."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from endiff.baseline.fingerprint import Fingerprint, shared_part

_LEAST_SHARED_WORDS = 0.5  # of a file that was both renamed and edited
_RIVALS = 16  # the deleted files that each added one is compared with at a time, or up to twice as many

Rank = tuple[float, ...]


@dataclass(frozen=True)
class _File:
    fingerprint: Fingerprint
    last_part: str
    letter_pairs: frozenset[tuple[str, str]]  # of its path

    @classmethod
    def of(cls, name: str, fingerprint: str) -> "_File":
        return cls(Fingerprint.read(fingerprint), name.rpartition("/")[2], frozenset(pairwise(name)))

    @property
    def traits(self) -> list[Hashable]:
        """Two files that can be paired have one of these in common."""
        own = self.fingerprint
        return [self.last_part, ("text", own.digest), *sorted(own.words), *(("symbol", n) for n in sorted(own.names))]


def find_renames(gone: Mapping[str, str], added: Mapping[str, str]) -> dict[str, str]:
    """For each added file that is a gone one, its old name. Both arguments give fingerprints by name."""
    if not gone or not added:
        return {}
    old = {name: _File.of(name, gone[name]) for name in sorted(gone)}
    new = {name: _File.of(name, added[name]) for name in sorted(added)}
    pairs: dict[str, str] = {}
    while found := best_pairs(_candidates(new, old), lambda name, old_name: _rank(new[name], old[old_name])):
        pairs |= found
        for name, old_name in found.items():
            del new[name], old[old_name]
    return pairs


def best_pairs(candidates: Iterable[tuple[str, str]], rank: Callable[[str, str], Rank]) -> dict[str, str]:
    """One to one, the highest rank first and equals in the order given. An empty rank forbids a pair."""
    ranked = [(found, name, old_name) for name, old_name in candidates if (found := rank(name, old_name))]
    pairs: dict[str, str] = {}
    taken = set()
    for _, name, old_name in sorted(ranked, key=lambda each: each[0], reverse=True):
        if name not in pairs and old_name not in taken:
            pairs[name] = old_name
            taken.add(old_name)
    return pairs


def _candidates(new: Mapping[str, _File], old: Mapping[str, _File]) -> Iterator[tuple[str, str]]:
    """For each added file, the deleted ones with which it shares its rarest traits."""
    new_holders, old_holders = _holders(new), _holders(old)
    old_lists = {trait: list(names) for trait, names in old_holders.items()}
    for name, file in new.items():
        rivals: dict[str, None] = {}
        for trait in sorted(filter(old_lists.__contains__, file.traits), key=lambda each: len(old_lists[each])):
            share = new_holders[trait][name] / len(new_holders[trait])
            rivals |= dict.fromkeys(_around(old_lists[trait], share))
            if len(rivals) >= _RIVALS:
                break
        yield from ((name, rival) for rival in sorted(rivals))


def _holders(files: Mapping[str, _File]) -> dict[Hashable, dict[str, int]]:
    """The files that have each trait, numbered in their order."""
    holders: dict[Hashable, dict[str, int]] = {}
    for name, file in files.items():
        for trait in file.traits:
            names = holders.setdefault(trait, {})
            names[name] = len(names)
    return holders


def _around(names: Sequence[str], share: float) -> Sequence[str]:
    """Of many that are alike, those that far through the list: files that are renamed together keep their order."""
    start = max(0, min(int(share * len(names)) - _RIVALS // 2, len(names) - _RIVALS))
    return names[start : start + _RIVALS]


def _rank(file: _File, old_file: _File) -> Rank:
    now, then = file.fingerprint, old_file.fingerprint
    is_same, is_moved = bool(now.digest) and now.digest == then.digest, file.last_part == old_file.last_part
    words = 1 if is_same else shared_part(now.words, then.words)
    # An old report has no fingerprints, and its files can be followed by their names alone.
    if words < _LEAST_SHARED_WORDS and not (is_moved and not then.digest):
        return ()
    # Symbols say best which test this is: values and operations are what a change edits.
    similarity = words + 2 * shared_part(now.names, then.names)
    return is_same, similarity, is_moved, shared_part(file.letter_pairs, old_file.letter_pairs)
