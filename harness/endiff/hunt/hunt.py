"""A whole hunt: generate, judge, group by cause, and tell new groups from known ones."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from endiff.baseline.forgive import covers
from endiff.cases.files import corpus, read_cases
from endiff.check.checker import records
from endiff.check.rerun import option_words, program, shell_line
from endiff.config.known_bugs import KnownBug, load_known_bugs
from endiff.diagnose.reduce import reduce_case
from endiff.diagnose.tester import Tester, is_failing
from endiff.errors import EndiffError, UsageError, unknown_name
from endiff.hunt.causes import cause_of, plainest
from endiff.hunt.generate import Space
from endiff.hunt.routes import OWN, ROUTES, Route, fixture, own_route
from endiff.hunt.specimens import Specimen
from endiff.hunt.trials import Outcomes, Trials
from endiff.judge.result import Cell, Report, plan_digest
from endiff.judge.verdicts import forgive
from endiff.plan.cells import Planned


@dataclass(frozen=True)
class Aim:
    seed: int = 0
    cases: int = 200
    only: tuple[int, ...] = ()
    paths: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    encodings: tuple[str, ...] = ()
    holder: str = "arith"
    no_reduce: bool = False


@dataclass(frozen=True)
class Group:
    """Failures with one cause."""

    cause: str
    status: str  # "new" or "known"
    cases: tuple[int, ...]
    types: tuple[str, ...]
    kinds: tuple[str, ...]
    example: str  # a fixture
    cell: Cell  # the example's


def hunt(tester: Tester, aim: Aim, progress: Callable[[float], None] = lambda _: None) -> tuple[Report, list[Group]]:
    selection = tester.selection
    routes = _routes(aim, selection.options.run)
    mlir = min(tester.engine.toolbox.toolchain(host).mlir for host in {*selection.hosts, *tester.engine.compared_hosts})
    space = Space(routes, mlir, aim.types, aim.encodings)
    specimens = [space.specimen(aim.seed, number) for number in dict.fromkeys(aim.only or range(1, aim.cases + 1))]
    trials = Trials(tester, {**ROUTES, **routes})
    if OWN in routes:
        trials.require_working(OWN)
    outcomes = trials.outcomes(specimens, progress)
    failures = {specimen: outcomes[specimen] for specimen in specimens if any(map(is_failing, outcomes[specimen]))}
    simplest = plainest(failures, trials, mlir)
    members: dict[str, list[Specimen]] = {}
    for specimen, simple in simplest.items():
        members.setdefault(cause_of(simple, failures[specimen]), []).append(specimen)
    bugs = _known_causes(tester)
    groups = []
    for cause, group in sorted(members.items()):
        example = min((simplest[each] for each in group), key=lambda each: (each.count, each.number))
        failing = list(filter(is_failing, trials.outcomes([example])[example]))
        bug = _bug_behind(failing, bugs.get(cause, ()))
        for specimen in group:
            outcomes[specimen] = [_as_member(cell, cause, bug) for cell in outcomes[specimen]]
        text = _example_text(cause, fixture(trials.routes[example.route], example), failing)
        groups.append(
            Group(
                cause=cause,
                status="known" if bug else "new",
                cases=tuple(each.number for each in group),
                types=tuple(dict.fromkeys(each.type for each in group)),
                kinds=_kinds([cell for each in group for cell in failures[each]]),
                example=text if aim.no_reduce else _reduce_text(tester, text, failing[0]),
                cell=_name_cell(failing[0], example, _command(tester, aim, group[0].number)),
            )
        )
    return _report(tester, aim, specimens, outcomes, groups), groups


def _example_text(cause: str, text: str, failing: Iterable[Cell]) -> str:
    directives = [f"cause: {cause}"]
    if targets := dict.fromkeys(cell.target for cell in failing if cell.target):
        directives.append(f"targets: [{', '.join(targets)}]")
    return "".join(f"// ENDIFF: {directive}\n" for directive in directives) + text


def _kinds(cells: Sequence[Cell]) -> tuple[str, ...]:
    kinds = {finding.kind for cell in cells for finding in cell.findings}
    statuses = {cell.failure.status for cell in cells if cell.failure and cell.failure.status}
    return tuple(sorted(kinds | statuses))


def _routes(aim: Aim, pipeline: str | None) -> dict[str, Route]:
    for name in set(aim.paths) - set(ROUTES):
        raise UsageError(unknown_name("path", name, ROUTES))
    chosen = {name: route for name, route in ROUTES.items() if name in aim.paths or not (aim.paths or pipeline)}
    return {**chosen, OWN: own_route(pipeline, aim.holder)} if pipeline else chosen


def _known_causes(tester: Tester) -> dict[str, list[KnownBug]]:
    """A generated case has no entry of its own. Its cause is known if an entry's fixture names that cause."""
    files = filter(None, (corpus() / "known-bugs.yaml", tester.selection.config.known_bugs))
    bugs: dict[str, list[KnownBug]] = {}
    for bug in (bug for file in files for bug in load_known_bugs(file)):
        for cause in read_cases(bug.case, tester.selection.reader)[0].directives.cause:
            bugs.setdefault(cause, []).append(bug.model_copy(update={"pipeline": ()}))
    return bugs


