"""Which changed lines handle raw bytes, and what it means that one did not run."""

from dataclasses import replace

import pytest
from endiff.coverage.lines import ChangedFile, Counts, changed_lines, join_lines
from endiff.coverage.raw_bytes import KINDS, code_lines, find_raw_bytes
from endiff.judge.result import Cell, ChangedLine, Report, Verdict
from endiff.report.json_report import from_json, to_json
from projects import TOP

TEXT = b"// Note.\nif (large) memcpy(a, b, 4);\n}\nreturn 1;\n"
COPY = ChangedLine("a.cpp", 2, "if (large) memcpy(a, b, 4);", "", "a copy of memory")


def kind_of(line):
    found = find_raw_bytes(code_lines(line)[0])
    return found and found[0].name


@pytest.mark.parametrize(
    "line",
    [
        "std::memcpy(&a, &b, 4);",
        "auto *p = reinterpret_cast<const char *>(q);",
        "return *(const int32_t *)&wide;",
        "auto *p = static_cast<uint8_t *>(data);",
        "float f = llvm::bit_cast<float>(bits);",
        "ArrayRef<char> raw = attr.getRawData();",
        "return DenseElementsAttr::getFromRawBuffer(type, raw);",
        "auto data = blob->getData();",
        "auto data = attr.getRawHandle().getBlob()->getData();",
        "x = llvm::support::endian::read32le(p);",
    ],
)
def test_lines_that_handle_raw_bytes(line):
    assert kind_of(line)


@pytest.mark.parametrize(
    "line",
    [
        "narrow = static_cast<int32_t>(wide);",
        "auto *op = static_cast<Derived *>(this);",
        "rewriter.create<LLVM::MemcpyOp>(loc, a, b);",
        'emitError("memref.reinterpret_cast<x> or memcpy()");',
        "int n = sizeof(char *) * 2; // memcpy(",
        "Value data = op.getData();",
        "auto flags = gep->getNoWrapFlags().getRaw();",
    ],
)
def test_lines_that_do_not(line):
    assert not kind_of(line)


def test_the_manual_has_every_kind():
    manual = (TOP / "docs/gate.md").read_text().lower()
    assert [kind.name for kind in KINDS if f"| {kind.name} |" not in manual] == []


def test_a_raw_access_counts_by_its_own_branch_of_the_line():
    counts = Counts([(2, 1, 1), (2, 12, 0), (2, 27, 1), (5, 1, None)])
    lines = changed_lines(ChangedFile("a.cpp", TEXT, [1, 2, 3, 4], TEXT), counts, Counts())
    assert list(lines) == [COPY, ChangedLine("a.cpp", 4, "return 1;", "big")]


def test_a_carried_line_keeps_the_users_number():
    file = ChangedFile("a.cpp", TEXT, [2], b"older\nlines\n" + TEXT)
    [line] = changed_lines(file, Counts([(1, 1, 0), (4, 1, 3), (5, 1, 0)]), Counts())
    assert (line.line, line.ran_on) == (2, "big")


@pytest.mark.parametrize(
    ("line", "more", "status"),
    [
        (COPY, {}, 3),
        (replace(COPY, ran_on="big"), {}, 0),
        (replace(COPY, ran_on="little"), {}, 0),
        (replace(COPY, accepted="why"), {}, 0),
        (replace(COPY, raw_bytes=""), {}, 0),
        (COPY, {"shard": (1, 2)}, 0),
    ],
)
def test_only_raw_bytes_that_never_ran_stop_the_gate(line, more, status):
    cell = Cell("a[s390x]", "a", ("s390x",), None, Verdict.PASS)
    report = Report((cell,), hosts=("s390x",), changed_lines=(line,), **more)
    assert report.exit_status == from_json(to_json(report), "a.json").exit_status == status


def test_a_line_ran_if_it_did_in_any_shard():
    ran = replace(COPY, ran_on="big")
    assert join_lines([COPY, ran, replace(COPY, ran_on="little")]) == (ran,)
