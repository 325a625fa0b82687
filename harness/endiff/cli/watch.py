"""`check --watch`. The step cache sees to it that only what changed runs again."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from endiff.config.project import find_config
from endiff.engine.engine import files_read
from endiff.engine.selection import Selection
from endiff.errors import EndiffError
from endiff.options import Options
from endiff.progress import say
from endiff.toolchains.built.registry import RECORD, all_built

_PAUSE = 0.3  # seconds between two looks


def watch_files(options: Options, check: Callable[[], int]) -> NoReturn:
    reports = {path.resolve() for path in (options.json, options.junit, options.html) if path}
    while True:
        watched = list(_watched(options))
        seen = _stamps(watched, reports)  # before the check, so that an edit during it counts
        try:
            check()
        except EndiffError as error:
            say(str(error))
        say("watching for changes; Ctrl-C ends")
        while _stamps(watched, reports) == seen:
            time.sleep(_PAUSE)
        time.sleep(_PAUSE)  # an editor may still be writing


def _watched(options: Options) -> Iterator[Path]:
    yield from filter(None, (*options.paths, options.config or find_config(Path.cwd()), options.baseline))
    with suppress(EndiffError):  # the check shows the error, and the file that has it is watched by now
        selection = Selection.of(options)
        config = selection.config
        yield from filter(None, (*selection.paths, config.known_bugs))
        yield from (path for tools in config.tools.values() for path in tools.programs.values())
        yield from (project.source for project in config.projects.values())
        yield from (built.home / RECORD for built in all_built())
        yield from files_read({cell.case for cell in selection.whole()})


def _stamps(paths: list[Path], ignored: set[Path]) -> dict[Path, tuple[int, int]]:
    stamps = {}
    for path in (file for top in paths for file in _files(top.resolve()) if file not in ignored):
        with suppress(OSError):
            status = path.stat()
            stamps[path] = (status.st_mtime_ns, status.st_size)
    return stamps


def _files(top: Path) -> Iterator[Path]:
    if not top.is_dir():
        yield top
    for folder, children, names in os.walk(top):
        children[:] = [name for name in children if not name.startswith(".") and "CMakeCache.txt" not in names]
        yield from (Path(folder, name) for name in names if not name.startswith("."))
