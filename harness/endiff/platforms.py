"""The table of platforms. A new host or target is one row."""

import os
import re
from dataclasses import dataclass
from typing import Literal

from endiff.errors import ToolchainError, UsageError, unknown_name


@dataclass(frozen=True)
class Platform:
    name: str
    order: Literal["little", "big"]
    pointer_bits: int
    triple: str  # LLVM's name for it
    gnu: str  # the prefix of Debian's compiler for it, and the name of its library folders
    machine: str  # e_machine in its ELF files
    back_end: str  # its name in LLVM_TARGETS_TO_BUILD
    debian: str | None = None  # its architecture in Debian's main archive, where it has one
    cpu: str | None = None  # for llc
    cc_flags: tuple[str, ...] = ()
    multilib: bool = False  # its libraries come with the multilib package of the `gnu` compiler
    libraries: bool = True  # Debian's C library and libgcc run on it; if not, runtime.c stands in for both
    cross: str | None = None  # its name in Debian's cross packages, where neither `debian` nor `name` is that
    qemu_flags: tuple[str, ...] = ()
    host: bool = True
    target: bool = True

    @property
    def llc_flags(self) -> tuple[str, ...]:
        """All that llc needs to make an object that links statically."""
        cpu = (f"-mcpu={self.cpu}",) if self.cpu else ()
        return (f"-mtriple={self.triple}", *cpu, "-relocation-model=static")

    @property
    def cross_name(self) -> str:
        """As in `libc6-dev-ppc64-cross`."""
        return self.cross or self.debian or self.name

    @property
    def qemu(self) -> str:
        return f"qemu-{self.name}-static"


PLATFORMS = (
    Platform("x86_64", "little", 64, "x86_64-unknown-linux-gnu", "x86_64-linux-gnu", "EM_X86_64", "X86", "amd64"),
    Platform("aarch64", "little", 64, "aarch64-unknown-linux-gnu", "aarch64-linux-gnu", "EM_AARCH64", "AArch64",
             "arm64", target=False),
    Platform("i386", "little", 32, "i386-unknown-linux-gnu", "i686-linux-gnu", "EM_386", "X86", "i386",
             cpu="i686", host=False),
    Platform("s390x", "big", 64, "s390x-unknown-linux-gnu", "s390x-linux-gnu", "EM_S390", "SystemZ", "s390x"),
    Platform("sparc64", "big", 64, "sparc64-unknown-linux-gnu", "sparc64-linux-gnu", "EM_SPARCV9", "Sparc"),
    Platform("sparc", "big", 32, "sparc-unknown-linux-gnu", "sparc64-linux-gnu", "EM_SPARC", "Sparc",
             cpu="leon3", cc_flags=("-m32", "-mcpu=leon3"), multilib=True, libraries=False, cross="sparc64",
             qemu_flags=("-cpu", "LEON3"), host=False),
    Platform("ppc64", "big", 64, "powerpc64-unknown-linux-gnu", "powerpc64-linux-gnu", "EM_PPC64", "PowerPC",
             host=False),
    Platform("mips", "big", 32, "mips-unknown-linux-gnu", "mips-linux-gnu", "EM_MIPS", "Mips",
             cpu="mips32r2", host=False),
    Platform("aarch64_be", "big", 64, "aarch64_be-unknown-linux-gnu", "aarch64-linux-gnu", "EM_AARCH64", "AArch64",
             cc_flags=("-mbig-endian",), libraries=False, cross="arm64", host=False),
    Platform("armeb", "big", 32, "armeb-unknown-linux-gnueabi", "arm-linux-gnueabi", "EM_ARM", "ARM",
             cpu="cortex-a15", cc_flags=("-mbig-endian", "-mcpu=cortex-a15"), libraries=False, cross="armel",
             host=False),
)  # fmt: skip

HOSTS = {platform.name: platform for platform in PLATFORMS if platform.host}
TARGETS = {platform.name: platform for platform in PLATFORMS if platform.target}


def native() -> Platform:
    machine = os.uname().machine
    for platform in HOSTS.values():
        if machine in (platform.name, platform.debian):  # macOS says arm64
            return platform
    raise ToolchainError(f"endiff does not run on {machine}", f"It runs on: {', '.join(HOSTS)}.")


def native_target() -> Platform:
    """The little-endian target that `--execute` compares the others with."""
    return TARGETS.get(native().name) or TARGETS["x86_64"]


def host_named(name: str) -> Platform:
    if name == "native":
        return native()
    if name not in HOSTS:
        advice = f"{name} is a target: code is compiled for it, not on it." if name in TARGETS else ""
        raise UsageError(unknown_name("host", name, [*HOSTS, "native"]), advice)
    return HOSTS[name]


def target_named(name: str) -> Platform:
    if name not in TARGETS:
        raise UsageError(unknown_name("target", name, TARGETS))
    return TARGETS[name]


def cpu_choice(text: str) -> str:
    """`text`, which must be TARGET=NAME. Raises ValueError with a message for the user."""
    target, _, cpu = (part.strip() for part in text.partition("="))
    if not re.fullmatch(r"\w[\w.+-]*", cpu):
        raise ValueError(f"'{text}' is not TARGET=NAME, such as s390x=z13")
    if target not in TARGETS:
        raise ValueError(unknown_name("target", target, TARGETS))
    return f"{target}={cpu}"
