"""The evidence of one unit test on one host, against the hosts of the other byte order. No file is read here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from endiff.digests import bytes_digest
from endiff.judge.items import Item, Outcome
from endiff.judge.result import Basis, Finding

_SUMMARY = re.compile(r"^\[=+\] \d+ tests? from .* ran\.", re.MULTILINE)
_TEST = re.compile(r"\[ RUN +\] (\S+)\n(.*?)\[ +(OK|FAILED|SKIPPED) +\] \1", re.DOTALL)
_PLACE = re.compile(r"^(.*?)(?::(\d+))?: (Failure|Skipped)$", re.MULTILINE)
_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{9,}\b")
_OPERAND = r"  (\S.*)(?:\n    Which is: (.*))?"
_UNEQUAL = re.compile(rf"Expected equality of these values:\n{_OPERAND}\n{_OPERAND}")
_INTEGER = re.compile(r"(-?(?:0[xX][0-9a-fA-F]+|\d+))[uUlL]*")


@dataclass(frozen=True)
class Complaint:
    test: str
    file: str
    line: int | None
    message: str


@dataclass(frozen=True)
class TestRun:
    ending: str = ""  # such as SIGSEGV or time-out, where the program did not get to report
    ran: int = 0
    skipped: int = 0
    complaints: tuple[Complaint, ...] = ()


def read_output(text: str) -> TestRun | None:
    """None if the program ended before its summary.

    Its JSON report will not do: googletest writes that where the process started, and a warm one has moved on.
    """
    if not _SUMMARY.search(text):
        return None
    complaints, statuses = [], []
    for name, said, status in _TEST.findall(text):
        statuses.append(status)
        _, *parts = _PLACE.split(_ADDRESS.sub("0x...", said))
        for file, line, kind, message in zip(*[iter(parts)] * 4, strict=True):
            if kind == "Failure":
                complaints.append(Complaint(name, file, int(line) if line else None, message.strip()))
    skipped = statuses.count("SKIPPED")
    return TestRun("", len(statuses) - skipped, skipped, tuple(dict.fromkeys(complaints)))


def read_listing(text: str) -> set[str]:
    """The tests that --gtest_list_tests prints, without what parameters and types add to their names."""
    names, suite = set(), ""
    for line in text.splitlines():
        word = line.partition("#")[0].strip()
        if not line.startswith(" "):
            parts = word.removesuffix(".").split("/") if word.endswith(".") and " " not in word else [""]
            suite = parts[-2] if "# TypeParam" in line and len(parts) > 1 else parts[-1]
        elif suite and word:
            names.add(f"{suite}.{word.partition('/')[0]}")
    return names


def items(own: TestRun, others: Sequence[TestRun], file_name: str, is_lifted: bool = False) -> Iterator[Item]:
    """What fails alike in the other byte order is not endiff's business, and proves nothing."""
    alone = [each for each in own.complaints if not any(each in other.complaints for other in others)]
    if own.ending and not any(other.ending == own.ending for other in others):
        yield Item(Outcome.FAILED, 1, f"the test ends with {own.ending}", status=own.ending)
    elif alone:
        for complaint in alone:
            finding = _finding(complaint, file_name)
            yield Item(Outcome.FAILED, 1, " ".join(complaint.message.split()), finding=finding, status="exit 1")
    elif own.ending or own.complaints:
        how = own.ending or " ".join(own.complaints[0].message.split())
        yield Item(Outcome.NOT_RUN, reason=f"the test fails alike in both byte orders: {how}")
    elif is_lifted and not own.ran:
        yield Item(Outcome.BROKEN, reason="its GTEST_SKIP cannot be lifted: endiff did not compile the program")
    elif not own.ran:
        yield Item(Outcome.NOT_RUN, reason="GTEST_SKIP" if own.skipped else "the test is disabled, or not compiled")
    else:
        yield Item(Outcome.RIGHT, 1, compared=own.ran, shows_swap=True)


def _finding(complaint: Complaint, file_name: str) -> Finding:
    line = complaint.line if complaint.file.rpartition("/")[2] == file_name else None
    digest = bytes_digest(complaint.test.encode(), complaint.message.encode())
    plain = Finding(
        complaint.test, "text", 0, "no failure", complaint.message, "other",
        digest=digest, against="the test", line=line, step=1, basis=Basis.STATED,
    )  # fmt: skip
    unequal = _UNEQUAL.match(complaint.message)
    if not unequal:
        return plain
    # googletest explains an operand only if it is no literal, so the one that it explains is what was computed.
    (text, actual), (_, expected) = sorted((unequal.group(1, 2), unequal.group(3, 4)), key=lambda each: each[1] is None)
    literal = unequal[1] if unequal[2] is None else unequal[3]
    swap = _swap(actual or text, expected or literal)
    if swap is None:
        return plain
    right = swap[::-1]
    return Finding(
        text, f"i{8 * len(swap)}", 0, expected or literal, actual or text, "byte-swap",
        digest=digest, expected_bytes=right.hex(" "), actual_bytes=swap.hex(" "), against="the test", line=line, step=1,
        basis=Basis.STATED,
    )  # fmt: skip


def _swap(actual: str, expected: str) -> bytes | None:
    """The bytes of `actual`, if they are those of `expected` reversed."""
    one, other = _INTEGER.fullmatch(actual), _INTEGER.fullmatch(expected)
    if not one or not other:
        return None
    numbers = [int(each[1], 16 if "x" in each[1].lower() else 10) for each in (one, other)]
    for size in (2, 4, 8):
        if all(-(1 << 8 * size - 1) <= number < 1 << 8 * size for number in numbers):
            found, wanted = ((number % (1 << 8 * size)).to_bytes(size, "big") for number in numbers)
            if found == wanted[::-1]:
                return found
    return None
