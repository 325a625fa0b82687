"""Evaluate a suite's lit configuration as one host would. It is the project's Python, so it has its own process.

Run with a folder that holds a request; the answer goes there too.
"""

import os
import pickle
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import lit.discovery
import lit.formats
import lit.LitConfig
import lit.llvm
import lit.llvm.subst
import lit.Test
import lit.TestingConfig
import lit.util

from endiff.cases.suite import LOCAL_NAMES, UNSUPPORTED
from endiff.lit.file_guard import FileGuard
from endiff.lit.made_sites import SiteMaker
from endiff.lit.messages import ANSWER, REQUEST, Answer, Described, Request
from endiff.lit.other_releases import accept_other_releases
from endiff.lit.site_choice import IS_MADE, SiteChoice
from endiff.lit.tree import TOOLS
from endiff.platforms import HOSTS, Platform, native

_LOOK_IN_FOLDER = lit.discovery.dirContainsTestSuite
_CHOOSES_TESTS = re.compile(r"^(?:[ \t]+[^#\n]*|[^#\n]*\bif\b.*|(?=.*\bif\b))config\.(?:excludes|suffixes)", re.M)
_NAME_THE_SITE = "`projects:` or `lit-site` in endiff.yaml can give it a build's options"
_GUESSED = f"is a test only with an option that endiff guessed to be off; {_NAME_THE_SITE}"


def _pretend(host: Platform, built_for: list[str]) -> None:
    """Make this Python answer as the host's would. `built_for` gathers the triples that the sites really name."""
    sys.byteorder = host.order
    platform.machine = lambda: host.name
    platform.processor = lambda: host.name
    initialize = lit.llvm.initialize

    def initialize_for_the_host(lit_config: Any, config: Any) -> None:
        for name in ("host_triple", "target_triple"):
            if triple := getattr(config, name, ""):
                built_for.extend([] if hasattr(config, IS_MADE) else [triple])
                setattr(config, name, host.triple)
        initialize(lit_config, config)
        config.available_features.add("shell")  # as lit did up to 22, before a configuration could ask

    lit.llvm.initialize = initialize_for_the_host
    # Finding unit tests would start their programs.
    lit.formats.GoogleTest.getTestsInDirectory = lambda *_: ()


def _use_endiffs_tools(tools: Path) -> None:
    """A site's folders hold programs that are not built yet, or that only an emulator can start."""
    which, start = lit.util.which, lit.llvm.subst.ToolSubst.__init__

    def find(command: str, paths: str | None = None) -> Any:
        return str(tools / command) if "/" not in command and (tools / command).is_file() else which(command, paths)

    def start_forgiving(self: Any, *args: Any, **keywords: Any) -> None:
        start(self, *args, **keywords)
        if self.unresolved == "fatal":  # the tests that need it are skipped, and the others must still load
            self.unresolved = "warn"

    lit.util.which, lit.llvm.subst.ToolSubst.__init__ = find, start_forgiving


def _watch_loading(read: list[Path]) -> None:
    """`read` gathers the files of suites whose site is a guess. A guess that one folder rejects spares the others."""
    load = lit.TestingConfig.TestingConfig.load_from_path

    def load_and_note(config: Any, path: str, lit_config: Any) -> None:
        if hasattr(config, "broken"):
            return
        if not hasattr(config, IS_MADE):
            load(config, path, lit_config)
            return
        read.append(Path(path))
        try:
            load(config, path, lit_config)
        except SystemExit as stop:
            if Path(path).name not in LOCAL_NAMES:
                raise
            config.broken = f"{path} fails with the site configuration that endiff made: {stop.__context__ or stop}"
            config.broken += f"\n{_NAME_THE_SITE}, and `exclude` can leave the folder out."

    lit.TestingConfig.TestingConfig.load_from_path = load_and_note


def _guard_files(tree: Path) -> None:
    """The sites that endiff makes are in `tree`. They, and the files that read what they guess, load under guard."""
    load, guard = lit.TestingConfig.TestingConfig.load_from_path, FileGuard(tree)

    def load_under_guard(config: Any, path: str, lit_config: Any) -> None:
        is_guess = hasattr(config, IS_MADE) or hasattr(config, "is_supplied") or Path(path).parent == tree
        with guard.watching(Path(path)) if is_guess else nullcontext():
            load(config, path, lit_config)

    lit.TestingConfig.TestingConfig.load_from_path = load_under_guard


