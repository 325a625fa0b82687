"""Judge a program that `--execute` ran: against another target, and against itself with a pass left out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import zip_longest

from endiff.cases.model import Kind
from endiff.execute.leeway import NO_LEEWAY, Leeway
from endiff.execute.lowering import PassPlace
from endiff.execute.origin import Entry
from endiff.execute.records import PRINTED, Record, Series
from endiff.judge.compare import compare_values, unlike
from endiff.judge.items import Item, Outcome
from endiff.judge.program import printed_numbers
from endiff.judge.result import Basis, Finding
from endiff.judge.text import text_finding
from endiff.judge.tolerance import without_leeway, without_rounding
from endiff.values.document import Constant

_STATUS = "the exit status"
_BETWEEN_TARGETS = "If the program means to depend on byte order, say so with `ENDIFF: depends-on-byte-order: true`."
_NOT_REPEATABLE = "the program is not repeatable: its results vary from run to run on the native target"
_NOTHING_TELLING = "the program gives nothing that a swap would change"


@dataclass(frozen=True, eq=False)
class ProgramRun:
    """One build of a program, and its run. It has a record, or an obstacle, or an ending."""

    hosts: tuple[str, ...]
    target: str
    record: Record | None = None
    obstacle: str = ""  # why there is no program to run
    ending: str = ""  # the signal or the limit that stopped it
    steps: tuple[str, ...] = ()
    digest: str = ""  # of its output
    cached: bool = False
    notes: tuple[str, ...] = ()  # what it was not built with

    @property
    def name(self) -> str:
        return f"{' to '.join(self.hosts)} for {self.target}"


@dataclass(frozen=True)
class Culprit:
    """A pass that keeps the program's results on the native target, and changes them on a big-endian one."""

    place: PassPlace
    with_it: ProgramRun  # on the big-endian target
    without_it: ProgramRun


@dataclass(frozen=True)
class ProgramEvidence:
    entry: Entry
    tolerance: float | None
    native: ProgramRun
    own: ProgramRun
    is_repeatable: bool = True
    peer: ProgramRun | None = None
    culprit: Culprit | None = None  # for the cell's target or, where that is the native one, for its peer's
    peer_is_marked: bool = False  # an XFAIL says that what differs is the peer's fault
    may_depend_on_order: bool = True  # the case could make the peer's results no measure, by saying so
    leeway: Leeway = NO_LEEWAY

    @property
    def compared_runs(self) -> list[ProgramRun]:
        culprits = (self.culprit.with_it, self.culprit.without_it) if self.culprit else ()
        return [run for run in dict.fromkeys((self.own, self.peer, *culprits)) if run]


def are_alike(one: ProgramRun, other: ProgramRun, tolerance: float | None, leeway: Leeway = NO_LEEWAY) -> bool:
    """Whether both ran, and gave the same but for rounding."""
    if one.record is None or other.record is None:
        return False
    if one.record.lines != other.record.lines and not leeway.in_text:  # to describe that would take far longer
        return False
    return one.digest == other.digest or not any(differences(one.record, other.record, tolerance, leeway))


def differences(expected: Record, actual: Record, tolerance: float | None, leeway: Leeway) -> Iterator[Finding]:
    if expected.status != actual.status and not leeway.in_status:
        yield text_finding(_STATUS, [f"exit {expected.status}"], [f"exit {actual.status}"], ())
    is_other_text = expected.lines != actual.lines
    if is_other_text and not leeway.in_text:
        yield _describe_printed(expected.lines, actual.lines)
    for at, (wanted, found) in enumerate(zip_longest(expected.series, actual.series)):
        left, right = (_constant(each) if each else None for each in (wanted, found))
        if left and right and left.type == right.type:
            value = without_rounding(wanted.value, found.value, tolerance)
            if (allowed := leeway.of(at, wanted)) is not None:
                value = without_leeway(wanted.value, value, allowed)
            if finding := compare_values(wanted.value, value, left).finding:
                yield finding
        elif not (is_other_text and leeway.in_text and (wanted or found).label == PRINTED):
            yield unlike(left, right)


@lru_cache(maxsize=2)
def _describe_printed(expected: tuple[str, ...], actual: tuple[str, ...]) -> Finding:
    """A program can print a million lines, and is judged several times before an alarm."""
    return text_finding(PRINTED, list(expected), list(actual), ())


