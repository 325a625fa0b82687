"""Time endiff and real lit, for the benchmark."""

import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from endiff.config.project import find_config, load_config
from endiff.platforms import HOSTS, native
from endiff.toolchains.toolbox import open_toolbox
from upstream import source_tree

JOBS = str(len(os.sched_getaffinity(0)))
MEASURED = """
import atexit, resource
from endiff.cli.main import main

@atexit.register
def tell():
    own = resource.getrusage(resource.RUSAGE_SELF)
    peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
    print(own.ru_utime + own.ru_stime, int(peak) * 1024)

main()
"""
LIT_CONFIG = """
import lit.formats, os
config.name, config.suffixes, config.test_format = "benchmark", [".mlir"], lit.formats.ShTest()
config.test_exec_root, config.target_triple = lit_config.params["out"], lit_config.params["triple"]
config.available_features.add("target=" + config.target_triple)
config.environment["PATH"] = lit_config.params["bin"] + os.pathsep + os.environ["PATH"]
"""


@dataclass(frozen=True)
class Cost:
    wall: float  # seconds
    cpu: float  # seconds, of every process
    own_cpu: float = 0  # of endiff itself
    peak: float = 0  # bytes of endiff's own memory

    def __str__(self):
        return f"{self.wall:.2f} s, CPU {self.cpu:.2f} s"


def timed(argv, folder, env=None, statuses=(0, 1)):
    """Its cost, and what it printed."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    result = subprocess.run(list(map(str, argv)), cwd=folder, env=env, capture_output=True, text=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if result.returncode not in statuses:
        sys.exit(f"{shlex.join(map(str, argv[:6]))} failed:\n{result.stdout[-2000:]}{result.stderr[-2000:]}")
    return Cost(wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime), result.stdout


def median(costs):
    return Cost(*map(statistics.median, zip(*(vars(cost).values() for cost in costs), strict=True)))


def endiff(folder, *args, runs, env=None, jobs=("-j", JOBS)):
    costs = []
    for _ in range(runs):
        cost, out = timed([sys.executable, "-c", MEASURED, *args, *jobs], folder, env)
        costs.append(Cost(cost.wall, cost.cpu, *map(float, out.splitlines()[-1].split())))
    return median(costs)


def lit(folder, paths, one_in):
    """Both hosts, one after the other. FileCheck only reads its input here, which is to lit's advantage."""
    sample = paths[::one_in]
    (folder / "lit.cfg").write_text(LIT_CONFIG)
    costs = [_lit_on(host, folder, sample) for host in (native().name, "s390x")]
    (folder / "lit.cfg").unlink()
    scale = len(paths) / len(sample)
    return Cost(scale * sum(cost.wall for cost in costs), scale * sum(cost.cpu for cost in costs))


def _lit_on(host, folder, paths):
    with (
        tempfile.TemporaryDirectory() as scratch,
        open_toolbox(load_config(find_config(folder)), scratch=Path(scratch), inputs=()) as toolbox,
    ):
        tools = toolbox.toolchain(host).tools
        scripts = {name: f'{_settings(tool)}exec {shlex.join(tool.argv)} "$@"' for name, tool in tools.items()}
        for name, body in {**scripts, "FileCheck": "exec cat > /dev/null", "not": '! "$@"'}.items():
            Path(scratch, name).write_text(f"#!/bin/sh\n{body}\n")
            Path(scratch, name).chmod(0o755)
        params = (f"-Dbin={scratch}", f"-Dout={scratch}/out", f"-Dtriple={HOSTS[host].triple}")
        cost, out = timed(
            [sys.executable, source_tree() / "llvm/utils/lit/lit.py", "-sj", JOBS, *params, *paths], folder
        )
    print(f"  lit on {host}: {cost}; {' '.join(out.rpartition('Total')[2].split())}", file=sys.stderr)
    return cost


def _settings(tool):
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in tool.env.items())
