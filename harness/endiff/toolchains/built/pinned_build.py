"""`endiff build --pinned`: of one commit of LLVM, what the projects link, laid out as an installed MLIR."""

import json
import re
import shutil
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from endiff.config.cmake_projects import CMakeProject
from endiff.errors import UsageError
from endiff.places import write_whole
from endiff.platforms import Platform, host_named, native
from endiff.progress import step
from endiff.toolchains.built import llvm
from endiff.toolchains.built.cmake import BuildPace, CMakeBuilder, copy_recipe, occupied
from endiff.toolchains.built.pin import require_checkout_of
from endiff.toolchains.built.project_mlir import MlirInstall, installed_mlir, tablegen_folder
from endiff.toolchains.built.projects import configured_project, list_needed_files
from endiff.toolchains.built.registry import (
    PROBE,
    RECORD,
    BuiltToolchain,
    all_built,
    forget,
    publish,
    read_record,
)
from endiff.toolchains.built.request import BUILD, PACKAGED, BuildRequest
from endiff.toolchains.built.source import llvm_version
from endiff.toolchains.built.trees import GENERATORS, fit_cmake_packages
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.store import MANIFEST

_LINKED = "endiff-linked.json"  # in a build folder: the libraries that any project has asked it for
_HEADERS_AND_PACKAGES = ("llvm-headers", "mlir-headers", "cmake-exports", "mlir-cmake-exports")
_OPTIONS = (
    "-DENDIFF_PINNED=ON",
    "-DLLVM_INSTALL_UTILS=ON",  # test targets depend on FileCheck's
    "-DMLIR_INSTALL_AGGREGATE_OBJECTS=OFF",  # project/packaged.cmake takes them from the archives
)
Projects = Mapping[str, CMakeProject]


def build_pinned(
    debian: Debian, request: BuildRequest, projects: Projects, pace: BuildPace
) -> Iterator[BuiltToolchain]:
    """Each host's toolchain, as it is finished. One that was imported stays, if it has all that the projects need."""
    hosts = [host_named(name) for name in request.hosts]
    if request.native == BUILD:
        hosts.append(native())
    elif request.native != PACKAGED:
        yield llvm.borrow(debian, request, _checked_source(debian, request))
    elif native() not in hosts:
        forget(debian.store, request.name, native().name)
    for host in dict.fromkeys(hosts):
        kept = next((built for built in all_built() if (built.name, built.host) == (request.name, host.name)), None)
        if kept and kept.imported and kept.pinned and _is_complete(debian, projects, host, kept):
            yield kept
        else:
            yield _build(debian, request, projects, host, pace)


def _is_complete(debian: Debian, projects: Projects, host: Platform, built: BuiltToolchain) -> bool:
    if not tablegen_folder(built.folder).is_dir():
        return False
    against = installed_mlir(built.folder, built.assertions)
    return all(file.exists() for file in _ask_projects(debian, projects, host, built.mlir, against))


def _checked_source(debian: Debian, request: BuildRequest) -> llvm.LlvmSource:
    if not request.source:
        raise UsageError(
            f"to build LLVM {request.pin[:12]}, name a checkout of it with --source",
            f"Make one with `git submodule update --init`, or in a clone of llvm-project: git checkout {request.pin}",
        )
    root = Path(request.source)
    require_checkout_of(debian.launcher, root, request.pin)
    return llvm.LlvmSource(root, llvm_version(root), own=True)


def _build(
    debian: Debian, request: BuildRequest, projects: Projects, host: Platform, pace: BuildPace
) -> BuiltToolchain:
    source = _checked_source(debian, request)
    generators = llvm.build_generators(debian, source, llvm.list_generators(request, source), pace)
    folder, title = llvm.llvm_folder(request.name, host.name), f"MLIR {source.version} for {host.name}"
    with occupied(debian.store, folder.parent, title), debian.store.writing():
        builder = llvm.fresh_builder(debian, host, source, folder.parent)
        options = [*_OPTIONS, *llvm.list_options(builder, copy_recipe(folder.parent), generators, request)]

        def make(libraries: Collection[str], target: str) -> None:
            write_whole(folder / _LINKED, json.dumps(sorted(libraries)).encode())
            linked = f"-DENDIFF_LINKED={';'.join(sorted(libraries))}"
            llvm.make_tools(builder, title, source.root / "llvm", folder, [linked, *options], pace, target)

        # A project says what it links only once CMake has found MLIR, so the headers come first.
        libraries = set(json.loads((folder / _LINKED).read_bytes())) if (folder / _LINKED).is_file() else set()
        make(libraries, "endiff-headers")
        probe = folder.with_name(PROBE)
        _install(builder, title, folder, probe, _HEADERS_AND_PACKAGES)
        needed = _ask_projects(debian, projects, host, source.mlir, installed_mlir(probe, request.assertions))
        libraries |= {match[1] for file in needed if (match := re.fullmatch(r"lib(.+)\.a", file.name))}
        make(libraries, "endiff-tools")

        programs = {file.name for file in needed if file.parent == tablegen_folder(probe)}
        generators = llvm.build_generators(debian, source, sorted({*GENERATORS, *programs}), pace)
        _checked_source(debian, request)  # it may have been edited meanwhile
        with debian.store.draft() as draft, step(f"Storing {title}"):
            _install(builder, title, folder, draft, (*_HEADERS_AND_PACKAGES, "endiff"))
            shutil.copytree(generators, tablegen_folder(draft), ignore=shutil.ignore_patterns(MANIFEST))
            for name in libraries:
                shutil.copy(folder / f"lib/lib{name}.a", draft / "lib")
            record = replace(
                read_record(draft / RECORD),
                name=request.name,
                options=request.options,
                built_at=time.time(),
                origin=f"the pinned LLVM, with {len(libraries)} of its libraries",
                revision=request.pin[:12],
                pinned=True,
            )
            return publish(debian.store, draft, record)


def _install(builder: CMakeBuilder, title: str, folder: Path, prefix: Path, components: Sequence[str]) -> None:
    for component in components:
        words = ["--install", folder, "--component", component, "--prefix", prefix]
        builder.run(f"Laying out {component} of {title}", [builder.cmake, *map(str, words)])
    fit_cmake_packages(prefix)


def _ask_projects(debian: Debian, projects: Projects, host: Platform, mlir: int, against: MlirInstall) -> set[Path]:
    """The libraries and tablegen programs of `against` that their builds would use."""
    needed = set()
    for name, project in projects.items():
        with configured_project(debian, name, project, host, mlir, against) as build:
            needed |= list_needed_files(build, project)
    return needed
