"""Time real lit on a release's whole mlir/test, with that suite's own configuration and the real FileCheck."""

import sys
from pathlib import Path
from random import Random

from endiff.config.tools import ToolSettings
from endiff.toolchains.built.trees import llvm_source
from endiff.toolchains.debian.trees import open_debian
from endiff.toolchains.toolbox import open_toolbox
from lit_oracle import BIG, LITTLE, RealLit
from timing import JOBS, Cost, timed


def suite_of(mlir):
    with open_debian() as debian:
        return llvm_source(debian, mlir) / "mlir/test"


def configured_lit(mlir, tests, one_in, work):
    """Both hosts, on a seeded sample of the tests, scaled up."""
    sample, costs = Random(1).sample(tests, len(tests) // one_in), []
    with open_toolbox(ToolSettings(mlir=mlir), scratch=work, inputs=()) as toolbox:
        for host in (LITTLE, BIG):
            tree = RealLit(toolbox, host, suite_of(mlir), work).tree / "test"
            cost, out = timed([Path(sys.executable).with_name("lit"), "-sj", JOBS, *sample], tree)
            print(f"  lit on {host}: {cost}; {' '.join(out.rpartition('Total')[2].split())}", file=sys.stderr)
            costs.append(cost)
    scale = len(tests) / len(sample)
    return Cost(scale * sum(cost.wall for cost in costs), scale * sum(cost.cpu for cost in costs))
