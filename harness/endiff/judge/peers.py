"""The third judge: the other hosts, at every step and on all that the step gave."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from endiff.cases.model import Case, Kind, scratch_name
from endiff.digests import bytes_digest
from endiff.judge import normalise, released_text
from endiff.judge.causes import place_at_step
from endiff.judge.compare import compare, unlike
from endiff.judge.constants_in_text import name_constant
from endiff.judge.early_stops import is_on_target
from endiff.judge.evidence import Stage, StepOutput, Trace
from endiff.judge.findings import Place, alias_of
from endiff.judge.items import Item, Outcome
from endiff.judge.lines import SourceLines
from endiff.judge.noise import drop_noise
from endiff.judge.normalise import Rule, apply_rules, apply_to_both, text_around_constants
from endiff.judge.own_target import rules_for_own_target
from endiff.judge.pairing import pairs
from endiff.judge.program import RESULT_LINE, printed_numbers
from endiff.judge.raw_bytes import file_finding, in_order, without_noise
from endiff.judge.result import Basis, Finding
from endiff.judge.source import records_host_order
from endiff.judge.text import Text, describe_difference, text_finding
from endiff.judge.tolerance import round_like
from endiff.values.document import Constant, Document

# Known-bugs files and baselines hold these names.
REST_OF_OUTPUT, _DIAGNOSTICS, _STATUS = "the rest of the output", "the diagnostics", "the exit status"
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
    for number in list_compared_steps(own.trace, peer.trace):
        runs = [run.stages[number - 1] for run in reruns if _ran_the_same(own.trace, run, number)]
        yield from _StepComparison(case, own, peer, number, runs).items()
    if apart := [str(number) for number, stage in enumerate(own.trace.stages, 1) if not stage.same_command]:
        steps = f"steps {', '.join(apart)}" if len(apart) > 1 else f"step {apart[0]}"
        yield Item(Outcome.NOTED, reason=f"hosts are not compared at {steps}, since each compiles for itself")


def list_compared_steps(own: Trace, peer: Trace) -> Iterator[int]:
    for number, (ours, theirs) in enumerate(zip(own.stages, peer.stages, strict=False), 1):
        if ours.same_command and theirs.same_command and _can_compare(own, ours, theirs):
            yield number


def _ran_the_same(own: Trace, other: Trace, steps: int) -> bool:
    return [stage.step for stage in own.stages[:steps]] == [stage.step for stage in other.stages[:steps]]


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
            yield from self._text(_STATUS, lambda stage: stage.ending)
            yield from self._outputs()
        else:  # output is missing where a tool refuses, but what there is of it must agree
            yield from self._constants(theirs.result, ours.result, [], only_pairs=True)
        if ours.diagnostics != theirs.diagnostics:
            rules = normalise.rules_for_diagnostics(ours.step)
            yield from self._text(_DIAGNOSTICS, lambda stage: stage.diagnostics, rules)

    def _outputs(self) -> Iterator[Item]:
        if self.ours.step.kind is Kind.RUN:
            yield from self._compare_printed()
        else:
            yield from self._output(0)
        about_names = list(self._text(_FILES, lambda stage: "\n".join(file.name for file in stage.files)))
        yield from about_names
        if any(item.outcome is Outcome.DISPUTED for item in about_names):
            shared = {file.name for file in self.ours.files} & {file.name for file in self.theirs.files}
            stages = (self.ours, self.theirs, *self.runs)
            self.ours, self.theirs, *self.runs = (_with_files_named(stage, shared) for stage in stages)
        elif about_names:  # they vary from run to run, so they cannot say which file is which
            self.ours, self.theirs, *self.runs = map(_with_files_by_content, (self.ours, self.theirs, *self.runs))
        for at in range(1, min(len(self.ours.outputs), len(self.theirs.outputs))):
            yield from self._output(at)

    def _compare_printed(self) -> Iterator[Item]:
        rules = normalise.rules_for_diagnostics(self.ours.step) if self.ours.step.merge_stderr else []
        ours, theirs, used = apply_to_both(_read_printed_text(self.ours), _read_printed_text(self.theirs), rules)
        yield from (Item(Outcome.NOTED, self.number, rule.excuse) for rule in used)

        def read(stage: Stage) -> list[str]:
            lines = apply_rules(_read_printed_text(stage), rules)
            return round_like(own, lines, self.case.directives.tolerance) if self.case.is_executed else lines

        own = apply_rules(_read_printed_text(self.ours), rules)
        other = read(self.theirs)
        if ours != theirs and other != theirs:
            yield Item(Outcome.NOTED, self.number, "some printed floats differ within their tolerance")
        on_target = is_on_target(self.own.trace, self.ours)
        found = list(self._text(_DIAGNOSTICS if on_target else _PRINTED, lambda stage: "\n".join(read(stage))))
        yield from found
        # A program for a target runs there whichever host compiled it, so its hosts' agreement proves nothing.
        if self.other_order and not on_target and not any(item.outcome is Outcome.DISPUTED for item in found):
            agreed = (line for line, same in zip(own, other, strict=False) if line == same)
            yield printed_numbers(agreed, self.number)

    def _output(self, at: int) -> Iterator[Item]:
        """The step's result for 0, and else that file."""
        ours, theirs = self.ours.outputs[at], self.theirs.outputs[at]
        runs = [run.outputs[at] for run in self.runs if at < len(run.outputs)]
        if ours.raw is not None and theirs.raw is not None:
            yield from self._bytes(theirs, ours, [run.raw for run in runs if run.raw is not None])
            return
        yield from self._constants(theirs, ours, runs)
        if normalise.has_layout_entries(ours.document):  # whether or not this run happens to have them in one order
            yield Item(Outcome.NOTED, self.number, normalise.ENTRY_ORDER.excuse)
        if ours.document is theirs.document or ours.document.format == "object":
            return

        def read(stage: Stage) -> str:
            return text_around_constants(stage.outputs[at].document) if at < len(stage.outputs) else ""

        trace = self.own.trace
        documents = [stage.output for stage in trace.stages] + ([trace.source] if trace.source else [])
        from_entries = any(map(normalise.has_layout_entries, documents))
        rules = normalise.rules_for_output(ours.document, self.ours.step, from_entries)
        yield from self._text(ours.name or REST_OF_OUTPUT, read, rules, (theirs.document, ours.document))
        digests = {each.document.steady_digest or each.digest for each in (ours, theirs)}
        if len(digests) > 1 and read(self.ours) == read(self.theirs) and _have_same_bits(ours, theirs):
            what = "bytes of the binary" if ours.document.format == "bytecode" else "spellings of equal constants"
            yield Item(Outcome.NOTED, self.number, f"the {what} differ between hosts, and are not compared")

    def _constants(
        self, theirs: StepOutput, ours: StepOutput, runs: list[StepOutput], only_pairs: bool = False
    ) -> Iterator[Item]:
        if ours.document is theirs.document:
            yield from (item for each in ours.document.constants for item in self._record_agreement(each))
            return
        found, is_noisy = pairs(theirs.document, ours.document, [run.document for run in runs])
        if is_noisy:
            yield self._noise(f"constants of {ours.name or 'the output'}")
        for other, own in found:
            if (other and own) or not only_pairs:
                yield from self._pair(other, own)

    def _record_agreement(self, constant: Constant) -> Iterator[Item]:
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
            yield from self._record_agreement(ours)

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
        if expected != actual and ours.name:
            expected, actual = _with_tensors_mended(expected, self.peer), _with_tensors_mended(actual, self.own)
        if expected == actual:
            return
        finding = file_finding(ours.name or REST_OF_OUTPUT, expected, actual)
        summaries = [normalise.output_lines(each.document) for each in (theirs, ours)]
        if not ours.name and summaries[0] != summaries[1]:
            as_text = text_finding(REST_OF_OUTPUT, summaries[0], summaries[1], ())
            finding = replace(finding, alias=as_text.released or alias_of(as_text))
        yield self._dispute(finding)

    def _text(
        self, what: str, read: Callable[[Stage], str], rules: Sequence[Rule] = (), documents: Sequence[Document] = ()
    ) -> Iterator[Item]:
        """`documents` are the peer's and this host's, where the text is that around their constants."""
        texts = read(self.theirs), read(self.ours)
        rules = [*rules, *rules_for_own_target((self.peer.trace, self.own.trace), texts)]
        expected, actual, used = apply_to_both(*texts, rules)
        yield from (Item(Outcome.NOTED, self.number, rule.excuse) for rule in used)
        if expected == actual:
            return
        sides = [Text(expected), Text(actual)]
        if steady := drop_noise(expected, actual, [apply_rules(read(run), rules) for run in self.runs]):
            yield self._noise(f"words of {what}")
            if steady[0] == steady[1]:
                return
            sides = [Text(lines) for lines in steady]
        elif documents:
            sides = [_with_origins(*each, rules) for each in zip(sides, texts, documents, strict=True)]
        if normalise.NAMES in rules:
            released = self._as_released(read, rules)
            sides = [replace(side, as_released=lines) for side, lines in zip(sides, released, strict=True)]
        names = (str(self.case.path.parent), scratch_name(self.case.path), "<stdin>")
        finding, source = describe_difference(what, sides[0], sides[1], names), self.own.trace.source
        named = name_constant(finding, sides[0].lines, sides[1].lines, source.constants if source else ())
        if named.kind != finding.kind:
            named = replace(named, released=finding.released or alias_of(finding))
        yield self._dispute(named)

    def _as_released(self, read: Callable[[Stage], str], rules: Sequence[Rule]) -> tuple[list[str], list[str]]:
        rules = [released_text.NAMES if rule is normalise.NAMES else rule for rule in rules]
        expected, actual, *runs = (apply_rules(read(stage), rules) for stage in (self.theirs, self.ours, *self.runs))
        return drop_noise(expected, actual, runs) or (expected, actual)

    def _noise(self, what: str) -> Item:
        reason = f"some {what} vary from run to run on one host at step {self.number}, and those are not compared"
        return Item(Outcome.NOTED, self.number, reason)

    def _dispute(self, finding: Finding, before: Constant | None = None, after: Constant | None = None) -> Item:
        finding = replace(finding, against=self.peer.trace.name, basis=Basis.PEER)
        located = place_at_step(finding, self.case, self.own.trace, self.number, before, after)
        return Item(Outcome.DISPUTED, self.number, finding=replace(located, cause=finding.cause or located.cause))


