"""Random histories of a repository. The gate, on the real tools, must end as the history says after each commit."""

import random
import shutil
from dataclasses import dataclass, replace

import pytest
from gates import MISREAD, NOT_ON_S390X, RIGHT, gated, with_constants

RUN_LINES = (
    "mlir-opt %s",
    "mlir-opt < %s",
    "mlir-opt %s --allow-unregistered-dialect",
    "cat %s | mlir-opt",
    "mlir-opt %s -o %t",
    "mlir-opt --cse %s",
)
SWITCHES = (NOT_ON_S390X, "// REQUIRES: host-byteorder-little-endian\n", "// ENDIFF: hosts: [native]\n")


@dataclass(frozen=True)
class Fixture:
    name: str
    faults: frozenset = frozenset()  # of its two constants
    run: str = RUN_LINES[0]
    switch: str = ""

    def text(self, number):
        constants = {f"{letter}{number}": MISREAD if letter in self.faults else RIGHT for letter in "ab"}
        return with_constants(self.run, **constants) + self.switch


EDITS = {
    "plant": lambda rng, old: replace(old, faults=old.faults | {rng.choice("ab")}),
    "cure": lambda rng, old: replace(old, faults=frozenset(sorted(old.faults)[1:])),
    "rename": lambda rng, old: replace(old, name=f"{rng.choice(('t', 't/u', 't/v'))}/{rng.getrandbits(32):x}.mlir"),
    "move": lambda rng, old: replace(old, name=f"t/{rng.getrandbits(32):x}/{old.name.rpartition('/')[2]}"),
    "respell": lambda rng, old: replace(old, run=rng.choice([run for run in RUN_LINES if run != old.run])),
    "switch off": lambda rng, old: replace(old, switch=rng.choice(SWITCHES)),
    "switch on": lambda rng, old: replace(old, switch=""),
    "delete": lambda rng, old: None,
}
WEIGHTS = (3, 2, 4, 2, 4, 1.5, 2, 1)


def edited(rng, before, next_number):
    """One commit: a few edits, often several to one test. Tests are known by their numbers."""
    now, story = dict(before), []
    for number in rng.sample(sorted(before), rng.randint(1, 2)):
        for edit in rng.choices(list(EDITS), WEIGHTS, k=rng.randint(1, 3)):
            story.append(f"{edit} {number}")
            now[number] = now[number] and EDITS[edit](rng, now[number])
    now = {number: test for number, test in now.items() if test}
    for number in range(next_number, next_number + 3 - len(now)):
        story.append(f"add {number}")
        now[number] = Fixture(f"t/{number}.mlir", frozenset(rng.choice(("", "", "a"))))
    return now, story


def expected_status(before, now):
    for number, test in now.items():
        old = before.get(number)
        was_on = old and not old.switch
        if was_on and test.switch:
            return 1
        adds_key = "ENDIFF" in test.switch and old.switch != test.switch  # it cannot take the place of a marker
        if (adds_key or not test.switch) and test.faults - (old.faults if was_on else set()):
            return 1
    return 3 if all(test.switch for test in now.values()) else 0


def lay_out(project, tests):
    shutil.rmtree(project.folder / "t", ignore_errors=True)
    for number, test in tests.items():
        project.write(test.name, test.text(number))


@pytest.mark.parametrize(
    ("seed", "commits"), [(1, 8), *(pytest.param(seed, 40, marks=pytest.mark.slow) for seed in range(2, 7))]
)
def test_the_gate_ends_as_the_history_says(project, seed, commits):
    rng = random.Random(seed)
    before = {number: Fixture(f"t/{number}.mlir", frozenset(faults)) for number, faults in enumerate(("a", "", "b"))}
    lay_out(project, before)
    statuses = set()
    for commit in range(1, commits + 1):
        project.write("count", str(commit))  # so that there is something to commit
        project.commit()
        now, story = edited(rng, before, 3 * commit)
        lay_out(project, now)
        report = gated("t")
        cells = [(cell.id, cell.verdict, cell.change, cell.note) for cell in report.cells]
        assert report.exit_status == expected_status(before, now), (commit, story, cells)
        statuses.add(report.exit_status)
        before = now
    assert statuses >= {0, 1}
