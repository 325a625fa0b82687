"""Build a CMake project that uses find_package(MLIR) for one host, with no change to its files."""

import json
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from endiff.config.cmake_projects import CMakeProject
from endiff.errors import ToolchainError, UsageError, unknown_name
from endiff.places import cache_dir, write_whole
from endiff.platforms import Platform
from endiff.toolchains.built.cmake import BuildPace, CMakeBuilder, cmake_builder, copy_recipe, occupied
from endiff.toolchains.built.llvm import llvm_folder
from endiff.toolchains.built.log import LOG
from endiff.toolchains.built.registry import BuiltToolchain, work_folder
from endiff.toolchains.built.source import revision
from endiff.toolchains.built.trees import development_tree, tablegen_tree
from endiff.toolchains.debian.recipes import llvm_program
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.elf import libraries, library_folders
from endiff.toolchains.store import digest_of, file_digest

_API = ".cmake/api/v1"
_KEPT_OBJECT_BYTES = 2 << 30  # for each project and host


@dataclass(frozen=True)
class BuiltProject:
    tools: Mapping[str, Path]
    plugins: Mapping[str, Path]
    sysroot: Path | None  # has every library that the tools load
    origin: str  # for people: the project's name, with its revision where it has one


@dataclass(frozen=True)
class _MlirInstall:
    """The MLIR that a project is built against."""

    prefix: Path
    sysroot: Path | None
    options: tuple[str, ...]
    identity: str  # a project has a build folder for each
    assertions: bool = False


def build_project(
    debian: Debian, name: str, project: CMakeProject, host: Platform, mlir: int, toolchain: BuiltToolchain | None
) -> BuiltProject:
    """Rebuild what changed, against `toolchain` or else Debian's packages."""
    source = project.source.resolve()
    if not (source / "CMakeLists.txt").is_file():
        raise UsageError(
            f"the project '{name}' has no CMakeLists.txt in {source}", "Correct its `source:` in endiff.yaml."
        )
    against = _built_mlir(name, toolchain) if toolchain else _packaged_mlir(debian, host, mlir)
    key = digest_of(str(source), against.identity, *project.cmake_options)[:12]
    home = work_folder(f"project-{name}") / host.name / key
    folder, objects, title = home / "build", home.with_name("objects"), f"{name} for {host.name}"
    targets = [*project.tools.values(), *project.plugins.values()]
    with occupied(debian.store, home, title), debian.store.writing():
        (home / LOG).write_text("")
        builder = cmake_builder(debian, host, source, home / LOG)
        if toolchain and toolchain.borrowed:  # the user's compiler made that MLIR, so it makes this too
            builder = replace(builder, compiler_options=(), env={"NINJA_STATUS": builder.env["NINJA_STATUS"]})
        write_whole(folder / _API / "query/codemodel-v2", b"")
        objects.mkdir(exist_ok=True)
        recipe = copy_recipe(home)
        reuse = (recipe / "project/reuse.py", objects, source, folder, cache_dir())
        launcher = (Path(sys.executable).resolve(), "-IS", *reuse)
        options = [*builder.compiler_options, *_options(recipe, launcher, against), *project.cmake_options]
        builder.configure(title, source, folder, options)
        builder.make(title, folder, ["build.ninja"], BuildPace())
        files = _artifacts(name, folder, project)
        if toolchain and not toolchain.borrowed:
            _make_libraries(debian, builder, folder, targets, toolchain)
        builder.make(title, folder, targets, BuildPace())
        _trim(objects)
        plugins = {label: _stamped(files[target]) for label, target in project.plugins.items()}
    state = revision(debian.launcher, source, "CMakeLists.txt")
    origin = f"project {name}"
    if state.commit:
        origin += f" at {state.commit} (dirty)" if state.dirty else f" at {state.commit}"
    tools = {label: files[target] for label, target in project.tools.items()}
    return BuiltProject(tools, plugins, against.sysroot, origin)


def _options(recipe: Path, launcher: Sequence[str | Path], against: _MlirInstall) -> list[str]:
    flags = "-O0" if against.assertions else "-O0 -DNDEBUG"
    return [
        f"-DCMAKE_TOOLCHAIN_FILE={recipe / 'llvm/host.cmake'}",
        f"-DENDIFF_AFTER_MLIR_CONFIG={recipe / 'project/packaged.cmake'}",
        *(f"-DCMAKE_{language}_COMPILER_LAUNCHER={';'.join(map(str, launcher))}" for language in ("C", "CXX")),
        "-DCMAKE_BUILD_TYPE=Release",
        *(f"-DCMAKE_{language}_FLAGS_RELEASE={flags}" for language in ("C", "CXX")),
        f"-DMLIR_DIR={against.prefix / 'lib/cmake/mlir'}",
        f"-DLLVM_DIR={against.prefix / 'lib/cmake/llvm'}",
        *against.options,
    ]


