"""From what each artefact holds to the report: its cell, and the account of the model's bytes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from math import floor

from endiff.audit.findings import finding_for
from endiff.audit.layout import Layout
from endiff.audit.model import Model
from endiff.audit.sightings import Doubt, Sightings
from endiff.audit.tensors import SHORTEST, Role, Tensor
from endiff.judge.items import Item, Outcome
from endiff.judge.result import Cell, Report
from endiff.judge.verdicts import decide
from endiff.report.words import format_count
from endiff.values.value import Order

_NAMED = 3  # tensors in a cell's reason or a note; the cell's `unjudged` has them all
_COMPRESSION = 8  # how many times smaller than the model a quantized copy of it can be
_STATES = {"right": "right", "wrong": "wrong", "not_found": "not found", "cannot_show": "unable to show a swap"}


@dataclass(frozen=True)
class SearchedArtefact:
    name: str  # the artefact's path as given
    layout: Layout
    seen: Sightings


def report_of(
    model: Model, searched: Sequence[SearchedArtefact], expected: Order, min_found: Fraction, blank: Cell
) -> Report:
    """`blank` has what all cells share. What no artefact holds is noted once, in the first cell."""
    account = _Account(model, searched)
    shortfall = account.shortfall(min_found)
    cells, unmet = [], []
    for each in searched:
        doubt, own_shortfall = _doubt(each), _own_shortfall(model, each, searched, min_found)
        cells.append(_cell(model, each, expected, blank, doubt or _with_doubts(shortfall or own_shortfall, each)))
        if (doubt or own_shortfall) and not shortfall and len(searched) > 1 and not cells[-1].findings:
            unmet.append(f"{each.name} is blind. If it is not meant to hold weights, leave it out of the audit.")
    cells[0] = replace(cells[0], unjudged=tuple(account.list_unjudged()))
    sizes = account.sizes()
    return Report(tuple(cells), notes=tuple(account.notes(sizes)), unmet=tuple(unmet), extra={"weight_bytes": sizes})


def _cell(model: Model, searched: SearchedArtefact, expected: Order, blank: Cell, why_blind: str) -> Cell:
    seen, name = searched.seen, searched.name
    findings, compared = [], 0
    for tensor, first in model.first_equal.items():
        if first in seen.wrong:
            findings.append(finding_for(tensor, seen.wrong[first], searched.layout, expected))
        if tensor.value and (first in seen.wrong or (first in seen.right and first.shows_swap)):
            compared += tensor.value.count
    items = [Item(Outcome.WRONG, finding=finding) for finding in findings]
    items.append(Item(Outcome.RIGHT, compared=compared, shows_swap=True))
    if why_blind or not compared:
        items.append(Item(Outcome.UNSEEN, reason=why_blind or "it holds none of the tensors that can show a swap"))
    cell = decide(replace(blank, id=f"{name}::{blank.pipeline}", case=name, path=name), items, findings)
    return replace(cell, unjudged=(), failure=cell.failure and replace(cell.failure, step=None))


def _doubt(searched: SearchedArtefact) -> str:
    """Why this artefact cannot pass, however little is asked for."""
    places = _places((doubt for doubt in searched.seen.doubts.values() if doubt.bars_pass), searched.layout)
    return places and f"it may hold a tensor in the wrong order, and has no sure copy in the right one: {places}"


def _with_doubts(shortfall: str, searched: SearchedArtefact) -> str:
    places = _places(searched.seen.doubts.values(), searched.layout)
    return f"{shortfall}; perhaps in the wrong order: {places}" if shortfall and places else shortfall


def _places(doubts: Iterable[Doubt], layout: Layout) -> str:
    return _some(f"{doubt.match.tensor.name} at {layout.describe(doubt.match.start)}" for doubt in doubts)


def _own_shortfall(
    model: Model, searched: SearchedArtefact, everything: Sequence[SearchedArtefact], min_found: Fraction
) -> str:
    """What other artefacts hold does not speak for one that may be a second copy of the model."""
    seen = searched.seen
    required = [tensor for tensor in model.long if tensor.is_required]
    lacking = sum(tensor.size for tensor in required if not seen.holds(tensor))
    if not lacking or seen.unexplained < min(tensor.size for tensor in required):
        return ""
    has_room = seen.unexplained * _COMPRESSION >= lacking
    others = [each.seen for each in everything if each is not searched]
    here = list(filter(seen.holds, model.long))
    shared = [tensor for tensor in here if any(other.holds(tensor) for other in others)]
    if any(tensor.nonzero_bytes >= SHORTEST for tensor in shared):
        return _Account(model, [searched]).shortfall(min_found) if has_room else ""
    # A program has data of its own, and may keep its weights in another file.
    if len(shared) == len(here) and (has_room or not searched.layout.sections):
        return f"it holds none of the tensors, and has {seen.unexplained:,} bytes that may be weights in another form"
    return ""


class _Account:
    """Where each array of the model stands, over some artefacts."""

    def __init__(self, model: Model, searched: Sequence[SearchedArtefact]) -> None:
        self._model, self._searched = model, searched
        self._right = {tensor for each in searched for tensor in each.seen.right}
        self._wrong = {tensor for each in searched for tensor in each.seen.wrong}
        self._doubted = {tensor for each in searched for tensor in each.seen.doubts}
        self._states = {tensor: self._state(tensor) for tensor in model.tensors}
        self._not_found = [tensor for tensor, state in self._states.items() if state == "not_found"]

    def _state(self, tensor: Tensor) -> str:
        firsts = {self._model.first_equal[each] for each in (tensor, tensor.dense) if each}
        if firsts & self._wrong:
            return "wrong"
        if tensor.value and not tensor.shows_swap:
            return "cannot_show"
        return "right" if firsts & self._right and not firsts & self._doubted else "not_found"

    def _counts(self, tensor: Tensor) -> bool:
        return tensor.is_required or self._model.first_equal[tensor] in self._doubted

    def sizes(self) -> dict[str, int]:
        sizes: Counter[str] = Counter()
        for tensor, state in self._states.items():
            sizes[state] += tensor.size
        return {state: sizes[state] for state in _STATES}

    def shortfall(self, min_found: Fraction) -> str:
        """Why the audit cannot pass; "" if enough was found."""
        total = sum(tensor.size for tensor in self._model.tensors if self._counts(tensor))
        if not total:
            return "no tensor is long enough to be found and able to show a swap"
        missing = list(filter(self._counts, self._not_found))
        share = 100 * Fraction(total - sum(tensor.size for tensor in missing), total)
        if not share or share < min_found:
            return (
                f"found {floor(share * 100) / 100:g}% of the bytes that can show a swap, and --min-found is "
                f"{float(min_found):g}; not found: {_some(tensor.name for tensor in missing)}"
            )
        return ""

    def notes(self, sizes: dict[str, int]) -> Iterator[str]:
        parts = ", ".join(f"{sizes[state]:,} {words}" for state, words in _STATES.items())
        yield f"Of the model's {format_count(sum(sizes.values()), 'byte')}: {parts}."
        if excused := [tensor for tensor in self._not_found if not self._counts(tensor)]:
            names = _some(tensor.name for tensor in excused)
            yield f"Not found, and not counted, as compilers fold short arrays and settings away: {names}."
        unread: dict[str, list[str]] = {}
        for tensor in self._not_found:
            if tensor.value is None:
                unread.setdefault(tensor.problem, []).append(tensor.name)
        yield from (f"Not read, as {problem}: {_some(names)}." for problem, names in unread.items())

    def list_unjudged(self) -> Iterator[str]:
        for tensor in self._not_found:
            yield f"{tensor.name} : {tensor.type}: {self._why_not_found(tensor)}"

    def _why_not_found(self, tensor: Tensor) -> str:
        if tensor.value is None:
            return f"not read, as {tensor.problem}"
        first = self._model.first_equal[tensor]
        for each in self._searched:
            if doubt := each.seen.doubts.get(first):
                place = each.layout.describe(doubt.match.start)
                return f"the bytes at {place} of {each.name} may be a copy of it in the wrong order"
            if match := each.seen.unclear.get(first):
                place = each.layout.describe(match.start)
                return f"not found; its bytes at {place} of {each.name} may as well be other data, or start elsewhere"
        if tensor.is_required:
            return "not found, in either byte order"
        return f"not found, and not counted, as it is {'short' if tensor.role is Role.WEIGHT else 'a setting'}"


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    more = f" and {len(listed) - _NAMED:,} more" if len(listed) > _NAMED else ""
    return ", ".join(listed[:_NAMED]) + more