def _bug_behind(failing: Iterable[Cell], bugs: Sequence[KnownBug]) -> KnownBug | None:
    """The entry for the first cell, if every cell has one."""
    found = [_find_bug(cell, bugs) for cell in failing]
    return found[0] if all(found) else None


def _find_bug(cell: Cell, bugs: Sequence[KnownBug]) -> KnownBug | None:
    return next((bug for bug in bugs if _speaks_of(bug, cell)), None)


def _speaks_of(bug: KnownBug, cell: Cell) -> bool:
    return covers(bug, cell) and cell.failure is not None and cell.failure.verdict == bug.verdict


def _as_member(cell: Cell, cause: str, bug: KnownBug | None) -> Cell:
    if not is_failing(cell):
        return cell
    if bug:
        return forgive(cell, "known-bugs", f"{cause}: {bug.reason or bug.link}")
    return replace(cell, note=f"{cause}: a new group")


def _reduce_text(tester: Tester, text: str, cell: Cell) -> str:
    with tester.cases([text.encode()], "case.mlir") as [case]:
        try:
            return reduce_case(tester, Planned(case, cell.hosts, cell.target)).text
        except EndiffError:  # a fault that corrupts memory need not come back; the example is small as it is
            return text


def _command(tester: Tester, aim: Aim, number: int) -> str:
    options = tester.selection.options
    repeated = {"path": aim.paths, "type": aim.types, "encoding": aim.encodings}
    repeated |= {"host": options.hosts, "target": options.targets, "holder": (aim.holder,) if options.run else ()}
    words = []
    for flag, values in repeated.items():
        for value in values:
            words += [f"--{flag}", value]
    return shell_line(
        [*program(), "hunt", "--seed", str(aim.seed), "--only", str(number), *words, *option_words(options)]
    )


def _name_cell(cell: Cell, specimen: Specimen, command: str) -> Cell:
    case = f"hunt/{specimen.seed}/{specimen.number}"
    pipeline = f"{specimen.route}-{specimen.encoding}-{specimen.spell_type().removeprefix('tensor<').removesuffix('>')}"
    findings = tuple(replace(finding, line=None) for finding in cell.findings)
    id = f"{case}::{pipeline}[{cell.id.rpartition('[')[2]}"
    return replace(cell, id=id, case=case, path=case, line=1, pipeline=pipeline, findings=findings, command=command)


def _report(tester: Tester, aim: Aim, specimens: Iterable[Specimen], outcomes: Outcomes, groups: list[Group]) -> Report:
    cells: list[Cell] = []
    for specimen in specimens:
        command = _command(tester, aim, specimen.number)
        cells += (_name_cell(cell, specimen, command) for cell in outcomes[specimen])
    toolchains = tuple(records(sorted(tester.engine.toolchains.values(), key=lambda toolchain: toolchain.host)))
    return Report(
        tuple(cells),
        toolchains,
        plan=plan_digest(cell.id for cell in cells),
        extra={"seed": aim.seed, "groups": groups},
    )
