"""The decoders on spelled-out text, and against an independent float library."""

import ml_dtypes
import numpy as np
import pytest
from endiff import limits
from endiff.decode.formats import decode
from endiff.decode.mlir_attributes import Reading
from endiff.judge.compare import kind_of_fault
from endiff.values.elements import element
from endiff.values.floats import FLOATS


def module(attributes):
    return "module attributes {\n" + ",\n".join(f"{name} = {text}" for name, text in attributes.items()) + "\n} {}\n"


def chunk_of(text, format="mlir", **reading):
    return decode(text.encode(), format, Reading(**reading)).chunks[0]


@pytest.mark.parametrize("name", [name for name, format in FLOATS.items() if format.bits <= 16 and name != "f8E5M3FNU"])
def test_every_pattern_of_a_narrow_float_is_the_number_that_ml_dtypes_says(name):
    special = {"f16": np.float16, "bf16": ml_dtypes.bfloat16}
    format, dtype = FLOATS[name], special.get(name) or getattr(ml_dtypes, f"float{name[1]}_{name[2:].lower()}")
    patterns = np.arange(0, 1 << format.bits, 1 if format.bits <= 8 else 7, dtype=f"u{(format.bits + 7) // 8}")
    with np.errstate(invalid="ignore"):
        theirs = patterns.view(dtype).astype(np.float64)
    np.testing.assert_array_equal([format.to_double(int(pattern)) for pattern in patterns], theirs)
    finite = np.isfinite(theirs)
    assert [format.from_double(number) for number in theirs[finite]] == list(patterns[finite])


@pytest.mark.parametrize(
    ("text", "bits"),
    [
        ('dense<"0x0100FEFF"> : tensor<2xi16>', [[1, 0xFFFE]]),
        ('dense<"0x0201"> : tensor<3xi16>', [[258] * 3]),
        ('dense<"0x0DFF"> : tensor<9xi1>', [[1, 0, 1, 1, 0, 0, 0, 0, 1]]),
        ("dense<[0x7FC00001, -0.000000e+00]> : tensor<2xf32>", [[0x7FC00001, 0x80000000]]),
        ("dense<(1.0,0x7FC00001)> : tensor<complex<f32>>", [[0x3F800000, 0x7FC00001]]),
        ('sparse<[[0, 1], [1, 0]], "0x05000600"> : tensor<2x2xi16>', [[5, 6]]),
        ("sparse<1, 5.0> : tensor<2xf16>", [[0x4500]]),
        ("sparse<> : tensor<2xi32>", [[]]),
        ("array<i64>", [[]]),
        ("dense<tensor<2xi32> : [7 : i32, 70000 : i32]>", [[7, 70000]]),
        ("dense<tensor<2x1xf16> : -1.5e+00 : f16>", [[0xBE00] * 2]),
        ("dense<vector<2xi1> : [true, false]>", [[1, 0]]),
        ("dense<tensor<1xcomplex<i16>> : [[1 : i16, 2 : i16]]>", [[1, 2]]),
        ("dense<tensor<2x!test.dense_element> : [1 : i32, 258 : i32]>", [[1, 258]]),
        ("dense<tensor<2x!tosa.block_scaled<A:f8E8M0FNU:f8E5M2, {1.0}>> : 1.0 : f8E5M2>", [[0x3C] * 2]),
        ("dense<tensor<2x!foo.s> : [#foo.a<1>, #foo.a<2>]>", []),
        ("dense<> : tensor<0xi32>", [[]]),
        ("[1, 2.5, 3 : i32]", [[1], [0x4004000000000000], [3]]),
        ('dense<"0x0102"> : tensor<2x!foo.s>', []),
        ('#foo.dense<"0x0100">', []),
        ('"dense<[1, 2]> : tensor<2xi32>" // dense<3> : tensor<1xi32>', []),
    ],
)
def test_forms_of_mlir_text(text, bits):
    document = decode(module({"c.v": text}).encode(), "mlir", Reading())
    assert document.problems == []
    assert [each.value.element.patterns(each.value.expand()) for each in document.constants] == bits


@pytest.mark.parametrize("digits", ["00FE01800006", "00FE010080000600"])
def test_tf32_has_four_bytes_in_mlir_19_and_three_later(digits):
    [constant] = decode(module({"c.v": f'dense<"0x{digits}"> : tensor<2xtf32>'}).encode(), "mlir", Reading()).constants
    assert constant.value.element.patterns(constant.value.data) == [0x1FE00, 0x60080]


def test_mlir_23_gives_a_bool_a_byte():
    [constant] = decode(
        module({"c.v": 'dense<"0x010001"> : tensor<3xi1>'}).encode(), "mlir", Reading(mlir=23)
    ).constants
    assert constant.value.data == b"\1\0\1"