def _list_tests(request: Request, sites: SiteChoice) -> dict[str, dict[str, Described]]:
    lit.discovery.dirContainsTestSuite = sites
    lit_config = lit.LitConfig.LitConfig(
        progname="lit", path=[], diagnostic_level="error", useValgrind=False, valgrindLeakCheck=False,
        valgrindArgs=[], noExecute=True, debug=False, isWindows=False, order="lexical", params={},
    )  # fmt: skip
    caches: tuple[Any, Any] = ({}, {})
    describe, found = cache(_describe), {}
    for path in request.paths:
        tests = _tests_in(path, sites, lit_config, request.suffixes, caches)
        found[path] = {test.getSourcePath(): describe(test.config) for test in tests}
    if lit_config.numErrors:
        sys.exit(2)
    return found


def _tests_in(
    path: str, sites: SiteChoice, lit_config: Any, suffixes: list[str], caches: tuple[Any, Any]
) -> Iterator[Any]:
    suite, inside = lit.discovery.getTestSuite(path, lit_config, caches[0])
    if suite is None:  # only lit.local.cfg files, or nothing at all
        top = Path(path)
        files = [folder / name for name in LOCAL_NAMES for folder in top.parents if (folder / name).is_file()]
        files += (file for name in LOCAL_NAMES for file in top.rglob(name))
        config = lit.TestingConfig.TestingConfig.fromdefaults(lit_config)
        config.suffixes, config.excludes, config.test_format = set(suffixes), {"Inputs"}, lit.formats.ShTest()
        config.is_supplied = True
        config.load_from_path(str(sites.write(sites.maker.plain(files))), lit_config)
        suite, inside = lit.Test.TestSuite("endiff", top.anchor, top.anchor, config), top.parts[1:]
    yield from lit.discovery.getTestsInSuite(suite, inside, lit_config, *caches)


def _describe(config: Any) -> Described:
    format, unsupported = config.test_format, UNSUPPORTED if config.unsupported else ""
    if format is not None and not isinstance(format, lit.formats.ShTest):
        unsupported = unsupported or f"is a test of lit's format {type(format).__name__}, and endiff runs RUN lines"
    substitutions = [*getattr(format, "extra_substitutions", ()), *config.substitutions]
    changed = {name: value for name, value in config.environment.items() if value != os.environ.get(name)}
    changed.pop("LLVM_DISABLE_CRASH_REPORT", None)
    return Described(
        unsupported,
        getattr(config, "broken", ""),
        getattr(config, "is_supplied", False),
        frozenset({"shell", *map(str, config.available_features)}),
        # lit takes a backslash in a value as it stands, unless the value says that it has groups.
        tuple((str(name), str(value), not isinstance(value, str)) for name, value in substitutions),
        tuple((str(name), str(value)) for name, value in changed.items()),
        bool(config.pipefail),
        (config.recursiveExpansionLimit or 0) + 1,
    )


def _add_tests_of_other_options(answer: Answer, request: Request, maker: SiteMaker) -> None:
    """No test may vanish because of a guess, so those that the opposite guess finds are listed too."""
    try:
        others = _list_tests(request, SiteChoice(request, replace(maker, options_on=True), _LOOK_IN_FOLDER))
    except SystemExit:
        answer.warnings.append(f"options that endiff guessed may leave tests out of lit's suite; {_NAME_THE_SITE}")
        return
    for path, tests in others.items():
        answer.tests[path] = dict.fromkeys(tests, Described(_GUESSED)) | answer.tests[path]


def main(tree: Path) -> None:
    request: Request = pickle.loads((tree / REQUEST).read_bytes())
    host, machine = HOSTS[request.host], native().name

    @cache
    def has_assertions() -> bool:
        return "with assertions" in lit.util.executeCommand([str(tree / TOOLS / "mlir-opt"), "--version"])[0]

    built_for: list[str] = []
    guessed_for: list[Path] = []
    accept_other_releases()
    _pretend(host, built_for)
    _use_endiffs_tools(tree / TOOLS)
    _watch_loading(guessed_for)
    _guard_files(tree)
    maker = SiteMaker(host, request.mlir, tree, sys.executable, has_assertions)
    sites = SiteChoice(request, maker, _LOOK_IN_FOLDER)
    tests = _list_tests(request, sites)
    is_own = bool(request.named_site) or (built_for or [machine])[0].startswith(host.name)
    answer = Answer(tests, [] if is_own else sites.found)
    if any(_CHOOSES_TESTS.search(file.read_text(errors="replace")) for file in guessed_for):
        _add_tests_of_other_options(answer, request, maker)
    (tree / ANSWER).write_bytes(pickle.dumps(answer))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
