"""Find the sources of unit tests, beside the fixtures."""

import os
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from endiff.cases.files import corpus
from endiff.cases.search import SUFFIXES, Found, is_excluded
from endiff.config.project import Config
from endiff.unit_tests.cases import has_unit_tests, program_of


def find_unit_tests(config: Config, path: Path) -> Found:
    """A source that is named is taken anywhere. Folders are searched only where endiff can get a source's program."""
    if not path.is_dir():
        return Found([path], is_all=True) if has_unit_tests(path) else Found([])
    if _is_mlirs(path):
        return Found(find_sources(path, config.exclude), is_all=True)
    if program_of(path, config.unit_tests):
        sources = find_sources(path, config.exclude)
        # lit would refuse a folder of unit tests that lies outside its suites.
        return Found(sources, is_all=bool(sources) and not any(file.suffix in SUFFIXES for file in path.rglob("*")))
    sources, real = [], path.resolve()
    for source in map(Path.resolve, chain.from_iterable(config.unit_tests.values())):
        if source.is_relative_to(real):
            sources += find_sources(path / source.relative_to(real), config.exclude)
    return Found(sources)


def find_sources(top: Path, exclude: Sequence[str] = ()) -> list[Path]:
    sources = [top] if has_unit_tests(top) else []
    for folder, children, names in os.walk(top):
        children[:] = sorted(name for name in children if not is_excluded(Path(folder, name), exclude))
        files = (Path(folder, name) for name in sorted(names))
        sources += [file for file in files if not is_excluded(file, exclude) and has_unit_tests(file)]
    return sources


def _is_mlirs(folder: Path) -> bool:
    real = folder.resolve()
    return any(each.match("mlir/unittests") or each == corpus() / "unittests" for each in (real, *real.parents))
