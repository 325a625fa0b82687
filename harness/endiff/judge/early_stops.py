"""Judge a pipeline that did not run to its end."""

import re
from collections.abc import Iterator, Sequence

from endiff.cases.model import Kind
from endiff.cases.probes import way_out
from endiff.judge.evidence import Stage, Trace
from endiff.judge.items import Item, Outcome
from endiff.releases import newer_advice

_TELLING_LINE = re.compile(r"^.*(?:error|Assertion|UNREACHABLE|\*\*\*|undefined reference|Unknown).*$", re.I | re.M)
_ANY_LINE = re.compile(r"^(?!qemu).+", re.MULTILINE)


def items(trace: Trace, peers: Sequence[Trace], is_probe: bool) -> Iterator[Item]:
    """`is_probe` says that the steps are endiff's own choice, for a file with no RUN line."""
    if trace.error:
        yield Item(Outcome.BROKEN, reason=trace.error)
    elif trace.skipped:
        yield Item(Outcome.NOT_RUN, reason=trace.skipped)
    elif trace.stop:
        yield _of_stop(trace, trace.stop, peers, is_probe)
    yield from (Item(Outcome.NOTED, reason=note) for note in trace.notes)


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
    advice = way_out(stop.diagnostics) or (newer_advice(trace.mlir) if trace.mlir else "")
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