def _packaged_mlir(debian: Debian, host: Platform, mlir: int) -> _MlirInstall:
    if not host.debian:
        raise ToolchainError(
            f"Debian has no MLIR for {host.name} to build a project against",
            f"Run `endiff build --host {host.name}`.",
        )
    files, generators = debian.trees(development_tree(host, mlir), tablegen_tree(mlir))
    folders = library_folders(files.root, host)
    search, runtime = ":".join(map(str, folders)), shlex.join(map(str, _runtime_libraries(folders)))
    options = (
        f"-DENDIFF_NATIVE_TOOLS={llvm_program(generators.root, mlir, '')}",
        f"-DCMAKE_FIND_ROOT_PATH={files.root}",
        *(f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY")),
        "-DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER",
        f'-DCMAKE_EXE_LINKER_FLAGS_INIT="-Wl,-rpath-link,{search}"',
        *(f"-DCMAKE_{language}_STANDARD_LIBRARIES={runtime}" for language in ("C", "CXX")),
    )
    return _MlirInstall(files.root / f"usr/lib/llvm-{mlir}", files.root, options, files.digest)


def _runtime_libraries(folders: Sequence[Path]) -> list[Path]:
    """The C and C++ libraries that MLIR was built against. The compiler's own may be too old to link it with."""
    cxx = next(path for folder in folders if (path := folder / "libstdc++.so.6").exists())
    return [cxx, *filter(None, libraries(cxx, folders).values())]


def _built_mlir(name: str, toolchain: BuiltToolchain) -> _MlirInstall:
    prefix = Path(toolchain.borrowed or llvm_folder(toolchain.name, toolchain.host))
    if toolchain.imported or not (prefix / "lib/cmake/mlir/MLIRConfig.cmake").is_file():
        raise ToolchainError(
            f"the project '{name}' needs MLIR's headers and libraries, and the toolchain "
            f"'{toolchain.name}' for {toolchain.host} has only its tools here",
            f"Build one on this machine with `endiff build --host {toolchain.host} --runtime local`.",
        )
    options = ["-DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER"]
    if toolchain.borrowed and (prefix / "CMakeCache.txt").is_file():
        compilers = re.findall(r"^(CMAKE_C(?:XX)?_COMPILER):\w+=(.+)", (prefix / "CMakeCache.txt").read_text(), re.M)
        options += [f"-D{variable}={compiler}" for variable, compiler in compilers]
    return _MlirInstall(prefix, toolchain.sysroot, tuple(options), str(prefix), toolchain.assertions)


def _make_libraries(
    debian: Debian, builder: CMakeBuilder, folder: Path, targets: Sequence[str], toolchain: BuiltToolchain
) -> None:
    """`endiff build` makes only what its own tools need, so those that a project links may be missing or stale."""
    llvm = llvm_folder(toolchain.name, toolchain.host)
    inputs = [Path(line.strip("'")) for line in builder.ask_ninja(folder, "-t", "inputs", *targets).lines]
    linked = [path for path in inputs if path.is_relative_to(llvm) and (path.suffix == ".a" or not path.exists())]
    if wanted := [str(path.relative_to(llvm)) for path in linked]:
        title = f"more of '{toolchain.name}' for {toolchain.host}"
        with occupied(debian.store, llvm.parent, title):
            builder.make(title, llvm, wanted, BuildPace(low_priority=True))


def _artifacts(name: str, folder: Path, project: CMakeProject) -> dict[str, Path]:
    """The file that each wanted target makes, from CMake's own description of the project."""
    reply = folder / _API / "reply"
    index = json.loads(max(reply.glob("index-*.json")).read_bytes())
    model = json.loads((reply / index["reply"]["codemodel-v2"]["jsonFile"]).read_bytes())
    listed = {target["name"]: target["jsonFile"] for target in model["configurations"][0]["targets"]}
    files = {}
    for targets, kinds, what in (
        (project.tools, ("EXECUTABLE",), "a program"),
        (project.plugins, ("MODULE_LIBRARY", "SHARED_LIBRARY"), "a shared library"),
    ):
        for target in targets.values():
            if target not in listed:
                raise UsageError(f"the project '{name}': {unknown_name('CMake target', target, listed)}")
            described = json.loads((reply / listed[target]).read_bytes())
            if described["type"] not in kinds:
                raise UsageError(f"the project '{name}': the CMake target '{target}' is not {what}")
            files[target] = folder / described["artifacts"][0]["path"]
    return files


def _trim(objects: Path) -> None:
    """Keep the objects that were used last."""
    files = []
    for path in objects.iterdir():
        with suppress(FileNotFoundError):  # another checkout's build shares the folder
            status = path.stat()
            files.append((status.st_mtime, status.st_size, path))
    total = 0
    for _, size, path in sorted(files, reverse=True):
        total += size
        if total > _KEPT_OBJECT_BYTES:
            path.unlink(missing_ok=True)


def _stamped(plugin: Path) -> Path:
    """A copy named after its content, so that a remembered result never outlives the plugin that gave it."""
    loaded = [plugin, *filter(None, libraries(plugin, ()).values())]
    copy = plugin.with_name(f"endiff-{digest_of(*map(file_digest, loaded))[:16]}-{plugin.name}")
    if not copy.is_file():
        for older in plugin.parent.glob(f"endiff-{'?' * 16}-{plugin.name}"):
            older.unlink()
        write_whole(copy, plugin.read_bytes())
    return copy
