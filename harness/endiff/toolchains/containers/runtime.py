"""The tools of the Docker runtime: each is a command in an image."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from endiff.config.tools import ToolSettings
from endiff.digests import digest_of
from endiff.errors import ToolchainError
from endiff.launch.command import Program
from endiff.launch.container import ContainerLauncher, remove_orphans
from endiff.launch.docker_daemon import DockerDaemon
from endiff.platforms import Platform, native
from endiff.toolchains.built.registry import BuiltToolchain
from endiff.toolchains.containers import images
from endiff.toolchains.debian.choice import ChosenVersion
from endiff.toolchains.debian.complaints import NoSuchPackage
from endiff.toolchains.debian.recipes import compiler_driver
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.debian.versions import upstream_version
from endiff.toolchains.files import ask_once, capture, file_program
from endiff.toolchains.local import default_sysroot
from endiff.toolchains.model import Packages, Supplier, Toolchain
from endiff.toolchains.once import Once, in_parallel
from endiff.toolchains.probe import examine_script
from endiff.toolchains.runtime import HostLauncher
from endiff.toolchains.stock import HOST_TOOLS, PARSE_FIRST, library_substitutions, with_both_runners

HOME = "/usr/lib/endiff"  # of the tools in a runtime image


class DockerRuntime:
    def __init__(
        self, settings: ToolSettings, debian: Debian, writable: Sequence[Path], inputs: Sequence[Path]
    ) -> None:
        self._settings = settings
        self._debian = debian
        self._writable = writable
        self._scratch = writable[0]
        self._daemon = DockerDaemon(debian.launcher.require_open)
        self._images = images.Images(self._daemon, debian, settings)
        self._once = Once()
        self._choices = Once()
        self._launchers: list[ContainerLauncher] = []
        with suppress(OSError):  # it must exist before a container starts, to show the plugins that are built later
            debian.store.root.mkdir(parents=True, exist_ok=True)
        self._readable = [*inputs, debian.store.root]
        remove_orphans(self._daemon)

    def close(self) -> None:
        self._debian.launcher.close()
        in_parallel([launcher.close for launcher in self._launchers], workers=8)

    def stock(self, host: Platform) -> Toolchain:
        mlir = self._settings.mlir
        tag = self._runtime_image(host, mlir)
        source = self._debian.release(mlir).source(self._settle_version(mlir, host).suite)
        version, *files = self._read(tag, f"{HOME}/contents").splitlines()
        tools = with_both_runners(
            {name: self._stock_program(tag, name) for name in HOST_TOOLS if f"{HOME}/bin/{name}" in files}
        )
        return Toolchain(
            name=f"debian-{mlir}",
            host=host.name,
            version=upstream_version(version),
            tools=tools,
            origin=f"{source.title}, {version}, in {tag}",
            substitutions=library_substitutions(f"{HOME}/lib", files.__contains__),
            suppliers=dict.fromkeys(tools, Supplier.STOCK),
            packages=Packages(source.suites, version),
        )

    def update(self) -> None:
        self._settle_version(self._settings.mlir, native(), again=True)

    def forget(self) -> None:
        self._choices.forget()
        self._images = images.Images(self._daemon, self._debian, self._settings)

    def team_image(self, host: Platform) -> Toolchain | None:
        if not (image := self._settings.image_of(host.name)):
            return None
        tools = {name: self._program(image.image, name) for name in image.tools}
        found = {name: examine_script(tools[name], f"{name} in {image.image}", host, self._scratch) for name in tools}
        return Toolchain(
            name=image.image,
            host=host.name,
            version=next((each.version for each in found.values() if each.version), str(self._settings.mlir)),
            tools=tools,
            origin=f"the image {image.image}",
            suppliers=dict.fromkeys(tools, Supplier.IMAGE),
            scripts=frozenset(tools),
            unproved=frozenset(name for name in tools if not found[name].proved),
        )

    def built_tools(self, host: Platform, built: BuiltToolchain) -> Mapping[str, Program]:
        if built.borrowed:
            return {name: file_program(self, host, path) for name, path in built.tools.items()}
        emulators = self._images.tag(images.EMULATORS)
        tag = self._images.built(images.built_recipe(built, emulators))
        return {name: self._program(tag, name) for name in built.tools}

    def place(self, host: Platform, files: Sequence[Path]) -> HostLauncher:
        tag = self._images.built(images.EMULATORS)
        launcher = self._launcher(tag, readable=tuple(files))
        return HostLauncher(launcher, None if host == native() else host.qemu, self._images.identity(tag))

    def sysroot(self, host: Platform) -> Path:
        if not shutil.which("apt-get"):
            raise ToolchainError(
                f"your tools for {host.name} name no sysroot, and this machine has no apt to fetch Debian's",
                f"In endiff.yaml, give a `sysroot:` under `tools: {host.name}:`.",
            )
        return default_sysroot(self._debian, host, self._settings.mlir)

    def plugin_compiler(self, host: Platform, folders: Sequence[Path]) -> Program:
        mlir = self._settings.mlir
        recipe = images.plugins_recipe(
            host, mlir, self._settle_version(mlir, host), self._settings.repositories.get(mlir)
        )
        tag = self._images.built(recipe)
        argv = (f"/{compiler_driver(host, 'g++')}", "-isystem", "/headers")
        return Program(argv, self._launcher(tag, writable=tuple(folders)), self._images.identity(tag))

    def llvm_tool(self, name: str, mlir: int) -> Program:
        return self._stock_program(self._runtime_image(native(), mlir), name)

    def c_compiler(self, target: Platform) -> Program:
        tag = self._images.built(images.compiler_recipe(target))
        return self._program(tag, f"/{compiler_driver(target, 'gcc')}", *target.cc_flags)

    def emulator(self, target: Platform) -> Program:
        return self._program(self._images.built(images.EMULATORS), target.qemu, *target.qemu_flags)

    def _runtime_image(self, host: Platform, mlir: int) -> str:
        settled, repository = self._settle_version(mlir, host), self._settings.repositories.get(mlir)
        return self._images.built(images.runtime_recipe(host, mlir, settled, repository))

    def _settle_version(self, mlir: int, host: Platform, again: bool = False) -> ChosenVersion:
        """The suite and version that stand for the release. An image of their own keeps them between runs."""
        release = self._debian.release(mlir)

        def choose() -> ChosenVersion:
            tag = release.for_hosts(
                partial(self._images.chosen, mlir, release.sources, again=again), NoSuchPackage, host
            )
            return ChosenVersion(*self._read(tag, "/chosen").split())

        return self._choices(mlir, choose)

    def _read(self, image: str, path: str) -> str:
        reader = self._program(image, "cat", path)

        def read() -> str:
            ended, text = capture(reader, [], self._scratch)
            if ended.status:
                raise ToolchainError(f"the image {image} is damaged: {text.strip()}", "Remove it with `docker rmi`.")
            return text

        return ask_once(("contents", reader.digest), read)

    def _stock_program(self, image: str, name: str) -> Program:
        return replace(self._program(image, name), parses_first=name in PARSE_FIRST)

    def _program(self, image: str, *argv: str) -> Program:
        digest = digest_of(self._images.identity(image), *argv)
        return Program(argv, self._launcher(image), digest)

    def _launcher(
        self, image: str, readable: tuple[Path, ...] = (), writable: tuple[Path, ...] = ()
    ) -> ContainerLauncher:
        def make() -> ContainerLauncher:
            launcher = ContainerLauncher(
                self._daemon,
                image,
                writable=[*self._writable, *writable],
                readable=[*self._readable, *readable],
            )
            self._launchers.append(launcher)
            self._daemon.require_open()
            return launcher

        return self._once((image, readable, writable), make)


@contextmanager
def open_docker(
    settings: ToolSettings, debian: Debian, writable: Sequence[Path], inputs: Sequence[Path]
) -> Iterator[DockerRuntime]:
    runtime = DockerRuntime(settings, debian, writable, inputs)
    try:
        yield runtime
    finally:
        runtime.close()
