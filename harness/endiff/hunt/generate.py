"""Choose specimens from a seed. Each depends on its number alone, so a longer hunt extends a shorter one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

from endiff.errors import DecodeError, UsageError, unknown_name
from endiff.hunt.routes import Route
from endiff.hunt.specimens import ENCODINGS, Specimen
from endiff.releases import TYPES_SINCE
from endiff.values.elements import Element, element

_EIGHT_BITS = ("f8E5M2", "f8E4M3FN", "f8E4M3FNUZ", "f8E5M2FNUZ", "f8E4M3B11FNUZ", "f8E4M3")

# Groups of types that are stored alike, with their weights. `complex<i1>` and `array<tf32>` are left out: MLIR 19
# corrupts them on every host, so they say nothing of byte order.
_TYPES: Sequence[tuple[float, Sequence[str]]] = (
    (5, ("i16", "i32", "i64", "f16", "bf16", "f32", "f64")),
    (1, ("index", "ui16", "si32", "ui64", "si24", "ui128")),
    (1, ("i1", "i1", "i2", "i4", "i7", "i8", "ui8", *_EIGHT_BITS)),
    (1, [f"i{bits}" for bits in (*range(9, 16), *range(25, 32), *range(57, 64))]),
    (2.5, ("i24", "i24", "i40", "i48", "i56")),
    (0.5, [f"i{bits}" for bits in (*range(17, 24), *range(33, 56))]),
    (3, ("i128", "i128", "f128", "i192", "i256")),
    (1, ("f80", "f80", "i65", "i72", "i96", "i100", "i127", "i129", "i200")),
    (0.4, ("tf32",)),
    (1, [f"complex<{part}>" for part in ("f16", "f32", "f64", "f128", "i8", "i16", "i24", "i32", "i64")]),
    (0.4, ("f8E3M4", "f8E8M0FNU", "f6E2M3FN", "f6E3M2FN", "f4E2M1FN")),
)
_ENCODING_WEIGHTS = {"decimal": 3, "hex": 5, "resource": 3, "hex-splat": 0.6, "sparse-hex": 0.6}
# The printer turns to hex above 100 elements, and onnx-mlir's lowering to raw bytes above 1,024 bytes.
_THRESHOLD_ELEMENTS, _THRESHOLD_BYTES = 100, 1024


@dataclass(frozen=True)
class Space:
    """What a hunt may choose from."""

    routes: Mapping[str, Route]
    mlir: int
    types: Sequence[str] = ()
    encodings: Sequence[str] = ()

    @cached_property
    def choices(self) -> tuple[list[tuple[str, str, str]], list[float]]:
        """Each valid route, type and encoding, and the running total of their weights."""
        for encoding in set(self.encodings) - set(ENCODINGS):
            raise UsageError(unknown_name("encoding", encoding, ENCODINGS))
        types = self._weighted_types()
        found, totals, total = [], [], 0.0
        for name, route in self.routes.items():
            valid = {
                (name, type, encoding): weight * _ENCODING_WEIGHTS.get(encoding, 1)
                for type, weight in types.items()
                for encoding in self.encodings or ENCODINGS
                if route.takes(type, encoding, self.mlir)
            }
            whole = sum(valid.values())
            for choice, weight in valid.items():
                total += route.weight * weight / whole
                found.append(choice)
                totals.append(total)
        if not found:
            raise UsageError(f"on MLIR {self.mlir}, no chosen path takes those types in those encodings")
        return found, totals

    def _weighted_types(self) -> dict[str, float]:
        if self.types:
            return dict.fromkeys(map(_valid_type, self.types), 1)
        types: dict[str, float] = {}
        for weight, names in _TYPES:
            for name in names:
                if TYPES_SINCE.get(name, 0) <= self.mlir:
                    types[name] = types.get(name, 0) + weight / len(names)
        return types

    def specimen(self, seed: int, number: int) -> Specimen:
        random = Random(f"{seed} {number}")
        [(route, type, encoding)] = random.choices(self.choices[0], cum_weights=self.choices[1])
        shape = _shape(element(type), random)
        return fit_to_route(Specimen(number, route, type, encoding, shape, seed, self.mlir), self.routes[route])


def _valid_type(name: str) -> str:
    try:
        if not element(name).bits:
            raise DecodeError(f"{name} has no bits to compare")
    except DecodeError as error:
        raise UsageError(f"--type: {error}") from None
    return name


def _shape(kind: Element, random: Random) -> tuple[int, ...]:
    if random.random() < 0.2:
        return (max(random.choice((_THRESHOLD_ELEMENTS, _THRESHOLD_BYTES // kind.size)) + random.randint(-1, 2), 1),)
    rank = random.randint(1, 3)
    return tuple(random.randint(2 if rank == 1 else 1, 9 // rank) for _ in range(rank))


def fit_to_route(specimen: Specimen, route: Route) -> Specimen:
    """The specimen, with the nearest shape that its route and encoding allow."""
    count = min(max(specimen.count, route.least, 2 if "splat" in specimen.encoding else 1), route.most)
    if specimen.encoding == "scalar":
        return replace(specimen, shape=())
    flat = specimen.encoding == "array" or route.most <= 4 or count != math.prod(specimen.shape) or not specimen.shape
    return replace(specimen, shape=(count,)) if flat else specimen
