"""What could not be judged: output that no decoder reads, blobs that nothing read, and constants that were lost."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence

import numpy as np

from endiff.cases.model import Case, Kind
from endiff.judge.compare import is_raw
from endiff.judge.evidence import Stage, Trace
from endiff.judge.findings import Place
from endiff.judge.follow import By, Identity, Names, global_names, identity, is_global, is_tensor
from endiff.judge.items import Item, Outcome
from endiff.judge.source import Followed, records_host_order
from endiff.judge.stated import needs_target
from endiff.values.document import Constant, Document
from endiff.values.value import Value

_MOST_NAMES = 8


def items(case: Case, trace: Trace, followed: Sequence[Followed], is_only_host: bool) -> Iterator[Item]:
    """`is_only_host` says that no other host has this case's tools."""
    yield from _unreadable_outputs(trace)
    yield from _report_undecoded(case, trace)
    if not trace.final or not trace.completed:
        return
    number, final = trace.final
    at_end = [each for each in followed if each.step == number or each.output.raw is not None]
    yield from _not_comparable(case, trace, at_end)
    yield from _unread_blobs(case, trace, followed)
    if final.source and final.result.is_decoded:
        yield from _unmatched_mappings(case, trace, final.source, final)
        yield from _lost(case, trace, final.source, final, at_end)
    if is_only_host:
        yield from _without_a_second_host(trace, final.source, at_end)


def computed_constants(case: Case, trace: Trace, settled: Container[Place], compared: Container[int]) -> Iterator[Item]:
    """Those that neither the source nor the case speaks for, at steps that were not `compared` with another host."""
    stated = case.directives
    unseen: list[Constant] = []
    for number, stage in trace.results:
        if number not in compared:
            own = (each for each in stage.output.constants if (number, each) not in settled and not each.blob)
            unseen += (each for each in own if each.value and each.value.element.part_size > 1)
    if unseen:
        outcome = Outcome.NOTED if stated.expect or stated.run or stated.descriptor else Outcome.UNSEEN
        yield Item(
            outcome, reason=f"no other host gave these computed constants for comparison: {_list_labels(unseen)}"
        )


def _list_labels(constants: Iterable[Constant]) -> str:
    labels = list(dict.fromkeys(constant.label for constant in constants))
    more = f", and {len(labels) - _MOST_NAMES} more" if len(labels) > _MOST_NAMES else ""
    return ", ".join(labels[:_MOST_NAMES]) + more


def _sources(trace: Trace) -> list[Document]:
    return list(dict.fromkeys(stage.source for _, stage in trace.results if stage.source))


def _unreadable_outputs(trace: Trace) -> Iterator[Item]:
    for number, stage in trace.results:
        for problem in stage.output.problems if stage.accepted else ():
            yield Item(Outcome.BROKEN, number, f"the output of step {number}: {problem}")
        for name in (file.name for file in stage.files if file.document.format == "bytecode"):
            yield Item(Outcome.NOTED, number, f"this toolchain cannot print the binary {name}, so it is not compared")
        wrote = stage.output.chunks or stage.diagnostics or stage.files
        if trace.is_whole and not wrote and stage.step.format != "text":
            yield Item(Outcome.BROKEN, number, f"{stage.step.tool} reported success and wrote nothing")


def _report_undecoded(case: Case, trace: Trace) -> Iterator[Item]:
    if not trace.final:
        return
    last = trace.results[-1][1]
    if last.output.format == "bytecode" and trace.completed:
        outcome = Outcome.UNSEEN if last.step.kind is Kind.LOWER else Outcome.NOTED
        yield Item(outcome, reason="this toolchain cannot print the binary that the last step wrote")
    elif last.output.format == "text" and last.output.chunks:
        how = "as text" if last.result.raw is None else "byte by byte"
        yield Item(Outcome.NOTED, reason=f"the output has no decoder, and is compared {how}")
    if not trace.final[1].result.is_decoded:
        return
    for source in _sources(trace):
        outcome = Outcome.BROKEN if trace.is_whole else Outcome.NOTED
        yield from (Item(outcome, reason=f"{case.name}: {problem}") for problem in source.problems)
    for document in (*_sources(trace), trace.final[1].output):
        yield from (Item(Outcome.NOTED, reason=note) for chunk in document.chunks for note in chunk.unjudged)


