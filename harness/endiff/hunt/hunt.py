"""A whole hunt: generate, judge, group by cause, confirm, and tell new groups from known ones."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from endiff.cases.files import corpus, read_cases
from endiff.config.known_bugs import KnownBug, load_known_bugs
from endiff.diagnose.reduce import reduced
from endiff.diagnose.tester import Tester, is_failing
from endiff.engine.check import records
from endiff.engine.plan import Planned
from endiff.engine.rerun import option_words, program, shell_line
from endiff.errors import EndiffError, UsageError, unknown_name
from endiff.hunt.causes import cause_of, plainest
from endiff.hunt.generate import Space
from endiff.hunt.routes import OWN, ROUTES, Route, fixture, own_route
from endiff.hunt.specimens import Specimen
from endiff.hunt.trials import Outcomes, Trials
from endiff.judge.forgive import covers, forgiven
from endiff.judge.result import Cell, Report, Verdict, plan_digest

_CONFIRMATIONS = 3  # members of a group that are tried alone before it counts as unconfirmed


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
    status: str  # "new", "known" or "unconfirmed"
    cases: tuple[int, ...]
    types: tuple[str, ...]
    kinds: tuple[str, ...]
    example: str  # a fixture
    cell: Cell  # the example's, from a run of its own


def hunt(tester: Tester, aim: Aim, progress: Callable[[float], None] = lambda _: None) -> tuple[Report, list[Group]]:
    selection = tester.selection
    routes = _routes(aim, selection.options.run)
    mlir = min(tester.engine.toolbox.toolchain(host).mlir for host in {*selection.hosts, *tester.engine.panel})
    space = Space(routes, mlir, aim.types, aim.encodings)
    specimens = [space.specimen(aim.seed, number) for number in dict.fromkeys(aim.only or range(1, aim.cases + 1))]
    trials = Trials(tester, {**ROUTES, **routes})
    if OWN in routes:
        trials.control(OWN)
    outcomes = trials.together(specimens, progress)
    failures = {specimen: outcomes[specimen] for specimen in specimens if any(map(is_failing, outcomes[specimen]))}
    simplest = plainest(failures, trials, mlir)
    members: dict[str, list[Specimen]] = {}
    for specimen, simple in simplest.items():
        members.setdefault(cause_of(simple, failures[specimen]), []).append(specimen)
    confirmed = _confirmed({cause: [simplest[each] for each in group] for cause, group in members.items()}, trials)
    bugs = _known_causes(tester)
    groups = []
    for cause, group in sorted(members.items()):
        example, cells = confirmed.get(cause, (group[0], outcomes[group[0]]))
        failing = list(filter(is_failing, cells))
        known = [next((bug for bug in bugs.get(cause, ()) if _speaks_of(bug, cell)), None) for cell in failing]
        status = "unconfirmed" if cause not in confirmed else "known" if all(known) else "new"
        for specimen in group:
            outcomes[specimen] = [_as_member(cell, cause, status, known[0]) for cell in outcomes[specimen]]
        targets = ", ".join(dict.fromkeys(cell.target for cell in failing if cell.target))
        text = f"// ENDIFF: cause: {cause}\n" + f"// ENDIFF: targets: [{targets}]\n" * bool(targets)
        text += fixture(trials.routes[example.route], [example])
        if not aim.no_reduce and cause in confirmed:
            text = _reduced(tester, text, failing[0])
        found = [cell for specimen in group for cell in failures[specimen]]
        kinds = {finding.kind for cell in found for finding in cell.findings}
        kinds |= {cell.failure.status for cell in found if cell.failure and cell.failure.status}
        types = tuple(dict.fromkeys(specimen.type for specimen in group))
        numbers = tuple(specimen.number for specimen in group)
        shown = _named(failing[0], example, _command(tester, aim, group[0].number))
        groups.append(Group(cause, status, numbers, types, tuple(sorted(kinds)), text, shown))
    return _report(tester, aim, specimens, outcomes, groups), groups


def _routes(aim: Aim, pipeline: str | None) -> dict[str, Route]:
    for name in set(aim.paths) - set(ROUTES):
        raise UsageError(unknown_name("path", name, ROUTES))
    chosen = {name: route for name, route in ROUTES.items() if name in aim.paths or not (aim.paths or pipeline)}
    return {**chosen, OWN: own_route(pipeline, aim.holder)} if pipeline else chosen


def _confirmed(groups: Mapping[str, Sequence[Specimen]], trials: Trials) -> dict[str, tuple[Specimen, list[Cell]]]:
    """For each cause, a specimen that fails in a module of its own."""
    queues = {cause: sorted(set(group), key=lambda each: (each.count, each.number)) for cause, group in groups.items()}
    found: dict[str, tuple[Specimen, list[Cell]]] = {}
    for attempt in range(_CONFIRMATIONS):
        chosen = {cause: queue[attempt] for cause, queue in queues.items() if cause not in found and queue[attempt:]}
        outcomes = trials.alone(list(chosen.values()))
        found |= {
            cause: (each, outcomes[each]) for cause, each in chosen.items() if any(map(is_failing, outcomes[each]))
        }
    return found


def _known_causes(tester: Tester) -> dict[str, list[KnownBug]]:
    """A generated case has no entry of its own. Its cause is known if an entry's fixture names that cause."""
    files = filter(None, (corpus() / "known-bugs.yaml", tester.selection.config.known_bugs))
    bugs: dict[str, list[KnownBug]] = {}
    for bug in (bug for file in files for bug in load_known_bugs(file)):
        for cause in read_cases(bug.case, tester.selection.reader)[0].directives.cause:
            bugs.setdefault(cause, []).append(bug.model_copy(update={"pipeline": ()}))
    return bugs


