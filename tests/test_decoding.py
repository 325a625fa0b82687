"""The decoders, against the real tools and against an independent float library."""

import math
import re
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from endiff.api import open_endiff
from endiff.decode.formats import decode
from endiff.decode.mlir_attributes import Reading
from endiff.judge.compare import compare
from endiff.options import Options
from endiff.values.elements import element
from endiff.values.floats import FLOATS
from hypothesis import given, settings
from hypothesis import strategies as st
from projects import NATIVE, Project

LATER = ("f4E2M1FN", "f6E2M3FN", "f6E3M2FN", "f8E3M4", "f8E8M0FNU")
UNRELEASED = ("f8E5M3FNU",)
INTEGERS = [f"i{bits}" for bits in (*range(2, 70), 96, 127, 128, 129, 256, 1000)] + ["index", "ui8", "ui64", "si24"]
TYPES = [*INTEGERS, *(name for name in FLOATS if name not in (*LATER, *UNRELEASED))]
TYPES += [f"complex<{part}>" for part in ("i8", "i24", "i64", "f16", "bf16", "f32", "f64", "f80", "f128")]
HEX_ABOVE = "mlir-opt --mlir-print-elementsattrs-with-hex-if-larger="


def patterns_for(kind, random, count):
    """Any bits, with the edges among them. x87 has patterns that are no number, which MLIR does not keep."""
    edges = [0, 1, (1 << kind.bits) - 1, 1 << kind.bits - 1, (1 << kind.bits - 1) - 1]
    patterns = [random.choice([*edges, *(random.getrandbits(kind.bits) for _ in range(10))]) for _ in range(count)]
    if kind.part.name == "f80":
        return [p | 1 << 63 if p >> 64 & 0x7FFF else p & ~(1 << 63) for p in patterns]
    return patterns


def as_hex(kind, patterns):
    return '"0x' + b"".join(pattern.to_bytes(kind.part_size, "little") for pattern in patterns).hex() + '"'


def module(attributes):
    return "module attributes {\n" + ",\n".join(f"{name} = {text}" for name, text in attributes.items()) + "\n} {}\n"


def agree(endiff, types, seed, tf32_bytes=4):
    random, attributes, truth = Random(seed), {}, {}
    for number, name in enumerate(types):
        kind, shape = element(name), random.choice([(1,), (5,), (2, 3), (2, 1, 2), (101,)])
        kind = replace(kind, part_size=tf32_bytes) if name == "tf32" else kind
        truth[f"c.v{number}"] = patterns = patterns_for(kind, random, int(np.prod(shape)) * kind.parts)
        attributes[f"c.v{number}"] = f"dense<{as_hex(kind, patterns)}> : tensor<{'x'.join(map(str, shape))}x{name}>"
    for above in ("-1", "0"):
        output = endiff.run(module(attributes), HEX_ABOVE + above)
        assert {name: constant.bits for name, constant in output.constants.items()} == truth


@pytest.mark.parametrize("seed", range(5))
def test_any_bits_of_every_type_come_back_from_mlir_opt(api, seed):
    agree(api, TYPES, seed)


@pytest.mark.slow
@pytest.mark.parametrize("mlir", [21, 22, 23])
def test_all_that_later_releases_print(mlir):
    with open_endiff(Options(mlir=mlir)) as later:
        agree(later, [*TYPES, *LATER * 10, *["tf32"] * 5], 0, tf32_bytes=3)
        test_literals_mean_to_endiff_what_they_mean_to_mlir_opt(later, 0)
        test_any_bits_come_back_from_llvm_ir(later, 0)
        test_long_arrays_of_any_rank_come_back_from_llvm_ir(later, (20, 3))
        text = "llvm.mlir.global constant @g(dense<258> : vector<4xi32>) : vector<4xi32>"
        output = later.run(text, "mlir-translate --mlir-to-llvmir")
    assert b"splat (" in output.data
    assert output.constants["@g"].values == [258] * 4


@pytest.mark.parametrize("seed", range(3))
def test_literals_mean_to_endiff_what_they_mean_to_mlir_opt(api, seed):
    random, attributes = Random(seed), {}

    def literal(kind):
        if kind.format:
            return f"{random.uniform(-2, 2) * 10 ** random.randint(-6, 2):.{random.randint(1, 17)}e}"
        return str(kind.number(random.getrandbits(kind.bits)))

    for number, name in enumerate(["i1", *(name for name in TYPES if "complex" not in name)]):
        kind = element(name)
        few, many = (", ".join(literal(kind) for _ in range(count)) for count in (3, 120))
        attributes |= {
            f"c.few{number}": f"dense<[{few}]> : tensor<3x{name}>",
            f"c.many{number}": f"dense<[{many}]> : tensor<120x{name}>",
            f"c.splat{number}": f"dense<{literal(kind)}> : vector<2x2x{name}>",
            f"c.sparse{number}": f"sparse<[[0, 1], [1, 0], [2, 2]], [{few}]> : tensor<3x3x{name}>",
            f"c.scalar{number}": f"{literal(kind)} : {name}",
        }
        if name in ("i8", "i16", "i32", "i64", "f32", "f64"):
            attributes[f"c.array{number}"] = f"array<{name}: {few}>"
    source = decode(module(attributes).encode(), "mlir", Reading())
    ours = {each.label: each.value.element.patterns(each.value.expand()) for each in source.constants}
    assert set(ours) == set(attributes)
    for above in ("-1", "0"):
        assert {
            name: each.bits for name, each in api.run(module(attributes), HEX_ABOVE + above).constants.items()
        } == ours


