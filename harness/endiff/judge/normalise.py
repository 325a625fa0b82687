"""The rules by which words are left out when hosts are compared. docs/verdicts.md lists each of them.

Nothing is masked for how it looks: an address is excused only where it is seen to vary (see `noise.py`).
"""

import re

from endiff.cases.model import Kind, Step
from endiff.decode.mlir_tokens import closing
from endiff.decode.text import NESTING, STRING
from endiff.errors import DecodeError
from endiff.values.document import HOLE, Document

_NAME = re.compile(STRING + rb"|(?P<function>\bfunc\b)|(?P<name>[%^][\w$.-]+)")
_UNORDERED = re.compile(rb"#dlti\.(?:dl_spec|target_device_spec|target_system_spec|map)<")
_LAYOUT = re.compile(rb'(?<=target datalayout = ")[^"\n]*')
_ENTRY_MARK = re.compile(STRING + rb"|[<>\[\](),]")
_FOLDERS = r"(?<![^\s:'\"=(\[`,])(?:/[^/\s:'\"]+)+"
_TOOL_FOLDER = re.compile(_FOLDERS + r"/(?=[\w.+-]+(?::| --help))")
_SCRATCH_FOLDER = re.compile(_FOLDERS + r"?/endiff-\w{8}(?:/\d+)+(?:/work)?")
_THREAD = re.compile(r"^\[thread [^\]\n]*\]", re.MULTILINE)  # in a log of actions: the name of the emulator or loader
_EMULATOR_NOTE = re.compile(r"^qemu(?:-[\w-]+)?: .*\n?", re.MULTILINE)
# It can come in the middle of a line of the program's output, where the streams are joined.
_RELOCATION_WARNING = re.compile(r"warning: failed to compute relocation: R_390_PC32\b.*\n?")
_WARNINGS_INSIDE_A_LINE = re.compile(rb"(?<=[^\n])((?:%s)+)" % _RELOCATION_WARNING.pattern.encode())
_BACKTRACE = re.compile(r"^(?:0\.\tProgram arguments: .*|\s*#?\d+ +(?:\S+ +)?0x[0-9a-f]{8,16}\b.*)\n?", re.MULTILINE)
_TIMING_ROW = re.compile(r'\s*(?:\d+\.\d+ \(\s*\d+\.\d%\)|Total Execution Time: |\{"(?:wall|user)": )')
_TIMING_FIGURE = re.compile(r"\s*\d+\.\d+")


def output_lines(document: Document, step: Step | None = None) -> list[str]:
    """The text around the constants."""
    text = b"\n// -----\n".join(chunk.rest for chunk in document.chunks)
    if document.format == "mlir":
        text = _sorted_entries(_renamed(text))
    elif document.format == "llvm":  # a layout that was made from such entries
        text = _LAYOUT.sub(lambda match: b"-".join(sorted(match[0].split(b"-"))), text)
    if document.format != "text":
        text = text.replace(HOLE, b"<constant> ")
    readable = text.decode(errors="backslashreplace")
    if step and step.merge_stderr:
        return diagnostic_lines(readable, step)
    return _lines(readable)


def diagnostic_lines(text: str, step: Step) -> list[str]:
    text = _EMULATOR_NOTE.sub("", text)
    if step.kind is Kind.RUN:
        text = _RELOCATION_WARNING.sub("", text)
    if step.must_crash or step.may_crash:
        text = _BACKTRACE.sub("", text)
    lines = _lines(_TOOL_FOLDER.sub("", _without_scratch(text)))
    return _without_timings(lines) if "mlir-timing" in step.flags else lines


def with_whole_lines(joined: bytes) -> bytes:
    """A JIT's two streams, with the standing warnings that cut a line of its program in two moved to the start.

    They are there for any program that prints less than a buffer's worth. Where the buffer ends depends on the length
    of the paths that the program prints, so lit's result would depend on the folder of the checkout.
    """
    pieces = _WARNINGS_INSIDE_A_LINE.split(joined)
    return b"".join((*pieces[1::2], *pieces[::2]))


def _lines(text: str) -> list[str]:
    return _THREAD.sub("[thread]", _without_scratch(text)).split("\n")


def _without_scratch(text: str) -> str:
    return _SCRATCH_FOLDER.sub("<scratch>", text) if "/endiff-" in text else text


def _without_timings(lines: list[str]) -> list[str]:
    """A report in the form of a list is sorted by time."""
    rows = sorted(_TIMING_FIGURE.sub("#", line).rstrip(",") for line in lines if _TIMING_ROW.match(line))
    return [line for line in lines if not _TIMING_ROW.match(line)] + rows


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
            depth += NESTING.get(mark[0], 0)
            if mark[0] == b"," and depth == 0:
                cuts.append(mark.start())
        entries = (text[start + 1 : stop].strip() for start, stop in zip(cuts, (*cuts[1:], end), strict=True))
        pieces += (text[done : match.end()], b", ".join(sorted(entries)))
        done = end
    return b"".join((*pieces, text[done:]))
