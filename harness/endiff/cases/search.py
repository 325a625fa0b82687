"""Find the fixtures in folders."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from endiff.cases.suite import Suites, has_lit_config, real_folder
from endiff.errors import UsageError
from endiff.places import from_here
from endiff.values.document import Format

SUFFIXES: dict[str, Format] = {".mlir": "mlir", ".ll": "llvm", ".mlirbc": "bytecode", ".bc": "bytecode"}

_HEAD = 1 << 16  # bytes of a file in which a RUN line is looked for


@dataclass(frozen=True)
class Found:
    """The tests of another kind than fixtures that a file or a folder holds."""

    files: Sequence[Path]
    is_all: bool = False  # so it is not searched for fixtures


@dataclass
class Search:
    """Keeps count of what it passes over. With `suites`, lit decides which files are tests."""

    exclude: Sequence[str] = ()
    suites: Suites | None = None
    finders: Sequence[Callable[[Path], Found]] = ()
    configured: dict[Path, None] = field(default_factory=dict)  # folders whose lit configuration was not read
    passed_over: dict[Path, None] = field(default_factory=dict)  # files of another kind that have a RUN line

    def fixtures(self, paths: Sequence[Path], may_be_empty: bool = False) -> list[Path]:
        """With the files of `finders`, which come last."""
        plain, mixed, others = list[Path](), list[Path](), list[Path]()
        for path in paths:
            found = [find(path) for find in self.finders]
            files = [file for each in found for file in each.files]
            others += files
            if not any(each.is_all for each in found):
                (mixed if files else plain).append(path)
            elif not files and not may_be_empty:
                raise UsageError(f"{path} holds no tests")
        fixtures = self._find_fixtures(plain, may_be_empty) if plain else []
        fixtures += self._find_fixtures(mixed, may_be_empty=True) if mixed else []
        return list({file.absolute(): file for file in (*fixtures, *others)}.values())

    def _find_fixtures(self, paths: Sequence[Path], may_be_empty: bool) -> list[Path]:
        found: dict[Path, Path] = {}
        for path, files in zip(paths, self._by_lit(paths) if self.suites else self._plain(paths), strict=True):
            if not files and not path.exists():
                raise UsageError(f"{path} does not exist")
            if not files and not may_be_empty and not self.suites:
                advice = "With --lit, its lit configuration says which files are tests." if self.configured else ""
                raise UsageError(f"{path} holds no {', '.join(SUFFIXES)} files", advice)
            for file in files:
                found.setdefault(Path(os.path.abspath(file)), file)  # noqa: PTH100 - links stay as the user named them
        if paths and not found and not may_be_empty:
            raise UsageError(f"lit finds no tests in {', '.join(map(str, paths))}")
        return list(found.values())

    @property
    def warnings(self) -> Iterator[str]:
        yield from self.suites.warnings if self.suites else ()
        if self.configured:
            where = _some(list(self.configured), "folder")
            yield f"the lit configuration in {where} was not read; --lit lets it decide, and runs its Python"
        if self.passed_over:
            count = len(self.passed_over)
            files = "1 file that has a RUN line" if count == 1 else f"{count} files that have RUN lines"
            yield (
                f"the search passed over {files}, such as {next(iter(self.passed_over))}: it takes only "
                f"{', '.join(SUFFIXES)} files. Name the others, or give --lit"
            )

    def _plain(self, paths: Sequence[Path]) -> Iterator[list[Path]]:
        is_configured = cache(has_lit_config)
        for path in paths:
            if above := next(filter(is_configured, Path(os.path.abspath(path)).parents), None):  # noqa: PTH100
                self.configured[Path(from_here(above))] = None
            if path.is_dir():
                yield sorted(self._walk(path))
            else:
                yield [path] if path.exists() else []

    def _walk(self, top: Path) -> Iterator[Path]:
        for folder, children, names in os.walk(top, followlinks=True):
            below = (Path(folder, name) for name in sorted(children))
            children[:] = [path.name for path in below if not is_excluded(path, self.exclude) and not _leads_back(path)]
            if has_lit_config(Path(folder)):
                self.configured[Path(folder)] = None
            for file in (Path(folder, name) for name in sorted(names)):
                if is_excluded(file, self.exclude):
                    continue
                if file.suffix.lower() in SUFFIXES:
                    yield file
                elif _has_run_line(file):
                    self.passed_over[file] = None

    def _by_lit(self, paths: Sequence[Path]) -> Iterator[list[Path]]:
        assert self.suites
        for path, tests in zip(paths, self.suites.tests(paths), strict=True):
            if tests == [real_folder(path)]:
                yield [path]
                continue
            top = path.resolve()
            # A path in a build tree stands for tests that are in the source tree.
            named = (
                path / test.relative_to(top) if test.is_relative_to(top) else Path(from_here(test)) for test in tests
            )
            yield [test for test in named if not any(_matches(each, self.exclude) for each in _below(test, path))]


def _below(path: Path, top: Path) -> list[Path]:
    return [each for each in (path, *path.parents) if each != top and each not in top.parents]


def _some(paths: list[Path], noun: str) -> str:
    more = len(paths) - 1
    return f"{paths[0]} and {more} more {noun}{'s' if more > 1 else ''}" if more else str(paths[0])


def _has_run_line(file: Path) -> bool:
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return b"RUN:" in stream.read(_HEAD)
    return False


def _leads_back(folder: Path) -> bool:
    """Whether a link leads to a folder that the search came through, so that following it would never end."""
    if not folder.is_symlink():
        return False
    target = folder.resolve()
    came_through = any(parent.resolve() == target for parent in folder.parents)
    return came_through or folder.parent.resolve().is_relative_to(target)


def is_excluded(path: Path, patterns: Sequence[str]) -> bool:
    """As in lit, `Inputs` folders hold what tests read, and are no tests."""
    return path.name.startswith(".") or path.name == "Inputs" or _matches(path, patterns)


def _matches(path: Path, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(f"/{path.absolute()}", f"*/{pattern.rstrip('/')}") for pattern in patterns)
