"""What a run was asked for and did not judge at all. Such a run does not exit 0."""

from collections.abc import Iterable, Iterator, Sequence

from endiff.check.modes import list_switches
from endiff.config.project import Config
from endiff.judge.result import Cell
from endiff.platforms import TARGETS

_FOR_A_TARGET = (
    "Check a test that ends in LLVM IR or the LLVM dialect and has constants, or leave the target out for these."
)


def list_required(targets: Iterable[str], config: Config, picks_cells: bool) -> tuple[str, ...]:
    """The big-endian targets and the modes that a flag or a setting asks for.

    Whoever `picks_cells` by name asks for those alone.
    """
    if picks_cells:
        return ()
    big = [target for target in targets if TARGETS[target].order == "big"]
    return (*big, *(mode for mode in list_switches() if getattr(config, mode)))


def find_unmet(required: Iterable[str], cells: Sequence[Cell], shard: tuple[int, int] | None = None) -> Iterator[str]:
    """One shard may hold no such cell by chance, so the merge answers for the whole run."""
    if shard and shard[1] > 1:
        return
    for name in required:
        if switch := list_switches().get(name):
            own = [cell for cell in cells if switch.is_own(cell)]
            if not _judge_a_mode(own):
                yield f"`{name}` was asked for, and judged nothing{_first_reason(own)}. {switch.advice}"
        else:
            own = [cell for cell in cells if cell.target == name]
            if not any(cell.is_judged and cell.target_applies for cell in own):
                why = _first_reason(own)
                yield f"the target {name} was asked for, and nothing was judged for it{why}. {_FOR_A_TARGET}"


def _judge_a_mode(cells: Sequence[Cell]) -> bool:
    if any(cell.asks_for_big_endian for cell in cells):
        return any(cell.judges_big_endian for cell in cells)
    return any(cell.is_judged for cell in cells)


def _first_reason(cells: Sequence[Cell]) -> str:
    for cell in sorted(cells, key=lambda cell: not cell.asks_for_big_endian):
        notes = [note for note in cell.unjudged if note.startswith("nothing was compiled")]
        if reason := next(iter(notes), cell.reason):
            return f" ({cell.case}: {reason.splitlines()[0]})"
    return ""
