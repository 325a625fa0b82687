"""The commit of LLVM that `llvm-pin` stands for, and the name under which its builds are kept."""

import re
import shlex
from pathlib import Path

from endiff.config.pins import list_commits
from endiff.config.tools import ToolSettings
from endiff.errors import ToolchainError, UsageError
from endiff.launch.git import Git
from endiff.launch.local import LocalLauncher
from endiff.places import from_here
from endiff.platforms import Platform
from endiff.toolchains.built.registry import BuiltToolchain, all_built, choose
from endiff.toolchains.built.source import built_folders, revision

BUILD_ADVICE = "Run `endiff build --pinned`, or `endiff toolchain import FILE` with a build that your team exported."


def toolchain_name(commit: str) -> str:
    return f"llvm-{commit[:12]}"


def read_pin(launcher: LocalLauncher, place: Path) -> str:
    """`place` is a submodule, or a file that holds the commit."""
    if place.is_file():
        commits = list_commits(place)
        if len(commits) != 1:
            raise UsageError(
                f"llvm-pin: {from_here(place)} names {len(commits) or 'no'} commits of LLVM",
                "Name the file that has the pin's 40 digits. For a release, use `mlir:` instead.",
            )
        return commits[0]
    commit = _recorded_commit(launcher, place)
    if (place / ".git").exists():
        require_checkout_of(launcher, place, commit)
    return commit


def require_checkout_of(launcher: LocalLauncher, tree: Path, commit: str) -> None:
    """What is kept under a commit must be that commit, and an edit to the tree must not go unnoticed."""
    state = revision(launcher, tree, "mlir/CMakeLists.txt", built_folders(test_dialect=False, llvm_tools=False))
    name = shlex.quote(from_here(tree))
    if not state.commit:
        raise UsageError(f"{name} is no git checkout of llvm-project, so it cannot be shown to be {commit[:12]}")
    if not commit.startswith(state.commit):
        raise UsageError(
            f"{name} is at {state.commit}, and the project pins {commit[:12]}",
            f"Run `git -C {name} checkout {commit}`. To move the pin of a submodule instead, `git add` it.",
        )
    if state.dirty:
        raise UsageError(
            f"{name} has changes that the pinned commit lacks",
            f"Undo them, or build them with `endiff build --source {name} --host s390x` and pass `--toolchain`.",
        )


def with_pinned_toolchain(settings: ToolSettings) -> ToolSettings:
    """Toolchains that are named take the place of the pin."""
    if settings.toolchains or not settings.llvm_pin:
        return settings
    try:
        with LocalLauncher() as launcher:
            commit = read_pin(launcher, settings.llvm_pin)
    except UsageError as error:
        if settings.is_gates_base:  # the change may be the one that mends it
            raise ToolchainError(error.message) from None
        raise
    name = toolchain_name(commit)
    if not any(built.name == name for built in all_built()):
        raise ToolchainError(f"the project pins LLVM at {commit[:12]}, which has not been built here", BUILD_ADVICE)
    return settings.model_copy(update={"toolchains": (name,)})


def choose_built(settings: ToolSettings, host: Platform) -> BuiltToolchain | None:
    """Debian's MLIR may stand in for a pinned one on a little-endian host, which is only what is compared with."""
    built = choose(host, settings.toolchains, settings.mlir)
    if host.order == "big" and settings.toolchains and not (built and built.name in settings.toolchains):
        for other in all_built():
            if other.pinned and other.name in settings.toolchains:
                raise ToolchainError(
                    f"the pinned LLVM, {other.revision}, has not been built for {host.name}",
                    f"Run `endiff build --pinned --host {host.name}`.",
                )
    return built


def _recorded_commit(launcher: LocalLauncher, place: Path) -> str:
    if place.parent.is_dir():
        git = Git(launcher, place.parent)
        listing = git.attempt("--literal-pathspecs", "ls-files", "-z", "--stage", "--", place.name).line
        if entry := re.fullmatch(rf"160000 (\w+) 0\t{re.escape(place.name)}\0", listing):
            return entry[1]
    raise UsageError(f"llvm-pin: {from_here(place)} is neither a file nor a submodule")
