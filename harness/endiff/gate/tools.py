"""The revision's counterparts of the working tree's tools. One that the change built would forgive its own faults."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from endiff.check.rerun import shell_line
from endiff.config.llvm_checkout import LlvmCheckout
from endiff.config.project import Config
from endiff.errors import ToolchainError, UsageError
from endiff.gate.checkout import Checkout
from endiff.gate.paths import rewritten
from endiff.places import cache_dir
from endiff.plan.cells import Planned
from endiff.platforms import HOSTS
from endiff.run.inputs import files_read
from endiff.toolchains.built.registry import BuiltToolchain, all_built, choose
from endiff.toolchains.elf import read_binary
from endiff.toolchains.files import is_script

_OR_SAME_TOOLS = "If the change does not touch it, pass --same-tools."


@dataclass(frozen=True)
class Counterparts:
    checkout: Checkout
    head: Config
    hosts: Sequence[str]  # all that run at the revision
    same_tools: bool

    def settings(self, base: Config) -> Config:
        """The revision's settings, with tools that are safe to use. Raises for a tool that has no counterpart."""
        if self.same_tools:
            base = base.model_copy(update={"tools": self.head.tools, "images": self.head.images})
        else:
            base = _without_builds_of_projects(base)
            for path in self._files(base):
                self._require_part_of_revision(path)
            self._require_own_images(base)
        builds = [built for host in self.hosts if (built := choose(HOSTS[host], base.toolchains, base.mlir))]
        # The revision's code goes on top of those for a checkout, and a pin has its own.
        builds = [] if self.head.llvm_checkout or (base.llvm_pin and not base.toolchains) else builds
        names = {built.name: self._build_at_revision(built, builds) for built in builds}
        # A host's latest build is used without being named, so its counterpart must be named.
        chosen = [other for name, other in names.items() if name in base.toolchains or other != name]
        own = {"toolchains": tuple(dict.fromkeys(chosen)), "is_gates_base": True, "covered_files": ()}
        return base.model_copy(update={**own, **self._of_llvm_checkout()})

    def _of_llvm_checkout(self) -> dict[str, object]:
        """The revision gets the same package as the working tree, without the change."""
        own = self.head.llvm_checkout
        if own is None:
            return {"llvm_checkout": None}
        if own.tree == self.checkout.repository:
            own = LlvmCheckout(self.checkout.tree, own.tree, self.checkout.commit)
        elif own.tree.is_relative_to(self.checkout.repository):
            raise UsageError(f"{own.tree} is not the top of its repository, so the gate cannot build its base")
        return {"llvm_checkout": own, "mlir": self.head.mlir}

    def doubt(self, base: Config) -> str:
        """Why the revision's tools may start those of the change; empty if they cannot."""
        programs = [] if self.same_tools else [p for host in self.hosts for p in base.tools_of(host).programs.values()]
        script = next(filter(is_script, programs), None)
        if script is None:
            return ""
        return (
            f"the baseline forgives nothing: {script.relative_to(self.checkout.tree)} is a script, and may start the "
            "change's own build. Declare the program under `projects:`, or pass --same-tools if the change does not "
            "touch it"
        )

    def with_plugins(self, cells: list[Planned]) -> list[Planned]:
        """A RUN line may name a plugin or a library that the revision does not hold, by its path."""
        tree, repository = str(self.checkout.tree), str(self.checkout.repository)
        here = rewritten(cells, lambda text: text.replace(tree, repository))
        programs = sorted(filter(_is_users_program, files_read({cell.case for cell in here})))
        shared = [path for path in programs if not self.checkout.holds(self.checkout.twin(path))]
        if shared and not self.same_tools:
            self._require_part_of_revision(self.checkout.twin(shared[0]))

        def with_shared(text: str) -> str:
            for path in map(str, shared):
                text = text.replace(path.replace(repository, tree, 1), path)
            return text

        return rewritten(cells, with_shared) if shared else cells

    def _files(self, base: Config) -> Iterator[Path]:
        for tools in map(base.tools_of, self.hosts):
            yield from tools.programs.values()
            if not all(map(is_script, filter(Path.is_file, tools.programs.values()))):
                yield from filter(None, (tools.sysroot, *tools.library_path))
        yield from (project.source for project in base.projects.values())

    def _require_part_of_revision(self, path: Path) -> None:
        if not self.checkout.holds(path):
            name = path.relative_to(self.checkout.tree) if path.is_relative_to(self.checkout.tree) else path
            raise UsageError(
                f"{name} is not part of the revision, so the gate cannot get that revision's build of it",
                "Declare its source under `projects:` in endiff.yaml, or check each side yourself and use "
                f"`check --baseline`. {_OR_SAME_TOOLS}",
            )

    def _require_own_images(self, base: Config) -> None:
        """The revision has an image of its own if it names one by its digest, or one that the change does not use."""
        in_use = {image.image for image in self.head.images.values()}
        for image in filter(None, map(base.image_of, self.hosts if base.runtime == "docker" else ())):
            if image.image in in_use and "sha256:" not in image.image:
                raise UsageError(
                    f"both sides name the image {image.image}, which may be built from the change",
                    f"Name it by its digest, as NAME@sha256:..., in the endiff.yaml of each. {_OR_SAME_TOOLS}",
                )

    def _build_at_revision(self, built: BuiltToolchain, builds: Sequence[BuiltToolchain]) -> str:
        """Any clean build of the revision serves, whether it was made here or imported."""
        if not built.source and not built.imported:
            return built.name  # of Debian's source
        is_ours = bool(built.source) and Path(built.source).is_relative_to(self.checkout.repository)
        if is_ours and not self.same_tools and (stale := built.warnings()):
            raise ToolchainError(f"the gate would not see your change: {stale[0]}")
        hosts = {each.host for each in builds if each.name == built.name}
        fitting: dict[str, set[str]] = {}
        for other in filter(self._is_of_revision, all_built()):
            fitting.setdefault(other.name, set()).add(other.host)
        if found := [name for name, its_hosts in fitting.items() if hosts <= its_hosts]:
            return found[-1]
        if self.same_tools or (not is_ours and self._is_left_behind(built)):
            return built.name
        raise ToolchainError(
            f"the toolchain '{built.name}' may be built from the change, and none is built from "
            f"{self.checkout.commit[:12]}",
            f"{self._how_to_build(built, sorted(hosts))}\n{_OR_SAME_TOOLS}",
        )

    def _is_left_behind(self, built: BuiltToolchain) -> bool:
        """Whether the revision's endiff.yaml names it, and the change has moved on to another."""
        in_use = choose(HOSTS[built.host], self.head.toolchains, self.head.mlir)
        return in_use is None or in_use.digest != built.digest

    def _is_of_revision(self, built: BuiltToolchain) -> bool:
        """The user's own build folder is left out: it may have been rebuilt since its revision was recorded."""
        clean = bool(built.revision) and not built.dirty and not built.borrowed
        return clean and self.checkout.commit.startswith(built.revision)

    def _how_to_build(self, built: BuiltToolchain, hosts: Sequence[str]) -> str:
        source = self.checkout.twin(Path(built.source)) if built.source else self.checkout.tree
        if not source.is_relative_to(self.checkout.tree) or not (source / "mlir").is_dir():
            return "Check each side yourself, and use `check --baseline`."
        words = ["endiff", "build", "--source", str(source), "--name", f"{built.name}-base", "--native", "packaged"]
        words += [word for host in hosts for word in ("--host", host)]
        return f"Import one, or run: {shell_line([*words, *built.build_flags()])}"


def _without_builds_of_projects(base: Config) -> Config:
    """Where `tools:` names the user's own build of a project's tool, the revision's is built from its source."""
    built = {name for project in base.projects.values() for name in project.tools}
    tools = {}
    for host, own in base.tools.items():
        others = {name: path for name, path in own.programs.items() if name not in built}
        if others:
            tools[host] = own.model_copy(update={"programs": others})
    return base.model_copy(update={"tools": tools})


def _is_users_program(path: Path) -> bool:
    return path.is_file() and not path.is_relative_to(cache_dir()) and read_binary(path) is not None
