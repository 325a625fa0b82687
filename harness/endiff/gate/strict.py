"""The second judgement: the working tree's tests and tools, under the base's settings, keys and markers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from pathlib import Path

from endiff.baseline.earlier_cells import EarlierCells
from endiff.baseline.recorded import holds
from endiff.cases.directives import Directives
from endiff.cases.files import corpus
from endiff.cases.model import Case
from endiff.cases.reading import Reader
from endiff.cases.suite import CONFIG_NAMES, real_folder
from endiff.check.checker import Checker, Judged, slots
from endiff.check.rerun import rerun_line
from endiff.check.selection import Selection
from endiff.config.project import Config
from endiff.errors import EndiffError
from endiff.gate.base import Base, own_cases
from endiff.gate.keys import Role, settings_with, strict_directives, strict_settings
from endiff.gate.markers import lift_new_markers
from endiff.gate.paths import in_working_tree
from endiff.judge.result import Cell, Verdict
from endiff.plan.cells import Planned, choose_compared_hosts, in_table_order
from endiff.platforms import HOSTS
from endiff.run.case_runs import blank_cell, runs
from endiff.run.engine import Engine
from endiff.run.session import Progress

_LEFT_OUT = "the change's settings or keys no longer ask for this"


@dataclass(frozen=True)
class StrictPlan:
    selection: Selection
    cells: Mapping[str, Planned]  # by the id of the cell that each stands beside. Only where the two can differ.
    left_out: Sequence[Planned]  # skipped cells, for those that the change's own plan lacks


def plan_strictly(head: Selection, whole: Sequence[Planned], base: Base) -> StrictPlan:
    strict = _selection(head, base)
    same_plan = strict.config == head.config and strict.hosts == head.hosts
    planned = _with_base_keys(strict, list(whole) if same_plan else _plan(strict, whole), base)
    own = {cell.id: cell for cell in whole}
    judges_alike = _judges_alike(head, strict)
    differing = [cell for cell in planned if runs(cell) and not (judges_alike and _is_same(cell, own.get(cell.id)))]
    if not differing:
        return StrictPlan(strict, {}, ())
    by_id, no_prints = {cell.id: cell for cell in differing}, {cell.case.path: "" for cell in whole}
    continued = EarlierCells(map(blank_cell, planned), slots(whole, no_prints)).earlier
    beside = {name: by_id[cell.id] for name, cell in continued.items() if cell.id in by_id}
    followed = {cell.id for cell in continued.values()}
    lacking = {cell.id: cell for cell in differing if cell.id not in followed}
    return StrictPlan(strict, beside | lacking, [replace(cell, skip=_LEFT_OUT) for cell in lacking.values()])


def judge_strictly(plan: StrictPlan, own: Sequence[Judged], engine: Engine, progress: Progress) -> dict[str, Judged]:
    """The second judgement of those of `own` that have one, under their ids. It shares the engine's tools."""
    pairs = [(each, plan.cells[each.cell.id]) for each in own if each.cell.id in plan.cells]
    if not pairs:
        return {}
    strict_engine = Engine(plan.selection.config, engine.session)
    little = next(host for host in strict_engine.compared_hosts if HOSTS[host].order == "little")

    def on_little(cell: Planned) -> Planned:
        return replace(cell, hosts=(little,) * len(cell.hosts))

    asked = list(dict.fromkeys(each for _, cell in pairs for each in (cell, on_little(cell))))
    judged = dict(zip(asked, Checker(plan.selection, asked, None, strict_engine).judge(asked, progress), strict=True))
    engine.toolchains.update(strict_engine.toolchains)
    found = {}
    for first, cell in pairs:
        # A test that is switched off since it cannot run here at all hides nothing.
        failure = judged[on_little(cell)].cell.failure
        if failure and failure.status and first.cell.verdict is Verdict.SKIPPED and not cell.target:
            continue
        renamed = replace(judged[cell].cell, id=first.cell.id, pipeline=first.cell.pipeline, target=first.cell.target)
        if cell.case.marker_lifted:
            renamed = replace(renamed, command=rerun_line(cell, replace(plan.selection.options, ignore_markers=True)))
        found[first.cell.id] = replace(judged[cell], cell=renamed)
    return found


def choose_stricter(own: Cell, strict: Cell) -> Cell:
    """Both are as the baseline leaves them. The second judgement counts only for a fault that the first lacks."""
    if own.verdict.is_fault or not (strict.failure and strict.failure.verdict.is_fault) or holds(own, strict):
        return own
    if strict.verdict.is_fault:
        return strict
    if strict.forgiven_by == "known-bugs" and (strict.change == "accepted" or own.change == "lost"):
        return replace(strict, change="accepted")
    return own


