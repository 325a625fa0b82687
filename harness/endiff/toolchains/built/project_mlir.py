"""The MLIR that a project is built against: Debian's development packages, or a build of endiff's."""

from dataclasses import dataclass, replace
from pathlib import Path

from endiff.errors import ToolchainError
from endiff.platforms import Platform, native
from endiff.toolchains.built.llvm import llvm_folder
from endiff.toolchains.built.own_build import read_cmake_cache
from endiff.toolchains.built.registry import BuiltToolchain
from endiff.toolchains.built.trees import development_tree, tablegen_tree
from endiff.toolchains.debian.mirror import SUITE
from endiff.toolchains.debian.recipes import llvm_program
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.elf import library_folders, runtime_libraries


@dataclass(frozen=True)
class MlirInstall:
    prefix: Path
    sysroot: Path | None
    options: tuple[str, ...]
    identity: str  # a project has a build folder for each
    assertions: bool = False
    suite: str = SUITE  # of Debian's, whose libraries go with it
    link_flags: tuple[str, ...] = ()
    runtime: tuple[Path, ...] = ()  # the C and C++ libraries to link
    find_root: Path | None = None  # if set, CMake looks for libraries and headers nowhere on this machine
    is_installed: bool = False  # and so not a build folder, which has the source's headers behind it
    packaged: int | None = None  # the release, if it is Debian's
    toolchain: BuiltToolchain | None = None

    @property
    def is_borrowed(self) -> bool:
        return bool(self.toolchain and self.toolchain.borrowed)


def find_mlir(debian: Debian, name: str, host: Platform, mlir: int, toolchain: BuiltToolchain | None) -> MlirInstall:
    """For the project `name`: that of `toolchain`, or else Debian's packages."""
    if toolchain is None:
        return packaged_mlir(debian, host, mlir)
    if not toolchain.pinned or toolchain.borrowed:
        return replace(_in_build_folder(name, toolchain), toolchain=toolchain)
    if not tablegen_folder(toolchain.folder).is_dir():
        raise ToolchainError(
            f"the toolchain '{toolchain.name}' has no tablegen that runs on {native().name}",
            "Run `endiff build --pinned` on this machine.",
        )
    return replace(installed_mlir(toolchain.folder, toolchain.assertions), toolchain=toolchain)


def tablegen_folder(prefix: Path) -> Path:
    return prefix / "tablegen" / native().name


def installed_mlir(prefix: Path, assertions: bool) -> MlirInstall:
    """As `endiff build --pinned` lays it out."""
    options = (f"-DENDIFF_NATIVE_TOOLS={tablegen_folder(prefix)}", "-DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER")
    return MlirInstall(prefix, prefix / "sysroot", options, str(prefix), assertions, is_installed=True)


def packaged_mlir(debian: Debian, host: Platform, mlir: int) -> MlirInstall:
    if not host.debian:
        raise ToolchainError(
            f"Debian has no MLIR for {host.name} to build a project against",
            f"Run `endiff build --host {host.name}`.",
        )
    files, generators = debian.trees(development_tree(host, mlir), tablegen_tree(mlir))
    folders = library_folders(files.root, host)
    search = ":".join(map(str, folders))
    options = (
        f"-DENDIFF_NATIVE_TOOLS={llvm_program(generators.root, mlir, '')}",
        *(f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY")),
        "-DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER",
    )
    return MlirInstall(
        files.root / f"usr/lib/llvm-{mlir}",
        files.root,
        options,
        files.digest,
        suite=debian.release(mlir).source(files.facts["suite"]).suites[0],
        link_flags=(f"-Wl,-rpath-link,{search}",),
        runtime=tuple(runtime_libraries(folders)),
        find_root=files.root,
        is_installed=True,
        packaged=mlir,
    )


def _in_build_folder(name: str, toolchain: BuiltToolchain) -> MlirInstall:
    prefix = Path(toolchain.borrowed or llvm_folder(toolchain.name, toolchain.host))
    if toolchain.imported or not (prefix / "lib/cmake/mlir/MLIRConfig.cmake").is_file():
        raise ToolchainError(
            f"the project '{name}' needs MLIR's headers and libraries, and the toolchain "
            f"'{toolchain.name}' for {toolchain.host} has only its tools here",
            f"Build one on this machine with `endiff build --host {toolchain.host} --runtime local`.",
        )
    options = ["-DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER"]
    settings = read_cmake_cache(prefix) if toolchain.borrowed else {}
    options += [f"-D{key}={settings[key]}" for key in ("CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER") if settings.get(key)]
    return MlirInstall(prefix, toolchain.sysroot, tuple(options), str(prefix), toolchain.assertions)