@pytest.mark.parametrize(
    ("text", "bits"),
    [
        ('@g = constant [3 x i8] c"a\\00\\FF"', [[97, 0, 255]]),
        ("@g = global [2 x [2 x i16]] [[2 x i16] zeroinitializer, [2 x i16] [i16 1, i16 -2]]", [[0, 0, 1, 0xFFFE]]),
        ("@g = constant { i32, double } { i32 7, double 1.500000e+00 }", [[7], [0x3FF8000000000000]]),
        ("@g = constant <2 x i32> splat (i32 258)", [[258, 258]]),
        (
            "@g = constant [3 x float] [float f0x3FC00000, float +inf, float +qnan]",
            [[0x3FC00000, 0x7F800000, 0x7FC00000]],
        ),
        ("@g = constant [2 x b32] [b32 1, b32 -2]", [[1, 0xFFFFFFFE]]),
        ("@g = constant ppc_fp128 1.500000e+00", [[0x3FF8000000000000, 0]]),
        ("@g = constant ppc_fp128 -1.0e-01", [[0xBFB999999999999A, 0x3C5999999999999A]]),
        ("@g = constant ppc_fp128 0xM3FF80000000000000000000000000001", [[0x3FF8000000000000, 1]]),
        ("@g = constant ppc_fp128 f0x00000000000000013FF8000000000000", [[0x3FF8000000000000, 1]]),
        (
            f"@g = constant [18 x float] [{', '.join(['float f0x7F800001', 'float 1.5', 'float -inf'] * 6)}]",
            [[0x7F800001, 0x3FC00000, 0xFF800000] * 6],
        ),
        ("define i32 @f(i32 %0) {\n  %2 = add i32 %0, 70000\n  ret i32 %2\n}", [[70000]]),
    ],
)
def test_forms_of_llvm_ir(text, bits):
    document = decode(text.encode() + b"\n", "llvm", Reading())
    assert document.problems == []
    assert [each.value.element.patterns(each.value.expand()) for each in document.constants] == bits


@pytest.mark.parametrize(
    "text",
    [
        "dense<[1, 2]> : tensor<3xi32>",
        'dense<"0x010203"> : tensor<2xi16>',
        "dense<1.0> : tensor<2xf9E9M9>",
        "dense<300> : tensor<1xi8>",
    ],
)
def test_a_constant_that_cannot_be_read_is_a_problem(text):
    assert decode(module({"c.v": text}).encode(), "mlir", Reading()).problems


@pytest.mark.parametrize(
    ("name", "expected", "actual", "kind"),
    [
        ("i32", "01020304", "00000000", "zeroed"),
        ("i32", "01020304", "04030201", "byte-swap"),
        ("i64", "0102030405060708", "0506070801020304", "word-swap"),
        ("i32", "01020300", "00010203", "shifted"),
        ("i32", "01020304", "02010403", "byte-shuffle"),
        ("i32", "01020304", "01020305", "other"),
        ("complex<i16>", "01020304", "02010403", "byte-swap"),
    ],
)
def test_kinds_of_finding(name, expected, actual, kind):
    assert kind_of_fault(element(name), bytes.fromhex(expected), bytes.fromhex(actual)) == kind


@pytest.mark.parametrize("members", [19, 21])
def test_a_long_llvm_array_of_the_wrong_length_is_a_problem(members):
    text = f"@g = constant [20 x float] [{', '.join(['float 1.5'] * members)}]\n"
    assert f"found {members} elements" in decode(text.encode(), "llvm", Reading(printed=True)).problems[0]


def test_an_unsigned_float_with_a_zero():
    """ml_dtypes lacks f8E5M3FNU. These are the smallest and largest of each class in LLVM's definition of it."""
    format = FLOATS["f8E5M3FNU"]
    numbers = {0: 0.0, 1: 2**-17, 7: 7 * 2**-17, 8: 2**-14, 0x78: 1.0, 0xFE: 114688.0}
    assert {pattern: format.to_double(pattern) for pattern in numbers} == numbers
    assert [format.from_double(number) for number in numbers.values()] == list(numbers)
    assert format.magnitude(0xFF) == "nan"


def with_blob(type, digits):
    return (
        module({"c.v": f"dense_resource<b> : {type}"})
        + f'{{-# dialect_resources: {{builtin: {{b: "0x04000000{digits}"}}}} #-}}'
    )


@pytest.mark.parametrize(
    ("order", "digits"), [("little", "00FE01800006"), ("big", "01FE00060080"), ("little", "00FE010080000600")]
)
def test_a_blob_of_tf32(order, digits):
    [constant] = chunk_of(with_blob("tensor<2xtf32>", digits), blob_order=order).constants
    assert constant.value.element.patterns(constant.value.data) == [0x1FE00, 0x60080]


