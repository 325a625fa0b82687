"""The pytest plugin, through real pytest runs."""

import json
from xml.etree import ElementTree

import pytest
from endiff.places import cache_dir
from projects import BLIND, GOOD, SWAPPED, essence

CACHE = cache_dir()  # pytester moves the home folder


@pytest.fixture
def suite(pytester, monkeypatch):
    monkeypatch.setenv("ENDIFF_CACHE", str(CACHE))
    pytester.makefile(".mlir", good=GOOD, swapped=SWAPPED, blind=BLIND)
    return pytester


def test_it_does_nothing_unless_asked(suite):
    assert suite.runpytest_subprocess().ret == pytest.ExitCode.NO_TESTS_COLLECTED
    suite.makeini("[pytest]\nendiff = true\n")
    suite.runpytest_subprocess().assert_outcomes(passed=3, failed=1, skipped=2)


def test_selection_and_reports(suite):
    result = suite.runpytest_subprocess("--endiff", ".", "--junitxml=out.xml")
    result.assert_outcomes(passed=3, failed=1, skipped=2)
    result.stdout.fnmatch_lines(["*117440512, 1880162560*", "FAILED swapped.mlir::mlir-to-llvmir-*s390x*"])
    assert len(ElementTree.parse("out.xml").findall(".//failure")) == 1
    suite.runpytest_subprocess("--endiff", ".", "--lf").assert_outcomes(failed=1)
    suite.runpytest_subprocess("--endiff", ".", "-k", "swapped and s390x", "-x").assert_outcomes(failed=1, deselected=5)
    suite.runpytest_subprocess("--endiff", ".", "--endiff-host", "native").assert_outcomes(passed=2, skipped=1)


def test_a_run_that_judges_nothing_fails(suite):
    assert suite.runpytest_subprocess("--endiff", "blind.mlir").ret == 1
    assert suite.runpytest_subprocess("--endiff", ".", "--endiff-host", "s390").ret == pytest.ExitCode.USAGE_ERROR


def test_known_is_a_strict_xfail(suite):
    entry = (
        "{case: %s.mlir, hosts: s390x, mlir: 19, verdict: wrong, reason: r, varies: true, findings: [{constant: '@g'}]}"
    )
    suite.makefile(".yaml", bugs=f"bugs: [{entry % 'swapped'}, {entry % 'good'}]")
    result = suite.runpytest_subprocess("--endiff", "good.mlir", "swapped.mlir", "--endiff-known-bugs", "bugs.yaml")
    result.assert_outcomes(passed=2, xfailed=1, failed=1)


def test_the_fixture(suite):
    suite.makepyfile(
        """
        from pathlib import Path

        def test_it(endiff):
            output = endiff.run(Path("swapped.mlir"), "mlir-translate --mlir-to-llvmir", host="s390x")
            assert output.constants["@g"].values == [117440512, 1880162560]
        """
    )
    suite.runpytest_subprocess().assert_outcomes(passed=1)


@pytest.mark.slow
def test_under_xdist_it_gives_the_commands_cells(suite, corpus_run):
    expected = essence(corpus_run())
    suite.path.joinpath("swapped.mlir").unlink()
    assert suite.runpytest_subprocess("--endiff", "--endiff-all", "-n", "2", "--endiff-json", "out.json").ret == 0
    assert essence(json.loads(suite.path.joinpath("out.json").read_text())) == expected


@pytest.mark.docker
@pytest.mark.parametrize("options", [(), pytest.param(("--endiff-all",), marks=pytest.mark.slow)])
def test_the_docker_runtime_gives_the_local_verdicts(suite, corpus_run, docker_runtime, options):
    flags = ("--endiff", *options, "--endiff-runtime", "docker", "-n", "2", "--endiff-json", "out.json")
    assert suite.runpytest_subprocess(*flags).ret == 0
    found, local = essence(json.loads(suite.path.joinpath("out.json").read_text())), essence(corpus_run())
    assert len(found) > 15
    assert found == {name: local[name] for name in (local if options else found)}
