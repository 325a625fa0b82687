"""The programs of one source for one host: which of them differ from the package's, and linking those."""

import os
import shlex
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from endiff.cleanup import trim_cache
from endiff.digests import digest_of
from endiff.launch.system import run_job
from endiff.locks import locked
from endiff.places import cache_dir, write_whole
from endiff.platforms import Platform, native
from endiff.toolchains.built.cmake import BuildPace, cmake_builder
from endiff.toolchains.built.coverage import linker_tree, profile_runtime
from endiff.toolchains.built.log import LOG
from endiff.toolchains.built.trees import CLANG, clang_tree, development_tree, tablegen_tree
from endiff.toolchains.debian.recipes import compiler_tree, llvm_program, mlir_tree, through_loader
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.elf import library_folders, runtime_libraries
from endiff.toolchains.patched.affected import Affected, changed_generators, find_affected
from endiff.toolchains.patched.llvm_package import llvm_without_mlir
from endiff.toolchains.patched.objects import Compilers, Objects
from endiff.toolchains.patched.source import PatchedSource
from endiff.toolchains.patched.workspace import HostSetup, Workspace

_KEPT_BYTES = 2 << 30


class HostBuild:
    """Safe to use from any thread. A program or library is named as CMake's commands name it, such as bin/mlir-opt."""

    def __init__(
        self, debian: Debian, source: PatchedSource, host: Platform, compilers: Compilers, of_generators: bool = False
    ) -> None:
        """A build `of_generators` uses the package's, and has folders of its own."""
        self._debian, self._source, self._host, self._compilers = debian, source, host, compilers
        self._of_generators = of_generators
        mlir = source.package.mlir
        trees = debian.trees(development_tree(host, mlir), clang_tree(), compiler_tree(host, "g++"), linker_tree())
        self._development, self._linker = trees[0].root, llvm_program(trees[-1].root, CLANG, "ld.lld")
        self._archives = self._development / f"usr/lib/llvm-{mlir}/lib"
        self._identity = digest_of(source.package.digest, *(tree.digest for tree in trees))
        kind = "generators" if of_generators else host.name
        self._home = cache_dir() / "patched" / f"{mlir}-{kind}-{self._identity[:12]}"
        self._builder = cmake_builder(debian, host, source.package.root / "mlir", self._home / LOG)
        options = (
            f"-DLLVM_DIR={llvm_without_mlir(debian, trees[0], mlir)}",
            f"-DCMAKE_FIND_ROOT_PATH={self._development}",
        )
        setup = HostSetup(f"MLIR {mlir} for {host.name}", self._builder, options, BuildPace(compilers.count))
        self._own = Workspace(self._home / digest_of(str(source.tree))[:12], source, setup, self._generator)
        packaged_setup = replace(setup, title=f"the package's MLIR {mlir} for {host.name}")
        unchanged = replace(source, files={})
        self._unchanged = Workspace(self._home / "packaged", unchanged, packaged_setup, self._generator_of_package)
        with self._holding():
            self.commands = self._own.commands
            self._affected: Affected = find_affected(self._own, self._packaged)
        self._objects = Objects(
            debian.store, self._own, self._packaged, self._affected, self._builder, compilers, host.name,
            self._identity,
        )  # fmt: skip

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
        keys = (self._objects.key(name) for name in objects if name in self._affected.objects)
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

    def link(self, link: str) -> Path:
        path = self.path(link)
        if path.is_file():
            os.utime(path)
            return path
        shared = {
            word: self._shared_library(word)
            for word in self.commands.links[link]
            if word in self.commands.links and word != link
        }
        with self._holding(), self._debian.store.draft() as draft:
            words = [shared.get(word, word) for word in self._link_words(link, draft)]
            job = run_job(self._builder.launcher, words, cwd=self._own.folder, env=self._builder.env)
            if job.status:
                self._compilers.show_once("\n".join(job.lines))
                raise self._source.build_failure(f"{Path(link).name} does not link for {self._host.name}", job.lines[0])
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

    @cached_property
    def _refreshed_packaged(self) -> Workspace:
        self._unchanged.refresh()
        return self._unchanged

    def _packaged(self) -> Workspace:
        return self._refreshed_packaged

    def _generator(self, name: str) -> Path:
        if name in changed_generators(self._source) and not self._of_generators:
            return self._built_generator(name, self._source)
        return self._generator_of_package(name)

    def _generator_of_package(self, name: str) -> Path:
        mlir = self._source.package.mlir
        packaged = llvm_program(self._debian.tree(tablegen_tree(mlir)).root, mlir, name)
        return packaged if packaged.is_file() else self._built_generator(name, replace(self._source, files={}))

    def _built_generator(self, name: str, source: PatchedSource) -> Path:
        build = HostBuild(self._debian, source, native(), self._compilers, of_generators=True)
        program = build.link(f"bin/{name}")
        root = self._debian.tree(mlir_tree(native(), source.package.mlir)).root
        script = build._home / "started" / program.name
        write_whole(script, f'#!/bin/sh\nexec {shlex.join(through_loader(root, native(), program))} "$@"\n'.encode())
        script.chmod(0o755)
        return script

    def _shared_library(self, link: str) -> str:
        packaged = self._archives / Path(link).name
        return str(packaged if packaged.exists() and not self.differs(link) else self.link(link))

    def _link_words(self, link: str, draft: Path) -> list[str]:
        fresh = set(self._objects.differing(self.commands.objects_of(link)))
        words: list[str] = []
        compiled: list[str] = []
        given = list(self.commands.links[link])
        given[given.index("-o") + 1] = str(draft / "linked")
        for at, word in enumerate(given):
            if word in self.commands.archives:
                if given.index(word) == at:  # lld looks back, so it needs no archive twice
                    objects, rest = self._split_archive(word, fresh, draft)
                    paths = map(str, map(self._objects.path, objects))
                    words += [*(("-Wl,--start-lib", *paths, "-Wl,--end-lib") if objects else ()), *rest]
                    compiled += objects
            elif word in self.commands.objects:
                twin = None if word in fresh else self._archive_with_twin(word)
                words.append(str(twin or self._objects.path(word)))
                compiled += [] if twin else [word]
            else:
                words += self._own.words([word])
        self._objects.compile(compiled)
        if any(map(self._objects.covered_files, compiled)):
            words += ["-Wl,-u,__llvm_profile_runtime", str(profile_runtime(self._debian, self._host))]
        return [*words, *self._system_libraries, f"--ld-path={self._linker}", "-s", "-Wl,--allow-shlib-undefined"]

    def _split_archive(self, archive: str, fresh: Collection[str], draft: Path) -> tuple[list[str], list[str]]:
        """The objects that must be new, and an archive of the package's others.

        The old ones are taken out: the linker would otherwise find a function there that the change has removed.
        """
        packaged, own = self._archives / Path(archive).name, self.commands.archives[archive]
        members = self._affected.packaged_members.get(archive, ())
        if not members or not packaged.is_file():
            return list(own), []
        # A member is known only by its file's name, which two objects may share.
        stale = {Path(name).name for name in (*own, *members) if name in fresh or name not in own}
        if not stale:
            return [], [str(packaged)]
        copy = shutil.copyfile(packaged, draft / packaged.name)
        removed = [Path(name).name for name in members if Path(name).name in stale]
        job = run_job(self._builder.launcher, [self._builder.ar, "dS", copy, *removed], env=self._builder.env)
        if job.status:
            raise self._source.build_failure(f"cannot take objects out of {packaged}", job.tail(1))
        return [name for name in own if Path(name).name in stale], [str(copy)]

    def _archive_with_twin(self, name: str) -> Path | None:
        """The `main` of mlir-opt is slow to compile, and Debian has it in an archive too."""
        source = self.commands.objects[name].source
        for archive, members in self._affected.packaged_members.items():
            packaged = self._archives / Path(archive).name
            sources = (self.commands.objects[each].source for each in members if each in self.commands.objects)
            if len(members) == 1 and source in sources and packaged.is_file():
                return packaged
        return None

    @cached_property
    def _system_libraries(self) -> list[str]:
        return [str(path) for path in runtime_libraries(library_folders(self._development, self._host))]
