"""Build a CMake project that uses find_package(MLIR) for one host, with no change to its files."""

import re
import shlex
import shutil
import sys
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from endiff.cleanup import trim_cache
from endiff.config.cmake_projects import CMakeProject, build_substitution
from endiff.digests import digest_of, file_digest
from endiff.errors import ToolchainError, UsageError
from endiff.places import cache_dir, write_whole
from endiff.platforms import Platform, native
from endiff.toolchains.built.cmake import BuildPace, CMakeBuilder, cmake_builder, copy_recipe, occupied
from endiff.toolchains.built.coverage import Instrumented
from endiff.toolchains.built.log import LOG
from endiff.toolchains.built.project_advice import MISSING_HEADER, with_advice
from endiff.toolchains.built.project_coverage import find_instrumented, request_coverage, runtime_library
from endiff.toolchains.built.project_helpers import helpers_digest
from endiff.toolchains.built.project_mlir import MlirInstall, find_mlir
from endiff.toolchains.built.project_packages import ProjectPackages, fetch_packages
from endiff.toolchains.built.project_targets import LIBRARY, PROGRAM, CMakeTargets, ask_for_targets
from endiff.toolchains.built.registry import BuiltToolchain, work_folder
from endiff.toolchains.built.source import revision
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.elf import libraries, library_folders
from endiff.toolchains.files import file_program, is_script
from endiff.toolchains.local import LocalRuntime

_KEPT_OBJECT_BYTES = 2 << 30  # for each project and host
_REAL = ".real"  # the ending of a program whose own name a script has taken
_COMPILING = threading.Lock()  # hosts take turns, so that `-j` counts the compilers of them all


@dataclass(frozen=True)
class BuiltProject:
    tools: Mapping[str, Path]
    substitutions: Mapping[str, str]  # for RUN lines: its plugins, and its build folder
    sysroot: Path | None  # with `library_path`, has every library that the tools load
    library_path: tuple[Path, ...]
    origin: str  # for people: the project's name, with its revision where it has one
    helpers: str  # a digest of what its tools may start or open
    instrumented: tuple[Instrumented, ...]


@dataclass(frozen=True)
class ConfiguredProject:
    """A build folder that is up to date with the project's CMake files."""

    title: str
    folder: Path
    targets: CMakeTargets
    builder: CMakeBuilder
    against: MlirInstall
    packages: ProjectPackages


@contextmanager
def configured_project(
    debian: Debian, name: str, project: CMakeProject, host: Platform, mlir: int, against: MlirInstall
) -> Iterator[ConfiguredProject]:
    """No other run uses the folder until the block ends."""
    source = project.source.resolve()
    if not (source / "CMakeLists.txt").is_file():
        raise UsageError(
            f"the project '{name}' has no CMakeLists.txt in {source}", "Correct its `source:` in endiff.yaml."
        )
    packages = fetch_packages(debian, name, project, host, against.suite)
    key = digest_of(str(source), against.identity, *project.cmake_options, *packages.digests, *project.build_programs)
    home = work_folder(f"project-{name}") / host.name / key[:12]
    folder, title = home / "build", f"{name} for {host.name}"
    with occupied(debian.store, home, title), debian.store.writing():
        (home / LOG).write_text("")
        builder = cmake_builder(debian, host, source, home / LOG)
        if against.is_borrowed:  # the user's compiler made that MLIR, so it makes this too
            builder = replace(builder, compiler_options=(), env={"NINJA_STATUS": builder.env["NINJA_STATUS"]})
        builder = replace(builder, env={**builder.env, **packages.environment()})
        ask_for_targets(folder)
        _objects(folder).mkdir(exist_ok=True)
        recipe = copy_recipe(home)
        options = [*builder.compiler_options, *_options(recipe, source, folder, against, packages)]
        if host != native():
            options.append(_emulator_option(LocalRuntime(debian, mlir), host, recipe, against, packages))
        with with_advice(source, against.packaged):
            builder.configure(title, source, folder, [*options, *project.cmake_options])
            builder.make(title, folder, ["build.ninja"], BuildPace())
        yield ConfiguredProject(title, folder, CMakeTargets.read(name, folder), builder, against, packages)


