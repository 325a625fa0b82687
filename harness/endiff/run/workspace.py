"""The scratch files of one run of a test's commands. They are artifacts, and only a job puts them on disk."""

import os
import posixpath
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from endiff import limits
from endiff.cases.commands.filters import FILTERS, FilterCall, plan_filter
from endiff.cases.commands.table import run_builtin
from endiff.cases.model import DISCARD, PIPE, SOURCE, Step
from endiff.cases.paths import READ_FILE, is_scratch, is_within, resolve_name
from endiff.cases.shell import Unsupported
from endiff.run.artifacts import EMPTY, Artifact, Scratch
from endiff.run.filter_jobs import SECONDS, filter_program, require_ran
from endiff.run.jobs import Job, Result
from endiff.toolchains.model import Toolbox

_READ_FILE = re.compile(re.escape(READ_FILE) + r"([^}]*)\}")
_TOP_FOLDER = re.compile(r"(?:^|=|^-\w)\./?$")  # what `%T` becomes


class Workspace:
    def __init__(
        self, source_name: str, source: Artifact, scratch: Scratch, neighbours: Mapping[str, Path] | None = None
    ) -> None:
        self.source_name, self.scratch, self._neighbours = source_name, scratch, neighbours or {}
        self.files = {source_name: source}
        self._succeeded = self._is_running = True

    def admits(self, step: Step) -> bool:
        """Whether the step runs, by the `&&` or `||` before its pipeline."""
        if step.joint != "|":
            self._is_running = step.joint != ("||" if self._succeeded else "&&")
            self._succeeded |= self._is_running
        return self._is_running

    def record(self, step: Step, result: Result) -> None:
        """Keep the files that a step wrote, and send its streams where the command says."""
        self._succeeded &= step.succeeds(result.status)
        self.files |= {**result.files, PIPE: EMPTY}
        for name, stream in ((step.stderr, result.stderr), (step.stdout, result.stdout)):
            if name in step.appends and name in self.files:
                stream = self.scratch.keep(self.files[name].read() + stream.read())
            if name != DISCARD:
                self.files[name] = stream

    def expand_args(self, step: Step) -> Iterator[str]:
        """The step's arguments, with what depends on scratch files filled in."""
        view = _View(self, step)
        for arg in step.args:
            if arg in step.globs:
                yield from view.matches(arg) or [arg]
            else:
                try:
                    yield _READ_FILE.sub(lambda match: os.fsdecode(view.read(match[1])).replace("\0", ""), arg)
                except FileNotFoundError:
                    raise Unsupported("reads a file that does not exist") from None

    def given_to(self, step: Step, args: Sequence[str]) -> dict[str, Artifact]:
        """Only what a step names goes into its folder, so that nothing else is in its cache key."""
        words = [*args, *(value for _, value in step.env)]
        sees_all = step.cwd != "." or any(map(_TOP_FOLDER.search, words))
        files = {
            name: file
            for name, file in self.files.items()
            if name != PIPE and (sees_all or any(name.partition("/")[0] in word for word in words))
        }
        if self.source_name in files:
            files = {**self._read_neighbours(), **files}
        if step.output != step.stdout and sum(step.output in arg for arg in args) == 1:
            files.pop(step.output, None)
        _require_placeable({*files, step.output}, step.folders)
        return files

    def _read_neighbours(self) -> dict[str, Artifact]:
        try:
            return {name: self.scratch.keep(_read_outside(str(path))) for name, path in self._neighbours.items()}
        except FileNotFoundError:
            raise Unsupported("reads a file that does not exist") from None

    def stdin(self, step: Step) -> Artifact | None:
        if step.stdin is None:
            return None
        name = self.source_name if step.stdin == SOURCE else step.stdin
        if name in self.files:
            return self.files[name]
        try:
            return self.scratch.keep(_read_outside(name))
        except FileNotFoundError:
            raise Unsupported("reads a file that does not exist") from None

    def module_of(self, step: Step, args: Sequence[str]) -> Artifact | None:
        """Which of a step's inputs its output is a form of."""
        names = [resolve_name(arg, step.cwd) for before, arg in zip(("", *args), args, strict=False) if before != "-o"]
        if step.stdin != PIPE and self.source_name in names:
            return self.files[self.source_name]
        return self.stdin(step) or next((self.files[name] for name in reversed(names) if name in self.files), None)

    def own_step(self, step: Step, args: Sequence[str], toolbox: Toolbox) -> Generator[list[Job], list[Result], Result]:
        """Run a command that is no tool, such as `cp` or `sed`."""
        if step.tool in FILTERS:
            [result] = yield [self._filter_job(step, plan_filter(step.tool, args), toolbox)]
            require_ran(step.tool, result)
            self.files |= result.files
            return replace(result, files={})
        status, out, said = run_builtin(step.tool, args, (self.stdin(step) or EMPTY).read(), _View(self, step))
        if step.merge_stderr:
            out, said = out + said, b""
        return Result(status, self.scratch.keep(out), self.scratch.keep(said), cached=True)

    def _filter_job(self, step: Step, call: FilterCall, toolbox: Toolbox) -> Job:
        """It gets copies of the scratch files that it names, and none of the test's variables."""
        view = _View(self, step)
        if step.tool == "uniq" and len(call.reads) > 1:
            raise Unsupported("gives uniq a file to write; use `>`")
        for name in call.writes:
            view.writable(name)
        names = [view.readable(name) for name in call.reads]
        files = {name: self.files[name] for name in names if name in self.files}
        _require_placeable(set(files), step.folders)
        program = filter_program(step.tool, toolbox.local_launcher())
        plain = replace(step, env=(), stdout=PIPE, output=PIPE)
        return Job(plain, program, call.args, files, self.stdin(step), SECONDS)


