"""The gate in an llvm-project checkout: from an empty cache, and after an edit to one file."""

import json
import os
import subprocess
import sys

from endiff.platforms import HOSTS
from endiff.toolchains.built.cmake import cmake_builder
from endiff.toolchains.debian.trees import open_debian
from endiff.toolchains.patched.commands import TOP
from llvm_checkouts import CAST, COPY, ITS_TESTS, LOWERING, Checkout, scalar_test
from timing import timed


def patch_rows(top):
    checkout, cache = Checkout.make(top / "llvm-project", 19), top / "cache"
    checkout.write(f"{ITS_TESTS}/scalar.mlir", scalar_test())

    def run(*args):
        return timed(
            [sys.executable, "-m", "endiff", *args], checkout.folder, {**os.environ, "ENDIFF_CACHE": str(cache)}
        )

    def gate(narrowing, conclusion, *paths):
        checkout.git("checkout", "-q", LOWERING)
        checkout.lower_scalars(narrowing)
        cost, out = run("gate", "--base", "HEAD", *(paths or [ITS_TESTS]))
        if conclusion not in out:
            sys.exit(f"the gate must say '{conclusion}', and said:\n{out}")
        return cost

    first = gate(COPY, "The check failed.")
    before = _megabytes(cache)
    yield "a first gate on a patch, from an empty cache", f"{first}, {before:,} MB"
    edited = gate(CAST, "Nothing new is wrong.")
    figures = f"{edited}, {_megabytes(cache) - before:,} MB"
    alone = _compile_once(cache, checkout.folder)
    yield "the gate after an edit to one file", f"{figures}; compiling it {alone}", f"{edited.wall / alone.wall:.2f}x"
    yield "that gate again", gate(CAST, "Nothing new is wrong.")
    wide = ("mlir/test/Conversion", "--no-cache")
    both, one = gate(CAST, "Nothing new is wrong.", *wide), run("check", *wide, "--mlir", "19")[0]
    yield "a first gate on all of `Conversion`", f"{both}; one check {one}", f"{both.cpu / one.cpu:.2f}x by CPU"


def _megabytes(folder):
    return int(subprocess.run(["du", "-sm", folder], capture_output=True, text=True, check=True).stdout.split()[0])


def _compile_once(cache, tree):
    """For s390x, with the command that CMake wrote."""
    [record] = cache.glob("patched/19-s390x-*/*/build/endiff-commands.json")
    [words] = [
        each["words"] for each in json.loads(record.read_bytes())["objects"].values() if each["source"] == LOWERING
    ]
    with open_debian() as debian:
        env = cmake_builder(debian, HOSTS["s390x"], tree / "mlir", cache / "log").env
    argv = [word.replace(TOP, str(record.parents[1])) for word in words]
    return timed([*argv, "-o", cache / "once.o"], record.parent, {**os.environ, **env})[0]
