"""One program, from the runs that its cells need to their verdicts. docs/find-more.md has the rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from endiff.cases.conditions import Standing
from endiff.cases.files import input_of
from endiff.cases.model import Case
from endiff.digests import bytes_digest
from endiff.errors import EndiffError
from endiff.execute import edits, judging
from endiff.execute.choices import Choices, Fill, Jitter
from endiff.execute.driver import Integers
from endiff.execute.judging import Culprit, ProgramEvidence, ProgramRun, are_alike
from endiff.execute.leeway import NO_LEEWAY, Leeway, measure_leeway
from endiff.execute.lowering import PassPlace, places_of_passes
from endiff.execute.program_runs import Build, Hosts, ProgramRuns
from endiff.judge.items import Item, Outcome
from endiff.judge.result import Cell, Verdict
from endiff.judge.verdicts import decide, forgive
from endiff.plan.cells import DEFAULT_BIG_HOST, Planned
from endiff.platforms import HOSTS, TARGETS, native_target
from endiff.run.artifacts import Scratch
from endiff.run.case_runs import blank_cell, runs
from endiff.run.engine import Engine
from endiff.run.execution import Execution, Steps
from endiff.run.session import Progress, blocks, drive, show_share

_REPEATS, _REPEATS_BEFORE_AN_ALARM = 2, 12
_JITTERS = 4  # runs with other rounding
_IN_OWN_ORDER = (
    "the program was built again, with each target's own byte order in place of the one that the test states"
)
_LEFT_TO_THE_TARGET = (
    "some results differ as the test is written: those change with rounding or with what undefined values hold, "
    "and the runs agree once that is the same for all"
)


def check_programs(engine: Engine, planned: Sequence[Planned], progress: Progress) -> list[Cell]:
    engine.set_up(planned)
    cells = {each: blank_cell(each) for each in planned if not runs(each)}
    for block in blocks(list(filter(runs, planned))):
        shown = partial(show_share, progress, len(cells) / len(planned), len(block) / len(planned))
        with engine.session.block() as runner:
            programs = list(_programs(engine, block, runner.scratch))
            drive(programs, runner, shown)
        for program in programs:
            cells |= program.cells
    return [cells[each] for each in planned]


def _programs(engine: Engine, planned: Sequence[Planned], scratch: Scratch) -> Iterator["ProgramCells"]:
    by_case: dict[Case, list[Planned]] = defaultdict(list)
    for cell in planned:
        by_case[cell.case].append(cell)
    for case, cells in by_case.items():
        members, source = engine.members(case) or [cells[0].hosts], scratch.keep(input_of(case))
        home = max(members, key=lambda hosts: sum(HOSTS[host].order == "little" for host in hosts))
        yield ProgramCells(
            case, home, None, source, engine.config, engine.toolbox, scratch, planned=cells, members=members
        )


@dataclass(eq=False, kw_only=True)
class ProgramCells(Execution):
    """Is driven as an execution is, and then has the `cells` that were `planned`.

    Its `hosts` are the case's home: the little-endian ones among the `members`, where the case allows that.
    """

    planned: Sequence[Planned]
    members: Sequence[Hosts]
    cells: dict[Planned, Cell] = field(default_factory=dict)

    def steps(self) -> Steps[None]:
        for planned in self.planned:
            try:
                self.cells[planned] = yield from self._cell(planned)
            except EndiffError as error:
                self.cells[planned] = decide(blank_cell(planned), [Item(Outcome.BROKEN, reason=str(error))], ())

    @cached_property
    def _runs(self) -> ProgramRuns:
        return ProgramRuns(self.case, self.hosts, self.source, self.config, self.toolbox, self.scratch)

    def _cell(self, planned: Planned) -> Steps[Cell]:
        assert planned.target
        blank = replace(blank_cell(planned), mlir=min(self.toolbox.toolchain(host).mlir for host in planned.hosts))
        standing = self._standing_of(planned.target)
        if standing.unsupported:
            return replace(blank, reason=standing.unsupported)
        build = Build(planned.hosts, planned.target)
        cell = yield from self._judge_with_excuses(blank, build)
        if cell.verdict not in (Verdict.PASS, Verdict.BLIND) and self._runs.states_order(planned.hosts):
            restated = yield from self._judge_with_excuses(blank, replace(build, in_own_order=True))
            if _agrees(restated) or (restated.failure and not cell.failure):
                cell = _with_note(restated, _IN_OWN_ORDER)
        if cell.failure and any(map(self._is_marked, (*planned.hosts, planned.target))):
            return forgive(cell, "XFAIL", "the test is marked XFAIL")
        return cell

    def _standing_of(self, platform: str) -> Standing:
        """lit's conditions speak of hosts. A target that is none takes the place of the usual host of its order."""
        if platform not in HOSTS:
            platform = DEFAULT_BIG_HOST if TARGETS[platform].order == "big" else native_target().name
        standing = self.case.standings.get(platform, Standing())
        return standing.with_release(self.toolbox.toolchain(self.hosts[-1]).mlir)

    def _is_marked(self, platform: str) -> bool:
        """Only an XFAIL that tells the byte orders apart speaks of a difference between them."""
        marked, native = (self._standing_of(each).expected_to_fail for each in (platform, native_target().name))
        return marked and not native

    def _judge_with_excuses(self, blank: Cell, build: Build) -> Steps[Cell]:
        """A difference is excused only if it goes when all targets choose alike, and that result follows the choice."""
        cell, evidence = yield from self._judge_build(blank, build)
        if not cell.failure:
            return cell
        chosen = replace(build, choices=Choices(unfuses=self.case.directives.tolerance is None))
        alike, _ = yield from self._judge_build(blank, chosen)
        native = replace(self._runs.build_of(evidence.native), choices=chosen.choices)
        if alike.findings and (of_library := (yield from self._leeway_of_rounding(native, Jitter.LIBRARY))).by_series:
            alike, _ = yield from self._judge_build(blank, chosen, of_library)
        if not _agrees(alike):
            return cell
        if evidence.own.record is None:
            fills = yield from self._with_each_fill(evidence.own, chosen)
            return (
                _with_note(alike, _LEFT_TO_THE_TARGET) if len({(run.digest, run.ending) for run in fills}) > 1 else cell
            )
        leeway = yield from self._leeway_of_rounding(native, Jitter.ALL)
        for run in evidence.compared_runs:
            records = [each.record for each in (yield from self._with_each_fill(run, chosen)) if each.record]
            if records:
                leeway |= measure_leeway(records[0], records[1:], is_bounded=False)
        cell, _ = yield from self._judge_build(blank, build, leeway)
        return cell if cell.failure else _with_note(cell, _LEFT_TO_THE_TARGET)

    def _with_each_fill(self, run: ProgramRun, chosen: Build) -> Steps[list[ProgramRun]]:
        assert chosen.choices
        build, runs = self._runs.build_of(run), []
        for fill in Fill:
            runs.append((yield from self._runs.run(replace(build, choices=replace(chosen.choices, fill=fill)))))
        return [each for each in runs if not each.obstacle]

    def _leeway_of_rounding(self, native: Build, jitter: Jitter) -> Steps[Leeway]:
        """None for a file that states its tolerance."""
        assert native.choices
        base, records = (yield from self._runs.run(native)).record, []
        if base is None or self.case.directives.tolerance is not None:
            return NO_LEEWAY
        for seed in range(_JITTERS):
            run = yield from self._runs.run(replace(native, choices=replace(native.choices, jitter=jitter, seed=seed)))
            records += [run.record] if run.record else []
        return measure_leeway(base, records, is_bounded=True)

    def _judge_build(
        self, blank: Cell, build: Build, leeway: Leeway = NO_LEEWAY
    ) -> Steps[tuple[Cell, ProgramEvidence]]:
        evidence = yield from self._evidence(build, _REPEATS, leeway)
        items = list(judging.items(evidence))
        if any(item.finding or item.status for item in items):
            evidence = yield from self._evidence(build, _REPEATS_BEFORE_AN_ALARM, leeway)
            items = list(judging.items(evidence))
        own = evidence.own
        blank = replace(blank, steps=own.steps or blank.steps, cached=own.cached)
        blank = replace(blank, output_digest=bytes_digest(own.digest.encode()))
        cell = decide(blank, items, [item.finding for item in items if item.finding])
        culprit = evidence.culprit if cell.verdict is Verdict.WRONG else None
        return replace(cell, culprit=culprit.place.name if culprit else ""), evidence

    def _evidence(self, build: Build, repeats: int, leeway: Leeway) -> Steps[ProgramEvidence]:
        stated = self.case.directives
        base, is_repeatable = yield from self._on_the_native_target(build, repeats)
        native = yield from self._runs.run(base)
        evidence = ProgramEvidence(self._runs.entry, stated.tolerance, native, native, is_repeatable, leeway=leeway)
        if not is_repeatable:
            return evidence
        own = replace(base, hosts=build.hosts, target=build.target)
        evidence = replace(evidence, own=(yield from self._runs.run(own)))
        if evidence.own.record is None:
            return evidence
        peer = self._peer_of(own, base)
        searched = peer.target if peer and own == base else own.target
        return replace(
            evidence,
            peer=(yield from self._runs.run(peer)) if peer else None,
            culprit=(yield from self._culprit(base, searched, leeway)) if TARGETS[searched].order == "big" else None,
            peer_is_marked=own == base and self._is_marked(searched),
            may_depend_on_order=not stated.results_depend_on_order and TARGETS[searched].order == "big",
        )

    def _on_the_native_target(self, own: Build, repeats: int) -> Steps[tuple[Build, bool]]:
        """The build whose inputs the program can take, and whether it then runs and is repeatable."""
        build = replace(own, hosts=self.hosts, target=native_target().name)
        module = yield from self._runs.module_text(build)
        widest = Integers.ELEMENTS if edits.has_loops(module) else Integers.ALL
        for integers in (Integers.NONE,) if edits.shifts_by_a_variable(module) else (widest, Integers.NONE):
            build = replace(build, integers=integers)
            if (yield from self._is_repeatable(build, repeats)):
                return build, True
        return build, False

    def _is_repeatable(self, build: Build, repeats: int) -> Steps[bool]:
        first = yield from self._runs.run(build)
        for repeat in range(1, repeats + 1):
            if (
                first.record is None
                or (yield from self._runs.run(replace(build, repeat=repeat))).digest != first.digest
            ):
                return False
        return True

    def _peer_of(self, own: Build, base: Build) -> Build | None:
        """It never depends on which cells are selected."""
        named = self.case.directives.targets or (DEFAULT_BIG_HOST,)
        bigs = (name for name in named if TARGETS[name].order == "big" and not self._standing_of(name).unsupported)
        big = replace(base, target=name) if (name := next(bigs, None)) else None
        if not self.case.directives.results_depend_on_order:
            return big if own == base else base
        same_order = big if TARGETS[own.target].order == "big" else base
        if same_order != own:
            return same_order
        order = HOSTS[own.hosts[0]].order
        others = (hosts for hosts in self.members if all(HOSTS[host].order != order for host in hosts))
        return next((replace(own, hosts=hosts) for hosts in others), None)

    def _culprit(self, base: Build, target: str, leeway: Leeway) -> Steps[Culprit | None]:
        """Leave out each pass that the program can do without, from the last to the first.

        Those that made no difference stay out, since one pass can repeat another's fault and so hide it. A pass that
        is needed only because they are gone is tried alone.
        """
        tolerance, gone = self.case.directives.tolerance, frozenset[PassPlace]()
        native = yield from self._runs.run(base)
        with_it = yield from self._runs.run(replace(base, target=target))
        for place in reversed(list(places_of_passes(self._runs.own_steps(self.hosts))) if with_it.record else []):
            for without in dict.fromkeys((gone | {place}, frozenset([place]))):
                without_it = yield from self._if_kept(replace(base, without=without), native, target)
                if without_it and not are_alike(without_it, with_it, tolerance, leeway):
                    return Culprit(place, with_it, without_it)
                if without_it:
                    gone = max(gone, without, key=len)
                    break
        return None

    def _if_kept(self, build: Build, native: ProgramRun, target: str) -> Steps[ProgramRun | None]:
        """The build's run on the target, if it runs there and gives the native target's results as they were."""
        if not are_alike((yield from self._runs.run(build)), native, self.case.directives.tolerance):
            return None
        run = yield from self._runs.run(replace(build, target=target))
        return run if run.record else None


def _agrees(cell: Cell) -> bool:
    return bool(cell.compared) and not cell.failure


def _with_note(cell: Cell, note: str) -> Cell:
    return replace(cell, unjudged=(*cell.unjudged, note))
