"""The judges that need no other host: stated values, and the source."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from endiff.cases.model import Case, Kind
from endiff.errors import DecodeError
from endiff.judge import program
from endiff.judge.causes import likely_cause
from endiff.judge.compare import Comparison, compare, digest_of, is_raw, stray_index
from endiff.judge.evidence import Trace
from endiff.judge.follow import Link, follow, named
from endiff.judge.result import Finding
from endiff.judge.stated import stated_constant
from endiff.values.document import Constant, Document

_FAITHFUL = (Kind.PRINT, Kind.TRANSLATE, Kind.COMPILE, Kind.PREPARE)

Identity = tuple[int | None, str]  # of a source constant, the same in every host's reading of the file


@dataclass
class Assessment:
    """What one cell's own evidence shows."""

    findings: list[Finding] = field(default_factory=list)
    # Constants that changed where a pass is free to change them: wrong only if another host kept them.
    changed: list[tuple[Identity, Constant, Finding]] = field(default_factory=list)
    kept: set[Identity] = field(default_factory=set)
    settled: set[Constant] = field(default_factory=set)  # output constants that are proved right or wrong
    lines: dict[Constant, int | None] = field(default_factory=dict)  # where output constants came from
    compared: int = 0
    shows_swap: bool = False
    unread: str = ""  # the first blob or string of bytes that went through unread
    unjudged: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def settle(self, constant: Constant | None, comparison: Comparison, finding: Finding | None) -> None:
        self.compared += comparison.count
        self.shows_swap |= comparison.shows_swap
        if constant:
            self.settled.add(constant)
        if finding:
            self.findings.append(finding)

    def leave_unread(self, note: str) -> None:
        self.unread = self.unread or note
        self.unjudged.append(note)


def assess(case: Case, trace: Trace) -> Assessment:
    judge = _Judge(case, trace)
    if trace.results:
        judge.judge_all()
    return judge.result


