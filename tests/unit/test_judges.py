"""The three judges, on made-up evidence."""

from dataclasses import replace

import pytest
from endiff.cases.model import Kind
from evidence import BLANK, case_judge_for, function, judge, module, step, table, trace, verdicts

OK, SWAPPED = table("ok", [7, 300]), table("ok", [117440512, 738263040])
GOOD = module(OK)
BLOB = '{-# dialect_resources: {builtin: {b: "0x040000000700000070110100"}} #-}'
USES_BLOB = "dense_resource<b> : tensor<2xi32>"


def tensor(*values):
    return f"dense<{list(values)}> : tensor<{len(values)}xi32>"


@pytest.mark.parametrize("at", [0, 1, 2])
def test_a_wrong_value_counts_at_whichever_step_has_it(at):
    steps = [GOOD] * 3
    little, big = judge(GOOD, steps, [*steps[:at], module(SWAPPED), *steps[at + 1 :]])
    assert (little.verdict, big.verdict, big.failure.step, len(big.findings)) == ("pass", "wrong", at + 1, 1)


def test_one_value_that_goes_wrong_twice_is_one_finding_whose_digest_covers_both():
    first = module(SWAPPED)
    digests = [
        [finding.digest for finding in judge(GOOD, [GOOD, GOOD], [first, second])[1].findings]
        for second in (first, module(table("ok", [1, 2])), module(table("ok", [1, 3])))
    ]
    assert list(map(len, digests)) == [1, 1, 1]
    assert len({each[0] for each in digests}) == 3


def test_two_constants_that_are_wrong_alike_are_two_findings():
    source, wrong = module(function(tensor(7, 8), tensor(7, 8))), module(function(tensor(0, 8), tensor(0, 8)))
    assert len(judge(source, [source] * 2, [wrong] * 2)[1].findings) == 2


def test_a_right_item_excuses_no_other():
    """Each host's constant is one of the source's, but not the same one."""
    source = module(OK, function(tensor(1, 2), tensor(3, 4), tensor(5, 6)))
    assert verdicts(source, module(OK, function(tensor(1, 2))), module(OK, function(tensor(3, 4)))) == "differs differs"


@pytest.mark.parametrize(
    ("little", "big"),
    [
        ("array<i32: 1, 2, 3>", "array<i32: 16777216, 33554432>"),
        ("sparse<[[0], [1]], [7, 8]> : tensor<4xi32>", "sparse<[[0]], [7]> : tensor<4xi32>"),
        ("7 : i32", "7 : i64"),
        ("[7, 8]", "[7]"),
        ("#my.crc<0x12345678>", "#my.crc<0x12345679>"),
        ('"a  b"', '"a b"'),
    ],
)
def test_what_cannot_be_paired_is_disputed(little, big):
    outputs = [module(OK, f'"my.op"() {{a = {each}}} : () -> ()') for each in (little, big)]
    assert verdicts(GOOD, *outputs) == "differs differs"


def test_a_fold_that_is_alike_on_every_host_is_no_fault_unless_constants_must_be_kept():
    source, folded = module(function(tensor(1, 2))), module(function(tensor(2, 4)))
    assert verdicts(source, folded, folded) == "pass pass"
    assert verdicts(source, folded, folded, "preserves: true") == "wrong wrong"
    assert verdicts(source, step(folded, Kind.PRINT), step(folded, Kind.PRINT)) == "wrong wrong"


@pytest.mark.parametrize("says", ["{}", "preserves: true"])
@pytest.mark.parametrize(
    ("little", "big", "expected"),
    [
        ((300, 1, 1 << 24), (300, 1, 1 << 24), "pass pass"),
        ((1, 1 << 24, 300), (1 << 24, 1, 300), "pass wrong"),  # each of the two is the other's swap
        ((300, 1, 1 << 24), (300, 1 << 24, 1), "differs differs"),
        ((300, 1, 1), (300, 1, 1), "wrong wrong"),
    ],
)
def test_a_print_may_reorder_a_functions_constants_if_every_host_does(says, little, big, expected):
    def text(numbers):
        return module(OK, function(*(f"{number} : i32" for number in numbers)))

    printed = [step(text(numbers), Kind.PRINT) for numbers in (little, big)]
    assert verdicts(text((1, 1 << 24, 300)), *printed, says) == expected