@pytest.mark.parametrize(("digits", "loose"), [("0100000002000000", ()), ("010000000200", ("b",))])
def test_a_blob_that_does_not_fit_its_type_is_loose(digits, loose):
    assert chunk_of(with_blob("tensor<2xi32>", digits)).loose_blobs == loose


@pytest.mark.parametrize(
    ("location", "notes"),
    [
        ('fused<dense<"0x030201"> : tensor<1xi24>>["a"]', 1),
        ('callsite("f" at fused<{n = 70000 : i32}>["a"])', 1),
        ('fused<array<i32: 1, 2>>["a"]', 1),
        ('fused<"dense<1> : tensor<i32>">["a.mlir":3:4]', 0),
        ('"a.mlir":3:4', 0),
    ],
)
def test_a_constant_in_a_location_is_unjudged(location, notes):
    chunk = chunk_of(f"module {{}} loc({location})")
    assert (len(chunk.unjudged), chunk.constants, chunk.problems) == (notes, (), ())


@pytest.mark.parametrize(
    ("format", "make"),
    [
        ("mlir", lambda count: module({"c.v": f"[{', '.join(['300 : i32'] * count)}]"})),
        ("mlir", lambda count: module({"c.v": f"[{', '.join(['300'] * count)}]"})),
        ("mlir", lambda count: "%0 = arith.constant dense<[1, 2]> : tensor<2xi32> // 1 : i32\n" * count),
        ("llvm", lambda count: "@g = constant i32 7\n" * count),
        ("llvm", lambda count: "define void @f() {\n" + "  store i32 7, ptr @g\n" * count + "}\n"),
    ],
)
def test_the_limit_on_constants(monkeypatch, format, make):
    monkeypatch.setattr(limits, "CONSTANTS", 50)
    within, past = chunk_of(make(50), format), chunk_of(make(51), format)
    assert (len(within.constants), within.problems) == (50, ())
    assert past.constants == ()
    assert "more constants than the limit of 50" in past.problems[0]


def test_typed_elements_count_as_one_constant(monkeypatch):
    monkeypatch.setattr(limits, "CONSTANTS", 5)
    chunk = chunk_of(module({"c.v": f"dense<tensor<9xi32> : [{', '.join(['1 : i32'] * 9)}]>"}))
    assert (len(chunk.constants), chunk.problems) == (1, ())


@pytest.mark.parametrize(
    "text",
    [
        with_blob("tensor<2xi32>", "0100000NN0"),
        "#a = dense<[1, NN]> : tensor<2xi32>\n" + module({"c.v": "#foo.bar<#a>"}),
        '#a = [NN : i32]\n#b = [#a]\nmodule {} loc(fused<#b>["a"])',
    ],
)
def test_data_that_is_in_no_constant_shows_in_the_rest(text):
    one, other = (chunk_of(text.replace("NN", digits)) for digits in ("12", "13"))
    assert not any(constant.value for constant in one.constants)
    assert one.rest != other.rest


@pytest.mark.parametrize(("at", "word"), [(1, 0x10100), (3, 9), (12, 0x00FF0102), (12, 0xFFFF0102)])
def test_every_word_of_spirv_counts(at, word):
    words = [0x07230203, 0x10000, 22 << 16, 3, 0, 4 << 16 | 21, 1, 16, 0, 4 << 16 | 43, 1, 2, 0x0102]
    changed = [*words[:at], word, *words[at + 1 :]]
    one, other = (decode(np.array(each, "<u4").tobytes(), "spirv", Reading()).chunks[0] for each in (words, changed))
    assert one.constants[0].value == other.constants[0].value
    assert one.rest != other.rest


def spirv_with(number, order):
    words = [0x07230203, 0x10000, 22 << 16, 3, 0, 4 << 16 | 21, 1, 32, 0, 4 << 16 | 43, 1, 2, number]
    return np.array(words, f"{order}u4").tobytes()


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("separator", [b"\n", b"// -----\n"])
@pytest.mark.parametrize("parts", [[7, 70000], [None, 7, None, None, 0x0A0A0A0A, None], [0x07230203, 0x0A414243]])
def test_each_part_of_a_split_input_is_a_module_of_spirv(order, separator, parts):
    joined = separator.join(spirv_with(part, order) if part else b"" for part in parts)
    document = decode(joined, "spirv", Reading())
    assert not document.problems
    numbers = [[int.from_bytes(each.value.data, "little") for each in chunk.constants] for chunk in document.chunks]
    assert numbers == [[part] if part else [] for part in parts]


@pytest.mark.parametrize("tail", [b"\0", b"text", b"\n\x03\x02\x23\x07", b"\n" + spirv_with(7, "<")[:-4]])
def test_what_follows_a_module_of_spirv_is_never_dropped(tail):
    assert decode(spirv_with(7, "<") + tail, "spirv", Reading()).problems
