"""Find the sources of unit tests, beside the fixtures."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from endiff.cases.files import corpus
from endiff.cases.search import SUFFIXES, Search, is_excluded
from endiff.errors import UsageError
from endiff.unit_tests.cases import Programs, has_unit_tests, program_of


@dataclass
class SearchWithUnitTests(Search):
    """A source that is named is taken anywhere. Folders are searched only where endiff can get a source's program."""

    programs: Programs = field(default_factory=dict)

    def fixtures(self, paths: Sequence[Path], may_be_empty: bool = False) -> list[Path]:
        found = {path: self._sources_at(path) for path in paths}
        empty = [path for path in paths if not found[path]]
        if not may_be_empty and (bare := [path for path in empty if path.is_dir() and _is_mlirs(path)]):
            raise UsageError(f"{bare[0]} holds no unit tests")
        others = [path for path in empty if not (path.is_dir() and _is_mlirs(path))]
        mixed = [path for path in paths if found[path] and self._may_hold_others(path)]
        fixtures = super().fixtures(others, may_be_empty) if others else []
        fixtures += super().fixtures(mixed, may_be_empty=True) if mixed else []
        return list({file.absolute(): file for file in chain(fixtures, *found.values())}.values())

    def _sources_at(self, path: Path) -> list[Path]:
        if not path.is_dir():
            return [path] if has_unit_tests(path) else []
        if _is_mlirs(path) or program_of(path, self.programs):
            return find_sources(path, self.exclude)
        found, real = [], path.resolve()
        for source in map(Path.resolve, chain.from_iterable(self.programs.values())):
            if source.is_relative_to(real):
                found += find_sources(path / source.relative_to(real), self.exclude)
        return found

    def _may_hold_others(self, path: Path) -> bool:
        """lit would refuse a folder of unit tests that lies outside its suites."""
        if not path.is_dir() or _is_mlirs(path):
            return False
        return not program_of(path, self.programs) or any(file.suffix in SUFFIXES for file in path.rglob("*"))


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