def _speaks_of(bug: KnownBug, cell: Cell) -> bool:
    return covers(bug, cell) and cell.failure is not None and cell.failure.verdict == bug.verdict


def _as_member(cell: Cell, cause: str, status: str, bug: KnownBug | None) -> Cell:
    if not is_failing(cell):
        return cell
    if status == "unconfirmed":
        reason = f"it failed among other constants, but no case of the group {cause} fails alone"
        return replace(cell, verdict=Verdict.ERROR, reason=reason)
    if bug and status == "known":
        return forgiven(cell, "known-bugs", f"{cause}: {bug.reason or bug.link}")
    return replace(cell, note=f"{cause}: a new group")


def _reduced(tester: Tester, text: str, cell: Cell) -> str:
    with tester.cases([text.encode()], "case.mlir") as [case]:
        try:
            return reduced(tester, Planned(case, cell.hosts, cell.target)).text
        except EndiffError:  # a fault that corrupts memory need not come back; the example is small as it is
            return text


def _command(tester: Tester, aim: Aim, number: int) -> str:
    options = tester.selection.options
    repeated = {"path": aim.paths, "type": aim.types, "encoding": aim.encodings}
    repeated |= {"host": options.hosts, "target": options.targets, "holder": (aim.holder,) * bool(options.run)}
    words = [word for flag, values in repeated.items() for value in values for word in (f"--{flag}", value)]
    return shell_line(
        [*program(), "hunt", "--seed", str(aim.seed), "--only", str(number), *words, *option_words(options)]
    )


def _named(cell: Cell, specimen: Specimen, command: str) -> Cell:
    case = f"hunt/{specimen.seed}/{specimen.number}"
    pipeline = f"{specimen.route}-{specimen.encoding}-{specimen.shaped().removeprefix('tensor<').removesuffix('>')}"
    findings = tuple(replace(finding, line=None) for finding in cell.findings)
    id = f"{case}::{pipeline}[{cell.id.rpartition('[')[2]}"
    return replace(cell, id=id, case=case, path=case, line=1, pipeline=pipeline, findings=findings, command=command)


def _report(tester: Tester, aim: Aim, specimens: Iterable[Specimen], outcomes: Outcomes, groups: list[Group]) -> Report:
    cells: list[Cell] = []
    for specimen in specimens:
        command = _command(tester, aim, specimen.number)
        cells += (_named(cell, specimen, command) for cell in outcomes[specimen])
    toolchains = tuple(records(sorted(tester.engine.toolchains.values(), key=lambda toolchain: toolchain.host)))
    return Report(
        tuple(cells),
        toolchains,
        plan=plan_digest(cell.id for cell in cells),
        extra={"seed": aim.seed, "groups": groups},
    )
