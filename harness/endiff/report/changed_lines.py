"""What every report says of the lines of the gate's change."""

from collections.abc import Iterator

from endiff.coverage.raw_bytes import missing_test
from endiff.judge.result import ChangedLine, Report
from endiff.report.words import format_count

_MOST_LISTED = 60


def lines(report: Report) -> Iterator[str]:
    changed = report.changed_lines
    if not changed:
        return
    rest = [line for line in changed if line.ran_on != "big"]
    yield f"Changed lines that ran on a big-endian host: {len(changed) - len(rest):,} of {len(changed):,}."
    if plain := [f"{line.path}:{line.line}" for line in rest if not line.raw_bytes]:
        more = f", and {len(plain) - _MOST_LISTED:,} more in the JSON report" if len(plain) > _MOST_LISTED else ""
        yield f"{format_count(len(plain), 'line')} did not: {', '.join(plain[:_MOST_LISTED])}{more}"
    yield from (f"{line.path}:{line.line}: {describe(line)}" for line in rest if line.raw_bytes)


def describe(line: ChangedLine) -> str:
    if line.ran_on == "big":
        return "ran on a big-endian host"
    if not line.raw_bytes:
        return "never ran on a big-endian host"
    if line.ran_on:
        return f"{line.raw_bytes} that only little-endian hosts take, in a test that both orders judged"
    if line.accepted:
        return f"{line.raw_bytes} that never ran on a big-endian host, and is accepted: {line.accepted}"
    return (
        f"{line.raw_bytes} that never ran on a big-endian host. Add a test in which {missing_test(line.raw_bytes)} "
        "reaches it, or accept it under `lines:` in the known-bugs file."
    )
