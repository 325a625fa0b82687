"""An audit from end to end: open the files, search each artefact, and make the report."""

import mmap
import shlex
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path

from endiff.audit.cells import Model, SearchedArtefact, cells
from endiff.audit.layout import FileBytes, Layout, read_layout
from endiff.audit.rules import sightings
from endiff.audit.search import search
from endiff.audit.weights import read_weights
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
    sizes = {path: _size(path) for path in (*artefacts, *weights)}
    layouts = {path: _layout(path) for path in artefacts}
    order = _expected_order(layouts, target)

    def progress(path: Path, before: int) -> Callable[[float], None]:
        total = sum(sizes[each] for each in (*weights, *artefacts))
        return lambda part: advance((before + part * sizes[path]) / total)

    tensors, searched, done = [], [], 0
    advance(0)
    for path in weights:
        tensors += read_weights(path)
        progress(path, done)(1)
        done += sizes[path]
    model = Model.of(tensors)
    for path in artefacts:
        searched.append(_search(path, layouts[path], model, order, progress(path, done)))
        done += sizes[path]
    command = _command(artefacts, weights, target, percent)
    blank = Cell("", "", (), target, Verdict.BLIND, command=command, pipeline="audit")
    return Report(tuple(cells(model, searched, percent, blank)))


def _percent(given: float | str) -> Fraction:
    try:
        number = float(str(given).removesuffix("%"))
    except ValueError:
        number = -1
    if not 0 <= number <= ALL:
        raise UsageError(f"--min-found takes a percentage from 0 to 100, such as 99.5, and not '{given}'")
    return Fraction(str(number))


def _size(path: Path) -> int:
    if not path.exists():
        raise UsageError(f"{path} does not exist")
    if not path.is_file():
        raise UsageError(f"{path} is a folder" if path.is_dir() else f"{path} is not a plain file")
    if not (size := path.stat().st_size):
        raise UsageError(f"{path} is empty")
    return size


def _mapped(path: Path) -> FileBytes:
    try:
        with path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def _layout(path: Path) -> Layout:
    try:
        return read_layout(_mapped(path))
    except DecodeError as error:
        raise UsageError(f"{path}: {error}") from None


def _expected_order(layouts: Mapping[Path, Layout], target: str | None) -> Order:
    """A file with no header, such as a side file of weights, takes the order of the ELF files beside it."""
    sources = {order: str(path) for path, layout in layouts.items() for order in layout.orders}
    if target:
        sources[target_named(target).order] = f"the target {target}"
    if not sources:
        raise UsageError(
            f"{next(iter(layouts))} is not an ELF file, so its byte order is not known",
            "Name the machine that will read it, as in --target sparc.",
        )
    if len(sources) > 1:
        raise UsageError(
            f"{sources['little']} is little-endian, but {sources['big']} is big-endian",
            "Audit the files of one target at a time.",
        )
    return next(iter(sources))


def _search(
    path: Path, layout: Layout, model: Model, order: Order, advance: Callable[[float], None]
) -> SearchedArtefact:
    contents = _mapped(path)
    matches = search(contents, layout, model.forms(order), advance)
    return SearchedArtefact(str(path), layout, sightings(matches, order, layout, contents, model.short))


def _command(artefacts: Sequence[Path], weights: Sequence[Path], target: str | None, percent: Fraction) -> str:
    def word(path: Path) -> str:
        return f"./{path}" if str(path).startswith("-") else str(path)

    words = ["endiff", "audit", *map(word, artefacts), "--weights", *map(word, weights)]
    if target:
        words += ["--target", target]
    if percent != ALL:
        words += ["--min-found", str(float(percent)).removesuffix(".0")]
    return shlex.join(words)
