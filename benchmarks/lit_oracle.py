"""Does endiff say what the big-endian bot would say?

Runs `endiff check --lit --ignore-markers` on LLVM's mlir/test, and then real lit and FileCheck with the s390x tools
under plain qemu: on each test where endiff sees a fault or a marker, and on a seeded sample of the rest. Real lit
also runs every .mlir and .ll test with this machine's tools, to count how many of those that pass endiff skips.
Results are kept in the work folder, so a run that is stopped goes on where it was.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

from endiff.config.tools import ToolSettings
from endiff.platforms import HOSTS, native
from endiff.toolchains.built.trees import llvm_source
from endiff.toolchains.debian.trees import open_debian
from endiff.toolchains.toolbox import open_toolbox

BIG, LITTLE = "s390x", native().name
BATCH = 20  # tests for each start of lit
NOTABLE = ("wrong", "differs", "failed", "error", "known")
MOST_SKIPPED, FEWEST_JIT_CASES = 0.03, 400

# LLVM's `not`, which Debian's packages have only beside many tools that are not needed here.
NOT = """#!/bin/sh
if [ "$1" = --crash ]; then shift; "$@"; [ $? -gt 128 ]; else "$@"; status=$?; [ $status -gt 0 -a $status -le 128 ]; fi
"""
# With markers lifted, a test runs and must pass wherever it would on the little-endian host.
LIFT_MARKERS = """
import lit.Test
def as_on_little_endian(method):
    def lifted(test):
        own = test.config.available_features
        test.config.available_features = {f for f in own if not f.startswith("target=")} | %r
        try:
            return method(test)
        finally:
            test.config.available_features = own
    return lifted
for name in ("getMissingRequiredFeatures", "getUnsupportedFeatures", "isExpectedToFail"):
    setattr(lit.Test.Test, name, as_on_little_endian(getattr(lit.Test.Test, name)))
"""


class RealLit:
    """A build tree for one host, whose tools are scripts that start Debian's, each in a new process."""

    def __init__(self, toolbox, host, suite, work):
        self.suite, self.tree = suite, work / host
        self.file = self.tree / "results.json"
        self.results = json.loads(self.file.read_text()) if self.file.exists() else {}
        toolchain = toolbox.toolchain(host)
        programs = {
            **toolchain.tools,
            **{name: toolbox.llvm_tool(name) for name in ("FileCheck", "count", "split-file")},
        }
        scripts = {name: script_for(program) for name, program in programs.items()}
        for folder in ("bin", "test"):
            (self.tree / folder).mkdir(parents=True, exist_ok=True)
        for name, text in {**scripts, "not": NOT}.items():
            (self.tree / "bin" / name).write_text(text)
            (self.tree / "bin" / name).chmod(0o755)
        (self.tree / "test/lit.site.cfg.py").write_text(self.site(host, toolchain.substitutions["mlir_lib_dir"]))

    def site(self, host, libraries):
        values = {
            "LIT_SITE_CFG_IN_HEADER": "def path(p): return p",
            "LLVM_TARGET_TRIPLE": HOSTS[host].triple,
            "LLVM_NATIVE_ARCH": {"s390x": "SystemZ", "x86_64": "X86", "aarch64": "AArch64"}[host],
            "LLVM_TOOLS_DIR": self.tree / "bin",
            "MLIR_TOOLS_DIR": self.tree / "bin",
            "MLIR_BINARY_DIR": self.tree,
            "MLIR_SOURCE_DIR": self.suite.parent,
            "MLIR_LIB_DIR": libraries,
            "SHLIBDIR": libraries,
            "SHLIBEXT": ".so",
            "HOST_OS": "Linux",
            "MLIR_INCLUDE_INTEGRATION_TESTS": 1,
        }
        text = (self.suite / "lit.site.cfg.py.in").read_text()
        text = re.sub(r"@(\w+)@", lambda match: str(values.get(match[1], match[0])), text)
        text = re.sub(r"@\w+@", "0", re.sub(r'"@\w+@"', '""', text))
        return text + LIFT_MARKERS % {f"target={HOSTS[LITTLE].triple}", "x86-native-target"}

    def run(self, tests, jobs):
        waiting = [test for test in tests if test not in self.results]
        for start in range(0, len(waiting), BATCH):
            output = self.tree / "batch.json"
            output.unlink(missing_ok=True)
            paths = [self.tree / "test" / test for test in waiting[start : start + BATCH]]
            command = [Path(sys.executable).with_name("lit"), f"-j{jobs}", "-o", output, *paths]
            ended = subprocess.run(command, capture_output=True, text=True)
            if not output.exists():
                sys.exit(ended.stderr)
            for each in json.loads(output.read_text())["tests"]:
                self.results[each["name"].partition(" :: ")[2]] = each["code"]
            self.file.write_text(json.dumps(self.results, indent=0))
            print(f"lit on {self.tree.name}: {start + len(paths)} of {len(waiting)}", file=sys.stderr)


def script_for(program):
    words = ["env", "LLVM_DISABLE_SYMBOLIZATION=1", *(f"{name}={value}" for name, value in program.env.items())]
    return f'#!/bin/sh\nexec {shlex.join([*words, *program.argv])} "$@"\n'


def endiffs_cells(options, suite):
    """By test."""
    reports = options.report or [options.work / "endiff.json"]
    if not options.report and not reports[0].exists():
        flags = ["--lit", "--ignore-markers", "--mlir", str(options.mlir), f"-j{options.jobs}"]
        subprocess.run([sys.executable, "-m", "endiff", "check", *flags, "--json", reports[0], "."], cwd=suite)
    cells = {cell["id"]: cell for report in reports for cell in json.loads(report.read_text())["cells"]}
    tests = defaultdict(list)
    for cell in cells.values():
        tests[str(Path(cell["case"]))].append(cell)
    return tests


