"""Judge a pipeline that did not run to its end."""

import re
from collections.abc import Iterator, Sequence

from endiff.cases.model import Kind
from endiff.cases.probes import way_out
from endiff.judge.evidence import Stage, Trace
from endiff.judge.items import Item, Outcome
from endiff.releases import RUNNERS, newer_advice

_TELLING_LINE = re.compile(r"^.*(?:error|Assertion|UNREACHABLE|\*\*\*|undefined reference|Unknown).*$", re.I | re.M)
_ANY_LINE = re.compile(r"^(?!qemu).+", re.MULTILINE)
_OF_A_RELEASE = ("mlir-opt", "mlir-translate", "opt", "llc", *RUNNERS)
# What a tool says of a flag, a pass, an operation or a syntax that it may be too old to know.
_MAY_BE_NEWER = re.compile(
    r"Unknown command line argument|does not refer to a registered pass|no such option|is unknown"
    r"|unregistered operation|unknown +(?:type|attribute)|custom op '[^']+' expected|expected non-function type"
    r"|version \d+ is newer|Invalid record|Unknown attribute kind"
)


def items(trace: Trace, peers: Sequence[Trace], is_probe: bool, may_be_invalid: bool) -> Iterator[Item]:
    """`is_probe` says that the steps are endiff's own choice, for a file with no RUN line. See `Case` for the other."""
    if trace.error:
        yield Item(Outcome.BROKEN, reason=trace.error)
    elif trace.skipped:
        yield Item(Outcome.NOT_RUN, reason=trace.skipped)
    elif trace.stop:
        item = _of_stop(trace, trace.stop, peers, is_probe)
        if item.bad_input and may_be_invalid:
            item = Item(
                Outcome.NOT_RUN, item.step, "the test expects an error in this input, and every host refuses it"
            )
        yield item
    yield from (Item(Outcome.NOTED, reason=note) for note in trace.notes)


def judge_obstacle(trace: Trace, peers: Sequence[Trace]) -> Iterator[Item]:
    """A refusal shows that the target cannot apply only if no other host gets there."""
    if trace.obstacle and (peer := next((peer for peer in peers if peer.compiled and peer.completed), None)):
        reason = f"{trace.obstacle} (it works on {peer.name})"
        yield Item(Outcome.FAILED, len(trace.stages) + 1, reason, status="exit 1")


def is_on_target(trace: Trace, stage: Stage) -> bool:
    """Whether the step links or runs the program, which is the same work whichever host compiled it."""
    return trace.compiled and stage.step.kind in (Kind.LINK, Kind.RUN)


def says_nothing_of_the_host(trace: Trace) -> bool:
    """Whether the pipeline ended for want of a tool, of time or of memory. lit would fail too, and prove nothing."""
    return bool(trace.error or trace.skipped or (trace.stop and _was_cut_short(trace.stop)))


def _was_cut_short(stop: Stage) -> bool:
    return bool(stop.stopped) or stop.ending == "SIGKILL"


def _of_stop(trace: Trace, stop: Stage, peers: Sequence[Trace], is_probe: bool) -> Item:
    number = len(trace.stages)
    is_program = is_on_target(trace, stop) and stop.step.kind is Kind.RUN
    if not is_program and _was_cut_short(stop):
        return Item(Outcome.BROKEN, number, _cut_short(stop))
    message = _message("the program" if is_program else stop.step.tool, stop)
    if stop.status < 0 or is_on_target(trace, stop):
        return Item(Outcome.FAILED, number, message, status=stop.ending)
    for peer in peers:
        if len(peer.stages) >= number and peer.stages[number - 1].accepted:
            return Item(Outcome.FAILED, number, f"{message} (it works on {peer.name})", status=stop.ending)
    orderly = all(peer.skipped or (peer.stop and not peer.stop.crashed) for peer in peers)
    if not orderly:
        return Item(Outcome.BROKEN, number, f"no host accepts this input: {message}", status=stop.ending)
    if is_probe and any(stage.step.kind is not Kind.PREPARE for stage in trace.stages[:-1]):
        return Item(Outcome.NOT_RUN, number, f"no host can take a valid file through this probe: {message}")
    could_help = stop.step.tool in _OF_A_RELEASE and _MAY_BE_NEWER.search(stop.diagnostics)
    advice = way_out(stop.diagnostics) or (newer_advice(trace.mlir) if trace.mlir and could_help else "")
    reason = f"every host rejects this input: {message}\n{advice}".rstrip()
    return Item(Outcome.BROKEN, number, reason, status=stop.ending, bad_input=True)


def _message(subject: str, stop: Stage) -> str:
    message = f"{subject} ended with {stop.ending}"
    if stop.status == 0 and not stop.stopped:
        message += ", but must fail"
    said = _TELLING_LINE.search(stop.diagnostics) or _ANY_LINE.search(stop.diagnostics)
    return f"{message}: {said[0].strip()[:300]}" if said else message


def _cut_short(stop: Stage) -> str:
    tool = stop.step.tool
    if stop.stopped == "time-out":
        return f"{tool} did not finish in time; if it is only slow, raise --timeout"
    if stop.stopped:
        return f"{tool} was stopped, because its output passed the size limit"
    return f"{tool} was killed from outside; check that the machine has memory to spare, and run again"
