"""Compare two hosts' lines of text, and describe where they first differ."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from endiff.judge.causes import NAN_SIGN
from endiff.judge.compare import digest_of
from endiff.judge.findings import alias_of
from endiff.judge.noise import TextNoise
from endiff.judge.raw_bytes import swap_cause, swap_width
from endiff.judge.result import Basis, Finding

# Line numbers and value numbers move with every edit, and must not make an old difference look new.
_MOVABLE = re.compile(r"[%^]\d+|:\d+(?::\d+)?\b")
_HEX_WORD = re.compile(r"\b0x((?:[0-9a-fA-F]{2})+)\b")
_COMPLAINT = re.compile("error|warning|remark")
_NEGATIVE_NAN = re.compile(r"-nan\b")
_LONGEST_SHOWN = 300


def beyond_noise(
    expected: list[str], actual: list[str], runs: Sequence[list[str]]
) -> tuple[list[str], list[str]] | None:
    """Both texts without what varied in `runs`; None if nothing did."""
    if all(run == runs[0] for run in runs):
        return None
    noise = TextNoise(runs)
    masked = noise.masked(expected), noise.masked(actual)
    steady = noise.steady_lines(expected), noise.steady_lines(actual)
    return steady if masked[0] == masked[1] and steady[0] != steady[1] else masked


def text_finding(what: str, expected: list[str], actual: list[str], file_names: Sequence[str]) -> Finding:
    """Of two texts that differ. `file_names` are the case's own, which a rename must not bring into the digest."""
    tidy = [[" ".join(line.split()) for line in lines if line.strip()] for lines in (expected, actual)]
    left, right = (expected, actual) if tidy[0] == tidy[1] else tidy
    index = next((at for at, pair in enumerate(zip(left, right, strict=False)) if pair[0] != pair[1]), None)
    index = min(len(left), len(right)) if index is None else index
    missing, extra = _unshared(left, right)
    shown = [lines[index] if index < len(lines) else "" for lines in (left, right)]
    content = (*missing, "", *extra) if missing or extra else shown
    if any(map(_COMPLAINT.search, (*missing, *extra))):
        shown = [_complaint(left, right), _complaint(right, left)]
    first, second = (line[:_LONGEST_SHOWN] or "(nothing)" for line in shown)
    count = max(len(missing), len(extra), 1)
    plain = Finding(what, "text", index, first, second, "other", count, _digest(content), basis=Basis.PEER)
    nameless = [[_without(file_names, line) for line in lines] for lines in (missing, extra)]
    digest = _digest((*sorted(nameless[0]), "", *sorted(nameless[1]))) if missing or extra else plain.digest
    finding = replace(plain, digest=digest, alias=alias_of(plain))
    if _with_plain_nans(expected) == _with_plain_nans(actual):
        return replace(finding, kind="nan-sign", cause=NAN_SIGN)
    width = _width_of_swapped_hex(*shown)
    return replace(finding, kind="byte-swap", cause=swap_cause(width)) if width else finding


def _with_plain_nans(lines: list[str]) -> list[str]:
    return [_NEGATIVE_NAN.sub("nan", line) for line in lines]


def _unshared(expected: list[str], actual: list[str]) -> tuple[list[str], list[str]]:
    left, right = (Counter(_MOVABLE.sub("", line) for line in lines) for lines in (expected, actual))
    return sorted((left - right).elements()), sorted((right - left).elements())


def _complaint(lines: list[str], others: list[str]) -> str:
    """Of the lines that the other text lacks, the one that says most."""
    shared = set(others)
    own = [line for line in lines if line not in shared]
    return next((line for line in own if _COMPLAINT.search(line)), own[0] if own else "")


def _without(names: Sequence[str], line: str) -> str:
    for name in names:
        line = line.replace(name, "<file>")
    return line


def _digest(lines: Sequence[str]) -> str:
    return digest_of(*(line.encode(errors="replace") for line in lines))


def _width_of_swapped_hex(expected: str, actual: str) -> int:
    """Where two lines differ only in hex words whose bytes are reversed in groups, the size of those."""
    if _HEX_WORD.sub("", expected) != _HEX_WORD.sub("", actual):
        return 0
    pairs = zip(_HEX_WORD.findall(expected), _HEX_WORD.findall(actual), strict=False)
    widths = [swap_width(bytes.fromhex(left), bytes.fromhex(right)) for left, right in pairs if left != right]
    return widths[0] if widths and all(widths) else 0
