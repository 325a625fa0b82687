"""A big-endian target or a mode that was asked for must have judged something."""

from dataclasses import replace

import pytest
from endiff.check.unmet import find_unmet, list_required
from endiff.config.project import Config
from endiff.judge.result import Verdict
from evidence import BLANK

PASSED = replace(BLANK, verdict=Verdict.PASS)


def test_big_endian_targets_and_modes_are_required_unless_cells_are_picked():
    asked = (("i386", "sparc"), Config(execute=True))
    assert [list_required(*asked, picks_cells=picks) for picks in (False, True)] == [("sparc", "execute"), ()]


@pytest.mark.parametrize(
    ("required", "fields", "is_met"),
    [
        ("sparc", {}, False),
        ("sparc", {"target": "sparc"}, True),
        ("sparc", {"target": "ppc64"}, False),
        ("sparc", {"target": "sparc", "target_applies": False}, False),
        ("sparc", {"target": "sparc", "verdict": Verdict.BLIND}, False),
        ("sharpen", {"sharpens": "x"}, True),
        ("sharpen", {"entry": "main"}, False),
        ("execute", {"entry": "main", "verdict": Verdict.SKIPPED}, False),
    ],
)
def test_only_a_judged_cell_of_its_own_meets_it(required, fields, is_met):
    assert (not list(find_unmet([required], [PASSED, replace(PASSED, **fields)]))) == is_met


def test_a_program_that_ran_for_the_little_endian_target_alone_meets_nothing():
    little = replace(PASSED, hosts=("x86_64",), target="x86_64", entry="main")
    big = replace(little, target="s390x", verdict=Verdict.SKIPPED, reason="it cannot be linked")
    [unmet] = find_unmet(["execute"], [little, big])
    assert "(a.mlir: it cannot be linked)" in unmet


def test_the_merge_answers_for_a_shard():
    assert [len(list(find_unmet(["sparc"], [PASSED], shard))) for shard in ((1, 2), (1, 1), None)] == [0, 1, 1]
