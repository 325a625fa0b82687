"""Where each of many strings of bytes may start in a file, from one pass over that file.

The pass hashes a window of 64-bit words at every eighth byte. A string can start at any byte, so it gives a key for
each of the eight phases. It does so near its start, middle and end, and each phase goes by the key that the file
holds least often: tensors that begin alike then do not all lead to each other.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from endiff.audit.forms import StoredForm
from endiff.audit.layout import FileBytes, Offsets
from endiff.audit.unexplained import Unexplained

Hashes = NDArray[np.uint64]

_WORD = 8
_WINDOWS = (1, 2, 4, 8, 16, 32)  # in words; a form takes the widest that it fills in every phase
_ANCHORS = 3
_CHUNK = 1 << 15  # words hashed at a time, which stay in the processor's cache
_MIXER = 0x9E3779B97F4A7C15
_JOINERS = {window: np.uint64(pow(_MIXER, 2 * window + 1, 1 << 64)) for window in _WINDOWS}


def candidates(
    contents: FileBytes, unexplained: Unexplained, forms: Sequence[StoredForm], advance: Callable[[float], None]
) -> Iterator[tuple[StoredForm, Offsets]]:
    """Each form that may be in what is unexplained, longest first, with sorted offsets that include all true ones."""
    by_window: dict[int, list[StoredForm]] = {}
    widest = unexplained.widest
    for form in sorted(forms, key=lambda form: -form.size):
        if form.size <= widest:
            window = max(window for window in _WINDOWS if _sample_size(window) <= form.size)
            by_window.setdefault(window, []).append(form)
    indexes = {window: _Index(window, group) for window, group in by_window.items()}
    if indexes:
        _scan(contents, unexplained.at_least(_sample_size(min(indexes))), indexes, advance)
    for index in indexes.values():
        for form, starts in index.starts():
            yield form, starts[unexplained.hold(starts, form.size)]


def _sample_size(window: int) -> int:
    return window * _WORD + _WORD - 1


def _mix_words(words: Hashes) -> Hashes:
    """Zero stays zero. Without this, words that differ only in their top byte would have few hashes."""
    mixed: Hashes = words >> np.uint64(32)
    mixed ^= words
    mixed *= np.uint64(_MIXER)
    return mixed


def _scan(
    contents: FileBytes, unexplained: Unexplained, indexes: Mapping[int, "_Index"], advance: Callable[[float], None]
) -> None:
    count, widest = len(contents) // _WORD, max(indexes)
    for first in range(0, count, _CHUNK):
        stop = min(first + _CHUNK + widest - 1, count)
        if not unexplained.touch(first * _WORD, stop * _WORD):
            continue
        hashes = _mix_words(np.frombuffer(contents[first * _WORD : stop * _WORD], np.uint64))
        for window in _WINDOWS[: _WINDOWS.index(widest) + 1]:
            if window > 1:
                half = window // 2
                hashes = hashes[:-half] * _JOINERS[window] + hashes[half:]
            if window in indexes:
                indexes[window].note(hashes[:_CHUNK], first)
        advance(stop / count)


class _Index:
    """The keys of the forms that share a window, and the places where the file holds each."""

    def __init__(self, window: int, forms: Sequence[StoredForm]) -> None:
        self._forms = forms
        size = _sample_size(window)
        anchors = [anchor for form in forms for anchor in _anchors(form, size)]
        samples = np.frombuffer(b"".join(sample for _, sample in anchors), np.uint8).reshape(-1, size)
        keys = np.stack([_hash_rows(samples[:, at : at + window * _WORD]) for at in range(_WORD)], axis=1)
        offsets = np.array([at for at, _ in anchors], np.int64)[:, None] + np.arange(_WORD)
        by_phase = np.argsort(offsets % _WORD, axis=1)
        self._keys = np.take_along_axis(keys, by_phase, axis=1).reshape(-1, _ANCHORS, _WORD)
        self._offsets = np.take_along_axis(offsets, by_phase, axis=1).reshape(-1, _ANCHORS, _WORD)
        self._known = np.sort(keys, axis=None)
        # A table of the keys' top bits turns away nearly every window, far faster than a search of the keys.
        bits = min(len(self._known).bit_length() + 7, 25)
        self._shift = np.uint64(64 - bits)
        self._may_be_known = np.zeros(1 << bits, np.bool_)
        self._may_be_known[self._known >> self._shift] = True
        self._hashes: list[Hashes] = [np.empty(0, np.uint64)]
        self._places: list[Offsets] = [np.empty(0, np.int64)]

    def note(self, hashes: Hashes, first_word: int) -> None:
        hit = self._may_be_known.take((hashes >> self._shift).view(np.int64))
        if self._known[0] == 0:
            # No sample is all zeros, so a window of zeros matters only at the edge of a run of them.
            hit[1:-1] &= (hashes[:-2] | hashes[1:-1] | hashes[2:]) != 0
        words = np.flatnonzero(hit)
        found = hashes[words]
        is_known = self._known.take(np.searchsorted(self._known, found), mode="clip") == found
        self._hashes.append(found[is_known])
        self._places.append((words[is_known] + first_word) * _WORD)

    def starts(self) -> Iterator[tuple[StoredForm, Offsets]]:
        hashes = np.concatenate(self._hashes)
        order = np.argsort(hashes, kind="stable")
        hashes, places = hashes[order], np.concatenate(self._places)[order]
        first, last = np.searchsorted(hashes, self._keys, "left"), np.searchsorted(hashes, self._keys, "right")
        rarest = (last - first).argmin(axis=1, keepdims=True)
        first, last, offsets = (np.take_along_axis(each, rarest, axis=1)[:, 0] for each in (first, last, self._offsets))
        for at in np.flatnonzero((last > first).any(axis=1)).tolist():
            phases = zip(first[at].tolist(), last[at].tolist(), offsets[at].tolist(), strict=True)
            starts = [places[start:stop] - offset for start, stop, offset in phases if start < stop]
            yield self._forms[at], np.sort(np.concatenate(starts), kind="stable")


def _anchors(form: StoredForm, size: int) -> list[tuple[int, bytes]]:
    """Samples of `size` bytes with their offsets. None is all zeros."""
    first, last = form.core
    wanted = (first - _WORD + 1, (first + last - size) // 2, last + _WORD - 1 - size)
    offsets = [min(max(at, 0), form.size - size) for at in wanted]
    start, middle, end = ((at, form.read(at, at + size)) for at in offsets)
    return [start, middle if any(middle[1]) else start, end]


def _hash_rows(rows: NDArray[np.uint8]) -> Hashes:
    """What `_scan` makes of a window that holds each row."""
    hashes, window = _mix_words(np.ascontiguousarray(rows).view(np.uint64)), 1
    while hashes.shape[1] > 1:
        window *= 2
        hashes = hashes[:, 0::2] * _JOINERS[window] + hashes[:, 1::2]
    return hashes[:, 0]