def name_edits(own: Case, strict: Case, head: Config, base: Config) -> str:
    """What sets the two judgements of a case apart, for people."""
    settings = strict_settings(head, base)
    names = [f"`{name}`" for name, value in head if value != getattr(settings, name)]
    names += [f"`ENDIFF: {name}`" for name, value in own.directives if value != getattr(strict.directives, name)]
    names = [name.replace("_", "-") for name in names]
    if (own.standings, own.absent) != (strict.standings, strict.absent):
        names.append(f"`{own.marker}`" if own.marker else "marker")
    return " or ".join(names) or "key or marker"


def _selection(head: Selection, base: Base) -> Selection:
    config = strict_settings(head.config, base.settings)
    fixtures = tuple(path for path in config.fixtures if path.exists())
    keeps_implied = base.selection.config.keeps_implied_targets
    config = config.model_copy(update={"fixtures": fixtures, "keeps_implied_targets": keeps_implied})
    hosts = head.hosts if config.hosts == head.config.hosts else base.selection.hosts
    targets = head.options.targets and base.selection.targets
    return Selection(replace(head.options, hosts=hosts, targets=targets), config, head.root)


def _judges_alike(head: Selection, strict: Selection) -> bool:
    same = all(getattr(head.config, name) == getattr(strict.config, name) for name in settings_with(Role.JUDGES))
    return same and choose_compared_hosts(head.config.hosts) == choose_compared_hosts(strict.config.hosts)


def _is_same(cell: Planned, own: Planned | None) -> bool:
    if own is None or cell.skip != own.skip:
        return False
    unlike_anyway = ("origin", "other_checks") if cell.case.origin.is_made_up else ("other_checks",)  # by identity
    names = (each.name for each in fields(Case) if each.name not in unlike_anyway)
    return cell.case is own.case or all(getattr(cell.case, name) == getattr(own.case, name) for name in names)


def _plan(strict: Selection, whole: Sequence[Planned]) -> list[Planned]:
    """The files that either side's settings select."""
    try:
        found = strict.search.fixtures(strict.paths, may_be_empty=True)
    except EndiffError:  # the base's `lit` may lack a configuration here; a test that goes with it counts as lost
        return list(whole)
    files = dict.fromkeys(_as_given(cell.case) for cell in whole)
    known = set(map(real_folder, files))
    files |= dict.fromkeys(file for file in found if real_folder(file) not in known)
    return strict.plan([case for file in files for case in strict.cases_in(file)])


def _as_given(case: Case) -> Path:
    return case.path if case.path.is_relative_to(corpus()) else Path(case.name)


def _with_base_keys(strict: Selection, planned: list[Planned], base: Base) -> list[Planned]:
    """Plan again each file whose keys or markers are not the base's."""
    files = own_cases(planned)
    before = base.cases_of(files)
    hosts = in_table_order((*strict.hosts, *choose_compared_hosts(strict.config.hosts)))

    @cache
    def has_edited_lit(folder: Path) -> bool:
        if not folder.is_relative_to(base.checkout.repository):
            return False
        return any(base.checkout.has_edited(folder / name) for name in CONFIG_NAMES) or has_edited_lit(folder.parent)

    def lift(case: Case) -> Case:
        is_edited = bool(case.absent) and has_edited_lit(case.path.parent.resolve())
        return lift_new_markers(case, before[case.path], hosts, is_edited)

    stated: dict[Path, Directives] = {}
    edited = []
    for path, cases in files.items():
        old = before[path][0].directives if before[path] else Directives()
        if old.run:
            old = in_working_tree(old, base.checkout)
        directives = strict_directives(cases[0].directives, old, strict.targets)
        if directives != cases[0].directives or any(lift(case) is not case for case in cases):
            stated[cases[0].text_path] = directives
            edited.append(cases[0])
    if not edited:
        return planned
    restated = _Restated(strict.options, strict.config, strict.root, strict.reader, stated)
    cases = [lift(case) for first in edited for case in restated.cases_in(_as_given(first))]
    paths = {first.path for first in edited}
    return [*(cell for cell in planned if cell.case.path not in paths), *strict.plan(cases)]


@dataclass(frozen=True)
class _Restated(Selection):
    """Reads files with other `ENDIFF:` keys than they have."""

    usual_reader: Reader
    stated: Mapping[Path, Directives] = field(default_factory=dict)

    @cached_property
    def reader(self) -> Reader:
        return replace(self.usual_reader, stated=self.stated)
