"""A difference in text as releases 0.1.0 and 0.2.0 recorded it, by which their known-bugs files and baselines open.

Their digests leave out every value's name and every number after a colon. Nothing here may change.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from endiff.decode.text import STRING
from endiff.digests import bytes_digest
from endiff.judge.normalise import Rule
from endiff.judge.result import Alias, Basis

_NAME = re.compile(STRING.decode() + r"|(?P<function>\bfunc\b)|(?P<name>[%^][\w$.-]+)", re.ASCII)
_LEFT_OUT = re.compile(r"[%^]\d+|:\d+(?::\d+)?\b")
_LEFT_OUT_OF_NAMED = re.compile(r"[%^](?:\d+|v[0-9a-f]{12})|:\d+(?::\d+)?\b")
_COMPLAINT = re.compile("error|warning|remark")
_LONGEST_SHOWN = 300


def _renumber(text: str) -> str:
    numbers: dict[str, int] = {}

    def name(match: re.Match[str]) -> str:
        if match["function"]:
            numbers.clear()
        return f"{match[0][0]}{numbers.setdefault(match[0], len(numbers))}" if match["name"] else match[0]

    return _NAME.sub(name, text)


NAMES = Rule("", _renumber)


def list_records(what: str, expected: list[str], actual: list[str], file_names: Sequence[str]) -> tuple[Alias, Alias]:
    """That of 0.1.0, and that of 0.2.0 but for its kind."""
    tidy = [_tidy(expected), _tidy(actual)]
    left, right = (expected, actual) if tidy[0] == tidy[1] else tidy
    index = next((at for at, pair in enumerate(zip(left, right, strict=False)) if pair[0] != pair[1]), None)
    index = min(len(left), len(right)) if index is None else index
    forms = [_count_forms(left, _LEFT_OUT), _count_forms(right, _LEFT_OUT)]
    missing, extra = sorted((forms[0] - forms[1]).elements()), sorted((forms[1] - forms[0]).elements())
    shown = [lines[index] if index < len(lines) else "" for lines in (left, right)]
    digest = _digest((*missing, "", *extra) if missing or extra else shown)
    if any(map(_COMPLAINT.search, (*missing, *extra))):
        shown = [_complaint(left, right), _complaint(right, left)]
    wanted, found = (line[:_LONGEST_SHOWN] or "(nothing)" for line in shown)
    first = Alias(what, None, digest, "other", index, wanted, found, Basis.PEER)
    if not missing and not extra:
        return first, first
    for name in file_names:
        missing = [line.replace(name, "<file>") for line in missing]
        extra = [line.replace(name, "<file>") for line in extra]
    return first, replace(first, digest=_digest((*sorted(missing), "", *sorted(extra))))


def has_first_line_alone(expected: list[str], actual: list[str]) -> bool:
    """Where the texts differ only in what is left out, the digest is that of the first line that differs."""
    return _count_forms(map(str.strip, expected), _LEFT_OUT) == _count_forms(map(str.strip, actual), _LEFT_OUT)


def count_unrecorded(missing: Iterable[str], extra: Iterable[str]) -> int:
    """How many of these lines differ only in what those digests leave out."""
    return (_count_forms(missing, _LEFT_OUT_OF_NAMED) & _count_forms(extra, _LEFT_OUT_OF_NAMED)).total()


def _tidy(lines: Iterable[str]) -> list[str]:
    return [" ".join(line.split()) for line in lines if line.strip()]


def _count_forms(lines: Iterable[str], left_out: re.Pattern[str]) -> Counter[str]:
    return Counter(left_out.sub("", line) for line in lines)


def _complaint(lines: list[str], others: list[str]) -> str:
    shared = set(others)
    own = [line for line in lines if line not in shared]
    return next((line for line in own if _COMPLAINT.search(line)), own[0] if own else "")


def _digest(lines: Sequence[str]) -> str:
    return bytes_digest(*(line.encode(errors="replace") for line in lines))
