"""The second judge: the source, against which every step's output is held."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from endiff.cases.model import Case, Kind
from endiff.judge.causes import place_at_step
from endiff.judge.compare import Comparison, compare, is_raw
from endiff.judge.evidence import Stage, StepOutput, Trace
from endiff.judge.findings import Place
from endiff.judge.follow import By, Identity, Link, follow, identity, is_tensor, only_reordered
from endiff.judge.items import Item, Outcome
from endiff.judge.raw_bytes import find_tensor, in_order
from endiff.judge.result import Basis
from endiff.values.document import Constant, Document
from endiff.values.value import Order, from_raw

_SWAPS = ("byte-swap", "word-swap", "byte-shuffle")

Compared = list[tuple[Link, Comparison | None]]


class Followed(NamedTuple):
    """A constant of the source, as one output has it."""

    step: int
    output: StepOutput
    link: Link
    comparison: Comparison | None  # None where the two cannot be compared
    binding: bool  # whether it must be unchanged, whatever other hosts make of it

    @property
    def is_kept(self) -> bool:
        return self.comparison is not None and self.comparison.finding is None

    @property
    def is_changed(self) -> bool:
        return self.comparison is not None and self.comparison.finding is not None

    @property
    def key(self) -> tuple[int, str, Identity]:
        """The same on every host."""
        return self.step, self.output.name, identity(self.link.before)

    @property
    def function(self) -> tuple[int, str, int, str]:
        return self.step, self.output.name, self.link.part, self.link.before.scope


class ConstantFollower:
    """Follows one case's constants. Hosts mostly print the same text, which is then followed only once."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._known: dict[tuple[Document, Document, bool, Order | None], Compared] = {}

    def follow(self, trace: Trace) -> list[Followed]:
        found: list[Followed] = []
        for number, stage in trace.results:
            if stage.source is None or stage.crashed:
                continue
            kinds = trace.kinds(stage)
            for output in filter(lambda each: each.is_decoded, stage.outputs):
                unchanged = Kind.LOWER not in kinds and output is stage.result
                compared = self._compare_documents(stage.source, output.document, unchanged, trace.target_order)
                changed = {link for link, comparison in compared if comparison and comparison.finding}
                if changed and unchanged:
                    # The generic form has the regions of some operations, such as scf.index_switch, in another order.
                    changed -= only_reordered(link for link, _ in compared)
                for link, comparison in compared:
                    binding = link in changed and self._is_binding(link, kinds, stage, output, trace.target_order)
                    found.append(Followed(number, output, link, comparison, binding))
        return found + list(_into_files(trace, found))

    def _compare_documents(self, source: Document, output: Document, unchanged: bool, order: Order | None) -> Compared:
        key = (source, output, unchanged, order)
        if key not in self._known:
            links = follow(source, output, unchanged, self._case.directives.follow)
            links = [link for link in links if not records_host_order(self._case, link.after)]
            self._known[key] = [(link, compare(link.before, link.after, order)) for link in links]
        return self._known[key]

    def _is_binding(self, link: Link, kinds: set[Kind], stage: Stage, output: StepOutput, order: Order | None) -> bool:
        form = output.document.format
        if link.by is By.MAPPING or (kinds == {Kind.PRINT} and output is stage.result):
            return True
        if Kind.LOWER not in kinds and (link.by is By.SYMBOL or form == "spirv"):
            return True
        if order and is_raw(link.before, link.after):  # the very bytes, in the other order, are no folding
            other = compare(link.before, link.after, _opposite(order))
            if other and not other.finding:
                return True
        directives = self._case.directives
        if link.after.label in directives.expect or link.after.label.removeprefix("@") in directives.expect:
            return False  # the case says what it becomes
        # LLVM IR has a function's constants where they are used, so their order says nothing.
        return directives.preserves and (link.by is not By.POSITION or form == "mlir")


def records_host_order(case: Case, constant: Constant) -> bool:
    """Whether the case says that this global differs between hosts on purpose."""
    names = case.directives.host_order
    return bool(names) and constant.owned and (constant.scope in names or f"@{constant.scope}" in names)


def _opposite(order: Order) -> Order:
    return "big" if order == "little" else "little"


