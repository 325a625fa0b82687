"""Each host's toolchain, with the programs that a checkout changes in the place of the release's."""

import os
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from endiff.config.llvm_checkout import C_API_LIST, c_api_programs
from endiff.config.tools import MLIR_TOOLS, ToolSettings
from endiff.digests import digest_of
from endiff.launch.command import Program
from endiff.places import cache_dir
from endiff.platforms import Platform
from endiff.releases import RUNNERS
from endiff.toolchains.built.coverage import Instrumented, with_counts
from endiff.toolchains.built.registry import BuiltToolchain
from endiff.toolchains.built.source import Revision, revision
from endiff.toolchains.debian import recipes
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.files import file_program
from endiff.toolchains.model import Supplier, Toolchain
from endiff.toolchains.once import Once
from endiff.toolchains.patched.commands import TOP
from endiff.toolchains.patched.from_build import built_archives, require_packaged_source
from endiff.toolchains.patched.from_packages import packaged_archives
from endiff.toolchains.patched.host_build import HostBuild
from endiff.toolchains.patched.listing import read_file
from endiff.toolchains.patched.objects import Compilers
from endiff.toolchains.patched.package_source import debians_source, package_source
from endiff.toolchains.patched.programs import program_on_demand
from endiff.toolchains.patched.source import PatchedSource, patched_source
from endiff.toolchains.patched.unit_tests import ANY_UNIT_TEST, add_unit_test
from endiff.toolchains.runtime import Runtime
from endiff.toolchains.stock import PARSE_FIRST, RUNNER_LIBRARIES, library_substitutions, with_both_runners


