"""Names match one to one in their scope, and a text finding covers every difference."""

import pytest
from endiff.judge.text import text_finding
from evidence import judge, module, step, table, verdicts

OK = table("ok", [7, 300])
NAMES = "the names of values and blocks are matched one to one, and not compared as text"


def function(*lines, name="f", arguments="%a: i32, %b: i32"):
    return "\n".join((f"func.func @{name}({arguments}) {{", *lines, "}"))


def cells(little, big, **options):
    return judge(module(OK), module(OK, *little), module(OK, *big), **options)


@pytest.mark.parametrize(
    "lines",
    [
        ("func.call @g() : () -> ()", "use.it %X"),
        ("scf.if %a {", "func.call @g(%X) : (i32) -> ()", "}"),
        ("%0 = func.constant @g : () -> ()", "use.it %X, %0"),
        ("builtin.module {", "func.func @inner(%c: i32) {", "}", "}", "use.it %X"),
        ("scf.for %i = %X to %a {", "}"),
        ("^bb1(%c: i32):", "cf.br ^bb1(%X : i32)"),
    ],
)
def test_another_operand_is_a_difference_wherever_it_stands(lines):
    little, big = (function(*(line.replace("%X", name) for line in lines)) for name in ("%a", "%b"))
    assert [cell.verdict for cell in cells([little], [big])] == ["differs"] * 2


def test_a_use_before_its_definition_is_compared():
    little, big = (function("my.region {", f"use.it {name}", "}", "%0 = my.a", "%1 = my.b") for name in ("%0", "%1"))
    assert cells([little], [big])[1].verdict == "differs"


def test_a_name_that_nothing_defines_is_compared_as_it_is():
    assert cells([function("use.it %7")], [function("use.it %8")])[1].verdict == "differs"


def test_names_that_map_one_to_one_in_each_scope_are_excused_and_listed():
    def body(first, second):
        return (
            "scf.if %a {",
            f"{first} = my.a",
            f"use.it {first}",
            "} else {",
            f"{second} = my.b",
            f"use.it {second}",
            "}",
        )

    little = [function(*body("%0", "%0")), function("use.it %a", name="g")]
    big = [function(*body("%x", "%y")), function("use.it %p", name="g", arguments="%p: i32, %q: i32")]
    cell = cells(little, big)[1]
    assert (cell.verdict, cell.unjudged) == ("pass", (NAMES,))


def finding(little, big, before=(), around=()):
    *_, found = cells([*around, function(*before, *little)], [*around, function(*before, *big)])[1].findings
    return found.count, found.digest


def test_a_digest_tells_operands_apart_and_a_count_has_each_line():
    made = ("%0 = arith.constant 5 : i32", "%1 = arith.constant 6 : i32")
    right = (*made, "%2 = my.add %a, %b", "use.it %2, %a")
    wrong = [("%a, %0", "%a"), ("%a, %1", "%a"), ("%b, %a", "%a"), ("%a, %0", "%b")]
    found = [finding(right, (*made, f"%2 = my.add {operands}", f"use.it %2, {last}")) for operands, last in wrong]
    assert [count for count, _ in found] == [1, 1, 1, 2]
    assert len({digest for _, digest in found}) == 4


@pytest.mark.parametrize(
    "edit",
    [
        {"before": ["%9 = arith.constant 9 : i32", "%8 = my.add %9, %a"]},
        {"around": [function("%0 = arith.constant 5 : i32", "%1 = my.add %0, %0", name="other")]},
    ],
)
def test_a_digest_survives_an_edit_elsewhere(edit):
    little, big = ("%0 = arith.constant 5 : i32", "%1 = my.add %a, %0", "use.it %1"), ("use.it %a",)
    assert finding(little, big, **edit) == finding(little, big)


def described(little, big):
    found = text_finding("x", little.split("\n"), big.split("\n"), ["a.mlir"])
    return found.count, found.digest


def test_a_number_after_a_colon_counts_unless_it_is_a_place_in_a_file():
    right = '"magic":7\n"offset":64'
    found = [
        described(right, big) for big in ('"magic":9\n"offset":64', '"magic":8\n"offset":64', '"magic":9\n"offset":1')
    ]
    assert ([count for count, _ in found], len({digest for _, digest in found})) == ([1, 1, 2], 3)
    assert described("", "a.mlir:3:5: error: %4 = x %2") == described("", "a.mlir:9:5: error: %7 = x %5")
    assert described("", "a.mlir:3:5: error: %4 = x %2") != described("", "a.mlir:3:5: error: %4 = x %3")
    assert described("a.mlir:3:5: note", "a.mlir:4:5: note") != described("a.mlir:3:5: note", "a.mlir:5:5: note")


def test_a_digest_covers_lines_that_change_places():
    assert described("a\nb\nc\n1", "a\nb\nc\n2") != described("a\nb\nc\n1", "b\na\nc\n2")


@pytest.mark.parametrize(
    ("little", "rerun", "big", "expected"),
    [
        ("at 0x1: 7\nend", "at 0x2: 7\nat 0x3: 7\nend", "at 0x4: 7\nend", "pass"),
        ("at 0x1: 7\nend", "at 0x2: 7\nat 0x3: 7\nend", "at 0x4: 8\nend", "differs"),
        ("took 1 s: 7", "took 5 min 2 s: 7", "took 3 h 4 s: 7", "pass"),
        ("took 1 s: 7", "took 5 min 2 s: 7", "took 3 h 4 s: 8", "differs"),
    ],
)
def test_noise_in_a_line_excuses_none_of_its_steady_words(little, rerun, big, expected):
    little, rerun, big = (step(module(OK), said=each) for each in (little, rerun, big))
    assert verdicts(module(OK), little, big, reruns=[rerun]) == f"{expected} {expected}"


@pytest.mark.parametrize(("operand", "expected"), [("%0", "pass"), ("%1", "differs")])
def test_operations_that_change_places_keep_their_operands(operand, expected):
    first, second = function("%0 = my.a", "%1 = my.b", "use.it %1"), function("%0 = my.b", "%1 = my.a", "use.it %0")
    big = function("%0 = my.b", "%1 = my.a", f"use.it {operand}")
    assert cells([first], [big], reruns=[module(OK, second)])[1].verdict == expected


def test_files_that_both_hosts_wrote_are_compared_though_one_wrote_more():
    little, big = step(module(OK), files={"a": "7"}), step(module(OK), files={"a": "8", "b": "1"})
    assert [each.constant for each in judge(module(OK), little, big)[1].findings] == [
        "the names of the files written",
        "a",
    ]


@pytest.mark.parametrize(("head", "expected"), [("Stack dump:\n", "pass"), ("", "differs")])
def test_frames_are_left_out_only_after_a_crash(head, expected):
    little, big = (step(module(OK), said=f"{head}1 0x{each}\n", may_crash=True) for each in ("00000007", "07000000"))
    assert verdicts(module(OK), little, big) == f"{expected} {expected}"


@pytest.mark.parametrize(("operation", "kind"), [("math.sin", "last-bit"), ("arith.addf", "other")])
def test_a_last_bit_is_laid_on_the_c_library_only_where_that_is_called(operation, kind):
    little, big = (module(function(f"%0 = arith.constant 0x3F80000{bit} : f32")) for bit in "12")
    assert judge(module(function(f"%0 = {operation} %a")), little, big)[1].findings[0].kind == kind
