"""The section `{-# ... #-}` at the end of MLIR text, which holds the bytes of `dense_resource` attributes."""

from collections.abc import Iterator

from endiff.decode import mlir_tokens as tokens
from endiff.decode.text import name_of
from endiff.errors import DecodeError

CLOSER = b"#-}"
_ALIGNMENT_DIGITS = 8  # a blob's hex starts with its alignment, in four bytes


def end_of_section(text: bytes, start: int, end: int) -> int:
    close = text.find(CLOSER, start, end)
    if close < 0:
        raise DecodeError("the resource section is never closed")
    return close


def builtin_blobs(text: bytes, position: int, end: int) -> Iterator[tuple[str, int, int]]:
    """The name of each blob, and where the hex digits of its data start and end."""
    path: list[bytes] = []
    while entry := tokens.RESOURCE.search(text, position, end):
        position = entry.end()
        name, opens, closes = entry.groups()
        if opens:
            path.append(name)
        elif closes:
            del path[-1:]
        elif name:
            close = text.find(b'"', position, end)
            if close < 0:
                raise DecodeError("a string is never closed")
            if path == [b"dialect_resources", b"builtin"]:
                yield name_of(name), min(position + _ALIGNMENT_DIGITS, close), close
            position = close + 1
