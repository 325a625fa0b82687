"""The warm processes of a session: which tools can have one, and which are idle."""

import tempfile
import threading
from collections.abc import Callable, Hashable
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from endiff.cases.model import FILECHECK, Kind
from endiff.errors import ToolchainError
from endiff.launch.command import Command, Exit, Program
from endiff.launch.warm import LIBRARY, CannotWarm, Preload, WarmProcess
from endiff.platforms import native
from endiff.run.jobs import Job
from endiff.toolchains.files import ask_once
from endiff.toolchains.model import Toolbox
from endiff.toolchains.once import Once
from endiff.toolchains.warm import warm_library

_IDLE_PER_WORKER = 8  # beyond this, the process that has waited longest ends


class WarmTools:
    """Safe to use from any thread. `tell` hears, once for each tool, why it starts anew."""

    def __init__(self, toolbox: Toolbox, scratch: Path, workers: int, tell: Callable[[str], None]) -> None:
        self._toolbox, self._scratch, self._tell = toolbox, scratch, tell
        self._most_idle = _IDLE_PER_WORKER * workers
        self._lock = threading.Lock()
        self._once = Once()
        self._idle: list[tuple[Hashable, WarmProcess]] = []
        self._cold: set[Hashable] = set()
        self._users_own: set[Hashable] = set()
        self._closed = False

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle, self._idle = self._idle, []
        for _, process in idle:
            process.close()

    def forget(self) -> None:
        """Give each tool another chance: its library may not have been there to build.

        The user's own tools start again, since a library that they have opened may have changed.
        """
        with self._lock:
            outdated = [process for identity, process in self._idle if identity in self._users_own]
            self._idle = [each for each in self._idle if each[0] not in self._users_own]
        for process in outdated:
            process.close()
        self._once.forget()
        self._cold.clear()

    def serves(self, job: Job) -> bool:
        """A C compiler, a target's program and filters such as sed are not MLIR's tools, and start quickly."""
        is_llvms = job.step.tool == FILECHECK or (job.step.is_tool and job.step.kind is not Kind.LINK)
        return is_llvms and not job.runs_its_input and _identity(job) not in self._cold

    def run(self, job: Job, command: Command) -> Exit | None:
        """None if the command must run again, in a new process."""
        process = self._take(job) or self._start(job)
        if process is None:
            return None
        try:
            return process.run(command)
        finally:
            self._put_back(job, process)

    def _take(self, job: Job) -> WarmProcess | None:
        wanted = _identity(job)
        with self._lock:
            for at in reversed(range(len(self._idle))):
                if self._idle[at][0] == wanted:
                    return self._idle.pop(at)[1]
        return None

    def _put_back(self, job: Job, process: WarmProcess) -> None:
        with self._lock:
            if process.is_ready and not self._closed:
                self._idle.append((_identity(job), process))
                if len(self._idle) <= self._most_idle:
                    return
                _, process = self._idle.pop(0)
        process.close()

    def _start(self, job: Job) -> WarmProcess | None:
        host = job.toolchain.host if job.toolchain else native().name
        try:
            return self._start_process(job, host)
        except (CannotWarm, ToolchainError) as error:
            with self._lock:
                is_news = _identity(job) not in self._cold and not self._closed
                self._cold.add(_identity(job))
            if is_news:
                self._tell(f"{job.step.tool} on {host} starts anew for every step: {error}")
            return None

    def _start_process(self, job: Job, host: str) -> WarmProcess:
        if job.is_script:
            raise CannotWarm("it is a script, or a team's image has it")
        if job.toolchain and job.toolchain.may_change_unseen(job.step.tool):
            self._users_own.add(_identity(job))
        folder = self._once(host, lambda: self._library_folder(host))
        preload = Preload(folder, emulated=host != native().name, at_parser=job.program.parses_first)
        program = replace(job.program, env={**job.program.env, **dict(job.step.env)})
        with ExitStack() as stack:
            process = stack.enter_context(closing(_at_best_point(program, preload, job.timeout)))
            if not job.is_stock:
                ask_once(("warm", program.digest), lambda: self._prove(process, program, job.timeout))
            stack.pop_all()
        return process

    def _prove(self, process: WarmProcess, program: Program, timeout: float) -> str:
        """A tool that takes its arguments from elsewhere than `main`, as Rust's do, would never see a command's."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as name:
            output = Path(name, "output")
            command = Command((program.question,), Path(name), output, output, timeout)
            answers = [(start(command), output.read_bytes()) for start in (program.start, process.run)]
        if answers[0] != answers[1] or not process.is_ready:
            raise CannotWarm(f"it does not answer {program.question} as a new process does")
        return "yes"

    def _library_folder(self, host: str) -> Path:
        """Not the one in the cache, since a tool that ignores the library may write where it starts."""
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        (folder / LIBRARY).symlink_to(warm_library(self._toolbox, host, self._scratch))
        return folder


def _at_best_point(program: Program, preload: Preload, timeout: float) -> WarmProcess:
    """A release may link LLVM statically, or have a parser that the library does not know."""
    if preload.at_parser:
        with suppress(CannotWarm):
            return WarmProcess(program, preload, timeout)
    return WarmProcess(program, replace(preload, at_parser=False), timeout)


def _identity(job: Job) -> Hashable:
    """A tool may read its environment before it is stopped, so each environment has processes of its own."""
    program = job.program
    return (program.digest, program.argv, tuple(program.env.items()), job.step.env)
