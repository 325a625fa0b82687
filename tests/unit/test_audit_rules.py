"""The audit's search and rules, on bytes made here. No file is opened."""

from fractions import Fraction

import numpy as np
import pytest
from endiff.audit.cells import SearchedArtefact, report_of
from endiff.audit.layout import FileRange, Layout
from endiff.audit.model import Model
from endiff.audit.survey import survey
from endiff.audit.tensors import Tensor
from endiff.judge.result import Cell, Verdict
from endiff.values.elements import element
from endiff.values.value import Value

TYPES = {"i1": "i8", "i2": "i16", "i4": "i32", "i8": "i64", "f2": "f16", "f4": "f32", "f8": "f64", "c8": "complex<f32>"}
OTHER = {"big": "little", "little": "big"}
FLOATS = np.random.default_rng(0).normal(size=(6, 5)).astype("f4")
SMALL = np.array([1, 2, 3, 4], "i8")


def stored(array, order):
    return array.astype(array.dtype.newbyteorder(">" if order == "big" else "<")).tobytes()


def report_on(artefacts, arrays, order="big", layout=None, min_found=100):
    values = {name: Value(element(TYPES[a.dtype.str[1:]]), a.size, stored(a, "little")) for name, a in arrays.items()}
    model = Model([Tensor.of(name, arrays[name].shape, value, "w") for name, value in values.items()])
    layout = layout or Layout()
    searched = [SearchedArtefact("a", layout, survey(contents, layout, model, order)) for contents in artefacts]
    return report_of(model, searched, order, Fraction(min_found), Cell("", "", (), None, Verdict.BLIND))


def audited(contents, *args, **options):
    return report_on([contents], *args, **options).cells[0]


def wrong(cell):
    return {finding.constant for finding in cell.findings}


@pytest.mark.parametrize("type_", ["f2", "f4", "f8", "c8"])
def test_a_tensor_is_found_at_any_offset_in_either_order_and_transposed(type_):
    array = FLOATS.astype(type_)
    for before in range(9):
        for form in (array, array.T):
            assert audited(b"\1" * before + stored(form, "big"), {"w": array}).verdict == "pass"
            [finding] = audited(b"\1" * before + stored(form, "little"), {"w": array}).findings
            assert (finding.offset, finding.kind) == (before, "byte-swap")
            assert ("transposed" in finding.location) == (form is not array)


def test_a_finding_gives_the_first_element_that_a_swap_changes():
    [finding] = audited(stored(np.arange(9), "little"), {"w": np.arange(9)}).findings
    assert (finding.index, finding.count, finding.expected, finding.actual) == (1, 8, "1", str(1 << 56))


@pytest.mark.parametrize("array", [FLOATS, SMALL, np.ones(8, "f4")])
def test_a_reversed_copy_is_wrong_beside_a_right_one(array):
    contents = stored(array, "big") + bytes(64) + stored(array, "little") + bytes(64)
    assert wrong(audited(contents, {"w": array})) == {"w"}


@pytest.mark.parametrize("place", [0, 5000, 39_999])
def test_one_changed_byte_leaves_a_tensor_unjudged(place):
    array = np.random.default_rng(1).normal(size=10_000).astype("f4")
    contents = bytearray(stored(array, "big"))
    contents[place] ^= 1
    assert audited(bytes(contents), {"w": array}).verdict == "blind"


def test_min_found_is_a_share_of_the_bytes_that_can_show_a_swap():
    arrays = {"here": FLOATS, "gone": FLOATS[:2] + 1, "zeros": np.zeros(999, "f4"), "bytes": np.arange(99, dtype="i1")}
    cell = audited(stored(FLOATS, "big"), arrays)
    assert (cell.verdict, [note.split()[0] for note in cell.unjudged]) == ("blind", ["gone"])
    assert audited(stored(FLOATS, "big"), arrays, min_found=75).verdict == "pass"
    assert audited(stored(FLOATS, "big"), arrays, min_found=76).verdict == "blind"
    assert audited(b"none of them" * 99, arrays, min_found=0).verdict == "blind"


def test_a_short_tensor_may_be_absent_unless_it_cannot_match_by_chance():
    arrays = {"w": FLOATS, "shape": SMALL[:2], "bias": FLOATS[0] * 3}
    right = stored(FLOATS, "big")
    cell = audited(right + stored(arrays["bias"], "big"), arrays)
    assert (cell.verdict, [note.split()[0] for note in cell.unjudged]) == ("pass", ["shape"])
    assert audited(right, arrays).verdict == "blind"
    assert wrong(audited(right + stored(arrays["bias"], "little"), arrays)) == {"bias"}


