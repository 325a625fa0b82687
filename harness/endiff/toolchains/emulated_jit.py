"""Make an emulated machine look real to a JIT, which would otherwise crash for no fault of the test's."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from endiff.digests import digest_of
from endiff.launch.command import Program
from endiff.places import write_whole
from endiff.releases import RUNNERS
from endiff.toolchains.model import Toolchain

# Left alone, qemu can put code terabytes from its constants, and the s390x JIT cuts that distance to 32 bits. With an
# address space reserved, qemu fills it from the top, and so keeps mappings together as a real kernel does.
# The same fault of the JIT, seen on ppc64le: https://github.com/llvm/llvm-project/issues/129499
CLOSE_MAPPINGS = {"QEMU_RESERVED_VA": "64G"}

# LLVM reads an s390x's model from /proc/cpuinfo, where qemu 7 shows this machine's own. The JIT then compiles for a
# z10, older than any that Debian runs on, and calls the C library for `floor` and its like: a test that has a function
# named `floorf` recurses for ever. This names a z15, which is what qemu emulates and what its later releases say.
CPUINFO = {"s390x": "features : vx\nprocessor 0: machine = 8561\n"}

_OF_THE_C_API = "mlir-capi-"  # some of these tests start a JIT


def with_emulated_jit(toolchain: Toolchain, scratch: Path) -> Toolchain:
    """For a host that is not this machine. A script starts a qemu of its own, whose root is not endiff's to change."""
    tools = dict(toolchain.tools)
    for name in tools:
        if name in RUNNERS or name.startswith(_OF_THE_C_API):
            tools[name] = fit_for_jit(tools[name], toolchain.host, scratch, name in toolchain.scripts)
    return replace(toolchain, tools=tools)


def fit_for_jit(tool: Program, host: str, scratch: Path, is_script: bool = False) -> Program:
    tool = replace(tool, env={**tool.env, **CLOSE_MAPPINGS}, digest=f"{tool.digest}-close")
    return _with_cpuinfo(tool, CPUINFO[host], scratch) if host in CPUINFO and not is_script else tool


def _with_cpuinfo(tool: Program, cpuinfo: str, scratch: Path) -> Program:
    """qemu looks for each file in the guest's root first. `file_program` names one with `-L`; other tools have none."""
    tool = replace(tool, digest=digest_of(tool.digest, cpuinfo))
    match tool.argv:
        case (qemu, "-L", sysroot, *rest):
            return replace(tool, argv=(qemu, "-L", str(_root_with(cpuinfo, Path(sysroot), scratch)), *rest))
    return replace(tool, env={**tool.env, "QEMU_LD_PREFIX": str(_root_with(cpuinfo, None, scratch))})


def _root_with(cpuinfo: str, sysroot: Path | None, scratch: Path) -> Path:
    """The sysroot is the user's, so this root only links to what it holds."""
    root = scratch.absolute() / f"root-{digest_of(cpuinfo, str(sysroot))[:12]}"
    write_whole(root / "proc/cpuinfo", cpuinfo.encode())
    for entry in sysroot.iterdir() if sysroot else ():
        with suppress(FileExistsError):
            (root / entry.name).symlink_to(entry.absolute())
    return root
