"""Search one artefact for a whole model. Each stage looks only at what the stages before it left unexplained."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from endiff.audit.forms import StoredForm, misswapped_forms, reversed_form, right_form, usual_forms
from endiff.audit.layout import FileBytes, Layout
from endiff.audit.model import Model
from endiff.audit.reading import Placement
from endiff.audit.rows import search_rows
from endiff.audit.rules import is_packed, settle
from endiff.audit.search import Match, search
from endiff.audit.short_rules import Extent, ShortRules
from endiff.audit.short_search import search_short
from endiff.audit.sightings import Sightings
from endiff.audit.tensors import Tensor
from endiff.audit.unexplained import Unexplained
from endiff.values.value import Order

_COARSEST_GRID = 16  # bytes


def survey(
    contents: FileBytes,
    layout: Layout,
    model: Model,
    expected: Order,
    advance: Callable[[float], None] = lambda part: None,
) -> Sightings:
    whole = Unexplained.whole(len(contents))
    data = whole.without(table[:2] for table in layout.tables)
    matches = search(contents, layout, whole, _forms(model.long, usual_forms, expected), advance)

    unexplained = data.without(match.span for match in matches if match.tensor.is_distinctive)
    widest = unexplained.widest
    fitting = [tensor for tensor in model.long if tensor.size - tensor.size % 8 <= widest]
    matches += search(contents, layout, unexplained, _forms(fitting, misswapped_forms, expected))

    settled = settle(matches, layout, contents, [right_form(tensor, expected) for tensor in model.short])
    seen = Sightings(unclear={match.tensor: match for match in reversed(matches)})
    for match in settled:
        seen.add(match)
    extents = [Extent(match.tensor, match.start, match.start + match.tensor.size) for match in settled]
    unexplained = data.without((each.start, each.stop) for each in extents)

    room = unexplained.total
    matrices = [tensor for tensor in model.long if _may_have_rows(tensor, seen, room)]
    rows = [np.empty((0, 2), np.int64)]
    for match, row_spans in search_rows(contents, layout, unexplained, matrices, expected):
        seen.add(match)
        rows.append(row_spans)
        extents.append(Extent(match.tensor, int(row_spans.min()), int(row_spans.max())))
    unexplained = unexplained.without(np.concatenate(rows))

    placement = _placement(contents, layout, model, settled)
    unsettled = [match for match in matches if unexplained.hold(np.array([match.start]), match.form.size)[0]]
    short = [tensor for tensor in model.short if tensor.size > 1]
    forms = _forms(short, usual_forms, expected) + _forms(short, misswapped_forms, expected)
    found = search_short(contents, layout, unexplained, [form for form in forms if form.size > 1])
    ShortRules(model, placement, unexplained, extents).judge(unsettled + found, seen)
    _judge_by_name(contents, layout, model, expected, seen)
    seen.unexplained = unexplained.without(section[:2] for section in layout.sections if section.is_code_or_notes).total
    return seen


def _forms(
    tensors: Iterable[Tensor], forms_of: Callable[[Tensor, Order], Iterable[StoredForm]], expected: Order
) -> list[StoredForm]:
    return [form for tensor in tensors for form in forms_of(tensor, expected)]


def _may_have_rows(tensor: Tensor, seen: Sightings, room: int) -> bool:
    """One that is right may have a second copy, if there is room for it."""
    if not tensor.shows_swap or not tensor.is_distinctive or tensor in seen.wrong:
        return False
    return tensor not in seen.right or tensor.size <= room


def _placement(contents: FileBytes, layout: Layout, model: Model, settled: Sequence[Match]) -> Placement:
    grid = math.gcd(_COARSEST_GRID, *(layout.address(match.start) for match in settled))
    singles = [tensor for tensor in (*model.short, *model.zeros) if tensor.size == 1]
    single_bytes = b"".join(tensor.value.data for tensor in singles if tensor.value)
    return Placement(contents, layout, is_packed(settled, layout), grid, bool(model.zeros), single_bytes)


def _judge_by_name(contents: FileBytes, layout: Layout, model: Model, expected: Order, seen: Sightings) -> None:
    """A symbol with a short tensor's own name and size is that tensor, however plain its bytes are."""
    symbols = {(symbol.name, symbol.stop - symbol.start): symbol.start for symbol in layout.symbols}
    for tensor in model.tensors:
        start = symbols.get((tensor.name.removeprefix("@"), tensor.size))
        if start is not None and tensor.shows_swap and tensor.is_short:
            first = model.first_equal[tensor]
            forms = (right_form(first, expected), reversed_form(first, expected), *misswapped_forms(first, expected))
            there = [form for form in forms if contents[start : start + form.size] == form.read(0, form.size)]
            if there and start not in (match.start for match in seen.wrong.get(first, ())):
                seen.add(Match(there[0], start))
