"""What a known-bugs entry or a baseline forgives, also one that knows a fault only from the last step."""

from dataclasses import replace

import pytest
from endiff.baseline.recorded import holds, matches
from endiff.config.known_bugs import KnownBug
from endiff.judge.result import Failure, Verdict
from evidence import function, judge, module, table

OK = table("ok", [7, 300])


def differing(*steps):
    """s390x's cell. Each step is its constants, where x86-64 has 7 for each."""
    little = [module(OK, function(*["7 : i32"] * len(values))) for values in steps]
    return judge(module(OK), little, [module(OK, function(*(f"{v} : i32" for v in values))) for values in steps])[1]


def as_first_released(cell, step):
    """That release judged the last step alone, and wrote no basis."""
    findings = tuple(replace(each, step=step, basis=None, alias=None) for each in cell.findings)
    return replace(cell, findings=findings, failure=Failure(Verdict.DIFFERS, step))


def entry(cell, **changes):
    findings = [{"constant": each.constant, "digest": each.digest, "kind": each.kind} for each in cell.findings]
    fields = {"case": "a.mlir", "hosts": ["big"], "mlir": [19], "reason": "x", "findings": findings}
    return KnownBug.model_validate({**fields, "verdict": str(cell.verdict), "step": cell.failure.step, **changes})


@pytest.mark.parametrize(
    ("now", "forgiven"),
    [
        (([9], [9]), True),
        (([7], [9]), True),
        (([8], [8]), False),
        (([8], [9]), False),
        (([9, 5], [9]), False),
    ],
)
def test_an_old_record_forgives_its_values_at_an_earlier_step_and_no_others(now, forgiven):
    before, cell = as_first_released(differing([9]), step=2), differing(*now)
    assert (holds(before, cell), matches(entry(before), cell)) == (forgiven, forgiven)


def test_a_new_baseline_does_not_forgive_a_fault_that_has_moved():
    assert holds(differing([7], [9]), differing([7], [9]))
    assert not holds(differing([7], [9]), differing([9], [9]))


def test_a_baseline_may_have_more_findings_and_an_entry_may_not():
    before, now = differing([9, 8]), differing([9, 7])
    assert (holds(before, now), matches(entry(before), now)) == (True, False)
    assert not holds(now, before)


@pytest.mark.parametrize("change", [{"step": 3}, {"verdict": "wrong"}, {"verdict": "failed", "status": "SIGABRT"}])
def test_an_entry_must_have_the_verdict_and_a_step_that_shows_the_fault(change):
    cell = differing([9], [9])
    assert matches(entry(cell), cell)
    assert not matches(entry(cell, **change), cell)


def test_an_entry_that_varies_needs_only_the_constant():
    varying = entry(differing([9]), varies=True)
    assert matches(varying, differing([8]))
    assert not matches(varying, differing([8, 9]))