@pytest.mark.parametrize(("big", "is_only_the_sign"), [("nan 1\n( -nan, 2 )\n", True), ("nan 1\n( nan, 3 )\n", False)])
def test_a_printed_nan_with_the_other_sign_has_its_cause(big, is_only_the_sign):
    cells = judge(GOOD, step(GOOD, said="-nan 1\n( nan, 2 )\n"), step(GOOD, said=big))
    assert [cell.verdict for cell in cells] == ["differs"] * 2
    [finding] = cells[1].findings
    assert (finding.kind == "nan-sign", "not byte order" in finding.cause) == (is_only_the_sign,) * 2


def test_by_position_a_host_vouches_only_if_it_kept_the_whole_function():
    source = module(function(tensor(1, 2), tensor(3, 4)))
    assert verdicts(source, source, module(function(tensor(1, 2), tensor(3, 0)))) == "pass wrong"
    folded, faulty = module(function(tensor(9, 9), tensor(4, 6))), module(function(tensor(9, 9), tensor(3, 4)))
    assert verdicts(source, folded, faulty) == "differs differs"


@pytest.mark.parametrize("target_order", [None, "big"])
@pytest.mark.parametrize(("operand", "result"), [("2.0 : f32", "4.0 : f32"), (tensor(1, 2), tensor(2, 4))])
def test_a_big_endian_host_that_folds_an_operation_into_its_operand_does_not_pass(operand, result, target_order):
    source, folded = module(function(operand)), module(function(result))
    assert verdicts(source, folded, source, target_order=target_order) == "differs differs"


@pytest.mark.parametrize(("target_order", "expected"), [(None, "differs differs"), ("big", "wrong pass")])
def test_it_vouches_against_a_swap_only_for_a_big_endian_target(target_order, expected):
    source, swapped = module(function("7 : i32")), module(function(f"{7 << 24} : i32"))
    assert verdicts(source, swapped, source, target_order=target_order) == expected


def test_the_reversed_bytes_of_a_tensor_need_no_such_care():
    source = module(function(tensor(1, 2), tensor(3, 4)))
    little, big = (module(function(tensor(9, 9), each)) for each in (tensor(3, 4), tensor(3 << 24, 4 << 24)))
    assert verdicts(source, little, big) == "pass wrong"


def test_constants_that_only_change_places_are_not_wrong():
    source, moved = module(function("300 : i32", "7 : i32")), module(function("7 : i32", "300 : i32"))
    assert verdicts(source, moved, moved, "preserves: true") == "pass pass"
    assert verdicts(source, source, moved) == "differs differs"


def test_a_renamed_tensor_is_followed_by_its_bytes():
    source = module(function(tensor(7, 70000)))
    kept, swapped = module(table("w_0", [7, 70000])), module(table("w_0", [117440512, 1880162560]))
    assert verdicts(source, kept, kept, "preserves: true") == "pass pass"
    assert verdicts(source, swapped, swapped, "preserves: true") == "wrong wrong"
    assert verdicts(source, kept, swapped) == "pass wrong"


def test_a_tensor_that_preserves_cannot_follow_makes_the_cell_blind():
    source = module(OK, function(tensor(1, 2)))
    assert verdicts(source, GOOD, GOOD, "preserves: true") == "blind blind"
    little, _ = judge(source, GOOD, GOOD)
    assert (little.verdict, little.unjudged) == ("pass", ("not followed into the output: @f",))


