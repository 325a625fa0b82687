"""Check cells among which are variants: fit each to the tools beforehand, and name the pass at fault afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from endiff.cases.model import Case, scratch_name
from endiff.cases.probes import probes
from endiff.judge.result import Cell, Finding
from endiff.judge.variants import NOTHING_FITS, faults_of_sample
from endiff.plan.cells import Planned, host_tuples
from endiff.platforms import HOSTS
from endiff.run.case_runs import blank_cell, runs
from endiff.run.engine import Engine
from endiff.run.session import Progress
from endiff.sharpen.cases import Material
from endiff.sharpen.culprits import culprits
from endiff.sharpen.edits import Edit, edited
from endiff.sharpen.fitting import Fitting, accepted_edits
from endiff.sharpen.origin import Sharpening, sharpening_of
from endiff.sharpen.recipes import RECIPES
from endiff.sharpen.samples import Sample, samples_of

_FITTING_SECONDS = 20.0  # a made-up bound can make a pass unroll without end
_VARIANTS_AT_ONCE = 200

_Variant = tuple[Case, str | None]  # for one target


@dataclass(frozen=True)
class _Fit:
    case: Case | None  # None if no constant of it can be changed
    mlir_faults: tuple[Finding, ...]


def check_variants(engine: Engine, planned: Sequence[Planned], progress: Progress) -> list[Cell]:
    return Sharpener(engine).check(planned, progress)


class Sharpener:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._little = next(host for host in engine.panel if HOSTS[host].order == "little")
        self._sample_faults: dict[Sample, tuple[Finding, ...]] = {}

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

    def fitted(self, planned: Sequence[Planned]) -> list[Planned]:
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
            if each in kept:
                cell = replace(judged[kept[each]], culprit=at_fault.get(kept[each], ""))
            else:
                cell = replace(blank_cell(each), reason=NOTHING_FITS, dropped=True)
            cells[each] = replace(cell, mlir_faults=fits[each.case, each.target].mlir_faults)
        return cells

    def _fits(self, planned: Sequence[Planned]) -> dict[_Variant, _Fit]:
        texts: dict[_Variant, bytes] = {}
        faults: dict[_Variant, tuple[Finding, ...]] = {}
        searches: dict[_Variant, Fitting] = {}
        for variant in _variants(planned):
            case = variant[0]
            material = Material.of(case)
            edits = list(material.edits(RECIPES[sharpening_of(case).name]))
            own_faults = self._faults_of_mlir(case, edits)
            texts[variant] = material.text
            faults[variant] = tuple(dict.fromkeys(fault for each in own_faults.values() for fault in each))
            searches[variant] = accepted_edits(material.text, [edit for edit in edits if not own_faults[edit]])
        return {
            variant: _Fit(_on(variant[0], edited(texts[variant], edits)) if edits else None, faults[variant])
            for variant, edits in self._searched(searches).items()
        }

    def _searched(self, searches: Mapping[_Variant, Fitting]) -> dict[_Variant, list[Edit]]:
        """All searches take their next step together, on the little-endian host alone."""
        engine = self._engine.with_timeout(min(self._engine.config.timeout, _FITTING_SECONDS))
        found: dict[_Variant, list[Edit]] = {}
        answers: dict[_Variant, bool | None] = dict.fromkeys(searches)
        while answers:
            tries = {}
            for (case, target), answer in answers.items():
                search = searches[case, target]
                try:
                    text = next(search) if answer is None else search.send(answer)
                    tries[case, target] = Planned(_on(case, text), host_tuples(case, [self._little])[0], target)
                except StopIteration as end:
                    found[case, target] = end.value
            traces = engine.observe(list(tries.values()))
            # A trouble that is no refusal, such as a missing tool, is for the variant's own cells to report.
            answers = {variant: trace.stop is None for variant, (trace, _) in zip(tries, traces, strict=True)}
        return found

    def _faults_of_mlir(self, case: Case, edits: Sequence[Edit]) -> dict[Edit, list[Finding]]:
        samples = {edit: [one for each in edit.constants for one in samples_of(each, case.steps)] for edit in edits}
        new = list({sample: None for each in samples.values() for sample in each if sample not in self._sample_faults})
        panel, cases = self._engine.panel, [_probing(case, sample) for sample in new]
        cells = self._engine.check([Planned(each, (host,), None) for each in cases for host in panel]) if new else []
        for at, sample in enumerate(new):
            own = cells[at * len(panel) : (at + 1) * len(panel)]
            self._sample_faults[sample] = faults_of_sample(sample.description, own)
        return {edit: [fault for one in each for fault in self._sample_faults[one]] for edit, each in samples.items()}


def _variants(planned: Sequence[Planned]) -> dict[_Variant, list[Planned]]:
    variants: dict[_Variant, list[Planned]] = {}
    for each in planned:
        if isinstance(each.case.origin, Sharpening) and not each.case.origin.is_fitted:
            variants.setdefault((each.case, each.target), []).append(each)
    return {variant: cells for variant, cells in variants.items() if any(map(runs, cells))}


def _on(variant: Case, text: bytes) -> Case:
    return replace(variant, origin=replace(sharpening_of(variant), make_text=lambda: text, is_fitted=True))


def _probing(variant: Case, sample: Sample) -> Case:
    steps = probes(scratch_name(variant.path), "mlir", has_blobs=False)[sample.probe]
    sharpening = Sharpening(variant.pipeline, sample.description, sample.text)
    return Case(variant.name, variant.path, variant.key, sample.probe, steps, origin=sharpening)
