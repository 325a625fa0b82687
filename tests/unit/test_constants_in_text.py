"""A difference in a text that endiff cannot decode is traced to the constant whose bytes it shows."""

import numpy as np
import pytest
from endiff.decode import mlir
from endiff.decode.mlir_attributes import Reading
from endiff.judge.constants_in_text import name_constant
from endiff.judge.text import text_finding

SOURCE = b"""memref.global @bias : memref<3xf32> = dense<[2.5, 3.25, 4.1]>
memref.global @weights : memref<4xf32> = dense<[0.0, 1.7, 9.3, 2.2]>
memref.global @vast : memref<4000000000xi32> = dense<1>
memref.global @wide : memref<2xi4096> = dense<[1, -2]>
"""
WEIGHTS = np.array([0.0, 1.7, 9.3, 2.2], "<f4")


def named(expected, actual):
    lines = [f"{'// ' * 200}\nfloat v1[] = {{{text}}};".split("\n") for text in (expected, actual)]
    return name_constant(text_finding("rest", *lines, ()), *lines, mlir.decode(SOURCE, Reading()).constants)


@pytest.mark.parametrize("form", ["{:02X}", "\\x{:02x}", "\\{:02X}", "\\{:o}", "{:#x}, ", "{}, ", "0x{:02x},\n"])
def test_raw_bytes_in_each_hosts_order(form):
    finding = named(*("".join(map(form.format, WEIGHTS.astype(kind).tobytes())) for kind in ("<f4", ">f4")))
    assert (finding.kind, finding.line) == ("byte-swap", 2)
    assert "of @weights : memref<4xf32> in" in finding.cause


def test_numbers_that_one_host_gets_wrong():
    finding = named(*(", ".join(f"{each:e}f" for each in numbers) for numbers in (WEIGHTS, WEIGHTS.byteswap())))
    assert (finding.kind, finding.line) == ("other", 2)
    assert "of @weights : memref<4xf32>." in finding.cause


def test_a_constant_that_both_texts_have_is_not_blamed():
    finding = named("2.5, 3.25, 4.1, 1", "2.5, 3.25, 4.1, 16777216")
    assert (finding.cause, finding.line) == ("", None)
