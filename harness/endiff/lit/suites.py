"""What a suite's own lit configuration says of its files, on each host."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from endiff.cases.actions import Vocabulary
from endiff.cases.lit import Settings, Substitution
from endiff.cases.paths import BUILD_TREE
from endiff.cases.shell_state import is_reserved
from endiff.cases.suite import SITE_NAMES, has_lit_config, real_folder
from endiff.cleanup import scratch_folder
from endiff.config.project import Config
from endiff.errors import UsageError
from endiff.launch.local import LocalLauncher
from endiff.launch.system import run_job
from endiff.lit.sites import LIBRARIES, OBJECTS, TOOLS
from endiff.platforms import host_named
from endiff.toolchains import stock
from endiff.toolchains.once import in_parallel

_HELPERS = (*stock.TEST_TOOLS, "not")
_NAME = re.compile(r"%\{[-_:0-9a-zA-Z]+\}")
_TOOL_PATH = re.compile(r"""(?<![^\s"'=])/[^\s"']*/bin/([-+.\w]+)(?![^\s"'])""")
_LIBRARY_PATH = re.compile(rf"""(?<![^\s"'=,])/[^\s"',]*/lib({"|".join(stock.RUNNER_LIBRARIES)})\.so\b""")


class LitSuites:
    """Evaluates each path once for each of `base`'s hosts. `base` has what endiff.yaml says."""

    def __init__(
        self, config: Config, root: Path, base: Mapping[str, Settings], vocabulary: Vocabulary, suffixes: Iterable[str]
    ) -> None:
        self._config, self._root, self._base, self._vocabulary = config, root, base, vocabulary
        self._suffixes = list(suffixes)
        self._tests: dict[str, list[Path]] = {}  # by the path that lit was given
        self._settings: dict[Path, dict[str, Settings]] = {}

    def tests(self, paths: Sequence[Path]) -> list[list[Path]]:
        """For each path, the files that lit takes for tests on some host, each by its real folder."""
        whole = [os.path.abspath(path) for path in paths]  # noqa: PTH100
        if new := [path for path in dict.fromkeys(whole) if path not in self._tests]:
            found: dict[str, dict[str, dict[Path, Settings]]] = {}
            in_parallel([partial(self._evaluate, host, new, found) for host in self._base])
            for path in new:
                self._tests[path] = sorted({test for by_path in found.values() for test in by_path[path]})
                for test in self._tests[path]:
                    self._settings[test] = {
                        host: found[host][path].get(test) or replace(base, unsupported=True)
                        for host, base in self._base.items()
                    }
        return [self._tests[path] for path in whole]

    def settings_for(self, path: Path, otherwise: Mapping[str, Settings]) -> Mapping[str, Settings]:
        key = real_folder(path)
        if key not in self._settings and any(map(has_lit_config, path.parents)):
            self.tests([path])
        return self._settings.get(key, otherwise)

    def _evaluate(self, host: str, paths: list[str], found: dict[str, dict[str, dict[Path, Settings]]]) -> None:
        with scratch_folder() as folder, LocalLauncher() as launcher:
            tree = Path(folder).resolve()
            self._make_tree(tree, host)
            request = {"host": host, "paths": paths, "mlir": self._config.mlir, "suffixes": self._suffixes}
            request |= {"site": self._named_site(host), "builds": list(map(str, self._builds(host)))}
            (tree / "request.json").write_text(json.dumps(request))
            worker = [sys.executable, "-P", "-B", "-m", "endiff.lit.worker", str(tree)]
            ended = run_job(launcher, worker, cwd=Path.cwd())
            if ended.status or not (tree / "answer.json").exists():
                advice = "If it needs a build, name the build's lit.site.cfg.py under `lit-site` in endiff.yaml."
                raise UsageError(f"lit cannot load the suite's configuration for {host}:\n{ended.tail()}", advice)
            answer = json.loads((tree / "answer.json").read_text())
        foreign = {build for site in answer["foreign_sites"] for build in _cmake_trees(Path(site))}
        configs = {int(key): self._merged(host, each, tree, foreign) for key, each in answer["configs"].items()}
        found[host] = {
            path: {real_folder(Path(test)): configs[key] for test, key in tests.items()}
            for path, tests in answer["tests"].items()
        }

    def _make_tree(self, tree: Path, host: str) -> None:
        """A configuration looks for its tools in a build tree, and asks some of them what they can do."""
        for name in (TOOLS, LIBRARIES, OBJECTS):
            (tree / name).mkdir(parents=True)
        config = self._config
        words = [sys.executable, "-m", "endiff", "exec", "--host", host, "--mlir", str(config.mlir)]
        words += ["--runtime", config.runtime, *(word for name in config.toolchains for word in ("--toolchain", name))]
        for name in self._vocabulary.tools.union(_HELPERS):
            script = tree / TOOLS / name
            script.write_text(
                f'#!/bin/sh\ncd {shlex.quote(str(self._root))} && exec {shlex.join([*words, name])} "$@"\n'
            )
            script.chmod(0o700)
        for name in stock.RUNNER_LIBRARIES:
            (tree / LIBRARIES / f"lib{name}.so").touch()

    def _named_site(self, host: str) -> str | None:
        site = next((path for name, path in self._config.lit_site.items() if host_named(name).name == host), None)
        if site is None:
            return None
        for path in (site, *(site / name for name in SITE_NAMES)):
            if path.is_file():
                return str(path.absolute())
        raise UsageError(f"lit-site: {site} is not a site configuration, nor a folder with a {SITE_NAMES[0]}")

    def _builds(self, host: str) -> list[Path]:
        """The trees that the host's own tools are in, and then those at the top of the project."""
        own = (program.parent.parent for program in self._config.tools_of(host).programs.values())
        return list(dict.fromkeys([*own, *sorted(path for path in self._root.glob("build*") if path.is_dir())]))

    def _merged(self, host: str, described: dict[str, Any], tree: Path, foreign: set[Path]) -> Settings:
        base, config = self._base[host], self._config
        own_features = base.features if described["is_supplied"] else {f"mlir-{config.mlir}", *config.features}
        table = []
        for name, value, has_groups in described["substitutions"]:
            if not _names_one_of(name, (*self._vocabulary.late, "%shlibext")):
                value = _in_endiffs_words(value, tree, foreign)
                is_plain = bool(_NAME.fullmatch(name)) and not has_groups
                template = value if is_plain or has_groups else value.replace("\\", "\\\\")
                table.append(Substitution(name, template, is_pattern=not is_plain))
        environment = described["environment"].items()
        return Settings(
            frozenset(described["features"]).union(own_features),
            (*base.substitutions, *table),
            from_lit=True,
            unsupported=described["unsupported"],
            environment=tuple(each for each in environment if not is_reserved(each[0]) and str(tree) not in each[1]),
            pipefail=described["pipefail"],
            passes=described["passes"],
        )


def _names_one_of(pattern: str, names: Iterable[str]) -> bool:
    try:
        return any(re.fullmatch(pattern, name) for name in names)
    except re.error as error:
        raise UsageError(f"lit's configuration has the substitution '{pattern}', which is not valid: {error}") from None


def _in_endiffs_words(value: str, tree: Path, foreign: set[Path]) -> str:
    """Tools and the runner's libraries go by name, so that each host uses its own."""
    for folder in (TOOLS, f"{OBJECTS}/bin"):
        value = value.replace(f"{tree / folder}/", "")
    value = value.replace(str(tree / LIBRARIES), "%{mlir_lib_dir}").replace(str(tree), BUILD_TREE)
    value = _LIBRARY_PATH.sub(r"%{\1}", _TOOL_PATH.sub(r"\1", value))
    for build in foreign:  # another host's programs and plugins are of no use here
        value = value.replace(str(build), BUILD_TREE)
    return value


def _cmake_trees(site: Path) -> list[Path]:
    return [folder for folder in site.parents if (folder / "CMakeCache.txt").is_file()]
