"""`check --watch`. The tools stay warm, and the step cache sees to it that only what changed runs again."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

from endiff.check.selection import Selection
from endiff.config.project import find_config
from endiff.errors import EndiffError
from endiff.options import Options
from endiff.progress import say
from endiff.run.inputs import files_read
from endiff.toolchains.built.registry import RECORD, all_built
from endiff.toolchains.patched.parts import FOLDERS

_SHORTEST_PAUSE = 0.02  # seconds between two looks
_PAUSE_PER_LOOK = 10  # a large tree is looked at less often, so that watching it takes a tenth of a core at most

Stamps = dict[Path, tuple[int, int]]


def watch_files(options: Options, check: Callable[[], int]) -> NoReturn:
    reports = {path.resolve() for path in (options.json, options.junit, options.html) if path}
    watched = set(_list_watched_paths(options))
    seen = _stamps(watched, reports)  # always before a check, so that an edit during it counts
    while True:
        try:
            check()
        except EndiffError as error:
            say(str(error))
        newly_named = set(_list_watched_paths(options)) - watched
        watched |= newly_named
        seen = _stamps(newly_named, reports) | seen
        say("watching for changes; Ctrl-C ends")
        seen = _next_change(partial(_stamps, watched, reports), seen)


def _next_change(look: Callable[[], Stamps], seen: Stamps) -> Stamps:
    """Waits until two looks agree on it, since an editor may still be writing."""
    last = seen
    while True:
        began = time.monotonic()
        now = look()
        if now == last and now != seen:
            return now
        last = now
        spent = time.monotonic() - began
        time.sleep(max(_SHORTEST_PAUSE, _PAUSE_PER_LOOK * spent if now == seen else 0))


def _list_watched_paths(options: Options) -> Iterator[Path]:
    yield from filter(None, (*options.paths, options.config or find_config(Path.cwd()), options.baseline))
    with suppress(EndiffError):  # the check shows the error, and the file that has it is watched by now
        selection = Selection.of(options)
        config = selection.config
        yield from filter(None, (*selection.paths, config.known_bugs))
        yield from (path for tools in config.tools.values() for path in tools.programs.values())
        yield from (project.source for project in config.projects.values())
        if config.llvm_checkout:
            yield from (config.llvm_checkout.tree / folder for folder in FOLDERS)
        yield from (built.home / RECORD for built in all_built())
        yield from files_read({cell.case for cell in selection.whole()})


def _stamps(paths: set[Path], ignored: set[Path]) -> Stamps:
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
