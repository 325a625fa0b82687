"""Find the site configuration that a build wrote for a suite."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from endiff.cases.suite import LOCAL_NAMES, SITE_NAMES

_USUAL_PLACES = ("test", "test/*", "tools/*/test")
_STRING = re.compile(r"""(["'])([^\n]*?)\1""")
_CONFIG_NAME = re.compile(r"[\w.-]*\.cfg(\.py)?")


def is_config_name(name: str) -> bool:
    """Besides lit.cfg.py, such as lit.cmake.cfg.py where Bazel has the usual name."""
    return bool(_CONFIG_NAME.fullmatch(name)) and ".site." not in name and name not in LOCAL_NAMES


def strings_in(python: str) -> list[str]:
    return [text for _, text in _STRING.findall(python) if text]


def suites_of(site: Path) -> set[Path]:
    """The folders whose configuration a site loads. CMake spells the path whole, or in pieces."""
    texts = strings_in(site.read_text(errors="replace"))
    folders = set()
    for end in (at for at, text in enumerate(texts) if is_config_name(text.rpartition("/")[2])):
        for first in range(max(end - 3, 0), end + 1):
            rest = "/".join(texts[first : end + 1])
            paths = [site.parent / rest, *(Path(f"{top}/{rest}") for top in texts if top.startswith("/"))]
            folders |= {path.parent.resolve() for path in paths if _is_file(path)}
    return folders


def site_in_builds(suite: Path, builds: Sequence[Path]) -> Path | None:
    """In the user's own build trees, which are too large to search."""
    mirrored = [Path(*suite.parts[-depth:]) for depth in range(1, len(suite.parts))]
    for build in builds:
        folders = [build / path for path in mirrored]
        folders += (folder for pattern in _USUAL_PLACES for folder in sorted(build.glob(pattern)))
        if site := next((site for site in _sites_in(folders) if suite in suites_of(site)), None):
            return site
    return None


def sites_of_project(source: Path, build: Path) -> dict[Path, Path]:
    """By the folder of each one's suite. One that loads no other file is the configuration of the folder it mirrors."""
    found: dict[Path, Path] = {}
    sites = sorted(site for name in SITE_NAMES for site in build.rglob(name))
    for site in sites:
        mirrored = (source / site.parent.relative_to(build)).resolve()
        loaded = suites_of(site)
        for suite in [mirrored] if mirrored in loaded or not loaded else loaded:
            if suite == mirrored or suite not in found:
                found[suite] = site
    return found


def cmake_trees(path: Path) -> list[Path]:
    return [folder for folder in path.parents if (folder / "CMakeCache.txt").is_file()]


def _sites_in(folders: Iterable[Path]) -> Iterator[Path]:
    return (folder / name for folder in folders for name in SITE_NAMES if (folder / name).is_file())


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # too long to be a name
        return False
