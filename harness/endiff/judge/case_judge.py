"""Gather the items of each cell of one case and target, from the three judges, and give the cells their verdicts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from endiff.cases.model import Case
from endiff.judge import early_stops, own_steps, peers, program, source, stated, unjudged
from endiff.judge.compare import digest_of
from endiff.judge.evidence import Trace
from endiff.judge.findings import Place, distinct_findings
from endiff.judge.follow import Identity
from endiff.judge.items import Item, Outcome
from endiff.judge.lines import SourceLines
from endiff.judge.peers import JudgedTrace
from endiff.judge.result import Basis, Cell, Finding, Verdict
from endiff.judge.verdicts import decide, forgive

_AT_FAULT = (Outcome.FAILED, Outcome.WRONG, Outcome.BROKEN)
_NEVER_NOISE = ("byte-swap", "word-swap", "nan-sign")
_ANY_CELL = Cell("", "", (), None, Verdict.SKIPPED)


class CaseJudge:
    """Every cell is judged against the same `members`, whatever else is selected."""

    def __init__(self, case: Case, members: Sequence[Trace]) -> None:
        self.case, self.members = case, members
        self._follower = source.ConstantFollower(case)
        self._followed = {trace: self._follower.follow(trace) for trace in members}
        self._witnesses = [source.Witness.of(trace, self._followed[trace]) for trace in members]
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
        cell = self._judged(replace(blank, lit=lit.get(trace)), trace, items)
        if trace.expected_to_fail and cell.failure and not cell.incomplete and self._xfail_covers(trace):
            return forgive(cell, "XFAIL", "the test is marked XFAIL")
        if trace.expected_to_fail and cell.verdict.is_fault:
            return replace(cell, note="the test is marked XFAIL, but not for this")
        return cell

    def items(self, trace: Trace) -> list[Item]:
        if trace not in self._items:
            self._items[trace] = [*self._judged_trace(trace).items, *self._against_peers(trace)]
        return self._items[trace]

    def _peers(self, trace: Trace) -> list[Trace]:
        return [member for member in self.members if member is not trace]

    def _judged_trace(self, trace: Trace) -> JudgedTrace:
        """The cell after the judges that need no comparison with another host's output."""
        if trace in self._judged_traces:
            return self._judged_traces[trace]
        case, others = self.case, self._peers(trace)
        if trace not in self._followed:
            self._followed[trace] = self._follower.follow(trace)
        followed, lines = self._followed[trace], SourceLines(trace, self._followed[trace])
        items = list(early_stops.items(trace, others, is_probe=not case.written))
        settled: dict[Place, Item] = {}

        def add(found: Iterable[Item]) -> None:
            for item in list(found):
                items.append(item)
                if item.constant and (item.outcome is Outcome.WRONG or (item.step, item.constant) not in settled):
                    settled[item.step, item.constant] = item

        add(stated.items(case, trace))
        add(source.items(case, trace, followed, [each for each in self._witnesses if each.trace is not trace], settled))
        add(own_steps.after_last_lowering(case, trace, settled, lines))
        add(own_steps.hidden_constants(case, trace, settled, lines))
        add(own_steps.stray_indices(case, trace, settled, lines))
        add(program.items(case, trace))
        other_order = [peer for peer in others if peer.orders != trace.orders]
        add(unjudged.items(case, trace, followed, bool(other_order) and all(peer.lacks_tool for peer in other_order)))
        self._judged_traces[trace] = JudgedTrace(trace, items, settled, lines)
        return self._judged_traces[trace]

    def _is_charged(self, trace: Trace) -> bool:
        """Whether the cell is shown to be at fault, so that its other differences count against it alone."""
        if trace.expected_to_fail and self._xfail_tells_hosts_apart(trace):
            return True
        return any(item.outcome in _AT_FAULT for item in self._judged_trace(trace).items)

    def _against_peers(self, trace: Trace) -> Iterator[Item]:
        """Agreement with any peer counts. Disputes come from one peer, so that a fault is not listed for each."""
        others = sorted(self._peers(trace), key=lambda peer: (not peer.completed, self._is_charged(peer)))
        innocent = [peer for peer in others if peer.stages and not self._is_charged(peer)]
        accusers = innocent or (others if self._is_charged(trace) else [])
        accused = False
        for peer in others:
            items = list(peers.items(self.case, self._judged_trace(trace), self._judged_trace(peer), self._reruns))
            disputes = [item for item in items if item.outcome is Outcome.DISPUTED]
            yield from (item for item in items if item.outcome is not Outcome.DISPUTED)
            if disputes and peer in accusers and not accused:
                accused = True
                yield from disputes
            elif disputes and peer not in accusers:
                yield Item(Outcome.NOTED, reason=f"what differs on {peer.name} counts against it alone")
        yield from self._without_other_order(trace, others)

    def _without_other_order(self, trace: Trace, others: list[Trace]) -> Iterator[Item]:
        other_order = [peer for peer in others if peer.orders != trace.orders]
        if not trace.completed or any(peer.completed for peer in other_order):
            return
        if other_order and all(peer.lacks_tool for peer in other_order):
            yield Item(Outcome.NOTED, reason=f"no {other_order[0].orders[-1]}-endian host ran: none has the tools")
        else:
            yield Item(Outcome.NOTED, reason="no host of the other byte order completed this case")
        for peer in others:
            if peer.error:
                yield Item(Outcome.BROKEN, reason=f"its peer {peer.name} could not run: {peer.error}")

    def _judged(self, blank: Cell, trace: Trace, items: list[Item]) -> Cell:
        findings: list[Finding] = []
        if any(item.finding for item in items):
            origins: dict[Place, Identity] = {(f.step, f.link.after): f.key[2] for f in self._followed[trace]}
            findings = distinct_findings(items, origins, trace.results[-1][0] if trace.results else 1)
        return decide(blank, items, findings)

    def _before_lit(self, trace: Trace) -> Cell:
        if trace not in self._cells:
            self._cells[trace] = self._judged(_ANY_CELL, trace, self.items(trace))
        return self._cells[trace]

    def _lit_dispute(self, trace: Trace, lit: Mapping[Trace, str]) -> Iterator[Item]:
        """FileCheck never says who is right, since tests are written on little-endian machines."""
        other = next((peer for peer in self.members if trace in lit and lit.get(peer, lit[trace]) != lit[trace]), None)
        if (
            other
            and not self.case.directives.depends_on_byte_order
            and not any(map(self.fails, (trace, *self.members)))
        ):
            digest, step = digest_of(lit[other].encode(), lit[trace].encode()), len(trace.stages)
            finding = Finding("what lit says", "text", 0, lit[other], lit[trace], "other", digest=digest)
            finding = replace(finding, against=other.name, basis=Basis.PEER, step=step)
            yield Item(Outcome.DISPUTED, step, finding=finding)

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


def _failure(cell: Cell) -> object:
    return cell.failure, [(finding.place, finding.digest) for finding in cell.findings]
