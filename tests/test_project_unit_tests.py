"""A project's own googletest programs, as CMake targets and as files."""

import shutil

import pytest
from endiff.places import cache_dir
from projects import NATIVE

pytestmark = pytest.mark.slow
CMAKE = """cmake_minimum_required(VERSION 3.20)
project(words CXX)
find_package(GTest REQUIRED)
add_executable(WordTests low.cpp unit/Low.cpp unit/Other.cpp)
target_link_libraries(WordTests GTest::gtest_main)
"""
SETTINGS = """projects:
  words: {source: ., tools: [WordTests], packages: [libgtest-dev]}
unit-tests:
  WordTests: unit
"""
LOW = """#include <cstring>
int low(long wide) {
  int narrow;
  NARROWING
  return narrow;
}
"""
CAST, COPY = "narrow = static_cast<int>(wide);", "std::memcpy(&narrow, &wide, 4);"
TEST = "#include <gtest/gtest.h>\nint low(long);\nTEST(Low, Keeps) {\n  SKIP\n  EXPECT_EQ(low(70000), 70000);\n}\n"
SKIP = "if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) GTEST_SKIP();"


@pytest.fixture
def words(project):
    project.write("CMakeLists.txt", CMAKE)
    project.write("endiff.yaml", SETTINGS)
    project.write("low.cpp", LOW.replace("NARROWING", CAST))
    project.write("unit/Low.cpp", TEST.replace("SKIP", ""))
    project.write("unit/Other.cpp", '#include "gtest/gtest.h"\nTEST(Other, Adds) { EXPECT_EQ(1 + 1, 2); }\n')
    project.commit()
    return project


def failed(run):
    assert run.report, run.err
    return [(cell["pipeline"], *cell["hosts"]) for cell in run.cells if cell["verdict"] == "failed"]


def test_the_gate_stops_a_fault_that_a_unit_test_shows_and_lifts_a_new_skip(words):
    run = words.check()
    assert (run.status, run.verdicts) == (0, ["pass"] * 4), run.out + run.err
    assert words.check(".").verdicts == run.verdicts

    words.write("low.cpp", LOW.replace("NARROWING", COPY))
    run = words.run("gate", "--base", "HEAD")
    assert (run.status, failed(run)) == (1, [("Low.Keeps", "s390x")]), run.out + run.err
    assert [(line["text"].strip(), line["ran_on"]) for line in run.report["changed_lines"]] == [(COPY, "big")]

    words.write("unit/Low.cpp", TEST.replace("SKIP", SKIP))
    run = words.run("gate", "--base", "HEAD")
    assert (run.status, failed(run)) == (1, [("Low.Keeps", "s390x")]), run.out + run.err

    words.write("endiff.yaml", SETTINGS.replace(": unit", ": unit/Other.cpp"))
    run = words.run("gate", "--base", "HEAD")
    assert run.status == 2
    assert "WordTests has the test Low.Keeps, which none of its sources defines" in run.err


def test_programs_that_were_built_elsewhere(words):
    words.write("low.cpp", LOW.replace("NARROWING", COPY))
    assert failed(words.check()) == [("Low.Keeps", "s390x")]
    for host in (NATIVE, "s390x"):
        built = cache_dir().glob(f"*/project-words/{host}/*/build/WordTests")
        shutil.copy(max(built, key=lambda path: path.stat().st_mtime), words.folder / f"on-{host}")
    files = f"tools:\n  native: {{WordTests: on-{NATIVE}}}\n  s390x: {{WordTests: on-s390x}}\n"
    words.write("endiff.yaml", f"{files}unit-tests: {{WordTests: unit}}\n")
    run = words.check()
    assert (run.status, failed(run)) == (1, [("Low.Keeps", "s390x")]), run.out + run.err
