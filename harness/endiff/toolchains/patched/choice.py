"""Whether a run takes its tools from an llvm-project checkout, and which packaged release they start from."""

from collections.abc import Sequence
from pathlib import Path

from endiff import releases
from endiff.config.llvm_checkout import LlvmCheckout, find_llvm_tree
from endiff.config.project import Config
from endiff.config.tools import MLIR_TOOLS
from endiff.toolchains.built.source import llvm_version
from endiff.toolchains.debian.complaints import NoSuchPackage
from endiff.toolchains.debian.trees import open_debian
from endiff.toolchains.patched.package_source import packaged_version, revision_of
from endiff.toolchains.patched.source import git_of


def with_checkout(config: Config, paths: Sequence[Path] = ()) -> Config:
    """In a checkout, its own code and lit configuration are what the settings do not say otherwise."""
    tree = find_llvm_tree(paths)
    if tree is None:
        return config
    found: dict[str, object] = {}
    if "lit" not in config.model_fields_set and (tree / "mlir/test/lit.cfg.py").is_file():
        found["lit"] = True
    if not _names_other_tools(config):
        found |= {"llvm_checkout": LlvmCheckout(tree, tree), "mlir": _nearest_release(config, tree)}
    return config.model_copy(update=found)


def _names_other_tools(config: Config) -> bool:
    has_own = any(name in tools.programs for tools in config.tools.values() for name in MLIR_TOOLS)
    return bool("mlir" in config.model_fields_set or config.toolchains or config.projects or config.images or has_own)


def _nearest_release(config: Config, tree: Path) -> int:
    """A snapshot serves only a checkout that has its commit, which is its source."""
    major = int(llvm_version(tree).split(".")[0])
    if major <= releases.LATEST and major not in config.repositories:
        return releases.nearest_packaged(major)
    snapshot = major if major in config.repositories else releases.MAIN
    with open_debian(config.mirror, repositories=config.repositories) as debian:
        git = git_of(debian, tree)
        try:
            has_source = git and git.commit(revision_of(packaged_version(debian, snapshot)))
        except NoSuchPackage:
            has_source = None
    return snapshot if has_source else releases.nearest_packaged(major)
