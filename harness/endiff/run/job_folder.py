"""Run a job in a folder of its own, and collect all that it wrote."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from endiff.launch.command import Command, Exit
from endiff.run.artifacts import EMPTY, Artifact, Scratch
from endiff.run.jobs import Job, Result

_WORK = "work"


def run_in_folder(job: Job, scratch: Scratch, start: Callable[[Command], Exit | None]) -> Result | None:
    """`start` is given a command that has only the arguments. Where it gives None, so does this."""
    folder = scratch.new_path()
    try:
        command = _prepare(job, folder)
        ended = start(command)
        return _collect(job, folder, command, ended, scratch) if ended else None
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _prepare(job: Job, folder: Path) -> Command:
    work = folder / _WORK
    folder.mkdir()
    work.mkdir()
    for name in {*job.step.folders, job.step.cwd} - {"."}:
        (work / name).mkdir(parents=True, exist_ok=True)
    for name in (*job.files, job.step.output):
        if "/" in name:
            (work / name).parent.mkdir(parents=True, exist_ok=True)
    for name, file in job.files.items():
        file.place(work / name)
    if job.runs_its_input:
        (work / job.step.cwd / job.args[0]).chmod(0o700)
    stdin = None
    if job.stdin:
        stdin = folder / "in"
        job.stdin.place(stdin)
    stdout = folder / "out"
    stderr = stdout if job.step.merge_stderr else folder / "err"
    return Command(job.full_args, work / job.step.cwd, stdout, stderr, job.timeout, stdin, dict(job.step.env))


def _collect(job: Job, folder: Path, command: Command, ended: Exit, scratch: Scratch) -> Result:
    if ended.timed_out or ended.flooded:
        return Result(ended.status, stopped="time-out" if ended.timed_out else "flood")
    files: dict[str, Artifact] = {}
    for name, path in _files_in(str(folder / _WORK)):
        given = job.files.get(name)
        if not given or name == job.step.output or not given.is_still_at(path):
            files[name] = scratch.adopt(path)
    errors = EMPTY if job.step.merge_stderr else scratch.adopt(command.stderr)
    return Result(ended.status, scratch.adopt(command.stdout), errors, files)


def _files_in(folder: str, prefix: str = "") -> Iterator[tuple[str, Path]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False):
            yield from _files_in(entry.path, f"{prefix}{entry.name}/")
        elif entry.is_file(follow_symlinks=False):
            yield prefix + entry.name, Path(entry.path)
