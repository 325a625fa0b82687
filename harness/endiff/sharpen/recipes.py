"""The table of variants: which constants each replaces, and with what."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from endiff.sharpen.constants import Encoding, MadeUp
from endiff.sharpen.edits import Edit, Replacement
from endiff.sharpen.growth import growths
from endiff.sharpen.sites import Form, Part, Site

_MOST_IN_DECIMAL, _MOST_AS_BYTES = 4096, 65536  # elements; an emulated host reads decimal slowly


@dataclass(frozen=True)
class Recipe:
    name: str  # part of a cell's id
    encoding: Encoding
    forms: tuple[Form, ...] = (Form.DENSE,)
    grows: bool = False


# A budget keeps the first that apply.
RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe("decimal", Encoding.DECIMAL, (Form.DENSE, Form.SPARSE)),
        Recipe("resource", Encoding.RESOURCE),
        Recipe("grown", Encoding.DECIMAL, grows=True),
        Recipe("hex", Encoding.HEX, (Form.DENSE, Form.SPARSE)),
        Recipe("grown-resource", Encoding.RESOURCE, grows=True),
        Recipe("splat", Encoding.SPLAT),
        Recipe("scalar", Encoding.SCALAR, (Form.SCALAR,)),
        Recipe("array", Encoding.ARRAY, (Form.ARRAY,)),
    )
}


def edits_of(recipe: Recipe, text: bytes, parts: Sequence[Part]) -> Iterator[Edit]:
    for part in parts:
        sites = [site for site in part.sites if _takes(recipe, site)]
        if recipe.grows:
            yield from growths(text, part, sites, recipe.encoding)
            continue
        for site in sites:
            new = MadeUp(site.seed, site.element, site.shape, recipe.encoding, site.indices)
            yield Edit(part, (Replacement(site.start, site.end, new),))


def _takes(recipe: Recipe, site: Site) -> bool:
    count = math.prod(site.shape)
    if site.form not in recipe.forms:
        return False
    if recipe.encoding is Encoding.DECIMAL:  # only here do single bytes get values: a pass may widen them
        return count <= _MOST_IN_DECIMAL
    if site.element.part_size == 1:
        return False
    if recipe.encoding in (Encoding.HEX, Encoding.RESOURCE):
        # Releases differ in how many bytes a tf32 has.
        return count <= _MOST_AS_BYTES and site.element.part.name != "tf32"
    return recipe.encoding is not Encoding.SPLAT or count > 1
