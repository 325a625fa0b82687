"""grep, as GNU's behaves in the C locale."""

import os
import re
from collections.abc import Sequence

import regex

from endiff.cases.commands.call import Call, lines_of, number
from endiff.cases.commands.patterns import SECONDS, compiled, translated

OPTIONS = "EFGacinoqsvwxhe:m:A:B:C:"


def pattern_and_files(call: Call) -> tuple["regex.Pattern[bytes]", Sequence[str]]:
    texts, names = call.values("-e"), call.operands
    if not texts:
        texts, names = list(names[:1]), names[1:]
    choices = (re.escape(text) if call.has("-F") else translated(text, call.has("-E")) for text in texts)
    whole = "|".join(choices)
    if call.has("-x"):
        whole = rf"\A(?:{whole})\Z"
    elif call.has("-w"):
        whole = rf"(?<!\w)(?:{whole})(?!\w)"
    return compiled(whole, call.has("-i")), names


def grep(call: Call) -> int:
    pattern, names = pattern_and_files(call)
    found = False
    for name in names or ["-"]:
        lines = lines_of(call.read(name))
        hits = [at for at, line in enumerate(lines) if bool(pattern.search(line, timeout=SECONDS)) != call.has("-v")]
        hits = hits[: _count(call, "-m", default=len(hits))]
        found |= bool(hits)
        heading = [os.fsencode(name)] if len(names) > 1 and not call.has("-h") else []
        if call.has("-q"):
            continue
        if call.has("-c"):
            call.print([b":".join([*heading, b"%d" % len(hits)])])
        else:
            _print_hits(call, pattern, lines, hits, heading)
    return 0 if found else 1


def _count(call: Call, *options: str, default: int = 0) -> int:
    values = call.values(*options)
    return number(values[-1]) if values else default


def _print_hits(
    call: Call, pattern: "regex.Pattern[bytes]", lines: list[bytes], hits: list[int], heading: list[bytes]
) -> None:
    before, after = _count(call, "-B", "-C"), _count(call, "-A", "-C")
    chosen, printed = set(hits), 0  # every line before `printed` is dealt with
    for hit in hits:
        if printed and hit - before > printed and call.has("-A", "-B", "-C"):
            call.print([b"--"])
        end = min(hit + after + 1, len(lines))
        for at in range(max(hit - before, printed), end):
            place = [*heading, b"%d" % (at + 1)] if call.has("-n") else heading
            parts = [lines[at]]
            if call.has("-o"):
                parts = [match[0] for match in pattern.finditer(lines[at], timeout=SECONDS) if match[0]]
            call.print([(b":" if at in chosen else b"-").join([*place, part]) for part in parts])
        printed = end
