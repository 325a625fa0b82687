"""LLVM tools that run on this machine for every host, such as the `llc` of `--target`."""

import uuid
from dataclasses import dataclass, replace

from endiff import releases
from endiff.launch.command import Program
from endiff.platforms import native
from endiff.toolchains.assemble import ToolSources, examine_file, uses_stock
from endiff.toolchains.files import file_program
from endiff.toolchains.model import Toolchain


@dataclass(frozen=True)
class NativeTool:
    name: str
    program: Program
    mlir: int | None  # None if the tool does not say

    def too_old_for(self, toolchain: Toolchain) -> str:
        if self.mlir is None or self.mlir >= toolchain.mlir:
            return ""
        return (
            f"{self.name} is LLVM {self.mlir}, which is too old for what MLIR {toolchain.mlir} writes. "
            f"Name a newer {self.name} under `tools: native:` in endiff.yaml."
        )


def native_tool(sources: ToolSources, name: str, mlir: int) -> NativeTool:
    """The user's own tool of that name, else the stock one that best reads the output of MLIR `mlir`."""
    settings = sources.settings
    own = settings.tools_of(native().name)
    if not (path := own.programs.get(name)):
        has_packages = mlir in settings.repositories or (mlir == settings.mlir and uses_stock(settings, native()))
        release = mlir if has_packages else releases.nearest_packaged(mlir)
        return NativeTool(name, sources.runtime.llvm_tool(name, release), release)
    program = file_program(sources.runtime, native(), path, own.sysroot, own.library_path)
    version = examine_file(sources, native(), program, path).version
    # What it starts or opens may have changed, so no result of an earlier run may be found for it.
    program = replace(program, digest=uuid.uuid4().hex)
    return NativeTool(name, program, int(version.split(".")[0]) if version else None)
