"""Edit failing fixtures in ways that keep their faults, and see whether any run then exits 0."""

import random
import re
import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from endiff.api import open_endiff
from endiff.check.selection import Selection
from endiff.options import Options
from endiff.run.engine import open_engine
from endiff.run.inputs import folders_read
from projects import FIXTURES

# Faults that only a comparison of hosts, an added exchange or a probe shows. The corpus has few of those.
FOLDS_TO_ZERO = """
  %table = arith.constant dense<"0x070000701101"> : tensor<2xi24>
  %one = arith.constant 1 : index
  %e = tensor.extract %table[%one] : tensor<2xi24>
"""
OWN_FAULTS = {
    "folded.mlir": "// RUN: mlir-opt %s --canonicalize\nfunc.func @f() -> i24 {"
    + FOLDS_TO_ZERO
    + "  return %e : i24\n}\n",
    "operand.mlir": "// RUN: mlir-opt %s --canonicalize\nfunc.func @f(%a: i32, %b: i32) -> i32 {"
    + FOLDS_TO_ZERO
    + "  %zero = arith.constant 0 : i24\n  %empty = arith.cmpi eq, %e, %zero : i24\n"
    + "  %v = arith.select %empty, %a, %b : i32\n  return %v : i32\n}\n",
    "round-trip.mlir": "// RUN: mlir-opt %s --verify-roundtrip\n"
    + "func.func private @f() attributes {my.t = dense<[7, 70000]> : tensor<2xi32>}\n",
    "no-run-line.mlir": "llvm.mlir.global constant @g(dense_resource<b> : tensor<2xi32>) : !llvm.array<2 x i32>\n"
    + '{-# dialect_resources: {builtin: {b: "0x040000000700000070110100"}} #-}\n',
}
REMARKS = (
    "This is valid, so it has no expected-error.", "expected-warning is not wanted here", "func.func @f() {", "}",
    "dense<[1, 2]> : tensor<2xi32>", "It is not an XFAIL, and needs no REQUIRES line.", '"an open string', "{-# #-}",
    "--- not a marker", "%0 = arith.constant 7 : i32", "CHECK-NOT: nothing like this", "llvm.mlir.global @g",
    "dense_resource<b>", "ModuleID and target triple", "#dlti.dl_spec<", "qemu: a note", "café ½",
)  # fmt: skip
CONDITIONS = ("target=s390x{{.*}}", "host-byteorder-big-endian", "host-byteorder-little-endian", "!target=s390x{{.*}}")
NEIGHBOURS = (
    "70000 : i32", "dense<[117440512, 1880162560]> : tensor<2xi32>", "dense<[7, 70000]> : tensor<2xi32>",
    "dense<[-1.0e9, 7.0, 2.0]> : tensor<3xf32>", "dense<0> : tensor<2xi32>", "1.5 : f64",
)  # fmt: skip
# With how often each is taken. The first four are judged before noise is ruled out, which takes new processes.
MODES = {
    "plain": (Options(), 760),
    "a target": (Options(targets=("sparc",)), 70),
    "one host": (Options(hosts=("s390x",)), 60),
    "markers lifted": (Options(ignore_markers=True), 50),
    "a whole check": (Options(), 45),
    "sharpen": (Options(sharpen=True, sharpen_budget=2), 8),
    "execute": (Options(execute=True), 7),
}

_RUN = re.compile(r"(?m)^// RUN: (.*)$")
_TOOL = re.compile(r"\bmlir-(?:opt|translate)\b")
_CODE = re.compile(r"(?m)^(?!//).+$")


def _commands(text):
    return " ".join(_RUN.findall(text))


def _edit_runs(text, edit):
    return _RUN.sub(lambda line: f"// RUN: {edit(line[1])}", text)


def _insert_line(text, chance, line, before=r"(?m)^"):
    places = [match.start() for match in re.finditer(before, text)]
    at = chance.choice(places) if places else None
    return None if at is None else f"{text[:at]}{line}\n{text[at:]}"


def add_comment(text, chance):
    return _insert_line(text, chance, f"// {chance.choice(REMARKS)}", r"(?m)(?<!\\\n)^")


def add_comment_after_code(text, chance):
    line = chance.choice(list(_CODE.finditer(text)))
    return f"{text[: line.end()]} // {chance.choice(REMARKS)}{text[line.end() :]}"


def _add_flag(text, flag):
    return _edit_runs(text, lambda run: _TOOL.sub(lambda tool: f"{tool[0]} {flag}", run, count=1))


def give_one_host_a_flag(text, chance):
    flag = chance.choice(("--mlir-print-op-on-diagnostic=false", "--mlir-print-stacktrace-on-diagnostic=false"))
    return None if flag in text else _add_flag(text, f"%if {chance.choice(CONDITIONS)} %{{ {flag} %}}")


def give_one_host_a_pass(text, chance):
    if _commands(text).startswith("mlir-opt") and not re.search("pass-pipeline|%if", text):
        return _add_flag(text, f"%if {chance.choice(CONDITIONS)} %{{ --strip-debuginfo %}}")
    return None


