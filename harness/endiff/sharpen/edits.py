"""Changes to a test's text, and the text that some of them give together. Every line stays where it was."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from endiff.decode import mlir_resources
from endiff.decode.mlir import SPLIT_MARKER
from endiff.decode.text import STRING, name_of
from endiff.sharpen.constants import Encoding, MadeUp
from endiff.sharpen.sites import Part

_BLOB_USE = re.compile(rb"dense_resource\s*<([^>]*)>")
_ENTRY_NAME = re.compile(rb"(?:[\w$.-]+|" + STRING + rb')\s*:\s*"0x[0-9a-fA-F]{8}\Z')
_ENTRY_END = re.compile(rb'"(?:(?:\s|//[^\n]*)*,)?')
_LAST_COMMA = re.compile(rb",(?=(?:\s|//[^\n]*\n)*\})")


@dataclass(frozen=True)
class Replacement:
    start: int
    end: int
    new: MadeUp | str


@dataclass(frozen=True, eq=False)
class Edit:
    """Replacements that are made all together or not at all."""

    part: Part
    replacements: tuple[Replacement, ...]

    @property
    def constants(self) -> list[MadeUp]:
        return [each.new for each in self.replacements if isinstance(each.new, MadeUp)]


def apply_edits(text: bytes, edits: Iterable[Edit], also: Sequence[Part] = ()) -> bytes:
    """Of a split input it keeps only the parts that have an edit, and those in `also`."""
    by_start: dict[int, set[Replacement]] = defaultdict(set)
    parts = {part.start: part for part in also}
    for edit in edits:
        parts[edit.part.start] = edit.part
        by_start[edit.part.start].update(edit.replacements)
    pieces: list[bytes] = []
    at = 0
    for start, part in sorted(parts.items()):
        pieces.append(b"\n" * text.count(b"\n", at, start) + _edit_part(text, part, by_start[start]))
        at = part.end
    return SPLIT_MARKER.join(pieces)


def _edit_part(text: bytes, part: Part, replacements: set[Replacement]) -> bytes:
    pieces: list[bytes] = []
    blobs, at = [], part.start
    for each in sorted(replacements, key=lambda each: each.start):
        new = each.new.literal if isinstance(each.new, MadeUp) else each.new
        pieces += (text[at : each.start], new.encode(), b"\n" * text.count(b"\n", each.start, each.end))
        at = each.end
        if isinstance(each.new, MadeUp) and each.new.encoding is Encoding.RESOURCE:
            blobs.append(each.new.blob())
    body = _without_unused_blobs(b"".join((*pieces, text[at : part.end])))
    if not blobs:
        return body
    if part.end == len(text):
        body += b"\n"  # the last line may be a comment
    return body + f"{{-# dialect_resources: {{builtin: {{{', '.join(blobs)}}}}} #-}} ".encode()


def _without_unused_blobs(body: bytes) -> bytes:
    """A blob that no constant has any more would count as unread."""
    section = body.rfind(b"{-#")
    if section < 0:
        return body
    used = {name_of(name.strip()) for name in _BLOB_USE.findall(body, 0, section)}
    pieces: list[bytes] = []
    at = section
    for start, end in _entries(body, section, used):
        pieces += (body[at:start], b"\n" * body.count(b"\n", start, end))
        at = end
    return body[:section] + _LAST_COMMA.sub(b"", b"".join((*pieces, body[at:])))


def _entries(body: bytes, section: int, besides: set[str]) -> Iterator[tuple[int, int]]:
    at = section
    for name, data, close in mlir_resources.builtin_blobs(body, section, len(body)):
        head, tail = _ENTRY_NAME.search(body, at, data), _ENTRY_END.match(body, close)
        if name not in besides and head and tail:
            yield head.start(), tail.end()
        at = close + 1
