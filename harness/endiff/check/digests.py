"""Digests of what a run is made from, which are the same on every machine that has the same files and tools."""

import hashlib
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from pathlib import Path

from endiff import __version__
from endiff.baseline.fingerprint import SAMPLED_BYTES, Fingerprint
from endiff.cases.model import Case
from endiff.check.selection import Selection
from endiff.config.project import Config
from endiff.config.tools import ToolSettings
from endiff.digests import digest_of, file_digest
from endiff.launch.local import LocalLauncher
from endiff.options import Options
from endiff.run.inputs import files_read
from endiff.toolchains.built.source import revision
from endiff.toolchains.model import Supplier, Toolchain

# These say how a run is made and where its report goes. Every other option may change a verdict.
NO_BEARING = frozenset(
    {"jobs", "no_cache", "no_batch", "verbose", "json", "junit", "html", "shard", "cache_size_mb", "matrix"}
)
# The jobs of one run may differ in these, or name one file by two paths. Their tools and files are compared instead.
_MAY_DIFFER = NO_BEARING | {
    *ToolSettings.model_fields,
    *("hosts", "targets", "cells", "timeout", "paths", "fixtures", "config", "known_bugs", "baseline"),
}
_FOLDERS = re.compile(r"(?<![\w%.])/\S*/")  # of an absolute path, which is another on each machine


def fingerprint_of(path: Path) -> str:
    """Empty for a file that cannot be read: its cells say why."""
    if not path.is_file():
        return ""
    try:
        with path.open("rb") as file:
            start = file.read(SAMPLED_BYTES)
            digest = hashlib.sha256(start)
            while more := file.read(1 << 20):
                digest.update(more)
    except OSError:
        return ""
    return str(Fingerprint.of(digest.hexdigest(), start))


def settings_text(options: Options, config: Config, without: Collection[str]) -> str:
    """All options and settings but those named, so that a new one counts with no edit here."""
    given = {field.name: getattr(options, field.name) for field in fields(options) if field.name not in without}
    return repr((given, config.model_dump(exclude=set(without))))


def inputs_digest(selection: Selection, cases: Collection[Case], known_bugs: Iterable[Path], *more: str) -> str:
    """`more` has the fixtures' own fingerprints. This adds the settings, and the other files that the cases read."""
    commands = [f"{case.run_line} {case.skip}" for case in cases]  # lit's configuration has a say in these
    texts = (settings_text(selection.options, selection.config, _MAY_DIFFER), *commands)
    placeless = sorted(_FOLDERS.sub("", text.replace(str(selection.root), "")) for text in texts)
    read = sorted(fingerprint_of(path) for path in (*files_read(cases), *known_bugs))
    return digest_of(__version__, *placeless, *read, *more)[:16]


def project_commits(config: Config) -> list[str]:
    """The commit of each project. Empty if one of them has edits, or is not in git."""
    if not config.projects:
        return []
    with LocalLauncher() as launcher:
        states = [revision(launcher, project.source, "CMakeLists.txt") for project in config.projects.values()]
    return [state.commit for state in states] if all(state.commit and not state.dirty for state in states) else []


def tools_digest(toolchain: Toolchain, config: Config, commits: Sequence[str]) -> str:
    """Packages go by their version. Projects go by `commits` if they can, since no two machines build quite alike."""
    identities = {name: program.digest for name, program in toolchain.tools.items()}
    for name, supplier in toolchain.suppliers.items():
        if supplier is Supplier.STOCK and toolchain.packages:
            identities[name] = toolchain.packages.version
        elif supplier is Supplier.PROJECT and commits:
            identities[name] = ""
    plugins = [] if commits else [name for project in config.projects.values() for name in project.plugins]
    built = [file_digest(Path(toolchain.substitutions[name])) for name in plugins]
    return digest_of(repr(sorted(identities.items())), *commits, *built)[:16]
