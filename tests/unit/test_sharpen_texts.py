"""The texts of variants, read back with endiff's own decoder. No tool runs."""

import re

import pytest
from endiff.baseline.earlier_cells import EarlierCells, Slot
from endiff.decode import mlir
from endiff.decode.mlir_attributes import Reading
from endiff.judge.result import Cell, Verdict
from endiff.sharpen.constants import Encoding, MadeUp
from endiff.sharpen.edits import apply_edits
from endiff.sharpen.fitting import MOST_TRIES, accepted_edits
from endiff.sharpen.recipes import RECIPES, edits_of
from endiff.sharpen.sites import parts_of
from endiff.values.elements import element

ZEROS = b"""// a comment with dense<1> : tensor<2xi32>
func.func @f() -> tensor<2x2xi32> {
  %0 = arith.constant dense<[[0, 0],
                             [0, 0]]> : tensor<2x2xi32>
  %1 = arith.constant 0.0 : f32
  %2 = arith.constant 0 : index
  return %0 : tensor<2x2xi32>
}
memref.global @g : memref<3xf16> = dense<0.0>
"""


def edits(text, recipe, split=False):
    return list(edits_of(RECIPES[recipe], text, parts_of(text, split, verifies=True)))


def variant(text, recipe, split=False):
    return apply_edits(text, edits(text, recipe, split))


def constants(text, split=False):
    document = mlir.decode(text, Reading(split=split))
    assert document.problems == []
    assert [name for chunk in document.chunks for name in chunk.loose_blobs] == []
    return {each.label: each for each in document.constants}


@pytest.mark.parametrize("type", ["i16", "ui32", "i48", "i128", "index", "f16", "bf16", "f32", "f64", "complex<f32>"])
def test_the_bytes_of_each_element_all_differ(type):
    kind = element(type)
    for pattern in MadeUp("seed", kind, (300,), Encoding.DECIMAL).patterns:
        assert len(set(pattern.to_bytes(kind.part_size, "little"))) == kind.part_size


def test_every_encoding_has_the_same_values_on_the_same_lines():
    found = [constants(variant(ZEROS, recipe)) for recipe in ("decimal", "hex", "resource")]
    for label, line in (("@f#1", 3), ("@g", 9)):
        assert len({each[label].value for each in found}) == 1
        assert found[0][label].value.shows_swap()
        assert [each[label].line for each in found] == [line] * 3
    assert found[2]["@g"].blob


def test_nothing_but_constants_changes():
    def rest(text):
        return b"".join(mlir.decode(text, Reading()).chunks[0].rest.split())

    for recipe in ("decimal", "hex", "splat", "scalar"):
        assert variant(ZEROS, recipe) != ZEROS
        assert rest(variant(ZEROS, recipe)) == rest(ZEROS)


def test_a_scalar_gets_a_value_and_an_index_keeps_its_own():
    found = constants(variant(ZEROS, "scalar"))
    assert [found[f"@f#{number}"].value.shows_swap() for number in (1, 2, 3)] == [False, True, False]


def test_values_stay_when_the_test_is_edited_elsewhere():
    other = b"memref.global @h : memref<3xf16> = dense<1.0>\n" + ZEROS.replace(b"dense<0.0>", b"dense<2.0>")
    before, after = constants(variant(ZEROS, "decimal")), constants(variant(other, "decimal"))
    assert after["@g"].value == before["@g"].value != after["@h"].value


@pytest.mark.parametrize("kept", ["a", "b", "c"])
def test_a_replaced_blob_goes_and_the_others_stay(kept):
    uses = ", ".join(f"c.{name} = dense_resource<{name}> : tensor<2xi{8 if name == kept else 16}>" for name in "abc")
    blobs = ",\n".join(f'{name}: "0x04000000{"0000" if name == kept else "00000000"}"' for name in "abc")
    text = f"module attributes {{{uses}}} {{}}\n{{-# dialect_resources: {{builtin: {{\n{blobs}\n}}}} #-}}\n".encode()
    changed = variant(text, "hex")
    assert [each.blob for each in constants(changed).values() if each.blob] == [kept]
    assert not re.search(rb"[{,]\s*,|,\s*}", changed)
    assert changed.count(b"\n") == text.count(b"\n")


def test_sparse_values_change_and_their_indices_stay():
    text = b"module attributes {c.v = sparse<[[0, 1], [2, 0]], [0, 0]> : tensor<3x2xi32>} {}"
    for recipe in ("decimal", "hex"):
        before, after = constants(text)["c.v"], constants(variant(text, recipe))["c.v"]
        assert after.indices == before.indices
        assert after.value.shows_swap()


def test_only_arrays_that_show_nothing_get_values():
    text = b'"t.op"() {a = array<i32: 0, 0>, b = array<i32: 1>, operandSegmentSizes = array<i32: 0, 0>} : () -> ()'
    assert re.findall(rb"array<i32: [01](?:, 0)?>", variant(text, "array")) == [b"array<i32: 1>", b"array<i32: 0, 0>"]