@pytest.mark.parametrize("seed", range(3))
def test_any_bits_come_back_from_llvm_ir(api, seed):
    random, lines, truth = Random(seed), [], {}
    for number, name in enumerate(
        ("i8", "i16", "i24", "i32", "i64", "i128", "f16", "bf16", "f32", "f64", "f80", "f128")
    ):
        kind = element(name)
        for form, container, type in (
            ("a", "tensor<2x3x", "!llvm.array<2 x !llvm.array<3 x {}>>"),
            ("v", "vector<6x", "vector<6x{}>"),
        ):
            truth[f"@{form}{number}"] = patterns = patterns_for(kind, random, 6)
            value = f"dense<{as_hex(kind, patterns)}> : {container}{name}>"
            lines.append(f"llvm.mlir.global constant @{form}{number}({value}) : {type.format(name)}")
    output = api.run("\n".join(lines), "mlir-translate --mlir-to-llvmir")
    assert {name: constant.bits for name, constant in output.constants.items()} == truth


@pytest.mark.parametrize("shape", [(40,), (20, 3), (3, 2, 3, 3), (2, 20)])
def test_long_arrays_of_any_rank_come_back_from_llvm_ir(api, shape):
    random, count, lines, truth = Random(0), math.prod(shape), [], {}
    for name in ("i8", "i16", "i64", "i128", "f16", "bf16", "f32", "f64", "f80", "f128"):
        kind = element(name)
        for variant, zeros in enumerate((slice(0), slice(shape[-1]), slice(-shape[-1], None))):
            truth[f"@{name}_{variant}"] = patterns = patterns_for(kind, random, count)
            if kind.format:
                signalling = kind.format.nan(True, 5, quiet=False)
                patterns[15:19] = signalling, 1, kind.format.from_double(1.5), kind.format.infinity(True)
            patterns[zeros] = [0] * len(patterns[zeros])  # such a row is printed as zeroinitializer
            type = "".join(f"!llvm.array<{length} x " for length in shape) + name + ">" * len(shape)
            value = f"dense<{as_hex(kind, patterns)}> : tensor<{'x'.join(map(str, shape))}x{name}>"
            lines.append(f"llvm.mlir.global constant @{name}_{variant}({value}) : {type}")
    output = api.run("\n".join(lines), "mlir-translate --mlir-to-llvmir")
    assert {name: constant.bits for name, constant in output.constants.items()} == truth


@settings(max_examples=4)
@given(st.sampled_from(["i16", "i32", "i64", "f16", "f32", "f64"]), st.integers(101, 5000), st.randoms())
def test_one_corrupted_element_in_a_tools_output_is_found(tmp_path_factory, name, count, random):
    project, kind, index = Project(tmp_path_factory.mktemp("corrupt")), element(name), random.randrange(count)
    data = as_hex(kind, patterns_for(kind, Random(count), count))
    project.write("a.mlir", "// RUN: mlir-opt %s\n" + module({"c.v": f"dense<{data}> : tensor<{count}x{name}>"}))
    digit = 2 * kind.size * index + random.randrange(2 * kind.size)
    other = "1" if data[3 + digit] == "0" else "0"
    edit = f'if (at > 0) $0 = substr($0, 1, at + {digit + 2}) "{other}" substr($0, at + {digit + 4})'
    project.wrap(f"""real "$@" | awk '{{ at = index($0, "0x") - 1; {edit}; print }}'""")
    run = project.check("a.mlir")
    assert run.on(NATIVE)["verdict"] == "pass"
    assert [(each["index"], each["count"]) for each in run.on("s390x")["findings"]] == [(index, 1)]


@pytest.mark.parametrize("pipeline", [HEX_ABOVE + "-1", "mlir-translate --mlir-to-llvmir"])
def test_each_corrupted_element_of_a_decimal_output_is_found(api, pipeline):
    numbers = Random(0).sample(range(1000, 30000), 60)
    text = f"llvm.mlir.global constant @g(dense<{numbers}> : tensor<60xi32>) : !llvm.array<60 x i32>"
    [source], output = decode(text.encode(), "mlir", Reading()).constants, api.run(text, pipeline).data
    for index, number in enumerate(numbers):
        found = next(decode(re.sub(rb"\b%d\b" % number, b"%d" % (number ^ 1), output), "mlir", Reading(True)).constants)
        finding = compare(source, found).finding
        assert (finding.index, finding.count, finding.actual) == (index, 1, str(number ^ 1))


@pytest.mark.parametrize(
    ("type", "literal"),
    [("i8", "300"), ("i8", "-200"), ("i65", str(2**70 + 258)), ("i32", "s0x0F2"), ("i16", "u0x1FF02"), ("i32", "s0x0")],
)
def test_a_typed_integer_in_llvm_ir_is_read_as_llvm_reads_it(project, type, literal):
    members = ", ".join(f"{type} {each}" for each in (literal, *range(20)))
    project.write("a.ll", f"@one = constant {type} {literal}\n@many = constant [21 x {type}] [{members}]\n")
    run = project.check("a.ll", "--host", "native", "--run", "mlir-translate --import-llvm")
    assert (run.cells[0]["findings"], run.cells[0]["compared"] >= 22) == ([], True)
