"""Noise excuses only the words that vary between runs on the little-endian host."""

from dataclasses import replace

import pytest
from endiff.judge.raw_bytes import find_tensor, swap_width
from endiff.values.elements import element
from endiff.values.value import Value
from evidence import function, judge, module, step, table, verdicts

OK = table("ok", [7, 300])
GOOD = module(OK)


def saying(little, big, *reruns):
    return verdicts(GOOD, step(GOOD, said=little), step(GOOD, said=big), reruns=[step(GOOD, said=r) for r in reruns])


@pytest.mark.parametrize(
    ("little", "rerun", "big", "expected"),
    [
        ("at 0x55a0: 7", "at 0x56b0: 7", "at 0x4000: 7", "pass"),
        ("at 0x55a0: 7", "at 0x56b0: 7", "at 0x4000: 8", "differs"),
        ("at 0x55a0aabbcc: 7", "at 0x55a0aabbcc: 7", "at 0x4000aabbcc: 7", "differs"),
        ("n = 1\nn = 7", "n = 2\nn = 7", "n = 3\nn = 8", "differs"),
        ("n = 1\nend", "n = 2\nend", "n = 3\nmore\nend", "differs"),
        ("a 1\nb 2\nc 3", "b 2\na 1\nc 3", "b 2\na 1\nc 3", "pass"),
        ("a 1\nb 2\nc 3", "b 2\na 1\nc 3", "b 2\na 9\nc 3", "differs"),
        ("a 1\nb 2\nc 3", "b 2\na 1\nc 3", "c 3\na 1\nb 2", "differs"),
        ("try\nv 7\nend", "try\nagain\nv 7\nend", "try\nagain\nagain\nv 7\nend", "pass"),
        ("try\nv 7\nend", "try\nagain\nv 7\nend", "try\nagain\nv 8\nend", "differs"),
        ("t 1\nv 7\nt 1", "t 2\nt 2\nv 7\nt 2", "t 3\nv 8\nt 3", "differs"),
    ],
)
def test_words_order_and_length(little, rerun, big, expected):
    assert saying(little, big, rerun) == f"{expected} {expected}"


def test_noise_keeps_out_of_a_digest():
    def digest(address):
        runs = [step(GOOD, said=f"at {each}: {value}") for each, value in ((address, 7), (address + 1, 8), (9, 7))]
        return judge(GOOD, runs[0], runs[1], reruns=runs[2:])[1].findings[0].digest

    assert digest(100) == digest(200)


@pytest.mark.parametrize(
    ("little", "rerun", "big", "expected"),
    [
        ((1, 2), (2, 1), (2, 1), "pass"),
        ((1, 2), (2, 1), (2, 9), "differs"),
        ((1, 500), (1, 600), (1, 700), "pass"),
        ((1, 500), (1, 600), (9, 700), "differs"),
    ],
)
def test_constants_that_vary(little, rerun, big, expected):
    little, rerun, big = (module(OK, function(*(f"{each} : i32" for each in run))) for run in (little, rerun, big))
    assert verdicts(GOOD, little, big, reruns=[rerun]) == f"{expected} {expected}"


@pytest.mark.parametrize(("data", "expected"), [(b"\7\0\0\0", "pass"), (b"\0\0\0\7", "differs")])
def test_a_time_in_a_binary_file(data, expected):
    little, rerun, big = (
        step(GOOD, files={"w": time.to_bytes(8, "little") + rest})
        for time, rest in ((1, b"\7\0\0\0"), (2, b"\7\0\0\0"), (999, data))
    )
    assert verdicts(GOOD, little, big, reruns=[rerun]) == f"{expected} {expected}"


@pytest.mark.parametrize(("second", "expected"), [("8\n", "pass"), ("9\n", "differs")])
def test_files_with_random_names_are_paired_by_content(second, expected):
    little = step(GOOD, files={"a1": "7\n", "b2": "8\n"})
    rerun = step(GOOD, files={"c3": "8\n", "d4": "7\n"})
    big = step(GOOD, files={"e5": second, "f6": "7\n"})
    assert verdicts(GOOD, little, big, reruns=[rerun]) == f"{expected} {expected}"


def test_a_timing_report_keeps_its_names():
    def timed(*rows):
        return step(GOOD, said="\n".join(f"  {time} ( 50.0%)  {name}" for time, name in rows), args=("--mlir-timing",))

    little = timed(("0.0010", "CSE"), ("0.0005", "Parser"))
    assert verdicts(GOOD, little, timed(("10.0400", "Parser"), ("0.0300", "CSE"))) == "pass pass"
    assert verdicts(GOOD, little, timed(("0.0400", "Parser"), ("0.0300", "DCE"))) == "differs differs"


@pytest.mark.parametrize(
    ("expected", "actual", "width"),
    [
        ("07002c01", "0007012c", 2),
        ("0700000070110100", "0000000700011170", 4),
        ("0102030405060708", "0807060504030201", 8),
        ("aa0700000070110100bb", "aa0000000700011170bb", 4),
        ("01020304", "02010305", 0),
        ("010203", "030201", 0),
        ("0102", "020100", 0),
    ],
)
def test_the_width_of_a_swap(expected, actual, width):
    assert swap_width(bytes.fromhex(expected), bytes.fromhex(actual)) == width


def test_a_tensor_in_a_file_must_be_aligned():
    data = (1).to_bytes(8, "little") + (2).to_bytes(8, "little")
    file, value = bytes(8) + data, Value(element("i64"), 2, data)
    assert (find_tensor(file, value, "little"), find_tensor(file, value, "big")) == (8, None)


def stamped(triple, layout, name="m"):
    return GOOD.replace("module", f'module @{name} attributes {{llvm.data_layout = "{layout}", t = "{triple}"}}', 1)


X86, Z = ("x86_64-pc-linux-gnu", "e-m:e-i64:64"), ("s390x-linux-gnu", "E-m:e-i1:8:16")


@pytest.mark.parametrize(
    ("little", "big", "expected"),
    [
        (X86, Z, "pass"),
        (X86, (*Z, "other"), "differs"),
        (Z, X86, "differs"),
        (X86, (Z[0], "e-m:e-i1:8:16"), "differs"),
        (X86, (X86[0], Z[1]), "differs"),
        (X86, ("sparc-unknown-linux-gnu", Z[1]), "differs"),
    ],
)
def test_a_driver_may_name_the_host_that_it_runs_on(little, big, expected):
    assert verdicts(GOOD, stamped(*little), stamped(*big)) == f"{expected} {expected}"


def test_it_may_name_it_in_a_message():
    assert saying("opt --mtriple=x86_64-unknown-linux-gnu", "opt --mtriple=s390x-ibm-linux") == "pass pass"


def with_kernel(inode, zero="0"):
    text = f"; ModuleID = 'm'\n@g = constant i32 {zero}\ndeclare void @__omp_offloading_fe00_{inode}_f()\n"
    made = step(text)
    return replace(made, result=replace(made.result, digest=text))


def test_the_notes_do_not_depend_on_which_inode_a_copy_gets():
    same, other = (judge(GOOD, with_kernel("1a"), with_kernel(inode))[1].unjudged for inode in ("1a", "2b"))
    assert same == other
    assert "the file identity in the names of OpenMP's kernels is not compared" in same


def test_another_spelling_beside_a_kernel_is_still_noted():
    notes = judge(GOOD, with_kernel("1a"), with_kernel("2b", zero="-0"))[1].unjudged
    assert "the spellings of equal constants differ between hosts, and are not compared" in notes
