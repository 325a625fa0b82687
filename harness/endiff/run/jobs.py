"""One step on one host, and what came of it."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from endiff.cases.model import Kind, Step
from endiff.digests import WHOLE, bytes_digest, file_digest
from endiff.launch.command import Program
from endiff.places import cache_dir
from endiff.run.artifacts import EMPTY, Artifact
from endiff.toolchains.model import Supplier, Toolchain

_ABSOLUTE_PATH = re.compile(r"(?:^-?-?[A-Za-z]|^@?|[=,{ '\"])(/.*)", re.DOTALL)
_KEY_VERSION = 4  # raise it when results that an earlier endiff stored must not be used
_ONE_THREAD = "mlir-disable-threading"
# The last two refuse to work with threads, and a test may expect that refusal.
_DEPEND_ON_THREADS = (_ONE_THREAD, "mlir-pass-pipeline-local-reproducer", "mlir-print-ir-module-scope")
_FROM_PACKAGES = (Supplier.STOCK, Supplier.PATCHED)
_CLOCK_GRAIN = 2  # seconds; the coarsest that a file system keeps times
_SHARED_OBJECT = 3  # the type of an ELF file, in one of two bytes
_PATH_END = re.compile(r"[,} '\")]")


@dataclass(frozen=True)
class Result:
    status: int
    stdout: Artifact = EMPTY
    stderr: Artifact = EMPTY
    files: Mapping[str, Artifact] = field(default_factory=dict)  # that it wrote or changed
    stopped: str = ""  # "time-out" or "flood"
    cached: bool = False
    profile: bytes = field(default=b"", compare=False, repr=False)  # which lines ran, where the tool counts them


@dataclass(frozen=True, eq=False)
class Job:
    step: Step  # as the case has it: `args` below has the cell's substitutions filled in
    program: Program
    args: tuple[str, ...]
    files: Mapping[str, Artifact]
    stdin: Artifact | None
    timeout: float
    toolchain: Toolchain | None = None
    target: str | None = None

    @cached_property
    def outside(self) -> list[Path]:
        """What the arguments and the environment name outside the job's folder."""
        words = (*self.args, *(value for _, value in self.step.env))
        return [path for word in words if "/" in word for path in paths_in(word)]

    @cached_property
    def key(self) -> str:
        """Equal for two jobs only if they must give the same result."""
        step = self.step
        command = (self.program.digest, step.tool, self.full_args, step.env, step.cwd, step.merge_stderr, step.output)
        given = (sorted((name, file.digest) for name, file in self.files.items()), step.folders)
        read = (self.stdin and self.stdin.digest, [_file_digest(path) for path in self.outside if path.is_file()])
        return bytes_digest(repr((_KEY_VERSION, command, given, read)).encode(), digits=WHOLE)

    @property
    def full_args(self) -> tuple[str, ...]:
        """With threads off: they race to report, and under qemu they can take twenty times as long."""
        is_upstreams = self.toolchain is None or self.toolchain.suppliers.get(self.step.tool) in _FROM_PACKAGES
        takes_flag = self.step.tool == "mlir-opt" or (self.step.tool == "mlir-translate" and is_upstreams)
        if not takes_flag or any(flag in arg for arg in self.args for flag in _DEPEND_ON_THREADS):
            return self.args
        return (f"--{_ONE_THREAD}", *self.args)

    @property
    def runs_its_input(self) -> bool:
        """Whether it starts a program that was compiled for a target."""
        return self.step.kind is Kind.RUN and self.toolchain is None

    @property
    def is_stock(self) -> bool:
        """Tools of no toolchain, such as FileCheck, are Debian's too."""
        return self.toolchain is None or self.toolchain.suppliers.get(self.step.tool) is Supplier.STOCK

    @property
    def is_script(self) -> bool:
        return self.toolchain is not None and self.step.tool in self.toolchain.scripts

    @cached_property
    def is_cacheable(self) -> bool:
        """endiff cannot see what the user's own programs and libraries start or open."""
        if self.toolchain is not None and self.toolchain.may_change_unseen(self.step.tool):
            return False
        return not any(map(_is_users_code, self.outside)) and not self._reads_unknown_files()

    def _reads_unknown_files(self) -> bool:
        """A folder, a reproducer's own pipeline, or a C file's headers: the key cannot cover those."""
        drivers = (path for path in self.outside if self.step.kind is Kind.LINK and path.is_file())
        return (
            any(path.is_dir() for path in self.outside)
            or "run-reproducer" in self.step.flags
            or any(arg.startswith("@") for arg in self.args)
            or any(re.search(rb'#\s*include\s*"', path.read_bytes()) for path in drivers)
        )


def paths_in(arg: str) -> list[Path]:
    """The existing absolute paths in an argument such as `--pass=files=/a b/c,/d other=1`."""
    found = []
    while match := _ABSOLUTE_PATH.search(arg):
        rest = match[1]
        ends = [len(rest), *reversed([end.start() for end in _PATH_END.finditer(rest)])]
        end = next((end for end in ends if end < 4096 and _exists(rest[:end])), None)
        if end is not None:
            found.append(Path(rest[:end]))
        arg = rest[end or ends[-1] :]
    return found


def _is_users_code(path: Path) -> bool:
    if path.is_relative_to(cache_dir()) or not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(18)
    return header.startswith(b"\x7fELF") and _SHARED_OBJECT in header[16:]


def _exists(path: str) -> bool:
    try:
        return Path(path).exists()
    except OSError:  # too long to be a name
        return False


def _file_digest(path: Path) -> str:
    """Many jobs name one plugin, which is read once. A file that has only just changed may again, unseen."""
    status = path.stat()
    if time.time() - status.st_ctime < _CLOCK_GRAIN:
        return file_digest(path)
    return _digest_while(path, (status.st_size, status.st_ctime_ns, status.st_ino))


@lru_cache(maxsize=256)
def _digest_while(path: Path, stamp: tuple[int, ...]) -> str:
    return file_digest(path)