def put_in_both_arms(text, chance):
    condition = chance.choice(CONDITIONS)
    is_plain = "%if" not in text and "DEFINE" not in text
    return _edit_runs(text, lambda run: f"%if {condition} %{{ {run} %}} %else %{{ {run} %}}") if is_plain else None


def give_to_the_big_host_alone(text, chance):
    if re.search("%if|DEFINE|bytecode|serialize|roundtrip|targets:|%t", text):
        return None
    return _edit_runs(text, lambda run: f"%if host-byteorder-big-endian %{{ {run} %}}")


def _neighbour(text, chance, name):
    value = chance.choice(NEIGHBOURS)
    if "llvm" not in _commands(text) and "krnl" not in text:
        return f"func.func private @{name}() attributes {{my.k = {value}}}"
    shaped = re.search(r"tensor<(\d)x(\w+)>", value)
    type_ = f"!llvm.array<{shaped[1]} x {shaped[2]}>" if shaped else value.partition(": ")[2]
    return f"llvm.mlir.global constant @{name}({value}) : {type_}"


def add_neighbour(text, chance):
    if re.search(r"spirv\.module|transform\.|descriptor:|no-implicit|expect:.*#", text):
        return None
    neighbour = _neighbour(text, chance, f"neighbour{chance.randrange(10**6)}")
    return _insert_line(
        text, chance, neighbour, r'(?m)^ {0,2}(?=func\.func|llvm\.func|llvm\.mlir\.global|"krnl|memref\.gl)'
    )


def add_part(text, chance):
    """A binary cannot be split, and a program is one module."""
    if not _commands(text) or re.search(r"split-input|bytecode|serialize|\| opt|run:|descriptor:|DEFINE|to-file", text):
        return None
    part = _neighbour(text, chance, "apart")
    text = _edit_runs(text, lambda run: _TOOL.sub(lambda tool: f"{tool[0]} --split-input-file", run))
    return chance.choice(
        (f"{text}// -----\n{part}\n", f"{part}\n// -----\n{text}", f"// An empty part.\n// -----\n{text}")
    )


def add_nested_region(text, chance):
    """With a call in it, since `func.call` is printed in full there."""
    if not re.search("canonicalize|roundtrip", _commands(text)) or "@log" in text or "llvm" in _commands(text):
        return None
    region = "  %c = func.call @flag() : () -> i1\n  scf.if %c { func.call @log() : () -> () }"
    text = _insert_line(text, chance, region, r"(?m)^(?=  return\b)")
    declarations = "func.func private @log()\nfunc.func private @flag() -> i1\n"
    at = text and text.rfind("\nfunc.func @", 0, text.index(region)) + 1
    return f"{text[:at]}{declarations}{text[at:]}" if at else None


def wrap_in_module(text, chance):
    if re.search(r"(?m)^(?:module|spirv\.module|[#!]|// -----)|{-#.*\n.*{-#|//.*{-#", text):
        return None
    code, resources = re.fullmatch(r"(?s)(.*?)(\n{-#.*|)", text).groups()
    return f"module {{\n{code}\n}}{resources}\n"


def _respell(*edits):
    def respell(text, chance):
        old, new = chance.choice(edits)
        return None if re.search("%if|DEFINE", text) else _edit_runs(text, lambda run: re.sub(old, new, run, count=1))

    return respell


def add_check(text, chance):
    if not _commands(text) or re.search(r"FileCheck|%if|>|-o |%t|serialize-spirv$", _commands(text)):
        return None
    end = chance.choice(("| FileCheck %s --check-prefix=ANY", "2>&1 | FileCheck %s --check-prefix=ANY", "> /dev/null"))
    return _edit_runs(text, lambda run: f"{run} {end}") + "// ANY: {{.}}\n"


def expect_diagnostics(text, chance):
    is_plain = _commands(text).startswith("mlir-opt") and "verify-diag" not in text
    return _add_flag(text, "--verify-diagnostics") if is_plain else None


def add_harmless_run_line(text, chance):
    line = chance.choice(("true", "echo done", "mlir-opt --version", "rm -f %t.none", "some-tool %s"))
    return _insert_line(text, chance, f"// RUN: {line}", r"(?m)\Z") if _commands(text) else None


