"""Find the places where an artefact holds a tensor's bytes, every one of them compared."""

from bisect import bisect_right, insort
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from endiff.audit.candidates import candidates
from endiff.audit.forms import StoredForm
from endiff.audit.layout import FileBytes, Layout, Offsets
from endiff.audit.tensors import Tensor, growing_blocks
from endiff.audit.unexplained import Unexplained

_LONG = 4096  # bytes of a match whose inside is not searched for shorter tensors


@dataclass(frozen=True)
class Match:
    form: StoredForm
    start: int
    by_rows: bool = False  # its rows lie apart, or only some of them are in this form
    part: tuple[int, int] | None = None  # if only some elements are in this form: the first, and how many

    @property
    def tensor(self) -> Tensor:
        return self.form.tensor

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.start + self.form.size

    @property
    def core(self) -> tuple[int, int]:
        return self.start + self.form.core[0], self.start + self.form.core[1]


def search(
    contents: FileBytes,
    layout: Layout,
    unexplained: Unexplained,
    forms: Sequence[StoredForm],
    advance: Callable[[float], None] = lambda part: None,
) -> list[Match]:
    """Matches of one form at one alignment do not overlap."""
    matches = []
    long_cores: list[tuple[int, int]] = []
    for form, starts in candidates(contents, unexplained, forms, advance):
        if not form.tensor.is_distinctive:
            starts = layout.with_room(starts, form.size)
        phases = starts % form.width
        for phase in np.flatnonzero(np.bincount(phases)):
            for match in _confirm_matches(contents, form, starts[phases == phase], long_cores):
                matches.append(match)
                if match.core[1] - match.core[0] >= _LONG:
                    insort(long_cores, match.core)
    return matches


def _confirm_matches(
    contents: FileBytes, form: StoredForm, starts: Offsets, long_cores: list[tuple[int, int]]
) -> Iterator[Match]:
    """A repeating tensor has a candidate at every element of a run, so each step here settles many of them."""
    size = form.size
    while len(starts):
        start = int(starts[0])
        if (end := _end_of_longer_match(long_cores, start, size)) is not None:
            starts = starts[np.searchsorted(starts, end - size, "right") :]
        elif (differs := _first_difference(contents, form, start)) is None:
            yield Match(form, start)
            starts = starts[np.searchsorted(starts, start + size) :]
        else:
            starts = _still_possible(contents, form, starts, differs)


def _end_of_longer_match(long_cores: list[tuple[int, int]], start: int, size: int) -> int | None:
    at = bisect_right(long_cores, start, key=lambda core: core[0])
    if not at:
        return None
    first, end = long_cores[at - 1]
    return end if start + size <= end and end - first > size else None


def _first_difference(contents: FileBytes, form: StoredForm, start: int) -> int | None:
    for first, stop in growing_blocks(form.size):
        wanted, found = form.read(first, stop), contents[start + first : start + stop]
        if wanted != found:
            return first + int((np.frombuffer(wanted, np.uint8) != np.frombuffer(found, np.uint8)).argmax())
    return None


def _still_possible(contents: FileBytes, form: StoredForm, starts: Offsets, differs: int) -> Offsets:
    """The first of `starts` failed at byte `differs` of the form. Try that byte, and the file's, on the others."""
    file, head = np.frombuffer(contents, np.uint8), np.frombuffer(form.read(0, differs + 1), np.uint8)
    place = int(starts[0]) + differs
    possible = file[starts + differs] == head[differs]
    covering = np.searchsorted(starts, place, "right")
    possible[:covering] &= head[place - starts[:covering]] == file[place]
    remaining: Offsets = starts[possible]
    return remaining