@pytest.mark.parametrize("order", OTHER)
@pytest.mark.parametrize("array", [SMALL, np.array([1, 0, 0, 0]), np.array([0, 0, 0, 1]), np.arange(100, dtype="i2")])
def test_small_integers_among_zeros_go_by_their_alignment(array, order):
    contents = bytes(64) + stored(array, order) + bytes(64)
    assert audited(contents, {"w": array}, order).verdict == "pass"
    assert audited(contents, {"w": array}, OTHER[order]).verdict == "wrong"


def test_a_symbol_outweighs_alignment():
    contents = bytes(57) + stored(SMALL, "big") + bytes(64)  # the reversed reading starts at 64
    layout = Layout(symbols=[FileRange(57, 89, "w")])
    assert audited(contents, {"w": SMALL}, layout=layout).verdict == "pass"
    assert audited(contents, {"w": SMALL}, "little", layout).verdict == "wrong"


def test_in_a_packed_file_a_tensor_starts_where_another_ends():
    arrays = {"w": FLOATS, "small": SMALL}
    start = b"\1" + stored(FLOATS, "big")
    assert audited(start + stored(SMALL, "big") + bytes(9), arrays).verdict == "pass"
    assert audited(start + bytes(8) + stored(SMALL, "big") + bytes(9), arrays).verdict == "blind"


def test_the_tables_of_an_object_file_hold_no_small_tensor():
    contents = stored(SMALL, "big") + bytes(32) + stored(SMALL, "little")
    assert audited(contents, {"w": SMALL}, layout=Layout(tables=[FileRange(64, 96)])).verdict == "pass"


def test_a_part_of_another_tensor_is_no_copy():
    arrays = {"all": np.arange(512), "part": SMALL}
    assert audited(stored(arrays["all"], "big"), arrays).verdict == "blind"
    assert wrong(audited(stored(arrays["all"], "little") + stored(SMALL, "big"), arrays)) == {"all"}


def test_other_tensors_explain_what_reads_like_a_reversed_one():
    hot = np.array([0, 1, 0, 0])
    arrays = {"hot": hot, "mask": np.frombuffer(stored(SMALL, "little"), "i1"), "small": SMALL}
    arrays |= {"flag": np.array([1], "i1"), "w": FLOATS, "mirror": FLOATS.byteswap()}
    assert audited(b"".join(stored(a, "big").ljust(128, b"\0") for a in arrays.values()), arrays).verdict == "pass"


def test_equal_tensors_share_a_copy_and_each_gets_its_finding():
    arrays = {"a": FLOATS, "b": FLOATS.copy()}
    assert audited(stored(FLOATS, "big"), arrays).verdict == "pass"
    assert wrong(audited(stored(FLOATS, "little"), arrays)) == {"a", "b"}


def test_runs_of_one_value_hold_each_of_their_tensors():
    arrays = {f"ones{count}": np.ones(count, "f2") for count in (100, 384, 768, 50_000)}
    contents = b"".join(stored(array, "big") for array in arrays.values())
    assert audited(contents, {"ones100": arrays["ones100"]}).verdict == "pass"
    assert audited(contents, {**arrays, "longer": np.ones(60_000, "f2")}, min_found=40).verdict == "pass"
    assert audited(contents, arrays, "little").verdict == "wrong"


def regrouped(data, width):
    return b"".join(data[at : at + width][::-1] for at in range(0, len(data), width))


def test_the_bytes_of_the_model_are_accounted_for():
    arrays = {"right": FLOATS, "wrong": FLOATS[:4] + 1, "gone": FLOATS[:2] + 2, "zeros": np.zeros(3, "f4")}
    report = report_on([stored(FLOATS, "big") + stored(arrays["wrong"], "little")], arrays)
    assert report.extra["weight_bytes"] == {"right": 120, "wrong": 80, "not_found": 40, "cannot_show": 12}
    assert report.notes == ("Of the model's 252 bytes: 120 right, 80 wrong, 40 not found, 12 unable to show a swap.",)


SHORT = [np.array([0.485, 0.456, 0.406], "f4"), np.array(0.0137, "f4"), np.array(0.5, "f4"), np.array(0.0137, "f2")]
SHORT += [np.array([1]), np.array([3, 224]), np.array([-1, 384]), np.array([7], "i4")]


@pytest.mark.parametrize("short", SHORT, ids=str)
@pytest.mark.parametrize("padding", [0, 8])
@pytest.mark.parametrize("order", OTHER)
def test_a_reversed_short_tensor_never_passes(short, padding, order):
    arrays = {"w": FLOATS, "short": short}
    before, after = stored(FLOATS, order) + bytes(padding), bytes(padding)
    assert audited(before + stored(short, order) + after, arrays, order).verdict == "pass"
    assert audited(before + stored(short, OTHER[order]) + after, arrays, order, min_found=1).verdict != "pass"


