"""`cat` and `echo`, which lit does itself too, and LLVM's `count`."""

import os
import re

from endiff.cases.commands.call import Call, number

_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{1,2})|0?([0-3]?[0-7]{1,2})|([abfnrtv\\]))")
_LETTERS = dict(zip(b"abfnrtv\\", b"\a\b\f\n\r\t\v\\", strict=True))


def _unescape(text: str) -> bytes:
    def byte(match: re.Match[bytes]) -> bytes:
        if match[3]:
            return bytes([_LETTERS[match[3][0]]])
        return bytes([int(match[1], 16) if match[1] else int(match[2], 8)])

    return _ESCAPE.sub(byte, os.fsencode(text))


def cat(call: Call) -> int:
    call.out += call.text()
    return 0


def echo(call: Call) -> int:
    words, letters = list(call.operands), ""
    while words and re.fullmatch(r"-[ne]+", words[0]):
        letters += words.pop(0)
    call.out += _unescape(" ".join(words)) if "e" in letters else os.fsencode(" ".join(words))
    call.out += b"" if "n" in letters else b"\n"
    return 0


def count(call: Call) -> int:
    """LLVM's tool, which tests the number of lines."""
    return 0 if call.stdin.count(b"\n") == number("".join(call.operands)) else 1
