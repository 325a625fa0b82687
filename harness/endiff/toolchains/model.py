"""What the engine knows of tools, whatever their origin and runtime."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Protocol

from endiff.launch.command import Launcher, Program
from endiff.toolchains.built.coverage import Instrumented
from endiff.toolchains.debian.trees import Debian


class Supplier(Enum):
    """Where one tool comes from."""

    STOCK = "stock"  # an apt repository's packages, in either runtime
    PATCHED = "patched"  # those packages' archives, linked again with the code of an llvm-project checkout
    BUILT = "built"  # `endiff build`, on this machine
    IMPORTED = "imported"  # `endiff toolchain import`
    BORROWED = "borrowed"  # the user's own LLVM build folder, used where it is
    PINNED = "pinned"  # the commit of LLVM that a project pins, whoever built it
    OWN = "own"  # a file under `tools:`
    PROJECT = "project"  # built from `projects:`
    IMAGE = "image"  # a team's image under `images:`


@dataclass(frozen=True)
class Packages:
    """Which packages the stock tools are."""

    suites: tuple[str, ...]  # the last has them, and the others what they depend on
    version: str  # such as "1:19.1.7-3~deb12u1"


@dataclass(frozen=True)
class Toolchain:
    """The tools for one host."""

    name: str
    host: str
    version: str  # of MLIR, such as "19.1.7"
    tools: Mapping[str, Program]  # by the name that a RUN line uses
    origin: str  # for people only: "Debian sid, 1:23.1.4-2", "built from /src/llvm-project"
    revision: str = ""  # of the source, where it was built from one
    dirty: bool = False
    slim: bool = False  # holds only some dialects, passes and translations
    warnings: tuple[str, ...] = ()  # such as: the source is newer than the build
    substitutions: Mapping[str, str] = field(default_factory=dict)  # for RUN lines: libraries and plugins
    suppliers: Mapping[str, Supplier] = field(default_factory=dict)  # of each tool
    packages: Packages | None = None  # of the tools that are stock
    scripts: frozenset[str] = frozenset()  # tools whose digest does not cover what they start
    unproved: frozenset[str] = frozenset()  # tools that were not seen to have the host's byte order
    plugins: tuple[str, ...] = ()  # the substitutions that name what a project built
    instrumented: tuple[Instrumented, ...] = ()

    def may_change_unseen(self, tool: str) -> bool:
        """Whether it may start a program, or open a library, of the user's that its digest does not cover."""
        return tool in self.scripts or self.suppliers.get(tool) in (Supplier.OWN, Supplier.BORROWED)

    @property
    def mlir(self) -> int:
        return int(self.version.split(".")[0])


class Toolbox(Protocol):
    """The tools of one run. Each is set up on first use, from any thread, or raises `ToolchainError`."""

    def toolchain(self, host: str) -> Toolchain: ...

    def krnl_model(self, host: str) -> tuple[str, ...] | None:
        """The flags that give this host's `mlir-opt` the Krnl model; None where it cannot have it."""

    def llvm_tool(self, name: str, host: str | None = None) -> Program:
        """A tool of this machine, such as `llc` or `FileCheck`: the user's own, or one that suits the host's tools."""

    def too_old(self, name: str, host: str) -> str:
        """Why that tool cannot be expected to read what the host's tools write; empty if it can."""

    def forget(self) -> None:
        """Look at the tools afresh, as a new run would, but keep the processes that are running."""

    def unit_tests(self, host: str, files: Collection[Path]) -> Mapping[Path, Program]:
        """For each source, a program with its googletest tests."""

    def debian(self) -> Debian:
        """For packages that are no tool of a test's."""

    def local_launcher(self) -> Launcher:
        """For this machine's own programs, such as sed, in any runtime."""

    def c_compiler(self, target: str) -> Program:
        """A gcc for the target, with the flags that select it. It can compile and link statically."""

    def emulator(self, target: str) -> Program:
        """Runs the target's static executable that is its first argument."""
