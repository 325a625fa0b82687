"""Which changed lines the judged cells of a run executed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from endiff.cases.model import OWN, Case
from endiff.check.checker import Checker
from endiff.check.modes import check_cells
from endiff.config.known_bugs import KnownBugs
from endiff.config.yamlfile import load_file
from endiff.coverage.lines import ChangedFile, Counts, changed_lines
from endiff.coverage.profiles import ProfileReader, order_of
from endiff.judge.result import Cell, ChangedLine
from endiff.places import from_here
from endiff.plan.cells import Planned
from endiff.platforms import HOSTS
from endiff.toolchains.built.coverage import Instrumented
from endiff.toolchains.patched.listing import read_file
from endiff.toolchains.patched.parts import is_c_family

_MOST_SHARPENED = 6  # cases, for each line that did not run
_FARTHEST = 200  # lines between such a line and code that a case ran, for that case to count as near

Judged = Sequence[tuple[Planned, Cell]]


class LineCoverage:
    def __init__(self, checker: Checker, sources: Mapping[Path, Sequence[int]]) -> None:
        self._checker, self._engine = checker, checker.engine
        self._sources = {path: numbers for path, numbers in sources.items() if numbers and path.is_file()}

    def add_counting_twins(self, judged: Judged) -> Judged:
        """SPARC's tools count no lines. Its cases have also run on the big-endian host that they are compared with."""
        toolchains = self._engine.toolchains.items()
        big = {host: bool(each.instrumented) for host, each in toolchains if HOSTS[host].order == "big"}
        counting = next((host for host in big if big[host]), None)
        if counting is None or not self._files:
            return judged
        twins = {}
        for plan, _ in judged:
            twin = replace(plan, hosts=tuple(host if big.get(host, True) else counting for host in plan.hosts))
            twins[twin.id] = twin
        known = {plan.id for plan, _ in judged}
        missing = [twin for name, twin in twins.items() if name not in known]
        return [*judged, *zip(missing, check_cells(self._engine, missing), strict=True)]

    def lines(self, judged: Judged) -> tuple[ChangedLine, ...]:
        if not self._files:
            return ()
        on_big = [(plan, cell) for plan, cell in judged if cell.is_judged and _profiles(cell, "big")]
        big = self._counts("big", [cell for _, cell in on_big])
        lines = self._lines(big, {})
        if any(line.ran_on != "big" for line in lines):
            lines = self._lines(big, self._counts("little", self._twins([plan for plan, _ in on_big], judged)))
        return tuple(map(self._with_acceptance, lines))

    def nearest_cases(self, lines: Sequence[ChangedLine], judged: Judged) -> list[Case]:
        """The tests that ran the code closest to each line. A blind one counts: it is what sharpening is for."""
        by_profiles: dict[frozenset[bytes], list[tuple[Case, Cell]]] = {}
        for plan, cell in judged if lines else ():
            if plan.case.origin is OWN and (profiles := frozenset(_profiles(cell, "big"))):
                by_profiles.setdefault(profiles, []).append((plan.case, cell))
        counted = [(self._counts("big", [group[0][1]]), group) for group in by_profiles.values()]
        nearest: dict[Case, None] = {}
        for line in lines:
            path = next(path for path, file in self._files.items() if file.path == line.path)
            number = self._files[path].compiled_numbers[line.line]
            distances: dict[Case, int] = {}
            for counts, group in counted:
                distance = counts.get(path, Counts()).distance_to(number)
                if distance is not None and distance <= _FARTHEST:
                    distances |= {case: distance for case, _ in group}
            nearest |= dict.fromkeys(sorted(distances, key=distances.__getitem__)[:_MOST_SHARPENED])
        return list(nearest)

    def notes(self) -> Iterator[str]:
        uncounted = sorted(from_here(path) for path in self._sources if not is_c_family(path.name))
        if uncounted and self._parts("big"):
            yield f"Lines are not counted in {', '.join(uncounted)}: only generated code of theirs runs."

    @cached_property
    def _files(self) -> dict[Path, ChangedFile]:
        parts = self._parts("big")
        carried = {path: text for part in parts for path, text in part.carried.items()}
        files = {}
        for path, numbers in self._sources.items():
            if is_c_family(path.name) and any(path in part.files for part in parts):
                text = read_file(path)
                files[path] = ChangedFile(from_here(path), text, numbers, carried.get(path, text))
        return files

    def _lines(self, big: Mapping[Path, Counts], little: Mapping[Path, Counts]) -> list[ChangedLine]:
        lines: list[ChangedLine] = []
        for path, file in sorted(self._files.items()):
            lines += changed_lines(file, big.get(path, Counts()), little.get(path, Counts()))
        return lines

    def _twins(self, on_big: Sequence[Planned], judged: Judged) -> list[Cell]:
        """The same cases on the little-endian host, whether or not that is selected."""
        little = next(host for host in self._engine.compared_hosts if HOSTS[host].order == "little")
        twins = list(dict.fromkeys(replace(plan, hosts=(little,) * len(plan.hosts)) for plan in on_big))
        known = {plan.id: cell for plan, cell in judged}
        missing = [twin for twin in twins if twin.id not in known]
        return [*(known[twin.id] for twin in twins if twin.id in known), *check_cells(self._engine, missing)]

    def _parts(self, order: str) -> list[Instrumented]:
        toolchains = (each for each in self._engine.toolchains.values() if HOSTS[each.host].order == order)
        return [part for toolchain in toolchains for part in toolchain.instrumented]

    def _counts(self, order: str, cells: Sequence[Cell]) -> dict[Path, Counts]:
        profiles = {profile for cell in cells for profile in _profiles(cell, order)}
        return self._reader.counts(self._parts(order), profiles)

    @cached_property
    def _reader(self) -> ProfileReader:
        return ProfileReader(self._engine.toolbox.debian())

    def _with_acceptance(self, line: ChangedLine) -> ChangedLine:
        return replace(line, accepted=self._accepted.get((line.path, "".join(line.text.split())), ""))

    @cached_property
    def _accepted(self) -> dict[tuple[str, str], str]:
        file = self._checker.selection.config.known_bugs
        entries = load_file(file, KnownBugs).lines if file else ()
        return {(from_here(entry.file.resolve()), "".join(entry.text.split())): entry.reason for entry in entries}


def _profiles(cell: Cell, order: str) -> list[bytes]:
    return [profile for profile in cell.profiles if order_of(profile) == order]
