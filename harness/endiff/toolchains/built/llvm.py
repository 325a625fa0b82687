"""Build mlir-opt and mlir-translate on this machine, from Debian's LLVM source or the user's."""

import shutil
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from endiff import releases
from endiff.digests import digest_of
from endiff.errors import UsageError
from endiff.platforms import Platform, host_named, native
from endiff.progress import say
from endiff.toolchains.built import source as trees
from endiff.toolchains.built.cmake import BuildPace, CMakeBuilder, cmake_builder, copy_recipe, occupied
from endiff.toolchains.built.log import LOG, LinkFailed
from endiff.toolchains.built.own_build import read_cmake_cache
from endiff.toolchains.built.registry import (
    LLVM_TOOLS,
    RECORD,
    TOOLS,
    BuiltToolchain,
    forget,
    publish,
    read_record,
    work_folder,
)
from endiff.toolchains.built.request import BACK_ENDS, BUILD, PACKAGED, BuildRequest
from endiff.toolchains.built.trees import GENERATORS, RARER_GENERATORS, llvm_source, tablegen_tree
from endiff.toolchains.debian.complaints import NoSuchPackage
from endiff.toolchains.debian.recipes import llvm_program
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.debian.versions import snapshot


@dataclass(frozen=True)
class LlvmSource:
    root: Path
    version: str
    own: bool  # the user's tree, not Debian's

    @property
    def mlir(self) -> int:
        return int(self.version.split(".")[0])

    @property
    def origin(self) -> str:
        return f"built from {self.root}" if self.own else f"built from Debian's llvm-toolchain-{self.mlir}"


def llvm_folder(name: str, host: str) -> Path:
    return work_folder(name) / host / "llvm"


def build_locally(debian: Debian, request: BuildRequest, pace: BuildPace) -> Iterator[BuiltToolchain]:
    """Each host's toolchain, as it is finished."""
    root = Path(request.source) if request.source else llvm_source(debian, request.mlir)
    source = LlvmSource(root, trees.llvm_version(root), bool(request.source))
    hosts = [host_named(name) for name in request.hosts]
    if source.own and request.native not in (BUILD, PACKAGED):
        yield borrow(debian, request, source)
    elif source.own and request.native == BUILD:
        hosts.append(native())
    elif source.own and native() not in hosts:
        forget(debian.store, request.name, native().name)
    generators = _generators(debian, request, source, pace)
    for host in dict.fromkeys(hosts):
        yield _build(debian, request, source, host, generators, pace)


def _build(
    debian: Debian, request: BuildRequest, source: LlvmSource, host: Platform, generators: Path, pace: BuildPace
) -> BuiltToolchain:
    folder = llvm_folder(request.name, host.name)
    title = f"MLIR {source.version} for {host.name}"
    with occupied(debian.store, folder.parent, title), debian.store.writing():
        builder = fresh_builder(debian, host, source, folder.parent)
        # Before the build, so that an edit during it counts as newer.
        state = _state(debian, source, trees.built_folders(request.test_dialect, request.llvm_tools))
        options = list_options(builder, copy_recipe(folder.parent), generators, request)
        make_tools(builder, title, source.root / "llvm", folder, options, pace)
        with debian.store.draft() as draft:
            install = ["--install", folder / "tools/endiff", "--component", "endiff", "--prefix", draft]
            builder.run(f"Storing {title}", [builder.cmake, *map(str, install)])
            record = replace(
                read_record(draft / RECORD),
                name=request.name,
                options=request.options,
                built_at=time.time(),
                origin=source.origin,
            )
            return publish(debian.store, draft, state.of(record))


def list_options(builder: CMakeBuilder, recipe: Path, generators: Path, request: BuildRequest) -> list[str]:
    return [
        f"-DENDIFF_NATIVE_TOOLS={generators}",
        *_recipe_options(builder, recipe),
        "-DLLVM_EXTERNAL_PROJECTS=endiff",
        f"-DLLVM_EXTERNAL_ENDIFF_SOURCE_DIR={recipe / 'drivers'}",
        f"-DENDIFF_SLIM={'ON' if request.slim else 'OFF'}",
        f"-DENDIFF_DIALECTS={request.dialects}",
        f"-DENDIFF_PASSES={request.passes}",
        *request.cmake_options(),
    ]


def make_tools(
    builder: CMakeBuilder,
    title: str,
    llvm: Path,
    folder: Path,
    options: list[str],
    pace: BuildPace,
    target: str = "endiff-tools",
) -> None:
    """First without the libraries that slim tools seldom call. Only the linker can tell that these ones do."""
    needs_all = folder / "endiff-needs-every-library"
    if not needs_all.exists():
        try:
            builder.configure(title, llvm, folder, ["-DENDIFF_LEAN=ON", *options])
            builder.make(title, folder, [target], pace)
            return
        except LinkFailed:
            say("the tools do not link without the libraries that were left out; adding them")
            needs_all.touch()
    builder.configure(title, llvm, folder, options)
    builder.make(title, folder, [target], pace)


@dataclass(frozen=True)
class _SourceState:
    source: str = ""
    fingerprint: str = ""
    revision: str = ""
    dirty: bool = False

    def of(self, record: BuiltToolchain) -> BuiltToolchain:
        return replace(
            record, source=self.source, fingerprint=self.fingerprint, revision=self.revision, dirty=self.dirty
        )


