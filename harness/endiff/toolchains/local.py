"""The local runtime: Debian's programs in the cache, started through their own loader or qemu."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from endiff.digests import digest_of
from endiff.errors import ToolchainError
from endiff.launch.command import Program
from endiff.platforms import Platform, native
from endiff.progress import step
from endiff.toolchains.built.registry import BuiltToolchain
from endiff.toolchains.debian import recipes
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.debian.versions import upstream_version
from endiff.toolchains.files import file_program
from endiff.toolchains.model import Packages, Supplier, Toolchain
from endiff.toolchains.runtime import HostLauncher
from endiff.toolchains.stock import HOST_TOOLS, PARSE_FIRST, library_substitutions, with_both_runners


class LocalRuntime:
    def __init__(self, debian: Debian, mlir: int) -> None:
        if os.uname().sysname != "Linux":
            raise ToolchainError("the local runtime runs Linux programs, so it needs Linux", "Use --runtime docker.")
        self._debian = debian
        self._mlir = mlir

    def stock(self, host: Platform) -> Toolchain:
        recipe = recipes.mlir_tree(host, self._mlir)
        emulators = [] if host == native() else [recipes.qemu_tree()]
        tree, *_ = self._debian.trees(recipe, *emulators)
        names = [name for name in HOST_TOOLS if recipes.llvm_program(tree.root, self._mlir, name).exists()]
        tools = with_both_runners({name: self._llvm_program(host, name, self._mlir) for name in names})
        source = self._debian.release(self._mlir).source(tree.facts["suite"])
        packages = Packages(source.suites, tree.facts["version"])
        return Toolchain(
            name=f"debian-{self._mlir}",
            host=host.name,
            version=upstream_version(packages.version),
            tools=tools,
            origin=f"{source.title}, {packages.version}",
            substitutions=library_substitutions(str(recipes.runner_libraries(tree.root, self._mlir)), os.path.isfile),
            suppliers=dict.fromkeys(tools, Supplier.STOCK),
            packages=packages,
        )

    def update(self) -> None:
        with step(f"Looking for a newer MLIR {self._mlir}") as report:
            self._debian.release(self._mlir).choose(recipes.mlir_tree(native(), self._mlir).need, report)

    def forget(self) -> None:
        pass

    def team_image(self, host: Platform) -> None:
        return None

    def built_tools(self, host: Platform, built: BuiltToolchain) -> Mapping[str, Program]:
        return {name: file_program(self, host, path, built.sysroot) for name, path in built.tools.items()}

    def place(self, host: Platform, files: Sequence[Path] = ()) -> HostLauncher:
        if host == native():
            return HostLauncher(self._debian.launcher, None, "")
        qemu = self.emulator(host)
        return HostLauncher(qemu.launcher, qemu.argv[0], qemu.digest)

    def sysroot(self, host: Platform) -> Path:
        return default_sysroot(self._debian, host, self._mlir)

    def plugin_compiler(self, host: Platform, folders: Sequence[Path] = ()) -> Program:
        headers, _ = self._debian.trees(recipes.headers_tree(host, self._mlir), recipes.compiler_tree(host, "g++"))
        compiler = compiler_program(self._debian, host, "g++")
        include = ("-isystem", str(headers.root / f"usr/lib/llvm-{self._mlir}/include"))
        return replace(compiler, argv=(*compiler.argv, *include), digest=digest_of(compiler.digest, headers.digest))

    def llvm_tool(self, name: str, mlir: int) -> Program:
        return self._llvm_program(native(), name, mlir)

    def c_compiler(self, target: Platform) -> Program:
        return compiler_program(self._debian, target, "gcc")

    def emulator(self, target: Platform) -> Program:
        tree = self._debian.tree(recipes.qemu_tree())
        argv = (str(tree.root / "usr/bin" / target.qemu), *target.qemu_flags)
        return Program(argv, self._debian.launcher, digest_of(tree.digest, target.qemu, *target.qemu_flags))

    def _llvm_program(self, host: Platform, name: str, mlir: int) -> Program:
        tree, place = self._debian.tree(recipes.mlir_tree(host, mlir)), self.place(host)
        argv = recipes.through_loader(tree.root, host, recipes.llvm_program(tree.root, mlir, name))
        argv = (place.qemu, *argv) if place.qemu else argv
        return Program(
            argv, place.launcher, digest_of(tree.digest, place.digest, name), parses_first=name in PARSE_FIRST
        )


def default_sysroot(debian: Debian, host: Platform, mlir: int) -> Path:
    """Debian's C and C++ libraries for the host and, where it has MLIR, all that MLIR loads."""
    if host.debian:
        return debian.tree(recipes.mlir_tree(host, mlir)).root
    return debian.tree(recipes.libraries_tree(host)).root / "usr" / host.gnu


def compiler_program(debian: Debian, target: Platform, driver: str) -> Program:
    """An unpacked gcc or g++. Without --sysroot and -B it would silently use this machine's files and as."""
    tree = debian.tree(recipes.compiler_tree(target, driver))
    flags = ("-fno-use-linker-plugin", *target.cc_flags)
    own_files = (f"--sysroot={tree.root}", f"-B{tree.root}/usr/bin/")
    argv = (str(tree.root / recipes.compiler_driver(target, driver)), *own_files, *flags)
    return Program(argv, debian.launcher, digest_of(tree.digest, *flags), {"ENDIFF_TREE": str(tree.root)})
