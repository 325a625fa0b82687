"""Evaluate a suite's lit configuration as one host would. It is the project's Python, so it has its own process.

Run with a folder that holds `request.json`; the answer goes into `answer.json` there.
"""

import json
import os
import platform
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import lit.discovery
import lit.formats
import lit.LitConfig
import lit.llvm
import lit.Test
import lit.TestingConfig
import lit.util

from endiff.cases.suite import LOCAL_NAMES, SITE_NAMES
from endiff.lit.sites import TOOLS, SiteMaker, loads, site_in_builds
from endiff.platforms import HOSTS, Platform, native


class _Sites:
    """Stands in for lit's `config_map`, which sends it from a suite's configuration to the site's."""

    def __init__(self, maker: SiteMaker, named: Path | None, builds: list[Path]) -> None:
        self.maker, self.named, self.builds = maker, named, builds
        self.used: list[Path] = []  # the real ones

    def get(self, path: str) -> str:
        config = Path(path)
        if config.name in SITE_NAMES:
            site: Path | None = config
        elif self.named and (not self.used or loads(self.named, config)):
            site = self.named
        else:
            site = site_in_builds(config, self.builds)
        if site:
            self.used.append(site)
        return str(site or self.written(self.maker.text(config)))

    def written(self, text: str) -> Path:
        path = self.maker.tree / f"site-{len(list(self.maker.tree.iterdir()))}.py"
        path.write_text(text)
        return path


def _pretend(host: Platform, built_for: list[str]) -> None:
    """Make this Python answer as the host's would. `built_for` gathers the triples that the sites really name."""
    sys.byteorder = host.order
    platform.machine = lambda: host.name
    platform.processor = lambda: host.name
    initialize = lit.llvm.initialize

    def for_the_host(lit_config: Any, config: Any) -> None:
        for name in ("host_triple", "target_triple"):
            if triple := getattr(config, name, ""):
                built_for.append(triple)
                setattr(config, name, host.triple)
        initialize(lit_config, config)

    lit.llvm.initialize = for_the_host
    # Finding unit tests would start their programs, which endiff does not run.
    lit.formats.GoogleTest.getTestsInDirectory = lambda *_: ()


def _tests(path: str, sites: _Sites, lit_config: Any, suffixes: list[str], caches: tuple[Any, Any]) -> Iterator[Any]:
    suite, inside = lit.discovery.getTestSuite(path, lit_config, caches[0])
    if suite is None:  # only lit.local.cfg files, or nothing at all
        top = Path(path)
        files = [folder / name for name in LOCAL_NAMES for folder in top.parents if (folder / name).is_file()]
        files += (file for name in LOCAL_NAMES for file in top.rglob(name))
        config = lit.TestingConfig.TestingConfig.fromdefaults(lit_config)
        config.suffixes, config.excludes, config.test_format = set(suffixes), {"Inputs"}, lit.formats.ShTest()
        config.is_supplied = True
        config.load_from_path(str(sites.written(sites.maker.plain(files))), lit_config)
        suite, inside = lit.Test.TestSuite("endiff", top.anchor, top.anchor, config), top.parts[1:]
    yield from lit.discovery.getTestsInSuite(suite, inside, lit_config, *caches)


def _described(config: Any) -> dict[str, Any]:
    return {
        "unsupported": bool(config.unsupported),
        "is_supplied": getattr(config, "is_supplied", False),
        "features": sorted(map(str, config.available_features)),
        # lit takes a backslash in a value as it stands, unless the value says that it has groups.
        "substitutions": [(str(name), str(value), not isinstance(value, str)) for name, value in config.substitutions],
        "environment": {
            str(name): str(value)
            for name, value in config.environment.items()
            if value != os.environ.get(name) and name != "LLVM_DISABLE_CRASH_REPORT"
        },
        "pipefail": bool(config.pipefail),
        "passes": (config.recursiveExpansionLimit or 0) + 1,
    }


def main(tree: Path) -> None:
    request = json.loads((tree / "request.json").read_text())
    host = HOSTS[request["host"]]

    @cache
    def has_assertions() -> bool:
        return "with assertions" in lit.util.executeCommand([str(tree / TOOLS / "mlir-opt"), "--version"])[0]

    maker = SiteMaker(host, request["mlir"], tree, sys.executable, has_assertions)
    sites = _Sites(maker, request["site"] and Path(request["site"]), [Path(each) for each in request["builds"]])
    lit_config = lit.LitConfig.LitConfig(
        progname="lit", path=[], diagnostic_level="error", useValgrind=False, valgrindLeakCheck=False,
        valgrindArgs=[], noExecute=True, debug=False, isWindows=False, order="lexical", params={"config_map": sites},
    )  # fmt: skip
    built_for: list[str] = []
    machine = native().name
    _pretend(host, built_for)
    caches: tuple[Any, Any] = ({}, {})
    configs: dict[int, dict[str, Any]] = {}
    found: dict[str, dict[str, int]] = {}
    for path in request["paths"]:
        tests = list(_tests(path, sites, lit_config, request["suffixes"], caches))
        configs |= {id(config): _described(config) for config in {test.config for test in tests}}
        found[path] = {test.getSourcePath(): id(test.config) for test in tests}
    if lit_config.numErrors:
        sys.exit(2)
    is_own = bool(request["site"]) or (built_for or [machine])[0].startswith(host.name)
    foreign = [] if is_own else [str(site) for site in sites.used]
    (tree / "answer.json").write_text(json.dumps({"configs": configs, "tests": found, "foreign_sites": foreign}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
