"""Join the three judges into one verdict for each cell."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from endiff.cases.model import Case, Kind
from endiff.judge.alone import Assessment, assess
from endiff.judge.compare import Comparison
from endiff.judge.evidence import Stage, Trace
from endiff.judge.peers import differences
from endiff.judge.result import Cell, Failure, Finding, Verdict

_TELLING_LINE = re.compile(r"^.*(?:error|Assertion|UNREACHABLE|\*\*\*|undefined reference|Unknown).*$", re.I | re.M)
_MOST_NOTES = 50


@dataclass(frozen=True)
class _Party:
    trace: Trace
    own: Assessment
    charged: bool  # shown to be at fault, so that its other differences are its own


class Jury:
    """The cells of one case and target. Each is judged against the same `panel`, whatever else is selected."""

    def __init__(self, case: Case, panel: Sequence[Trace]) -> None:
        self.case = case
        self.panel = [trace for trace in panel if not trace.skipped and not trace.error]
        self.missing = [trace for trace in panel if trace.error]
        self.assessments = {trace: assess(case, trace) for trace in self.panel}
        self.parties = {trace: self._party(trace) for trace in self.panel}

    def _party(self, trace: Trace) -> _Party:
        own = self.assessments.get(trace) or assess(self.case, trace)
        kept = {identity for peer in self.panel if peer is not trace for identity in self.assessments[peer].kept}
        for identity, constant, finding in own.changed:
            if identity in kept and constant not in own.settled and constant.value:
                own.settle(constant, Comparison(constant.value.count, True), finding)
        return _Party(trace, own, bool(own.findings or own.problems or trace.stop or trace.expected_to_fail))

    def verdict(self, blank: Cell, trace: Trace, unstable: bool = False) -> Cell:
        """`unstable` says that the pipeline's text varies from run to run on a single host."""
        if trace.skipped:
            return replace(blank, verdict=Verdict.SKIPPED, reason=trace.skipped)
        if trace.error:
            return replace(blank, verdict=Verdict.ERROR, reason=trace.error)
        party = self.parties.get(trace) or self._party(trace)
        peers = [self.parties[peer] for peer in self.panel if peer is not trace]
        cell = (
            self._stopped(blank, party, trace.stop, peers) if trace.stop else self._ran(blank, party, peers, unstable)
        )
        if trace.expected_to_fail and cell.failure and not cell.incomplete:
            return replace(cell, verdict=Verdict.KNOWN, forgiven_by="XFAIL", note="the test is marked XFAIL")
        return cell

    def _stopped(self, blank: Cell, party: _Party, stop: Stage, peers: list[_Party]) -> Cell:
        number, tool = len(party.trace.stages), stop.step.tool
        if stop.step.kind is Kind.RUN:
            tool = "the program"
        elif stop.stopped or stop.ending == "SIGKILL":
            return replace(blank, verdict=Verdict.ERROR, reason=_cut_short(stop))
        message = f"{tool} ended with {stop.ending}{', but must fail' * (stop.status == 0 and not stop.stopped)}"
        if said := _TELLING_LINE.search(stop.diagnostics) or re.search(r"^(?!qemu).+", stop.diagnostics, re.M):
            message += f": {said[0].strip()[:300]}"
        failure = Failure(Verdict.FAILED, number, stop.ending)
        cell = replace(blank, verdict=Verdict.FAILED, failure=failure, reason=message)
        if stop.step.kind in (Kind.LINK, Kind.RUN):
            return replace(cell, findings=tuple(party.own.findings), compared=party.own.compared)
        if stop.status < 0:
            return cell
        reached = [peer for peer in peers if len(peer.trace.stages) >= number]
        accepting = [peer for peer in reached if peer.trace.stages[number - 1].accepted]
        if accepting:
            best = min(accepting, key=lambda peer: peer.charged)
            findings = party.own.findings + differences(party.trace, party.own, best.trace).findings
            reason = f"{message} (it works on {best.trace.name})"
            return replace(cell, findings=tuple(findings), compared=party.own.compared, reason=reason)
        orderly = not self.missing and all(peer.trace.stop and peer.trace.stop.status >= 0 for peer in peers)
        reason = f"every host rejects this input: {message}" if orderly else f"no host accepts this input: {message}"
        failure = replace(failure, verdict=Verdict.ERROR)
        return replace(cell, verdict=Verdict.ERROR, failure=failure, bad_input=orderly, reason=reason)

    def _ran(self, blank: Cell, party: _Party, peers: list[_Party], unstable: bool) -> Cell:
        trace, own = party.trace, party.own
        unjudged, problems = list(own.unjudged), list(own.problems)
        disputes: list[Finding] = []
        agreed = set()
        peers = [peer for peer in peers if not peer.trace.stop or peer.trace.stop.step.kind is Kind.RUN]
        innocent = [peer for peer in peers if not peer.charged]
        for peer in peers:
            found = differences(trace, own, peer.trace)
            if peer.trace.orders != trace.orders:
                agreed.update(found.agreed)
            if not disputes and (peer in innocent or (party.charged and not innocent)):
                disputes = found.findings
        if unstable and disputes:
            disputes = _beyond_order(disputes)
            unjudged.append("the output varies from run to run on one host, so hosts cannot be compared in full")
        values = [constant.value for constant in agreed if constant.value and not constant.blob]
        compared = own.compared + sum(value.count for value in values)
        compared += sum(finding.count for finding in disputes if not finding.is_text)
        if not any(peer.trace.orders != trace.orders for peer in peers):
            unjudged.append("no host of the other byte order completed this case")
            problems += (f"its peer {peer.name} could not run: {peer.error}" for peer in self.missing)
        if len(unjudged) > _MOST_NOTES:
            unjudged[_MOST_NOTES:] = [f"and {len(unjudged) - _MOST_NOTES} more"]
        cell = replace(blank, compared=compared, unjudged=tuple(unjudged), findings=(*own.findings, *disputes))
        trouble = problems[0] + (f" (and {len(problems) - 1} more)" if problems[1:] else "") if problems else ""
        if cell.findings:
            verdict = Verdict.WRONG if own.findings else Verdict.DIFFERS
            step = min(finding.step or 1 for finding in own.findings or disputes)
            return replace(cell, verdict=verdict, failure=Failure(verdict, step), incomplete=trouble)
        if trouble:
            return replace(cell, verdict=Verdict.ERROR, reason=trouble)
        if own.unread or unstable:
            return replace(cell, verdict=Verdict.BLIND, reason=unjudged[-1] if unstable else own.unread)
        if own.shows_swap or any(value.shows_swap() for value in values):
            return replace(cell, verdict=Verdict.PASS)
        return replace(cell, verdict=Verdict.BLIND, reason="nothing that was compared would change under a swap")


def _beyond_order(disputes: list[Finding]) -> list[Finding]:
    """What an unstable order of operations cannot explain: a value that looks like a byte-order fault."""
    return [finding for finding in disputes if not finding.is_text and finding.kind not in ("other", "zeroed")]


def _cut_short(stop: Stage) -> str:
    tool = stop.step.tool
    if stop.stopped == "time-out":
        return f"{tool} did not finish in time; if it is only slow, raise --timeout"
    if stop.stopped:
        return f"{tool} was stopped, because its output passed the size limit"
    return f"{tool} was killed from outside; check that the machine has memory to spare, and run again"
