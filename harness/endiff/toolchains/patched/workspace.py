"""One state of MLIR's source, configured for one host. CMake says how to build it, and Ninja runs its generators."""

import json
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter

from endiff.digests import digest_of
from endiff.launch.system import run_job
from endiff.places import write_whole
from endiff.toolchains.built.cmake import CONFIGURED, BuildPace, CMakeBuilder
from endiff.toolchains.patched.commands import TOP, Commands, read_commands
from endiff.toolchains.patched.includes import BUILD, IncludeGraph, includes_in
from endiff.toolchains.patched.mirror import update_mirror
from endiff.toolchains.patched.parts import GENERATOR_SOURCES, is_c_family, is_cmake
from endiff.toolchains.patched.prebuilt import Prebuilt
from endiff.toolchains.patched.source import PatchedSource

_COMMANDS = "endiff-commands.json"
GENERATORS = "generators"  # the folder of scripts that start them


@dataclass(frozen=True)
class HostSetup:
    """All that a workspace needs of its host."""

    title: str
    builder: CMakeBuilder
    prebuilt: Prebuilt
    pace: BuildPace


class Workspace:
    """Its user holds a lock on `top`, and calls `refresh` after taking it."""

    def __init__(self, top: Path, source: PatchedSource, setup: HostSetup, generator: Callable[[str], Path]) -> None:
        """`generator` gives the program of that name, which may have to be built first."""
        self.top, self.source, self._setup, self._generator = top, source, setup, generator
        self.folder = top / BUILD

    def refresh(self) -> None:
        package, code = self.source.package, self.source.code
        update_mirror(self.top, package, {path: self.source.files[path] for path in code})
        # CMake also looks at which files a folder has.
        shaping = [(path, code[path]) for path in sorted(code) if is_cmake(path)]
        present = [(path, bool(code[path])) for path in sorted(code) if not code[path] or path not in package.listing]
        wanted = digest_of(repr((shaping, present, self._setup.prebuilt.configuration(self.top))))
        stamp = self.folder / "endiff-state"
        if not stamp.is_file() or stamp.read_text() != wanted:
            stamp.unlink(missing_ok=True)
            self._configure()
            stamp.write_text(wanted)

    @cached_property
    def commands(self) -> Commands:
        return self._stored_commands()

    def _stored_commands(self) -> Commands:
        return TypeAdapter(Commands).validate_json((self.folder / _COMMANDS).read_bytes())

    @cached_property
    def configured_files(self) -> list[str]:
        """The headers and sources that CMake writes itself."""
        headers = [
            *self.folder.glob("include/mlir/Config/*.h"),
            *self.folder.glob("tools/mlir/include/mlir/Config/*.h"),
        ]
        sources = {each.source for each in self.commands.objects.values()} - self.commands.generated.keys()
        written = [source for source in sources if source.startswith(BUILD) and (self.top / source).is_file()]
        return [*(str(header.relative_to(self.top)) for header in headers), *written]

    def compiler_graph(self, more_files: Collection[str] = ()) -> IncludeGraph:
        """What the compiler reads. A generated file has the C++ includes of its inputs."""
        includes = {path: names for path, names in self._includes.items() if is_c_family(path)}
        for generated in self.commands.generated:
            named = (name for path in self.commands.inputs_of(generated) for name in self._includes.get(path, ()))
            includes[generated] = list(filter(is_c_family, named))
        return IncludeGraph(includes, {*self._includes, *includes, *more_files})

    def generator_graph(self) -> IncludeGraph:
        """What the generators read."""
        includes = {path: names for path, names in self._includes.items() if not is_c_family(path)}
        includes |= {generated: self.commands.inputs_of(generated) for generated in self.commands.generated}
        return IncludeGraph(includes, {*self._includes, *includes})

    def generate(self, files: Collection[str]) -> None:
        """Those of the files that are generated, and not up to date."""
        wanted = sorted(file for file in files if file in self.commands.generated)
        if wanted:
            for name in {self.commands.generator_of(file) for file in wanted} & GENERATOR_SOURCES.keys():
                self._point_to(name, self._generator(name))
            targets = [file.removeprefix(BUILD) for file in wanted]
            self._setup.builder.make(
                f"the generated headers of {self._setup.title}", self.folder, targets, self._setup.pace
            )

    def read(self, file: str) -> bytes | None:
        """As it would be in any other workspace."""
        path = self.top / file
        return path.read_bytes().replace(bytes(self.top), TOP.encode()) if path.is_file() else None

    def words(self, words: Sequence[str]) -> list[str]:
        """A command for this workspace."""
        return [word.replace(f"{TOP}/", f"{self.top}/") for word in words]

    @cached_property
    def _includes(self) -> Mapping[str, list[str]]:
        """A file that is gone stays here, so that its users are found."""
        own = {path: includes_in(self.source.files[path] or b"") for path in self.source.code}
        recipe = self._setup.prebuilt.own_sources
        others = [*self.configured_files, *map(str, recipe.rglob("*") if recipe else ())]
        own |= {path: includes_in((self.top / path).read_bytes()) for path in others if is_c_family(path)}
        return self.source.package.includes | own

    def _configure(self) -> None:
        builder = self._setup.builder
        (self.folder / CONFIGURED).unlink(missing_ok=True)
        entry, options = self._setup.prebuilt.configuration(self.top)
        for name in GENERATOR_SOURCES:
            self._point_to(name, self._packaged_generator(name))
        builder.configure(self._setup.title, entry, self.folder, [*builder.compiler_options, *options])
        database, targets = (self._ask_ninja(*words) for words in (("compdb", "-x"), ("targets", "all")))
        commands = read_commands(json.loads("\n".join(database)), targets, str(self.top))
        earlier = self._stored_commands().generated if (self.folder / _COMMANDS).is_file() else {}
        for file in earlier.keys() - commands.generated.keys():  # or the compiler would still find it
            (self.top / file).unlink(missing_ok=True)
        write_whole(self.folder / _COMMANDS, TypeAdapter(Commands).dump_json(commands))

    def _packaged_generator(self, name: str) -> Path:
        """Ninja may run one that `generate` did not ask for, for the sake of an order that CMake states."""
        return self._generator("llvm-tblgen").with_name(name)

    def _ask_ninja(self, *words: str) -> list[str]:
        builder, lines = self._setup.builder, list[str]()
        run_job(builder.launcher, [builder.ninja, "-C", self.folder, "-t", *words], on_line=lines.append)
        return lines

    def _point_to(self, name: str, program: Path) -> None:
        """Ninja generates again when this script has changed."""
        script, text = self.top / GENERATORS / name, f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n'
        if not script.is_file() or script.read_text() != text:
            write_whole(script, text.encode())
            script.chmod(0o755)
