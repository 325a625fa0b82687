"""One step on one host, run in a folder of its own."""

import hashlib
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from endiff.cases.model import Kind, Step
from endiff.engine.artifacts import EMPTY, Artifact, Scratch
from endiff.launch.command import Program
from endiff.toolchains.model import Toolchain

_ABSOLUTE_PATH = re.compile(r"(?:^-?-?[A-Za-z]|^@?|[=,{ '\"])(/.*)", re.DOTALL)
_KEY_VERSION = 2  # raise it when results that an earlier endiff stored must not be used
_ONE_THREAD = "mlir-disable-threading"
_PATH_END = re.compile(r"[,} '\")]")


@dataclass(frozen=True)
class Result:
    status: int
    stdout: Artifact = EMPTY
    stderr: Artifact = EMPTY
    files: Mapping[str, Artifact] = field(default_factory=dict)  # that it wrote
    stopped: str = ""  # "time-out" or "flood"
    cached: bool = False

    @property
    def is_quiet_success(self) -> bool:
        return self.status == 0 and not self.stopped and not self.stderr.size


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
    def inputs(self) -> tuple[object, ...]:
        files = sorted((name, file.digest) for name, file in self.files.items())
        return (tuple(files), self.stdin and self.stdin.digest, self.step.merge_stderr)

    @cached_property
    def outside(self) -> list[Path]:
        """What the arguments name outside the job's folder."""
        return [path for arg in self.args if "/" in arg for path in paths_in(arg)]

    @cached_property
    def key(self) -> str:
        """Equal for two jobs only if they must give the same result."""
        read = [_file_digest(path) for path in self.outside if path.is_file()]
        identity = (_KEY_VERSION, self.program.digest, self.step.tool, self.args, self.inputs, read)
        return hashlib.sha256(repr(identity).encode()).hexdigest()

    @property
    def reads_unknown_files(self) -> bool:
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


def _exists(path: str) -> bool:
    try:
        return Path(path).exists()
    except OSError:  # too long to be a name
        return False


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def run_alone(job: Job, scratch: Scratch) -> Result:
    folder = scratch.new_path()
    work = folder / "work"
    work.mkdir(parents=True)
    try:
        return _run_in(job, folder, work, scratch)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _on_one_thread(job: Job) -> tuple[str, ...]:
    """Threads race to report, so two right runs would differ. Under qemu they can also take twenty times as long."""
    if job.step.tool != "mlir-opt" or any(_ONE_THREAD in arg for arg in job.args):
        return job.args
    return (f"--{_ONE_THREAD}", *job.args)


def _run_in(job: Job, folder: Path, work: Path, scratch: Scratch) -> Result:
    for name in (*job.files, job.step.output):
        if "/" in name:
            (work / name).parent.mkdir(parents=True, exist_ok=True)
    for name, file in job.files.items():
        file.place(work / name)
    if job.step.kind is Kind.RUN:
        (work / job.args[0]).chmod(0o700)
    if job.stdin:
        job.stdin.place(folder / "in")
    stdout = folder / "out"
    stderr = stdout if job.step.merge_stderr else folder / "err"
    stdin = folder / "in" if job.stdin else None
    ended = job.program.run(
        _on_one_thread(job), cwd=work, stdout=stdout, stderr=stderr, timeout=job.timeout, stdin=stdin
    )
    if ended.timed_out or ended.flooded:
        return Result(ended.status, stopped="time-out" if ended.timed_out else "flood")
    written = {
        str(path.relative_to(work)): path for path in work.rglob("*") if path.is_file() and not path.is_symlink()
    }
    rewritten = job.step.output
    files = {name: scratch.adopt(path) for name, path in written.items() if name not in job.files or name == rewritten}
    errors = EMPTY if job.step.merge_stderr else scratch.adopt(stderr)
    return Result(ended.status, scratch.adopt(stdout), errors, files)