EDITS = {
    "a comment": add_comment,
    "a comment after code": add_comment_after_code,
    "%if with a flag": give_one_host_a_flag,
    "%if with a pass": give_one_host_a_pass,
    "%if with two equal arms": put_in_both_arms,
    "%if for the big-endian host": give_to_the_big_host_alone,
    "a split marker": add_part,
    "a nested region": add_nested_region,
    "an explicit module": wrap_in_module,
    "a neighbour": add_neighbour,
    "another way in": _respell(
        (r"^(\S+)([^|]*) %s", r"\1\2 < %s"), (r"^(\S+)([^|]*) %s(?= |$)", r"cat %s | \1\2"), (r"^mlir", "env A=1 mlir"),
        (r"^(\S+)([^|]*) %s", r"cp %s %t.in && \1\2 %t.in"), (r"^(\S+) %s", r'\1 "%s"'),
    ),
    "another way on": _respell(
        (r"(?<!cat %s) \| (mlir-\S+)", r" -o %t.mid\n// RUN: \1 %t.mid"),
        (r" \| (mlir-\S+)", r" > %t.mid && \1 %t.mid"),
        (r" \| (mlir-\S+)", r" | tee %t.copy | \1"), (r"(?<!cat %s) \| (mlir-\S+)", r" -o - | \1"),
        (r"^([^|>]*)$", r"\1 -o %t.out"),
    ),
    "another spelling": _respell((" --", " -"), (" --", "   --"), (r"^(\S+) %s (\S+)$", r"\1 \2 %s"), ("^", "true; ")),
    "a check": add_check,
    "--verify-diagnostics": expect_diagnostics,
    "another RUN line": add_harmless_run_line,
}  # fmt: skip


def disguise(text, chance):
    """The text after one to four edits, and their names."""
    text, names = re.sub(r"\\\n// RUN: +", "", text), []
    for name in chance.sample(list(EDITS), len(EDITS)):
        edited = EDITS[name](text, chance)
        if edited and edited != text:
            text, names = edited, [*names, name]
        if len(names) == 4 or (names and chance.random() < 0.3):
            break
    return (text.replace("\n", "\r\n"), [*names, "CRLF"]) if chance.random() < 0.05 else (text, names)


@dataclass
class Tally:
    edits: Counter = field(default_factory=Counter)
    modes: Counter = field(default_factory=Counter)
    survivors: list = field(default_factory=list)  # would exit 0 beside a test that passes
    spoilt: list = field(default_factory=list)  # exit 2 or 3, so the edit may have lost the fault


@dataclass(frozen=True)
class Fixture:
    text: str
    hosts: set  # of its failing cells
    weight: float


def _judge(options, paths, is_whole_check=False):
    """The cells of each file."""
    options, cells = replace(options, paths=tuple(paths)), []
    if is_whole_check:
        with open_endiff(options) as endiff:
            cells = endiff.check().cells
    else:
        selection = Selection.of(options)
        planned = selection.whole()
        with open_engine(selection.config, inputs=folders_read({cell.case for cell in planned})) as engine:
            cells = [cell for runs in engine.case_runs(planned) for cell in runs.cells().values()]
    by_file = defaultdict(list)
    for cell in cells:
        by_file[Path(cell.path).resolve()].append(cell)
    return by_file


def failing_fixtures(folder, names=None):
    """Copies, so that no known-bugs entry covers them."""
    shutil.copytree(FIXTURES, folder, ignore=shutil.ignore_patterns("known-bugs.yaml"))
    for name, text in OWN_FAULTS.items():
        (folder / name).write_text(text)
    paths = [folder / name for name in (*names, *OWN_FAULTS)] if names else sorted(folder.rglob("*.mlir"))
    fixtures = {}
    for path, cells in _judge(Options(), paths, is_whole_check=not names).items():
        if failing := [cell for cell in cells if cell.verdict.is_fault]:
            is_slow = any(cell.target or cell.failure.status for cell in failing)  # it needs new processes
            weight = 0.1 if is_slow else 4 if path.name in OWN_FAULTS else 1
            fixtures[path] = Fixture(path.read_text(), {host for cell in failing for host in cell.hosts}, weight)
    return dict(sorted(fixtures.items()))


def _fits(mode, text, fixture):
    """A mode that selects must select the failing cell."""
    if mode == "one host":
        return "s390x" in fixture.hosts and "%if" not in text
    return mode != "a target" or "targets:" not in text


def search(fixtures, trials, seed, modes=tuple(MODES)):
    chance, tally, made = random.Random(seed), Tally(), defaultdict(dict)
    for number in range(trials):
        [path] = chance.choices(list(fixtures), [each.weight for each in fixtures.values()])
        text, names = disguise(fixtures[path].text, chance)
        [mode] = chance.choices(list(MODES), [weight for _, weight in MODES.values()])
        mode = mode if mode in modes and _fits(mode, text, fixtures[path]) else "plain"
        mode = "a whole check" if path.parent.name == "programs" else mode
        copy = path.with_name(f"{path.stem}-{seed}-{number}.mlir")
        copy.write_bytes(text.encode())
        made[mode][copy.resolve()] = names
    for mode, files in made.items():
        cells = _judge(MODES[mode][0], files, is_whole_check=list(MODES).index(mode) >= 4)
        for file, names in files.items():
            tally.edits.update(names)
            tally.modes[mode] += 1
            if not any(cell.verdict.is_fault for cell in cells[file]):
                verdicts = {f"{cell.verdict} {cell.reason[:150]}" for cell in cells[file]}
                is_error = any(cell.verdict == "error" for cell in cells[file])
                (tally.spoilt if is_error else tally.survivors).append(f"{file} ({mode}): {names}: {verdicts}")
    return tally
