"""What a baseline forgives, follows and counts, on made-up cells."""

import hashlib
from dataclasses import replace

import pytest
from endiff.baseline import renames
from endiff.baseline.changes import changed_host_first, count_changes
from endiff.baseline.comparison import Baseline
from endiff.baseline.earlier_cells import Slot
from endiff.baseline.fingerprint import Fingerprint
from endiff.baseline.renames import find_renames
from endiff.judge.result import Cell, Failure, Finding, Report, Verdict

TABLE = "llvm.mlir.global constant @table(dense<[7, 70000]> : tensor<2xi32>) : !llvm.array<2 x i32>\n"
BIAS = TABLE.replace("@table", "@bias")
UNRELATED = "func.func @sum(%a: f32, %b: f32) -> f32 {\n  %0 = arith.addf %a, %b : f32\n  return %0 : f32\n}\n"


def fingerprint(text):
    return str(Fingerprint.of(hashlib.sha256(text.encode()).hexdigest(), text.encode()))


def cell(verdict="pass", file="t/a.mlir", run="mlir-opt %s", host="s390x", text=TABLE, wrong=("@table",), **more):
    verdict, pipeline = Verdict(verdict), f"print-{hashlib.sha256(run.encode()).hexdigest()[:6]}"
    target, step = more.pop("target", None), more.pop("step", 1)
    findings = tuple(Finding(name, "i32", 0, "7", "117440512", "byte-swap", digest=name, step=step) for name in wrong)
    failing = {"failure": Failure(verdict, step), "findings": findings} if verdict.is_fault else {}
    known = {"pipeline": pipeline, "run_line": run, "steps": tuple(run.split(" | ")), "fingerprint": fingerprint(text)}
    name = f"{file}::{pipeline}[{host}{f'-for-{target}' if target else ''}]"
    return Cell(name, file, (host,), target, verdict, **{**known, **failing, **more})


def forgiven(failing, by):
    return replace(failing, verdict=Verdict.KNOWN, forgiven_by=by)


def rejected(**more):
    return cell("error", failure=Failure(Verdict.ERROR, 1, "exit 1"), bad_input=True, **more)


def against(before, now, forgives=True, varies=False):
    slots = [Slot(c.id, c.pipeline, c.hosts, c.target, c.run_line, c.fingerprint) for c in now]
    baseline = Baseline(Report(tuple(before)), slots, forgives)
    return Report(tuple(baseline.apply_to(each, varies) for each in now), gone=baseline.gone)


def outcome(before, now, **options):
    report = against(before, now, **options)
    return report.exit_status, [each.change for each in report.cells]


@pytest.mark.parametrize(
    "moved",
    [
        {"file": "t/b.mlir"},
        {"file": "other/a.mlir"},
        {"file": "t/b.mlir", "text": TABLE + "// UNSUPPORTED: system-windows\n" + BIAS},
        {"run": "mlir-opt < %s"},
        {"run": "mlir-opt --canonicalize %s", "file": "u/b.mlir"},
        {"run": "sed s/a/b/ %s | env A=1 mlir-opt", "step": 2},
    ],
)
def test_a_test_is_followed(moved):
    assert outcome([cell("wrong")], [cell("wrong", **moved)]) == (0, ["remains"])
    assert outcome([cell("wrong")], [cell("wrong", wrong=("@table", "@bias"), **moved)]) == (1, ["new"])
    assert outcome([cell("wrong")], [cell("pass", **moved)]) == (0, ["cured"])
    assert outcome([cell("pass")], [cell("skipped", **moved)]) == (1, ["lost"])
    assert against([cell()], [cell(**moved)]).gone == ()


def test_the_same_values_from_another_tool_are_a_new_fault():
    assert outcome([cell("wrong")], [cell("wrong", run="mlir-opt %s | mlir-translate", step=2)]) == (1, ["new"])


def test_one_old_fault_forgives_one_test():
    assert outcome([cell("wrong")], [cell("wrong"), cell("wrong", "t/copy.mlir")]) == (1, ["remains", "new"])
    assert outcome([cell("wrong")], [cell("wrong", "t/b.mlir"), cell("wrong", "u/a.mlir")]) == (1, ["new", "remains"])
    assert outcome([cell("wrong")], [cell("wrong"), cell("wrong", run="mlir-opt --cse %s")]) == (1, ["remains", "new"])


def test_a_deleted_test_forgives_nothing_in_one_that_stays():
    report = against([cell("wrong", "t/old.mlir"), cell()], [cell("wrong")])
    assert (report.exit_status, report.gone) == (1, (cell(file="t/old.mlir").id,))


def test_a_deleted_test_and_an_unrelated_new_one_lose_no_coverage():
    kept = cell(file="t/kept.mlir")
    assert outcome([kept, cell()], [kept, cell("blind", "t/b.mlir", text=UNRELATED)]) == (0, ["", ""])


def test_edited_run_lines_are_told_apart_by_their_words():
    before = [cell("wrong", run="mlir-opt %s -cse"), cell(run="mlir-opt %s -inline")]
    now = [cell(run="mlir-opt --inline < %s"), cell("blind", run="mlir-opt %s -sccp -symbol-dce")]
    assert outcome(before, [*now, cell("wrong", run="mlir-opt --cse < %s")]) == (0, ["", "", "remains"])


