"""Records of 0.1.0 and 0.2.0 forgive what they recorded, and no more, though findings now have other digests.

Each release made its files in `released/findings` on x86-64, by `endiff check --json` and then `endiff accept`.
"""

import shutil

import pytest
from projects import NATIVE, TOP
from test_excuses import model_of_blobs

pytestmark = pytest.mark.skipif(NATIVE != "x86_64", reason="the records hold how x86-64's C library rounds")

WAYS = {
    f"{way} of {release}": options
    for release in ("0.1.0", "0.2.0")
    for way, options in {
        "known-bugs": ("--known-bugs", f"known-bugs-{release}.yaml"),
        "baseline": ("--baseline", f"baseline-{release}.json"),
    }.items()
}
EVERY_WAY = [way if "0.2.0" in way else pytest.param(way, marks=pytest.mark.slow) for way in WAYS]


@pytest.fixture
def released(project):
    shutil.copytree(TOP / "tests/released/findings", project.folder, dirs_exist_ok=True)
    project.write("accepted.yaml", "version: 1\n")
    project.write("test/model.mlir", model_of_blobs(i32=20_000, f32=20_000))
    return project


def edit(project, name, old, new):
    text = (project.folder / name).read_text()
    assert old in text
    (project.folder / name).write_text(text.replace(old, new))


@pytest.mark.parametrize("way", EVERY_WAY)
def test_what_was_recorded_is_still_forgiven(released, way):
    run = released.check(*WAYS[way])
    failing = {cell["case"] for cell in run.cells if cell["failure"] and cell["verdict"] != "known"}
    known = {cell["case"] for cell in run.cells if cell["verdict"] == "known"}
    # The first release skipped a line with `%if`, and did not compare the files that a step writes.
    assert failing == ({"test/if.mlir", "test/manifest.mlir"} if "0.1.0" in way else set()), run.out
    assert (len(known | failing), "fixed" in run.verdicts) == (7, False)


@pytest.mark.parametrize("way", EVERY_WAY)
def test_a_further_difference_that_their_digests_leave_out_is_not_forgiven(released, way):
    edit(released, "be.sh", '"offset":64', '"offset":1073741824')
    second = "  %w = arith.select %empty, %b, %a : i32\n  call @use(%w) : (i32) -> ()\n  return"
    edit(
        released,
        "test/operand.mlir",
        "  return %v : i32\n}\n",
        "  call @use(%v) : (i32) -> ()\n" + second + " %v : i32\n}\n",
    )
    edit(released, "test/operand.mlir", "func.func @pick", "func.func private @use(i32)\nfunc.func @pick")
    released.write("test/folded-away.mlir", (released.folder / "test/folded-away.mlir").read_text() + PICKS)
    files = [f"test/{name}.mlir" for name in ("manifest", "operand", "folded-away")]
    assert released.check(*files, "--host", "s390x", *WAYS[way]).verdicts == ["differs"] * 3


PICKS = """func.func @pick(%a: i32, %b: i32) -> i32 {
  %one = arith.constant 1 : index
  %zero = arith.constant 0 : i24
  %table = arith.constant dense<"0x070000701101"> : tensor<2xi24>
  %e = tensor.extract %table[%one] : tensor<2xi24>
  %empty = arith.cmpi eq, %e, %zero : i24
  %v = arith.select %empty, %a, %b : i32
  return %v : i32
}
"""
