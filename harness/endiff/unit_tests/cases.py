"""The tests in one googletest source. Only its text is read, so planning builds nothing."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from endiff.cases.files import read_source
from endiff.cases.model import Case, Kind, Origin, Step
from endiff.coverage.raw_bytes import code_lines
from endiff.toolchains.patched.unit_tests import ANY_TEST

Programs = Mapping[str, Sequence[Path]]  # the user's own, each with the files and folders of its source
FROM_SOURCE = "googletest"  # the tool of a test that belongs to none of those: endiff builds its file alone

_SUFFIXES = (".cpp", ".cc", ".cxx", ".h", ".hpp", ".inc")
# The name may stand in a macro that disables it on some machines, as in SKIP_WITHOUT_JIT(Name).
_TEST = re.compile(ANY_TEST.pattern + r"\s*(\w+)\s*,\s*(?:\w+\(\s*(?=\w+\s*\)\s*\)))?(\w+)\s*\)+", re.MULTILINE)
_BODY = re.compile(_TEST.pattern + r"(?:.*\}[ \t]*$|(?s:.*?)^\})", re.MULTILINE)  # as clang-format lays one out
_OWN_MACRO = re.compile(r"^[ \t]*#[ \t]*define\b(?:.*\\\n)*.*\b(?:TYPED_)?TEST(?:_[FP])?\s*\(", re.MULTILINE)


@dataclass(frozen=True)
class UnitTest(Origin):
    name: str
    lifts_skips: bool
    skips: frozenset[str]  # each GTEST_SKIP that it may meet, with the lines before it

    mode = "unit-tests"

    def describe(self, commands: str) -> str:
        return f"googletest {self.name}"

    def lift_new_skips(self, before: Sequence[Origin]) -> Origin:
        if not self.skips or any(isinstance(old, UnitTest) and self.skips <= old.skips for old in before):
            return self
        return replace(self, lifts_skips=True)


def has_unit_tests(path: Path) -> bool:
    if path.suffix not in _SUFFIXES or not path.is_file():
        return False
    text = _text_of(path)
    return "RUN:" not in text and bool(ANY_TEST.search(text))


def unit_test_cases(file: Case, programs: Programs, lifts_skips: bool) -> list[Case]:
    """`file` is a case that only names the source."""
    code = "\n".join(code_lines(_text_of(file.text_path)))
    tool = program_of(file.path, programs) or FROM_SOURCE
    cases: dict[str, Case] = {}
    filters: list[str] = []
    plain = _OWN_MACRO.sub(lambda macro: "\n" * macro[0].count("\n"), code)
    shared = _skips(_BODY.sub("", code))  # of fixtures and helpers
    for test in _TEST.finditer(plain):
        suite, name = test.groups()
        # A test with parameters or types has a prefix and a number in its name.
        own: list[str] = []
        for each in _list_spellings(name, code):
            own += (f"{suite}.{each}", f"*/{suite}.{each}/*", f"{suite}/*.{each}", f"*/{suite}/*.{each}")
        line = test.string.count("\n", 0, test.start()) + 1
        body = _BODY.match(plain, test.start())
        skips = shared | _skips(body[0] if body else plain[test.start() :])
        cases.setdefault(own[0], _case(file, tool, UnitTest(own[0], lifts_skips, skips), ":".join(own), line))
        filters += own
    if macro := _find_unnamed(code):
        line = code.count("\n", 0, macro.start()) + 1
        cases[""] = _case(
            file, tool, UnitTest("tests-that-macros-define", lifts_skips, shared), f"-{':'.join(filters)}", line
        )
    return list(cases.values())


def program_of(path: Path, programs: Programs) -> str:
    """The one whose source is named most closely; empty if the path belongs to none."""
    real = path.resolve()
    depths = {}
    for name, sources in programs.items():
        for source in map(Path.resolve, sources):
            if real.is_relative_to(source):
                depths[len(source.parts)] = name
    return depths[max(depths)] if depths else ""


def names_in(path: Path) -> set[str] | None:
    """Those of the source's tests, as `Suite.Test`. None if it makes some with macros of its own."""
    code = "\n".join(code_lines(_text_of(path)))
    if _find_unnamed(code):
        return None
    names = set()
    for suite, name in _TEST.findall(code):
        for each in _list_spellings(name, code):
            names |= {f"{suite}.{each}", f"{suite}.DISABLED_{each}"}
    return names


def _find_unnamed(code: str) -> re.Match[str] | None:
    """The first place that makes tests whose names the text does not show."""
    unread = (start for start in ANY_TEST.finditer(code) if not _TEST.match(code, start.start()))
    return _OWN_MACRO.search(code) or next(unread, None) or re.search(r"\bINSTANTIATE_TYPED_TEST_SUITE_P\b", code)


def _list_spellings(name: str, code: str) -> list[str]:
    """The name may be a macro, such as MAYBE_Name."""
    return [name, *re.findall(rf"#[ \t]*define[ \t]+{name}[ \t]+(?:\w+\()?(\w+)", code)]


def _skips(code: str) -> frozenset[str]:
    lines = ["".join(line.split()) for line in code.split("\n") if line.strip()]
    return frozenset("".join(lines[max(at - 2, 0) : at + 1]) for at, line in enumerate(lines) if "GTEST_SKIP" in line)


def _case(file: Case, tool: str, test: UnitTest, filter: str, line: int) -> Case:
    step = Step(tool, (f"--gtest_filter={filter}", "--gtest_print_time=0"), Kind.RUN, format="text")
    return replace(file, pipeline=test.name, steps=(step,), line=line, origin=test)


def _text_of(path: Path) -> str:
    return read_source(path).decode(errors="replace")
