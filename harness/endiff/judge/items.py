"""A cell's evidence is one list of items. Its verdict is a function of that list, which verdicts.py has."""

from collections.abc import Hashable
from enum import Enum, auto
from typing import NamedTuple

from endiff.judge.result import Finding
from endiff.values.document import Constant


class Outcome(Enum):
    FAILED = auto()  # a signal, a failed link or run, or a refusal of what another host accepts
    WRONG = auto()
    DISPUTED = auto()
    RIGHT = auto()
    AGREED = auto()
    # The rest are unjudged, each with a reason.
    BROKEN = auto()  # endiff could not run a step to its end or decode it, or every host rejects it
    NOT_RUN = auto()  # the toolchain lacks what a step needs
    UNSEEN = auto()  # could hide a fault: an unread blob, or a tensor that had to be followed and was not
    NOTED = auto()  # changes no verdict


class Item(NamedTuple):
    outcome: Outcome
    step: int | None = None  # whose output, diagnostics or status this is
    reason: str = ""
    compared: int = 0  # elements
    shows_swap: bool = False
    finding: Finding | None = None
    constant: Constant | None = None  # in that step's output
    origin: Hashable = None  # what it was compared with; the same in every host's items
    by_bytes: bool = False  # it was followed from the source by its bytes alone
    status: str = ""  # of a step that ended the pipeline
    bad_input: bool = False
