"""endiff beside real lit under qemu: the same files, both hosts, the same number of jobs. See docs/speed.md."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
from endiff.config.tools import ToolSettings
from endiff.toolchains.toolbox import open_toolbox
from patches import patch_rows
from projects import Project, printed
from safetensors.numpy import save_file
from timing import endiff, lit, median, timed
from upstream import source_tree, with_constants
from whole_suite import configured_lit, suite_of

TOP = Path(__file__).parents[1]
PIPELINES = ("", "--canonicalize", "--cse", "--convert-arith-to-llvm", "--convert-arith-to-spirv")
SMALL_FAULT = """// RUN: mlir-opt %s --cse --canonicalize --convert-arith-to-spirv --symbol-dce | FileCheck %s
func.func @right() -> vector<4xi32> {
  %0 = arith.constant dense<[300, 301, 302, 303]> : vector<4xi32>
  return %0 : vector<4xi32>
}
func.func @wrong(%x: vector<4xi32>) -> vector<4xi32> {
  %0 = arith.constant dense_resource<b> : vector<4xi32>
  %1 = arith.addi %0, %x : vector<4xi32>
  %2 = arith.muli %1, %x : vector<4xi32>
  return %2 : vector<4xi32>
}
{-# dialect_resources: {builtin: {b: "0x04000000070000007011010008000000090A0000"}} #-}
"""


def stock_case(number, random, is_faulty):
    pipeline, blob = PIPELINES[number % len(PIPELINES)], ""
    value = f"dense<{random.sample(range(300, 1 << 30), 4)}>"
    if is_faulty:
        pipeline, value = PIPELINES[-1], "dense_resource<b>"
        blob = f'{{-# dialect_resources: {{builtin: {{b: "0x04000000{random.randbytes(16).hex()}"}}}} #-}}\n'
    return (
        f"// RUN: mlir-opt %s {pipeline} | FileCheck %s\n"
        f"func.func @f{number}() -> vector<4xi32> {{\n  %0 = arith.constant {value} : vector<4xi32>\n"
        f"  return %0 : vector<4xi32>\n}}\n{blob}"
    )


def driver_case(number, random, is_faulty):
    lower = "--lower-lut=fast-copy" if is_faulty else "--lower-lut"
    return (
        f"// RUN: lut-opt %s {lower} | FileCheck %s\n// ENDIFF: preserves: true\n"
        f"lut.table @t{number} = dense<{random.sample(range(300, 1 << 30), 4)}> : tensor<4xi32>\n"
    )


def row(work, figures, ratio=""):
    print(f"| {work} | {figures} | {ratio} |", flush=True)


def beside(work, ours, theirs, name="lit"):
    ratios = f"{theirs.wall / ours.wall:.1f}x {name}; by CPU {theirs.cpu / ours.cpu:.1f}x"
    row(work, f"{ours} ({_serial_share(ours)}); {name} {theirs}", ratios)


def _serial_share(cost):
    return f"{cost.own_cpu:.3g} s or {cost.own_cpu / cost.cpu:.1%} in the first process"


class Benchmark:
    """Each public method is a part that can be chosen."""

    def __init__(self, top, runs, lit_one_in):
        self._top, self._runs, self._lit_one_in = top, runs, lit_one_in
        self._report = top / "report.json"

    def small(self):
        for count in (100, 500):
            folder, ours = self._beside_lit(f"{count} small cases, no cache", count, faulty_one_in=50)
        argv = [sys.executable, "-m", "pytest", "--endiff", "--endiff-no-cache", "-q", "-p", "no:cacheprovider", "."]
        plugin = median(timed(argv, folder)[0] for _ in range(self._runs))
        row("the 500 through pytest", plugin, f"{plugin.wall / ours.wall:.2f}x the command")
        row("`endiff --help`", median(timed([sys.executable, "-m", "endiff", "--help"], folder)[0] for _ in range(5)))

    def faulty(self):
        self._beside_lit("500 small cases, one in five faulty", 500, faulty_one_in=5)

    def driver(self):
        shutil.copytree(TOP / "examples/lookup-table", self._top / "driver")
        timed([sys.executable, "-m", "endiff", "check"], self._top / "driver")  # builds it
        self._beside_lit("500 small cases through a project's driver", 500, 50, driver_case, self._top / "driver")

    def upstream(self):
        folder, wanted = self._top / "upstream", with_constants()
        shutil.copytree(source_tree() / "mlir/test", folder)
        for settings in folder.rglob("lit.*"):
            settings.unlink()
        ours, theirs = self._check(folder, "--no-cache", *wanted, runs=1), lit(folder, wanted, self._lit_one_in)
        beside(f"{len(wanted)} upstream files, no cache", ours, theirs)
        self._check(folder, *wanted, runs=1)
        beside("the same, nothing changed", self._check(folder, *wanted), theirs)

    def conversion(self):
        cost = self._check(source_tree() / "mlir/test", "Conversion", "--lit", "--no-cache", runs=1)
        row("upstream's `Conversion`, no cache", cost, _serial_share(cost))

    def suite(self):
        folder = suite_of(23)
        ours = self._check(folder, ".", "--lit", "--ignore-markers", "--mlir", "23", "--no-cache", runs=1)
        tests = sorted({cell["case"] for cell in json.loads(self._report.read_text())["cells"]})
        beside("the whole `mlir/test` of 23, no cache", ours, configured_lit(23, tests, self._lit_one_in, self._top))

    def renames(self):
        few, many = (self._gate_on_renamed(count) for count in (100, 1000))
        _growth("a gate on ten times the renamed and edited files (1,000), cached", few, many)

    def aliases(self):
        levels = [f"#a{level + 1} = [{', '.join([f'#a{level}'] * 10)}]" for level in range(7)]
        text = "\n".join(("// RUN: mlir-opt %s", "#a0 = 300 : i32", *levels, "module attributes {c.v = #a7} {}\n"))
        (self._top / "aliases.mlir").write_text(text)
        cost, _ = timed([sys.executable, "-m", "endiff", "check", "aliases.mlir"], self._top, statuses=(2,))
        row("refusing seven levels of ten aliases", cost)

    def hunt(self):
        row("`hunt --cases 200`", endiff(self._top, "hunt", "--cases", "200", "--seed", "1", runs=1))

    def reduce(self):
        (self._top / "fault.mlir").write_text(SMALL_FAULT)
        args = ("reduce", "fault.mlir", "--no-cache")
        warm, anew = (endiff(self._top, *args, *more, runs=self._runs) for more in ((), ("--no-batch",)))
        beside("`reduce` of a small fault", warm, anew, "`--no-batch`")

    def patch(self):
        for measured in patch_rows(self._top):
            row(*measured)

    def watch(self):
        folder = self._cases(1, faulty_one_in=None)
        argv = [sys.executable, "-m", "endiff", "check", ".", "--watch"]
        with subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
            _read_until(process, "watching for changes")
            waits = [_wait_for_verdict(process, folder / "0.mlir") for _ in range(11)]
            process.terminate()
        with open_toolbox(ToolSettings(), scratch=self._top, inputs=()) as toolbox:
            start = [*toolbox.toolchain("s390x").tools["mlir-opt"].argv, "0.mlir"]
        ours, new = statistics.median(waits), median(timed(start, folder)[0] for _ in range(5))
        row(
            "`--watch`, from saving to the verdict",
            f"{ours:.3g} s; a new process {new}",
            f"{ours / new.wall:.2f} of it",
        )

    def large(self):
        few, many = (self._large_constant(megabytes) for megabytes in (10, 100))
        tools = many.cpu - many.own_cpu
        row("a 100 MB constant: CPU", f"{many.own_cpu:.1f} s; the tools {tools:.1f} s", f"{many.own_cpu / tools:.2f}")
        row("a 100 MB constant: memory", f"{many.peak / 1e6:.0f} MB", f"{many.peak / 1e8:.1f}x the file")
        _growth("ten times the elements", few, many)

    def scale(self):
        few, many = (self._check(self._cases(count, 50), ".", "--no-cache", runs=1) for count in (500, 5000))
        _growth("ten times the cases (5,000)", few, many)

    def audit(self):
        few, many = (self._audit(megabytes) for megabytes in (200, 2000))
        row("an audit of a 200 MB model", f"{few}, {few.peak / 1e6:.0f} MB")
        _growth("ten times the model (2 GB)", few, many)

    def _audit(self, megabytes):
        """Layers of 4 MB, each with a bias and a short table. Every second matrix is stored transposed."""
        random, tensors = np.random.default_rng(0), {}
        with tempfile.TemporaryDirectory(dir=self._top) as folder:
            with Path(folder, "model.bin").open("wb") as artefact:
                for layer in range(megabytes // 4):
                    for name, shape in (("weight", (1000, 1000)), ("bias", (1000,)), ("table", (3,))):
                        values = tensors[f"{layer}.{name}"] = random.standard_normal(shape, np.float32)
                        artefact.write((values.T if layer % 2 else values).astype(">f4").tobytes())
            save_file(tensors, Path(folder, "model.safetensors"))
            args = ("audit", "model.bin", "--weights", "model.safetensors", "--target", "s390x", "--json", self._report)
            cost = endiff(folder, *args, runs=1, jobs=())
        self._require_faults(1, 0)
        return cost

    def _check(self, folder, *args, runs=None):
        return endiff(folder, "check", "--json", self._report, *args, runs=runs or self._runs)

    def _cases(self, count, faulty_one_in, make=stock_case, parent=None):
        folder, random = Path(tempfile.mkdtemp(dir=parent or self._top)), Random(count)
        for number in range(count):
            is_faulty = bool(faulty_one_in) and number % faulty_one_in == faulty_one_in - 1
            (folder / f"{number}.mlir").write_text(make(number, random, is_faulty))
        return folder

    def _beside_lit(self, work, count, faulty_one_in, make=stock_case, parent=None):
        folder = self._cases(count, faulty_one_in, make, parent)
        ours = self._check(folder, ".", "--no-cache")
        self._require_faults(2 * count, count // faulty_one_in)
        beside(work, ours, lit(folder, [f"{number}.mlir" for number in range(count)], self._lit_one_in))
        return folder, ours

    def _gate_on_renamed(self, count):
        project = Project(Path(tempfile.mkdtemp(dir=self._top)))
        files = [project.write(f"test/{number}.mlir", printed(70000 + number)) for number in range(count)]
        project.commit()
        for file in files:
            project.write(f"test/new-{file.name}", file.read_text().replace("[7,", "[8,"))
            file.unlink()
        endiff(project.folder, "gate", "--base", "HEAD", "test", runs=1)
        return endiff(project.folder, "gate", "--base", "HEAD", "test", runs=self._runs)

    def _large_constant(self, megabytes):
        folder, count = Path(tempfile.mkdtemp(dir=self._top)), megabytes * 1_000_000 // 8
        data = Random(0).randbytes(4 * count).hex().upper()
        (folder / "model.mlir").write_text(
            f'// RUN: mlir-opt %s\nmemref.global constant @w : memref<{count}xf32> = dense<"0x{data}">\n'
        )
        cost = self._check(folder, ".", "--no-cache")
        self._require_faults(2, 0)
        return cost

    def _require_faults(self, cells, faults):
        verdicts = Counter(cell["verdict"] for cell in json.loads(self._report.read_text())["cells"])
        if verdicts != Counter({"pass": cells - faults, "wrong": faults}):
            sys.exit(f"{faults} of {cells} cells must be wrong and the rest pass, but they are {dict(verdicts)}")


def _read_until(process, words):
    if not any(words in line for line in process.stdout):
        sys.exit(f"endiff ended before it said '{words}'")


def _wait_for_verdict(process, file):
    time.sleep(0.3)
    start = time.perf_counter()
    file.write_text(stock_case(0, Random(), is_faulty=False))  # new values, or the cache would answer
    _read_until(process, "Nothing new is wrong")
    waited = time.perf_counter() - start
    _read_until(process, "watching for changes")
    return waited


def _growth(work, few, many):
    time_ratio, cpu_ratio, peak_ratio = many.wall / few.wall, many.cpu / few.cpu, many.peak / few.peak
    ratios = f"{time_ratio:.1f}x the time, {cpu_ratio:.1f}x the CPU, {peak_ratio:.1f}x the memory"
    row(work, f"{many}, {many.peak / 1e6:.0f} MB", ratios)


def main():
    parts = [name for name in vars(Benchmark) if not name.startswith("_")]
    parser = argparse.ArgumentParser(prog="ci/benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"among {', '.join(parts)}; the default is all")
    parser.add_argument("--runs", type=int, default=3, help="take the median of this many short runs")
    parser.add_argument("--lit-one-in", type=int, default=1, metavar="N", help="give lit every Nth file, and scale up")
    asked = parser.parse_args()
    if unknown := set(asked.parts) - set(parts):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed endiff or lit does not compile itself at each start
    subprocess.run([sys.executable, "-m", "endiff", "setup"], check=True, stdout=sys.stderr)
    print("| Work | Measured | Ratio |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(Path(scratch), asked.runs, asked.lit_one_in)
        for part in asked.parts or parts:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