def build_project(
    debian: Debian,
    name: str,
    project: CMakeProject,
    host: Platform,
    mlir: int,
    toolchain: BuiltToolchain | None,
    jobs: int | None = None,
    covered: Collection[Path] = (),
) -> BuiltProject:
    """Rebuild what changed, with at most `jobs` compilers at a time. The tools count the lines of `covered`."""
    source = project.source.resolve()
    against = find_mlir(debian, name, host, mlir, toolchain)
    can_count = host.debian and not against.is_borrowed  # that takes clang, and its runtime
    covered = [file for file in covered if can_count and file.is_relative_to(source)]
    with configured_project(debian, name, project, host, mlir, against) as build:
        files = {target: build.targets.file_of(target, PROGRAM) for target in project.tools.values()}
        files |= {target: build.targets.file_of(target, LIBRARY) for target in project.plugins.values()}
        programs = {target: build.targets.file_of(target, PROGRAM) for target in project.build_programs}
        build.targets.require(project.build_first)
        pace = BuildPace(jobs)
        request_coverage(debian, host, build.builder, build.folder, covered)
        with _COMPILING, with_advice(project.source, against.packaged):
            if toolchain and not toolchain.borrowed:
                _provide_libraries(debian, build, project, toolchain, jobs)
            for target in dict.fromkeys([*project.build_first, *programs]):
                _make(build, [target], pace)
                if target in programs:
                    _make_startable(LocalRuntime(debian, mlir), host, programs[target], build)
            _make(build, list(files), pace)
        trim_cache(_objects(build.folder), _KEPT_OBJECT_BYTES)
        files |= {target: Path(f"{path}{_REAL}") for target, path in programs.items()}
        substitutions = {label: str(_copy_under_digest(files[target])) for label, target in project.plugins.items()}
        instrumented = (find_instrumented(build.builder, build.folder, source, covered),) if covered else ()
        helpers = helpers_digest(source, build.folder)
    return BuiltProject(
        {label: files[target] for label, target in project.tools.items()},
        {build_substitution(name): str(build.folder), **substitutions},
        build.against.sysroot,
        build.packages.library_folders,
        _origin(debian, name, source),
        helpers,
        instrumented,
    )


def list_needed_files(build: ConfiguredProject, project: CMakeProject) -> set[Path]:
    """The libraries and tablegen programs of its MLIR that the build uses, whether they are there or not."""
    targets = [*project.tools.values(), *project.plugins.values(), *project.build_programs, *project.build_first]
    build.targets.require(targets)
    prefix, names = build.against.prefix, set[str]()
    of_mlir = re.compile(rf"/{re.escape(prefix.name)}/(lib/lib[\w+-]+\.a|tablegen/\w+/[\w-]+)")
    # A long link line is in no command, and an archive that a flag names is no input.
    for question in ("inputs", "commands"):
        build.builder.ask_ninja(
            build.folder, "-t", question, *targets, on_line=lambda line: names.update(of_mlir.findall(line))
        )
    return {prefix / name for name in names}


def _make(build: ConfiguredProject, targets: Sequence[str], pace: BuildPace) -> None:
    """Projects often lack a dependency on a generated header, and build only by the luck of Ninja's order."""
    generated: set[str] = set()
    while True:
        try:
            return build.builder.make(build.title, build.folder, targets, pace)
        except ToolchainError as error:
            header = MISSING_HEADER.search(error.message)
            generators = build.targets.generators_of(header[1]) if header else []
            if generated.issuperset(generators):
                raise
        generated.update(generators)
        build.builder.make(build.title, build.folder, generators, pace)


def _objects(folder: Path) -> Path:
    """Every build folder of one project and host shares these."""
    return folder.parent.with_name("objects")


def _origin(debian: Debian, name: str, source: Path) -> str:
    state = revision(debian.launcher, source, "CMakeLists.txt")
    if not state.commit:
        return f"project {name}"
    return f"project {name} at {state.commit}{' (dirty)' if state.dirty else ''}"


