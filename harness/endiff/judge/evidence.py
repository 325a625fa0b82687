"""What the engine hands to the judges: all that happened in one cell."""

import signal
from dataclasses import dataclass

from endiff.cases.model import Kind, Step
from endiff.values.document import Document
from endiff.values.value import Order


@dataclass(frozen=True)
class Stage:
    """One step, as it ran."""

    step: Step
    status: int  # negative for a signal
    output: Document
    diagnostics: str = ""
    stopped: str = ""  # "time-out" or "flood", where endiff ended the process

    @property
    def accepted(self) -> bool:
        """Whether the step ended as the case expects."""
        return not self.stopped and self.step.ends_as_expected(self.status)

    @property
    def ending(self) -> str:
        if self.stopped or self.status >= 0:
            return self.stopped or f"exit {self.status}"
        return signal.Signals(-self.status).name if -self.status in list(signal.Signals) else f"signal {-self.status}"


@dataclass(frozen=True, eq=False)
class Trace:
    hosts: tuple[str, ...]
    orders: tuple[Order, ...]  # of those hosts
    target_order: Order | None = None
    source: Document | None = None
    stages: tuple[Stage, ...] = ()
    # A bytecode exchange in generic form: the writer's own print, and the reader's print of the bytecode.
    written: Document | None = None
    read: Document | None = None
    expected_to_fail: bool = False
    skipped: str = ""
    error: str = ""

    @property
    def name(self) -> str:
        return " to ".join(self.hosts)

    @property
    def stop(self) -> Stage | None:
        """The step that ended the pipeline early."""
        return self.stages[-1] if self.stages and not self.stages[-1].accepted else None

    @property
    def results(self) -> list[tuple[int, Stage]]:
        """The numbered stages whose output is a form of the module."""
        made = (Kind.PRINT, Kind.LOWER, Kind.TRANSLATE, Kind.COMPILE)
        return [(number, stage) for number, stage in enumerate(self.stages, 1) if stage.step.kind in made]
