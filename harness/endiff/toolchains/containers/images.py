"""Build the images of the Docker runtime from the recipes in containers/, when they are first needed."""

import base64
import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from endiff.config.tools import Repository, ToolSettings
from endiff.digests import digest_of, file_digest
from endiff.errors import ToolchainError
from endiff.launch.docker_daemon import DockerDaemon
from endiff.places import find_bundled
from endiff.platforms import PLATFORMS, Platform
from endiff.progress import step
from endiff.toolchains.built.registry import BuiltToolchain
from endiff.toolchains.containers.base import base_image
from endiff.toolchains.containers.context import apt_arguments, build_context
from endiff.toolchains.debian import complaints
from endiff.toolchains.debian.apt import key_bytes
from endiff.toolchains.debian.choice import ChosenVersion
from endiff.toolchains.debian.complaints import Unavailable
from endiff.toolchains.debian.mirror import ADVICE, SUITE, named_mirror
from endiff.toolchains.debian.offers import first_that_works
from endiff.toolchains.debian.recipes import architecture, compiler_packages
from endiff.toolchains.debian.sources import AptSource
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.once import Once
from endiff.toolchains.stock import HOST_TOOLS, RUNNER_LIBRARIES, TEST_TOOLS
from endiff.toolchains.store import NotSetUp

_SCRIPTS = (
    "runtime/lists",
    "runtime/offer",
    "runtime/unpack",
    "runtime/install-tools",
    "runtime/trust",
    "runtime/use-mirror",
)


@dataclass(frozen=True)
class ImageRecipe:
    name: str
    dockerfile: str  # under containers/
    stage: str
    arguments: Mapping[str, str] = field(default_factory=dict)
    after: "ImageRecipe | None" = None  # shares its first layers, so building that first saves building them twice
    context: Path | None = None  # where it is not containers/
    content: str = ""  # a digest of that context, or what else tells two images apart


_MACHINES = {"MACHINES": " ".join(platform.name for platform in PLATFORMS)}  # whose emulators an image keeps
EMULATORS = ImageRecipe("endiff-emulators:all", "runtime.Dockerfile", "emulators", _MACHINES)


def _repository_argument(repository: Repository | None) -> dict[str, str]:
    if not repository:
        return {}
    key = base64.b64encode(key_bytes(repository.key)).decode()
    return {"REPOSITORY": f"{repository.url} {repository.component} {repository.base} {key}"}


def choice_recipe(mlir: int, sources: Sequence[AptSource]) -> ImageRecipe:
    suites = " ".join(source.suite for source in sources)
    arguments = {"MLIR": str(mlir), **_repository_argument(sources[0].repository)}
    return ImageRecipe(f"endiff-choice:mlir{mlir}", "runtime/choice.Dockerfile", "choice", arguments, content=suites)


def runtime_recipe(host: Platform, mlir: int, settled: ChosenVersion, repository: Repository | None) -> ImageRecipe:
    arguments = {
        "SUITE": settled.suite,
        "VERSION": settled.version,
        **_repository_argument(repository),
        "HOST": host.name,
        "MLIR": str(mlir),
        "TOOLS": " ".join((*HOST_TOOLS, *TEST_TOOLS)),
        "LIBRARIES": " ".join(RUNNER_LIBRARIES),
        **_MACHINES,
    }
    return ImageRecipe(f"endiff-runtime:{host.name}-mlir{mlir}", "runtime.Dockerfile", "runtime", arguments, EMULATORS)


def built_recipe(built: BuiltToolchain, emulators: str) -> ImageRecipe:
    arguments = {"HOST": built.host, "EMULATORS": emulators}
    name = f"endiff-runtime:{built.host}-built"
    return ImageRecipe(name, "runtime/built.Dockerfile", "runtime", arguments, EMULATORS, built.folder, built.digest)


def compiler_recipe(target: Platform) -> ImageRecipe:
    arguments = {"PACKAGES": " ".join(compiler_packages(target, "gcc"))}
    return ImageRecipe(f"endiff-compiler:{target.name}", "runtime/compiler.Dockerfile", "compiler", arguments)


def plugins_recipe(host: Platform, mlir: int, settled: ChosenVersion, repository: Repository | None) -> ImageRecipe:
    packages = " ".join(compiler_packages(host, "g++"))
    arguments = {"PACKAGES": packages, "ARCHITECTURE": architecture(host), "MLIR": str(mlir)}
    arguments |= {"SUITE": settled.suite, "VERSION": settled.version, **_repository_argument(repository)}
    return ImageRecipe(f"endiff-plugins:{host.name}-mlir{mlir}", "runtime/compiler.Dockerfile", "plugins", arguments)


