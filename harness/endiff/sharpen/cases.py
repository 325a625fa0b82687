"""The variants of each case. They come from the test's text alone, so every shard and every worker has the same."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice, takewhile

from endiff.cases.directives import Directives
from endiff.cases.files import read_source, source_format
from endiff.cases.model import Case, Kind, Step
from endiff.config.project import Config
from endiff.sharpen.constants import Encoding
from endiff.sharpen.edits import Edit, edited
from endiff.sharpen.origin import Sharpening
from endiff.sharpen.recipes import RECIPES, Recipe, edits_of
from endiff.sharpen.sites import Part, parts_of


@dataclass(frozen=True)
class Material:
    """What a case's variants are made of."""

    text: bytes
    parts: Sequence[Part]

    @staticmethod
    def of(case: Case) -> "Material":
        text = read_source(case.path)
        is_mlir = source_format(case.path, text) == "mlir"
        return _material(text, any(step.splits for step in case.steps)) if is_mlir else Material(text, ())

    def edits(self, recipe: Recipe) -> Iterator[Edit]:
        return edits_of(recipe, self.text, self.parts)


@lru_cache(maxsize=4)
def _material(text: bytes, is_split: bool) -> Material:
    return Material(text, parts_of(text, is_split))


def with_variants(cases: Sequence[Case], config: Config) -> list[Case]:
    if not config.sharpen:
        return list(cases)
    return [each for case in cases for each in (case, *islice(_variants(case, config), config.sharpen_budget))]


def _variants(case: Case, config: Config) -> Iterator[Case]:
    steps = _steps_of_variant(case)
    if not steps:
        return
    material = Material.of(case)
    plain = replace(case.with_steps(steps), directives=_still_stated(case.directives, material), marker="")
    # Under that rule one blob is other values on each host, and whatever is folded from it differs by right.
    blobs_differ = (case.directives.blob_order or config.blob_order) == "host"
    for recipe in RECIPES.values():
        if not (blobs_differ and recipe.encoding is Encoding.RESOURCE) and any(material.edits(recipe)):
            sharpening = Sharpening(case.pipeline, recipe.name, partial(_with_every_edit, case, recipe))
            yield replace(plain, pipeline=f"{case.pipeline}-sharp-{recipe.name}", origin=sharpening)


def _with_every_edit(case: Case, recipe: Recipe) -> bytes:
    material = Material.of(case)
    return edited(material.text, material.edits(recipe))


def _steps_of_variant(case: Case) -> list[Step]:
    """Empty for a case that has no variants. No program is run: a made-up constant can be an index out of bounds."""
    is_a_test = case.script and not (case.skip or case.invalid or case.by_host)
    steps = list(takewhile(lambda step: step.kind is not Kind.RUN, case.steps)) if is_a_test else []
    while steps and not steps[-1].is_tool:
        steps.pop()
    expects_failure = any(step.must_fail or step.must_crash or step.may_fail or step.unavailable for step in steps)
    return [] if expects_failure else steps


def _still_stated(stated: Directives, material: Material) -> Directives:
    """`expect` makes exceptions to `preserves`, and `follow` may name a constant of a part that is left out."""
    return stated.model_copy(
        update={
            "expect": {},
            "run": None,
            "descriptor": None,
            "preserves": stated.preserves and not stated.expect,
            "follow": stated.follow if len(material.parts) == 1 else {},
        }
    )
