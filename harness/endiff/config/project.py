"""`endiff.yaml`: what a project checks, and with which tools."""

from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from endiff.config.cpus import Cpus
from endiff.config.fields import FilePath, HostAsWritten, HostNames, OneOrMore, TargetNames
from endiff.config.matrix import Matrix
from endiff.config.tools import ToolSettings
from endiff.config.yamlfile import load_file

FILE_NAME = "endiff.yaml"
KNOWN_BUGS = "known-bugs.yaml"


def _text(mapping: Any) -> Any:
    return {key: value or "" for key, value in mapping.items()} if isinstance(mapping, dict) else mapping


class Config(ToolSettings):
    fixtures: Annotated[tuple[FilePath, ...], OneOrMore] = ()
    exclude: Annotated[tuple[str, ...], OneOrMore] = ()
    hosts: HostNames = ()
    targets: TargetNames = ()
    cpu: Cpus = ()
    known_bugs: FilePath | None = None
    blob_order: Literal["little", "host"] = "little"
    substitutions: Annotated[dict[str, str], BeforeValidator(_text)] = Field(default_factory=dict)
    features: Annotated[tuple[str, ...], OneOrMore] = ()
    timeout: float = Field(default=300, gt=0, le=86400)
    cache_size_mb: int = Field(default=1024, ge=1)
    lit: bool = False
    lit_site: dict[HostAsWritten, FilePath] = Field(default_factory=dict)
    fail_on: Literal["any", "lit"] = "any"
    sharpen: bool = False
    sharpen_budget: int | None = Field(default=None, ge=1)
    execute: bool = False
    matrix: Matrix = Matrix()
    # No file can state this. Beside `targets`, each case keeps those that it has when none are named.
    keeps_implied_targets: bool = Field(default=False, exclude=True)

    @property
    def test_paths(self) -> tuple[Path, ...]:
        """What a run takes that is given no path."""
        return (*self.fixtures, *chain.from_iterable(self.unit_tests.values()))

    def with_packaged_tools(self) -> Self:
        """The same settings with none but Debian's tools."""
        none: dict[str, object] = {"tools": {}, "images": {}, "projects": {}, "toolchains": ()}
        return self.model_copy(update={**none, "llvm_pin": None, "llvm_checkout": None})


def find_config(folder: Path) -> Path | None:
    return next((path for parent in (folder, *folder.parents) if (path := parent / FILE_NAME).is_file()), None)


def load_config(path: Path | None = None) -> Config:
    """The given file, else the nearest `endiff.yaml` at or above the working folder, else the defaults."""
    path = path or find_config(Path.cwd())
    if path is None:
        return Config()
    config = load_file(path, Config)
    beside = path.absolute().with_name(KNOWN_BUGS)
    if config.known_bugs is None and beside.is_file():
        return config.model_copy(update={"known_bugs": beside})
    return config