def test_symbols_tell_renamed_files_apart_better_than_their_other_words():
    blob = 'dense_resource<b> : tensor<2xi32>) {-# dialect_resources: {builtin: {b: "0x0400"}} #-}'
    gone = {"a.mlir": TABLE, "b.mlir": BIAS.replace("dense<[7, 70000]>", blob)}
    added = {"c.mlir": TABLE.replace("dense<[7, 70000]>", blob), "d.mlir": BIAS + "\n"}
    prints = ({name: fingerprint(text) for name, text in side.items()} for side in (gone, added))
    assert find_renames(*prints) == {"c.mlir": "a.mlir", "d.mlir": "b.mlir"}


def test_a_report_without_fingerprints_follows_moves_and_run_lines():
    old = cell("wrong", fingerprint="", run_line="")
    assert outcome([old], [cell("wrong", "u/a.mlir", run="mlir-opt < %s")]) == (0, ["remains"])
    assert outcome([old], [cell("wrong", "t/b.mlir")]) == (1, ["new"])


def test_coverage_is_lost_to_bad_input_to_another_target_and_to_a_target_that_no_longer_applies():
    assert outcome([cell()], [forgiven(rejected(), "XFAIL")]) == (1, ["lost"])
    assert outcome([cell()], [cell("skipped", target="sparc")]) == (1, ["lost"])
    assert outcome([cell(target="sparc")], [cell(target="sparc", target_applies=False)]) == (1, ["lost"])


def test_a_cell_that_gains_a_target_goes_on():
    assert outcome([cell("wrong")], [cell("wrong", target="sparc")]) == (0, ["remains"])
    assert outcome([cell()], [cell(target="sparc", target_applies=False)]) == (0, [""])


def test_input_that_was_always_rejected_is_forgiven_but_judges_nothing():
    good = cell(file="t/good.mlir")
    assert outcome([rejected()], [rejected()]) == (3, ["remains"])
    assert outcome([rejected(), good], [rejected(), good]) == (0, ["remains", ""])


@pytest.mark.parametrize("moved", [{}, {"run": "mlir-opt < %s"}, {"file": "t/new.mlir", "text": UNRELATED}])
def test_xfail_forgives_no_new_fault(moved):
    old = forgiven(cell("wrong"), "XFAIL")
    report = against([old], [forgiven(cell("wrong", wrong=("@table", "@bias"), **moved), "XFAIL")])
    assert (report.exit_status, report.cells[0].verdict) == (1, "wrong")
    assert outcome([old], [old]) == (0, ["remains"])


def test_only_a_known_bugs_entry_accepts_a_new_fault():
    listed, other = (forgiven(cell("wrong", wrong=(name,)), "known-bugs") for name in ("@table", "@bias"))
    assert outcome([cell()], [listed]) == (0, ["accepted"])
    assert outcome([cell("wrong")], [listed]) == (0, ["remains"])
    assert outcome([listed], [other]) == (0, ["accepted"])
    assert outcome([listed], [other], varies=True) == (0, ["remains"])
    assert outcome([cell("wrong")], [other], varies=True) == (0, ["accepted"])


def test_a_doubtful_baseline_forgives_nothing_and_still_guards_coverage():
    assert outcome([cell("wrong")], [cell("wrong")], forgives=False) == (1, ["new"])
    assert outcome([cell("wrong")], [forgiven(cell("wrong"), "XFAIL")], forgives=False) == (1, ["new"])
    assert outcome([cell()], [cell("skipped")], forgives=False) == (1, ["lost"])


@pytest.mark.parametrize(
    ("little", "big", "first", "blamed"),
    [("old", "new", "s390x", True), ("new", "old", "x86_64", True), ("new", "newer", "x86_64", False)],
)
def test_the_host_that_changed_comes_first_and_the_fault_counts_once(little, big, first, blamed):
    before = [cell(host=host, output_digest="old") for host in ("x86_64", "s390x")]
    now = [cell("differs", host="x86_64", output_digest=little), cell("differs", output_digest=big)]
    cells = changed_host_first(against(before, now).cells)
    assert [each.fails_run for each in cells] == [True, True]
    assert (cells[0].hosts, count_changes(cells)) == ((first,), {"new": 1})
    assert (f"changed on {first}," in cells[0].note) == blamed
    assert changed_host_first(cells) == cells


def test_no_host_is_blamed_where_outputs_were_not_recorded():
    hosts = ("x86_64", "s390x")
    assert outcome([cell(host=h) for h in hosts], [cell("differs", host=h) for h in hosts]) == (1, ["new", "new"])


@pytest.mark.parametrize("are_alike", [False, True])
def test_many_renamed_files_are_paired_rightly_with_few_comparisons(monkeypatch, are_alike):
    def files(name, value):
        symbols = {number: "" if are_alike else number for number in range(1000)}
        text = "module attributes {{my.w{0} = dense<[{0}, {1}]> : tensor<2xi32>}} {{}}"
        return {name.format(number): fingerprint(text.format(own, value)) for number, own in symbols.items()}

    ranked, rank = [], renames._rank
    monkeypatch.setattr(renames, "_rank", lambda *pair: ranked.append(pair) or rank(*pair))
    pairs = find_renames(files("t/t{}.mlir", 70000), files("t/t{}_new.mlir", 70001))
    assert len(set(pairs.values())) == 1000
    assert are_alike or all(old == new.replace("_new", "") for new, old in pairs.items())
    assert len(ranked) < 40_000


def test_a_variant_that_the_tools_no_longer_take_is_lost_unless_its_test_was_edited():
    assert outcome([cell()], [cell("skipped", dropped=True)]) == (1, ["lost"])
    assert outcome([cell()], [cell("skipped", dropped=True, text=BIAS)])[1] == [""]
