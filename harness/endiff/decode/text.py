"""Pieces that the MLIR and LLVM text decoders share."""

import re
from dataclasses import dataclass, field

from endiff import limits
from endiff.errors import DecodeError
from endiff.values.document import HOLE

# A group that repeats possessively ends in `|(?!)`, here and elsewhere. Without that, Python before 3.11.5, which
# Debian 12 has, goes on from wherever the last and failed repetition stopped.
STRING = rb'"[^"\\\n]*+(?:\\.[^"\\\n]*+|(?!))*+"'  # unrolled: the plain form takes gigabytes on a large string
NESTING = {b"[": 1, b"(": 1, b"{": 1, b"<": 1, b"]": -1, b")": -1, b"}": -1, b">": -1}  # what each adds to the depth

_BARE_BACKSLASH = re.compile(rb"\\(?![0-9a-fA-F]{2})")


def unescape(body: bytes) -> bytes:
    """The bytes of a string literal, given what is between its quotes."""
    if b"\\" not in body:
        return body
    # Python's own decoder does the work, as a string of weights has millions of escapes.
    body = body.replace(b"\\\\", b"\\5C").replace(b'\\"', b"\\22").replace(b"\\n", b"\\0A").replace(b"\\t", b"\\09")
    body = _BARE_BACKSLASH.sub(rb"\\5C", body)
    return body.replace(b"\\", b"\\x").decode("unicode_escape").encode("latin-1")


def too_many_constants() -> DecodeError:
    return DecodeError(f"more constants than the limit of {limits.CONSTANTS:,}")


def name_of(token: bytes) -> str:
    """An identifier, bare or quoted."""
    return (unescape(token[1:-1]) if token.startswith(b'"') else token).decode(errors="replace")


@dataclass
class Cursor:
    """Moves forward through a text, counts its lines, and keeps what lies between the constants."""

    text: bytes
    counted_to: int
    line: int
    kept_to: int
    kept: list[bytes] = field(default_factory=list)

    def line_at(self, position: int) -> int:
        if position > self.counted_to:
            self.line += self.text.count(b"\n", self.counted_to, position)
            self.counted_to = position
        return self.line

    def cut(self, start: int, end: int, leave: bytes = b"") -> None:
        self.kept += (self.text[self.kept_to : start], HOLE, leave)
        self.kept_to = end

    def rest(self, end: int) -> bytes:
        return b"".join((*self.kept, self.text[self.kept_to : end]))
