"""No single change to one host's evidence gets past the judge. Run with -s to see the counts."""

import pytest
from projects import FIXTURES
from sabotage import TEXT_CHANGES, sabotage
from upstream import source_tree, with_constants

QUICK = ("hex", "controls", "arith-to-spirv", "bytecode/scalars-control.mlir", "spirv/words-control.mlir")
# Two steps, diagnostics, a side file, and bytecode that no step reads.
EXTRA = """// RUN: mlir-opt %s --canonicalize --mlir-print-ir-after-all | mlir-opt --cse
// RUN: mlir-opt %s --cse --mlir-print-ir-after-all --mlir-print-ir-tree-dir=%t
// RUN: mlir-opt %s --emit-bytecode -o %t.mlirbc
func.func @f(%a: vector<3xi32>) -> (vector<3xi32>, f32) attributes {crc = "0x12345678"} {
  %0 = arith.constant dense<[7, 300, 70000]> : vector<3xi32>
  %1 = arith.addi %a, %0 : vector<3xi32>
  %2 = arith.constant 1.5 : f32
  return %1, %2 : vector<3xi32>, f32
}
func.func @g(%a: i32, %b: i32, %c: i1) -> i32 {
  scf.if %c { %r = func.call @g(%b, %a, %c) : (i32, i32, i1) -> i32 }
  cf.cond_br %c, ^one, ^other
^one:
  return %a : i32
^other:
  return %b : i32
}
"""


def show(tally):
    print(f"\n{tally.places} places; caught: {dict(tally.caught)}; ignored by a rule: {dict(tally.ignored)}")


def test_a_seeded_sample(project):
    tally = sabotage([project.write("extra.mlir", EXTRA)], 120, seed=1)
    sabotage([FIXTURES / name for name in QUICK], 25, seed=1, tally=tally)
    show(tally)
    assert tally.survivors == []
    assert set(tally.caught) >= {*TEXT_CHANGES, "a status", "a byte of a side file", "a byte"}


@pytest.mark.slow
def test_the_corpus_and_upstreams_files_with_constants(monkeypatch):
    monkeypatch.chdir(source_tree() / "mlir/test")
    tally = sabotage([FIXTURES, *map(type(FIXTURES), with_constants())], 12, seed=2)
    show(tally)
    assert tally.places >= 5000
    assert tally.survivors == [], "\n".join(tally.survivors)
