"""Take out of an output what may differ between two right runs."""

import re

from endiff.decode.mlir_tokens import closing
from endiff.decode.text import STRING
from endiff.errors import DecodeError
from endiff.values.document import HOLE, Document

_NAME = re.compile(STRING + rb"|(?P<function>\bfunc\b)|(?P<name>[%^][\w$.-]+)")
_UNORDERED = re.compile(rb"#dlti\.(?:dl_spec|target_device_spec|target_system_spec|map)<")
_LAYOUT = re.compile(rb'(?<=target datalayout = ")[^"\n]*')
_ENTRY_MARK = re.compile(STRING + rb"|[<>\[\](),]")
_ADDRESS = re.compile(r'(?<!")\b0x[0-9a-f]{7,12}\b')
_TOOL_PATH = re.compile(r"(?:/[^/\s:'\"]+)+/(?=[\w.+-]+(?::| --help))")
_THREAD = re.compile(r"^\[thread [^\]\n]*\]", re.MULTILINE)  # in a log of actions: the name of the emulator or loader
_EMULATOR_NOTE = re.compile(r"^qemu(?:-[\w-]+)?: .*\n?", re.MULTILINE)


def output_lines(document: Document) -> list[str]:
    text = b"\n// -----\n".join(chunk.rest for chunk in document.chunks)
    if document.format == "mlir":
        text = _sorted_entries(_renamed(text))
    elif document.format == "llvm":  # a layout that was made from such entries
        text = _LAYOUT.sub(lambda match: b"-".join(sorted(match[0].split(b"-"))), text)
    lines = _of_any_process(text.replace(HOLE, b"<constant> ").decode(errors="backslashreplace")).splitlines()
    return [" ".join(line.split()) for line in lines if line.strip()]


def diagnostic_lines(text: str) -> list[str]:
    """In a fixed order, because passes that run in parallel print in any."""
    text = _TOOL_PATH.sub("", _of_any_process(_EMULATOR_NOTE.sub("", text)))
    return sorted(" ".join(line.split()) for line in text.splitlines() if line.strip())


def _of_any_process(text: str) -> str:
    return _THREAD.sub("[thread]", _ADDRESS.sub("0x...", text))


def _renamed(text: bytes) -> bytes:
    """Number values by first appearance: the printer names a constant after its value, as in `%c7_i32`."""
    numbers: dict[bytes, int] = {}

    def name(match: re.Match[bytes]) -> bytes:
        if match["function"]:
            numbers.clear()
        return match[0][:1] + b"%d" % numbers.setdefault(match[0], len(numbers)) if match["name"] else match[0]

    return _NAME.sub(name, text)


def _sorted_entries(text: bytes) -> bytes:
    """Data layout entries come out of a hash table, in another order on each run."""
    pieces: list[bytes] = []
    done = 0
    while match := _UNORDERED.search(text, done):
        try:
            end = closing(text, match.end(), len(text))
        except DecodeError:
            break
        cuts, depth = [match.end() - 1], 0
        for mark in _ENTRY_MARK.finditer(text, match.end(), end):
            depth += (mark[0] in b"<[(") - (mark[0] in b">])")
            if mark[0] == b"," and depth == 0:
                cuts.append(mark.start())
        entries = (text[start + 1 : stop].strip() for start, stop in zip(cuts, (*cuts[1:], end), strict=True))
        pieces += (text[done : match.end()], b", ".join(sorted(entries)))
        done = end
    return b"".join((*pieces, text[done:]))
