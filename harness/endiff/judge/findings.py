"""A wrong value is one finding, at the first step that shows it, however many steps hand it on."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from endiff.digests import bytes_digest
from endiff.judge.items import Item, Outcome
from endiff.judge.result import Alias, Basis, Finding
from endiff.values.document import Constant

Place = tuple[int | None, Constant | None]  # a constant in one step's output

Fault = list[tuple[Item, Finding]]  # the sightings of one wrong value, step by step


def distinct_findings(items: Sequence[Item], origins: Mapping[Place, Hashable], last_step: int) -> list[Finding]:
    """`origins` says which constant of the source each one in an output was followed from."""
    sightings = sorted(((item, item.finding) for item in items if item.finding), key=lambda each: each[0].step or 0)
    faults: list[Fault] = []
    for _, of_one_step in groupby(sightings, lambda each: each[0].step):
        _continue_faults(faults, list(of_one_step), origins)
    faults.sort(key=lambda fault: all(item.outcome is Outcome.DISPUTED for item, _ in fault))
    return [_one_finding(fault, last_step) for fault in faults]


def alias_of(finding: Finding) -> Alias:
    shown = (finding.kind, finding.index, finding.expected, finding.actual)
    return Alias(finding.constant, finding.step, finding.digest, *shown, finding.basis)


def _continue_faults(faults: list[Fault], sightings: Fault, origins: Mapping[Place, Hashable]) -> None:
    """Add each sighting of a step to the earlier fault that it repeats, or as a new one."""
    earlier: dict[Hashable, deque[Fault]] = defaultdict(deque)
    for fault in faults:
        for key in _keys(*fault[-1], origins):
            earlier[key].append(fault)
    of_constant: dict[Constant | None, Fault] = {}
    for item, finding in sightings:
        same = of_constant.get(item.constant) if item.constant else None
        for key in _keys(item, finding, origins):
            while same is None and earlier.get(key):
                candidate = earlier[key].popleft()
                same = candidate if candidate[-1][0].step != item.step else None
        if same is None:
            same = []
            faults.append(same)
        same.append((item, finding))
        of_constant[item.constant] = same


def _keys(item: Item, finding: Finding, origins: Mapping[Place, Hashable]) -> Iterator[Hashable]:
    """Two sightings with one of these in common are one fault."""
    if finding.is_text:
        yield "text", finding.constant
        return
    if origin := origins.get((item.step, item.constant)):
        yield "origin", origin
    yield "digest", finding.place, finding.digest
    yield "values", finding.place, finding.index, finding.expected, finding.actual, finding.count


def _join_digests(digests: Sequence[str]) -> str:
    return bytes_digest(*map(str.encode, digests)) if len(digests) > 1 else digests[0]


def _one_finding(fault: Fault, last_step: int) -> Finding:
    """It shows the stated value if there is one, and else the first sighting. Its digest covers all of them."""
    wrong = [finding for item, finding in fault if item.outcome is Outcome.WRONG]
    seen = wrong or [finding for _, finding in fault]
    shown = next((finding for finding in seen if finding.basis is Basis.STATED), seen[0])
    if (seen[0].step or 0) < (shown.step or 0):
        shown = replace(shown, step=seen[0].step, stage=seen[0].stage, cause=seen[0].cause)
    digests = list(dict.fromkeys(finding.digest for finding in seen))
    shown = replace(shown, digest=_join_digests(digests))
    if any(finding.released for finding in seen):
        records = [finding.released or alias_of(finding) for finding in seen]
        digest = _join_digests(list(dict.fromkeys(record.digest for record in records)))
        is_partial = any(record.is_partial for record in records)
        shown = replace(
            shown, released=replace(shown.released or alias_of(shown), digest=digest, is_partial=is_partial)
        )
    last = fault[-1][1]
    alias = last.alias or alias_of(last)
    # From the end, a dispute belongs to the last step, and any other fault to the first that broke its rule.
    first_alike = next(finding for _, finding in fault if finding.basis is last.basis)
    steps = {Basis.PEER: last_step, Basis.SOURCE: shown.step}
    alias = replace(alias, step=steps.get(last.basis or Basis.SOURCE, first_alike.step))
    return replace(shown, alias=None if alias == alias_of(shown) else alias)
