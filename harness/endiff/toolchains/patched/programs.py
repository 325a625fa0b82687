"""A program that is linked when it is first started. A run needs few, and none if its steps are cached."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from endiff.cleanup import random_name
from endiff.digests import digest_of
from endiff.launch.command import Channel, Command, Exit, Interactive, Launcher, Program
from endiff.places import cache_dir
from endiff.platforms import Platform
from endiff.toolchains.built.coverage import COVERAGE_ENV
from endiff.toolchains.debian.recipes import through_loader
from endiff.toolchains.once import Once
from endiff.toolchains.runtime import HostLauncher
from endiff.toolchains.store import CacheEntry


def program_on_demand(
    host: Platform, place: HostLauncher, libraries: CacheEntry, name: str, key: str, link: Callable[[], Path]
) -> Program:
    """`libraries` are those of the stock tools. `link` must give the same file whenever `key` is the same."""
    path = cache_dir() / "patched/started" / key

    def provide() -> None:
        linked = link()
        path.parent.mkdir(exist_ok=True)
        draft = path.with_name(random_name())
        draft.symlink_to(os.path.relpath(linked, path.parent))
        draft.replace(path)

    argv = through_loader(libraries.root, host, path, name)
    launcher = _LinkingLauncher(place.launcher, partial(Once(), key, provide), place.launcher.file_limit)
    digest = digest_of(key, libraries.digest, place.digest)
    return Program((place.qemu, *argv) if place.qemu else argv, launcher, digest, COVERAGE_ENV)


@dataclass(eq=False)
class _LinkingLauncher:
    inner: Launcher
    link: Callable[[], object]
    file_limit: int

    def run(self, command: Command) -> Exit:
        self.link()
        return self.inner.run(command)

    def converse(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> AbstractContextManager[Channel]:
        self.link()
        return self.inner.converse(argv, cwd, env)

    def interact(self, argv: Sequence[str], env: Mapping[str, str]) -> int:
        assert isinstance(self.inner, Interactive)
        self.link()
        return self.inner.interact(argv, {name: value for name, value in env.items() if name not in COVERAGE_ENV})
