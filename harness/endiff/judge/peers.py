"""The third judge: the other hosts, at every step and on all that the step gave."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from endiff.cases.model import Case, Kind, scratch_name
from endiff.judge.causes import placed
from endiff.judge.compare import compare, unlike
from endiff.judge.early_stops import is_on_target
from endiff.judge.evidence import Stage, StepOutput, Trace
from endiff.judge.findings import Place, alias_of
from endiff.judge.items import Item, Outcome
from endiff.judge.lines import SourceLines
from endiff.judge.normalise import diagnostic_lines, output_lines
from endiff.judge.pairing import pairs
from endiff.judge.program import RESULT_LINE, printed_numbers
from endiff.judge.raw_bytes import file_finding, without_noise
from endiff.judge.result import Basis, Finding
from endiff.judge.source import records_host_order
from endiff.judge.text import beyond_noise, text_finding
from endiff.judge.tolerance import rounded_like
from endiff.values.document import Constant

# Known-bugs files and baselines hold these names.
_REST, _DIAGNOSTICS, _STATUS = "the rest of the output", "the diagnostics", "the exit status"
_PRINTED, _FILES = "what the program printed", "the names of the files written"


@dataclass(frozen=True, eq=False)
class JudgedTrace:
    """A cell, with what the first two judges have made of it."""

    trace: Trace
    items: Sequence[Item]
    settled: Mapping[Place, Item]  # the constants that are shown right or wrong
    lines: SourceLines


def items(case: Case, own: JudgedTrace, peer: JudgedTrace, reruns: Sequence[Trace]) -> Iterator[Item]:
    """`reruns` are runs of the case on the little-endian host. What varies between those is no difference."""
    for number, (ours, theirs) in enumerate(zip(own.trace.stages, peer.trace.stages, strict=False), 1):
        if not ours.same_command or not theirs.same_command:
            reason = f"hosts are not compared from step {number} on, where they are asked for different things"
            yield Item(Outcome.NOTED, number, reason)
            return
        if _can_compare(own.trace, ours, theirs):
            runs = [run.stages[number - 1] for run in reruns if len(run.stages) >= number]
            yield from _StepComparison(case, own, peer, number, runs).items()


def _can_compare(trace: Trace, ours: Stage, theirs: Stage) -> bool:
    """A crash is the whole finding of its step, and a peer's refusal is the peer's."""
    if ours.crashed or theirs.crashed or (ours.accepted and not theirs.accepted):
        return False
    return ours.accepted or not is_on_target(trace, ours)


class _StepComparison:
    def __init__(self, case: Case, own: JudgedTrace, peer: JudgedTrace, number: int, runs: Sequence[Stage]) -> None:
        self.case, self.own, self.peer, self.number, self.runs = case, own, peer, number, runs
        self.ours, self.theirs = own.trace.stages[number - 1], peer.trace.stages[number - 1]
        self.other_order = own.trace.orders != peer.trace.orders

    def items(self) -> Iterator[Item]:
        ours, theirs = self.ours, self.theirs
        if ours.accepted == theirs.accepted:
            yield from self._text(_STATUS, lambda stage: [stage.ending])
            yield from self._outputs()
        else:  # output is missing where a tool refuses, but what there is of it must agree
            yield from self._constants(theirs.result, ours.result, [], only_pairs=True)
        if ours.diagnostics != theirs.diagnostics:
            yield from self._text(_DIAGNOSTICS, lambda stage: diagnostic_lines(stage.diagnostics, stage.step))

    def _outputs(self) -> Iterator[Item]:
        if self.ours.step.kind is Kind.RUN:
            yield from self._printed()
        else:
            yield from self._output(0)
        disputes = list(self._text(_FILES, lambda stage: [file.name for file in stage.files]))
        yield from disputes
        if any(item.outcome is Outcome.DISPUTED for item in disputes):
            return
        if disputes:  # the names vary from run to run, so they cannot say which file is which
            self.ours, self.theirs, *self.runs = map(_with_files_by_content, (self.ours, self.theirs, *self.runs))
        for at in range(1, min(len(self.ours.outputs), len(self.theirs.outputs))):
            yield from self._output(at)

    def _printed(self) -> Iterator[Item]:
        def as_printed(stage: Stage) -> list[str]:
            printed = b"".join(chunk.rest for chunk in stage.output.chunks)
            text = RESULT_LINE.sub(b"", printed).decode(errors="backslashreplace")
            return diagnostic_lines(text, stage.step) if stage.step.merge_stderr else text.split("\n")

        def lines(stage: Stage) -> list[str]:
            if not self.case.is_executed:
                return as_printed(stage)
            return rounded_like(as_printed(self.ours), as_printed(stage), self.case.directives.tolerance)

        on_target = is_on_target(self.own.trace, self.ours)
        disputes = list(self._text(_DIAGNOSTICS if on_target else _PRINTED, lines))
        yield from disputes
        # A program for a target runs there whichever host compiled it, so its hosts' agreement proves nothing.
        if self.other_order and not on_target and not any(item.outcome is Outcome.DISPUTED for item in disputes):
            agreed = (
                ours for ours, theirs in zip(lines(self.ours), lines(self.theirs), strict=False) if ours == theirs
            )
            yield printed_numbers(agreed, self.number)

    def _output(self, at: int) -> Iterator[Item]:
        """The step's result for 0, and else that file."""
        ours, theirs = self.ours.outputs[at], self.theirs.outputs[at]
        runs = [run.outputs[at] for run in self.runs if at < len(run.outputs)]
        if ours.raw is not None and theirs.raw is not None:
            yield from self._bytes(theirs, ours, [run.raw for run in runs if run.raw is not None])
            return
        yield from self._constants(theirs, ours, runs)
        if ours.document is not theirs.document and ours.document.format != "object":

            def lines(stage: Stage) -> list[str]:
                return output_lines(stage.outputs[at].document, stage.step) if at < len(stage.outputs) else []

            yield from self._text(ours.name or _REST, lines)

    def _constants(
        self, theirs: StepOutput, ours: StepOutput, runs: list[StepOutput], only_pairs: bool = False
    ) -> Iterator[Item]:
        if ours.document is theirs.document:
            yield from (item for each in ours.document.constants for item in self._agreed(each))
            return
        found, is_noisy = pairs(theirs.document, ours.document, [run.document for run in runs])
        if is_noisy:
            yield self._noise(f"constants of {ours.name or 'the output'}")
        for other, own in found:
            if (other and own) or not only_pairs:
                yield from self._pair(other, own)

    def _agreed(self, constant: Constant) -> Iterator[Item]:
        value = constant.value
        if value and self.other_order and not constant.blob and (self.number, constant) not in self.own.settled:
            yield Item(Outcome.AGREED, self.number, "", value.count, value.shows_swap(), None, constant)

    def _pair(self, theirs: Constant | None, ours: Constant | None) -> Iterator[Item]:
        if ours and records_host_order(self.case, ours):
            yield Item(Outcome.NOTED, self.number, f"{ours.label} records the host's order, and is not compared")
        elif self._is_accounted_for(theirs, ours):
            return
        elif finding := _difference(theirs, ours):
            line = self.own.lines.of(self.number, ours) if ours else None
            # A blob that was only copied says nothing of how the two hosts came to differ.
            before = theirs and replace(theirs, blob=None)
            item = self._dispute(replace(finding, line=line), before, ours)
            yield item._replace(compared=finding.count, constant=ours)
        elif ours:
            yield from self._agreed(ours)

    def _is_accounted_for(self, theirs: Constant | None, ours: Constant | None) -> bool:
        """A right item excuses no other: two constants may differ only if both are right by the very same measure."""
        own, other = self.own.settled.get((self.number, ours)), self.peer.settled.get((self.number, theirs))
        if own is None:
            return False
        if own.outcome is Outcome.WRONG:
            return not own.by_bytes  # that one is also known as a dispute; see `Alias`
        if other is None:
            return False
        return own.origin is not None and own.origin == other.origin

    def _bytes(self, theirs: StepOutput, ours: StepOutput, runs: list[bytes]) -> Iterator[Item]:
        assert theirs.raw is not None and ours.raw is not None
        expected, actual = theirs.raw, ours.raw
        if expected != actual and len(set(runs)) > 1:
            yield self._noise(f"bytes of {ours.name or 'the output'}")
            expected, actual = without_noise(expected, runs), without_noise(actual, runs)
        wrong = [item for item in self.own.items if item.step == self.number and item.finding and item.by_bytes]
        if expected == actual or (wrong and ours.name):
            return
        finding = file_finding(ours.name or _REST, expected, actual)
        summaries = [output_lines(each.document) for each in (theirs, ours)]
        if not ours.name and summaries[0] != summaries[1]:
            finding = replace(finding, alias=alias_of(text_finding(_REST, summaries[0], summaries[1], ())))
        yield self._dispute(finding)

    def _text(self, what: str, lines: Callable[[Stage], list[str]]) -> Iterator[Item]:
        expected, actual = lines(self.theirs), lines(self.ours)
        if expected != actual and (steady := beyond_noise(expected, actual, [*map(lines, self.runs)])):
            yield self._noise(f"words of {what}")
            expected, actual = steady
        if expected != actual:
            names = (str(self.case.path.parent), scratch_name(self.case.path), "<stdin>")
            yield self._dispute(text_finding(what, expected, actual, names))

    def _noise(self, what: str) -> Item:
        reason = f"some {what} vary from run to run on one host at step {self.number}, and those are not compared"
        return Item(Outcome.NOTED, self.number, reason)

    def _dispute(self, finding: Finding, before: Constant | None = None, after: Constant | None = None) -> Item:
        finding = replace(finding, against=self.peer.trace.name, basis=Basis.PEER)
        located = placed(finding, self.case, self.own.trace, self.number, before, after)
        return Item(Outcome.DISPUTED, self.number, finding=replace(located, cause=finding.cause or located.cause))


def _with_files_by_content(stage: Stage) -> Stage:
    def content(file: StepOutput) -> list[bytes]:
        values = (constant.value.data for constant in file.document.constants if constant.value)
        return [file.raw or b"", *(chunk.rest for chunk in file.document.chunks), *values]

    return replace(stage, files=tuple(sorted(stage.files, key=content)))


def _difference(theirs: Constant | None, ours: Constant | None) -> Finding | None:
    if theirs is None or ours is None:
        return unlike(theirs, ours)
    if theirs.value is None and ours.value is None:
        return None  # two blobs with no data
    comparison = compare(theirs, ours)
    return comparison.finding if comparison else unlike(theirs, ours)
