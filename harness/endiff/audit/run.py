"""An audit from end to end: open the files, search each artefact, and make the report."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from endiff.audit import gguf_files
from endiff.audit.cells import SearchedArtefact, report_of
from endiff.audit.files import map_file, size_of, starts_with
from endiff.audit.layout import Layout, read_layout
from endiff.audit.model import Model
from endiff.audit.survey import survey
from endiff.audit.weights import partial_models, read_weights, weight_files
from endiff.errors import DecodeError, UsageError
from endiff.judge.result import Cell, Report, Verdict
from endiff.platforms import target_named
from endiff.values.value import Order

ALL = 100  # percent


def audit(
    artefacts: Sequence[Path],
    weights: Sequence[Path],
    target: str | None = None,
    min_found: float | str = ALL,
    advance: Callable[[float], None] = lambda part: None,
) -> Report:
    """`advance` is told the part of the work that is done."""
    artefacts, weights = list(dict.fromkeys(artefacts)), list(dict.fromkeys(weights))
    percent = _percent(min_found)
    if not artefacts or not weights:
        raise UsageError("an audit needs at least one artefact and one file of weights")
    sizes = {path: size_of(path) for path in artefacts}
    files = weight_files(weights)
    sizes |= {file.path: size_of(file.path) for file in files}
    layouts = {path: _layout(path) for path in artefacts}
    order = _expected_order(layouts, target)
    total = sum(sizes[path] for path in artefacts) + sum(sizes[file.path] for file in files)

    def progress(path: Path, before: int) -> Callable[[float], None]:
        return lambda part: advance((before + part * sizes[path]) / total)

    tensors, searched, done = [], [], 0
    advance(0)
    for file in files:
        tensors += read_weights(file)
        done += sizes[file.path]
        advance(done / total)
    model = Model(tensors)
    for path in artefacts:
        seen = survey(map_file(path), layouts[path], model, order, progress(path, done))
        searched.append(SearchedArtefact(str(path), layouts[path], seen))
        done += sizes[path]
    command = _command(artefacts, weights, target, percent)
    blank = Cell("", "", (), target, Verdict.BLIND, command=command, pipeline="audit")
    return replace(report_of(model, searched, order, percent, blank), warnings=tuple(partial_models(files)))


def _percent(given: float | str) -> Fraction:
    try:
        number = float(str(given).removesuffix("%"))
    except ValueError:
        number = -1
    if not 0 <= number <= ALL:
        raise UsageError(f"--min-found takes a percentage from 0 to 100, such as 99.5, and not '{given}'")
    return Fraction(str(number))


def _layout(path: Path) -> Layout:
    try:
        return gguf_files.gguf_layout(path) if starts_with(path, gguf_files.MAGIC) else read_layout(map_file(path))
    except DecodeError as error:
        raise UsageError(f"{path}: {error}") from None


def _expected_order(layouts: Mapping[Path, Layout], target: str | None) -> Order:
    """A file with no header, such as a side file of weights, takes the order of the files beside it."""
    sources = {order: str(path) for path, layout in layouts.items() for order in layout.orders}
    if target:
        sources[target_named(target).order] = f"the target {target}"
    if not sources:
        raise UsageError(
            f"{next(iter(layouts))} is not an ELF or GGUF file, so its byte order is not known",
            "Name the machine that will read it, as in --target sparc.",
        )
    if len(sources) > 1:
        raise UsageError(
            f"{sources['little']} is little-endian, but {sources['big']} is big-endian",
            "Audit the files of one target at a time.",
        )
    return next(iter(sources))


def _command(artefacts: Sequence[Path], weights: Sequence[Path], target: str | None, percent: Fraction) -> str:
    def word(path: Path) -> str:
        return f"./{path}" if str(path).startswith("-") else str(path)

    words = ["endiff", "audit", *map(word, artefacts), "--weights", *map(word, weights)]
    if target:
        words += ["--target", target]
    if percent != ALL:
        words += ["--min-found", str(float(percent)).removesuffix(".0")]
    return shlex.join(words)
