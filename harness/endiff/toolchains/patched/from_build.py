"""The build folder of `endiff build`, for a host that Debian has no archives for."""

import json
from pathlib import Path

from endiff.digests import digest_of
from endiff.errors import ToolchainError
from endiff.toolchains.built.cmake import CONFIGURED
from endiff.toolchains.built.llvm import llvm_folder
from endiff.toolchains.built.registry import BuiltToolchain
from endiff.toolchains.patched.prebuilt import Prebuilt
from endiff.toolchains.patched.workspace import GENERATORS


def require_packaged_source(built: BuiltToolchain) -> None:
    if built.source or built.revision:
        raise ToolchainError(
            f"the latest build for {built.host}, '{built.name}', is of other code than the release's",
            f"Pass `--toolchain {built.name}` to run it as it is. "
            f"`endiff build --host {built.host} --mlir {built.mlir}` makes one for the change to go on.",
        )


def built_archives(built: BuiltToolchain) -> Prebuilt:
    folder = llvm_folder(built.name, built.host)
    if built.imported or not (folder / CONFIGURED).is_file():
        raise ToolchainError(
            f"the change needs MLIR's objects, and '{built.name}' for {built.host} has only its tools here",
            f"Run `endiff build --host {built.host} --mlir {built.mlir} --runtime local`.",
        )
    argv = json.loads((folder / CONFIGURED).read_bytes())
    llvm, options = Path(argv[argv.index("-S") + 1]), argv[argv.index("-B") + 2 :]

    def configuration(top: Path) -> tuple[Path, list[str]]:
        own = f"-DENDIFF_NATIVE_TOOLS={top / GENERATORS}"
        same = [own if option.startswith("-DENDIFF_NATIVE_TOOLS=") else option for option in options]
        # A precompiled header would hide what a file includes.
        plain = (
            "-DCMAKE_PROJECT_LLVM_INCLUDE=/dev/null",
            "-DCMAKE_CXX_COMPILER_LAUNCHER=",
            "-DCMAKE_SUPPRESS_REGENERATION=ON",
        )
        return llvm, [*same, *plain, f"-DLLVM_EXTERNAL_MLIR_SOURCE_DIR={top / 'mlir'}"]

    return Prebuilt(
        digest_of(built.digest, *options),
        configuration,
        folder.joinpath,
        link_flags=(),
        compile_flags=(f"-I{folder / 'include'}",),  # LLVM's generated headers
        own_sources=folder.with_name("recipe"),
    )
