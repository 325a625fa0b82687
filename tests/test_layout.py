"""Data flows one way, and only `launch` starts processes."""

import ast
import re

import pytest
from projects import TOP

PACKAGE = TOP / "harness/endiff"
# Each may import those before it.
ORDER = (
    "errors", "limits", "digests", "places", "platforms", "releases", "progress", "locks", "cleanup", "options",
    "values", "decode", "launch", "config", "toolchains", "cases", "lit", "judge", "baseline", "coverage", "report",
    "plan", "run", "execute", "sharpen", "unit_tests", "check", "audit", "gate", "diagnose", "hunt",
    "api", "pytest_plugin", "plugin", "starter", "cli",
)  # fmt: skip
NO_IO = {"os", "pathlib", "shutil", "tempfile", "subprocess", "socket", "endiff.launch", "endiff.places"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", ORDER)
def test_imports_go_one_way(layer):
    files = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
    names = {name for file in files for name in imports(file)}
    later = tuple(f"endiff.{each}." for each in ORDER[ORDER.index(layer) + 1 :])
    assert files
    assert [name for name in names if f"{name}.".startswith(later)] == []
    if layer in ("values", "decode", "judge", "baseline"):
        assert [name for name in names if any(f"{name}.".startswith(f"{io}.") for io in NO_IO)] == []
    if layer != "launch":
        assert [name for name in names if name.startswith("subprocess")] == []
    if layer not in ("pytest_plugin", "plugin"):
        assert [name for name in names if name.startswith("pytest")] == []


def test_every_module_has_a_place_in_the_order():
    present = {path.stem for path in PACKAGE.iterdir() if not path.name.startswith(("_", "py.typed", "data"))}
    assert present == set(ORDER)


def test_possessive_groups_work_on_early_releases_of_python_3_11():
    """decode/text.py says why."""
    endings = [
        ending for file in PACKAGE.rglob("*.py") for ending in re.findall(r"(.{5})(?<!\\)\)[*+?]\+", file.read_text())
    ]
    assert set(endings) == {"|(?!)"}
