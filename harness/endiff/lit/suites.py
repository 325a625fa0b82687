"""What a suite's own lit configuration says of its files, on each host."""

import os
import pickle
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from endiff.cases.actions import Vocabulary
from endiff.cases.lit import Settings
from endiff.cases.paths import BUILD_TREE
from endiff.cases.suite import SITE_NAMES, UNSUPPORTED, has_lit_config, real_folder
from endiff.cleanup import scratch_folder
from endiff.config.project import Config
from endiff.errors import UsageError
from endiff.launch.local import LocalLauncher
from endiff.launch.system import run_job
from endiff.lit.built_sites import cmake_trees
from endiff.lit.messages import ANSWER, REQUEST, Answer, Request
from endiff.lit.project_builds import ProjectBuilds, configure_projects
from endiff.lit.translation import Translation
from endiff.lit.tree import make_tree
from endiff.platforms import host_named
from endiff.toolchains.debian.trees import Debian, open_debian
from endiff.toolchains.once import in_parallel

_ADVICE = "If it needs a build, declare that under `projects:` in endiff.yaml, or name its site under `lit-site`."


class LitSuites:
    """Evaluates each path once for each of `base`'s hosts. `base` has what endiff.yaml says."""

    def __init__(
        self, config: Config, root: Path, base: Mapping[str, Settings], vocabulary: Vocabulary, suffixes: Iterable[str]
    ) -> None:
        self.warnings: list[str] = []
        self._config, self._root, self._base, self._vocabulary = config, root, base, vocabulary
        self._suffixes = list(suffixes)
        self._tests: dict[str, list[Path]] = {}  # by the path that lit was given
        self._settings: dict[Path, dict[str, Settings]] = {}
        self._projects: dict[str, ProjectBuilds] = {}

    def tests(self, paths: Sequence[Path]) -> list[list[Path]]:
        whole = [os.path.abspath(path) for path in paths]  # noqa: PTH100
        if new := [path for path in dict.fromkeys(whole) if path not in self._tests]:
            with open_debian(self._config.mirror, repositories=self._config.repositories) as debian:
                answers = in_parallel([partial(self._evaluate, debian, host, new) for host in self._base])
            for path in new:
                self._keep(path, {host: answer[path] for host, answer in zip(self._base, answers, strict=True)})
        return [self._tests[path] for path in whole]

    def settings_for(self, path: Path, otherwise: Mapping[str, Settings]) -> Mapping[str, Settings]:
        key = real_folder(path)
        if key not in self._settings and any(map(has_lit_config, path.parents)):
            self.tests([path])
        return self._settings.get(key, otherwise)

    def _keep(self, path: str, by_host: Mapping[str, Mapping[Path, Settings]]) -> None:
        self._tests[path] = sorted(set().union(*by_host.values()))
        for test in self._tests[path]:
            self._settings[test] = {
                host: by_host[host].get(test) or replace(base, unsupported=UNSUPPORTED)
                for host, base in self._base.items()
            }

    def _evaluate(self, debian: Debian, host: str, paths: list[str]) -> dict[str, dict[Path, Settings]]:
        config = self._config
        if host not in self._projects:
            self._projects[host] = configure_projects(debian, config, host) if config.projects else ProjectBuilds()
        projects = self._projects[host]
        site, builds = self._named_site(host), self._builds(host)
        with scratch_folder() as folder:
            tree = folder.resolve()
            make_tree(tree, host, config, self._vocabulary.tools)
            request = Request(host, config.mlir, paths, self._suffixes, site, projects.sites, builds)
            answer = _ask(debian.launcher, tree, request)
        self.warnings += [warning for warning in answer.warnings if warning not in self.warnings]
        # Another host's programs and plugins are of no use here.
        foreign = {build: BUILD_TREE for site in answer.foreign_sites for build in cmake_trees(site)}
        features = frozenset({f"mlir-{config.mlir}", *config.features})
        translation = Translation(self._base[host], features, self._vocabulary.late, tree, foreign | projects.names)
        settings_of = cache(translation.settings)
        found = {}
        for path, tests in answer.tests.items():
            found[path] = {real_folder(Path(test)): settings_of(described) for test, described in tests.items()}
        return found

    def _named_site(self, host: str) -> Path | None:
        site = next((path for name, path in self._config.lit_site.items() if host_named(name).name == host), None)
        if site is None:
            return None
        for path in (site, *(site / name for name in SITE_NAMES)):
            if path.is_file():
                return path.absolute()
        raise UsageError(f"lit-site: {site} is not a site configuration, nor a folder with a {SITE_NAMES[0]}")

    def _builds(self, host: str) -> list[Path]:
        """The trees that the host's own tools are in, and then those at the top of the project."""
        builds = []
        for program in self._config.tools_of(host).programs.values():
            builds += [program.parent.parent, *cmake_trees(program)]
        # In LLVM's checkout such a tree has other options than the packages that the tools are made of.
        if not self._config.llvm_checkout:
            builds += sorted(path for path in self._root.glob("build*") if path.is_dir())
        return list(dict.fromkeys(builds))


def _ask(launcher: LocalLauncher, tree: Path, request: Request) -> Answer:
    (tree / REQUEST).write_bytes(pickle.dumps(request))
    ended = run_job(launcher, [sys.executable, "-P", "-B", "-m", "endiff.lit.worker", str(tree)], cwd=Path.cwd())
    if ended.status or not (tree / ANSWER).exists():
        raise UsageError(f"lit cannot load the suite's configuration for {request.host}:\n{ended.tail()}", _ADVICE)
    answer: Answer = pickle.loads((tree / ANSWER).read_bytes())
    return answer