def items(evidence: ProgramEvidence) -> Iterator[Item]:
    native, own = evidence.native, evidence.own
    yield from (Item(Outcome.NOTED, reason=note) for note in own.notes)
    if native.record is None:
        reason = native.obstacle or f"it ends with {native.ending} on the native target"
        yield Item(Outcome.NOT_RUN, reason=f"the program was not run: {reason}")
    elif not evidence.is_repeatable:
        yield Item(Outcome.UNSEEN, reason=_NOT_REPEATABLE)
    elif own.obstacle:
        yield Item(Outcome.NOT_RUN, reason=f"the program was not run: {own.obstacle}")
    elif own.record is None:
        reason = f"the program ended with {own.ending} (it works on {native.name})"
        yield Item(Outcome.FAILED, len(own.steps), reason, status=own.ending)
    elif wrong := list(_by_the_culprit(evidence)):
        yield from wrong
    else:
        yield from _against_the_peer(evidence, own.record)


def _by_the_culprit(evidence: ProgramEvidence) -> Iterator[Item]:
    """Passes are left out on one host. Another host that gives the same wrong results has them from the same pass."""
    culprit, own = evidence.culprit, evidence.own
    if not culprit or culprit.with_it.target != own.target:
        return
    if not are_alike(culprit.with_it, own, evidence.tolerance, evidence.leeway):
        return
    assert culprit.without_it.record and own.record
    place = culprit.place
    cause = f"{place.text} keeps the program's results on {evidence.native.target}, and changes them on {own.target}."
    for finding in differences(culprit.without_it.record, own.record, evidence.tolerance, evidence.leeway):
        finding = replace(finding, against=f"the program without {place.text}", basis=Basis.STEP, cause=cause)
        finding = replace(finding, step=place.step, stage=str(Kind.LOWER), line=evidence.entry.line, alias=None)
        yield Item(Outcome.WRONG, place.step, compared=_count(own.record), finding=finding)


def _against_the_peer(evidence: ProgramEvidence, record: Record) -> Iterator[Item]:
    own, peer = evidence.own, evidence.peer
    if peer is None or peer.record is None:
        why = f": on {peer.name}, {peer.obstacle or f'it ends with {peer.ending}'}" if peer else ""
        yield Item(Outcome.UNSEEN, reason=f"the program has no other run to be compared with{why}")
        return
    findings = list(differences(peer.record, record, evidence.tolerance, evidence.leeway))
    if not findings and (count := _count_unequal(peer.record, record)):
        numbers = "1 number differs" if count == 1 else f"{count:,} numbers differ"
        why = "the tolerance of floats" if evidence.leeway is NO_LEEWAY else "what each was shown to move"
        yield Item(Outcome.NOTED, reason=f"{numbers} on {peer.name}, by no more than {why}")
    peer_is_wrong = evidence.culprit is not None and evidence.culprit.with_it.target == peer.target != own.target
    if findings and (peer_is_wrong or evidence.peer_is_marked):
        outcome = Outcome.NOTED if peer_is_wrong else Outcome.UNSEEN
        yield Item(outcome, reason=f"what differs on {peer.name} counts against it alone")
        findings = []
    cause = _BETWEEN_TARGETS if evidence.may_depend_on_order and own.hosts == peer.hosts else ""
    for finding in findings:
        finding = replace(finding, against=peer.name, basis=Basis.PEER, cause=cause, alias=None)
        finding = replace(finding, step=len(own.steps), stage=str(Kind.RUN), line=evidence.entry.line)
        yield Item(Outcome.DISPUTED, len(own.steps), finding=finding)
    telling = any(each.own.shows_swap() for each in record.series) or _read_numbers(record.lines).shows_swap
    yield Item(Outcome.AGREED, len(own.steps), compared=_count(record), shows_swap=telling)
    if not telling:
        yield Item(Outcome.UNSEEN, reason=_NOTHING_TELLING)


@lru_cache(maxsize=2)
def _read_numbers(lines: tuple[str, ...]) -> Item:
    return printed_numbers(lines, 0)


def _count_unequal(expected: Record, actual: Record) -> int:
    pairs = ((one.value, other.value) for one, other in zip(expected.series, actual.series, strict=False))
    comparable = [(one, other) for one, other in pairs if (one.element, one.count) == (other.element, other.count)]
    return sum(int((one.rows() != other.rows()).any(axis=1).sum()) for one, other in comparable if one != other)


def _count(record: Record) -> int:
    return sum(each.value.count for each in record.series) + _read_numbers(record.lines).compared


def _constant(series: Series) -> Constant:
    value = series.value
    spelling = value.element.name if value.count == 1 else f"{value.count} x {value.element.name}"
    return Constant(value, spelling, label=series.label)
