"""How endiff's own time grows with the findings and the stated names of one file, and how soon a limit is refused.

The tools are stand-ins that print their input, so that the time is endiff's.
Run: PYTHONPATH=tests .venv/bin/python benchmarks/scaling.py
"""

import resource
import sys
import tempfile
from pathlib import Path

from projects import Project

RUN = "// RUN: my-opt %s"


def functions(count, value):
    body = "  %0 = arith.constant dense<[{}, {}]> : vector<2xi32>\n  return"
    return "\n".join(f"func.func @f{at}() {{\n{body.format(value, at + 300)}\n}}" for at in range(count))


def module(*lines):
    return "\n".join(("module {", *lines, "}\n"))


def attribute(value):
    return f"{RUN}\nmodule attributes {{c.v = {value}}} {{}}\n"


GROWING = {
    "wrong values": lambda count: f"{RUN}\n{module(functions(count, 70000))}",
    "disputed values": lambda count: f"{RUN} --fold\n" + module(functions(count, 80000)),
    "in one function": lambda count: (
        f"{RUN}\n"
        + module(
            "func.func @f() {",
            *(f"%{at} = arith.constant dense<[70000, {at}]> : vector<2xi32>" for at in range(count)),
            "}",
        )
    ),
    "parts of a split file": lambda count: (
        f"{RUN} --split-input-file\n" + "// -----\n".join([module(functions(1, 70000))] * count)
    ),
    "stated names": lambda count: "\n".join(
        (
            RUN,
            "// ENDIFF: expect:",
            *(f"// ENDIFF:   f{at}: [7, {at + 300}]" for at in range(count)),
            module(functions(count, 7)),
        )
    ),
}
LIMITS = {
    "constants": lambda: attribute(f"[{', '.join(['300 : i32'] * 1_100_000)}]"),
    "a RUN line": lambda: f"{RUN} --x={'a' * 200_000}\n{module()}",
    "nesting": lambda: attribute("[" * 100_000 + "300 : i32" + "]" * 100_000),
    "nesting in YAML": lambda: f"{RUN}\n// ENDIFF: expect: {{a: {'[' * 100_000}{']' * 100_000}}}\n{module()}",
    "an integer type": lambda: attribute("dense<[1, 2]> : tensor<2xi1000000>"),
    "elements": lambda: attribute(f"dense<300> : tensor<{1 << 64}xi32>"),
    "zeros": lambda: (
        "// ENDIFF: expect: {c.v: 'dense<1> : tensor<4000000000xi32>'}\n"
        + attribute("sparse<[[1]], [300]> : tensor<4000000000xi32>")
    ),
    "aliases": lambda: (
        f"{RUN}\n#a0 = [300 : i32, 301 : i32]\n"
        + "".join(f"#a{at} = [#a{at - 1}, #a{at - 1}]\n" for at in range(1, 60))
        + "module attributes {c.v = #a59} {}\n"
    ),
}


def timed(project, text):
    project.write("a.mlir", text)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run = project.check("a.mlir", "-j1")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, run


def chosen(rows):
    """Arguments choose rows by a part of their name."""
    return [
        (name, make) for name, make in rows.items() if not sys.argv[1:] or any(word in name for word in sys.argv[1:])
    ]


def main():
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        for name, edits in (("little", "s/80000,/9,/"), ("big", "s/80000,/150994944,/; s/70000,/1880162560,/")):
            script = f"#!/bin/sh\nfor a; do case $a in *.mlir) sed '/^.. [RE]/d; {edits}' \"$a\";; esac; done\n"
            project.write(name, script).chmod(0o755)
        project.write("endiff.yaml", "tools: {native: {my-opt: little}, s390x: {my-opt: big}}")
        for name, make in chosen(GROWING):
            (small, _), (large, run) = (timed(project, make(count)) for count in (1000, 10_000))
            times = f"{small:.1f} s for 1,000 and {large:.1f} s for 10,000, or {large / small:.1f} times"
            print(f"{name}: {times}; {run.cells[-1]['verdict']}, with {len(run.cells[-1]['findings'])} findings")
        for name, make in chosen(LIMITS):
            seconds, run = timed(project, make())
            print(f"the limit on {name}: exit {run.status} in {seconds:.1f} s: {run.cells[-1]['reason'][:100]}")


if __name__ == "__main__":
    main()
