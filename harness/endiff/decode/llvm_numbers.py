"""Numbers as LLVM IR writes them, to bit patterns."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

import numpy as np

from endiff.errors import DecodeError
from endiff.values.elements import Element
from endiff.values.literals import encode, pattern
from endiff.values.value import Value

_DECIMAL = re.compile(rb"[-+]?\d{1,999}\.\d{0,999}(?:[eE][-+]?\d{1,4})?")
_NAN = re.compile(rb"([-+])([qs]?)nan(?:\((0x[0-9a-fA-F]+)\))?")


def numbers(tokens: Sequence[bytes], kind: Element, printed: bool) -> bytes:
    """What `scalar` gives for each token, but in bulk for the spellings that fill large constants."""
    with suppress(ValueError, OverflowError, DecodeError):
        if kind.name in ("f32", "f64"):
            return _floats(tokens, kind)
        if kind.format is None:
            return encode(tokens, kind, printed)
    return b"".join(scalar(token, kind, printed).data for token in tokens)


def _floats(tokens: Sequence[bytes], kind: Element) -> bytes:
    """LLVM 23 prints most floats as their own bits, after `f0x`."""
    as_bits = np.array([token[:3] == b"f0x" for token in tokens], bool)
    if not as_bits.any():
        return _doubles(tokens, kind)
    bits = np.empty(len(tokens), f"<u{kind.size}")
    bits[as_bits] = np.array([int(token[3:], 16) for token in tokens if token[:3] == b"f0x"], bits.dtype)
    bits[~as_bits] = np.frombuffer(_doubles([token for token in tokens if token[:3] != b"f0x"], kind), bits.dtype)
    return bits.tobytes()


def _doubles(tokens: Sequence[bytes], kind: Element) -> bytes:
    in_hex = np.array([token[:2] == b"0x" for token in tokens], bool)
    doubles = np.empty(len(tokens), np.float64)
    doubles[~in_hex] = [float(token) for token in tokens if token[:2] != b"0x"]
    doubles.view(np.uint64)[in_hex] = np.array([int(token, 16) for token in tokens if token[:2] == b"0x"], np.uint64)
    with np.errstate(over="ignore", invalid="ignore"):
        bits = doubles.astype(f"<f{kind.size}").view(f"<u{kind.size}")
        is_rounded = in_hex & (bits.view(f"<f{kind.size}") != doubles) & ~np.isnan(doubles)
    if is_rounded.any():
        raise ValueError("`scalar` says which")
    for at in np.flatnonzero(np.isnan(doubles)).tolist():  # the processor would make a signalling one quiet
        bits[at] = _bits(tokens[at], kind)
    return bits.tobytes()


def scalar(token: bytes, kind: Element, printed: bool) -> Value:
    try:
        if kind.parts == 2:
            return Value(kind, 1, _pair_of_doubles(token, kind.part).to_bytes(kind.size, "little"))
        bits = _bits(token, kind) if printed or kind.format else _typed_integer(token, kind)
        return Value(kind, 1, bits.to_bytes(kind.size, "little"))
    except (ValueError, OverflowError):
        raise DecodeError(f"{token[:40].decode()!r} is not a literal of type {kind.name}") from None


def _pair_of_doubles(token: bytes, double: Element) -> int:
    """A `ppc_fp128` is the nearest double, in the low 64 bits, and then what that one leaves over."""
    assert double.format
    nearest = _bits(token, double)
    size = double.format.magnitude(nearest) if _DECIMAL.fullmatch(token) else None
    if not isinstance(size, Fraction) or not size:
        return nearest
    rest = Fraction(token.decode()) - (-size if token.startswith(b"-") else size)
    return double.format.encode(rest < 0, *abs(rest).as_integer_ratio()) << 64 | nearest


def _typed_integer(token: bytes, kind: Element) -> int:
    """LLVM's parser cuts a literal down to its type. `s0x` takes its highest set bit for the sign."""
    if token.lstrip(b"-").isdigit():
        number = int(token)
    elif token.startswith((b"u0x", b"s0x")):
        number = int(token[3:], 16)
        number -= 1 << number.bit_length() if number and token.startswith(b"s") else 0
    else:
        return _bits(token, kind)
    return number & ((1 << kind.bits) - 1)


def _bits(token: bytes, kind: Element) -> int:
    if token[:3] in (b"0xL", b"0xM"):  # the low 64 bits come first
        return int(token[19:] + token[3:19], 16)
    if token[:3] in (b"0xH", b"0xR", b"0xK", b"f0x", b"u0x", b"s0x"):
        return int(token[3:], 16)
    if kind.format is None:
        return pattern(token, kind, exact=True)
    if nan := _NAN.fullmatch(token):
        return kind.format.nan(nan[1] == b"-", int(nan[3] or b"0", 16), quiet=nan[2] != b"s")
    if b"p" in token.lower():
        return kind.format.from_double(float.fromhex(token.decode()))
    if not token.startswith(b"0x"):
        return pattern(token, kind, exact=True)
    # Plain hex is a double, whatever the type. A NaN keeps the top of its payload.
    double = int(token, 16)
    negative, exponent, mantissa = bool(double >> 63), double >> 52 & 0x7FF, double & ((1 << 52) - 1)
    if exponent == 0x7FF:
        return kind.format.nan(negative, mantissa << kind.format.mantissa_bits >> 52, quiet=False)
    power = max(exponent, 1) - 1075
    significand = 1 << 52 | mantissa if exponent else mantissa
    size = Fraction(significand << max(power, 0), 1 << max(-power, 0))
    bits = kind.format.encode(negative, *size.as_integer_ratio())
    if kind.format.magnitude(bits) != size:
        raise ValueError("LLVM neither writes nor reads a double that the type cannot hold")
    return bits
