"""The paths that a generated constant can take through the tools, and what must come out of each."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from endiff.hunt.specimens import ENCODINGS, Specimen, stated_literal, telling
from endiff.releases import FLAGS_SINCE, Feature, since
from endiff.values.elements import Element, element
from endiff.values.writing import coordinates

_DECIMAL = "--mlir-print-elementsattrs-with-hex-if-larger=-1"
_TO_LLVM = "mlir-translate --mlir-to-llvmir"
_CAPABILITIES = "#spirv.vce<v1.0, [Shader, Linkage, Int8, Int16, Int64, Float16, Float64], []>"
_DENSE = ("decimal", "hex", "splat")
_SIGNLESS = r"i\d+|b?f(16|32|64|80|128)"
_SPIRV = r"i(8|16|32|64)|f(16|32|64)"
_IN_BLOBS = re.compile(r"i(8|16|32|64)|b?f(16|32|64)")  # MLIR's translation refuses the others
_IN_ARRAYS = re.compile(r"i(1|8|16|24|32|40|48|56|64|128)|f(16|32|64|128)|bf16")

# An operation that holds the constant, and the elements that must come of it.
Written = tuple[str, Element, list[int]]


@dataclass(frozen=True)
class Route:
    run: str
    write: Callable[[Specimen], Written]
    encodings: Sequence[str]
    types: str = ".*"
    weight: float = 1
    around: tuple[str, str] = ("", "")
    most: int = 1 << 20  # elements
    least: int = 1
    blobs_since: int = since(Feature.BLOBS_TO_LLVM_IR)  # the first MLIR release that reads a resource here
    first_mlir: int = 0

    def takes(self, type: str, encoding: str, mlir: int) -> bool:
        kind = element(type)
        if mlir < self.first_mlir or encoding not in self.encodings or not re.fullmatch(self.types, type):
            return False
        if type == "f8E8M0FNU" and "sparse" in encoding:  # it has no zero for the other elements
            return False
        if encoding == "resource":
            return mlir >= self.blobs_since and bool(_IN_BLOBS.fullmatch(type))
        if encoding == "array":
            return bool(_IN_ARRAYS.fullmatch(type))
        if encoding == "scalar":
            return kind.parts == 1
        return kind.bits > 1 or encoding not in ("hex-splat", "sparse-hex")  # packed bits make those ambiguous


def _as_attribute(specimen: Specimen) -> Written:
    text = f"func.func private @{specimen.name}() attributes {{value = {specimen.attribute()}}}"
    return text, specimen.element, specimen.patterns()


def _function(specimen: Specimen, result: str, *body: str) -> str:
    lines = (f"%0 = arith.constant {specimen.attribute()}", *body, f"return %{len(body)} : {result}")
    return "\n  ".join((f"func.func @{specimen.name}() -> {result} {{", *lines)) + "\n}"


def _as_constant(specimen: Specimen) -> Written:
    return _function(specimen, specimen.spell_type()), specimen.element, specimen.patterns()


def _write_fold(specimen: Specimen) -> Written:
    """One of several folds, each of which reads the elements in its own way."""
    kind, patterns, shaped = specimen.element, specimen.patterns(), specimen.spell_type()
    random = specimen.random("fold")
    fold = "extract" if "sparse" in specimen.encoding else random.choice(("extract", "arithmetic", "reshape"))
    if fold == "extract" and specimen.encoding != "scalar":
        at = random.choice(specimen.choose_stored_positions())
        indices = [
            f"%{n} = arith.constant {index} : index" for n, index in enumerate(coordinates(at, specimen.shape), 1)
        ]
        names = ", ".join(f"%{n}" for n in range(1, len(indices) + 1))
        extract = f"%{len(indices) + 1} = tensor.extract %0[{names}] : {shaped}"
        return _function(specimen, specimen.type, *indices, extract), kind, [patterns[at]]
    if fold == "reshape" and len(specimen.shape) > 1:
        flat = f"tensor<{specimen.count}x{specimen.type}>"
        collapse = f"%1 = tensor.collapse_shape %0 [{list(range(len(specimen.shape)))}] : {shaped} into {flat}"
        return _function(specimen, flat, collapse), kind, patterns
    if kind.format:
        negated = [pattern ^ kind.format.sign_bit for pattern in patterns]
        return _function(specimen, shaped, f"%1 = arith.negf %0 : {shaped}"), kind, negated
    key = telling(kind, random, False)
    other = f"{key} : {shaped}" if specimen.encoding == "scalar" else f"dense<{key}> : {shaped}"
    body = (f"%1 = arith.constant {other}", f"%2 = arith.addi %0, %1 : {shaped}")
    return _function(specimen, shaped, *body), kind, [(pattern + key) % (1 << kind.bits) for pattern in patterns]


def _as_memref(specimen: Specimen) -> Written:
    text = f"memref.global constant @{specimen.name} : {specimen.spell_type('memref')} = {specimen.literal()}"
    return text, specimen.element, specimen.patterns()


def _as_llvm(specimen: Specimen) -> Written:
    type = "".join(f"!llvm.array<{size} x " for size in specimen.shape) + specimen.type + ">" * len(specimen.shape)
    text = f"llvm.mlir.global constant @{specimen.name}({specimen.attribute()}) : {type}"
    return text, specimen.element, specimen.patterns()


def _as_krnl(specimen: Specimen) -> Written:
    attributes = f'name = "{specimen.name}", shape = {list(specimen.shape)}, value = {specimen.attribute()}'
    text = f'"krnl.global"() {{{attributes}}} : () -> {specimen.spell_type("memref")}'
    return text, specimen.element, specimen.patterns()


def _as_spirv(specimen: Specimen) -> Written:
    type = specimen.spell_type("vector")
    body = (f"%0 = spirv.Constant {specimen.attribute('vector')}", f"spirv.ReturnValue %0 : {type}")
    text = "\n  ".join((f'spirv.func @{specimen.name}() -> {type} "None" {{', *body)) + "\n}"
    return text, specimen.element, specimen.patterns()


_PRINTED = tuple(encoding for encoding in ENCODINGS if encoding not in ("resource", "hex-splat"))

# The simplest first: a failure is charged to the first route that shows it.
ROUTES = {
    "print": Route(f"mlir-opt %s {_DECIMAL}", _as_attribute, (*_PRINTED, "hex-splat"), weight=3),
    "print-hex": Route(f"mlir-opt %s {_DECIMAL[:-2]}0", _as_attribute, _PRINTED, weight=2),
    "translate": Route(f"{_TO_LLVM} %s", _as_llvm, (*_DENSE, "resource", "scalar"), _SIGNLESS, weight=2),
    "fold": Route(f"mlir-opt %s --canonicalize {_DECIMAL}", _write_fold, (*_DENSE, "sparse", "scalar"), _SIGNLESS, 2),
    "lower": Route(
        f"mlir-opt %s --finalize-memref-to-llvm | {_TO_LLVM}",
        _as_memref,
        (*_DENSE, "resource"),
        _SIGNLESS,
        first_mlir=FLAGS_SINCE["finalize-memref-to-llvm"],
    ),
    "lower-spirv": Route(
        f"mlir-opt %s --convert-arith-to-spirv {_DECIMAL}",
        _as_constant,
        (*_DENSE, "resource"),
        _SPIRV,
        around=(
            f"module attributes {{spirv.target_env = #spirv.target_env<{_CAPABILITIES}, #spirv.resource_limits<>>}} {{",
            "}",
        ),
        least=2,
        blobs_since=since(Feature.BLOBS_TO_SPIRV),
    ),
    "bytecode": Route(
        f"mlir-opt %s --emit-bytecode | mlir-opt {_DECIMAL}",
        _as_attribute,
        _PRINTED,
        first_mlir=since(Feature.STABLE_BYTECODE),
    ),
    "spirv": Route(
        "mlir-translate %s --no-implicit-module --serialize-spirv"
        " | mlir-translate --no-implicit-module --deserialize-spirv",
        _as_spirv,
        (*_DENSE, "scalar"),
        _SPIRV,
        weight=0.5,
        around=(f"spirv.module Logical GLSL450 requires {_CAPABILITIES} {{", "}"),
        least=2,
        most=4,
    ),
}

OWN = "own"  # the route through a pipeline of the user's

_HOLDERS = {
    "arith": (_as_constant, (*_DENSE, "resource", "scalar"), _SIGNLESS),
    "memref": (_as_memref, (*_DENSE, "resource"), _SIGNLESS),
    "llvm": (_as_llvm, (*_DENSE, "resource", "scalar"), _SIGNLESS),
    "krnl": (_as_krnl, (*_DENSE, "resource"), _SIGNLESS),
    "attribute": (_as_attribute, _PRINTED, ".*"),
}


def own_route(pipeline: str, holder: str) -> Route:
    write, encodings, types = _HOLDERS[holder]
    first, bar, rest = " ".join(pipeline.split()).partition(" | ")
    return Route(f"{first}{'' if '%s' in pipeline else ' < %s'}{bar}{rest}", write, encodings, types, blobs_since=0)


def fixture(route: Route, specimen: Specimen) -> str:
    """A file that puts the specimen through the route, and states what it must give."""
    operation, kind, patterns = route.write(specimen)
    lines = [
        f"// RUN: {route.run}",
        "// ENDIFF: expect:",
        f"// ENDIFF:   '@{specimen.name}': {_spell_expectation(kind, patterns)}",
    ]
    lines += (route.around[0], operation, route.around[1])
    if specimen.encoding == "resource":
        lines.append(f"{{-# dialect_resources: {{builtin: {{{specimen.blob()}}}}} #-}}")
    return "\n".join(filter(None, lines)) + "\n"


def _spell_expectation(kind: Element, patterns: Sequence[int]) -> str:
    return f"'dense<{stated_literal(kind, patterns)}> : tensor<{len(patterns) // kind.parts}x{kind.name}>'"
