"""What passes between endiff and the process that evaluates a configuration."""

from dataclasses import dataclass, field
from pathlib import Path

REQUEST, ANSWER = "request.pickle", "answer.pickle"  # in the folder that the two share


@dataclass(frozen=True)
class Request:
    host: str
    mlir: int
    paths: list[str]
    suffixes: list[str]  # of tests, where no configuration says
    named_site: Path | None
    project_sites: dict[Path, Path]  # by the folder of each one's suite
    builds: list[Path]  # the user's own, in which a site may be


@dataclass(frozen=True)
class Described:
    """The configuration of one folder."""

    unsupported: str = ""
    broken: str = ""
    is_supplied: bool = False  # there is no suite, only lit.local.cfg files
    features: frozenset[str] = frozenset()
    substitutions: tuple[tuple[str, str, bool], ...] = ()  # a pattern, its value, and whether that refers to groups
    environment: tuple[tuple[str, str], ...] = ()
    pipefail: bool = True
    passes: int = 1


@dataclass
class Answer:
    tests: dict[str, dict[str, Described]]  # by the path that was asked for, and the test's own
    foreign_sites: list[Path]  # those of a build for another host
    warnings: list[str] = field(default_factory=list)
