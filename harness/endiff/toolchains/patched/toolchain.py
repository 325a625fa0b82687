"""One host's stock toolchain, with each program that a checkout changes in the place of Debian's."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from endiff.config.tools import MLIR_TOOLS
from endiff.digests import digest_of
from endiff.launch.command import Channel, Command, Exit, Interactive, Launcher, Program
from endiff.places import cache_dir
from endiff.platforms import Platform
from endiff.releases import RUNNERS
from endiff.toolchains.built.coverage import COVERAGE_ENV, Instrumented
from endiff.toolchains.built.source import Revision, revision
from endiff.toolchains.debian import recipes
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.model import Supplier, Toolchain
from endiff.toolchains.once import Once
from endiff.toolchains.patched.commands import TOP
from endiff.toolchains.patched.host_build import HostBuild
from endiff.toolchains.patched.objects import Compilers
from endiff.toolchains.patched.source import PatchedSource
from endiff.toolchains.runtime import Runtime
from endiff.toolchains.stock import PARSE_FIRST, RUNNER_LIBRARIES, library_substitutions, with_both_runners


@dataclass(eq=False)
class _LinkingLauncher:
    """Links a program when it is first started. A run needs few of them, and none if its steps are cached."""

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


def patched_toolchain(
    debian: Debian, runtime: Runtime, source: PatchedSource, host: Platform, compilers: Compilers, repository: Path
) -> Toolchain:
    toolchain = _labelled(runtime.stock(host), debian, source, repository)
    if not source.code:
        return toolchain
    build = HostBuild(debian, source, host, compilers)
    changed = {
        name: link
        for name in toolchain.tools
        if (link := f"bin/{name}") in build.commands.links and build.differs(link)
    }
    shared = [link for link in build.commands.links if _library_name(link) in RUNNER_LIBRARIES and build.differs(link)]
    build.compile([*(link for name, link in changed.items() if name in (*MLIR_TOOLS, *RUNNERS)), *shared])
    tools = with_both_runners(
        {name: linked_program(debian, runtime, source, host, build, link) for name, link in changed.items()}
    )
    substitutions = _with_libraries(debian, source, host, build, shared) if shared else toolchain.substitutions
    if shared:  # a test may name them by their folder, which no job's key covers
        tools |= {
            name: _also_loading(tools.get(name, toolchain.tools[name]), substitutions)
            for name in RUNNERS
            if name in toolchain.tools
        }
    return replace(
        toolchain,
        tools={**toolchain.tools, **tools},
        suppliers={**toolchain.suppliers, **dict.fromkeys(tools, Supplier.PATCHED)},
        substitutions=substitutions,
        instrumented=(_instrumented(source, build, [*changed.values(), *shared]),),
    )


def _instrumented(source: PatchedSource, build: HostBuild, links: Sequence[str]) -> Instrumented:
    files = frozenset(source.tree / name for name in build.files_read(links))
    carried = {source.tree / name: source.files[name] or b"" for name in source.code if source.carried_from}
    return Instrumented(build.covered_objects, TOP, source.tree, files, carried)


def linked_program(
    debian: Debian, runtime: Runtime, source: PatchedSource, host: Platform, build: HostBuild, link: str
) -> Program:
    name, libraries = Path(link).name, debian.tree(recipes.mlir_tree(host, source.package.mlir))
    place = runtime.place(host, [])
    argv = recipes.through_loader(libraries.root, host, build.path(link), name)
    launcher = _LinkingLauncher(
        place.launcher, partial(Once(), link, partial(build.link, link)), place.launcher.file_limit
    )
    has_usual_main = not any(path.startswith(f"mlir/tools/{name}/") for path in source.code)
    return Program(
        (place.qemu, *argv) if place.qemu else argv,
        launcher,
        digest_of(build.key(link), libraries.digest, place.digest),
        COVERAGE_ENV,
        parses_first=name in PARSE_FIRST and has_usual_main,
    )


def _labelled(stock: Toolchain, debian: Debian, source: PatchedSource, repository: Path) -> Toolchain:
    count, package = len(source.code), source.package
    files = f"{count:,} file{'' if count == 1 else 's'}"
    if source.carried_from:
        how = f"the change since {source.carried_from[:12]} ({files}) carried over to {package.name}"
        if package.substitute:
            how += f", for whose source {package.substitute} stands in"
        return replace(
            stock, name="checkout", origin=f"{stock.origin}, with {how}", revision=package.name, dirty=bool(count)
        )
    state = Revision()
    if source.tree == repository:
        state = revision(debian.launcher, source.tree, "mlir/CMakeLists.txt", ["mlir"])
    how = f"with {files} of the checkout" if count else "whose code is the checkout's"
    return replace(stock, name="checkout", origin=f"{stock.origin}, {how}", revision=state.commit, dirty=state.dirty)


def _library_name(link: str) -> str:
    return Path(link).name.partition(".so.")[0].removeprefix("lib")


def _with_libraries(
    debian: Debian, source: PatchedSource, host: Platform, build: HostBuild, links: Sequence[str]
) -> dict[str, str]:
    """A folder of the runner's libraries, since they find each other there."""
    mlir = source.package.mlir
    packaged = recipes.runner_libraries(debian.tree(recipes.mlir_tree(host, mlir)).root, mlir)
    targets = {path.name: path.resolve() for path in packaged.glob("lib*.so*")}
    for link in links:
        targets |= dict.fromkeys((Path(link).name, f"lib{_library_name(link)}.so"), build.link(link))
    folder = cache_dir() / "patched/libraries" / digest_of(repr(sorted(targets.items()))) / "lib"
    folder.mkdir(parents=True, exist_ok=True)
    for name, target in targets.items():
        with suppress(FileExistsError):
            (folder / name).symlink_to(target)
    return library_substitutions(str(folder), os.path.isfile)


def _also_loading(runner: Program, substitutions: Mapping[str, str]) -> Program:
    digest = digest_of(runner.digest, *substitutions.values())
    return replace(runner, digest=digest, env={**runner.env, **COVERAGE_ENV})
