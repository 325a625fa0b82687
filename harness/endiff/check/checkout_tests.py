"""The tests of an llvm-project checkout. Where its change is carried over to an older source, they are too."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from endiff.cases.files import read_cases
from endiff.cases.model import Case
from endiff.cases.reading import Reader
from endiff.config.project import Config
from endiff.digests import digest_of
from endiff.locks import locked
from endiff.places import cache_dir
from endiff.toolchains.debian.trees import open_debian
from endiff.toolchains.patched.mirror import update_mirror
from endiff.toolchains.patched.source import PatchedSource, patched_source


class CheckoutTests:
    def __init__(self, config: Config, reader: Reader) -> None:
        assert config.llvm_checkout
        self._config, self._checkout, self._reader = config, config.llvm_checkout, reader

    def cases_in(self, file: Path) -> list[Case]:
        """They keep the path and the ids of the user's file."""
        path, tree = Path(os.path.abspath(file)), self._checkout.tree  # noqa: PTH100
        real = path.parent.resolve() / path.name
        if not self._source.carried_from or not real.is_relative_to(tree / "mlir") or not real.is_file():
            return read_cases(file, self._reader)
        root = self._reader.root
        own = Case(str(file), path, str(path.relative_to(root) if path.is_relative_to(root) else file), "file")
        twin = self._mirror / real.relative_to(tree)
        if not twin.is_file():
            return [replace(own, skip=f"the test is newer than {self._source.package.name}, and no part of the change")]
        cases = read_cases(twin, self._reader)
        return [replace(case, name=own.name, path=path, key=own.key, carried=twin) for case in cases]

    @cached_property
    def _source(self) -> PatchedSource:
        with open_debian(self._config.mirror, repositories=self._config.repositories) as debian:
            return patched_source(debian, self._checkout, self._config.mlir)

    @cached_property
    def _mirror(self) -> Path:
        package = self._source.package
        folder = cache_dir() / "patched/tests" / digest_of(package.digest, str(self._checkout.tree))[:12]
        with locked(folder / "lock"):
            update_mirror(folder, package, self._source.files)
        return folder
