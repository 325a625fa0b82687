"""Find what each failure depends on, by making its specimen plainer for as long as it still fails."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from endiff.diagnose.tester import is_failing
from endiff.hunt.generate import fit_to_route
from endiff.hunt.routes import ROUTES
from endiff.hunt.specimens import Specimen
from endiff.hunt.trials import Trials
from endiff.judge.result import Cell
from endiff.platforms import HOSTS

_SMALL = 9  # elements


def cause_of(specimen: Specimen, cells: Iterable[Cell] = ()) -> str:
    """A name such as `print/hex/whole-words`, for a specimen that can be made no plainer."""
    parts = [specimen.route, specimen.encoding, _storage(specimen)]
    if specimen.count > _SMALL and specimen.encoding != "hex-splat":
        parts.append("large")
    if _needs_no_swap(cells):
        parts.append("any-host")
    return "/".join(parts)


def _storage(specimen: Specimen) -> str:
    kind = specimen.element
    if kind.parts > 1:
        return f"complex-{_storage(replace(specimen, type=kind.part.name))}"
    if kind.name == "tf32":
        return "tf32"
    if kind.part_size > 8:
        return "whole-words" if kind.part_size % 8 == 0 else "part-words"
    if kind.part_size == 1:
        return "one-byte"
    if kind.part_size not in (2, 4, 8):
        return "odd-bytes"
    return "common" if kind.bits == 8 * kind.part_size else "padded"


def _on_route(route: str, specimen: Specimen) -> Specimen:
    order = list(ROUTES)
    is_simpler = specimen.route not in order or order.index(route) < order.index(specimen.route)
    return replace(specimen, route=route) if is_simpler else specimen


Plainer = Callable[[Specimen], Specimen]

_PLAINERS: tuple[Plainer, ...] = (
    *(partial(_on_route, route) for route in ("print", "print-hex", "translate")),
    lambda specimen: replace(specimen, encoding="decimal"),
    lambda specimen: replace(specimen, encoding="hex") if "hex" in specimen.encoding else specimen,
    lambda specimen: replace(specimen, type="i32"),
    lambda specimen: replace(specimen, type=specimen.element.part.name),
    lambda specimen: replace(specimen, shape=(3,)) if specimen.count > _SMALL else specimen,
)


def plainest(failures: Mapping[Specimen, Sequence[Cell]], trials: Trials, mlir: int) -> dict[Specimen, Specimen]:
    """For each failing specimen, the plainest one found that fails too. Alike specimens share the experiments."""
    manners = {specimen: _manner(cells) for specimen, cells in failures.items()}
    current = {specimen: specimen for specimen in failures}

    def group_key(original: Specimen) -> tuple[object, ...]:
        return cause_of(current[original]), current[original].type, manners[original]

    def simplify_once(plainer: Plainer, specimen: Specimen) -> Specimen | None:
        other = plainer(specimen)
        route = trials.routes[other.route]
        return (
            fit_to_route(other, route) if other != specimen and route.takes(other.type, other.encoding, mlir) else None
        )

    for plainer in _PLAINERS:
        tried: dict[tuple[object, ...], Specimen] = {}
        for original, specimen in current.items():
            if group_key(original) not in tried and (other := simplify_once(plainer, specimen)):
                tried[group_key(original)] = other
        outcomes = trials.outcomes(list(tried.values()))
        for original in current:
            simple = tried.get(group_key(original))
            if simple and any(map(is_failing, outcomes[simple])) and _manner(outcomes[simple]) == manners[original]:
                current[original] = simple
    return current


def _manner(cells: Sequence[Cell]) -> tuple[bool, bool]:
    """A plainer specimen that fails in another manner has another fault."""
    if _needs_no_swap(cells):
        return True, False
    return False, any(cell.failure and cell.failure.status for cell in cells)


def _needs_no_swap(cells: Iterable[Cell]) -> bool:
    return any(
        is_failing(cell) and not cell.target and all(HOSTS[host].order == "little" for host in cell.hosts)
        for cell in cells
    )
