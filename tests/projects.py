"""A user's folder, the commands run in it, and tools that misbehave in it."""

import json
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from endiff.config.tools import ToolSettings
from endiff.platforms import native
from endiff.toolchains.toolbox import open_toolbox
from processes import run_endiff

TOP = Path(__file__).parents[1]
FIXTURES = TOP / "fixtures"
NATIVE = native().name

TRANSLATE = "// RUN: mlir-translate --mlir-to-llvmir %s\n"
GOOD = TRANSLATE + "llvm.mlir.global constant @g(dense<[7, 70000]> : tensor<2xi32>) : !llvm.array<2 x i32>\n"
SWAPPED = (
    TRANSLATE
    + "llvm.mlir.global constant @g(dense_resource<b> : tensor<2xi32>) : !llvm.array<2 x i32>\n"
    + '{-# dialect_resources: {builtin: {b: "0x040000000700000070110100"}} #-}\n'
)
BLIND = "// RUN: mlir-opt %s\nmodule attributes {c.v = dense<0> : tensor<2xi32>} {}\n"


def printed(number):
    return f"// RUN: mlir-opt %s\nmodule attributes {{c.v = dense<[7, {number}]> : tensor<2xi32>}} {{}}\n"


def essence(report):
    """What may not depend on how a run was made."""
    return {
        cell["id"]: (cell["verdict"], cell["compared"], cell["unjudged"], cell["findings"], cell["failure"])
        for cell in report["cells"]
    }


@dataclass
class Run:
    status: int
    out: str
    err: str
    report: dict | None

    @property
    def cells(self):
        return self.report["cells"]

    def on(self, host):
        [cell] = [cell for cell in self.cells if cell["hosts"] == [host]]
        return cell

    @property
    def verdicts(self):
        return [cell["verdict"] for cell in self.cells]


@dataclass
class Project:
    folder: Path

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def run(self, *args, **options):
        """A command that takes --json."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "report.json")
            result = run_endiff(*args[:1], "--json", file, *args[1:], cwd=self.folder, **options)
            report = json.loads(file.read_text()) if file.exists() else None
        return Run(result.returncode, result.stdout, result.stderr, report)

    def check(self, *args, **options):
        return self.run("check", *args, **options)

    def git(self, *args):
        identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.org"]
        return subprocess.run(["git", *identity, *args], cwd=self.folder, check=True, capture_output=True).stdout

    def commit(self):
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-qm", "state")

    def wrap(self, body, host="s390x", tool="mlir-opt"):
        """Declare a script as the host's tool. In `body`, `real` is the stock tool."""
        with open_toolbox(ToolSettings(), scratch=self.folder, inputs=()) as toolbox:
            real = shlex.join(toolbox.toolchain(host).tools[tool].argv)
        probes = 'case $1 in --version | /proc/self/exe) real "$@"; exit;; esac'  # endiff asks what the tool is
        script = f'#!/bin/sh\nreal() {{ {real} "$@"; }}\n{probes}\n{body}\n'
        self.write(f"tools/{tool}", script).chmod(0o755)
        self.write("endiff.yaml", f"tools:\n  {host}:\n    {tool}: tools/{tool}\n")
