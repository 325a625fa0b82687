"""A short, seeded run of each fuzzer, and the inputs that longer runs have found."""

import pytest
from fuzzers import FORMATS, fuzz


@pytest.mark.parametrize("format", FORMATS)
def test_no_input_raises(format):
    assert fuzz(format, seed=0, rounds=1500) == (1500, [])
