"""The pytest plugin's entry point. Every pytest run imports this, so it holds only the options."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from endiff.options import FLAGS, Options

if TYPE_CHECKING:
    from endiff.api import Endiff

__all__ = ["endiff_fixture", "pytest_addoption", "pytest_configure"]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("endiff", "endiff: MLIR fixtures on little- and big-endian hosts")
    group.addoption("--endiff", action="store_true", help="Make a test of each cell of the fixtures.")
    for flag in FLAGS:
        name, dest = f"--endiff-{flag.name}", f"endiff_{flag.field}"
        if flag.metavar:
            action = "append" if flag.repeats else "store"
            group.addoption(name, dest=dest, action=action, metavar=flag.metavar, help=flag.help)
        else:
            group.addoption(name, dest=dest, action="store_true", help=flag.help)
    parser.addini("endiff", "Collect endiff's fixtures beside the other tests.", type="bool", default=False)


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("endiff") or config.getini("endiff"):
        from endiff.pytest_plugin.session import activate

        activate(config)
    elif config.getoption("endiff_everything") or config.getoption("endiff_json"):
        raise pytest.UsageError("--endiff-all and --endiff-json need --endiff")


@pytest.fixture(scope="session", name="endiff")
def endiff_fixture(request: pytest.FixtureRequest) -> Iterator["Endiff"]:
    """Run a pipeline on a host and get its decoded constants: `endiff.run(text, "mlir-opt", host="s390x")`."""
    from endiff.api import open_endiff
    from endiff.pytest_plugin.session import options_of

    # These options choose and report the session's own cells, and a test's calls must not overwrite its reports.
    of_the_session = ("everything", "run", "cells", "shard", "baseline", "json", "junit", "html")
    options = {name: value for name, value in vars(options_of(request.config)).items() if name not in of_the_session}
    with open_endiff(Options.of(options)) as opened:
        yield opened
