"""A short fingerprint of a test file, by which a later run knows it under another name and after edits."""

import re
import zlib
from collections.abc import Collection, Set
from dataclasses import dataclass

SAMPLED_BYTES = 64 << 10  # of a larger file, only the start is sampled
_SAMPLE_SIZE = 24
_COMMENT = re.compile(rb"//[^\n]*")
_SYMBOL = re.compile(rb"@[\w.$-]+")
_ATTRIBUTE = re.compile(rb"\{([A-Za-z][\w.]*) =")  # the first of a dictionary, which is quick to find
_SPACES_FOR_PUNCTUATION = bytes.maketrans(b'()[]{}<>,:;="', b" " * 13)


@dataclass(frozen=True)
class Fingerprint:
    """The samples are the smallest hashes of each set, so two files that share most words share most of a sample."""

    digest: str = ""
    words: frozenset[int] = frozenset()
    names: frozenset[int] = frozenset()

    @classmethod
    def of(cls, digest: str, start: bytes) -> "Fingerprint":
        """Comments are left out: RUN lines and markers are what a change edits, and CHECK lines are much alike."""
        code = _COMMENT.sub(b"", start[:SAMPLED_BYTES])
        words = set(code.translate(_SPACES_FOR_PUNCTUATION).split())
        names = {*_SYMBOL.findall(code), *_ATTRIBUTE.findall(code)}
        return cls(digest[:16], _sample(words), _sample(names))

    @classmethod
    def read(cls, text: str) -> "Fingerprint":
        """A report that has none, or one of another form, gives a fingerprint that is like no other."""
        match = re.fullmatch(r"(\w+)/([0-9a-f]*)/([0-9a-f]*)", text)
        return cls(match[1], _from_hex(match[2]), _from_hex(match[3])) if match else cls()

    def __str__(self) -> str:
        return f"{self.digest}/{_to_hex(self.words)}/{_to_hex(self.names)}"


def shared_part(left: Set[object], right: Set[object]) -> float:
    """From 0, for sets with nothing in common, to 1 for equal sets."""
    return 2 * len(left & right) / (len(left) + len(right)) if left and right else 0


def _sample(words: Collection[bytes]) -> frozenset[int]:
    hashes = sorted(map(zlib.crc32, words))[:_SAMPLE_SIZE]
    return frozenset(each & 0xFFFF for each in hashes)


def _to_hex(sample: frozenset[int]) -> str:
    return "".join(f"{each:04x}" for each in sorted(sample))


def _from_hex(text: str) -> frozenset[int]:
    return frozenset(int(text[at : at + 4], 16) for at in range(0, len(text), 4))
