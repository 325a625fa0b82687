"""Which objects may differ from the package's, and because of which files."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from endiff.toolchains.patched.includes import IncludeGraph
from endiff.toolchains.patched.listing import content_name
from endiff.toolchains.patched.parts import GENERATOR_SOURCES, is_cmake
from endiff.toolchains.patched.source import PatchedSource
from endiff.toolchains.patched.workspace import Workspace

COMMAND = "its command"  # stands for a file, where an object is new or has other flags


@dataclass(frozen=True)
class Affected:
    objects: Mapping[str, Mapping[str, str]]  # for each, the differing files that it reads, with their content's name
    packaged_members: Mapping[str, tuple[str, ...]]  # the objects that each of the package's archives has
    other_links: frozenset[str]  # whose own command differs
    graph: IncludeGraph


def changed_generators(source: PatchedSource) -> set[str]:
    return {name for name, own in GENERATOR_SOURCES.items() if any(path.startswith(own) for path in source.code)}


def find_affected(own: Workspace, packaged: Callable[[], Workspace]) -> Affected:
    """`packaged` gives the workspace of the package's source. A change to C++ files alone does without it."""
    differing, commands = own.source.code, own.commands
    before = packaged().commands if any(map(is_cmake, differing)) else commands
    graph = own.compiler_graph(before.generated)
    compiled = graph.find_included(compilation.source for compilation in commands.objects.values())

    suspects = {file for file, words in commands.generated.items() if before.generated.get(file) != words}
    generators = changed_generators(own.source)
    suspects |= {file for file in commands.generated if commands.generator_of(file) in generators}
    suspects = own.generator_graph().users_of([*differing, *suspects]) & commands.generated.keys() & compiled
    if before is not commands:
        suspects |= {*own.configured_files, *(before.generated.keys() - commands.generated.keys())}
    if suspects:
        own.generate(suspects)
        packaged().generate(suspects)
        for file in suspects:
            if (text := own.read(file)) != packaged().read(file):
                differing[file] = "" if text is None else content_name(text)

    by_source: dict[str, dict[str, str]] = defaultdict(dict)
    for file, content in differing.items():
        for user in graph.users_of([file]):
            by_source[user][file] = content
    objects = {}
    for name, compilation in commands.objects.items():
        if before.objects.get(name) != compilation:
            objects[name] = {**by_source[compilation.source], COMMAND: ""}
        elif compilation.source in by_source:
            objects[name] = by_source[compilation.source]
    other_links = frozenset(name for name, words in commands.links.items() if before.links.get(name) != words)
    return Affected({name: files for name, files in objects.items() if files}, before.archives, other_links, graph)
