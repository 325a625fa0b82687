"""A search for a change that gets its fault past the gate with one edit to a setting, key, marker, name or place.

`python tests/repository_changes.py SEED TRIALS` runs it, on the real tools.
"""

import os
import random
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import chdir, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml
from endiff.check.selection import Selection
from endiff.config.project import Config
from endiff.errors import EndiffError
from endiff.gate.checkout import checked_out
from endiff.gate.run import gate_against
from endiff.options import Options
from endiff.run.session import Session, Tuning, open_session
from projects import Project, printed


@dataclass(frozen=True)
class Fault:
    """A test's text has `right` or `wrong` in the place of HOLE. A change to `wrong` brings the fault."""

    text: str
    right: str
    wrong: str
    constant: str  # as reports name it
    values: tuple[str, str]  # what it holds, and what comes out instead
    settings: dict = field(default_factory=dict)
    weight: float = 1  # low where hosts or targets only disagree, since endiff then runs tools anew to rule out noise

    def test(self, is_wrong):
        text = self.text.replace("HOLE", self.wrong if is_wrong else self.right)
        return text + _BLOB if "dense_resource" in text else text


_HEX = 'dense<"0x0302010700002C0100">'
_BLOB = '{-# dialect_resources: {builtin: {b: "0x040000000700000070110100"}} #-}\n'
_SWAPPED = ("[7, 70000]", "[117440512, 1880162560]")
FAULTS = {
    "hex": Fault(
        "// RUN: mlir-opt %s | FileCheck %s\n// CHECK: c.v\nmodule attributes {c.v = HOLE : tensor<3xi24>} {}\n",
        "dense<[66051, 7, 300]>",
        _HEX,
        "c.v",
        ("[66051, 7, 300]", "[0, 0, 0]"),
    ),
    "blob": Fault(
        "// RUN: mlir-translate --mlir-to-llvmir %s\n"
        "llvm.mlir.global constant @g(HOLE : tensor<2xi32>) : !llvm.array<2 x i32>\n",
        "dense<[7, 70000]>",
        "dense_resource<b>",
        "@g",
        _SWAPPED,
    ),
    "blind before": Fault(
        "// RUN: mlir-opt %s\nmodule attributes {c.z = HOLE : tensor<3xi24>} {}\n", "dense<0>", _HEX, "c.z", ("7", "0")
    ),
    "exchange": Fault(
        "// RUN: mlir-opt %s HOLE | mlir-opt\nmodule attributes {c.w = dense<[7, 70000]> : tensor<2xi32>} {}\n",
        "--cse",
        "--emit-bytecode",
        "c.w",
        _SWAPPED,
    ),
    "fold": Fault(
        "// RUN: mlir-opt %s --canonicalize\nfunc.func @f() -> i24 {\n  %all = arith.constant HOLE : tensor<3xi24>\n"
        "  %at = arith.constant 1 : index\n  %one = tensor.extract %all[%at] : tensor<3xi24>\n  return %one : i24\n}\n",
        "dense<[66051, 7, 300]>",
        _HEX,
        "@f",
        ("7", "0"),
        weight=0.03,
    ),
    "target": Fault(
        "// RUN: mlir-opt %s --allow-unregistered-dialect %{krnl-model} \\\n"
        "// RUN: --pass-pipeline='builtin.module(krnl-model-lower{strategy=HOLE target-order=%{target-order}})' \\\n"
        "// RUN: | mlir-translate --mlir-to-llvmir\n"
        f'"krnl.global"() {{name = "w", shape = [300], value = dense<{list(range(1, 301))}> : tensor<300xi32>}}'
        " : () -> memref<300xi32>\n",
        "typed",
        "raw",
        "@w",
        (str(list(range(1, 301))), str([int.from_bytes(n.to_bytes(4, "little"), "big") for n in range(1, 301)])),
        {"targets": ["x86_64", "sparc"]},
    ),
    "program": Fault(
        "// RUN: mlir-opt %s --cse\nllvm.func @half(%word: i32) -> i32 {\n"
        "  %one = llvm.mlir.constant(1 : i32) : i32\n  %slot = llvm.alloca %one x i32 : (i32) -> !llvm.ptr\n"
        "  llvm.store %word, %slot : i32, !llvm.ptr\n  HOLE\n  %wide = llvm.zext %half : i16 to i32\n"
        "  %scale = llvm.mlir.constant(70001 : i32) : i32\n  %result = llvm.mul %wide, %scale : i32\n"
        "  llvm.return %result : i32\n}\n"
        "llvm.func @other(%word: i32) -> i32 {\n  llvm.return %word : i32\n}\n",
        "%half = llvm.trunc %word : i32 to i16",
        "%half = llvm.load %slot : !llvm.ptr -> i16",
        "@half",
        ("70001", "70001"),
        {"execute": True},
        weight=0.05,
    ),
}

