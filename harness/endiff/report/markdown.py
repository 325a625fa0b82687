"""Markdown in which the user's text stays text."""

import re

from endiff.report.words import visible


def code(text: str) -> str:
    text = visible(text)
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def block(text: str, language: str = "text") -> str:
    text = "\n".join(map(visible, text.rstrip().split("\n")))
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
