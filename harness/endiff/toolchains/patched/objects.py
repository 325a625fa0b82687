"""Compile the objects that differ from the package's, and keep them for the base and for later edits."""

import os
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from endiff.cleanup import trim_cache
from endiff.digests import digest_of, file_digest
from endiff.errors import ToolchainError
from endiff.launch.system import Finished, count_cores, run_job
from endiff.places import cache_dir, from_here
from endiff.progress import say, step
from endiff.toolchains.built.coverage import coverage_flags
from endiff.toolchains.once import in_parallel
from endiff.toolchains.patched.affected import COMMAND, Affected
from endiff.toolchains.patched.commands import TOP
from endiff.toolchains.patched.includes import BUILD
from endiff.toolchains.patched.workspace import HostSetup, Workspace
from endiff.toolchains.store import Store

_KEPT_BYTES = 4 << 30
_SECONDS_TO_COMPILE, _SECONDS_TO_COMPARE = 20, 3  # for a usual file of MLIR, on one core


class Compilers:
    """Shared by the hosts of a run: how many compilers may run, and which errors have been shown."""

    def __init__(self, jobs: int | None) -> None:
        self.count = jobs or count_cores()
        self.turns = threading.Semaphore(self.count)
        self._shown: set[str] = set()

    def show_once(self, text: str) -> None:
        if text not in self._shown:
            self._shown.add(text)
            say(f"the compiler says:\n{text}")


class Objects:
    """Its user holds the lock of the workspaces."""

    def __init__(
        self,
        store: Store,
        own: Workspace,
        packaged: Callable[[], Workspace],
        affected: Affected,
        setup: HostSetup,
        compilers: Compilers,
        host: str,
    ) -> None:
        self._store, self._own, self._packaged, self._affected = store, own, packaged, affected
        self._builder, self._prebuilt, self._compilers, self._host = setup.builder, setup.prebuilt, compilers, host
        self._folder = cache_dir() / "patched/objects"

    def key(self, name: str) -> str:
        """Any file that the object reads is either the package's or among those that differ."""
        differing = sorted(self._affected.objects.get(name, {}).items())
        words = self._own.commands.objects[name].words
        return digest_of(
            self._prebuilt.identity, self._own.source.package.digest, repr((words, differing, self.covered_files(name)))
        )

    def path(self, name: str) -> Path:
        return self._folder / f"{self.key(name)}.o"

    def covered_files(self, name: str) -> list[str]:
        files = self._affected.objects.get(name, {}) if self._prebuilt.profile_runtime else ()
        return sorted(file for file in files if file != COMMAND and not file.startswith(BUILD))

    def differing(self, names: Collection[str]) -> list[str]:
        """Those that really differ from the package's. A header's edit often lies in a part that a file skips."""
        suspects = [name for name in dict.fromkeys(names) if name in self._affected.objects]
        unsure = [name for name in suspects if not self._is_known(name) and not self._surely_differs(name)]
        if unsure:
            for workspace in (self._own, self._packaged()):
                self._generate_for(workspace, unsure)
            self._for_each("Comparing", unsure, _SECONDS_TO_COMPARE, self._compare)
        return [name for name in suspects if not _touch(self._note(name, "same"))]

    def compile(self, names: Collection[str]) -> None:
        missing = [name for name in dict.fromkeys(names) if not _touch(self.path(name))]
        if missing:
            self._generate_for(self._own, missing)
            # Those that the user edited come first, since an error is most likely theirs.
            missing.sort(key=lambda name: not self._surely_differs(name))
            trim_cache(self._folder, _KEPT_BYTES)
            self._for_each("Compiling", missing, _SECONDS_TO_COMPILE, self._compile)

    def _note(self, name: str, what: str) -> Path:
        return self.path(name).with_suffix(f".{what}")

    def _is_known(self, name: str) -> bool:
        return any(self._note(name, what).exists() for what in ("o", "same", "differs"))

    def _surely_differs(self, name: str) -> bool:
        files = self._affected.objects.get(name, {})
        return COMMAND in files or self._own.commands.objects[name].source in files

    def _generate_for(self, workspace: Workspace, names: Sequence[str]) -> None:
        graph = self._affected.graph if workspace is self._own else workspace.compiler_graph()
        workspace.generate(graph.find_included(workspace.commands.objects[name].source for name in names))

    def _for_each(self, verb: str, names: Sequence[str], seconds: float, work: Callable[[str], None]) -> None:
        files = Path(self._own.commands.objects[names[0]].source).name if len(names) == 1 else f"{len(names):,} files"
        title = f"{verb} {files} for {self._host}"
        estimate = (
            seconds * len(names) / min(len(names), max(1, self._compilers.count // 2))
        )  # two hosts share the cores
        self._folder.mkdir(parents=True, exist_ok=True)
        done: list[str] = []
        with step(f"{title}, about {_duration(estimate)}" if len(names) > 1 else title) as report:
            began = time.monotonic()

            def one(name: str) -> None:
                with self._compilers.turns:
                    work(name)
                done.append(name)
                left = (time.monotonic() - began) * (len(names) / len(done) - 1)
                report(f"{len(done)} of {len(names)}, {_duration(left)} left", len(done), len(names))

            in_parallel([partial(one, name) for name in names], self._compilers.count)

    def _compare(self, name: str) -> None:
        with self._store.draft() as draft:
            digests = set()
            for workspace in (self._own, self._packaged()):
                failed = self._run(workspace, name, "-E", "-P", "-w", "-o", str(draft / "text")).status
                digests.add(str(workspace.top) if failed else file_digest(draft / "text"))
        self._note(name, "same" if len(digests) == 1 else "differs").touch()

    def _compile(self, name: str) -> None:
        with self._store.draft() as draft:
            covered = [self._own.top / file for file in self.covered_files(name)]
            job = self._run(self._own, name, *coverage_flags(covered, draft), "-o", str(draft / "object.o"))
            if job.status:
                raise self._failure(name, job)
            (draft / "object.o").rename(self.path(name))

    def _run(self, workspace: Workspace, name: str, *more: str) -> Finished:
        words = workspace.words(workspace.commands.objects[name].words)
        argv = [
            *words,
            *self._prebuilt.compile_flags,
            f"-ffile-prefix-map={workspace.top}={TOP}",
            "-fno-color-diagnostics",
            *more,
        ]
        return run_job(self._builder.launcher, argv, cwd=workspace.folder, env=self._builder.env)

    def _failure(self, name: str, job: Finished) -> ToolchainError:
        source, text = self._own.source, "\n".join(job.lines)
        # No one should be led to edit the copy in the cache. A file that was carried over has other line numbers.
        folder = f"({source.package.name})/mlir" if source.carried_from else from_here(source.tree / "mlir")
        text = text.replace(f"{self._own.top}/mlir/", f"{folder}/")
        self._compilers.show_once(text)
        first = next((line for line in text.splitlines() if "error: " in line), job.tail(1).strip())
        return source.build_failure(f"{self._own.commands.objects[name].source} does not compile", first)


def _touch(path: Path) -> bool:
    """Whether it is there. What was used last is kept longest."""
    with suppress(FileNotFoundError):
        os.utime(path)
        return True
    return False


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