class _View:
    """The workspace as one of endiff's own commands sees it, from its working folder."""

    def __init__(self, workspace: Workspace, step: Step) -> None:
        self._workspace, self._files, self._step = workspace, workspace.files, step

    def read(self, name: str) -> bytes:
        name = resolve_name(name, self._step.cwd)
        return self._files[name].read() if name in self._files else _read_outside(name)

    def write(self, name: str, data: bytes) -> None:
        name = self.writable(name)
        _require_placeable({*self._files, name}, ())
        self._files[name] = self._workspace.scratch.keep(data)

    def remove(self, name: str) -> None:
        del self._files[self.writable(name)]

    def is_file(self, name: str) -> bool:
        name = resolve_name(name, self._step.cwd)
        return os.path.isfile(name) if name.startswith("/") else name in self._files  # noqa: PTH113

    def is_folder(self, name: str) -> bool:
        whole = resolve_name(name, self._step.cwd)
        if whole.startswith("/"):
            return os.path.isdir(whole)  # noqa: PTH112
        return whole in (".", *self._step.folders) or bool(self.below(name))

    def below(self, folder: str) -> list[str]:
        folder = resolve_name(folder, self._step.cwd)
        if folder.startswith("/"):
            return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())
        names = (name for name in self._files if name not in (PIPE, folder, self._workspace.source_name))
        return sorted(posixpath.relpath(name, folder) for name in names if is_within(name, folder))

    def matches(self, pattern: str) -> list[str]:
        """The files and folders that a glob names."""
        parts = resolve_name(pattern, self._step.cwd).split("/")
        starts = {tuple(name.split("/")[: len(parts)]) for name in self.below("../" * self._depth or ".")}
        found = (start for start in starts if len(start) == len(parts) and all(map(fnmatchcase, start, parts)))
        return sorted(posixpath.relpath("/".join(start), self._step.cwd) for start in found)

    @property
    def _depth(self) -> int:
        return len(Path(self._step.cwd).parts)

    def readable(self, name: str) -> str:
        """For a real program: a device, a pipe or a way up from its folder would give what no cache key covers."""
        if self.is_folder(name):
            raise Unsupported(f"gives {self._step.tool} a folder")
        name = resolve_name(name, self._step.cwd)
        if name.startswith("/"):
            is_special = name != DISCARD and os.path.exists(name) and not self.is_file(name)  # noqa: PTH110
        else:
            is_special = name == PIPE or not is_scratch(name)
        if is_special:
            raise Unsupported(f"reads {name}, which is no plain file; use %t or %S")
        return name

    def writable(self, name: str) -> str:
        name = resolve_name(name, self._step.cwd)
        if not is_scratch(name) or name in (".", PIPE, self._workspace.source_name) or "\0" in name:
            raise Unsupported("names a file outside its scratch folder; use %t")
        return name


def _require_placeable(files: set[str], folders: Sequence[str]) -> None:
    """A job will put these on disk."""
    if not files.isdisjoint([*folders, *(str(parent) for name in files for parent in PurePosixPath(name).parents)]):
        raise Unsupported("uses one name for both a file and a folder")
    if any(len(os.fsencode(part)) > 255 for name in (*files, *folders) for part in name.split("/")):
        raise Unsupported("names a file whose name is too long")


def _read_outside(name: str) -> bytes:
    if name == DISCARD:
        return b""
    try:
        if not name.startswith("/") or not Path(name).is_file():
            raise FileNotFoundError(name)
        if Path(name).stat().st_size > limits.FILE_BYTES:
            raise Unsupported(f"reads {name}, which is larger than the limit of {limits.FILE_BYTES >> 30} GiB")
        return Path(name).read_bytes()
    except FileNotFoundError:
        raise
    except OSError as error:
        raise Unsupported(f"cannot read {name}: {error.strerror}") from None