def _options(recipe: Path, source: Path, folder: Path, against: MlirInstall, packages: ProjectPackages) -> list[str]:
    flags = "-O0" if against.assertions else "-O0 -DNDEBUG"
    reuse = (recipe / "project/reuse.py", _objects(folder), source, folder, cache_dir())
    launcher = ";".join(map(str, (Path(sys.executable).resolve(), "-IS", *reuse)))
    roots = ";".join(str(root) for root in (against.find_root, packages.host_root) if root)
    includes = [*_headers_as_in_a_checkout(folder, against), *_skips_that_lift(recipe, folder), *packages.compile_flags]
    options = [
        f"-DCMAKE_TOOLCHAIN_FILE={recipe / 'llvm/host.cmake'}",
        f"-DENDIFF_AFTER_MLIR_CONFIG={recipe / 'project/packaged.cmake'}",
        "-DCMAKE_BUILD_TYPE=Release",
        f"-DMLIR_DIR={against.prefix / 'lib/cmake/mlir'}",
        f"-DLLVM_DIR={against.prefix / 'lib/cmake/llvm'}",
        f"-DCMAKE_FIND_ROOT_PATH={roots}",
        f"-DCMAKE_EXE_LINKER_FLAGS_INIT={shlex.join([*against.link_flags, *packages.link_flags])}",
        *(f"-DCMAKE_{kind}_LINKER_FLAGS_INIT={shlex.join(packages.link_flags)}" for kind in ("SHARED", "MODULE")),
    ]
    runtime = shlex.join(map(str, (runtime_library(folder), *against.runtime)))
    for language in ("C", "CXX"):
        options += [
            f"-DCMAKE_{language}_COMPILER_LAUNCHER={launcher}",
            f"-DCMAKE_{language}_FLAGS_RELEASE={flags}",
            f"-DCMAKE_{language}_FLAGS_INIT={shlex.join(includes)}",
            f"-DCMAKE_{language}_STANDARD_LIBRARIES={runtime}",
        ]
    return [*options, *against.options]


def _headers_as_in_a_checkout(folder: Path, against: MlirInstall) -> list[str]:
    """Projects that Bazel builds too write "mlir/include/mlir/...", and find that in their submodule of LLVM.

    Those headers are missing or of another commit, so the packages' own go in front of them.
    """
    if not against.is_installed:
        return []
    checkout = folder / "endiff-llvm-project"
    for link in (checkout / "llvm/include", checkout / "mlir/include"):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(against.prefix / "include")
    return ["-iquote", str(checkout)]


def _skips_that_lift(recipe: Path, folder: Path) -> list[str]:
    """By way of the build folder, since objects are reused only if their flags name no other."""
    link = folder / "endiff-skips"
    link.unlink(missing_ok=True)
    link.symlink_to(recipe / "skips")
    return ["-iquote", str(link), f"-I{link}"]


def _emulator_option(
    runtime: LocalRuntime, host: Platform, recipe: Path, against: MlirInstall, packages: ProjectPackages
) -> str:
    """CMake starts `try_run`'s programs with this, and any command that it knows for one of its targets."""
    root = against.sysroot or runtime.sysroot(host)
    folders = ":".join(map(str, (*packages.library_folders, *library_folders(root, host))))
    words = ("/bin/sh", recipe / "project/emulate.sh", runtime.emulator(host).argv[0], root, folders)
    return f"-DCMAKE_CROSSCOMPILING_EMULATOR={';'.join(map(str, words))}"


def _make_startable(runtime: LocalRuntime, host: Platform, path: Path, build: ConfiguredProject) -> None:
    """Put a script in the place of a newly linked program, which starts it with its host's emulator and libraries."""
    if is_script(path):
        return
    real = path.replace(f"{path}{_REAL}")
    program = file_program(runtime, host, real, build.against.sysroot, build.packages.library_folders)
    words = ["env", *(f"{name}={value}" for name, value in program.env.items()), *program.argv]
    script = Path(f"{path}.new")
    script.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
    shutil.copystat(real, script)  # Ninja goes by the time
    script.replace(path)


def _provide_libraries(
    debian: Debian, build: ConfiguredProject, project: CMakeProject, toolchain: BuiltToolchain, jobs: int | None
) -> None:
    """A toolchain has only the libraries that were asked for, and those in a build folder may be stale."""
    prefix, needed = build.against.prefix, sorted(list_needed_files(build, project))
    if not toolchain.pinned and needed:
        title = f"more of '{toolchain.name}' for {toolchain.host}"
        with occupied(debian.store, prefix.parent, title):
            wanted = [str(file.relative_to(prefix)) for file in needed]
            build.builder.make(title, prefix, wanted, BuildPace(jobs, low_priority=True))
    elif missing := [file.name for file in needed if not file.exists()]:
        raise ToolchainError(
            f"{build.title} needs {missing[0]}, and the pinned LLVM was built without it",
            "Run `endiff build --pinned`.",
        )


def _copy_under_digest(plugin: Path) -> Path:
    """A copy named after its content, so that a remembered result never outlives the plugin that gave it."""
    loaded = [plugin, *filter(None, libraries(plugin, ()).values())]
    copy = plugin.with_name(f"endiff-{digest_of(*map(file_digest, loaded))[:16]}-{plugin.name}")
    if not copy.is_file():
        for older in plugin.parent.glob(f"endiff-{'?' * 16}-{plugin.name}"):
            older.unlink()
        write_whole(copy, plugin.read_bytes())
    return copy
