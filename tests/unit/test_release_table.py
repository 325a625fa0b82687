"""The table of releases, and Debian's versions."""

import pytest
from endiff import releases
from endiff.config.tools import ToolSettings
from endiff.config.yamlfile import load_text
from endiff.errors import UsageError
from endiff.toolchains.debian.versions import snapshot, source_version, upstream_version
from endiff.values.floats import FLOATS


def test_the_table_is_whole():
    numbers = [release.number for release in releases.RELEASES]
    assert numbers == sorted(set(numbers))
    assert all(releases.since(feature) in numbers for feature in releases.Feature)
    assert set(releases.TYPES_SINCE) <= set(FLOATS)
    for release in releases.RELEASES[:-1]:  # the last is main, whose newest snapshot is in the least stable suite
        assert list(release.suites) == sorted(release.suites, key=releases.ALL_SUITES.index)


@pytest.mark.parametrize(("text", "number"), [("latest", releases.LATEST), ("21", 21), ("'99'", 99)])
def test_a_release_in_the_settings(tmp_path, text, number):
    assert load_text(f"mlir: {text}", ToolSettings, "endiff.yaml", tmp_path).mlir == number


@pytest.mark.parametrize("text", ["0", "19.1", "newest", "-3", "[19]"])
def test_what_is_no_release(tmp_path, text):
    with pytest.raises(UsageError, match="is not an MLIR release"):
        load_text(f"mlir: {text}", ToolSettings, "endiff.yaml", tmp_path)


def test_advice_names_the_newer_releases():
    assert "--mlir 21, 22" in releases.newer_advice(19)
    assert releases.newer_advice(releases.LATEST) == ""


def test_the_nearest_release_with_packages():
    assert [releases.nearest_packaged(number) for number in (19, 20, 99)] == [19, 21, releases.LATEST]


@pytest.mark.parametrize(
    ("version", "parts"),
    [
        ("1:22.1.8-1+b2", ("1:22.1.8-1", "22.1.8", "22.1.8")),
        ("1:21.1.8-3~bpo13+2", ("1:21.1.8-3~bpo13+2", "21.1.8", "21.1.8")),
        ("1:24~++20261220+0a1b-1~exp1", ("1:24~++20261220+0a1b-1~exp1", "24~++20261220+0a1b", "24")),
    ],
)
def test_the_parts_of_a_version(version, parts):
    assert (source_version(version), snapshot(version), upstream_version(version)) == parts
