"""googletest's tests as cases, and their verdicts."""

import pytest
from endiff.cases.model import Case
from endiff.gate.markers import lift_new_markers
from endiff.judge.items import Outcome
from endiff.unit_tests import judging
from endiff.unit_tests.cases import unit_test_cases

SOURCE = """// TEST(In, Comment) {}
TEST(Plain, One) {
  const char *text = R"(
TEST(In, String) {
)";
}
TEST_P(Wide,
       Two) {
  check();
}
"""
UNEQUAL = "/x/A.cpp:9: Failure\nExpected equality of these values:\n  data[0]\n    Which is: {}\n  1\n\n"


def cases(tmp_path, text):
    (tmp_path / "A.cpp").write_text(text)
    return unit_test_cases(Case("A.cpp", tmp_path / "A.cpp", "A.cpp", "file"), {}, lifts_skips=False)


def run(said="", ending="OK"):
    return judging.read_output(f"[ RUN      ] A.B\n{said}[  {ending}  ] A.B\n[==========] 1 test from 1 suite ran.\n")


def test_each_test_is_a_case_on_its_own_line(tmp_path):
    assert [(case.pipeline, case.line) for case in cases(tmp_path, SOURCE)] == [("Plain.One", 2), ("Wide.Two", 7)]


def test_tests_that_a_macro_defines_have_a_case_too(tmp_path):
    *_, rest = cases(tmp_path, f"{SOURCE}#define BOTH(T) \\\n  TEST(Made, T) {{}}\n")
    assert rest.steps[0].args[0].startswith("--gtest_filter=-Plain.One:")


def test_the_gate_lifts_only_a_skip_that_is_new(tmp_path):
    before = cases(tmp_path, SOURCE)
    after = cases(tmp_path, SOURCE.replace("  check();", "  if (isBig)\n    GTEST_SKIP();"))
    assert [lift_new_markers(case, before, (), False).origin.lifts_skips for case in after] == [False, True]
    assert [lift_new_markers(case, after, (), False) for case in after] == after


@pytest.mark.parametrize(("value", "kind"), [(16777216, "byte-swap"), (256, "byte-swap"), (3, "other")])
def test_a_failure_on_one_host_is_a_fault(value, kind):
    [item] = judging.items(run(UNEQUAL.format(value), "FAILED"), [run()], "A.cpp")
    assert (item.outcome, item.finding.kind, item.finding.line) == (Outcome.FAILED, kind, 9)
    assert str(value) in item.reason


def test_a_failure_that_both_orders_share_is_no_pass_and_hides_no_other():
    shared = run(UNEQUAL.format(3), "FAILED")
    assert [item.outcome for item in judging.items(shared, [shared], "A.cpp")] == [Outcome.NOT_RUN]
    more = run(UNEQUAL.format(3) + UNEQUAL.format(256), "FAILED")
    assert [item.finding.actual for item in judging.items(more, [shared], "A.cpp")] == ["256"]


def test_a_skip_is_no_pass_and_output_that_is_cut_is_no_result():
    assert [item.outcome for item in judging.items(run("", "SKIPPED"), [run()], "A.cpp")] == [Outcome.NOT_RUN]
    assert judging.read_output("[ RUN      ] A.B\n") is None


def test_a_skip_that_would_not_lift_is_no_skipped_cell():
    items = judging.items(run("", "SKIPPED"), [run()], "A.cpp", is_lifted=True)
    assert [item.outcome for item in items] == [Outcome.BROKEN]


def test_a_listing_gives_the_names_that_the_source_has():
    listing = (
        "Running main() from gtest_main.cc\nPlain.\n  One\n  DISABLED_Two\n"
        "Typed/0.  # TypeParam = int\n  Three\nSome/Pattern/Int.  # TypeParam = int\n  Four\n"
        "Sizes/Valued.\n  Five/0  # GetParam() = 1\n  Five/Large  # GetParam() = 2\n"
    )
    names = {"Plain.One", "Plain.DISABLED_Two", "Typed.Three", "Pattern.Four", "Valued.Five"}
    assert judging.read_listing(listing) == names


def test_a_name_that_a_macro_gives_has_its_case(tmp_path):
    text = (
        "#define MAYBE_Two ONLY_WITH_JIT(Two)\nTEST(A, ONLY_WITH_JIT(One)) {}\nTEST(A, MAYBE_Two) {}\n"
        "TEST(JOINED(B, C), Three) {}\n"
    )
    (tmp_path / "A.cpp").write_text(text)
    found = unit_test_cases(Case("A.cpp", tmp_path / "A.cpp", "A.cpp", "file"), {}, lifts_skips=False)
    filters = {case.pipeline: case.steps[0].args[0].removeprefix("--gtest_filter=").split(":") for case in found}
    assert list(filters) == ["A.One", "A.MAYBE_Two", "tests-that-macros-define"]
    assert "A.Two" in filters["A.MAYBE_Two"]
