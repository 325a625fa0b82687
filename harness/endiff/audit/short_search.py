"""Every place in the gaps of an artefact that reads as a short tensor."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from endiff.audit.forms import StoredForm
from endiff.audit.gaps import Gaps
from endiff.audit.layout import FileBytes, Layout, Offsets
from endiff.audit.search import Match

_CHUNK = 1 << 24  # bytes looked at together
_MOST = 20_000  # places of one form; more are a table of something else, of which the edges are kept


def search_short(contents: FileBytes, layout: Layout, gaps: Gaps, forms: Sequence[StoredForm]) -> list[Match]:
    """Forms have two bytes or more. Each is known by the pair at its first byte that is not zero."""
    strings = {form: form.read(0, form.size) for form in forms}
    by_pair: dict[int, list[tuple[bytes, int]]] = {}
    for data in dict.fromkeys(strings.values()):
        anchor = min(len(data) - len(data.lstrip(b"\0")), len(data) - 2)
        by_pair.setdefault(int.from_bytes(data[anchor : anchor + 2], "little"), []).append((data, anchor))
    file = np.frombuffer(contents, np.uint8)
    found: dict[bytes, Offsets] = {}
    for pair, places in _places_of_pairs(contents, gaps, list(by_pair)):
        for data, anchor in by_pair[pair]:
            if len(starts := _confirmed(file, places - anchor, data, anchor)):
                starts = layout.with_room(starts[gaps.hold(starts, len(data))], len(data))
                found[data] = _nearest_to_edges(np.concatenate((found.get(data, starts[:0]), starts)), gaps)
    return [Match(form, start) for form, data in strings.items() if data in found for start in found[data].tolist()]


def _places_of_pairs(contents: FileBytes, gaps: Gaps, pairs: Sequence[int]) -> Iterator[tuple[int, Offsets]]:
    is_wanted = np.zeros(1 << 16, np.bool_)
    is_wanted[pairs] = True
    for starts, stops in _chunks(gaps) if pairs else ():
        joined = b"".join(contents[start:stop] for start, stop in zip(starts, stops, strict=True)) + b"\0"
        words: NDArray[np.uint16] = np.ndarray((len(joined) - 1,), "<u2", joined, 0, (1,))
        hits = np.flatnonzero(is_wanted[words])
        ends = np.cumsum(np.subtract(stops, starts))
        places = hits + (np.array(stops) - ends)[np.searchsorted(ends, hits, "right")]
        order = np.argsort(words[hits], kind="stable")
        values, firsts = np.unique(words[hits][order], return_index=True)
        yield from zip(values.tolist(), np.split(places[order], firsts[1:]), strict=False)


def _chunks(gaps: Gaps) -> Iterator[tuple[list[int], list[int]]]:
    """Starts and stops. Small gaps go together, and the pieces of a large one overlap by a byte."""
    starts: list[int] = []
    stops: list[int] = []
    size = 0
    for gap_start, gap_stop in zip(gaps.starts.tolist(), gaps.stops.tolist(), strict=True):
        for start in range(gap_start, gap_stop, _CHUNK):
            starts.append(start)
            stops.append(min(start + _CHUNK + 1, gap_stop))
            size += stops[-1] - start
            if size >= _CHUNK:
                yield starts, stops
                starts, stops, size = [], [], 0
    if starts:
        yield starts, stops


def _confirmed(file: NDArray[np.uint8], starts: Offsets, data: bytes, anchor: int) -> Offsets:
    starts = starts[(starts >= 0) & (starts <= len(file) - len(data))]
    for at in (*range(anchor + 2, len(data)), *range(anchor + 1, -1, -1)):
        if not len(starts):
            break
        starts = starts[file[starts + at] == data[at]]
    return starts


def _nearest_to_edges(starts: Offsets, gaps: Gaps) -> Offsets:
    starts = np.unique(starts)
    if len(starts) <= _MOST:
        return starts
    numbers = gaps.number(starts)
    distances = np.minimum(starts - gaps.starts[numbers], gaps.stops[numbers] - starts)
    return starts[np.argsort(distances, kind="stable")[:_MOST]]
