"""endiff beside real lit under qemu: the same files, both hosts, the same number of jobs. See docs/speed.md."""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from endiff.config.tools import MLIR_TOOLS, ToolSettings
from endiff.platforms import HOSTS, native
from endiff.toolchains.toolbox import open_toolbox
from upstream import source_tree, with_constants

JOBS = str(len(os.sched_getaffinity(0)))
PIPELINES = ("", "--canonicalize", "--cse", "--convert-arith-to-llvm", "--convert-arith-to-spirv")
FAULTY_ONE_IN = 50
MEASURED = """
import atexit, os, resource
from endiff.cli.main import main

@atexit.register
def tell():
    own, tools = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
    print(own.ru_utime + own.ru_stime, tools.ru_utime + tools.ru_stime, int(peak) * 1024)

main()
"""
LIT_CONFIG = """
import lit.formats, os
config.name, config.suffixes, config.test_format = "benchmark", [".mlir"], lit.formats.ShTest()
config.test_exec_root, config.target_triple = lit_config.params["out"], lit_config.params["triple"]
config.available_features.add("target=" + config.target_triple)
config.environment["PATH"] = lit_config.params["bin"] + os.pathsep + os.environ["PATH"]
"""


def timed(argv, folder):
    start = time.perf_counter()
    result = subprocess.run(list(map(str, argv)), cwd=folder, capture_output=True, text=True)
    if result.returncode not in (0, 1):
        sys.exit(f"{shlex.join(map(str, argv[:6]))} failed:\n{result.stdout[-2000:]}{result.stderr[-2000:]}")
    return time.perf_counter() - start, result.stdout


def endiff(folder, *flags, paths=(".",), runs=3):
    """The medians of its time, its own CPU time, the tools' CPU time, and its peak memory."""
    argv = [sys.executable, "-c", MEASURED, "check", *paths, "-j", JOBS, "--json", folder.with_suffix(".json"), *flags]
    results = [timed(argv, folder) for _ in range(runs)]
    figures = [(seconds, *map(float, out.splitlines()[-1].split())) for seconds, out in results]
    return [statistics.median(column) for column in zip(*figures, strict=True)]


def lit(folder, paths=(".",)):
    """FileCheck only reads its input here, which is to lit's advantage."""
    total = 0
    (folder / "lit.cfg").write_text(LIT_CONFIG)
    for host in (native().name, "s390x"):
        with (
            tempfile.TemporaryDirectory() as scratch,
            open_toolbox(ToolSettings(), scratch=Path(scratch), inputs=()) as toolbox,
        ):
            tools = toolbox.toolchain(host).tools
            scripts = {name: f'exec {shlex.join(tools[name].argv)} "$@"' for name in MLIR_TOOLS}
            for name, body in {**scripts, "FileCheck": "exec cat > /dev/null", "not": '! "$@"'}.items():
                Path(scratch, name).write_text(f"#!/bin/sh\n{body}\n")
                Path(scratch, name).chmod(0o755)
            params = (f"-Dbin={scratch}", f"-Dout={scratch}/out", f"-Dtriple={HOSTS[host].triple}")
            seconds, out = timed(
                [sys.executable, source_tree() / "llvm/utils/lit/lit.py", "-sj", JOBS, *params, *paths], folder
            )
        print(f"  lit on {host}: {seconds:.1f} s, {' '.join(out.rpartition('Total')[2].split())}", file=sys.stderr)
        total += seconds
    return total


def small_cases(folder, count):
    folder.mkdir()
    random = Random(count)
    for number in range(count):
        pipeline, value, blob = (
            PIPELINES[number % len(PIPELINES)],
            f"dense<{random.sample(range(300, 1 << 30), 4)}>",
            "",
        )
        if number % FAULTY_ONE_IN == 0:
            pipeline, value = PIPELINES[-1], "dense_resource<b>"
            blob = f'{{-# dialect_resources: {{builtin: {{b: "0x04000000{random.randbytes(16).hex()}"}}}} #-}}\n'
        (folder / f"{number}.mlir").write_text(
            f"// RUN: mlir-opt %s {pipeline} | FileCheck %s\n"
            f"func.func @f{number}() -> vector<4xi32> {{\n  %0 = arith.constant {value} : vector<4xi32>\n"
            f"  return %0 : vector<4xi32>\n}}\n{blob}"
        )
    return folder


