"""All that the reading of fixtures asks of a suite's own configuration. The package `lit` has the answers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from endiff.cases.lit import Settings

SITE_NAMES = ("lit.site.cfg.py", "lit.site.cfg")
LOCAL_NAMES = ("lit.local.cfg", "lit.local.cfg.py")
CONFIG_NAMES = ("lit.cfg.py", "lit.cfg", *SITE_NAMES, *LOCAL_NAMES)
UNSUPPORTED = "lit's configuration says that it is unsupported"


class Suites(Protocol):
    warnings: list[str]

    def tests(self, paths: Sequence[Path]) -> list[list[Path]]:
        """For each path, the files that are tests on some host, each by its `real_folder`."""

    def settings_for(self, path: Path, otherwise: Mapping[str, Settings]) -> Mapping[str, Settings]:
        """By host. `otherwise` is for a file that belongs to no suite."""


def has_lit_config(folder: Path) -> bool:
    return any((folder / name).is_file() for name in CONFIG_NAMES)


def real_folder(path: Path) -> Path:
    return path.parent.resolve() / path.name
