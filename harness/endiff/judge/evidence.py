"""What the engine hands to the judges: all that happened in one cell."""

import signal
from dataclasses import dataclass
from functools import cached_property

from endiff.cases.model import Kind, Step
from endiff.values.document import Document
from endiff.values.value import Order

_GIVE_A_MODULE = (Kind.PRINT, Kind.LOWER, Kind.TRANSLATE, Kind.COMPILE)


def ending_of(status: int, stopped: str) -> str:
    if stopped or status >= 0:
        return stopped or f"exit {status}"
    return signal.Signals(-status).name if -status in list(signal.Signals) else f"signal {-status}"


@dataclass(frozen=True, eq=False)
class StepOutput:
    """One thing that a step wrote."""

    document: Document
    name: str = ""  # of the file; empty for the step's own result
    raw: bytes | None = None  # its bytes, where it is binary and no decoder reads it
    digest: str = ""  # of the text that was decoded

    @property
    def is_decoded(self) -> bool:
        return self.document.format not in ("text", "bytecode")


@dataclass(frozen=True, eq=False)
class Stage:
    """One step, as it ran."""

    step: Step
    status: int  # negative for a signal
    result: StepOutput
    diagnostics: str = ""
    stopped: str = ""  # "time-out" or "flood", where endiff ended the process
    files: tuple[StepOutput, ...] = ()  # what it wrote besides its result
    source: Document | None = None  # the text that its result is a form of
    path: tuple[int, ...] = ()  # the numbers of the steps that lead from that text to its result, its own last
    same_command: bool = True  # false for a step that compiles for its own host, and for those that read the code

    @property
    def output(self) -> Document:
        return self.result.document

    @property
    def outputs(self) -> tuple[StepOutput, ...]:
        return (self.result, *self.files)

    @property
    def accepted(self) -> bool:
        """Whether the step ended as the case expects."""
        return not self.stopped and self.step.ends_as_expected(self.status)

    @property
    def crashed(self) -> bool:
        """Whether it was ended unexpectedly in the middle of its work, so that its output means nothing."""
        return not self.accepted and (self.status < 0 or bool(self.stopped))

    @property
    def ending(self) -> str:
        return ending_of(self.status, self.stopped)


@dataclass(frozen=True, eq=False)
class Trace:
    hosts: tuple[str, ...]
    orders: tuple[Order, ...]  # of those hosts
    target_order: Order | None = None
    source: Document | None = None  # the case's file; only its line numbers mean something to the user
    stages: tuple[Stage, ...] = ()
    # A bytecode exchange in generic form: the writer's own print, and the reader's print of the bytecode.
    written: Document | None = None
    read: Document | None = None
    expected_to_fail: bool = False
    skipped: str = ""  # why the step after the last stage could not run
    lacks_tool: bool = False  # it was skipped because only other hosts have one of its tools
    error: str = ""
    notes: tuple[str, ...] = ()
    mlir: int | None = None
    lacks_parts: bool = False  # some part of a split file could not be carried on to the target
    obstacle: str = ""  # why a step that endiff added for the target is void

    @property
    def name(self) -> str:
        return " to ".join(self.hosts)

    @property
    def stop(self) -> Stage | None:
        """The step that ended the pipeline early."""
        return self.stages[-1] if self.stages and not self.stages[-1].accepted else None

    @property
    def completed(self) -> bool:
        return not (self.stop or self.skipped or self.error)

    @property
    def is_whole(self) -> bool:
        """Whether nothing may be missing from its output. Something may where a step reports errors."""
        return self.completed and not any(stage.step.may_reject for stage in self.stages)

    @property
    def compiled(self) -> bool:
        """Whether endiff carried the pipeline on to a target."""
        return any(stage.step.kind is Kind.COMPILE for stage in self.stages)

    @cached_property
    def results(self) -> list[tuple[int, Stage]]:
        """The numbered stages whose output is a form of the module."""
        numbered = enumerate(self.stages, 1)
        return [(number, stage) for number, stage in numbered if stage.step.kind in _GIVE_A_MODULE]

    @cached_property
    def final(self) -> tuple[int, Stage] | None:
        """The last of those that a decoder reads, or else the last."""
        decoded = [(number, stage) for number, stage in self.results if stage.result.is_decoded]
        return next(reversed(decoded or self.results), None)

    def kinds(self, stage: Stage) -> set[Kind]:
        """What has been done to the stage's source by its end."""
        return {self.stages[number - 1].step.kind for number in stage.path} - {Kind.PREPARE}