def on(host, cells):
    return [cell for cell in cells if set(cell["hosts"]) == {host}]


def is_skipped(cells, host=BIG):
    return any(cell["verdict"] == "skipped" for cell in on(host, cells))


def predicted(cells):
    """None where the hosts did exactly the same, so that lit says of s390x what it says of this machine."""
    said = {cell["lit"] for cell in on(BIG, cells) if "-exchange" not in cell["pipeline"]}
    return "fail" if "fail" in said else "pass" if said == {"pass"} else None


def outcome(code):
    return {"PASS": "pass", "XPASS": "pass", "FAIL": "fail", "XFAIL": "fail"}.get(code, code)


def chosen(tests, sample):
    """The tests with a fault or a marker, and a sample of the others in which every start is a sample too."""
    ran = sorted(test for test, cells in tests.items() if any(cell["verdict"] != "skipped" for cell in on(BIG, cells)))
    notable = [test for test in ran if any(cell["verdict"] in NOTABLE or cell["marker"] for cell in tests[test])]
    others = [test for test in ran if test not in notable and not is_skipped(tests[test])]
    Random(1).shuffle(others)
    return notable, others[:sample]


def count_errors(tests, little):
    cells = [cell for each in tests.values() for cell in each]
    print(f"endiff: {len(tests)} tests; cells: {dict(Counter(cell['verdict'] for cell in cells).most_common())}")
    # A step that every host rejects has a `failure`, and lit must fail too. Any other error is endiff's own.
    errors = [
        cell
        for test, each in tests.items()
        for cell in each
        if cell["verdict"] == "error" and (not cell["failure"] or little.results.get(test) == "PASS")
    ]
    for cell in errors:
        print(f"  {cell['id']}: {cell['reason']}")
    return len(errors)


def count_jit_cases(tests):
    cases = defaultdict(list)
    for cell in (cell for cells in tests.values() for cell in cells):
        if any(re.search(r"\bmlir-(cpu-)?runner ", step + " ") for step in cell["steps"]):
            cases[cell["case"], cell["pipeline"]].append(cell["verdict"])
    compared = [verdicts for verdicts in cases.values() if not {"skipped", "error", "failed"} & set(verdicts)]
    print(f"JIT cases that ran to their end on both hosts, and were compared: {len(compared)}")
    return len(compared)


def share_skipped(tests, little):
    """A test that endiff skips may need a tool that Debian has and this tree lacks, so it counts even if it fails."""
    supported = [test for test in tests if is_mlir_or_ll(test) and little.results[test] != "UNSUPPORTED"]
    skipped = [test for test in supported if is_skipped(tests[test], LITTLE) or is_lost_on_big(tests[test])]
    passing = {*skipped, *(test for test in supported if little.results[test] == "PASS")}
    print(f".mlir and .ll tests that lit runs here: {len(supported)}; that pass, or may: {len(passing)}")
    print(f"Of those, skipped by endiff, whole or in part: {len(skipped)} ({len(skipped) / len(passing):.1%})")
    return len(skipped) / len(passing)


def is_mlir_or_ll(test):
    return test.endswith((".mlir", ".ll"))


def is_lost_on_big(cells):
    """Skipped there, though lit's own configuration does not turn it off."""
    return any(cell["verdict"] == "skipped" and "lit's configuration" not in cell["reason"] for cell in on(BIG, cells))


def count_misses(title, group, tests, little, big):
    said = {test: predicted(tests[test]) or outcome(little.results[test]) for test in group}
    real = {test: outcome(big.results[test]) for test in group}
    misses = [test for test in group if said[test] != real[test]]
    red = [test for test in group if real[test] == "fail"]
    only_there = [test for test in red if outcome(little.results.get(test)) != "fail"]
    print(f"{title}: {len(group)} tests; lit fails {len(red)} on {BIG}, {len(only_there)} of them only there")
    print(f"  endiff predicts {len(group) - len(misses)}")
    for test in misses:
        print(f"  {test}: endiff says {said[test]}, and lit {real[test]}")
    return len(misses)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=lambda text: Path(text).absolute(), help="a folder for the results")
    parser.add_argument("--mlir", type=int, default=23)
    parser.add_argument("--suite", type=Path, help="an mlir/test folder, in place of that of Debian's source package")
    parser.add_argument("--report", type=Path, action="append", help="endiff's report, from the suite's folder")
    parser.add_argument("--sample", type=int, default=400)
    parser.add_argument("-j", "--jobs", type=int, default=2)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    with open_debian() as debian:
        suite = (options.suite or llvm_source(debian, options.mlir) / "mlir/test").resolve()
    tests = endiffs_cells(options, suite)
    notable, sample = chosen(tests, options.sample)
    with open_toolbox(ToolSettings(mlir=options.mlir), scratch=options.work, inputs=()) as toolbox:
        little, big = (RealLit(toolbox, host, suite, options.work) for host in (LITTLE, BIG))
        big.run([*notable, *sample], options.jobs)
        little.run(list(dict.fromkeys([*notable, *sample, *filter(is_mlir_or_ll, tests)])), options.jobs)
    shortfalls = [
        count_errors(tests, little) > 0,
        count_jit_cases(tests) < FEWEST_JIT_CASES,
        share_skipped(tests, little) > MOST_SKIPPED,
        count_misses("With a fault or a marker", notable, tests, little, big) > 0,
        count_misses("Sampled", sample, tests, little, big) > 0,
    ]
    return 1 if any(shortfalls) else 0


if __name__ == "__main__":
    sys.exit(main())