class CheckoutTools:
    """Safe to use from any thread. Outside a checkout it builds only unit tests, against the unchanged package."""

    def __init__(self, debian: Debian, runtime: Runtime, settings: ToolSettings, jobs: int | None) -> None:
        self._debian, self._runtime, self._checkout, self._mlir = debian, runtime, settings.llvm_checkout, settings.mlir
        self._compilers = Compilers(jobs)
        self._once = Once()

    def toolchain(self, unchanged: Toolchain, host: Platform, built: BuiltToolchain | None) -> Toolchain:
        """`unchanged` has the host's stock tools, or else those of `built`."""
        toolchain, source = self._label_toolchain(unchanged), self._source
        if built:
            require_packaged_source(built)
            return self._on_top_of(toolchain, host, built) if source.code else toolchain
        tests = {name: self._test_of_c_api(host, name) for name in c_api_programs(source.read(C_API_LIST))}
        toolchain = _with_tools(toolchain, tests)
        return self._relink(toolchain, host) if source.code else toolchain

    def unit_tests(self, host: Platform, files: Collection[Path]) -> dict[Path, Program]:
        """For each source, a program with its googletest tests."""
        by_build: dict[HostBuild, dict[Path, str]] = {}
        for file in files:
            source, name = self._with_unit_test(file)
            build = self._build(host, source)
            by_build.setdefault(build, {})[file] = add_unit_test(build, name)
        programs = {}
        for build, links in by_build.items():
            build.compile_all(links.values())
            for file, link in links.items():
                programs[file] = self._on_demand(host, file.stem, build.key(link), partial(build.link, link))
        return programs

    def _with_unit_test(self, file: Path) -> tuple[PatchedSource, str]:
        """A source that has the file, and its name there."""
        source, real = self._source, file.parent.resolve() / file.name
        name = next((str(real.relative_to(top.parents[1])) for top in real.parents if top.match("mlir/unittests")), "")
        if name and real.is_relative_to(source.tree):
            return source, name
        name = name if name in source.package.listing else ANY_UNIT_TEST
        return replace(source, tree=source.package.root, files={**source.files, name: read_file(file)}), name

    @property
    def _source(self) -> PatchedSource:
        def make() -> PatchedSource:
            if self._checkout:
                return patched_source(self._debian, self._checkout, self._mlir)
            package = package_source(self._debian, self._mlir, None, "", "")
            return PatchedSource(package, package.root, {})

        return self._once("source", make)

    def _build(self, host: Platform, source: PatchedSource) -> HostBuild:
        def make() -> HostBuild:
            prebuilt = packaged_archives(self._debian, host, self._mlir)
            return HostBuild(self._debian, source, host, prebuilt, self._compilers)

        return self._once((host, source.tree, source.digest), make)

    def _test_of_c_api(self, host: Platform, name: str) -> Program:
        """Nothing is fetched or configured for it until it starts."""
        source = self._source
        key = digest_of(source.digest, host.name, name)
        return self._on_demand(host, name, key, lambda: self._build(host, source).link(f"bin/{name}"))

    def _on_demand(self, host: Platform, name: str, key: str, link: Callable[[], Path]) -> Program:
        libraries = self._debian.tree(recipes.mlir_tree(host, self._mlir))
        return program_on_demand(host, self._runtime.place(host, []), libraries, name, key, link)

    def _relink(self, toolchain: Toolchain, host: Platform) -> Toolchain:
        source = self._source
        build = self._build(host, source)
        differing = [link for link in list(build.commands.links) if build.differs(link)]
        stock = [name for name, supplier in toolchain.suppliers.items() if supplier is Supplier.STOCK]
        changed = [name for name in stock if f"bin/{name}" in differing]
        shared = [link for link in differing if _library_name(link) in RUNNER_LIBRARIES]
        build.compile([*(f"bin/{name}" for name in changed if name in (*MLIR_TOOLS, *RUNNERS)), *shared])
        tools = {}
        for name in changed:
            program = self._on_demand(host, name, build.key(f"bin/{name}"), partial(build.link, f"bin/{name}"))
            has_usual_main = not any(path.startswith(f"mlir/tools/{name}/") for path in source.code)
            tools[name] = replace(program, parses_first=name in PARSE_FIRST and has_usual_main)
        toolchain = _with_tools(toolchain, with_both_runners(tools))
        if "mlir-opt" in changed:  # nearly every run starts it, and here the hosts link side by side
            build.link("bin/mlir-opt")
        if shared:
            toolchain = self._with_libraries(toolchain, host, {link: build.link(link) for link in shared})
        used = [link for link in differing if link in shared or link.removeprefix("bin/") in toolchain.tools]
        files = frozenset(source.tree / name for name in build.files_read(used))
        carried = {source.tree / name: source.read(name) for name in source.code if source.carried_from}
        return replace(toolchain, instrumented=(Instrumented(build.covered_objects, TOP, source.tree, files, carried),))

    def _with_libraries(self, toolchain: Toolchain, host: Platform, linked: Mapping[str, Path]) -> Toolchain:
        """The runner's libraries get a folder, since they find each other there."""
        packaged = recipes.runner_libraries(self._debian.tree(recipes.mlir_tree(host, self._mlir)).root, self._mlir)
        targets = {path.name: path.resolve() for path in packaged.glob("lib*.so*")}
        for link, path in linked.items():
            targets |= dict.fromkeys((Path(link).name, f"lib{_library_name(link)}.so"), path)
        folder = cache_dir() / "patched/libraries" / digest_of(repr(sorted(targets.items()))) / "lib"
        folder.mkdir(parents=True, exist_ok=True)
        for name, target in targets.items():
            with suppress(FileExistsError):
                (folder / name).symlink_to(target)
        runners = {
            name: with_counts(replace(tool, digest=digest_of(tool.digest, str(folder))))
            for name, tool in toolchain.tools.items()
            if name in RUNNERS
        }
        return replace(
            _with_tools(toolchain, runners), substitutions=library_substitutions(str(folder), os.path.isfile)
        )

    def _on_top_of(self, toolchain: Toolchain, host: Platform, built: BuiltToolchain) -> Toolchain:
        source = self._source.against(debians_source(self._debian, self._mlir))
        build = HostBuild(self._debian, source, host, built_archives(built), self._compilers)
        tools = {}
        for name in MLIR_TOOLS:
            link = next(
                link for link in build.commands.links if link.endswith(f"/endiff-{name}" if built.slim else f"/{name}")
            )
            if build.differs(link):
                tools[name] = file_program(self._runtime, host, build.link(link), built.sysroot)
        return _with_tools(toolchain, tools)

    def _label_toolchain(self, toolchain: Toolchain) -> Toolchain:
        source, state = self._source, Revision()
        count, package = len(source.code), source.package
        files = f"{count:,} file{'' if count == 1 else 's'}"
        how = f"with {files} of the checkout" if count else "whose code is the checkout's"
        if source.carried_from:
            how = f"with the change since {source.carried_from[:12]} ({files}) carried over to {package.name}"
            how += f", for whose source {package.substitute} stands in" if package.substitute else ""
            state = Revision(package.name, bool(count))
        elif self._checkout and source.tree == self._checkout.repository:
            ask = partial(revision, self._debian.launcher, source.tree, "mlir/CMakeLists.txt", ["mlir"])
            state = self._once("revision", ask)
        origin = f"{toolchain.origin}, {how}"
        return replace(toolchain, name="checkout", origin=origin, revision=state.commit, dirty=state.dirty)


def _with_tools(toolchain: Toolchain, tools: Mapping[str, Program]) -> Toolchain:
    suppliers = {**toolchain.suppliers, **dict.fromkeys(tools, Supplier.PATCHED)}
    return replace(toolchain, tools={**toolchain.tools, **tools}, suppliers=suppliers)


def _library_name(link: str) -> str:
    return Path(link).name.partition(".so.")[0].removeprefix("lib")
