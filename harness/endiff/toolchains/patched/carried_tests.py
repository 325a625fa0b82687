"""The tests of an llvm-project checkout. Where its change is carried over to an older source, they are too."""

from functools import cached_property
from pathlib import Path

from endiff.config.project import Config
from endiff.digests import digest_of
from endiff.locks import locked
from endiff.places import cache_dir
from endiff.toolchains.debian.trees import open_debian
from endiff.toolchains.patched.mirror import update_mirror
from endiff.toolchains.patched.source import PatchedSource, patched_source


class CarriedTests:
    def __init__(self, config: Config) -> None:
        assert config.llvm_checkout
        self._config, self._checkout = config, config.llvm_checkout

    def twin(self, file: Path) -> Path | None:
        """Where its text is, if the package's source has it; None for a file that is read as it is."""
        real, tree = file.parent.resolve() / file.name, self._checkout.tree
        if not self._source.carried_from or not real.is_relative_to(tree / "mlir") or not real.is_file():
            return None
        return self._mirror / real.relative_to(tree)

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
