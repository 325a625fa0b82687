"""LLVM writes a float as a double, and only one that the float holds exactly."""

import pytest
from endiff.decode.llvm_numbers import numbers
from endiff.errors import DecodeError
from endiff.values.elements import element


def test_a_double_that_no_float_holds_is_not_rounded():
    f32 = element("f32")
    assert numbers([b"0x379807E000000000", b"1.0e-01"], f32, printed=True).hex() == "3fc00000cdcccc3d"
    with pytest.raises(DecodeError, match="0x379807E000000001"):
        numbers([b"0x379807E000000001", b"1.0e-01"], f32, printed=True)
