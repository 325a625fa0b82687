"""Made-up evidence for the judge: what two hosts printed, with no toolchain."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from endiff.cases.directives import Directives
from endiff.cases.model import Case, Kind, Step
from endiff.config.yamlfile import load_text
from endiff.decode.formats import decode, is_binary
from endiff.decode.mlir_attributes import Reading
from endiff.judge.case_judge import CaseJudge
from endiff.judge.evidence import Stage, StepOutput, Trace
from endiff.judge.result import Cell, Verdict

ORDERS = {"x86_64": "little", "s390x": "big"}
BLANK = Cell("a.mlir::x", "a.mlir", ("s390x",), None, Verdict.SKIPPED)


def module(*lines):
    return "module {\n" + "\n".join(lines) + "\n}\n"


def table(name, values, type="i32"):
    return f"memref.global @{name} : memref<{len(values)}x{type}> = dense<{list(values)}>"


def function(*constants):
    lines = [f"  %c{at} = arith.constant {each}" for at, each in enumerate(constants)]
    return "\n".join(("func.func @f() {", *lines, "  return", "}"))


def _decoded(*args):
    """As the cache gives it back: its element types are equal to the decoder's, and not the same objects."""
    return deepcopy(decode(*args))


def _output(text, name=""):
    data = text.encode() if isinstance(text, str) else text
    document = _decoded(data, "text" if is_binary(data) else "mlir", Reading(True, True))
    return StepOutput(document, name, data if is_binary(data) else None)


def step(text="", kind=Kind.LOWER, status=0, said="", files={}, stopped="", args=(), **expected):  # noqa: B006
    made = Step("mlir-opt", args, kind, **expected)
    return Stage(made, status, _output(text), said, stopped, tuple(_output(files[name], name) for name in files))


def trace(host, source, *stages, **fields):
    """A stage may be given as the text that a pass printed."""
    source = _decoded(source.encode(), "mlir", Reading())
    stages = [step(each) if isinstance(each, str) else each for each in stages]
    stages = [replace(each, source=source, path=tuple(range(1, at + 1))) for at, each in enumerate(stages, 1)]
    return Trace((host,), (ORDERS[host],), source=source, stages=tuple(stages), **fields)


def case_judge_for(*traces, says="{}", reruns=()):
    directives = load_text(says, Directives, "a.mlir", Path("/"))
    steps = tuple(stage.step for stage in traces[0].stages)
    made = CaseJudge(
        Case("a.mlir", Path("/t/a.mlir"), "a.mlir", "x", steps, directives=directives, written="x"), traces
    )
    if reruns:
        made.allow_for_noise([traces[0], *reruns])
    return made


def judge(source, little, big, says="{}", reruns=(), **fields):
    """The cells of x86-64 and s390x. Each host's run is one stage, or a list of them."""

    def run(host, stages):
        return trace(host, source, *(stages if isinstance(stages, list) else [stages]), **fields)

    traces = run("x86_64", little), run("s390x", big)
    judges = case_judge_for(*traces, says=says, reruns=[run("x86_64", each) for each in reruns])
    return [judges.cell(replace(BLANK, hosts=each.hosts), each) for each in traces]


def verdicts(*args, **options):
    return " ".join(cell.verdict for cell in judge(*args, **options))
