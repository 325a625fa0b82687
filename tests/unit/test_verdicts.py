"""From items to a verdict, and from cells to an exit status."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import endiff
import pytest
from endiff.check.fail_on import unless_lit_shows
from endiff.judge.items import Item, Outcome
from endiff.judge.result import Failure, Finding, Report, Verdict
from endiff.judge.verdicts import decide
from evidence import BLANK

FINDING = Finding("@g", "i32", 0, "7", "0", "zeroed", step=2)
IN_ORDER = [
    (Item(Outcome.FAILED, 1, "a signal", status="SIGSEGV"), "failed"),
    (Item(Outcome.WRONG, 2, finding=FINDING), "wrong"),
    (Item(Outcome.DISPUTED, 2, finding=FINDING), "differs"),
    (Item(Outcome.BROKEN, reason="cannot decode"), "error"),
    (Item(Outcome.NOT_RUN, reason="no such pass"), "skipped"),
    (Item(Outcome.UNSEEN, reason="an unread blob"), "blind"),
    (Item(Outcome.RIGHT, 1, compared=2, shows_swap=True), "pass"),
    (Item(Outcome.NOTED, reason="folded away"), "blind"),
]


@pytest.mark.parametrize(("first", "later"), list(combinations(IN_ORDER, 2)))
def test_the_first_outcome_that_applies_decides(first, later):
    assert decide(BLANK, [later[0], first[0]], ()).verdict == first[1]
    assert decide(BLANK, [first[0], later[0]], ()).verdict == first[1]


@pytest.mark.parametrize("outcome", [Outcome.RIGHT, Outcome.AGREED])
def test_only_what_a_swap_would_change_earns_a_pass(outcome):
    assert decide(BLANK, [Item(outcome, 1, compared=9)], ()).verdict == "blind"
    assert decide(BLANK, [Item(outcome, 1, compared=1, shows_swap=True)], ()).verdict == "pass"


def test_no_items_are_no_pass():
    assert decide(BLANK, [], ()).verdict == "blind"


def test_a_failing_cell_says_what_could_not_be_judged():
    cell = decide(BLANK, [IN_ORDER[1][0], IN_ORDER[3][0]], [FINDING])
    assert (cell.failure, cell.incomplete) == (Failure(Verdict.WRONG, 2), "cannot decode")


def cell(host, verdict, **fields):
    return replace(BLANK, hosts=(host,), verdict=Verdict(verdict), **fields)


@pytest.mark.parametrize(
    ("cells", "status"),
    [
        ([cell("x86_64", "pass"), cell("s390x", "pass"), cell("s390x", "skipped")], 0),
        ([cell("x86_64", "pass"), cell("s390x", "skipped")], 3),
        ([cell("x86_64", "pass"), cell("s390x", "blind")], 3),
        ([cell("x86_64", "pass")], 0),
        ([cell("x86_64", "pass", target="sparc"), cell("s390x", "skipped", target="sparc")], 0),
        ([cell("x86_64", "pass", target="i386"), cell("x86_64", "blind", target="sparc")], 3),
        ([cell("x86_64", "pass", target="sparc", target_applies=False), cell("s390x", "skipped")], 3),
        ([cell("s390x", "known", failure=Failure(Verdict.ERROR))], 3),
        ([cell("s390x", "error"), cell("s390x", "wrong")], 1),
        ([cell("s390x", "error", bad_input=True), cell("s390x", "wrong")], 2),
        ([], 3),
    ],
)
def test_exit_status(cells, status):
    assert Report(tuple(cells)).exit_status == status


def test_a_shard_need_not_judge_anything():
    cells = (cell("x86_64", "pass"), cell("s390x", "skipped"))
    assert [Report(cells, shard=shard).exit_status for shard in ((1, 2), (1, 1))] == [0, 3]


@pytest.mark.parametrize(("turns_red", "verdict"), [(False, "known"), (True, "wrong")])
def test_fail_on_lit_forgives_no_exchange_of_a_case_that_lit_fails(turns_red, verdict):
    exchange = replace(BLANK, hosts=("x86_64", "s390x"), verdict=Verdict.WRONG)
    assert unless_lit_shows(exchange, SimpleNamespace(script=("mlir-opt",)), turns_red).verdict == verdict


def test_one_module_sets_verdicts():
    package = Path(endiff.__file__).parent
    setting = [file.relative_to(package) for file in package.rglob("*.py") if "verdict=" in file.read_text()]
    assert setting == [Path("judge/verdicts.py")]