def test_a_short_tensor_is_wrong_where_its_bytes_or_its_symbol_prove_it():
    other = b"some other data!"
    for short, symbol, verdict in [(0, "", "wrong"), (2, "", "blind"), (5, "s", "wrong"), (4, "short", "wrong")]:
        contents = stored(FLOATS, "big") + other + stored(SHORT[short], "little") + other
        layout = Layout(symbols=[FileRange(136, 136 + SHORT[short].nbytes, symbol)] if symbol else [])
        assert audited(contents, {"w": FLOATS, "short": SHORT[short]}, layout=layout).verdict == verdict


def test_a_reversed_short_tensor_among_other_data_does_not_pass_at_any_offset():
    arrays = {"w": FLOATS, "mean": np.full(3, 0.5, "f4")}
    for length in range(1, 9):
        contents = stored(FLOATS, "big") + b"x" * length + stored(arrays["mean"], "little") + b"x"
        assert audited(contents, arrays, min_found=1).verdict == "blind"


def test_a_reversed_number_in_code_or_inside_a_tensor_is_chance():
    table = np.arange(60, 70, dtype="i4")  # 64 is a reversed f32 2.0
    arrays = {"w": FLOATS, "table": table, "two": np.array(2, "f4")}
    contents = stored(FLOATS, "big") + stored(table, "big") + b"code" + stored(arrays["two"], "little") + b"code"
    layout = Layout(sections=[FileRange(0, 160, ".rodata"), FileRange(160, 172, ".text")])
    assert audited(contents, arrays, layout=layout).verdict == "pass"


def test_a_programs_own_variables_are_no_reversed_tensors():
    pads, heads = np.array([0, 0, 0, 0, 1, 0, 0, 0]), np.array([8])
    arrays = {"w": FLOATS, "pads": pads, "heads": heads}
    constants = stored(FLOATS, "big") + stored(pads, "big")
    variables = b"pointer!" + stored(pads, "little") + b"pointer!" + stored(heads, "little") + b"pointer!"
    layout = Layout(
        sections=[FileRange(0, 184, ".rodata"), FileRange(184, 280, ".data")], symbols=[FileRange(264, 272)]
    )
    assert audited(constants + variables, arrays, layout=layout).verdict == "pass"


def test_one_reversed_copy_among_equal_short_tensors_does_not_pass():
    arrays = {"w": FLOATS, "a": np.array([2]), "b": np.array([2]), "c": np.array([5])}
    for order, verdict in (("big", "pass"), ("little", "blind")):
        contents = b"".join(stored(array, order if name == "b" else "big") for name, array in arrays.items())
        assert audited(contents, arrays).verdict == verdict


def test_a_reversed_one_after_zeros_and_padding_does_not_pass():
    arrays = {"w": FLOATS, "a": np.array([1]), "x": np.array(0.3, "f4"), "zero": np.array([0]), "b": np.array([1])}
    start = b"".join(stored(arrays[name], "big") for name in ("w", "a", "x")) + bytes(12)
    assert [audited(start + stored(arrays["b"], order), arrays).verdict for order in OTHER] == ["pass", "blind"]


def test_a_reversed_short_tensor_does_not_hide_as_another():
    arrays = {"w": FLOATS, "two": np.array(2, "f4"), "heads": np.array([64])}
    start = stored(FLOATS, "big").ljust(128, b"\0") + stored(arrays["two"], "big").ljust(16, b"\0")
    assert audited(start + stored(arrays["heads"], "big"), arrays).verdict == "pass"
    assert audited(start + bytes(8), arrays).verdict == "pass"
    assert audited(start + stored(arrays["heads"], "little"), arrays).verdict == "blind"


def test_an_artefact_with_room_for_another_copy_of_the_model_answers_for_itself():
    arrays = {"w": FLOATS, "bias": FLOATS[:2] + 1}
    weight, bias, tiled = stored(FLOATS, "big"), stored(arrays["bias"], "big"), stored(FLOATS[::-1, ::-1], "little")
    for second, status in [(b"a note", 0), (bias, 0), (tiled, 3), (tiled + bias, 3)]:
        report = report_on([weight + bias, second], arrays)
        assert (report.cells[0].verdict, report.exit_status) == ("pass", status)
    assert report_on([weight, bias + tiled], arrays).exit_status == 0


WRONG_WIDTHS = [("f4", 2), ("f4", 8), ("f8", 2), ("f8", 4), ("f2", 4), ("f2", 8), ("i1", 4), ("i8", 4), ("i4", 2)]


