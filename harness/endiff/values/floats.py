"""Exact conversion between numbers and the bit patterns of every MLIR float type."""

import math
import sys
from bisect import bisect_left
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from typing import Literal


@dataclass(frozen=True)
class FloatFormat:
    exponent_bits: int
    mantissa_bits: int
    bias: int
    # Which patterns are not numbers: IEEE's top exponent; all ones alone; the would-be -0 alone; none.
    special: Literal["ieee", "all-ones", "minus-zero", "none"] = "ieee"
    signed: bool = True
    has_zero: bool = True  # and subnormals
    explicit_one: bool = False  # x87 stores the leading bit of the significand

    @property
    def bits(self) -> int:
        return self.signed + self.exponent_bits + self.explicit_one + self.mantissa_bits

    @property
    def sign_bit(self) -> int:
        return 1 << (self.bits - 1) if self.signed else 0

    @property
    def _largest(self) -> int:
        """The largest finite magnitude, as exponent and mantissa side by side."""
        ones = (1 << (self.exponent_bits + self.mantissa_bits)) - 1
        return ones - {"ieee": 1 << self.mantissa_bits, "all-ones": 1}.get(self.special, 0)

    def _pack(self, negative: bool, magnitude: int) -> int:
        if self.explicit_one:
            exponent, mantissa = divmod(magnitude, 1 << self.mantissa_bits)
            leading_bit = 1 if exponent else 0
            magnitude = (exponent << 1 | leading_bit) << self.mantissa_bits | mantissa
        return magnitude | (self.sign_bit if negative else 0)

    def nan(self, negative: bool = False, payload: int = 0, quiet: bool = True) -> int:
        if self.special == "minus-zero":
            return self.sign_bit
        if self.special == "ieee" and quiet:
            payload |= 1 << (self.mantissa_bits - 1)
        return self._pack(negative, self._largest + 1 + payload)

    def infinity(self, negative: bool) -> int:
        """Infinity, or what a format without one makes of an overflow."""
        if self.special == "minus-zero":
            return self.sign_bit
        return self._pack(negative, self._largest if self.special == "none" else self._largest + 1)

    def encode(self, negative: bool, numerator: int, denominator: int) -> int:
        """The pattern nearest to a non-negative ratio, ties to even."""
        if numerator == 0:
            return self._pack(negative and self.special != "minus-zero", 0)
        exponent = numerator.bit_length() - denominator.bit_length()
        if numerator << max(-exponent, 0) < denominator << max(exponent, 0):
            exponent -= 1
        exponent = max(exponent, 1 - self.bias if self.has_zero else -self.bias)
        shift = self.mantissa_bits - exponent
        denominator <<= max(-shift, 0)
        significand, rest = divmod(numerator << max(shift, 0), denominator)
        significand += 2 * rest > denominator or (2 * rest == denominator and significand & 1)
        magnitude = max(((exponent + self.bias - 1) << self.mantissa_bits) + significand, 0)
        if magnitude > self._largest:
            return self.infinity(negative)
        return self._pack(negative and (magnitude > 0 or self.special != "minus-zero"), magnitude)

    def from_double(self, number: float) -> int:
        negative = math.copysign(1, number) < 0
        if not math.isfinite(number):
            return self.infinity(negative) if math.isinf(number) else self.nan(negative)
        return self.encode(negative, *abs(number).as_integer_ratio())

    def from_decimal(self, number: Decimal) -> int:
        if not number.is_finite() or (number and abs(number.adjusted()) > 5000):  # beyond every format
            return self.from_double(float(number))
        return self.encode(number.is_signed(), *number.copy_abs().as_integer_ratio())

    def magnitude(self, pattern: int) -> Fraction | Literal["inf", "nan"]:
        exponent = (pattern & ~self.sign_bit) >> (self.mantissa_bits + self.explicit_one)
        mantissa = pattern & ((1 << self.mantissa_bits) - 1)
        if self.special == "minus-zero" and pattern == self.sign_bit:
            return "nan"
        if exponent << self.mantissa_bits | mantissa > self._largest:
            return "inf" if self.special == "ieee" and not mantissa else "nan"
        is_subnormal = exponent == 0 and self.has_zero
        significand, power = (mantissa, 1) if is_subnormal else (1 << self.mantissa_bits | mantissa, exponent)
        return significand * Fraction(2) ** (power - self.bias - self.mantissa_bits)

    def to_double(self, pattern: int) -> float:
        number = self.magnitude(pattern)
        size = math.inf if isinstance(number, Fraction) and number > sys.float_info.max else float(number)
        return -size if pattern & self.sign_bit else size

    def show(self, pattern: int) -> str:
        """A short decimal that reads back as `pattern`; a NaN comes with its bits."""
        sign = "-" if pattern & self.sign_bit else ""
        number = self.magnitude(pattern)
        if isinstance(number, str):
            return f"{sign}inf" if number == "inf" else f"nan(0x{pattern:X})"
        ratio = Decimal(number.numerator), Decimal(number.denominator)

        def fits(digits: int) -> bool:
            return self.encode(bool(sign), *Context(prec=digits).divide(*ratio).as_integer_ratio()) == pattern

        # Narrow formats get six digits where those are exact: -2.25 says more than the -2.2 that also fits.
        context = Context(prec=bisect_left(range(40), True, lo=6, hi=39, key=fits))
        decimal = context.divide(*ratio).normalize(context)
        text = f"{decimal:f}" if -5 < decimal.adjusted() < 16 else f"{decimal:e}"
        return sign + (f"{text}.0" if text.isdigit() else text)


FLOATS = {
    "f4E2M1FN": FloatFormat(2, 1, 1, "none"),
    "f6E2M3FN": FloatFormat(2, 3, 1, "none"),
    "f6E3M2FN": FloatFormat(3, 2, 3, "none"),
    "f8E3M4": FloatFormat(3, 4, 3),
    "f8E4M3": FloatFormat(4, 3, 7),
    "f8E4M3FN": FloatFormat(4, 3, 7, "all-ones"),
    "f8E4M3FNUZ": FloatFormat(4, 3, 8, "minus-zero"),
    "f8E4M3B11FNUZ": FloatFormat(4, 3, 11, "minus-zero"),
    "f8E5M2": FloatFormat(5, 2, 15),
    "f8E5M2FNUZ": FloatFormat(5, 2, 16, "minus-zero"),
    "f8E5M3FNU": FloatFormat(5, 3, 15, "all-ones", signed=False),
    "f8E8M0FNU": FloatFormat(8, 0, 127, "all-ones", signed=False, has_zero=False),
    "f16": FloatFormat(5, 10, 15),
    "bf16": FloatFormat(8, 7, 127),
    "tf32": FloatFormat(8, 10, 127),
    "f32": FloatFormat(8, 23, 127),
    "f64": FloatFormat(11, 52, 1023),
    "f80": FloatFormat(15, 63, 16383, explicit_one=True),
    "f128": FloatFormat(15, 112, 16383),
}
