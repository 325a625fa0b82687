"""A made-up constant by itself, to be parsed and printed. What goes wrong there is MLIR's fault, and not a pass's."""

from collections.abc import Sequence
from dataclasses import dataclass

from endiff.cases.model import Step, flag_name
from endiff.cases.probes import DECIMAL, HEX
from endiff.sharpen.constants import Encoding, MadeUp
from endiff.values.elements import Element

_HEX_FLAG = "mlir-print-elementsattrs-with-hex-if-larger"
_HEX_ABOVE = 100  # elements, unless that flag says otherwise


@dataclass(frozen=True)
class Sample:
    """It stands for all constants of its kind, since MLIR's parser and printer go by the kind and not by values."""

    element: Element
    encoding: Encoding
    count: int
    probe: str

    @property
    def description(self) -> str:
        printed = "hex" if self.probe == HEX else "decimal"
        return f"{self.element.name}, written as {self.encoding} and printed as {printed}"

    def text(self) -> bytes:
        constant = MadeUp("sample", self.element, (self.count,), self.encoding)
        types = {Encoding.SCALAR: f" : {self.element.name}", Encoding.ARRAY: ""}
        type_ = types.get(self.encoding, f" : tensor<{self.count}x{self.element.name}>")
        return f"module attributes {{c.v = {constant.literal}{type_}}} {{}}\n".encode()


def samples_of(constant: MadeUp, steps: Sequence[Step]) -> list[Sample]:
    """Decimal always, because a fault in printing hex can undo one in parsing it. A blob is only copied."""
    if constant.encoding is Encoding.RESOURCE:
        return []
    is_listed = constant.encoding in (Encoding.DECIMAL, Encoding.HEX)
    probes = (DECIMAL, HEX) if is_listed and constant.count > _hex_above(steps) else (DECIMAL,)
    return [Sample(constant.element, constant.encoding, 1 if constant.count == 1 else 3, probe) for probe in probes]


def _hex_above(steps: Sequence[Step]) -> int:
    given = (arg.partition("=")[2] for step in steps for arg in step.args if flag_name(arg) == _HEX_FLAG)
    return min((_HEX_ABOVE, *(int(number) for number in given if number.isdecimal())))
