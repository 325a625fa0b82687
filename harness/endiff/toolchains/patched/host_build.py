"""The programs of one source for one host: which of them differ from the package's, and linking those."""

import os
import shlex
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from endiff.cleanup import trim_cache
from endiff.digests import digest_of
from endiff.locks import locked
from endiff.places import cache_dir, write_whole
from endiff.platforms import Platform, native
from endiff.toolchains.built.cmake import BuildPace, cmake_builder
from endiff.toolchains.built.log import LOG
from endiff.toolchains.built.trees import tablegen_tree
from endiff.toolchains.debian.recipes import llvm_program, mlir_tree, through_loader
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.patched.affected import changed_generators, find_affected
from endiff.toolchains.patched.from_packages import packaged_archives
from endiff.toolchains.patched.linking import Linker
from endiff.toolchains.patched.objects import Compilers, Objects
from endiff.toolchains.patched.prebuilt import Prebuilt
from endiff.toolchains.patched.source import PatchedSource
from endiff.toolchains.patched.workspace import HostSetup, Workspace

_KEPT_BYTES = 4 << 30  # the unit tests of one revision take half of that


class HostBuild:
    """Safe to use from any thread. A program or library is named as CMake's commands name it, such as bin/mlir-opt."""

    def __init__(
        self,
        debian: Debian,
        source: PatchedSource,
        host: Platform,
        prebuilt: Prebuilt,
        compilers: Compilers,
        of_generators: bool = False,
    ) -> None:
        """A build `of_generators` uses the package's, and has folders of its own."""
        self._debian, self.source, self._host, self._compilers = debian, source, host, compilers
        self._of_generators = of_generators
        mlir, self._identity = source.package.mlir, digest_of(source.package.digest, prebuilt.identity)
        kind = "generators" if of_generators else host.name
        self._home = cache_dir() / "patched" / f"{mlir}-{kind}-{self._identity[:12]}"
        builder = cmake_builder(debian, host, source.package.root / "mlir", self._home / LOG)
        self._setup = HostSetup(f"MLIR {mlir} for {host.name}", builder, prebuilt, BuildPace(compilers.count))
        self._own = Workspace(self._home / digest_of(str(source.tree))[:12], source, self._setup, self._generator)
        self._unchanged: Workspace | None = None
        with self._holding():
            self.commands = self._own.commands
            self._affected = find_affected(self._own, self._open_unchanged_workspace)
        self._objects = Objects(
            debian.store, self._own, self._open_unchanged_workspace, self._affected, self._setup, compilers, host.name
        )

    def differs(self, link: str) -> bool:
        """Whether the change may reach it."""
        members = self._affected.packaged_members
        archives = (word for word in self.commands.links[link] if word in self.commands.archives)
        return (
            link in self._affected.other_links
            or any(name in self._affected.objects for name in self.commands.objects_of(link))
            or any(self.commands.archives[archive] != members.get(archive) for archive in archives)
        )

    def key(self, link: str) -> str:
        objects = self.commands.objects_of(link)
        own = set(self.commands.links[link])
        keys = (self._objects.key(name) for name in objects if name in self._affected.objects or name in own)
        return digest_of(self._identity, *self.commands.links[link], *objects, *keys)

    def path(self, link: str) -> Path:
        return cache_dir() / "patched/programs" / self.key(link)

    def files_read(self, links: Collection[str]) -> set[str]:
        """The differing files that go into them."""
        names = {name for link in links for name in self.commands.objects_of(link)}
        return {file for name in names for file in self._affected.objects.get(name, ())}

    def covered_objects(self) -> list[Path]:
        """Those that have been compiled, and count their lines."""
        paths = (self._objects.path(name) for name in self._affected.objects if self._objects.covered_files(name))
        return list(filter(Path.is_file, paths))

    def compile(self, links: Collection[str]) -> None:
        """What the change affects in them. Linking compiles the rest."""
        with self._holding():
            names = [name for link in links for name in self.commands.objects_of(link)]
            self._objects.compile(self._objects.differing(names))

    def compile_all(self, links: Collection[str]) -> None:
        """Their own objects too, side by side."""
        with self._holding():
            own = {word for link in links for word in self.commands.links[link] if word in self.commands.objects}
            self._objects.compile(sorted(own))
        self.compile(links)

    def link(self, link: str) -> Path:
        path = self.path(link)
        if path.is_file():
            os.utime(path)
            return path
        loaded = [word for word in self.commands.links[link] if word in self.commands.links and word != link]
        libraries = {word: self._shared_library(word) for word in loaded if ".so" in word}
        with self._holding(), self._debian.store.draft() as draft:
            linker = Linker(self._own, self._setup, self._affected, self._objects, draft)
            job = linker.link(link, libraries, draft / "linked")
            if job.status:
                self._compilers.show_once("\n".join(job.lines))
                raise self.source.build_failure(f"{Path(link).name} does not link for {self._host.name}", job.lines[0])
            path.parent.mkdir(exist_ok=True)
            trim_cache(path.parent, _KEPT_BYTES)
            return (draft / "linked").rename(path)

    @contextmanager
    def _holding(self) -> Iterator[None]:
        """Another run may have brought the workspace to another state meanwhile."""
        waiting_for = f"another run that is building MLIR for {self._host.name}"
        with self._debian.store.writing(), locked(self._home / "lock", waiting_for, self._debian.launcher.require_open):
            self._own.refresh()
            yield

    def _open_unchanged_workspace(self) -> Workspace:
        if self._unchanged is None:
            setup = replace(self._setup, title=f"the unchanged {self._setup.title}")
            workspace = Workspace(
                self._home / "packaged", replace(self.source, files={}), setup, self._generator_of_package
            )
            workspace.refresh()
            self._unchanged = workspace
        return self._unchanged

    def _generator(self, name: str) -> Path:
        if name in changed_generators(self.source) and not self._of_generators:
            return self._built_generator(name, self.source)
        return self._generator_of_package(name)

    def _generator_of_package(self, name: str) -> Path:
        mlir = self.source.package.mlir
        packaged = llvm_program(self._debian.tree(tablegen_tree(mlir)).root, mlir, name)
        return packaged if packaged.is_file() else self._built_generator(name, replace(self.source, files={}))

    def _built_generator(self, name: str, source: PatchedSource) -> Path:
        prebuilt = packaged_archives(self._debian, native(), source.package.mlir)
        build = HostBuild(self._debian, source, native(), prebuilt, self._compilers, of_generators=True)
        program = build.link(f"bin/{name}")
        root = self._debian.tree(mlir_tree(native(), source.package.mlir)).root
        script = build._home / "started" / program.name
        write_whole(script, f'#!/bin/sh\nexec {shlex.join(through_loader(root, native(), program))} "$@"\n'.encode())
        script.chmod(0o755)
        return script

    def _shared_library(self, link: str) -> Path:
        packaged = self._setup.prebuilt.find(link)
        return packaged if packaged.exists() and not self.differs(link) else self.link(link)
