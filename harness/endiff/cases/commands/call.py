"""What one of endiff's own commands is given, and how it reads its options."""

import getopt
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from endiff.cases.shell import Unsupported


class Files(Protocol):
    """The files that a command sees, by the names in its arguments. Only scratch files can be changed."""

    def read(self, name: str) -> bytes:
        """Raises FileNotFoundError."""

    def write(self, name: str, data: bytes) -> None: ...

    def remove(self, name: str) -> None: ...

    def is_file(self, name: str) -> bool: ...

    def is_folder(self, name: str) -> bool: ...

    def below(self, folder: str) -> list[str]:
        """Every file under a folder, by its path from there, in order."""


@dataclass
class Call:
    options: Sequence[tuple[str, str]]
    operands: Sequence[str]
    stdin: bytes
    files: Files
    out: bytearray = field(default_factory=bytearray)

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    def read(self, name: str) -> bytes:
        return self.stdin if name == "-" else self.files.read(name)

    def text(self) -> bytes:
        """The operands one after another, or else the standard input."""
        return b"".join(map(self.read, self.operands or ["-"]))

    def print(self, lines: Sequence[bytes]) -> None:
        self.out += b"".join(line + b"\n" for line in lines)


def number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise Unsupported(f"gives '{text}' where endiff expects a plain number")
    return int(text)


def parse_options(command: str, args: Sequence[str], options: str) -> tuple[list[tuple[str, str]], list[str]]:
    """`options` is getopt's letters, and then its long names, with spaces between."""
    letters, *names = options.split(" ")
    try:
        return getopt.gnu_getopt(list(args), letters, names)
    except getopt.GetoptError as error:
        dashes = "-" if len(error.opt) == 1 else "--"
        raise Unsupported(f"uses {command} {dashes}{error.opt}, which endiff does not allow") from None
