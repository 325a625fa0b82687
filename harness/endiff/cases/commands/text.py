"""The small commands that print, filter or compare text."""

import difflib
import os
import re
from itertools import groupby

from endiff.cases.commands.call import Call, lines_of, number
from endiff.cases.shell import Unsupported

_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{1,2})|0?([0-3]?[0-7]{1,2})|([abfnrtv\\]))")
_LETTERS = dict(zip(b"abfnrtv\\", b"\a\b\f\n\r\t\v\\", strict=True))


def _unescaped(text: str) -> bytes:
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
    call.out += _unescaped(" ".join(words)) if "e" in letters else os.fsencode(" ".join(words))
    call.out += b"" if "n" in letters else b"\n"
    return 0


def printf(call: Call) -> int:
    form, *values = call.operands or [""]
    pieces = re.split(r"(%.?)", form)
    if set(pieces[1::2]) - {"%s", "%%"} or len(values) != pieces[1::2].count("%s"):
        raise Unsupported("gives printf a format that endiff's own printf lacks")
    for piece in pieces:
        call.out += os.fsencode(values.pop(0)) if piece == "%s" else _unescaped(piece.replace("%%", "%"))
    return 0


def head(call: Call) -> int:
    units = _units(call)
    call.out += b"".join(units[: number(_amount(call))])
    return 0


def tail(call: Call) -> int:
    units, amount = _units(call), _amount(call)
    start = number(amount[1:]) - 1 if amount.startswith("+") else len(units) - number(amount)
    call.out += b"".join(units[max(start, 0) :])
    return 0


def _units(call: Call) -> list[bytes]:
    if len(call.operands) > 1:
        raise Unsupported("gives several files to head or tail, where endiff's own take one")
    return re.findall(rb"[\s\S]" if call.has("-c") else rb"[^\n]*\n|[^\n]+", call.text())


def _amount(call: Call) -> str:
    digits = "".join(name[1] for name, _ in call.options if name[1].isdigit())  # as in `head -12`
    return digits or ["10", *call.values("-n", "-c")][-1]


def sort(call: Call) -> int:
    def key(line: bytes) -> float | bytes:
        if not call.has("-n"):
            return line
        leading = re.match(rb"\s*-?(?:\d+\.?\d*|\.\d+)", line)
        return float(leading[0]) if leading else 0

    lines = [line for name in call.operands or ["-"] for line in lines_of(call.read(name))]
    if call.has("-u"):
        lines = list({key(line): line for line in reversed(lines)}.values())
    call.print(sorted(lines, key=lambda line: (key(line), line), reverse=call.has("-r")))
    return 0


def uniq(call: Call) -> int:
    if len(call.operands) > 1:
        raise Unsupported("gives uniq a file to write, which endiff's own uniq lacks")
    for line, same in groupby(lines_of(call.text())):
        count = len(list(same))
        if not call.has("-d" if count == 1 else "-u"):
            call.print([b"%7d %s" % (count, line) if call.has("-c") else line])
    return 0


def wc(call: Call) -> int:
    if len(call.options) != 1 or len(call.operands) > 1:
        raise Unsupported("uses wc with other than one count of one file, which endiff's own wc lacks")
    text = call.text()
    counts = {"-l": text.count(b"\n"), "-w": len(text.split()), "-c": len(text)}
    call.print([os.fsencode(" ".join([str(counts[call.options[0][0]]), *call.operands]))])
    return 0


def tr(call: Call) -> int:
    sets = [_characters(text) for text in call.operands]
    if len(sets) != (1 if call.has("-d") else 2) or not all(sets) or any("[" in text[:-1] for text in call.operands):
        raise Unsupported("uses tr with sets that endiff's own tr lacks")
    if call.has("-d"):
        call.out += call.stdin.translate(None, sets[0])
    else:
        old, new = sets
        call.out += call.stdin.translate(bytes.maketrans(old, new.ljust(len(old), new[-1:])[: len(old)]))
    return 0


def _characters(text: str) -> bytes:
    return re.sub(rb"(?s)(.)-(.)", lambda match: bytes(range(match[1][0], match[2][0] + 1)), _unescaped(text))


def count(call: Call) -> int:
    """LLVM's tool, which tests the number of lines."""
    return 0 if call.stdin.count(b"\n") == number("".join(call.operands)) else 1


def cmp(call: Call) -> int:
    left, right = _two_files(call)
    return 0 if left == right else 1


def diff(call: Call) -> int:
    def plain(text: bytes) -> bytes:
        if call.has("--strip-trailing-cr"):
            text = text.replace(b"\r\n", b"\n")
        if call.has("-b"):
            text = re.sub(rb"(?m) $", b"", re.sub(rb"[^\S\n]+", b" ", text))
        return re.sub(rb"[^\S\n]+", b"", text) if call.has("-w") else text

    left, right = map(plain, _two_files(call))
    if left == right:
        return 0
    # lit's own diff prints one of these two forms.
    form = difflib.unified_diff if call.has("-u") else difflib.context_diff
    old, new = map(os.fsencode, call.operands)
    call.out += b"".join(difflib.diff_bytes(form, left.splitlines(True), right.splitlines(True), old, new))
    return 1


def _two_files(call: Call) -> tuple[bytes, bytes]:
    if len(call.operands) != 2 or any(map(call.files.is_folder, call.operands)):
        raise Unsupported("compares something other than two files")
    return call.read(call.operands[0]), call.read(call.operands[1])
