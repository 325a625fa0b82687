"""Whether a test means some of its input to be refused."""

import re
from collections.abc import Iterable

from endiff.cases.model import Step

_EXPECTATION = re.compile(rb"expected-error(?:-re)?\s*(?:@\s*[-+\w]+)?\s*\{\{")


def verifies_diagnostics(steps: Iterable[Step]) -> bool:
    """Without that, an expectation is only a comment."""
    return any("verify-diagnostics" in step.flags for step in steps)


def expects_error(text: bytes) -> bool:
    return bool(_EXPECTATION.search(text))
