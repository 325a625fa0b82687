"""Judge many specimens in few processes, by putting those of one route into one module."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from endiff.diagnose.tester import Tester
from endiff.errors import EndiffError, UsageError
from endiff.hunt.generate import fitted
from endiff.hunt.routes import Route, fixture
from endiff.hunt.specimens import Specimen
from endiff.judge.result import Cell, Failure, Verdict
from endiff.report.words import headline

_PACK, _PACKS_AT_ONCE, _NOT_WORTH_HALVING = 100, 32, 7
_OWNER = re.compile(r"@c(\d+)")

Pack = Sequence[Specimen]
Outcomes = dict[Specimen, list[Cell]]


class Trials:
    def __init__(self, tester: Tester, routes: Mapping[str, Route]) -> None:
        self.tester, self.routes = tester, routes
        self._controls: dict[str, list[Cell]] = {}
        self._outcomes: Outcomes = {}
        self._alone: Outcomes = {}  # of those that have had a module to themselves

    def alone(self, specimens: Sequence[Specimen]) -> Outcomes:
        fresh = [specimen for specimen in specimens if specimen not in self._alone]
        self._alone |= zip(fresh, self._run([[specimen] for specimen in fresh]), strict=True)
        return {specimen: self._alone[specimen] for specimen in specimens}

    def together(self, specimens: Sequence[Specimen], progress: Callable[[float], None] = lambda _: None) -> Outcomes:
        """No specimen runs twice."""
        outcomes = self._outcomes
        waiting = list(_packs([specimen for specimen in dict.fromkeys(specimens) if specimen not in outcomes]))
        while waiting:
            packs, waiting = list(map(_named_apart, waiting[:_PACKS_AT_ONCE])), waiting[_PACKS_AT_ONCE:]
            for pack, cells in zip(packs, self._run(packs), strict=True):
                if len(pack) == 1:
                    self._alone[pack[0]] = cells
                    outcomes[pack[0]] = [_unless_refused(cell) for cell in cells]
                elif all(self._divides(pack, at, cell) for at, cell in enumerate(cells)):
                    outcomes |= {specimen: [self._share(specimen, cell) for cell in cells] for specimen in pack}
                elif len(pack) <= _NOT_WORTH_HALVING:
                    waiting += ([specimen] for specimen in pack)
                else:
                    waiting += (pack[: len(pack) // 2], pack[len(pack) // 2 :])
            progress(1 - sum(map(len, waiting)) / len(specimens))
        return {specimen: outcomes[specimen] for specimen in specimens}

    def control(self, route: str) -> list[Cell]:
        """What the route does to the plainest of constants."""
        if route not in self._controls:
            [cells] = self._run([[fitted(Specimen(0, route, "i32", "decimal", (2,)), self.routes[route])]])
            if broken := next((cell for cell in cells if cell.verdict is Verdict.ERROR), None):
                raise (UsageError if broken.bad_input else EndiffError)(
                    f"even a plain constant cannot be judged on the path '{route}': {headline(broken)}",
                    "" if route != "own" else "The pipeline must keep each constant's symbol; try another --holder.",
                )
            self._controls[route] = cells
        return self._controls[route]

    def _run(self, packs: Sequence[Pack]) -> list[list[Cell]]:
        texts = (fixture(self.routes[pack[0].route], pack).encode() for pack in packs)
        with self.tester.cases(texts, "case.mlir") as cases:
            plans = [self.tester.selection.plan([case]) for case in cases]
            cells = iter(self.tester.engine.check([cell for plan in plans for cell in plan]))
        return [[next(cells) for _ in plan] for plan in plans]

    def _divides(self, pack: Pack, at: int, cell: Cell) -> bool:
        """Whether the module's verdict says what each specimen in it gave."""
        if cell.verdict in (Verdict.FAILED, Verdict.ERROR, Verdict.SKIPPED):
            control = self.control(pack[0].route)[at]  # a route may fail whatever it carries
            return cell.verdict is not Verdict.ERROR and (cell.failure, cell.reason) == (
                control.failure,
                control.reason,
            )
        return not cell.incomplete and all(_OWNER.search(finding.constant) for finding in cell.findings)

    def _share(self, specimen: Specimen, cell: Cell) -> Cell:
        mine = re.compile(rf"@{specimen.name}\b")
        findings = tuple(finding for finding in cell.findings if mine.search(finding.constant))
        unjudged = tuple(filter(mine.search, cell.unjudged))
        cell = replace(cell, findings=findings, unjudged=unjudged)
        if cell.verdict in (Verdict.FAILED, Verdict.SKIPPED):
            return replace(cell, compared=0)
        _, kind, patterns = self.routes[specimen.route].write(specimen)
        cell = replace(cell, compared=len(patterns) // kind.parts, failure=None, reason="")
        if findings:
            failure = Failure(Verdict.WRONG, min(finding.step or 1 for finding in findings))
            return replace(cell, verdict=Verdict.WRONG, failure=failure)
        if unjudged or kind.part_size == 1:
            reason = unjudged[0] if unjudged else "nothing that was compared would change under a swap"
            return replace(cell, verdict=Verdict.BLIND, reason=reason)
        return replace(cell, verdict=Verdict.PASS)


def can_share(specimen: Specimen) -> bool:
    """A hex splat overruns a buffer on a big-endian host, so it never has a neighbour."""
    return specimen.encoding != "hex-splat"


def _packs(specimens: Sequence[Specimen]) -> Iterator[Pack]:
    yield from ([specimen] for specimen in specimens if not can_share(specimen))
    others = sorted(filter(can_share, specimens), key=lambda each: each.route)
    for _, group in groupby(others, lambda specimen: specimen.route):
        same = list(group)
        if len(same) > _PACK:  # alike ones together, so that one kind that crashes spoils few modules
            same.sort(key=lambda specimen: (specimen.encoding, specimen.element.size))
        yield from (same[at : at + _PACK] for at in range(0, len(same), _PACK))


def _named_apart(pack: Pack) -> Pack:
    """The plainer forms of a specimen have its number."""
    numbers = [specimen.number for specimen in pack]
    return [replace(each, namesakes=numbers[:at].count(each.number)) for at, each in enumerate(pack)]


def _unless_refused(cell: Cell) -> Cell:
    """A type that a pipeline refuses on every host is endiff's guess gone wrong, and not the user's bad input."""
    return replace(cell, verdict=Verdict.SKIPPED, failure=None, bad_input=False) if cell.bad_input else cell
