"""Link one program from new objects, and from what the finished build has of the rest."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from endiff.errors import ToolchainError
from endiff.launch.system import Finished, run_job
from endiff.toolchains.patched.affected import Affected
from endiff.toolchains.patched.objects import Objects
from endiff.toolchains.patched.workspace import HostSetup, Workspace

_GROUP = ("-Wl,--start-group", "-Wl,--end-group")


@dataclass(frozen=True)
class Linker:
    workspace: Workspace
    setup: HostSetup
    affected: Affected
    objects: Objects
    draft: Path  # an empty folder

    def link(self, link: str, libraries: Mapping[str, Path], output: Path) -> Finished:
        """`libraries` are the tree's shared ones that it loads."""
        commands, prebuilt = self.workspace.commands, self.setup.prebuilt
        given = [word for word in commands.links[link] if word not in _GROUP]
        given[given.index("-o") + 1] = str(output)
        stand_alone = {word: self._finished_object(word) for word in given if word in commands.objects}
        archives = {word: self._parts_of(word) for word in dict.fromkeys(given) if word in commands.archives}
        compiled = [name for name, path in stand_alone.items() if not path]
        compiled += [name for new, _ in archives.values() for name in new]
        self.objects.compile(compiled)

        words = []
        for word in given:
            if word in stand_alone:
                words.append(str(stand_alone[word] or self.objects.path(word)))
            elif word in archives:
                words += self._archive_words(word, *archives.pop(word))  # in a group, once is enough
            elif word not in commands.archives:
                words += [str(libraries[word])] if word in libraries else self.workspace.words([word])
        if prebuilt.profile_runtime and any(map(self.objects.covered_files, compiled)):
            words += ["-Wl,-u,__llvm_profile_runtime", str(prebuilt.profile_runtime())]
        return self._run([words[0], _GROUP[0], *words[1:], _GROUP[1], *prebuilt.link_flags, "-s"])

    def _finished_object(self, name: str) -> Path | None:
        """The `main` of mlir-opt is slow to compile, and Debian has it in an archive of its own."""
        commands, find = self.workspace.commands, self.setup.prebuilt.find
        source = commands.objects[name].source
        candidates = [find(name)]
        for archive, members in self.affected.packaged_members.items():
            if len(members) == 1 and members[0] in commands.objects and commands.objects[members[0]].source == source:
                candidates.append(find(archive))
        found = next(filter(Path.is_file, candidates), None)
        return None if found and self.objects.differing([name]) else found

    def _parts_of(self, archive: str) -> tuple[list[str], list[Path]]:
        """The objects that must be compiled, and the files that hold its others.

        No old object stays in, or the linker would find a function there that the change has removed.
        """
        own, find = self.workspace.commands.archives[archive], self.setup.prebuilt.find
        members = self.affected.packaged_members.get(archive, ())
        if not members or not find(archive).is_file():
            return list(own), []
        fresh = set(self.objects.differing(own))
        # A member is known only by its file's name, which two objects may share.
        stale = {
            Path(name).name for name in (*own, *members) if name in fresh or name not in own or name not in members
        }
        if not stale:
            return [], [find(archive)]
        new = [name for name in own if Path(name).name in stale]
        kept = [find(name) for name in own if name not in new]
        if all(map(Path.is_file, kept)):
            return new, kept
        copy = shutil.copyfile(find(archive), self.draft / Path(archive).name)
        self._archive("dS", copy, *(Path(name).name for name in members if Path(name).name in stale))
        return new, [copy]

    def _archive_words(self, archive: str, new: Sequence[str], others: Sequence[Path]) -> list[str]:
        objects = [*map(self.objects.path, new), *(path for path in others if path.suffix == ".o")]
        archives = [path for path in others if path.suffix != ".o"]
        if objects:
            archives.insert(0, self.draft / f"new-{Path(archive).name}")
            self._archive("qcsT", archives[0], *objects)
        return list(map(str, archives))

    def _archive(self, *args: str | Path) -> None:
        if (job := self._run([self.setup.builder.ar, *args])).status:
            raise ToolchainError(f"cannot make {args[1]}:\n{job.tail(3)}")

    def _run(self, argv: Sequence[str | Path]) -> Finished:
        builder = self.setup.builder
        return run_job(builder.launcher, argv, cwd=self.workspace.folder, env=builder.env)
