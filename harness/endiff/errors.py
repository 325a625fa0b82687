"""The ways in which endiff cannot judge. A verdict is never an exception."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

__all__ = ["DecodeError", "EndiffError", "ToolchainError", "UsageError"]

_LOGIN = re.compile(r"(?i)(://|(?:https?|ftp):/?(?!/))(?:[^/\s]*:\S*@|[^/\s]*@)")


def without_password(text: str) -> str:
    """A password may hold `/` or `@`. The user's name goes too, since it may be a token."""
    return _LOGIN.sub(r"\1", text)


class EndiffError(Exception):
    """Something stops endiff from judging. `advice` says what to do next."""

    exit_status = 3

    def __init__(self, message: str, advice: str = "") -> None:
        self.message = without_password(message)
        self.advice = without_password(advice)
        super().__init__(self.message)

    def __str__(self) -> str:
        return f"{self.message}\n{self.advice}" if self.advice else self.message


class UsageError(EndiffError):
    """A wrong option, or a file of the user's that is not valid."""

    exit_status = 2


class ToolchainError(EndiffError):
    """Tools are missing, or could not be fetched, built or started."""


class DecodeError(EndiffError):
    """A constant or a file could not be read."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message if line is None else f"line {line}: {message}")


def unknown_name(what: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not a known `what`, and offer the nearest right name."""
    names = sorted(known)
    nearest = get_close_matches(name, names, n=1, cutoff=0.5)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"choose from: {', '.join(names) or 'none'}"
    return f"unknown {what} '{name}'; {hint}"
