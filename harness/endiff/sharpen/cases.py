"""The variants of each case. They come from the test's text alone, so every shard and every worker has the same."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice, takewhile

from endiff.cases.directives import Directives
from endiff.cases.expected_errors import verifies_diagnostics
from endiff.cases.files import read_source, source_format
from endiff.cases.model import Case, HostCommands, Kind, Step
from endiff.config.project import Config
from endiff.sharpen.constants import Encoding
from endiff.sharpen.edits import Edit, apply_edits
from endiff.sharpen.origin import Sharpening
from endiff.sharpen.recipes import RECIPES, Recipe, edits_of
from endiff.sharpen.sites import Part, parts_of

_NO_COMMAND = "the test has no variants: its first tool is expected to fail, or runs the program"


@dataclass(frozen=True)
class Material:
    """What a case's variants are made of."""

    text: bytes
    parts: Sequence[Part]

    @staticmethod
    def of(case: Case) -> "Material":
        text = read_source(case.text_path)
        if source_format(case.path, text) != "mlir":
            return Material(text, ())
        return _material(text, any(step.splits for step in case.steps), verifies_diagnostics(case.steps))

    def edits(self, recipe: Recipe) -> Iterator[Edit]:
        return edits_of(recipe, self.text, self.parts)


@lru_cache(maxsize=4)
def _material(text: bytes, is_split: bool, verifies: bool) -> Material:
    return Material(text, parts_of(text, is_split, verifies))


def with_variants(cases: Sequence[Case], config: Config) -> list[Case]:
    if not config.sharpen:
        return list(cases)
    return [each for case in cases for each in (case, *islice(_variants(case, config), config.sharpen_budget))]


def _variants(case: Case, config: Config) -> Iterator[Case]:
    if not case.script or case.skip or case.invalid:
        return
    material, plain = Material.of(case), _without_checks(case)
    if plain is None:
        if any(part.sites for part in material.parts):
            origin = Sharpening(case.pipeline, "none", lambda: b"", is_fitted=True)
            yield replace(
                case.with_steps(case.steps),
                pipeline=f"{case.pipeline}-sharp-none",
                origin=origin,
                marker="",
                skip=_NO_COMMAND,
            )
        return
    plain = replace(plain, directives=_still_stated(case.directives, material), marker="")
    # Under that rule one blob is other values on each host, and whatever is folded from it differs by right.
    blobs_differ = (case.directives.blob_order or config.blob_order) == "host"
    for recipe in RECIPES.values():
        if not (blobs_differ and recipe.encoding is Encoding.RESOURCE) and any(material.edits(recipe)):
            sharpening = Sharpening(case.pipeline, recipe.name, partial(_with_every_edit, case, recipe))
            yield replace(plain, pipeline=f"{case.pipeline}-sharp-{recipe.name}", origin=sharpening)


def _with_every_edit(case: Case, recipe: Recipe) -> bytes:
    material = Material.of(case)
    return apply_edits(material.text, material.edits(recipe))


def _without_checks(case: Case) -> Case | None:
    """The case with the commands that a variant runs. None if that leaves some host with no tool."""
    steps = _steps_of_variant(case.steps)
    by_host = {host: HostCommands(_steps_of_variant(own.steps), ()) for host, own in case.by_host.items()}
    if not steps or not all(own.steps for own in by_host.values()):
        return None
    return replace(case.with_steps(steps), by_host=by_host)


def _steps_of_variant(steps: Sequence[Step]) -> tuple[Step, ...]:
    """Each must succeed, so that a refusal shows which constants do not fit."""
    kept = list(takewhile(_suits_a_variant, steps))
    while kept and not kept[-1].is_tool:
        kept.pop()
    return tuple(replace(step, may_fail=False, may_crash=False) for step in kept)


def _suits_a_variant(step: Step) -> bool:
    """No program is run: a made-up constant can be an index out of bounds."""
    follows_a_failure = step.must_fail or step.must_crash or step.joint == "||"
    return step.kind not in (Kind.LINK, Kind.RUN) and not (follows_a_failure or step.unavailable)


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
