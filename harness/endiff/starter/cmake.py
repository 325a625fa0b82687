"""What a CMake project builds: as CMake configures it, or else as far as its files show."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from endiff.config.cmake_projects import CMakeProject
from endiff.lit.built_sites import sites_of_project
from endiff.platforms import HOSTS, native
from endiff.toolchains.built.project_mlir import packaged_mlir
from endiff.toolchains.built.project_targets import LIBRARY, PROGRAM
from endiff.toolchains.built.projects import configured_project
from endiff.toolchains.debian.recipes import mlir_tree
from endiff.toolchains.debian.trees import open_debian

_FINDS_MLIR = re.compile(r"(?i:find_package)\s*\(\s*\"?MLIR\b")
_PROJECT = re.compile(r'(?m)^\s*project\s*\(\s*(?:"?([A-Za-z0-9][\w.+-]{0,40}))?', re.I | re.ASCII)
_PROGRAM = re.compile(r'\b(?:add_(?:\w+_)?(?:executable|tool)|\w+_binary)\s*\(\s*(?:NAME\s+)?"?(\w[\w.+-]*)', re.I)
_PLUGIN = re.compile(r'\badd_(?:\w*plugin\s*\(|\w*library\s*\((?=[^)]*\s(?:MODULE|SHARED)\b))\s*"?(\w[\w.+-]*)', re.I)


@dataclass(frozen=True)
class Targets:
    """Each is a CMake target, by the name of the file that it makes."""

    programs: Mapping[str, str]
    libraries: Mapping[str, str]
    suites: frozenset[Path] = field(default_factory=frozenset)  # the folders that the build writes a site for


@dataclass(frozen=True)
class Project:
    name: str
    source: Path  # from the top folder
    written: Targets  # those that its files name in plain words


def find_project(top: Path, files: Sequence[Path]) -> Project | None:
    """The outermost project around a file that calls find_package(MLIR)."""
    texts = {file: _without_comments(top / file) for file in files if _is_cmake(file)}
    for user in sorted((file for file in texts if _FINDS_MLIR.search(texts[file])), key=lambda file: len(file.parts)):
        for source in reversed(user.parents):
            if found := _PROJECT.search(texts.get(source / "CMakeLists.txt", "")):
                name = found[1] or "project"
                whole = "\n".join(text for file, text in texts.items() if file.is_relative_to(source))
                return Project(name, source, _written_targets(re.sub(r"\$\{(CMAKE_)?PROJECT_NAME\}", name, whole)))
    return None


def configured_targets(top: Path, project: Project, mlir: int) -> Targets:
    """`check` goes on in the same build folder. Raises ToolchainError."""
    source, hosts = top / project.source, (native(), HOSTS["s390x"])
    with open_debian(hosts=hosts) as debian:
        debian.trees(*(mlir_tree(host, mlir) for host in hosts))  # settles on a version that both hosts have
        settings = CMakeProject.model_construct(source=source)
        against = packaged_mlir(debian, native(), mlir)
        with configured_project(debian, project.name, settings, native(), mlir, against) as build:
            return Targets(
                {path.name: target for target, path in build.targets.files(PROGRAM).items()},
                {path.name.partition(".so")[0]: target for target, path in build.targets.files(LIBRARY).items()},
                frozenset(sites_of_project(source, build.folder)),
            )


def _is_cmake(file: Path) -> bool:
    return file.name == "CMakeLists.txt" or file.suffix == ".cmake"


def _without_comments(file: Path) -> str:
    return re.sub(r"#\[(=*)\[.*?\]\1\]|#[^\n]*", "", file.read_text("utf-8-sig", "replace"), flags=re.S)


def _written_targets(text: str) -> Targets:
    return Targets({name: name for name in _PROGRAM.findall(text)}, {name: name for name in _PLUGIN.findall(text)})
