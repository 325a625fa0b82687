"""Judge specimens, each as a fixture of its own."""

from collections.abc import Mapping, Sequence
from itertools import islice

from endiff.diagnose.tester import Tester
from endiff.errors import EndiffError, UsageError
from endiff.hunt.generate import fit_to_route
from endiff.hunt.routes import Route, fixture
from endiff.hunt.specimens import Specimen
from endiff.judge.result import Cell, Verdict
from endiff.judge.verdicts import skip_bad_input
from endiff.report.words import headline
from endiff.run.session import Progress

_AT_ONCE = 200  # fixtures on disk

Outcomes = dict[Specimen, list[Cell]]


class Trials:
    def __init__(self, tester: Tester, routes: Mapping[str, Route]) -> None:
        self.tester, self.routes = tester, routes
        self._outcomes: Outcomes = {}

    def outcomes(self, specimens: Sequence[Specimen], progress: Progress = lambda _: None) -> Outcomes:
        """No specimen runs twice."""
        fresh = [specimen for specimen in dict.fromkeys(specimens) if specimen not in self._outcomes]
        for start in range(0, len(fresh), _AT_ONCE):
            progress(start / len(fresh))
            part = fresh[start : start + _AT_ONCE]
            for specimen, cells in zip(part, self._judge_specimens(part), strict=True):
                self._outcomes[specimen] = [skip_bad_input(cell) for cell in cells]
        return {specimen: self._outcomes[specimen] for specimen in specimens}

    def require_working(self, route: str) -> None:
        """The user's pipeline must at least carry the plainest of constants."""
        [cells] = self._judge_specimens([fit_to_route(Specimen(0, route, "i32", "decimal", (2,)), self.routes[route])])
        if broken := next((cell for cell in cells if cell.verdict is Verdict.ERROR), None):
            raise (UsageError if broken.bad_input else EndiffError)(
                f"even a plain constant cannot be judged on the path '{route}': {headline(broken)}",
                "The pipeline must keep each constant's symbol; try another --holder.",
            )

    def _judge_specimens(self, specimens: Sequence[Specimen]) -> list[list[Cell]]:
        texts = (fixture(self.routes[specimen.route], specimen).encode() for specimen in specimens)
        with self.tester.cases(texts, "case.mlir") as cases:
            plans = [self.tester.selection.plan([case]) for case in cases]
            cells = iter(self.tester.check([cell for plan in plans for cell in plan]))
        return [list(islice(cells, len(plan))) for plan in plans]
