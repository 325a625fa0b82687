"""Which line of the user's file a constant in an output comes from."""

from collections.abc import Sequence
from functools import cached_property

from endiff.judge.evidence import Trace
from endiff.judge.findings import Place
from endiff.judge.source import Followed
from endiff.values.document import Constant


class SourceLines:
    """Nothing is worked out until a finding asks."""

    def __init__(self, trace: Trace, followed: Sequence[Followed]) -> None:
        self._trace, self._followed = trace, followed

    def of(self, step: int, constant: Constant) -> int | None:
        """The line of the constant that it was followed from, or else that of the function around it."""
        if line := self._of_constants.get((step, constant)):
            return line
        return self._of_symbols.get((self._parts.get(constant), constant.scope))

    @cached_property
    def _of_constants(self) -> dict[Place, int | None]:
        stages, source = self._trace.stages, self._trace.source
        in_file = (each for each in self._followed if stages[each.step - 1].source is source)
        return {(each.step, each.link.after): each.link.before.line for each in in_file}

    @cached_property
    def _parts(self) -> dict[Constant, int]:
        """The part of a split file that each constant stands in, where the output has the parts of the source."""
        count = len(self._trace.source.chunks) if self._trace.source else 0
        outputs = (stage.output.chunks for stage in self._trace.stages if len(stage.output.chunks) == count)
        parts: dict[Constant, int] = {}
        for chunks in outputs:
            for part, chunk in enumerate(chunks):
                parts.update(dict.fromkeys(chunk.constants, part))
        return parts

    @cached_property
    def _of_symbols(self) -> dict[tuple[int | None, str], int]:
        lines: dict[tuple[int | None, str], int] = {}
        for part, chunk in enumerate(self._trace.source.chunks if self._trace.source else ()):
            for symbol in chunk.symbols:
                lines.setdefault((part, symbol.name), symbol.line)
                lines.setdefault((None, symbol.name), symbol.line)
        return lines