class Images:
    def __init__(self, daemon: DockerDaemon, debian: Debian, settings: ToolSettings) -> None:
        self._daemon = daemon
        self._debian = debian
        self._settings = settings
        self._once = Once()

    def tag(self, recipe: ImageRecipe) -> str:
        """It ends in a digest of the recipe, so that a newer endiff never runs an older image."""
        files = [file_digest(find_bundled("containers") / name) for name in (recipe.dockerfile, *_SCRIPTS)]
        digest = digest_of(*files, *recipe.arguments.values(), recipe.content, self._settings.base_image or "")
        return f"{recipe.name}-{digest[:10]}"

    def built(self, recipe: ImageRecipe) -> str:
        """The image's tag."""
        tag = self.tag(recipe)
        self._once(tag, lambda: self._build(recipe, tag))
        return tag

    def chosen(self, mlir: int, sources: Sequence[AptSource], hosts: Sequence[Platform], again: bool = False) -> str:
        """The tag of the image that records a choice. It is made for `hosts`, and then stands for all."""
        recipe = choice_recipe(mlir, sources)
        tag = self.tag(recipe)
        if self._daemon.image_id(tag) and not again:
            return tag
        asked = {"ARCHITECTURES": " ".join(dict.fromkeys(map(architecture, hosts))), "ASKED": uuid.uuid4().hex}

        def attempt(source: AptSource) -> None:
            self._build(
                replace(recipe, arguments={**recipe.arguments, **asked, "SUITE": source.suite}), tag, again, source
            )

        what = f"MLIR {mlir} for {' and '.join(host.name for host in hosts)}"
        first_that_works(what, ADVICE, self._mirror(), sources, attempt)
        return tag

    def _mirror(self) -> str:
        mirror = named_mirror(self._settings.mirror)
        return mirror.main if mirror else "of the base image"

    def identity(self, name: str) -> str:
        """The id of an image, which is pulled if it is not here."""

        def find() -> str:
            if not self._daemon.image_id(name):
                self._require_setup(name)
                try:
                    with step(f"Pulling {name}"):
                        self._daemon.pull(name)
                except ToolchainError as error:
                    raise ToolchainError(
                        error.message, "Build or load it, or correct its name in endiff.yaml."
                    ) from None
            return self._daemon.image_id(name) or name

        return self._once(("id", name), find)

    def _require_setup(self, name: str) -> None:
        if self._debian.store.examining:
            raise NotSetUp(f"Docker has no image {name}")

    def _base(self) -> str:
        if named := self._settings.base_image:
            self.identity(named)
            return named
        return self._once("base", lambda: base_image(self._daemon, self._debian))

    def _build(self, recipe: ImageRecipe, tag: str, again: bool = False, source: AptSource | None = None) -> None:
        """`source` is one that is being tried, and may turn out `Unavailable`."""
        if self._daemon.image_id(tag) and not again:
            return
        self._require_setup(tag)
        store = self._debian.store
        arguments = {**recipe.arguments, **apt_arguments(store, self._settings.mirror), "BASE": self._base()}
        if recipe.after:
            self.built(recipe.after)
        with store.writing(), store.locked(tag.replace(":", "-")):
            if self._daemon.image_id(tag) and not again:
                return
            with step(f"Building the image {tag}") as report, build_context(store) as folder:
                lines: list[str] = []  # of the last step

                def follow(line: str) -> None:
                    lines.append(line)
                    if found := re.match(r"Step (\d+)/(\d+) : (\w+)", line):
                        lines.clear()
                        report(found[3], int(found[1]) - 1, int(found[2]))

                try:
                    context = recipe.context or folder
                    self._daemon.build(tag, context, folder / recipe.dockerfile, recipe.stage, arguments, follow)
                except ToolchainError:
                    self._daemon.require_open()
                    self._raise_cause(lines, source)
                    raise

    def _raise_cause(self, lines: Sequence[str], source: AptSource | None) -> None:
        """If apt's words, or those of runtime/offer, name one."""
        if lacks := next((line.removeprefix("Lacks: ") for line in lines if line.startswith("Lacks: ")), None):
            raise Unavailable(lacks)
        complaints.require_up((source or AptSource(SUITE)).where(self._mirror()), lines)
        if source:
            complaints.require_suite(lines)
            complaints.require_files(lines)