def _state(debian: Debian, source: LlvmSource, folders: list[str]) -> _SourceState:
    if not source.own:
        return _SourceState()
    revision = trees.revision(debian.launcher, source.root, "mlir/CMakeLists.txt")
    fingerprint = trees.source_stamp(source.root, folders).fingerprint
    return _SourceState(str(source.root), fingerprint, revision.commit, revision.dirty)


def fresh_builder(debian: Debian, host: Platform, source: LlvmSource, folder: Path) -> CMakeBuilder:
    (folder / LOG).write_text("")
    say(f"the log is {folder / LOG}")
    return cmake_builder(debian, host, source.root / "llvm", folder / LOG)


def _recipe_options(builder: CMakeBuilder, recipe: Path) -> list[str]:
    python = f"-DPython3_EXECUTABLE={Path(sys.executable).resolve()}"
    return [*builder.compiler_options, python, "-C", str(recipe / "llvm/options.cmake")]


def _generators(debian: Debian, request: BuildRequest, source: LlvmSource, pace: BuildPace) -> Path:
    """A folder of tablegen programs that run here. Debian's serve only if theirs is the very same source."""
    needed = list_generators(request, source)
    packaged = _packaged_generators(debian, source)
    if packaged and all((packaged / name).is_file() for name in needed):
        return packaged
    return build_generators(debian, source, needed, pace)


def build_generators(debian: Debian, source: LlvmSource, needed: Sequence[str], pace: BuildPace) -> Path:
    """A folder with those programs. They need no library, so they run on any machine of this kind."""

    def make(programs: Path) -> Mapping[str, str]:
        built = _compile_generators(debian, source, needed, pace)
        for name in needed:
            shutil.copy(built / name, programs)
        return {}

    # Every build whose tablegen has the same source shares these.
    return debian.store.install(
        f"built-tablegen-{digest_of(trees.tablegen_digest(source.root), *sorted(needed))[:16]}", make
    ).root


def _compile_generators(debian: Debian, source: LlvmSource, needed: Sequence[str], pace: BuildPace) -> Path:
    """One folder for each tree, so that an edit to its tablegen compiles only what has changed."""
    folder, title = work_folder("tablegen") / digest_of(str(source.root))[:12], f"tablegen {source.version}"
    with occupied(debian.store, folder, title), debian.store.writing():
        builder = fresh_builder(debian, native(), source, folder)
        # These run on this machine as they are, so they must not need Debian's C library.
        options = [*_recipe_options(builder, copy_recipe(folder)), "-DLLVM_BUILD_STATIC=ON"]
        options += ["-DCMAKE_CXX_FLAGS_RELEASE=-O1 -DNDEBUG"]
        builder.configure(title, source.root / "llvm", folder / "llvm", options)
        builder.make(title, folder / "llvm", needed, pace)
    return folder / "llvm/bin"


def list_generators(request: BuildRequest, source: LlvmSource) -> list[str]:
    rarer = [name for name in RARER_GENERATORS if (source.root / "mlir/tools" / name).is_dir()]
    return [*GENERATORS, *rarer] if request.test_dialect else [*GENERATORS]


def _packaged_generators(debian: Debian, source: LlvmSource) -> Path | None:
    if source.own and source.mlir not in releases.PACKAGED:
        return None
    try:
        programs = debian.tree(tablegen_tree(source.mlir))
        source_version = debian.llvm_source(source.mlir).facts[f"llvm-toolchain-{source.mlir}"]
    except NoSuchPackage:
        return None
    # A mirror may have lost the source of its programs, and serve that of an earlier patch release.
    if snapshot(source_version) != snapshot(programs.facts[f"llvm-{source.mlir}"]):
        return None
    if source.own and trees.tablegen_digest(source.root) != trees.tablegen_digest(llvm_source(debian, source.mlir)):
        return None
    return llvm_program(programs.root, source.mlir, "")


def borrow(debian: Debian, request: BuildRequest, source: LlvmSource) -> BuiltToolchain:
    """Record the user's own native build as the native toolchain. Its tools stay where they are."""
    folder = Path(request.native)
    if missing := [name for name in TOOLS if not (folder / "bin" / name).is_file()]:
        raise UsageError(f"{folder} has no bin/{missing[0]}", f"Build {' and '.join(TOOLS)} there first.")
    settings = read_cmake_cache(folder)
    home = settings.get("CMAKE_HOME_DIRECTORY")
    if home and not Path(home).resolve().is_relative_to(source.root):
        raise UsageError(
            f"{folder} is a build of {home}, not of {source.root}",
            "Both sides of a comparison must come from one tree.",
        )
    back_ends = set(settings.get("LLVM_TARGETS_TO_BUILD", "").split(";"))
    has_back_ends = "all" in back_ends or back_ends.issuperset(BACK_ENDS)  # or its llc could not serve --target
    origin = f"your build in {folder}"
    record = BuiltToolchain(1, native().name, source.version, slim=False, krnl_model=False, origin=origin)
    record = replace(
        record,
        name=request.name,
        built_at=time.time(),
        borrowed=str(folder),
        pinned=bool(request.pin),
        assertions=_is_on(settings.get("LLVM_ENABLE_ASSERTIONS", "")),
        test_dialect=_is_on(settings.get("MLIR_INCLUDE_TESTS", "")),
        llvm_tools=has_back_ends and all((folder / "bin" / name).is_file() for name in LLVM_TOOLS),
    )
    state = _state(debian, source, trees.built_folders(record.test_dialect, record.llvm_tools))
    with debian.store.draft() as empty:
        return publish(debian.store, empty, state.of(record))


def _is_on(setting: str) -> bool:
    return setting.upper() in ("1", "ON", "TRUE", "Y", "YES")
