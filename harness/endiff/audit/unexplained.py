"""The parts of an artefact that no tensor found so far explains."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from endiff.audit.layout import Offsets


@dataclass(frozen=True)
class Unexplained:
    """Sorted ranges of a file, none of them empty."""

    starts: Offsets
    stops: Offsets

    @classmethod
    def whole(cls, size: int) -> "Unexplained":
        return cls(np.array([0], np.int64), np.array([size], np.int64))

    def without(self, spans: Iterable[tuple[int, int]] | Offsets) -> "Unexplained":
        """`spans` are pairs of start and stop, and may overlap."""
        taken = np.array(spans if isinstance(spans, np.ndarray) else list(spans), np.int64).reshape(-1, 2)
        end = np.iinfo(np.int64).max
        starts = np.concatenate((taken[:, 0], [-1], self.stops))
        stops = np.concatenate((taken[:, 1], self.starts, [end]))
        order = np.argsort(starts, kind="stable")
        reached, following = np.maximum.accumulate(stops[order])[:-1], starts[order][1:]
        is_left = reached < following
        return Unexplained(reached[is_left], following[is_left])

    def at_least(self, size: int) -> "Unexplained":
        is_kept = self.stops - self.starts >= size
        return Unexplained(self.starts[is_kept], self.stops[is_kept])

    @property
    def total(self) -> int:
        return int((self.stops - self.starts).sum())

    @property
    def widest(self) -> int:
        return int((self.stops - self.starts).max(initial=0))

    def number(self, offsets: Offsets) -> Offsets:
        """Of the last range that starts at or before each offset; -1 if there is none."""
        return np.searchsorted(self.starts, offsets, "right") - 1

    def hold(self, starts: Offsets, size: int) -> NDArray[np.bool_]:
        """For each start, whether `size` bytes from there lie in one range."""
        stops = np.append(self.stops, -1) if len(starts) and not len(self.stops) else self.stops
        numbers = self.number(starts)
        held: NDArray[np.bool_] = (numbers >= 0) & (starts + size <= stops[numbers])
        return held

    def touch(self, start: int, stop: int) -> bool:
        first = int(np.searchsorted(self.stops, start, "right"))
        return first < len(self.starts) and bool(self.starts[first] < stop)
