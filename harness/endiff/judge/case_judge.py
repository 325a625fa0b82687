"""Gather the items of each cell of one case and target, from the three judges, and give the cells their verdicts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from endiff.cases.model import Case
from endiff.digests import bytes_digest
from endiff.judge import early_stops, own_steps, peers, program, source, stated, unjudged
from endiff.judge.evidence import Trace
from endiff.judge.findings import Place, distinct_findings
from endiff.judge.follow import Identity
from endiff.judge.items import Item, Outcome
from endiff.judge.lines import SourceLines
from endiff.judge.peers import JudgedTrace
from endiff.judge.result import Basis, Cell, Finding, Verdict
from endiff.judge.samples import join_samples
from endiff.judge.verdicts import decide, forgive

MARKED_PEER_DISAGREES = "which disagrees"

_AT_FAULT = (Outcome.FAILED, Outcome.WRONG, Outcome.BROKEN)
_NEVER_NOISE = ("byte-swap", "word-swap", "nan-sign", "last-bit")
_ANY_CELL = Cell("", "", (), None, Verdict.SKIPPED)


class CaseJudge:
    """Every cell is judged against the same `members`, whatever else is selected.

    Where `%if` gives a member other commands than a cell has, its `counterparts` hold its run of the cell's commands,
    by the cell's trace and the member's. The cell is compared with that.
    """

    def __init__(
        self, case: Case, members: Sequence[Trace], counterparts: Mapping[tuple[Trace, Trace], Trace] = {}
    ) -> None:
        self.case, self.members, self._counterparts = case, members, counterparts
        self._follower = source.ConstantFollower(case)
        self._followed = {trace: self._follower.follow(trace) for trace in (*members, *counterparts.values())}
        self._witnesses = {trace: source.Witness.of(trace, found) for trace, found in self._followed.items()}
        self._judged_traces: dict[Trace, JudgedTrace] = {}
        self._items: dict[Trace, list[Item]] = {}
        self._cells: dict[Trace, Cell] = {}
        self._reruns: Sequence[Trace] = ()

    def allow_for_noise(self, reruns: Sequence[Trace]) -> None:
        """From now on, excuse what varies between these runs of the case on the little-endian host."""
        self._reruns, self._items, self._cells = reruns, {}, {}

    def may_be_noise(self, trace: Trace) -> bool:
        """Whether the cell has a dispute that more runs on the little-endian host could explain."""
        items = self.items(trace)
        if any(item.outcome is Outcome.FAILED for item in items):
            return False
        disputes = (item.finding for item in items if item.outcome is Outcome.DISPUTED)
        return any(finding and finding.kind not in _NEVER_NOISE for finding in disputes)

    def fails(self, trace: Trace) -> bool:
        """Whether the three judges find a fault, whatever lit would say."""
        return self._before_lit(trace).verdict.is_fault

    def cell(self, blank: Cell, trace: Trace, lit: Mapping[Trace, str] = {}) -> Cell:
        """`lit` has "pass" or "fail" for each host on which it is known what lit would say."""
        lit = {each: said for each, said in lit.items() if not early_stops.says_nothing_of_the_host(each)}
        items = [*self.items(trace), *self._lit_dispute(trace, lit)]
        cell = self._decide_cell(replace(blank, lit=lit.get(trace)), trace, items)
        if trace.expected_to_fail and cell.failure and not cell.incomplete and self._xfail_covers(trace):
            return forgive(cell, "XFAIL", "the test is marked XFAIL")
        if trace.expected_to_fail and cell.verdict.is_fault:
            return replace(cell, note="the test is marked XFAIL, but not for this")
        if cell.verdict is Verdict.DIFFERS and not cell.incomplete and self._disputes_only_marked_hosts(cell, trace):
            return forgive(
                cell, "XFAIL", f"the test is marked XFAIL for {cell.findings[0].against}, {MARKED_PEER_DISAGREES}"
            )
        return cell

    def items(self, trace: Trace) -> list[Item]:
        if trace not in self._items:
            items = [*self._judge_trace(trace).items, *self._against_peers(trace), *self._unseen(trace)]
            if not any(item.finding for item in items):  # which would explain a refusal
                items += early_stops.judge_obstacle(trace, self._peers(trace))
            self._items[trace] = items
        return self._items[trace]

    def _peers(self, trace: Trace) -> list[Trace]:
        return [member for member in self.members if member is not trace]

    def _like_for_like(self, trace: Trace, peer: Trace) -> Trace:
        return self._counterparts.get((trace, peer), peer)

    def _judge_trace(self, trace: Trace) -> JudgedTrace:
        """The cell after the judges that need no comparison with another host's output."""
        if trace in self._judged_traces:
            return self._judged_traces[trace]
        case, others = self.case, [self._like_for_like(trace, peer) for peer in self._peers(trace)]
        if trace in self._counterparts.values():
            others = []
        if trace not in self._followed:
            self._followed[trace] = self._follower.follow(trace)
        followed, lines = self._followed[trace], SourceLines(trace, self._followed[trace])
        items = list(early_stops.items(trace, others, is_probe=not case.written, may_be_invalid=case.may_be_invalid))
        settled: dict[Place, Item] = {}

        def add(found: Iterable[Item]) -> None:
            for item in list(found):
                items.append(item)
                if item.constant and (item.outcome is Outcome.WRONG or (item.step, item.constant) not in settled):
                    settled[item.step, item.constant] = item

        add(stated.items(case, trace))
        add(source.items(case, trace, followed, [self._witnesses[peer] for peer in others], settled))
        add(own_steps.after_last_lowering(case, trace, settled, lines))
        add(own_steps.hidden_constants(case, trace, settled, lines))
        add(own_steps.stray_indices(case, trace, settled, lines))
        add(program.items(case, trace))
        add(unjudged.items(case, trace, followed, _is_only_host(trace, others)))
        self._judged_traces[trace] = JudgedTrace(trace, join_samples(items, followed), settled, lines)
        return self._judged_traces[trace]

    def _is_charged(self, trace: Trace) -> bool:
        """Whether the cell is shown to be at fault, so that its other differences count against it alone."""
        return any(item.outcome in _AT_FAULT for item in self._judge_trace(trace).items)

    def _against_peers(self, trace: Trace) -> Iterator[Item]:
        """Agreement with any peer counts. Disputes come from one peer, so that a fault is not listed for each."""
        runs = {peer: self._like_for_like(trace, peer) for peer in self._peers(trace)}
        others = sorted(
            runs, key=lambda peer: (not runs[peer].completed, self._is_charged(peer), peer.expected_to_fail)
        )
        innocent = [peer for peer in others if runs[peer].stages and not self._is_charged(peer)]
        accusers = innocent or (others if self._is_charged(trace) else [])
        accused = False
        for peer in others:
            theirs = self._judge_trace(peer) if runs[peer] is peer else self._judge_counterpart(runs[peer])
            items = list(peers.items(self.case, self._judge_trace(trace), theirs, self._reruns))
            if runs[peer] is not peer:
                yield Item(Outcome.NOTED, reason=_describe_counterpart(trace, runs[peer]))
            disputes = [item for item in items if item.outcome is Outcome.DISPUTED]
            yield from (item for item in items if item.outcome is not Outcome.DISPUTED)
            if disputes and peer in accusers and not accused:
                accused = True
                yield from disputes
            elif disputes and peer not in accusers:
                yield Item(Outcome.NOTED, reason=f"what differs on {peer.name} counts against it alone")
        yield from self._without_other_order(trace, [runs[peer] for peer in others])

    def _judge_counterpart(self, run: Trace) -> JudgedTrace:
        """It has no cell in which to be `wrong`, so its wrong values must count as disputes."""
        judged = self._judge_trace(run)
        right = {place: item for place, item in judged.settled.items() if item.outcome is Outcome.RIGHT}
        return replace(judged, items=(), settled=right)

    def _unseen(self, trace: Trace) -> Iterator[Item]:
        """Only another host can judge what a pass computed. A little-endian cell does not answer for its absence."""
        runs = [self._like_for_like(trace, peer) for peer in self._peers(trace)]
        needs_peer = "big" in trace.orders or any(run not in self.members for run in runs)
        if needs_peer and trace.completed and not _is_only_host(trace, runs):
            other_order = [run for run in runs if run.orders != trace.orders]
            compared = {number for run in other_order for number in peers.list_compared_steps(trace, run)}
            yield from unjudged.computed_constants(self.case, trace, self._judge_trace(trace).settled, compared)

    def _without_other_order(self, trace: Trace, others: list[Trace]) -> Iterator[Item]:
        other_order = [peer for peer in others if peer.orders != trace.orders]
        if not trace.completed or any(peer.completed for peer in other_order):
            return
        if _is_only_host(trace, others):
            yield Item(Outcome.NOTED, reason=f"no {other_order[0].orders[-1]}-endian host ran: none has the tools")
        else:
            yield Item(Outcome.NOTED, reason="no host of the other byte order completed this case")
        for peer in others:
            if peer.error:
                yield Item(Outcome.BROKEN, reason=f"its peer {peer.name} could not run: {peer.error}")

    def _decide_cell(self, blank: Cell, trace: Trace, items: list[Item]) -> Cell:
        findings: list[Finding] = []
        if any(item.finding for item in items):
            origins: dict[Place, Identity] = {(f.step, f.link.after): f.key[2] for f in self._followed[trace]}
            findings = distinct_findings(items, origins, trace.results[-1][0] if trace.results else 1)
        return decide(blank, items, findings)

    def _before_lit(self, trace: Trace) -> Cell:
        if trace not in self._cells:
            self._cells[trace] = self._decide_cell(_ANY_CELL, trace, self.items(trace))
        return self._cells[trace]

    def _lit_dispute(self, trace: Trace, lit: Mapping[Trace, str]) -> Iterator[Item]:
        """FileCheck never says who is right, since tests are written on little-endian machines."""
        members = sorted(self.members, key=lambda peer: peer.expected_to_fail)
        other = next((peer for peer in members if trace in lit and lit.get(peer, lit[trace]) != lit[trace]), None)
        if (
            other
            and not self.case.directives.depends_on_byte_order
            and not any(map(self.fails, (trace, *self.members)))
        ):
            digest, step = bytes_digest(lit[other].encode(), lit[trace].encode()), len(trace.stages)
            finding = Finding("what lit says", "text", 0, lit[other], lit[trace], "other", digest=digest)
            finding = replace(finding, against=other.name, basis=Basis.PEER, step=step)
            yield Item(Outcome.DISPUTED, step, finding=finding)

    def _disputes_only_marked_hosts(self, cell: Cell, trace: Trace) -> bool:
        """A marker for one host forgives the disagreement, and does not show that the other host is right."""
        marked = {peer.name for peer in self._peers(trace) if peer.expected_to_fail}
        return all(finding.against in marked for finding in cell.findings)

    def _xfail_tells_hosts_apart(self, trace: Trace) -> bool:
        return any(peer.expected_to_fail != trace.expected_to_fail for peer in self._peers(trace))

    def _xfail_covers(self, trace: Trace) -> bool:
        """A marker for some hosts forgives a difference between hosts. One for all forgives what fails alike on all."""
        own = self._before_lit(trace)
        others = [self._before_lit(peer) for peer in self._peers(trace) if not peer.skipped]
        is_alike = all(_failure(other) == _failure(own) for other in others)
        is_dispute = own.failure is None or any(finding.basis is Basis.PEER for finding in own.findings)
        if self._xfail_tells_hosts_apart(trace):
            return is_dispute or not is_alike or not others
        return is_alike and not is_dispute


def _is_only_host(trace: Trace, peers: Sequence[Trace]) -> bool:
    """Whether no host of the other byte order has the case's tools."""
    other_order = [peer for peer in peers if peer.orders != trace.orders]
    return bool(other_order) and all(peer.lacks_tool for peer in other_order)


def _describe_counterpart(trace: Trace, run: Trace) -> str:
    if run.completed or not trace.completed:
        return f"the test gives {run.name} other commands, so it was given these too, for comparison"
    why = run.skipped or run.error or (run.stop and f"{run.stop.step.tool} ends with {run.stop.ending}")
    return f"the test gives {run.name} other commands, and it cannot run these: {why}"


def _failure(cell: Cell) -> object:
    return cell.failure, [(finding.place, finding.digest) for finding in cell.findings]
