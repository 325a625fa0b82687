"""The rules by which words are left out when hosts are compared. docs/verdicts.md lists each of them.

Nothing is masked for how it looks: an address is excused only where it is seen to vary (see `noise.py`).
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from endiff.cases.model import Step
from endiff.decode.mlir_tokens import closing
from endiff.decode.text import NESTING, STRING
from endiff.errors import DecodeError
from endiff.judge.value_names import number_values
from endiff.values.document import HOLE, Document

CONSTANT = "<constant> "  # stands for one in the text around the constants

_UNORDERED = re.compile(rb"#dlti\.(?:dl_spec|target_device_spec|target_system_spec|map)<")
_LAYOUT = re.compile(r'(?<=target datalayout = ")[^"\n]*')
_ENTRY_MARK = re.compile(STRING + rb"|[<>\[\](),]")
_FOLDERS = r"(?<![^\s:'\"=(\[`,])(?:/[^/\s:'\"]+)+"
_TOOL_FOLDER = re.compile(_FOLDERS + r"/(?=[\w.+-]+(?::| --help))")
_IN_SCRATCH = re.compile(r"/(?:endiff-)?[0-9a-f]{12}/[0-9a-f]{12}(?:/tmp\w{8}|/\d+)+(?:/work)?")  # see cleanup.py
_SCRATCH_FOLDER = re.compile(f"{_FOLDERS}?{_IN_SCRATCH.pattern}")
_THREAD = re.compile(r"^\[thread [^\]\n]*\]", re.MULTILINE)  # in a log of actions: the name of the emulator or loader
_EMULATOR_NOTE = re.compile(r"^qemu(?:-[\w-]+)?: .*\n?", re.MULTILINE)
# It can come in the middle of a line of the program's output, where the streams are joined.
_RELOCATION_WARNING = re.compile(r"warning: failed to compute relocation: R_390_PC32\b.*\n?")
_WARNINGS_INSIDE_A_LINE = re.compile(rb"(?<=[^\n])((?:%s)+)" % _RELOCATION_WARNING.pattern.encode())
_CRASH_REPORT = re.compile(r"^(?:PLEASE submit a bug report|Stack dump)", re.MULTILINE)
_BACKTRACE = re.compile(r"^(?:0\.\tProgram arguments: .*|\s*#?\d+ +(?:\S+ +)?0x[0-9a-f]{8,16}\b.*)\n?", re.MULTILINE)
_TIMING_ROW = re.compile(r'\s*(?:\d+\.\d+ \(\s*\d+\.\d%\)|Total Execution Time: |\{"(?:wall|user)": )')
_TIMING_FIGURE = re.compile(r"\s*\d+\.\d+")


class Rule(NamedTuple):
    excuse: str  # as a cell lists it
    apply: Callable[[str], str]


def text_around_constants(document: Document) -> str:
    text = b"\n// -----\n".join(chunk.rest for chunk in document.chunks)
    if document.format != "text":
        text = text.replace(HOLE, CONSTANT.encode())
    return text.decode(errors="backslashreplace")


def output_lines(document: Document) -> list[str]:
    """The text around the constants, as it is compared whatever step gave it."""
    return apply_rules(text_around_constants(document), (NAMES, ENTRY_ORDER) if document.format == "mlir" else ())


def has_layout_entries(document: Document) -> bool:
    return any(b"#dlti." in chunk.rest for chunk in document.chunks)


def rules_for_output(document: Document, step: Step, from_layout_entries: bool = False) -> list[Rule]:
    """`from_layout_entries` says that the pipeline has data layout entries, of which LLVM's layout may be made."""
    rules: list[Rule] = []
    if document.format == "mlir":
        rules += (NAMES, ENTRY_ORDER)
    elif document.format == "llvm" and from_layout_entries:
        rules.append(_LAYOUT_ORDER)
    return [*rules, *(rules_for_diagnostics(step) if step.merge_stderr else _rules_for_any_text(step))]


