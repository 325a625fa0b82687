"""What the builds of `projects:` give to lit. CMake writes the sites, so nothing has to be compiled."""

from dataclasses import dataclass, field
from pathlib import Path

from endiff.config.cmake_projects import build_substitution
from endiff.config.tools import ToolSettings
from endiff.lit.built_sites import sites_of_project
from endiff.platforms import HOSTS
from endiff.toolchains.assemble import with_picked_toolchains
from endiff.toolchains.built.pin import choose_built
from endiff.toolchains.built.project_mlir import find_mlir
from endiff.toolchains.built.projects import configured_project
from endiff.toolchains.debian.trees import Debian


@dataclass
class ProjectBuilds:
    sites: dict[Path, Path] = field(default_factory=dict)  # by the folder of each one's suite
    names: dict[Path, str] = field(default_factory=dict)  # for the host's own folders, a name that all hosts share


def configure_projects(debian: Debian, settings: ToolSettings, host: str) -> ProjectBuilds:
    settings, found = with_picked_toolchains(settings), ProjectBuilds()
    built = choose_built(settings, HOSTS[host])
    mlir = built.mlir if built else settings.mlir
    for name, project in settings.projects.items():
        against = find_mlir(debian, name, HOSTS[host], mlir, built)
        with configured_project(debian, name, project, HOSTS[host], mlir, against) as build:
            found.sites |= sites_of_project(project.source, build.folder)
            found.names[build.folder] = f"%{{{build_substitution(name)}}}"
            if against.is_installed:
                found.names[build.against.prefix / "lib"] = "%{llvm_lib_dir}"
    return found