def _not_comparable(case: Case, trace: Trace, at_end: Sequence[Followed]) -> Iterator[Item]:
    stated = case.directives.expect
    for step, _, (before, after, _, _), comparison, _ in at_end:
        if comparison is not None or after.label in stated or after.label.removeprefix("@") in stated:
            continue
        if is_raw(before, after):
            yield needs_target(after, step)
        elif before.value and not after.blob:
            change = f"{before.label}, from {before.type} to {after.type}"
            reason = f"a constant changed its type, so it is compared between hosts only: {change}"
            yield Item(Outcome.UNSEEN if trace.target_order or before.blob else Outcome.NOTED, step, reason)


def _blob(constant: Constant) -> Hashable:
    """Its name alone will not do: each part of a split file has names of its own."""
    return constant.blob, constant.value.data if constant.value else None


def _unread_blobs(case: Case, trace: Trace, followed: Sequence[Followed]) -> Iterator[Item]:
    """A blob is unread unless some step turned it into values, even if a pass dropped it."""
    assert trace.final
    final = trace.final[1].output
    documents = [*_sources(trace), final]
    chunks = [chunk for document in documents for chunk in document.chunks]
    for name in dict.fromkeys(name for chunk in chunks for name in chunk.loose_blobs):
        yield Item(Outcome.UNSEEN, reason=f"a blob has no type that endiff can see, or none that fits it: '{name}'")
    blobs = [constant for document in documents for constant in document.constants if constant.blob]
    if not blobs:
        return
    read = {_blob(each.link.before) for each in followed if each.comparison and not each.link.after.blob}
    copied = {_blob(constant) for constant in final.constants if constant.blob}
    folds = _Folds(case, trace, followed)
    for constant in blobs:
        if constant.value is None:
            yield Item(Outcome.NOTED, reason=f"{constant.label}: the blob '{constant.blob}' has no data to judge")
        elif _blob(constant) not in read and not folds.come_from(constant, constant.value):
            how = "was copied, never read" if _blob(constant) in copied else "left no values that show it was read"
            yield Item(Outcome.UNSEEN, reason=f"a blob {how}: '{constant.blob}' in {constant.label}")


class _Folds:
    """The values that a pass has made in each function, which are not constants of the source handed on."""

    def __init__(self, case: Case, trace: Trace, followed: Sequence[Followed]) -> None:
        self._stated = case.directives.expect
        handed_on = {each.link.after for each in followed if each.is_kept}
        written = {each.value.data for source in _sources(trace) for each in source.constants if each.value}
        self._by_function: dict[str, list[Constant]] = defaultdict(list)
        for _, stage in trace.results:
            for each in stage.output.constants:
                if each.value and not each.blob and each not in handed_on and each.value.data not in written:
                    self._by_function[each.scope].append(each)

    def come_from(self, blob: Constant, data: Value) -> bool:
        """Whether the blob's function has a value that the case states, or one that is made of the blob's elements."""
        for made in self._by_function.get(blob.scope, ()):
            if made.label in self._stated or made.label.removeprefix("@") in self._stated:
                return True
            if made.value and made.value.shows_swap() and _has_elements(data, made.value):
                return True
        return False


def _has_elements(whole: Value, part: Value) -> bool:
    if whole.element.signless != part.element.signless:
        return False
    known, wanted = (np.frombuffer(value.data, f"V{value.element.size}") for value in (whole, part))
    return bool(np.isin(wanted, known).all())