def rules_for_diagnostics(step: Step) -> list[Rule]:
    rules = [_EMULATOR, _RELOCATIONS]  # any tool may hold a JIT
    if step.must_crash or step.may_crash:
        rules.append(_FRAMES)
    rules += (*_rules_for_any_text(step), _TOOL_FOLDERS)
    return [*rules, _TIMES] if "mlir-timing" in step.flags else rules


def _rules_for_any_text(step: Step) -> list[Rule]:
    return [_SCRATCH, _THREADS] if "log-actions-to" in step.flags else [_SCRATCH]


def apply_rules(text: str, rules: Sequence[Rule]) -> list[str]:
    for rule in rules:
        text = rule.apply(text)
    return text.split("\n")


def apply_to_both(expected: str, actual: str, rules: Sequence[Rule]) -> tuple[list[str], list[str], list[Rule]]:
    """The lines of two hosts' texts, and the rules that took something out of where those differ."""
    used = []
    for rule in rules:
        if expected == actual:
            break
        left, right = rule.apply(expected), rule.apply(actual)
        if left == right or _find_unshared_lines(expected, actual) != _find_unshared_lines(left, right):
            used.append(rule)
        expected, actual = left, right
    return expected.split("\n"), actual.split("\n"), used


def _find_unshared_lines(expected: str, actual: str) -> set[str]:
    return set(expected.split("\n")) ^ set(actual.split("\n"))


def with_whole_lines(joined: bytes) -> bytes:
    """A JIT's two streams, with the standing warnings that cut a line of its program in two moved to the start.

    They are there for any program that prints less than a buffer's worth. Where the buffer ends depends on the length
    of the paths that the program prints, so lit's result would depend on the folder of the checkout.
    """
    pieces = _WARNINGS_INSIDE_A_LINE.split(joined)
    return b"".join((*pieces[1::2], *pieces[::2]))


def _drop_scratch_folders(text: str) -> str:
    return _SCRATCH_FOLDER.sub("<scratch>", text) if _IN_SCRATCH.search(text) else text


def _drop_frames(text: str) -> str:
    """Only from where the tool says that it has crashed."""
    report = _CRASH_REPORT.search(text)
    return text[: report.start()] + _BACKTRACE.sub("", text[report.start() :]) if report else text


def _drop_times(text: str) -> str:
    """A report in the form of a list is sorted by time."""
    lines = text.split("\n")
    rows = sorted(_TIMING_FIGURE.sub("#", line).rstrip(",") for line in lines if _TIMING_ROW.match(line))
    return "\n".join([line for line in lines if not _TIMING_ROW.match(line)] + rows)


def _sort_layout(match: re.Match[str]) -> str:
    """Of two parts that speak of one thing the later counts, so those keep their order."""
    return "-".join(sorted(match[0].split("-"), key=lambda part: "e" if part == "E" else part.partition(":")[0]))


def _sort_entries(readable: str) -> str:
    """Data layout entries come out of a hash table, in another order on each run."""
    if "#dlti." not in readable:
        return readable
    text = readable.encode()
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
    return b"".join((*pieces, text[done:])).decode()


NAMES = Rule(
    "the names of values and blocks are matched one to one, and not compared as text",
    lambda text: "\n".join(number_values(text.split("\n"))),
)
ENTRY_ORDER = Rule("the order of data layout entries is not compared", _sort_entries)
_LAYOUT_ORDER = Rule(ENTRY_ORDER.excuse, lambda text: _LAYOUT.sub(_sort_layout, text))
_SCRATCH = Rule("the folders of scratch files are not compared", _drop_scratch_folders)
_TOOL_FOLDERS = Rule("the folders of tools and their sources are not compared", lambda t: _TOOL_FOLDER.sub("", t))
_THREADS = Rule("the names of threads are not compared", lambda text: _THREAD.sub("[thread]", text))
_EMULATOR = Rule("qemu's own notes are not compared", lambda text: _EMULATOR_NOTE.sub("", text))
_RELOCATIONS = Rule("the JIT's R_390_PC32 warnings are not compared", lambda text: _RELOCATION_WARNING.sub("", text))
_FRAMES = Rule("the backtrace of the expected crash is not compared", _drop_frames)
_TIMES = Rule("the figures and the order of the timing report are not compared", _drop_times)
