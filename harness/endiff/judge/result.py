"""The one result model, which every report renders."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

__all__ = ["Cell", "Failure", "Finding", "Report", "ToolchainRecord", "Verdict"]


class Verdict(StrEnum):
    PASS = "pass"
    WRONG = "wrong"
    DIFFERS = "differs"
    FAILED = "failed"
    KNOWN = "known"
    FIXED = "fixed"
    BLIND = "blind"
    SKIPPED = "skipped"
    ERROR = "error"

    @property
    def is_fault(self) -> bool:
        return self in (Verdict.WRONG, Verdict.DIFFERS, Verdict.FAILED)

    @property
    def is_judged(self) -> bool:
        return self not in (Verdict.BLIND, Verdict.SKIPPED, Verdict.ERROR)


@dataclass(frozen=True)
class Finding:
    """One constant that came out wrong: its first wrong element, and a count and digest of them all."""

    constant: str
    type: str
    index: int
    expected: str
    actual: str
    kind: str
    count: int = 1
    digest: str = ""
    expected_bytes: str = ""  # of that element, in hex, most significant first
    actual_bytes: str = ""
    expected_values: str = ""  # a few elements from that one on
    actual_values: str = ""
    against: str = "the source"  # where the expected value comes from
    line: int | None = None  # in the user's file
    step: int | None = None  # the first step, counting from 1, after which the value was wrong
    stage: str = ""
    cause: str = ""

    @property
    def place(self) -> str:
        """The constant's name without its ordinal, which changes when lines move."""
        name, _, ordinal = self.constant.rpartition("#")
        return name if name and ordinal.isdigit() else self.constant

    @property
    def is_text(self) -> bool:
        return self.type == "text"


@dataclass(frozen=True)
class Failure:
    """How a cell failed. It stays on the cell when the failure is forgiven."""

    verdict: Verdict
    step: int | None = None
    status: str = ""  # "exit 1", "SIGABRT", "time-out"


@dataclass(frozen=True)
class Cell:
    id: str
    case: str
    hosts: tuple[str, ...]
    target: str | None
    verdict: Verdict
    compared: int = 0
    unjudged: tuple[str, ...] = ()
    command: str = ""
    findings: tuple[Finding, ...] = ()
    pipeline: str = ""
    steps: tuple[str, ...] = ()
    path: str = ""  # of the file, from the working folder where it is inside that
    line: int = 1
    mlir: int | None = None
    reason: str = ""
    failure: Failure | None = None
    bad_input: bool = False
    incomplete: str = ""  # what kept endiff from judging part of a failing cell; nothing may forgive that
    forgiven_by: str = ""  # "known-bugs", "baseline" or "XFAIL"
    note: str = ""  # the entry's reason or link
    change: str = ""  # against the baseline: "new", "remains", "cured" or "lost"
    cached: bool = False
    run_line: str = ""  # the commands, as people know the case
    lit: str | None = None  # "pass" or "fail", where endiff has worked out what lit would say on this host

    @property
    def fails_run(self) -> bool:
        return self.verdict.is_fault or self.verdict is Verdict.FIXED or self.change == "lost"


@dataclass(frozen=True)
class ToolchainRecord:
    name: str
    host: str
    version: str
    origin: str
    revision: str = ""
    dirty: bool = False

    @property
    def source(self) -> str:
        return f"MLIR {self.version}" + f" at {self.revision}" * bool(self.revision) + " (dirty)" * self.dirty


@dataclass(frozen=True)
class Report:
    cells: tuple[Cell, ...]
    toolchains: tuple[ToolchainRecord, ...] = ()
    warnings: tuple[str, ...] = ()
    gone: tuple[str, ...] = ()  # ids that the baseline has and this run does not
    shard: tuple[int, int] | None = None
    plan: str = ""  # a digest of every cell before sharding, by which shards of one run know each other
    cut_short: bool = False  # cells may be missing
    extra: dict[str, object] = field(default_factory=dict)  # further keys for the JSON report

    @property
    def exit_status(self) -> int:
        verdicts = {cell.verdict for cell in self.cells}
        if any(cell.bad_input and cell.verdict is Verdict.ERROR for cell in self.cells):
            return 2
        if any(cell.fails_run for cell in self.cells):
            return 1
        # One shard may hold no cell that is judged, by chance: the merge answers for the whole run.
        nothing_judged = not any(verdict.is_judged for verdict in verdicts) and (self.shard or (1, 1))[1] == 1
        return 3 if Verdict.ERROR in verdicts or nothing_judged or self.cut_short else 0


def plan_digest(ids: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(ids)).encode(errors="backslashreplace")).hexdigest()[:16]
