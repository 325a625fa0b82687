"""Fixtures as files: the bundled ones, and how any is read."""

import codecs
import os
from dataclasses import replace
from functools import cache
from pathlib import Path

from endiff import limits
from endiff.cases.aliases import require_modest_aliases
from endiff.cases.model import Case
from endiff.cases.reading import Reader, cases_in, left_out
from endiff.cases.search import SUFFIXES
from endiff.decode.formats import BITCODE_MAGIC
from endiff.errors import UsageError
from endiff.places import find_bundled
from endiff.values.document import BYTECODE_MAGIC, Format


@cache
def corpus() -> Path:
    return find_bundled("fixtures").resolve()


def quick_corpus() -> list[Path]:
    lines = (corpus() / "quick.txt").read_text().splitlines()
    return [corpus() / line for line in lines if line and not line.startswith("#")]


def read_source(path: Path) -> bytes:
    """The file as tools get it: MLIR rejects a byte-order mark, and a carriage return upsets its verifier."""
    try:
        if path.stat().st_size > limits.FILE_BYTES:
            raise UsageError(f"{path} is larger than the limit of {limits.FILE_BYTES >> 30} GiB")
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UsageError(f"{path} is UTF-16 text", "Save it as UTF-8.")
    if source_format(path, data) in ("bytecode", "text"):
        return data
    data = data.removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def input_of(case: Case) -> bytes:
    """What `%s` holds when the case runs."""
    text = case.origin.text()
    return read_source(case.text_path) if text is None else text


def source_format(path: Path, data: bytes) -> Format:
    if data.startswith((BYTECODE_MAGIC, BITCODE_MAGIC)):
        return "bytecode"
    return SUFFIXES.get(path.suffix.lower(), "text" if data.find(b"\0", 0, 4096) >= 0 else "mlir")


def file_case(given: Path, reader: Reader) -> Case:
    """A case that only names the file."""
    path = Path(os.path.abspath(given))  # noqa: PTH100
    if path.is_relative_to(corpus()):
        name = key = str(path.relative_to(corpus()))
    else:
        name, key = (
            str(given),
            str(path.relative_to(reader.root) if path.is_relative_to(reader.root) else given),
        )
    return Case(name, path, key, "file")


def read_cases(given: Path, reader: Reader) -> list[Case]:
    """A file that is bad input is one case that says so: it never stops the others."""
    blank = file_case(given, reader)
    try:
        if only := left_out(blank, reader):
            return [only]
        source = read_source(given)
        format = source_format(given, source)
        if format == "mlir":
            require_modest_aliases(blank.name, source)
        return cases_in(blank, source, format, reader)
    except UsageError as error:
        return [replace(blank, invalid=str(error))]
