"""How far two targets' floats may lie apart. They fuse and round differently, and neither is wrong for that."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from endiff.values.value import Rows, Value

Numbers = NDArray[np.float64]

# Relative. Each is far below the change that one misplaced byte of the fraction's upper half makes.
DEFAULTS = {"bf16": 3e-2, "f16": 1e-2, "f32": 1e-4, "f64": 1e-9, "f128": 1e-9}

_MOST_IN_TEXT = 1e-3  # digits do not tell a swap, but one changes an f32 by more than this
_PRINTED = re.compile(r"(?<![\w.])(-?(?:nan|\d+(?:\.\d+)?(?:e[-+]?\d+)?))(?![\w.])")
_NUMPY_TYPES = {"f16": "<f2", "f32": "<f4", "f64": "<f8"}


def without_rounding(expected: Value, actual: Value, tolerance: float | None) -> Value:
    """`actual`, with the expected element wherever only rounding tells the two apart. None takes the default.

    An element's tolerance comes from its own type and size, and from nothing else.
    """
    if not expected.element.format or expected.data == actual.data:
        return actual
    allowed = DEFAULTS[expected.element.name] if tolerance is None else tolerance
    with np.errstate(all="ignore"):
        left, right = _numbers(expected), _numbers(actual)
        are_nans = np.isnan(left) & np.isnan(right)  # which NaN an operation gives is the target's choice
        size = np.maximum(np.abs(left), np.abs(right))
        are_close = np.isfinite(size) & (np.abs(left - right) <= allowed * size) & (allowed > 0)
    wanted, found = expected.rows(), actual.rows()
    unequal = (left != right) & ~are_nans
    if unequal.any() and _only_change_places(wanted[unequal], found[unequal]):
        are_close[:] = False
    return _take_expected(expected, actual, (are_close | are_nans) & ~_are_swaps(wanted, found))


def without_leeway(expected: Value, actual: Value, leeway: Numbers) -> Value:
    """`actual`, with the expected element wherever the two lie no further apart than that element's leeway."""
    is_near = (distances(expected, actual) <= leeway) & ~_are_swaps(expected.rows(), actual.rows())
    return _take_expected(expected, actual, is_near | np.isinf(leeway))


def distances(one: Value, other: Value) -> Numbers:
    """Between the elements of two values. It is zero only for the same bits, and never a NaN."""
    with np.errstate(all="ignore"):
        apart = np.nan_to_num(np.abs(_numbers(one) - _numbers(other)), nan=np.inf, posinf=np.inf)
    return np.where((one.rows() == other.rows()).all(axis=1), 0, np.maximum(apart, math.ulp(0)))


def _take_expected(expected: Value, actual: Value, where: NDArray[np.bool_]) -> Value:
    return Value(actual.element, actual.count, np.where(where[:, None], expected.rows(), actual.rows()).tobytes())


def round_like(model: Sequence[str], lines: Sequence[str], tolerance: float | None) -> list[str]:
    """A JIT's printed lines, with the model's floats wherever only rounding or a NaN's sign tells the two apart."""
    allowed = DEFAULTS["f32"] if tolerance is None else min(tolerance, _MOST_IN_TEXT)

    def line_like(wanted: str, found: str) -> str:
        left, right = _PRINTED.split(wanted), _PRINTED.split(found)
        if len(left) == len(right):
            pairs = zip(left[1::2], right[1::2], strict=True)
            right[1::2] = [one if _print_alike(one, other, allowed) else other for one, other in pairs]
        return "".join(right)

    return [
        line if at >= len(model) or line == model[at] else line_like(model[at], line) for at, line in enumerate(lines)
    ]


def _print_alike(one: str, other: str, allowed: float) -> bool:
    """Two whole numbers may be integers."""
    if one.endswith("nan") or other.endswith("nan"):
        return one.lstrip("-") == other.lstrip("-")
    are_whole = one.lstrip("-").isdigit() and other.lstrip("-").isdigit()
    return not are_whole and math.isclose(float(one), float(other), rel_tol=allowed)


def _numbers(value: Value) -> Numbers:
    kind = value.element
    if kind.name == "bf16":
        return np.asarray((np.frombuffer(value.data, "<u2").astype("<u4") << 16).view("<f4"), np.float64)
    if kind.name in _NUMPY_TYPES:
        return np.frombuffer(value.data, _NUMPY_TYPES[kind.name]).astype(np.float64)
    return np.array([kind.number(pattern) for pattern in kind.patterns(value.data)], np.float64)


def _are_swaps(wanted: Rows, found: Rows) -> NDArray[np.bool_]:
    """Whether each element is the expected one with its bytes, or its halves, the other way round."""
    halves = np.roll(wanted, wanted.shape[1] // 2, axis=1)
    return np.asarray((wanted[:, ::-1] == found).all(axis=1) | (halves == found).all(axis=1))


def _only_change_places(wanted: Rows, found: Rows) -> bool:
    """As the lanes of a vector do, when it is read from the wrong end."""
    left, right = (np.sort(np.ascontiguousarray(rows).view(f"V{rows.shape[1]}").ravel()) for rows in (wanted, found))
    return left.tobytes() == right.tobytes()
