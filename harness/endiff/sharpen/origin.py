"""What makes a case a variant of a test: the same commands, on a text with other constants."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from endiff.cases.model import Case, Origin


@dataclass(frozen=True, eq=False)
class Sharpening(Origin):
    of: str  # the `pipeline` of the test's own case
    name: str  # what was done to the constants
    make_text: Callable[[], bytes]  # variants are many, so none keeps its text
    is_fitted: bool = False  # its text is final, and has only the edits that the tools take

    mode = "sharpen"
    is_made_up = True

    def text(self) -> bytes:
        return self.make_text()

    def cell_fields(self) -> dict[str, Any]:
        return {"sharpens": self.of}


def sharpening_of(case: Case) -> Sharpening:
    assert isinstance(case.origin, Sharpening)
    return case.origin