@pytest.mark.parametrize(
    ("output", "verdict"),
    [
        (module(OK, function(tensor(7, 70000))), "pass"),
        (module(OK, function("70000 : i32")), "pass"),
        (module(OK, function("9 : i32")), "blind"),
        (module(OK, function(USES_BLOB)) + BLOB, "blind"),
        (GOOD, "blind"),
    ],
)
def test_a_blob_must_be_turned_into_values(output, verdict):
    assert verdicts(module(OK, function(USES_BLOB)) + BLOB, output, output) == f"{verdict} {verdict}"


def test_a_blob_that_an_earlier_step_read_may_be_dropped():
    steps = [module(OK, function(tensor(7, 70000))), GOOD]
    assert verdicts(module(OK, function(USES_BLOB)) + BLOB, steps, steps) == "pass pass"


def test_a_blob_with_no_data_is_only_noted():
    text = module(OK, function("dense_resource<__elided__> : tensor<2xi32>"))
    assert [(cell.verdict, len(cell.unjudged)) for cell in judge(text, text, text)] == [("pass", 1)] * 2


def test_hosts_may_differ_as_the_case_states_at_every_step():
    little, big = module(table("flag", [1, 300])), module(table("flag", [0, 300]))
    says = "expect: {flag: {little: [1, 300], big: [0, 300]}}"
    assert verdicts(module(), [little] * 2, [big] * 2, says) == "pass pass"
    assert verdicts(module(), [little] * 2, [little] * 2, says) == "pass wrong"


def test_agreed_text_earns_no_pass_and_printed_numbers_do():
    assert verdicts(module(), "word 300\n", "word 300\n") == "blind blind"
    for printed, expected in (("[7, 300]\n", "pass pass"), ("[0, 0]\n", "blind blind"), ("ok\n", "blind blind")):
        assert verdicts(module(), step(printed, Kind.RUN), step(printed, Kind.RUN)) == expected


@pytest.mark.parametrize(
    ("little", "big", "expected"),
    [
        ({}, {"status": -11}, "pass failed"),
        ({"status": -6}, {"status": -6}, "failed failed"),
        ({}, {"status": 1}, "pass failed"),
        ({"status": 1}, {"status": 1}, "error error"),
        ({"status": 1, "said": "error: 7"}, {"status": 1, "said": "error: 8"}, "differs differs"),
        ({"status": 1, "must_fail": True}, {"status": 2, "must_fail": True}, "differs differs"),
        ({}, {"status": -9, "stopped": "time-out"}, "pass error"),
        ({}, {"said": "note: 7\n"}, "differs differs"),
        ({"said": "a\nb\n"}, {"said": "b\na\n"}, "differs differs"),
        ({"said": "/usr/x86/mlir-opt: a\n"}, {"said": "qemu: a note\n/opt/s390x/mlir-opt: a\n"}, "pass pass"),
        ({}, {"files": {"log": "7\n"}}, "differs differs"),
        ({"files": {"log": "7\n"}}, {"files": {"log": "8\n"}}, "differs differs"),
        ({"files": {"w": b"\0\1"}}, {"files": {"w": b"\0\2"}}, "differs differs"),
        ({"files": {"w": b"\0\1"}}, {"files": {"w": b"\0\1"}}, "pass pass"),
    ],
)
def test_statuses_diagnostics_and_files(little, big, expected):
    assert verdicts(GOOD, step(GOOD, **little), step(GOOD, **big)) == expected


def test_a_host_that_is_shown_wrong_takes_its_other_differences_alone():
    little, big = judge(GOOD, GOOD, step(module(SWAPPED), said="note\n"))
    assert (little.verdict, big.verdict) == ("pass", "wrong")
    assert [finding.constant for finding in big.findings] == ["@ok", "the diagnostics"]


def test_the_steps_before_a_missing_pass_can_still_fail_the_cell():
    assert verdicts(GOOD, GOOD, GOOD, skipped="no such pass") == "skipped skipped"
    assert verdicts(GOOD, GOOD, module(SWAPPED), skipped="no such pass") == "skipped wrong"


