"""What differs between running on this machine and running in containers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from endiff.launch.command import Launcher, Program
from endiff.platforms import Platform
from endiff.toolchains.built.registry import BuiltToolchain
from endiff.toolchains.model import Toolchain


@dataclass(frozen=True)
class HostLauncher:
    """Where one host's files from outside the runtime can run."""

    launcher: Launcher
    qemu: str | None  # None where the host is this machine
    digest: str


class Runtime(Protocol):
    def stock(self, host: Platform) -> Toolchain:
        """Debian's `mlir-opt` and `mlir-translate`."""

    def update(self) -> None:
        """From now on, use the stock tools that the release's sources have today."""

    def forget(self) -> None:
        """Drop what was found out about tools, and keep the launchers."""

    def team_image(self, host: Platform) -> Toolchain | None:
        """The tools in the image that endiff.yaml names for the host, if this runtime uses images."""

    def built_tools(self, host: Platform, built: BuiltToolchain) -> Mapping[str, Program]: ...

    def place(self, host: Platform, files: Sequence[Path]) -> HostLauncher:
        """A place for the host's programs, from which `files` can be read."""

    def sysroot(self, host: Platform) -> Path:
        """Libraries for a foreign program whose owner names none."""

    def plugin_compiler(self, host: Platform, folders: Sequence[Path]) -> Program:
        """A g++ for the host that finds the headers of the stock tools, and can write to `folders`."""

    def llvm_tool(self, name: str, mlir: int) -> Program:
        """A stock tool of this machine."""

    def c_compiler(self, target: Platform) -> Program: ...

    def emulator(self, target: Platform) -> Program: ...