def test_growth_reaches_every_spelling_of_the_shape_and_no_other_function():
    text = b"""module {
memref.global @g : memref<4xi32> = dense<0>
func.func @user() { %0 = memref.get_global @g : memref<4xi32>
  return }
func.func private @other(memref<4xi32>, tensor<4x4xi32>)
llvm.mlir.global @l(dense<0> : tensor<2x3xi16>) : !llvm.array<2 x array<3 x i16>>
"krnl.global"() {name = "k", shape = [2, 2], value = dense<0.0> : tensor<2x2xf32>} : () -> memref<2x2xf32>
}"""
    grown = variant(text, "grown")
    assert {label: each.value.count for label, each in constants(grown).items() if not each.role} == {
        "@g": 1028,
        "@l": 1026,
        "@k": 1028,
    }
    for spelling in (b"@g : memref<1028xi32>\n", b"(memref<4xi32>, t", b"array<342 x array<3 x", b"shape = [514, 2]"):
        assert spelling in grown


SPLIT = b"// -----\n".join(
    b"module attributes {c.a = dense<0> : tensor<2xi32>, c.%s = dense<0> : tensor<%dxi32>} {}\n%s" % each
    for each in ((b"x", 3, b""), (b"y", 4, b"// expected-error {{no}}\n"), (b"z", 5, b""))
)


def test_a_part_that_expects_an_error_is_left_out_and_each_other_has_its_own_blobs():
    found = constants(variant(SPLIT, "resource", split=True), split=True)
    assert {label: (each.line, each.value.count) for label, each in found.items()} == {
        "c.x": (1, 3),
        "c.a": (6, 2),
        "c.z": (6, 5),
    }


def fitted(text, *steps, split=False):
    """Each step says whether it takes a text. Gives the variant, and how often the last step ran."""
    search, tries = accepted_edits(text, edits(text, "decimal", split)), 0
    try:
        tried = next(search)
        while True:
            refusing = next((at for at, takes in enumerate(steps[: tried.steps], 1) if not takes(tried.text)), 0)
            tries += (refusing or tried.steps or len(steps)) == len(steps)
            tried = search.send(refusing)
    except StopIteration as end:
        return apply_edits(text, end.value), tries


def test_a_refusal_costs_only_the_constant_that_is_refused():
    text, _ = fitted(SPLIT, lambda tried: b"c.x = dense<[" not in tried, split=True)
    assert re.findall(rb"c\.(\w) = dense<\[", text) == [b"a", b"a", b"z"]


def test_a_part_that_is_refused_as_it_stands_costs_only_that_part():
    text, tries = fitted(SPLIT, lambda tried: b"c.x" not in tried, split=True)
    assert (list(constants(text, split=True)), tries) == (["c.a", "c.z"], 5)


def test_a_search_spares_the_steps_after_the_one_that_refuses():
    text = b"".join(b"memref.global @g%d : memref<2xi32> = dense<0>\n" % number for number in range(16))
    keeps = [lambda tried, name=name: name + b" : memref<2xi32> = dense<0>" in tried for name in (b"@g3", b"@g12")]
    found, last_steps = fitted(text, *keeps, lambda tried: True)
    assert (re.findall(rb"(@g\d+) .* dense<0>", found), last_steps) == ([b"@g3", b"@g12"], 1)


@pytest.mark.parametrize(
    ("comment", "verifies", "sites"),
    [(b"expected-error @+1 {{no}}", True, 0), (b"expected-error {{no}}", False, 1), (b"no expected-error", True, 1)],
)
def test_only_a_real_expectation_leaves_a_part_out(comment, verifies, sites):
    [part] = parts_of(b"// %s\nmemref.global @g : memref<2xi32> = dense<0>" % comment, False, verifies)
    assert len(part.sites) == sites


def test_the_search_is_bounded():
    text = b"".join(b"memref.global @g%d : memref<2xi32> = dense<0>\n" % number for number in range(500))
    assert fitted(text, lambda tried: tried == text) == (b"", MOST_TRIES + 2)


def test_after_an_edited_run_line_each_variant_continues_its_own():
    endings = ["", "-sharp-decimal", "-sharp-grown", "-sharp-grown-resource"]
    old = [f"cse-aaaaaa{ending}" for ending in reversed(endings)]
    new = [f"cse-bbbbbb{ending}" for ending in endings]
    before = [Cell(f"a::{name}[s390x]", "a", ("s390x",), None, Verdict.PASS, pipeline=name) for name in old]
    now = [Slot(f"a::{name}[s390x]", name, ("s390x",), None, "mlir-opt", "") for name in new]
    assert [EarlierCells(before, now).earlier[slot.id].pipeline for slot in now] == old[::-1]