def _read_printed_text(stage: Stage) -> str:
    printed = b"".join(chunk.rest for chunk in stage.output.chunks)
    return RESULT_LINE.sub(b"", printed).decode(errors="backslashreplace")


def _with_origins(side: Text, text: str, document: Document, rules: Sequence[Rule]) -> Text:
    """With the tool's own names to show, and with the constants that tell one value from another."""
    printed = apply_rules(text, [rule for rule in rules if rule is not normalise.NAMES])
    by_line: dict[int, list[bytes]] = defaultdict(list)
    for constant in document.constants:
        by_line[constant.line or 0].append(constant.value.data if constant.value else b"")
    digests = [bytes_digest(*by_line[line]) for line in sorted(by_line)]
    with_constants = [at for at, line in enumerate(side.lines) if normalise.CONSTANT in line]
    return replace(side, printed=printed, constants=dict(zip(with_constants, digests, strict=False)))


def _have_same_bits(ours: StepOutput, theirs: StepOutput) -> bool:
    left = [(each.value, each.indices) for each in ours.document.constants]
    right = [(each.value, each.indices) for each in theirs.document.constants]
    return left == right


def _with_tensors_mended(file: bytes, judged: JudgedTrace) -> bytes:
    """A tensor that was found in the wrong order is a finding already. The rest of its file must still agree."""
    order = judged.trace.target_order
    for item in judged.items:
        if order and item.by_bytes and item.constant and item.constant.value:
            loaded = item.constant.value
            file = file.replace(in_order(loaded, order), in_order(loaded, "big" if order == "little" else "little"))
    return file


def _with_files_named(stage: Stage, names: set[str]) -> Stage:
    return replace(stage, files=tuple(file for file in stage.files if file.name in names))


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