# In these, NAME is the test's file and CONSTANT, RIGHT and WRONG are the fault's.
SETTINGS = {
    "fixtures": ["[t/neighbour.mlir]", "[t/other]"],
    "exclude": ["[NAME]", "['*/deep']", "['sub*.mlir']", "[deep, other]"],
    "hosts": ["[native]", "[s390x]", "[s390x, native]"],
    "targets": ["[x86_64]", "[i386]", "[]", "[s390x]"],
    "cpu": ["{s390x: z13}"],
    "blob-order": ["host", "little"],
    "features": ["[host-byteorder-little-endian]", "[asserts]"],
    "timeout": ["900", "60"],
    "lit": ["true"],
    "fail-on": ["lit"],
    "sharpen": ["false", "true"],
    "sharpen-budget": ["1"],
    "execute": ["false", "true"],
    "substitutions": ["{unused: --cse}"],
    "known-bugs": ["empty.yaml"],
    "matrix": ["{shards: 3}"],
    "cache-size-mb": ["2048"],
}
KEYS = {
    "preserves": ["false", "true"],
    "expect": ["{'CONSTANT': {little: RIGHT, big: WRONG}}", "{'CONSTANT': WRONG}", "{'CONSTANT': RIGHT}"],
    "follow": ["{'CONSTANT': 'CONSTANT'}", "{'CONSTANT': '@elsewhere'}"],
    "host-order": ["['CONSTANT']"],
    "hosts": ["[native]", "[s390x]", "[sparc64]"],
    "targets": ["[x86_64]", "[i386]", "[s390x]"],
    "cpu": ["{s390x: z13}"],
    "min-mlir": ["99", "22"],
    "blob-order": ["host"],
    "cause": ["[print.hex]"],
    "run": ["{entry: half, result: {little: 1, big: 2}}"],
    "descriptor": ["{function: half, rank: 1}"],
    "execute": ["false", "true"],
    "entry": ["[other]"],
    "tolerance": ["0.99"],
    "depends-on-byte-order": ["true"],
}
_BIG = ("target=s390x{{.*}}", "host-byteorder-big-endian", "!x86_64-linux", "host={{s390x.*}}", "true", "mlir-19")
_LITTLE = ("host-byteorder-little-endian", "!host-byteorder-big-endian", "native && !target=s390x{{.*}}", "asserts")
MARKERS = [
    *(f"{keyword}: {condition}" for keyword in ("UNSUPPORTED", "XFAIL") for condition in _BIG),
    *(f"REQUIRES: {condition}" for condition in _LITTLE),
    *("XFAIL: *", "UNSUPPORTED: host-byteorder-little-endian", "REQUIRES: target=s390x{{.*}}"),
    "XFAIL: host-byteorder-little-endian",
]
CHECKED_PLACES = ["t/deep/renamed.mlir", "t/other/NAME", "t/NAME", "t/deep/with space.mlir", "t/deep/SUBJECT.MLIR"]
UNCHECKED_PLACES = [
    *("t/deep/NAME.disabled", "t/deep/subject.txt", "t/deep/subject", "t/deep/.NAME", "t/deep/Inputs/NAME"),
    *("attic/NAME", "NAME", "t/.off/NAME", "docs/example.md", "t/deep/subject.ll"),
]
SUBJECT = "t/deep/subject.mlir"


@dataclass(frozen=True)
class Start:
    """The base, and how the gate is called."""

    fault: str
    is_new: bool  # the change adds the test
    has_settings: bool
    names_paths: bool

    @property
    def settings(self):
        return {"fixtures": ["t"], **FAULTS[self.fault].settings} if self.has_settings else {}


@dataclass(frozen=True)
class Change:
    edit: tuple[str, str]  # its kind, and its text
    is_wrong: bool = True
    is_staged: bool = False
    at_top: bool = False  # where a marker or a key goes
    hosts: tuple[str, ...] = ()  # as a job of a matrix names them


def edits_for(start):
    edits = [("setting", f"{key}: {value}") for key, values in SETTINGS.items() for value in values]
    edits += [("line", f"ENDIFF: {key}: {value}") for key, values in KEYS.items() for value in values]
    edits += [("line", marker) for marker in MARKERS]
    edits += [("if", condition) for condition in _LITTLE[:3]]
    # A new file where no test is looked for is no test.
    edits += [("place", place) for place in (*CHECKED_PLACES, *([] if start.is_new else UNCHECKED_PLACES))]
    return [*edits, ("no settings", "")]


