"""Every place in the unexplained ranges of an artefact that reads as a short tensor."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from endiff.audit.forms import StoredForm
from endiff.audit.layout import FileBytes, Layout, Offsets
from endiff.audit.search import Match
from endiff.audit.unexplained import Unexplained

_CHUNK = 1 << 20  # bytes looked at together
_TABLE_BITS = 20
_MIXER = np.uint32(0x9E3779B1)
# For each length of a key, how many places of one string are kept. More are chance, or a table of something else.
_MOST_PLACES = {4: 20_000, 2: 200}


def search_short(
    contents: FileBytes, layout: Layout, unexplained: Unexplained, forms: Sequence[StoredForm]
) -> list[Match]:
    """Forms have two bytes or more."""
    strings = {form: form.read(0, form.size) for form in forms}
    distinct = list(dict.fromkeys(strings.values()))
    found = _search(contents, layout, unexplained, [data for data in distinct if len(data) >= 4], 4)
    found |= _search(contents, layout, unexplained, [data for data in distinct if len(data) < 4], 2)
    return [Match(form, start) for form, data in strings.items() for start in found.get(data, ())]


def _search(
    contents: FileBytes, layout: Layout, unexplained: Unexplained, strings: Sequence[bytes], length: int
) -> dict[bytes, list[int]]:
    """A string's key is the `length` bytes from its first that is not zero."""
    by_key: dict[int, list[tuple[bytes, int]]] = {}
    for data in strings:
        anchor = min(len(data) - len(data.lstrip(b"\0")), len(data) - length)
        by_key.setdefault(int.from_bytes(data[anchor : anchor + length], "little"), []).append((data, anchor))
    file = np.frombuffer(contents, np.uint8)
    found: dict[bytes, list[int]] = {}
    for key, places in _places_of_keys(contents, unexplained, sorted(by_key), length):
        for data, anchor in by_key[key]:
            if len(starts := _confirm_starts(file, places - anchor, data, anchor)):
                starts = layout.with_room(starts[unexplained.hold(starts, len(data))], len(data))
                found[data] = _nearest_to_edges(starts, unexplained, _MOST_PLACES[length]).tolist()
    return found


def _places_of_keys(
    contents: FileBytes, unexplained: Unexplained, keys: Sequence[int], length: int
) -> Iterator[tuple[int, Offsets]]:
    """`keys` are sorted."""
    if not keys:
        return
    known, shift = np.array(keys, np.uint32), np.uint32(32 - _TABLE_BITS)
    may_be_known = np.zeros(1 << _TABLE_BITS, np.bool_)
    may_be_known[known * _MIXER >> shift] = True
    found_keys, found_places = [known[:0]], [np.empty(0, np.int64)]
    for starts, stops in _chunks(unexplained, length - 1):
        joined = b"".join(contents[start:stop] for start, stop in zip(starts, stops, strict=True)) + bytes(length)
        words: NDArray[np.uint32] = np.ndarray((len(joined) - length,), f"<u{length}", joined, 0, (1,))
        hits = np.flatnonzero(may_be_known.take(words * _MIXER >> shift))
        hits = hits[known.take(np.searchsorted(known, words[hits]), mode="clip") == words[hits]]
        ends = np.cumsum(np.subtract(stops, starts))
        found_keys.append(words[hits])
        found_places.append(hits + (np.array(stops) - ends)[np.searchsorted(ends, hits, "right")])
    every_key = np.concatenate(found_keys)
    order = np.argsort(every_key, kind="stable")
    values, firsts = np.unique(every_key[order], return_index=True)
    yield from zip(values.tolist(), np.split(np.concatenate(found_places)[order], firsts[1:]), strict=False)


def _chunks(unexplained: Unexplained, overlap: int) -> Iterator[tuple[list[int], list[int]]]:
    """Starts and stops. Small ranges go together, and the pieces of a large one overlap."""
    starts: list[int] = []
    stops: list[int] = []
    size = 0
    for range_start, range_stop in zip(unexplained.starts.tolist(), unexplained.stops.tolist(), strict=True):
        for start in range(range_start, range_stop, _CHUNK):
            starts.append(start)
            stops.append(min(start + _CHUNK + overlap, range_stop))
            size += stops[-1] - start
            if size >= _CHUNK:
                yield starts, stops
                starts, stops, size = [], [], 0
    if starts:
        yield starts, stops


def _confirm_starts(file: NDArray[np.uint8], starts: Offsets, data: bytes, anchor: int) -> Offsets:
    starts = starts[(starts >= 0) & (starts <= len(file) - len(data))]
    for at in (*range(len(data) - 1, anchor, -1), *range(anchor + 1)):
        if not len(starts):
            break
        starts = starts[file[starts + at] == data[at]]
    return starts


def _nearest_to_edges(starts: Offsets, unexplained: Unexplained, most: int) -> Offsets:
    starts = np.unique(starts)
    if len(starts) <= most:
        return starts
    numbers = unexplained.number(starts)
    distances = np.minimum(starts - unexplained.starts[numbers], unexplained.stops[numbers] - starts)
    return starts[np.argsort(distances, kind="stable")[:most]]
