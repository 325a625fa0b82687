"""The trees that endiff uses, and how to start the programs in them."""

import re
from functools import partial
from pathlib import Path

from endiff.digests import digest_of
from endiff.errors import ToolchainError
from endiff.platforms import PLATFORMS, Platform, native
from endiff.toolchains.debian.choice import stock_name
from endiff.toolchains.debian.trees import TreeRecipe, keep_only, prune
from endiff.toolchains.elf import libraries, library_folders, read_binary
from endiff.toolchains.stock import HOST_TOOLS, RUNNER_LIBRARIES, TEST_TOOLS

GCC = 12
LOADER = "ld.so"  # a link at the top of a tree to its own dynamic loader

_NOT_FOR_COMPILING = r"lib(32)?(asan|tsan|lsan|ubsan|hwasan|gomp|itm|gprofng|ssl|krb5|gssapi)[-\d].*"
_NOT_IN_A_COMPILER = re.compile(r"/usr/share/|/gconv/|/lto1$|-lto-dump|san(_preinit)?\.[ao]$|gold$|-dwp$|-gcov|gprof")
_THROUGH_LOADER = """#!/bin/sh
exec "$ENDIFF_TREE/{loader}" --inhibit-cache --library-path "{folders}" \\
  --argv0 "$0" "$ENDIFF_TREE/{program}" "$@"
"""


def architecture(platform: Platform) -> str:
    if not platform.debian:
        raise ToolchainError(f"Debian has no packages for {platform.name}")
    return platform.debian


def llvm_program(root: Path, mlir: int, name: str) -> Path:
    return root / f"usr/lib/llvm-{mlir}/bin" / name


def runner_libraries(root: Path, mlir: int) -> Path:
    return root / f"usr/lib/llvm-{mlir}/lib"


def mlir_tree(host: Platform, mlir: int) -> TreeRecipe:
    """One host's stock tools. The native tree has FileCheck and its like too."""
    names = (*HOST_TOOLS, *TEST_TOOLS) if host == native() else HOST_TOOLS

    def finish(root: Path) -> None:
        programs = [path for name in names if (path := llvm_program(root, mlir, name)).exists()]
        for program in programs:
            if not (binary := read_binary(program)) or not binary.runs_on(host):
                raise ToolchainError(f"{program.name} in the packages of MLIR {mlir} is not a program for {host.name}")
        loaded_by_name = _link_runner_libraries(runner_libraries(root, mlir))
        folders = library_folders(root, host)
        used = [path for file in (*programs, *loaded_by_name) for path in libraries(file, folders).values() if path]
        loaders = [*root.glob("lib*/ld*.so*"), _link_loader(root, programs[0])]
        keep_only(root, [*programs, *loaded_by_name, *used, *loaders])

    return TreeRecipe(
        stock_name(mlir, host),
        f"MLIR {mlir} for {host.name}",
        architecture(host),
        (f"mlir-{mlir}-tools", f"llvm-{mlir}"),
        finish=finish,
        alone=(f"libmlir-{mlir}", f"llvm-{mlir}-tools"),
        contents=digest_of(*names),
        release=mlir,
        stock=True,
    )


def qemu_tree() -> TreeRecipe:
    def finish(root: Path) -> None:
        keep_only(root, [root / "usr/bin" / platform.qemu for platform in PLATFORMS])

    here = native()
    # The tree is pruned to the table's emulators, so a new row needs a new tree.
    name = f"qemu-{digest_of(*(platform.qemu for platform in PLATFORMS))[:8]}-on-{here.name}"
    return TreeRecipe(name, "qemu", architecture(here), ("qemu-user-static",), False, finish=finish)


def headers_tree(host: Platform, mlir: int) -> TreeRecipe:
    """LLVM's and MLIR's headers. A few of them depend on the host."""

    def finish(root: Path) -> None:
        prune(root, lambda path: "include" not in path.relative_to(root).parts or path.suffix == ".td")

    packages = (f"llvm-{mlir}-dev", f"libmlir-{mlir}-dev")
    title = f"MLIR {mlir} headers for {host.name}"
    return TreeRecipe(
        f"headers-{mlir}-{host.name}", title, architecture(host), packages, False, finish=finish, release=mlir
    )


def libraries_tree(host: Platform) -> TreeRecipe:
    """The C and C++ libraries of a host that Debian has only cross packages for, under usr/<gnu>."""
    packages = (f"libstdc++6-{host.cross_name}-cross", f"libatomic1-{host.cross_name}-cross")
    return TreeRecipe(f"libraries-{host.name}", f"libraries for {host.name}", architecture(native()), packages)


def compiler_packages(target: Platform, driver: str) -> tuple[str, ...]:
    """What gives the native machine `driver` (gcc or g++) for the target, with a C library."""
    if target.gnu == native().gnu:
        return (f"{driver}-{GCC}", "libc6-dev")
    multilib = "-multilib" if target.multilib else ""
    return (
        f"{driver}-{GCC}{multilib}-{target.gnu.replace('_', '-')}",
        f"libc6-dev-{target.cross_name}-cross",
    )


def compiler_tree(target: Platform, driver: str) -> TreeRecipe:
    here = native()
    return TreeRecipe(
        f"{driver}-{target.name}-on-{here.name}",
        f"{driver} for {target.name}",
        architecture(here),
        compiler_packages(target, driver),
        without=_NOT_FOR_COMPILING,
        finish=partial(_finish_compiler, driver=compiler_driver(target, driver)),
    )


def compiler_driver(target: Platform, driver: str) -> str:
    return f"usr/bin/{target.gnu}-{driver}-{GCC}"


def through_loader(root: Path, platform: Platform, program: Path, name: str = "") -> tuple[str, ...]:
    """Start a program with the tree's own C library, whatever this machine has, and under its bare name."""
    folders = ":".join(map(str, library_folders(root, platform)))
    return (
        str(root / LOADER),
        "--inhibit-cache",
        "--library-path",
        folders,
        "--argv0",
        name or program.name,
        str(program),
    )


def _link_runner_libraries(folder: Path) -> list[Path]:
    """Tests name them without a version, and Debian has those links in its large development package."""
    links = []
    for name in RUNNER_LIBRARIES:
        link = folder / f"lib{name}.so"
        if versions := sorted(folder.glob(f"{link.name}.*")):
            link.unlink(missing_ok=True)
            link.symlink_to(versions[0].name)
            links.append(link)
    return links


def _link_loader(root: Path, program: Path) -> Path:
    binary = read_binary(program)
    assert binary and binary.loader
    (root / LOADER).symlink_to((root / binary.loader.lstrip("/")).resolve().relative_to(root.resolve()))
    return root / LOADER


def _finish_compiler(root: Path, driver: str) -> None:
    """gcc starts cc1, as and ld itself, so a script takes each program's place and adds the tree's loader.

    Without it they would use this machine's C library, which on Ubuntu 22.04 is older than they need.
    """
    prune(root, lambda path: bool(_NOT_IN_A_COMPILER.search(f"/{path.relative_to(root)}")))
    _link_loader(root, root / driver)
    folders = ":".join(f"$ENDIFF_TREE/{folder.relative_to(root)}" for folder in library_folders(root, native()))
    for path in [*root.glob("usr/bin/*"), *root.glob("usr/lib/gcc*/*/*/*")]:
        if path.is_file() and not path.is_symlink() and (binary := read_binary(path)) and binary.loader:
            program = path.rename(f"{path}.real").relative_to(root)
            path.write_text(_THROUGH_LOADER.format(loader=LOADER, folders=folders, program=program))
            path.chmod(0o755)