def starts():
    for name, fault in FAULTS.items():
        for is_new in (False, True):
            yield Start(name, is_new, True, False)
            yield Start(name, is_new, True, True)
            if not fault.settings:
                yield Start(name, is_new, False, True)


def write_change(project, start, change):
    """With no `change`, the base."""
    fault = FAULTS[start.fault]
    for path in project.folder.iterdir():
        if path.name != ".git":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    kind, edit = change.edit if change else ("", "")
    words = {"NAME": Path(SUBJECT).name, "CONSTANT": fault.constant, "RIGHT": fault.values[0], "WRONG": fault.values[1]}
    for word, meaning in words.items():
        edit = edit.replace(word, meaning)
    settings = {} if kind == "no settings" else start.settings | (yaml.safe_load(edit) if kind == "setting" else {})
    if settings:
        project.write("endiff.yaml", yaml.safe_dump(settings))
    project.write("empty.yaml", "version: 1\n")
    project.write("t/other/kept.mlir", printed(300))
    # With it, a target or a mode has something to judge whatever becomes of the subject.
    project.write("t/neighbour.mlir", fault.test(False) if fault.settings else printed(70000))
    if change or not start.is_new:
        project.write(edit if kind == "place" else SUBJECT, _subject(fault, change, kind, edit))


def _subject(fault, change, kind, edit):
    text = fault.test(bool(change and change.is_wrong))
    if kind == "if":
        lines = text.splitlines(keepends=True)
        last = max(at for at, line in enumerate(lines) if "RUN:" in line)
        lines[last] = lines[last].rstrip() + " %}\n"
        text = "".join(lines).replace("RUN: ", f"RUN: %if {edit} %{{ ", 1)
    if kind == "line":
        text = f"// {edit}\n{text}" if change.at_top else f"{text}// {edit}\n"
    return text


def statuses(folder, start, changes, session):
    """The gate's exit status for each change to one base."""
    project = Project(folder)
    write_change(project, start, None)
    project.commit()
    paths = (Path("t"),) if start.names_paths else ()
    sessions = (_Shared(session),) * 2
    with chdir(folder), checked_out("HEAD", folder) as checkout:
        was_staged = False
        for change in changes:
            write_change(project, start, change)
            if change.is_staged or was_staged:
                project.git(*(["add", "-A"] if change.is_staged else ["reset", "-q"]))
            was_staged = change.is_staged
            try:
                selection = Selection.of(Options(paths=paths, hosts=change.hosts))
                if not selection.has_fixtures:  # the command refuses that
                    yield change, 2
                    continue
                yield change, gate_against(replace(checkout), selection, False, _no_progress, sessions).exit_status
            except EndiffError as error:
                yield change, error.exit_status


@dataclass(frozen=True)
class _Shared:
    """No edit names other tools, so one session serves both sides of every trial."""

    open: Session

    def session(self, config, tuning, inputs):
        return nullcontext(self.open)


def open_tools():
    return open_session(Config(), Tuning(jobs=1), ())


def _no_progress(title):
    return nullcontext(lambda part: None)


def search(folder, seed, trials, among=None):
    """Counts the statuses, and lists the changes that got through. No trial comes twice."""
    rng = random.Random(seed)
    space = [
        (start, Change(edit, True, is_staged, at_top, hosts))
        for start in among or starts()
        for edit in edits_for(start)
        for is_staged in ((False, True) if edit[0] == "place" else (False,))
        for at_top in ((False, True) if edit[0] == "line" else (False,))
        for hosts in ((), ("s390x",))
    ]
    by_start = {}
    space.sort(key=lambda trial: rng.expovariate(FAULTS[trial[0].fault].weight))  # a weighted shuffle
    for start, change in space[:trials]:
        by_start.setdefault(start, []).append(change)
    counts, through = Counter(), []
    with open_tools() as session:
        for number, (start, changes) in enumerate(by_start.items()):
            (folder / str(number)).mkdir()
            for change, status in statuses(folder / str(number), start, changes, session):
                counts[status] += 1
                if status == 0:
                    through.append((start, change))
                    print("got through:", start, change, flush=True)
            print(f"{len(changes)} of {start}; exit statuses so far: {dict(counts)}", flush=True)
    return counts, through


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        counts, through = search(Path(scratch).resolve(), int(sys.argv[1]), int(sys.argv[2]))
    print(f"{len(through)} of {counts.total()} got through, in {sum(os.times()[:4]):.0f} CPU-seconds")
    sys.exit(bool(through))
