"""The rules that apply only to the variants that `--sharpen` makes."""

from endiff.judge.evidence import Trace


def why_dropped(little: Trace) -> str:
    """endiff made the variant up, so one that the little-endian host will not take says nothing of byte order."""
    if little.stop is None:
        return ""
    return f"this variant was dropped: {little.stop.step.tool} on {little.name} ends with {little.stop.ending}"