class _Judge:
    def __init__(self, case: Case, trace: Trace) -> None:
        self.case, self.trace, self.result = case, trace, Assessment()
        self.stages = trace.results
        self.order = trace.target_order
        # Output can rightly be missing where a step reports errors.
        self.whole = not trace.stop and not any(stage.step.may_reject for stage in trace.stages)

    def judge_all(self) -> None:
        final = self.stages[-1][1].output
        self._note_unreadable(final)
        self._against_stated(final)
        if self.trace.source:
            for number, stage in self.stages:
                if stage.output is final or stage.output.format == "spirv":
                    self._against_source(self.trace.source, number, stage.output)
        self._against_last_lowering(final)
        self._hidden_constants(final)
        for constant in final.constants:
            if constant not in self.result.settled and (stray := stray_index(constant)):
                self.result.settle(constant, Comparison(0, True), self._placed(stray, self.stages[-1][0]))
        if not self.trace.stop:
            for comparison in program.judge(self.case, self.trace, self.result.problems):
                self.result.settle(None, comparison, comparison.finding)

    def _note_unreadable(self, final: Document) -> None:
        result = self.result
        for number, stage in self.stages:
            if stage.accepted and (stage.output is final or stage.output.format == "spirv"):
                result.problems += (f"the output of step {number}: {problem}" for problem in stage.output.problems)
            if self.whole and not stage.output.chunks and not stage.diagnostics and stage.step.format != "text":
                result.problems.append(f"{stage.step.tool} reported success and wrote nothing")
        if self.trace.source and final.format not in ("text", "bytecode"):
            notes = (f"{self.case.name}: {problem}" for problem in self.trace.source.problems)
            (result.problems if self.whole else result.unjudged).extend(notes)
        if final.format in ("text", "bytecode") and final.chunks:
            result.unjudged.append("the output has no decoder, and is compared as text")
        for chunk in final.chunks:
            result.unjudged += chunk.unjudged
            for name in chunk.loose_blobs:
                result.leave_unread(f"the blob '{name}' has no type that endiff can see")
        for constant in final.constants:
            if constant.blob:
                how = "was copied, never read" if constant.value else "has no data that fits its type"
                result.leave_unread(f"{constant.label}: the blob '{constant.blob}' {how}")

    def _against_stated(self, final: Document) -> None:
        for name, stated in self.case.directives.expect.items():
            found = named(final, name)
            literals = stated.for_order(self.order or self.trace.orders[-1])
            try:
                if len(found) != 1:
                    labels = ", ".join(constant.label for constant in list(final.constants)[:8]) or "none"
                    raise DecodeError(f"it matches {len(found)} constants; the output has: {labels}")
                self._check_stated(name, stated_constant(literals, found[0]), found[0])
            except DecodeError as error:
                if not self.trace.stop:
                    self.result.problems.append(f"the stated value of {name}: {error}")

    def _check_stated(self, name: str, expected: Constant, actual: Constant) -> None:
        if is_raw(expected, actual) and not self.order:
            self.result.leave_unread(_needs_target(actual))
            return
        comparison = compare(expected, actual, self.order) or _other_type(expected, actual)
        finding = comparison.finding
        if finding:
            earlier = ((number, each) for number, stage in self.stages for each in named(stage.output, name))
            sources = named(self.trace.source, name) if self.trace.source else []
            line = sources[0].line if sources else self.case.line
            finding = replace(finding, against="the stated value", line=line)
            finding = self._placed(finding, self._first_wrong(expected, earlier), expected, actual)
        self.result.settle(actual, comparison, finding)

    def _against_source(self, source: Document, last: int, output: Document) -> None:
        links = self._links(source, last, output)
        kinds = {stage.step.kind for number, stage in self.stages if number <= last}
        history: dict[Identity, list[tuple[int, Constant]]] | None = None
        for link in links:
            before, after = link.before, link.after
            self.result.lines[after] = before.line
            if after in self.result.settled:
                continue
            comparison = compare(before, after, self.order)
            if comparison is None:
                self._not_comparable(link)
            elif comparison.finding is None:
                self.result.kept.add(_identity(before))
                self.result.settle(after, comparison, None)
            else:
                history = history or self._history(source, last)
                step = self._first_wrong(before, iter(history.get(_identity(before), [])))
                finding = self._placed(comparison.finding, step, before, after)
                if self._must_match(link, kinds, output):
                    self.result.settle(after, comparison, finding)
                else:
                    self.result.changed.append((_identity(before), after, finding))
        if output.format != "spirv":
            self._note_unfollowed(source, output, links, kinds)
        elif missed := sum(each.op == "spirv.Constant" for each in source.constants) and [
            each for each in output.constants if each.role == "constant" and each not in self.result.settled
        ]:
            self.result.unjudged.append(f"{len(missed)} constants of the binary were not followed from the source")

    def _links(self, source: Document, last: int, output: Document) -> list[Link]:
        unchanged = all(stage.step.kind in _FAITHFUL for number, stage in self.stages if number <= last)
        return follow(source, output, unchanged, self.case.directives.follow)

    def _history(self, source: Document, last: int) -> dict[Identity, list[tuple[int, Constant]]]:
        """What each source constant was after each step."""
        history: dict[Identity, list[tuple[int, Constant]]] = {}
        for number, stage in self.stages:
            for link in self._links(source, number, stage.output) if number <= last else ():
                history.setdefault(_identity(link.before), []).append((number, link.after))
        return history

    def _first_wrong(self, expected: Constant, forms: Iterator[tuple[int, Constant]]) -> int:
        for number, form in forms:
            if (comparison := compare(expected, form, self.order)) and comparison.finding:
                return number
        return self.stages[-1][0]

    def _must_match(self, link: Link, kinds: set[Kind], output: Document) -> bool:
        if kinds == {Kind.PRINT} or link.by == "mapping":
            return True
        if Kind.LOWER not in kinds and (link.by == "symbol" or output.format == "spirv"):
            return True
        if self.order and is_raw(link.before, link.after):  # the very bytes, in the other order, are no folding
            other = compare(link.before, link.after, "big" if self.order == "little" else "little")
            if other and not other.finding:
                return True
        # LLVM IR has a function's constants where they are used, so their order says nothing.
        return self.case.directives.preserves and (link.by != "position" or output.format == "mlir")

    def _not_comparable(self, link: Link) -> None:
        before, after = link.before, link.after
        if is_raw(before, after):
            self.result.leave_unread(_needs_target(after))
        elif before.value and not after.blob:
            note = f"{before.label}: {before.type} became {after.type}, so it is compared between hosts only"
            (self.result.leave_unread if self.order or before.blob else self.result.unjudged.append)(note)

    def _note_unfollowed(self, source: Document, output: Document, links: list[Link], kinds: set[Kind]) -> None:
        result, directives = self.result, self.case.directives
        if output.format in ("text", "bytecode"):
            return
        for old, new in directives.follow.items():
            if self.whole and not (named(source, old) and named(output, new)):
                result.problems.append(f"`follow` maps {old} to {new}, which matches nothing")
        followed = {_identity(link.before) for link in links}
        symbols = {symbol.name for chunk in output.chunks for symbol in chunk.symbols}
        blobs = {constant.blob for constant in output.constants}
        lost = []
        for chunk in source.chunks:
            for constant in chunk.constants:
                if _identity(constant) in followed:
                    continue
                is_global = constant.owned and not constant.role
                absent = is_global and not {constant.scope, f"{constant.scope}_{chunk.postfix}"} & symbols
                if absent and self.whole and (directives.preserves or Kind.LOWER not in kinds):
                    result.problems.append(f"@{constant.scope} is not in the output")
                elif absent and self.order and directives.run:
                    result.unjudged.append(f"@{constant.scope} was optimised away, so only the run speaks for it")
                elif absent and self.order:
                    result.leave_unread(f"@{constant.scope} is not in the object file")
                elif constant.blob and constant.blob not in blobs and not directives.expect:
                    result.leave_unread(f"{constant.label}: nothing shows that the blob '{constant.blob}' was read")
                elif directives.preserves and not constant.role:
                    lost.append(constant.label)
        if lost:
            result.unjudged.append(f"not followed into the output: {', '.join(lost[:8])}{', ...' * (len(lost) > 8)}")

    def _against_last_lowering(self, final: Document) -> None:
        """A global that is only translated or compiled after the last pass must stay as that pass left it."""
        lowered = [(number, stage) for number, stage in self.stages if stage.step.kind is Kind.LOWER]
        if not lowered or lowered[-1][1].output is final:
            return
        number, stage = lowered[-1]
        later = [(at, each.output) for at, each in self.stages if at > number]
        for link in follow(stage.output, final, unchanged=False):
            if link.by != "symbol" or link.after in self.result.settled:
                continue
            comparison = compare(link.before, link.after)
            if comparison and comparison.finding:
                forms = ((at, each) for at, output in later for each in named(output, link.after.label))
                finding = replace(comparison.finding, against=f"step {number}", line=self.result.lines.get(link.after))
                finding = self._placed(finding, self._first_wrong(link.before, forms), link.before, link.after)
                self.result.settle(link.after, comparison, finding)

    def _hidden_constants(self, final: Document) -> None:
        """Custom syntax hides constants; for those, the truth is the writer's own generic print."""
        written, read, result = self.trace.written, self.trace.read, self.result
        if not written or not read or self.trace.stop:
            return
        result.problems += (f"the generic form: {problem}" for problem in (*written.problems, *read.problems))
        shown = {link.after: link.before for link in follow(final, read, unchanged=True)} if final is not read else {}
        truth = {link.after: link.before for link in follow(self.trace.source or read, read, unchanged=True)}
        reported = {finding.digest for finding in result.findings}
        for link in follow(written, read, unchanged=True):
            visible = shown.get(link.after, link.after)
            comparison = compare(link.before, link.after)
            if visible in result.settled or comparison is None or link.after.blob:
                continue
            finding = comparison.finding
            if finding and finding.digest in reported:
                continue
            if finding:
                line = truth[link.after].line if self.trace.source and link.after in truth else self._line_of(visible)
                finding = replace(finding, against="the writer's own print", line=line)
                finding = self._placed(finding, self.case.writer_steps + 1, link.before, link.after)
            result.settle(visible, comparison, finding)

    def _line_of(self, constant: Constant) -> int | None:
        """The line of the function around a constant that the source does not show."""
        chunks = self.trace.source.chunks if self.trace.source else ()
        lines = (symbol.line for chunk in chunks for symbol in chunk.symbols if symbol.name == constant.scope)
        return next(lines, None)

    def _placed(
        self, finding: Finding, step: int, before: Constant | None = None, after: Constant | None = None
    ) -> Finding:
        stage = self.trace.stages[step - 1]
        exchanged = 0 < self.case.writer_steps < step and len(set(self.trace.orders)) > 1
        cause = likely_cause(finding, stage, exchanged, before, after)
        name = "bytecode exchange" if exchanged and stage.step.kind is Kind.PRINT else str(stage.step.kind)
        return replace(finding, step=step, stage=name, cause=cause)


def _identity(constant: Constant) -> Identity:
    return constant.line, constant.label


def _needs_target(constant: Constant) -> str:
    return f"{constant.label} became raw bytes, which mean something only for a target: add --target"


def _other_type(expected: Constant, actual: Constant) -> Comparison:
    if stray := stray_index(actual):
        return Comparison(1, True, stray)
    left, right = (f"{each.value.count if each.value else 0} elements, {each.type}" for each in (expected, actual))
    digest = digest_of(left.encode(), right.encode(), actual.value.data if actual.value else b"")
    return Comparison(1, True, Finding(expected.label, expected.type, 0, left, right, "other", digest=digest))