def large_constant(folder, megabytes):
    folder.mkdir()
    count = megabytes * 1_000_000 // 8
    data = Random(0).randbytes(4 * count).hex().upper()
    (folder / "model.mlir").write_text(
        f'// RUN: mlir-opt %s\nmemref.global constant @w : memref<{count}xf32> = dense<"0x{data}">\n'
    )
    return folder


def require_faults(folder, count):
    verdicts = [cell["verdict"] for cell in json.loads(folder.with_suffix(".json").read_text())["cells"]]
    if verdicts.count("wrong") != count or set(verdicts) - {"pass", "wrong"}:
        sys.exit(f"the verdicts in {folder.name} are not as they must be")


def row(work, figures, ratio, target):
    print(f"| {work} | {figures} | {ratio} | {target} |", flush=True)


def small(top):
    for count, target in ((100, 12), (500, 30)):
        folder = small_cases(top / f"small{count}", count)
        ours, theirs = endiff(folder, "--no-cache")[0], lit(folder)
        require_faults(folder, count // FAULTY_ONE_IN)
        row(
            f"{count} small cases, no cache",
            f"{ours:.2f} s; lit {theirs:.0f} s",
            f"{theirs / ours:.1f}x lit",
            f"{target}x",
        )
    argv = [sys.executable, "-m", "pytest", "--endiff", "--endiff-no-cache", "-q", "-p", "no:cacheprovider", "."]
    plugin = statistics.median(timed(argv, folder)[0] for _ in range(3))
    row("the 500 through pytest", f"{plugin:.2f} s", f"{plugin / ours:.2f}x the command", "at most 2x")
    usage = statistics.median(timed([Path(sys.executable).with_name("endiff"), "--help"], top)[0] for _ in range(5))
    row("`endiff --help`", f"{usage:.2f} s", "", "0.2 s")


def upstream(top):
    folder, tests = top / "upstream", source_tree() / "mlir/test"
    shutil.copytree(tests, folder)
    for settings in folder.rglob("lit.*"):
        settings.unlink()
    wanted = with_constants()
    ours, theirs = endiff(folder, "--no-cache", paths=wanted, runs=1)[0], lit(folder, wanted)
    row(
        f"{len(wanted)} upstream files, no cache",
        f"{ours:.1f} s; lit {theirs:.0f} s",
        f"{theirs / ours:.1f}x lit",
        "2.2x",
    )
    endiff(folder, paths=wanted, runs=1)
    again = endiff(folder, paths=wanted)[0]
    row("the same, nothing changed", f"{again:.2f} s", f"{theirs / again:.0f}x lit", "40x")


def large(top):
    figures = {}
    for megabytes in (10, 100):
        folder = large_constant(top / f"large{megabytes}", megabytes)
        figures[megabytes] = endiff(folder, "--no-cache")
        require_faults(folder, 0)
    _, own, tools, peak = figures[100]
    row(
        "a 100 MB constant: CPU",
        f"{own:.1f} s; the tools {tools:.1f} s",
        f"{own / tools:.2f} of the tools'",
        "under 0.5",
    )
    row("a 100 MB constant: memory", f"{peak / 1e6:.0f} MB", f"{peak / 1e8:.1f}x the file", "under 4x")
    _growth("ten times the elements", figures[10], figures[100])


def scale(top):
    figures = [endiff(small_cases(top / f"scale{count}", count), "--no-cache", runs=1) for count in (500, 5000)]
    _growth("ten times the cases (5,000)", *figures)


def _growth(work, few, many):
    ratios = f"{many[0] / few[0]:.1f}x the time, {many[3] / few[3]:.1f}x the memory"
    row(work, f"{many[0]:.1f} s, {many[3] / 1e6:.0f} MB", ratios, "at most 12x")


if __name__ == "__main__":
    subprocess.run([sys.executable, "-m", "endiff", "setup"], check=True, stdout=sys.stderr)
    print("| Work | Measured | Ratio | Target |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for part in (small, upstream, large, scale):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(scratch))
