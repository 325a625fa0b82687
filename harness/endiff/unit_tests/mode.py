"""Unit tests, as a mode."""

from endiff.run.mode import Files, Mode
from endiff.unit_tests.cases import has_unit_tests, unit_test_cases
from endiff.unit_tests.running import check_unit_tests
from endiff.unit_tests.search import find_unit_tests

UNIT_TESTS = Mode(
    "unit-tests",
    check_unit_tests,
    files=Files(
        find_unit_tests,
        has_unit_tests,
        lambda file, config, lifts_skips: unit_test_cases(file, config.unit_tests, lifts_skips),
    ),
)
