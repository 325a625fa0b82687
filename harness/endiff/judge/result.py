"""The one result model, which every report renders."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from endiff.digests import bytes_digest
from endiff.platforms import PLATFORMS

__all__ = ["Alias", "Basis", "Cell", "ChangedLine", "Failure", "Finding", "Report", "ToolchainRecord", "Verdict"]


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


class Basis(StrEnum):
    """Where a finding's expected value comes from. `Finding.against` says the same for people."""

    STATED = "stated"
    SOURCE = "source"
    STEP = "step"  # an earlier step of the same cell
    RULE = "rule"  # the type, or the data layout
    PEER = "peer"


@dataclass(frozen=True)
class Alias:
    """A finding as it looks from the end of the pipeline, which is how older baselines and entries know it."""

    constant: str
    step: int | None
    digest: str
    kind: str
    index: int
    expected: str
    actual: str
    basis: Basis | None
    is_partial: bool = False  # its digest leaves out some of the differences, so alone it forgives nothing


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
    basis: Basis | None = None
    alias: Alias | None = None
    released: Alias | None = None  # as 0.2.0 recorded it, where that was under another digest or kind
    offset: int | None = None  # in the artefact, of a tensor that an audit found
    location: str = ""  # the same for people, with the section and symbol

    @property
    def place(self) -> str:
        return place_of(self.constant)

    @property
    def is_text(self) -> bool:
        return self.type == "text"


def place_of(constant: str) -> str:
    """A constant's name without its ordinal, which changes when lines move."""
    name, _, ordinal = constant.rpartition("#")
    return name if name and ordinal.isdigit() else constant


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
    change: str = ""  # against the baseline: "new", "remains", "cured", "lost", "accepted" or "unchanged"
    cached: bool = False
    run_line: str = ""  # the commands, as people know the case
    lit: str | None = None  # "pass" or "fail", where endiff has worked out what lit would say on this host
    fingerprint: str = ""  # of the file's text, by which a baseline follows it to another name
    output_digest: str = ""  # of all that the cell's own steps gave, by which a baseline tells which host changed
    marker: str = ""  # the lit directive that keeps the test from big-endian hosts alone
    marker_lifted: bool = False
    target_applies: bool = True  # false where the case was judged as it would be without its target
    sharpens: str = ""  # of a variant that `--sharpen` made: the `pipeline` of the test's own case
    dropped: bool = False  # a variant that the little-endian host would not take
    mlir_faults: tuple[Finding, ...] = ()  # of constants that a variant left out, as MLIR alone gets them wrong
    culprit: str = ""  # the pass or tool at fault, in a variant or a program that was executed
    entry: str = ""  # of a cell that `--execute` added: the function that it runs
    unplanned: bool = False  # a variant that the gate added, to reach a changed line
    profiles: tuple[bytes, ...] = field(default=(), compare=False, repr=False)  # of its steps; in no report

    @property
    def is_judged(self) -> bool:
        """Input that every host rejects can be `known`, and still nothing of it was judged."""
        return self.verdict.is_judged and not (self.failure and self.failure.verdict is Verdict.ERROR)

    @property
    def rivals(self) -> tuple[str, str | None]:
        """The same for the cells of one file that can disagree: the hosts of a case, or the targets of a program."""
        return self.pipeline, None if self.entry else self.target

    @property
    def asks_for_big_endian(self) -> bool:
        return any(map(_is_big_endian, (*self.hosts, self.target)))

    @property
    def judges_big_endian(self) -> bool:
        platforms = (*self.hosts, self.target) if self.target_applies else self.hosts
        return self.is_judged and any(map(_is_big_endian, platforms))

    @property
    def fails_run(self) -> bool:
        return self.verdict.is_fault or self.verdict is Verdict.FIXED or self.change == "lost"


def _is_big_endian(name: str | None) -> bool:
    return any(platform.name == name and platform.order == "big" for platform in PLATFORMS)


@dataclass(frozen=True)
class ToolchainRecord:
    name: str
    host: str
    version: str
    origin: str
    revision: str = ""
    dirty: bool = False
    digest: str = ""  # of its tools

    @property
    def source(self) -> str:
        revision = f" at {self.revision}" if self.revision else ""
        return f"MLIR {self.version}{revision}{' (dirty)' if self.dirty else ''}"


@dataclass(frozen=True)
class ChangedLine:
    """A line of code that the gate's change adds or edits."""

    path: str
    line: int
    text: str
    ran_on: str  # "big"; "little" if only there, in a test that both orders judged; else empty
    raw_bytes: str = ""  # what it does with them
    accepted: str = ""  # the reason of its known-bugs entry

    @property
    def is_unproved(self) -> bool:
        """A branch that only a little-endian host takes has its counterpart judged in the same test."""
        return bool(self.raw_bytes) and not (self.ran_on or self.accepted)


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
    inputs: str = ""  # a digest of the files and settings of the whole run
    hosts: tuple[str, ...] = ()  # those that were asked for
    mlir: int | None = None  # the release that was asked for
    notes: tuple[str, ...] = ()  # facts about the whole run, for its summary
    unmet: tuple[str, ...] = ()  # what was asked for and not judged, each with the next step; no such run exits 0
    required: tuple[str, ...] = ()  # the big-endian targets and the modes that were asked for; see check/unmet.py
    changed_lines: tuple[ChangedLine, ...] = ()

    @property
    def unproved_lines(self) -> list[ChangedLine]:
        """Another shard or host's job may have run them, so the merge answers for the whole run."""
        is_a_part = (self.shard and self.shard[1] > 1) or not any(map(_is_big_endian, self.hosts))
        return [] if is_a_part else [line for line in self.changed_lines if line.is_unproved]

    @property
    def judged_nothing(self) -> bool:
        """No cell was judged or, of a run that asks for a big-endian host or target, no such cell.

        One shard may hold no such cell by chance, so the merge answers for the whole run.
        """
        if self.shard and self.shard[1] > 1:
            return False
        if any(cell.asks_for_big_endian for cell in self.cells):
            return not any(cell.judges_big_endian for cell in self.cells)
        return not any(cell.is_judged for cell in self.cells)

    @property
    def exit_status(self) -> int:
        errors = [cell for cell in self.cells if cell.verdict is Verdict.ERROR]
        if any(cell.bad_input for cell in errors):
            return 2
        if any(cell.fails_run for cell in self.cells):
            return 1
        return 3 if errors or self.cut_short or self.unmet or self.unproved_lines or self.judged_nothing else 0


def plan_digest(ids: Iterable[str]) -> str:
    return bytes_digest("\n".join(sorted(ids)).encode(errors="backslashreplace"))
