"""How far each result of a program has been shown to move with the choices that LLVM leaves to a target."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from endiff.execute.records import Record, Series
from endiff.judge.tolerance import Numbers, distances

_MARGIN = 4  # a few runs do not find the furthest that rounding can move a result

_Key = tuple[int, str, str, int]


@dataclass(frozen=True)
class Leeway:
    by_series: Mapping[_Key, Numbers] = field(default_factory=dict)  # a distance for each element
    in_text: bool = False  # the words that it prints, and so how many numbers
    in_status: bool = False

    def of(self, at: int, series: Series) -> Numbers | None:
        return self.by_series.get(_key(at, series))

    def __or__(self, other: "Leeway") -> "Leeway":
        by_series = dict(self.by_series)
        for key, allowed in other.by_series.items():
            by_series[key] = np.maximum(allowed, by_series.get(key, 0))
        return Leeway(by_series, self.in_text or other.in_text, self.in_status or other.in_status)


NO_LEEWAY = Leeway()


def measure_leeway(base: Record, others: Iterable[Record], is_bounded: bool) -> Leeway:
    """From runs on one target. Rounding `is_bounded`; an element that moves with an undefined value can be anything."""
    leeway = NO_LEEWAY
    for other in others:
        by_series = {}
        for at, (one, two) in enumerate(zip(base.series, other.series, strict=False)):
            if _key(at, one) == _key(at, two) and one.value != two.value:
                moved = distances(one.value, two.value)
                by_series[_key(at, one)] = _MARGIN * moved if is_bounded else np.where(moved > 0, np.inf, 0)
        leeway |= Leeway(by_series, base.lines != other.lines, base.status != other.status)
    return leeway


def _key(at: int, series: Series) -> _Key:
    return at, series.label, series.value.element.name, series.value.count
