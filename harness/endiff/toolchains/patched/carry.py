"""Carry a change over from its own base to the package's source."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from endiff.cleanup import scratch_folder
from endiff.errors import ToolchainError
from endiff.launch.git import Git
from endiff.toolchains.patched.listing import Listing, plain_lines, read_file
from endiff.toolchains.patched.package_source import PackageSource
from endiff.toolchains.patched.parts import is_code


def build_advice(repository: Path) -> str:
    return (
        f"Build the whole tree with `endiff build --source {shlex.quote(str(repository))} --host s390x --name mine`, "
        "and pass `--toolchain mine`. That takes 40 to 80 CPU-minutes for each host, and more with `--test-dialect`."
    )


def carry_over(
    git: Git, package: PackageSource, at_base: Listing, change: Mapping[str, bytes | None]
) -> dict[str, bytes | None]:
    """The files that then differ from the package's. Raises if a part of the code does not apply."""
    files, refused = {}, []
    for path, changed in change.items():
        packaged = read_file(package.root / path) if path in package.listing else None
        before = plain_lines(git.run("cat-file", "blob", at_base[path]).output) if path in at_base else None
        merged: bytes | None = changed
        if changed == before:  # but for its line ends
            continue
        if changed is not None and packaged not in (before, changed):
            merged = _merge(git, packaged, before, changed, is_code(path))
            if merged is None:
                refused.append(path)
        if merged != packaged:
            files[path] = merged
    if refused:
        raise ToolchainError(
            f"the change does not apply to {package.name}, the nearest source that Debian has packages of: "
            + ", ".join(refused),
            build_advice(git.folder),
        )
    return files


def _merge(git: Git, packaged: bytes | None, before: bytes | None, changed: bytes, is_code: bool) -> bytes | None:
    """None for a conflict in code. In a test, the user's lines prevail."""
    if packaged is None or before is None:
        return None if is_code else changed
    with scratch_folder() as folder:
        sides = {folder / "packaged": packaged, folder / "before": before, folder / "changed": changed}
        for path, data in sides.items():
            path.write_bytes(data)
        merged = git.attempt("merge-file", "--stdout", *(() if is_code else ("--theirs",)), *map(str, sides))
    if merged.status:
        return None if is_code else changed
    return merged.output