def _unmatched_mappings(case: Case, trace: Trace, source: Document, final: Stage) -> Iterator[Item]:
    if case.directives.follow and trace.is_whole:
        before, after = Names(source), Names(final.output)
        for old, new in case.directives.follow.items():
            if not before(old) or not after(new):
                yield Item(Outcome.BROKEN, reason=f"`follow` maps {old} to {new}, which matches nothing")


def _find_reached(at_end: Sequence[Followed]) -> set[Identity]:
    """Position alone does not show that a constant is there, where its value is another."""
    sure = (each for each in at_end if each.link.by is not By.POSITION or each.is_kept or each.binding)
    return {identity(each.link.before) for each in sure}


def _lost(case: Case, trace: Trace, source: Document, final: Stage, at_end: Sequence[Followed]) -> Iterator[Item]:
    """The constants of the source that the output does not have. Most were folded away, which is only noted."""
    reached = _find_reached(at_end)
    reached_symbols = {each.link.before.scope for each in at_end if each.link.by is By.SYMBOL}
    symbols = {symbol.name for chunk in final.output.chunks for symbol in chunk.symbols}
    must_stay, folded = [], []
    has_no_data = trace.compiled and not any(each.comparison and each.comparison.shows_swap for each in at_end)
    for chunk in source.chunks:
        for constant in chunk.constants:
            if identity(constant) in reached or constant.value is None or records_host_order(case, constant):
                continue
            if is_global(constant) and constant.scope in reached_symbols:
                continue  # one of the scalars that LLVM holds as one array
            # A global such as an `available_externally` one emits no data. Alone, it says nothing of the target.
            is_declared = not symbols.isdisjoint(global_names(constant.scope, chunk.postfix))
            is_absent = _is_users_global(constant) and (has_no_data or not is_declared)
            if is_absent and (item := _absent_global(case, trace, final, constant, is_declared)):
                yield item
            elif case.directives.preserves and is_tensor(constant):
                must_stay.append(constant)
            else:
                folded.append(constant)
    if must_stay:
        yield Item(Outcome.UNSEEN, reason=f"`preserves` cannot follow into the output: {_list_labels(must_stay)}")
    if folded:
        yield Item(Outcome.NOTED, reason=f"not followed into the output: {_list_labels(folded)}")


def _is_users_global(constant: Constant) -> bool:
    """LLVM's own globals, such as its list of constructors, become operations."""
    return is_global(constant) and not constant.scope.startswith("llvm.")


def _absent_global(case: Case, trace: Trace, final: Stage, constant: Constant, is_declared: bool) -> Item | None:
    if trace.is_whole and not trace.lacks_parts and Kind.LOWER not in trace.kinds(final) and not is_declared:
        return Item(Outcome.BROKEN, reason=f"@{constant.scope} is not in the output")
    if case.directives.preserves:
        return Item(Outcome.UNSEEN, reason=f"`preserves` cannot follow into the output: @{constant.scope}")
    if trace.compiled and case.directives.run:
        return Item(Outcome.NOTED, reason=f"@{constant.scope} was optimised away, so only the run speaks for it")
    if trace.compiled:
        return Item(Outcome.UNSEEN, reason=f"a global is not in the object file: @{constant.scope}")
    return None


def _without_a_second_host(trace: Trace, source: Document | None, at_end: Sequence[Followed]) -> Iterator[Item]:
    """No host can dispute anything, so only the source can speak, and only for a big-endian target."""
    alone = f"only {trace.name} has this case's tools"
    if trace.target_order != "big" or source is None:
        yield Item(Outcome.UNSEEN, reason=f"{alone}, so it can be judged only for a big-endian --target")
        return
    right = {identity(each.link.before) for each in at_end if each.is_kept and not each.link.after.blob}
    telling = (each for each in source.constants if each.value and is_tensor(each) and each.value.shows_swap())
    if lost := [constant for constant in telling if identity(constant) not in right]:
        yield Item(
            Outcome.UNSEEN, reason=f"{alone}, and tensors were not followed into its output: {_list_labels(lost)}"
        )