@pytest.mark.parametrize(("type_", "width"), WRONG_WIDTHS)
@pytest.mark.parametrize("order", OTHER)
def test_a_swap_of_the_wrong_width_is_named(type_, width, order):
    array = (FLOATS[:, :4] * 40).astype(type_)
    start = stored(FLOATS, order).ljust(128, b"\0")
    cell = audited(start + regrouped(stored(array, OTHER[order]), width), {"w": FLOATS, "x": array}, order)
    assert [(finding.constant, finding.offset) for finding in cell.findings] == [("x", 128)]
    assert f"in groups of {width}" in cell.findings[0].cause


def test_small_integers_swapped_as_halves_do_not_pass_as_shifted_ones():
    for array in (SMALL, SMALL[:2]):
        contents = stored(FLOATS, "big").ljust(128, b"\0") + regrouped(stored(array, "little"), 4) + bytes(16)
        assert audited(contents, {"w": FLOATS, "x": array}).verdict != "pass"


def test_a_complex_number_reversed_as_a_whole_is_named():
    array = FLOATS.ravel().view("c8")
    [finding] = audited(regrouped(stored(array, "little"), 8), {"w": array}).findings
    assert (finding.expected, finding.actual) == ("(0.12573022, -0.13210486)", "(-0.13210486, 0.12573022)")
    assert "as a whole" in finding.cause


QKV = {name: np.random.default_rng(seed).normal(size=(12, 16)).astype("f4") for seed, name in enumerate("qkv", 1)}
QKV["k"][[0, 5, 11]] = 0
JOINS = {
    "side by side": lambda parts: np.concatenate(parts, axis=1),
    "transposed": lambda parts: np.concatenate(parts).T,
    "head by head": lambda parts: np.stack([part.reshape(4, 3, 16) for part in parts], axis=1),
    "padded": lambda parts: np.pad(np.concatenate(parts), ((0, 0), (0, 3))),
}


@pytest.mark.parametrize("join", JOINS)
def test_joined_matrices_are_found_by_their_rows(join):
    def contents(k):
        return stored(JOINS[join]([QKV["q"], k, QKV["v"]]), "big")

    assert audited(contents(QKV["k"]), QKV).verdict == "pass"
    assert wrong(audited(contents(QKV["k"]), QKV, "little")) == set(QKV)
    assert wrong(audited(contents(QKV["k"].byteswap()), QKV)) == {"k"}
    for row in (0, 5, 7, 11):
        changed = QKV["k"].copy()
        changed[row, 3] += 1
        assert audited(contents(changed), QKV).verdict == "blind"


def test_a_reversed_joined_copy_is_wrong_beside_right_ones():
    parts = list(QKV.values())
    contents = stored(np.concatenate(parts), "big") + stored(np.concatenate(parts, axis=1), "little")
    assert wrong(audited(contents, QKV)) == set(QKV)


def test_a_swap_that_stopped_half_way_is_found_where_it_stopped():
    contents = stored(QKV["q"], "big")[:400] + stored(QKV["q"], "little")[400:]
    [finding] = audited(contents, {"q": QKV["q"]}).findings
    assert (finding.index, finding.count, finding.expected) == (100, 92, str(QKV["q"].flat[100]))


def random_model(seed):
    random = np.random.default_rng(seed)
    arrays = {"anchor": FLOATS}
    for number in range(random.integers(1, 16)):
        shape = tuple(random.integers(1, 9, random.integers(1, 3)))
        values = random.integers(random.choice([0, 0, -2]), random.choice([2, 4, 100]), shape)
        values *= random.random(shape) < random.choice([0.15, 1])
        arrays[f"t{number}"] = values.astype(random.choice(["i1", "i2", "i4", "i8", "i8", "f4"]))
    return random, arrays


def laid_out(random, arrays, order, reversed_name=None):
    contents = b""
    for name, array in arrays.items():
        contents += bytes(int(random.choice([0, 0, 8, 64])))
        contents += bytes(-len(contents) % max(array.itemsize, int(random.choice([1, 16]))))
        contents += stored(array, OTHER[order] if name == reversed_name else order)
    return contents + bytes(int(random.choice([0, 64])))


@pytest.mark.parametrize("seeds", [range(20), pytest.param(range(20, 400), marks=pytest.mark.slow)])
def test_random_right_artefacts_pass_and_one_reversed_tensor_never_does(seeds):
    for seed in seeds:
        random, arrays = random_model(seed)
        order = ("big", "little")[seed % 2]
        assert audited(laid_out(random, arrays, order), arrays, order).verdict == "pass", seed
        arrays["victim"] = np.array([5, 101, 0, 102, 7]).astype(random.choice(["i8", "f8"]))
        assert "victim" in wrong(audited(laid_out(random, arrays, order, "victim"), arrays, order)), seed
