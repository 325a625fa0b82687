"""No edit that keeps a fixture's fault makes its run exit 0. Run with -s to see the counts."""

import pytest
from disguises import EDITS, MODES, failing_fixtures, search

QUICK = ("dense_resource/global.mlir", "hex/i24.mlir", "bytecode/dense.mlir", "arith-to-spirv/resource.mlir")


def test_a_seeded_sample(project):
    tally = search(failing_fixtures(project.folder / "test", QUICK), 40, seed=1, modes=("plain",))
    assert (tally.survivors, tally.spoilt) == ([], [])
    assert len(tally.edits) >= 12


@pytest.mark.slow
def test_five_thousand_disguises_of_the_corpus(project):
    fixtures = failing_fixtures(project.folder / "test")
    tally = search(fixtures, 5000, seed=2)
    print(f"\n{len(fixtures)} fixtures; {dict(tally.modes)}; {dict(tally.edits)}; {len(tally.spoilt)} spoilt")
    assert tally.survivors == [], "\n".join(tally.survivors)
    assert len(tally.spoilt) < 100, tally.spoilt[:20]
    assert (set(tally.modes), set(tally.edits)) == (set(MODES), {*EDITS, "CRLF"})
