"""What a build takes from Debian: clang and CMake, tablegen, LLVM's source, and MLIR's development files."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from endiff.errors import ToolchainError
from endiff.launch.system import run_job
from endiff.platforms import Platform, native
from endiff.progress import step
from endiff.toolchains.debian.recipes import architecture, llvm_program
from endiff.toolchains.debian.trees import Debian, TreeRecipe, keep_only, prune
from endiff.toolchains.elf import libraries, library_folders, read_binary

# Debian's MLIR is built with clang, and g++ gives MLIR's traits other identities, so g++ will not do.
CLANG = 19
CMAKE = (3, 25)  # the one that comes with that clang
GENERATORS = ("llvm-tblgen", "mlir-tblgen", "mlir-linalg-ods-yaml-gen")
# The test dialect and some projects need these too. Not every release has them all.
RARER_GENERATORS = ("mlir-pdll", "mlir-src-sharder", "mlir-irdl-to-cpp")

NEVER_LOADED = r"(lib)?(perl|python|objc|file-|binutils|[at]san|lsan|ubsan|hwasan|gprofng|nsl).*|dpkg|tar"
_EXPORTS = ("lib/cmake/llvm/LLVMExports.cmake", "lib/cmake/mlir/MLIRTargets.cmake")
_C_HEADERS = r"libc6-dev|libc-dev-bin|linux-libc-dev|lib(gcc-\d+|stdc\+\+-\d+|icu|tirpc|crypt)-dev"
_THROUGH_LOADER = """#!/bin/sh
root=${{0%/*}}/{up}
{prelude}
exec "$root/{loader}" --inhibit-cache --library-path "{folders}" --argv0 "$0" "$root/{program}" "$@"
"""
# Under a loader, clang would take the loader's path for its own, and miss its headers.
_CLANG_PRELUDE = 'case ${1-} in -cc1*) ;; *) set -- -no-canonical-prefixes "$@" ;; esac'


def clang_tree() -> TreeRecipe:
    def finish(root: Path) -> None:
        clang = llvm_program(root, CLANG, "clang")
        programs = [clang, root / "usr/bin/cmake", root / "usr/bin/ninja"]
        data = [*root.glob("usr/share/cmake*/**/*"), *root.glob(f"usr/lib/llvm-{CLANG}/lib/clang/**/*")]
        keep_runnable(root, programs, [clang.with_name("clang++"), *data])

    here = native()
    packages = (f"clang-{CLANG}", "cmake", "ninja-build")
    return TreeRecipe(
        f"clang-{CLANG}-on-{here.name}",
        "clang, CMake and Ninja",
        architecture(here),
        packages,
        without=f"{NEVER_LOADED}|{_C_HEADERS}|libclang1-.*",
        finish=finish,
    )


def newer_cmake_tree() -> TreeRecipe:
    """LLVM asks for CMake 3.31 from release 24 on."""

    def finish(root: Path) -> None:
        keep_runnable(root, [root / "usr/bin/cmake"], [*root.glob("usr/share/cmake*/**/*")])

    here = native()
    return TreeRecipe(
        f"cmake-on-{here.name}",
        "a newer CMake",
        architecture(here),
        ("cmake",),
        without=NEVER_LOADED,
        finish=finish,
        suites=("trixie", "forky"),
    )


def _xz_tree() -> TreeRecipe:
    """tar starts xz, which a minimal Debian lacks."""

    def finish(root: Path) -> None:
        keep_runnable(root, [root / "usr/bin/xz"], [])

    here = native()
    return TreeRecipe(
        f"xz-on-{here.name}", "xz", architecture(here), ("xz-utils",), without=NEVER_LOADED, finish=finish
    )


def tablegen_tree(mlir: int) -> TreeRecipe:
    def finish(root: Path) -> None:
        programs = [llvm_program(root, mlir, name) for name in GENERATORS + RARER_GENERATORS]
        keep_runnable(root, [program for program in programs if program.is_file()], [])

    here = native()
    return TreeRecipe(
        f"tablegen-{mlir}-on-{here.name}",
        f"tablegen {mlir}",
        architecture(here),
        (f"llvm-{mlir}", f"mlir-{mlir}-tools"),
        without=NEVER_LOADED,
        finish=finish,
        release=mlir,
    )


def development_tree(host: Platform, mlir: int) -> TreeRecipe:
    """All that find_package(MLIR) wants, made to work away from /."""

    def finish(root: Path) -> None:
        prune(root, lambda path: path.is_relative_to(root / "usr/share"))
        prefix = root / f"usr/lib/llvm-{mlir}"
        for exports in map(prefix.joinpath, _EXPORTS):
            exports.write_text(
                exports.read_text().replace(f"/usr/lib/{host.gnu}/", f"${{_IMPORT_PREFIX}}/../{host.gnu}/")
            )
        fit_cmake_packages(prefix)

    return TreeRecipe(
        f"mlir-development-{mlir}-{host.name}",
        f"MLIR {mlir} development files for {host.name}",
        architecture(host),
        (f"libmlir-{mlir}-dev", f"llvm-{mlir}-dev", "zlib1g-dev", "libzstd-dev"),
        without=f"{NEVER_LOADED}|{_C_HEADERS}|llvm-{mlir}(-.*tools|-runtime)?|libclang.*",
        finish=finish,
        release=mlir,
    )


def fit_cmake_packages(prefix: Path) -> None:
    """Make those of a newly installed MLIR load with files missing, and end by reading ENDIFF_AFTER_MLIR_CONFIG."""
    for exports in map(prefix.joinpath, _EXPORTS):
        # CMake would insist on each library, and on each of the host's programs, which a cross build cannot run anyway.
        # https://github.com/llvm/llvm-project/issues/109392
        exports.write_text(re.sub(r'if\(NOT EXISTS "\$\{\w*file\}" *\)', "if(FALSE)", exports.read_text()))
    with (prefix / "lib/cmake/mlir/MLIRConfig.cmake").open("a") as config:
        config.write('\ninclude("${ENDIFF_AFTER_MLIR_CONFIG}")\n')


def llvm_source(debian: Debian, mlir: int) -> Path:
    """The upstream release in Debian's source package, without Debian's patches."""

    def make(folder: Path) -> Mapping[str, str]:
        package = debian.llvm_source(mlir)
        tarball = next(package.root.glob("*.orig.tar.*z"))
        parts = ["*/cmake", "*/libc", "*/llvm", "*/mlir", "*/third-party"]
        flags = ["--strip-components=1", "--no-same-owner", "--exclude=*/llvm/test", "--wildcards"]
        path = os.pathsep.join((str(debian.tree(_xz_tree()).root / "usr/bin"), *os.get_exec_path()))
        with step(f"Unpacking the source of LLVM {mlir}"):
            argv = ["tar", "-xf", str(tarball), *flags, "--no-wildcards-match-slash", *parts]
            if (job := run_job(debian.launcher, argv, cwd=folder, env={"PATH": path})).status:
                raise ToolchainError(f"cannot unpack {tarball}\n{job.tail(4)}")
        return package.facts

    return debian.store.install(debian.release(mlir).entry_name(f"llvm-source-{mlir}"), make).root


def keep_runnable(root: Path, programs: Sequence[Path], data: Sequence[Path]) -> None:
    """Keep only the programs, and put in each one's place a script that adds the tree's own C library."""
    folders = library_folders(root, native())
    loaded = [path for program in programs for path in libraries(program, folders).values() if path]
    keep_only(root, [*programs, *loaded, *data])
    search = ":".join(f"$root/{path.relative_to(root)}" for path in folders)
    for program in programs:
        binary = read_binary(program)
        assert binary and binary.loader
        loader = next(path for path in loaded if path.name == Path(binary.loader).name)
        real = program.rename(f"{program}.real")
        script = _THROUGH_LOADER.format(
            up=os.path.relpath(root, program.parent),
            prelude=_CLANG_PRELUDE if program.name == "clang" else "",
            loader=os.path.relpath(loader, root),
            folders=search,
            program=real.relative_to(root),
        )
        program.write_text(script)
        program.chmod(0o755)
