"""The types and signatures of LLVM IR, as far as a driver needs them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from endiff.cases.shell import Unsupported
from endiff.execute.functions import end_of_brackets, split_list
from endiff.values.elements import Element, element

ENTRY = "@endiff_entry"
RESULT = "@endiff_result"  # a global of the driver's
FLOAT_NAMES = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64", "fp128": "f128"}

_MOST_SCALARS = 4096  # in one value; the driver has instructions for each
_SCALAR = re.compile(rf"(?:i[1-9]\d{{0,2}}|{'|'.join(FLOAT_NAMES)}|void)\b|ptr\b(?: addrspace\(\d+\))?")
_SEQUENCE = re.compile(r"[<\[](\d+) x (.*)[>\]]")
_LINKAGE = re.compile(r"\b(?:private|internal|weak(?:_odr)?|linkonce(?:_odr)?|dso_local|hidden|protected) ")
_ATTRIBUTES = re.compile(r"(?:\w+\([^()]*\) |(?!ptr )\w+ )*(?=\S)")
_ARGUMENT_NAME = re.compile(r" %\S+$")


@dataclass(frozen=True)
class IrType:
    text: str
    parts: tuple["IrType", ...] = ()  # of a vector, an array or a structure

    @property
    def is_pointer(self) -> bool:
        return self.text.startswith("ptr")

    @property
    def is_vector(self) -> bool:
        return self.text.startswith("<")

    @property
    def element(self) -> Element:
        """Of a number."""
        return element(FLOAT_NAMES.get(self.text, self.text))

    def scalars(self) -> Iterator["IrType"]:
        if _SCALAR.fullmatch(self.text):
            yield self
        for part in self.parts:
            yield from part.scalars()


@dataclass(frozen=True)
class IrSignature:
    head: str  # what stands before the name in a call: the convention, the result's attributes and its type
    result: IrType
    parameters: tuple[IrType, ...]
    spellings: tuple[str, ...]  # of the parameters, with their attributes
    result_place: str = ""  # the global where the function leaves its result, if it does not return it


def ir_type(text: str) -> IrType:
    if _SCALAR.fullmatch(text):
        return IrType(text)
    if (sequence := _SEQUENCE.fullmatch(text)) and int(sequence[1]) <= _MOST_SCALARS:
        found = IrType(text, (ir_type(sequence[2]),) * int(sequence[1]))
    elif text.startswith("{"):
        found = IrType(text, tuple(map(ir_type, split_list(text[1:-1]))))
    else:
        raise Unsupported(f"endiff cannot pass or read a value of the type {text[:80]}")
    if sum(1 for _ in found.scalars()) > _MOST_SCALARS:
        raise Unsupported(f"endiff passes and reads no more than {_MOST_SCALARS:,} numbers in one value")
    return found


def signature_in(module: str) -> IrSignature:
    defined = re.search(rf"^define ([^@\n]*){ENTRY}(\(.*)", module, re.MULTILINE)
    if not defined:
        raise Unsupported("the pipeline's output does not define the entry function")
    head = _LINKAGE.sub("", defined[1]).strip()
    listed = defined[2][1 : end_of_brackets(defined[2], 0) - 1]
    spellings = tuple(_ARGUMENT_NAME.sub("", each) for each in split_list(listed))
    attributes = _ATTRIBUTES.match(head)
    result = ir_type(head[attributes.end() if attributes else 0 :])
    signature = IrSignature(head, result, tuple(map(leading_type, spellings)), spellings)
    stored = re.search(rf"^{RESULT} = external global (.*)", module, re.MULTILINE)
    return replace(signature, result=ir_type(stored[1]), result_place=RESULT) if stored else signature


def leading_type(text: str) -> IrType:
    if scalar := _SCALAR.match(text):
        return ir_type(scalar[0])
    return ir_type(text[: end_of_brackets(text, 0)])
