"""The format of a known-bugs file."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from endiff.config.fields import FilePath, OneOrMore, TargetNames
from endiff.config.yamlfile import Section, load_file
from endiff.errors import unknown_name
from endiff.platforms import HOSTS

TO = "-to-"  # between a writer and a reader


def _hosts(pattern: str) -> str:
    for name in pattern.split(TO):
        if name not in (*HOSTS, "little", "big"):
            raise ValueError(unknown_name("host", name, (*HOSTS, "little", "big")))
    return pattern


class KnownFinding(Section):
    """Every field that is given must match."""

    constant: str
    digest: str | None = None
    kind: str | None = None
    index: int | None = None
    expected: str | None = None
    actual: str | None = None


class KnownBug(Section):
    case: FilePath
    pipeline: Annotated[tuple[str, ...], OneOrMore] = ()
    hosts: Annotated[tuple[Annotated[str, AfterValidator(_hosts)], ...], OneOrMore, Field(min_length=1)]
    targets: TargetNames = ()
    mlir: Annotated[tuple[int, ...], OneOrMore, Field(min_length=1)]
    verdict: Literal["wrong", "differs", "failed", "lost"]  # `lost` is for the gate alone: see gate/losses.py
    step: int = 1
    status: str = ""
    varies: bool = False
    findings: tuple[KnownFinding, ...] = ()
    reason: str = ""
    link: str = ""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.reason and not self.link:
            raise ValueError("an entry needs a `reason` or a `link`")
        if not self.varies and not all(finding.digest for finding in self.findings):
            raise ValueError("each finding needs its `digest`, unless the entry says `varies: true`")
        return self


class KnownLine(Section):
    """A changed line that handles raw bytes, and that the gate lets through although no test runs it."""

    file: FilePath
    text: str  # the whole line; blanks do not count
    reason: str = Field(min_length=1)


class KnownBugs(Section):
    version: Literal["1"] = "1"
    bugs: tuple[KnownBug, ...] = ()
    lines: tuple[KnownLine, ...] = ()


def load_known_bugs(path: Path) -> tuple[KnownBug, ...]:
    return load_file(path, KnownBugs).bugs
