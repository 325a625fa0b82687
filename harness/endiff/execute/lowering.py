"""The steps that make a program's module: the case's own, less some passes, and then those that endiff adds."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from endiff.cases.model import TEMPORARY, Kind, Step, flag_name
from endiff.cases.passes import passes_of, with_args, with_passes
from endiff.cases.probes import ANY_DIALECT
from endiff.cases.steps import make_step

TRANSLATION = make_step("mlir-translate", ANY_DIALECT, "--mlir-to-llvmir")
MATRIX_LOWERING = make_step("opt", "-S", "-passes=lower-matrix-intrinsics")  # a JIT does this, and llc does not

_OPTIMISES = re.compile(r"--?(?:O[0-3sz]|passes=.*)")
_BUFFERIZING = ("--convert-elementwise-to-linalg", "--one-shot-bufferize=bufferize-function-boundaries")
_LOWERING = (
    "--convert-linalg-to-loops", "--convert-vector-to-scf", "--expand-strided-metadata", "--lower-affine",
    "--convert-scf-to-cf", "--arith-expand", "--convert-complex-to-standard", "--convert-vector-to-llvm",
    "--convert-math-to-llvm", "--convert-math-to-libm", "--convert-to-llvm", "--reconcile-unrealized-casts",
)  # fmt: skip


@dataclass(frozen=True)
class PassPlace:
    """One pass of a pipeline."""

    step: int  # counting from 1
    at: int  # among the passes of that step
    text: str

    @property
    def name(self) -> str:
        return flag_name(self.text.partition("{")[0])


def steps_to_module(steps: Sequence[Step], source: str) -> tuple[Step, ...]:
    """Those that lead to the module. The last gives it as its result. `source` is the name of the case's file."""
    for at, step in enumerate(steps):
        if step.kind is Kind.RUN or (step.tool == "llc" and not any(each.is_tool for each in steps[:at])):
            files = [arg for arg in step.args if arg == source or arg.startswith(TEMPORARY)][:1]
            return (*steps[:at], Step("cat", tuple(files), Kind.PREPARE, step.stdin, cwd=step.cwd))
    ends = [at for at, step in enumerate(steps, 1) if step.is_tool and step.format in ("mlir", "llvm")]
    return tuple(steps[: max(ends, default=0)])


def places_of_passes(steps: Sequence[Step]) -> Iterator[PassPlace]:
    for number, step in enumerate(steps, 1):
        if step.tool == "opt":
            yield from (PassPlace(number, at, arg) for at, arg in enumerate(step.args) if _OPTIMISES.fullmatch(arg))
        yield from (PassPlace(number, at, each.text) for at, each in enumerate(passes_of(step)))


def without_passes(steps: Sequence[Step], places: Collection[PassPlace]) -> Iterator[Step]:
    for number, step in enumerate(steps, 1):
        gone = {place.at for place in places if place.step == number}
        if not gone:
            yield step
        elif step.tool == "opt":
            yield with_args(step, [arg for at, arg in enumerate(step.args) if at not in gone])
        else:
            yield with_passes(step, [each for at, each in enumerate(passes_of(step)) if at not in gone])


def finishing_step(module: bytes) -> Step:
    """Upstream's own lowering, for a test that stops before the LLVM dialect."""
    schedule = ["--test-transform-dialect-erase-schedule"] if b"transform." in module else []
    bufferizing = _BUFFERIZING if re.search(rb"[(,:>] ?tensor<", module) else ()
    return make_step("mlir-opt", ANY_DIALECT, *schedule, *bufferizing, *_LOWERING)
