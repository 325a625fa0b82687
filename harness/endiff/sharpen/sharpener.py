"""Check cells among which are variants: fit each to the tools beforehand, and name the pass at fault afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from endiff.cases.model import Case
from endiff.judge.result import Cell, Finding
from endiff.judge.variants import NOTHING_FITS, ONLY_FAULTS_OF_MLIR, note_refused
from endiff.plan.cells import Planned
from endiff.run.case_runs import blank_cell, runs
from endiff.run.engine import Engine
from endiff.run.session import Progress
from endiff.sharpen.cases import Material
from endiff.sharpen.culprits import culprits
from endiff.sharpen.edits import Edit, apply_edits
from endiff.sharpen.fitting import accepted_edits
from endiff.sharpen.origin import Sharpening, sharpening_of
from endiff.sharpen.own_faults import OwnFaults
from endiff.sharpen.recipes import RECIPES
from endiff.sharpen.samples import samples_of
from endiff.sharpen.tries import Variant, run_searches

_VARIANTS_AT_ONCE = 200


@dataclass(frozen=True)
class _Fit:
    case: Case | None  # None if no constant of it can be changed
    mlir_faults: tuple[Finding, ...]
    refused_lines: Sequence[int]  # of the constants that the tools would not take


def check_variants(engine: Engine, planned: Sequence[Planned], progress: Progress) -> list[Cell]:
    return Sharpener(engine).check(planned, progress)


class Sharpener:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._own_faults = OwnFaults(engine)

    def check(self, planned: Sequence[Planned], progress: Progress) -> list[Cell]:
        """As `Engine.check`."""
        variants = _variants(planned)
        tests = [each for each in planned if (each.case, each.target) not in variants]
        share = len(tests) / len(planned) if variants else 1
        cells = dict(zip(tests, self._engine.check(tests, lambda part: progress(part * share)), strict=True))
        groups = list(variants.values())
        for at in range(0, len(groups), _VARIANTS_AT_ONCE):  # only so many texts are in memory
            cells |= self._check_variants([each for group in groups[at : at + _VARIANTS_AT_ONCE] for each in group])
            progress(len(cells) / len(planned))
        return [cells[each] for each in planned]

    def fit_variants(self, planned: Sequence[Planned]) -> list[Planned]:
        """Each variant with the text that it is judged on, and without those that are dropped."""
        fits = self._fits(planned)
        cases = (fits[key].case if (key := (each.case, each.target)) in fits else each.case for each in planned)
        return [replace(each, case=case) for each, case in zip(planned, cases, strict=True) if case]

    def _check_variants(self, planned: Sequence[Planned]) -> dict[Planned, Cell]:
        fits = self._fits(planned)
        kept = {each: replace(each, case=case) for each in planned if (case := fits[each.case, each.target].case)}
        judged = dict(zip(kept.values(), self._engine.check(list(kept.values())), strict=True))
        at_fault = culprits(self._engine, judged)
        cells = {}
        for each in planned:
            fit = fits[each.case, each.target]
            if each in kept:
                cell = judged[kept[each]]
                notes = (*cell.unjudged, *note_refused(fit.refused_lines))
                cell = replace(cell, culprit=at_fault.get(kept[each], ""), unjudged=notes)
            else:
                reason = NOTHING_FITS if fit.refused_lines else ONLY_FAULTS_OF_MLIR
                cell = replace(blank_cell(each), reason=reason, dropped=True)
            cells[each] = replace(cell, mlir_faults=fit.mlir_faults)
        return cells

    def _fits(self, planned: Sequence[Planned]) -> dict[Variant, _Fit]:
        texts, wanted, faults = {}, {}, {}
        for variant in _variants(planned):
            material = Material.of(variant[0])
            texts[variant] = material.text
            wanted[variant], faults[variant] = self._choose_edits(variant[0], material)
        searches = {variant: accepted_edits(texts[variant], edits) for variant, edits in wanted.items()}
        fits = {}
        for variant, edits in run_searches(self._engine, searches).items():
            text, refused = texts[variant], set(wanted[variant]).difference(edits)
            lines = sorted({text.count(b"\n", 0, edit.replacements[0].start) + 1 for edit in refused})
            fits[variant] = _Fit(_on(variant[0], apply_edits(text, edits)) if edits else None, faults[variant], lines)
        return fits

    def _choose_edits(self, case: Case, material: Material) -> tuple[list[Edit], tuple[Finding, ...]]:
        """The edits whose constants MLIR can parse and print, and its faults with the others."""
        edits, faults = [], list[Finding]()
        samples = {}
        for edit in material.edits(RECIPES[sharpening_of(case).name]):
            samples[edit] = [sample for constant in edit.constants for sample in samples_of(constant, case.steps)]
        known = self._own_faults.find(case, dict.fromkeys(chain.from_iterable(samples.values())))
        for edit, own in samples.items():
            if found := [fault for sample in own for fault in known[sample]]:
                faults += found
            else:
                edits.append(edit)
        return edits, tuple(dict.fromkeys(faults))


def _variants(planned: Sequence[Planned]) -> dict[Variant, list[Planned]]:
    variants: dict[Variant, list[Planned]] = {}
    for each in planned:
        if isinstance(each.case.origin, Sharpening) and not each.case.origin.is_fitted:
            variants.setdefault((each.case, each.target), []).append(each)
    return {variant: cells for variant, cells in variants.items() if any(map(runs, cells))}


def _on(variant: Case, text: bytes) -> Case:
    return replace(variant, origin=replace(sharpening_of(variant), make_text=lambda: text, is_fitted=True))
