"""Mutation fuzzers for endiff's own parsers. `python tests/fuzzers.py SECONDS` runs each that long."""

import re
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from endiff.api import open_endiff
from endiff.cases.files import read_cases
from endiff.cases.reading import Reader
from endiff.config.project import Config
from endiff.decode.formats import decode
from endiff.decode.mlir_attributes import Reading
from endiff.judge.compare import compare
from endiff.judge.follow import follow
from endiff.judge.normalise import output_lines

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMATS = ("mlir", "llvm", "spirv", "run")
WORDS = rb"""
    { } [ ] ( ) < > " \ , : = - 0x e+ . x ? @ % # ! ^ // ; dense< sparse< array< dense_resource< complex< {-# #-} i0 i1
    f80 index tensor< vector< loc( zeroinitializer splat undef c" 99999999999999999999 4294967295 0 -1 1e999 nan
    | && || 2>&1 > ' %if %else %{ %} %( %% RUN: DEFINE: REDEFINE: XFAIL: REQUIRES: ENDIFF: {{ }} not * & -o
""".split()
WORDS += [b"\n", b"\0", b"\xff", b"// -----\n", b"\xff\xff\xff\xff", b"\0\0\0\0"]


def samples(format):
    if format in ("mlir", "run"):
        texts = [path.read_bytes() for path in sorted(FIXTURES.rglob("*.mlir"))]
        headers = [b"".join(re.findall(rb"(?m)^// [A-Z]+:.*\n", text)) for text in texts]
        return [text for text in texts if len(text) < 3000] if format == "mlir" else headers
    pipeline, files = {
        "llvm": (
            "--mlir-to-llvmir",
            ("dense_resource/types", "target/padded-types", "target/string-global", "target/layout-stated"),
        ),
        "spirv": ("--no-implicit-module --serialize-spirv", ("spirv/constants",)),
    }[format]
    with open_endiff() as endiff:
        run = endiff.run
        return [
            run(FIXTURES / f"{file}.mlir", f"mlir-translate {pipeline}", host).data
            for file in files
            for host in ("native", "s390x")
        ]


def mutated(data, random):
    for _ in range(random.randint(1, 4)):
        start = random.randrange(len(data) + 1)
        end = start + random.choice((0, 0, 1, 1, 4, 20))
        piece = random.choice(
            (b"", random.choice(WORDS), random.choice(WORDS), random.randbytes(end - start), data[start:end] * 2)
        )
        data = data[:start] + piece * random.choice((1,) * 30 + (3000,)) + data[end:]
    return data


def exercise(format, data, original, folder):
    """Must neither raise nor take long, whatever `data` is."""
    if format == "run":
        (folder / "a.mlir").write_bytes(data)
        return read_cases(folder / "a.mlir", Reader.of(Config(), None, folder))
    before, after = (decode(each, format, Reading(split=True)) for each in (original, data))
    for link in follow(before, after, unchanged=False):
        compare(link.before, link.after, "big")
        compare(link.after, link.before)
    return output_lines(after)


def fuzz(format, seed, rounds=None, seconds=None):
    """The count of inputs, and those that raised or, in a timed run, took over a second."""
    random, inputs, finds, count, began = Random(seed), samples(format), [], 0, time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        while count < rounds if rounds else time.monotonic() - began < seconds:
            original, count = random.choice(inputs), count + 1
            data, start = mutated(original, random), time.process_time()
            try:
                exercise(format, data, original, Path(folder))
                if seconds and time.process_time() - start > 1:
                    finds.append(("slow", data))
            except Exception as error:
                finds.append((repr(error)[:200], data))
    return count, finds


if __name__ == "__main__":
    seed, failed = time.time_ns(), False
    for format in FORMATS:
        count, finds = fuzz(format, seed, seconds=float(sys.argv[1]))
        print(f"{format}: seed {seed}, {count:,} inputs, {len(finds)} finds")
        for what, data in list(dict(finds).items())[:10]:
            with tempfile.NamedTemporaryFile(prefix=f"fuzz-{format}-", delete=False) as file:
                failed = file.write(data)
            print(f"  {what}: {file.name}")
    sys.exit(bool(failed))
