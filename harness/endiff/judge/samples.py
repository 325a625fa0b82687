"""A probe takes a large constant twice: whole, perhaps as integers, and a sample of it in its own type.

The two are one constant of the user's, and give one finding.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from endiff.digests import bytes_digest
from endiff.judge.compare import compare_values
from endiff.judge.findings import alias_of
from endiff.judge.items import Item
from endiff.judge.raw_bytes import in_order
from endiff.judge.result import Finding
from endiff.judge.source import Followed
from endiff.values.value import Value

_SAMPLE = re.compile(r"endiff\.sample\.\d+\.(\d+)")


def name_sample(number: int, offset: int) -> str:
    """`offset` is in bytes, from the start of the whole constant."""
    return f"endiff.sample.{number}.{offset}"


def join_samples(items: list[Item], followed: Sequence[Followed]) -> list[Item]:
    """The items, with that of each sample joined to that of its whole."""
    pairs = list(_pair_samples(followed))
    if not pairs:
        return items
    places = {(item.step, item.constant): at for at, item in enumerate(items) if item.constant}
    joined: list[Item | None] = list(items)
    for whole, sample, offset in pairs:
        first, second = (places.get((each.step, each.link.after)) for each in (whole, sample))
        if first is None or second is None:
            continue
        own, of_sample = items[first], items[second]
        finding = _join_findings(whole, own.finding, sample, of_sample.finding, offset)
        outcome = own.outcome if own.finding else of_sample.outcome
        joined[first], joined[second] = own._replace(outcome=outcome, finding=finding), None
    return [item for item in joined if item]


def _pair_samples(followed: Sequence[Followed]) -> Iterator[tuple[Followed, Followed, int]]:
    """Each whole, its sample, and the sample's offset. Both come in one order, and the whole has those bytes."""
    compared = [each for each in followed if each.comparison and each.link.before.value]
    samples = [(each, int(name[1])) for each in compared if (name := _SAMPLE.fullmatch(each.link.before.scope))]
    if not samples:
        return
    wholes = sorted(set(compared) - {each for each, _ in samples}, key=lambda each: each.link.before.start or 0)
    for sample, offset in samples:
        part = _before(sample).data
        for whole in wholes:
            data = _before(whole).data
            if whole.step == sample.step and len(data) > len(part) and data.startswith(part, offset):
                wholes.remove(whole)
                yield whole, sample, offset
                break


def _join_findings(
    whole: Followed, found: Finding | None, sample: Followed, in_sample: Finding | None, offset: int
) -> Finding | None:
    source, element = whole.link.before, _before(sample).element
    if found and _before(whole).element != element:
        count = len(_before(whole).data) // element.size
        typed = replace(source, type=f"tensor<{count}x{element.name}>")
        values = (Value(element, count, each.expand()) for each in (_before(whole), _after(whole)))
        again = compare_values(next(values), next(values), typed).finding or found
        found = replace(
            again, line=found.line, step=found.step, stage=found.stage, cause=found.cause, basis=found.basis
        )
    if in_sample is None:
        return found
    # 0.2.0 recorded the sample alone. That stands for the rest if the rest is wrong in the same way.
    released = replace(alias_of(in_sample), constant=source.label)
    if found is None:
        index = in_sample.index + offset // element.size
        return replace(in_sample, constant=source.label, line=source.line, index=index, released=released)
    is_alike = _is_swapped(whole) if _is_swapped(sample) else found.kind == in_sample.kind
    if not _after(whole).expand().startswith(_after(sample).expand(), offset):
        found = replace(found, digest=bytes_digest(found.digest.encode(), in_sample.digest.encode()))
    return replace(found, released=replace(released, is_partial=not is_alike))


def _is_swapped(each: Followed) -> bool:
    return in_order(_before(each), "big") == _after(each).expand()


def _before(each: Followed) -> Value:
    assert each.link.before.value
    return each.link.before.value


def _after(each: Followed) -> Value:
    assert each.link.after.value
    return each.link.after.value