def _into_files(trace: Trace, found: list[Followed]) -> Iterator[Followed]:
    """Look for the tensors that have left the module in the binary files that the steps wrote."""
    files = [(number, out) for number, stage in trace.results for out in stage.outputs if out.raw and stage.accepted]
    if not files or not trace.target_order or not trace.final or not trace.final[1].source:
        return
    there = {each.link.before for each in found if each.step == trace.final[0] and (each.is_kept or each.binding)}
    ends = dict.fromkeys(files, 0)  # tensors mostly follow one another
    for constant in trace.final[1].source.constants:
        value = constant.value
        if constant in there or not value or constant.indices or not is_tensor(constant) or not value.shows_swap():
            continue
        for number, output in files:
            for order in (trace.target_order, _opposite(trace.target_order)):
                at = find_tensor(output.raw or b"", value, order, ends[number, output])
                if at is None:
                    continue
                ends[number, output] = at + value.count * value.element.size
                loaded = from_raw(value.element, value.count, in_order(value, order), trace.target_order)
                link = Link(constant, Constant(loaded, constant.type, label=constant.label), By.BYTES)
                yield Followed(number, output, link, compare(constant, link.after), binding=True)
                break


@dataclass(frozen=True)
class Witness:
    """What one host has kept of the source, with which it vouches against a host that changed it."""

    trace: Trace
    kept: set[tuple[int, str, Identity]]
    functions_changed: set[tuple[int, str, int, str]]
    first_wrong_step: int | None

    @classmethod
    def of(cls, trace: Trace, followed: Sequence[Followed]) -> "Witness":
        changed = [each for each in followed if each.is_changed]
        return cls(
            trace,
            {each.key for each in followed if each.is_kept} - {each.key for each in changed},
            {each.function for each in changed if each.link.by is By.POSITION},
            min((each.step for each in changed if each.binding), default=None),
        )

    def vouches_against(self, followed: Sequence[Followed]) -> Iterator[Followed]:
        """Those of another host's constants that it has changed, and this host has kept.

        Position is weak evidence: a faulty host can fold `a + b` into `a`, and so seem to have kept `a`. It counts
        only where this host has kept all such constants of the function, and is not shown wrong itself.
        """
        lacking = {each.function for each in followed if each.link.by is By.POSITION and each.key not in self.kept}
        in_doubt = lacking | self.functions_changed
        for each in followed:
            if not each.is_changed or each.key not in self.kept:
                continue
            if each.link.by is By.POSITION and not self._ran_the_same(each.step):
                continue  # a step that compiles for its own host may rightly have changed it
            is_sound = self.first_wrong_step is None or each.step < self.first_wrong_step
            if (
                each.link.by is not By.POSITION
                or _is_reversed(each.link)
                or (is_sound and each.function not in in_doubt and self._is_reference_for(each))
            ):
                yield each

    def _is_reference_for(self, changed: Followed) -> bool:
        """A big-endian host that folds `f(a)` into `a` seems to have kept the whole function.

        So it vouches only against a swap under a big-endian target, which is the fault of a cross compiler.
        """
        if "big" not in self.trace.orders:
            return True
        finding = changed.comparison.finding if changed.comparison else None
        return self.trace.target_order == "big" and finding is not None and finding.kind in _SWAPS

    def _ran_the_same(self, step: int) -> bool:
        return step <= len(self.trace.stages) and self.trace.stages[step - 1].same_command


def _is_reversed(link: Link) -> bool:
    """Then the tensor is followed by its bytes too."""
    before, after = link.before.value, link.after.value
    if not before or not after or not is_tensor(link.before) or before.is_splat or after.is_splat:
        return False
    return in_order(before, "big") == after.data


def items(
    case: Case, trace: Trace, followed: Sequence[Followed], witnesses: Sequence[Witness], stated: Container[Place]
) -> Iterator[Item]:
    """A constant that a pass was free to change, and that no other host kept, is left to the third judge."""
    if not any(each.is_changed and not each.binding for each in followed):
        witnesses = ()
    vouched = {(each.step, each.link) for witness in witnesses for each in witness.vouches_against(followed)}
    for each in followed:
        before, after, comparison = each.link.before, each.link.after, each.comparison
        if comparison is None or (each.step, after) in stated:
            continue
        if comparison.finding is None:
            yield Item(Outcome.RIGHT, each.step, "", comparison.count, comparison.shows_swap, None, after, each.key[2])
        elif each.binding or (each.step, each.link) in vouched:
            in_users_file = trace.stages[each.step - 1].source is trace.source
            finding = replace(comparison.finding, basis=Basis.SOURCE, line=before.line if in_users_file else None)
            finding = place_at_step(finding, case, trace, each.step, before, after)
            if each.output.raw is not None:
                cause = f"{each.output.name or 'The output'} holds the elements in the wrong order for the target."
                finding = replace(finding, cause=cause)
            by_bytes = each.link.by is By.BYTES
            yield Item(Outcome.WRONG, each.step, "", comparison.count, True, finding, after, each.key[2], by_bytes)