def test_hosts_are_not_compared_where_they_were_asked_for_different_things():
    little, big = (replace(step(text), same_command=False) for text in ("movl $7\n", "lhi %r2, 7\n"))
    assert verdicts(GOOD, [GOOD, little], [GOOD, big]) == "pass pass"


def test_a_peer_that_could_not_run_leaves_an_error():
    little, big = trace("x86_64", GOOD, GOOD), trace("s390x", GOOD, error="no tools")
    assert case_judge_for(little, big).cell(BLANK, little).verdict == "error"


@pytest.mark.parametrize(
    ("marked", "outputs", "expected"),
    [
        ((False, True), (OK, SWAPPED), "pass known"),
        ((True, True), (OK, SWAPPED), "pass wrong"),
        ((True, True), (SWAPPED, SWAPPED), "known known"),
        ((False, True), (SWAPPED, SWAPPED), "wrong wrong"),
    ],
)
def test_what_xfail_forgives(marked, outputs, expected):
    runs = zip(("x86_64", "s390x"), marked, outputs, strict=True)
    traces = [trace(host, GOOD, step(module(text), Kind.PRINT), expected_to_fail=mark) for host, mark, text in runs]
    assert " ".join(case_judge_for(*traces).cell(BLANK, each).verdict for each in traces) == expected


@pytest.mark.parametrize(
    ("output", "says", "expected"),
    [
        (OK, ("pass", "fail"), "differs differs"),
        (OK, ("fail", "fail"), "pass pass"),
        (SWAPPED, ("pass", "fail"), "pass wrong"),
        (SWAPPED, ("fail", "pass"), "pass wrong"),
    ],
)
def test_lit_moves_no_blame_and_clears_no_finding(output, says, expected):
    traces = trace("x86_64", GOOD, GOOD), trace("s390x", GOOD, module(output))
    lit = dict(zip(traces, says, strict=True))
    assert " ".join(case_judge_for(*traces).cell(BLANK, each, lit).verdict for each in traces) == expected


@pytest.mark.parametrize("stopped", ["time-out", ""])
def test_a_tool_that_was_killed_is_no_dispute_about_lit(stopped):
    traces = trace("x86_64", GOOD, GOOD), trace("s390x", GOOD, step(status=-9, stopped=stopped))
    lit = dict(zip(traces, ("pass", "fail"), strict=True))
    assert [case_judge_for(*traces).cell(BLANK, each, lit).verdict for each in traces] == ["pass", "error"]


def test_no_cause_is_given_where_none_is_known():
    [finding] = judge(GOOD, GOOD, module(table("ok", [7, 0])))[1].findings
    assert (finding.kind, finding.cause) == ("zeroed", "")


def string(name, escaped):
    return module(f'llvm.mlir.global constant @{name}("{escaped}")')


LITTLE_BYTES, BIG_BYTES = r"\07\00\00\00\2C\01\00\00", r"\00\00\00\07\00\00\01\2C"


@pytest.mark.parametrize("name", ["ok", "renamed"])
def test_a_tensor_that_became_a_string_is_read_in_the_targets_order(name):
    right, wrong = string(name, BIG_BYTES), string(name, LITTLE_BYTES)
    assert verdicts(GOOD, right, right, target_order="big") == "pass pass"
    assert verdicts(GOOD, wrong, wrong, target_order="big") == "wrong wrong"


def test_booleans_that_became_bytes_are_compared_with_their_source():
    source = module("memref.global @b : memref<2xi1> = dense<[true, false]>")
    assert verdicts(source, module(table("b", [1, 0], "i8")), module(table("b", [0, 1], "i8"))) == "blind wrong"


def test_two_strings_that_differ_by_reversed_words_are_a_byte_swap():
    big = judge(module(), string("s", LITTLE_BYTES), string("s", BIG_BYTES))[1]
    assert [finding.kind for finding in big.findings] == ["byte-swap"]
