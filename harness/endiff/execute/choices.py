"""Make for a program the choices that LLVM leaves to each target, so that endiff can see which results depend on them.

They are what an undefined value holds, and how a float is rounded.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from random import Random

from endiff.cases.shell import Unsupported
from endiff.execute.functions import split_list
from endiff.execute.ir_types import FLOAT_NAMES, IrType, ir_type, leading_type
from endiff.values.elements import element

_FLOAT = rf"(?:{'|'.join(FLOAT_NAMES)})"
_UNDEFINED = re.compile(r'"[^"\n]*"|(?<=[ \[])(undef|poison)\b(?!:)')
_TYPE_START = re.compile(rf"(?<![\w%@.])(?:[<\[]\d+ x |\{{ |(?:i\d+|{_FLOAT}|ptr)\b)")
_TO_INTEGER = re.compile(r"= (fpto[su]i) (\w+|<\d+ x \w+>) (.*) to (i\d+|<\d+ x i\d+>)")
_MULTIPLY_ADD = re.compile(r"^declare (.+?) @llvm\.fmuladd\.(\w+)\(.*", re.MULTILINE)
_FLOAT_FLAGS = re.compile(r"= (f[a-z]{3}|(?:tail )?call)(?: (?:fast|contract|reassoc|arcp|afn|nnan|ninf|nsz))+ ")
_FLOATS = rf"(?P<type>{_FLOAT}|<\d+ x {_FLOAT}>)"
_INEXACT = r"(?:a?(?:sin|cos|tan)h?|atan2|exp(?:2|10|m1)?|log(?:2|10|1p)?|powi?|erfc?|cbrt|hypot|[lt]gamma)"
_LIBRARY_CALL = rf"(?:tail )?call {_FLOATS} @(?:llvm\.)?{_INEXACT}[fl]?[.(]"
_ARITHMETIC = rf"(?:fadd|fsub|fmul|fdiv|call(?=.* @llvm\.(?:vector\.reduce\.f(?:add|mul)|sqrt)\.)) {_FLOATS} "
_FRACTION_BITS = {"half": 10, "bfloat": 7, "float": 23, "double": 52, "fp128": 52}
_MOST_UNITS = 3  # in the last place, by which a result is moved


class Fill(Enum):
    """What an undefined integer holds, and what an undefined float does. `MIXED` has that in every byte."""

    ZERO = (0, 0.0)
    ONE = (1, 1.0)
    MIXED = (0x5A, -96.0)


class Jitter(Enum):
    """The floats that are moved a little from their rounded value."""

    LIBRARY = auto()  # the results of functions such as `tanh`, which each C library approximates in its own way
    ALL = auto()


@dataclass(frozen=True)
class Choices:
    fill: Fill = Fill.ZERO
    unfuses: bool = True  # every target must round each product, and keep the order of operations
    jitter: Jitter | None = None
    seed: int = 0  # of the jitter


def with_choices(module: str, choices: Choices) -> str:
    if choices.unfuses:
        module = _unfuse(module)
    if choices.jitter:
        patterns = [_LIBRARY_CALL] if choices.jitter is Jitter.LIBRARY else [_LIBRARY_CALL, _ARITHMETIC]
        module = _add_jitter(module, patterns, Random(choices.seed))
    lines = (_fill_line(line, choices.fill) for line in module.split("\n"))
    return _fill_overflows("\n".join(lines), choices.fill)


def _unfuse(module: str) -> str:
    module = _MULTIPLY_ADD.sub(
        r"define internal \1 @endiff.fmuladd.\2(\1 %a, \1 %b, \1 %c) {\n"
        r"  %product = fmul \1 %a, %b\n  %sum = fadd \1 %product, %c\n  ret \1 %sum\n}",
        module,
    )
    return _FLOAT_FLAGS.sub(r"= \1 ", module.replace("@llvm.fmuladd.", "@endiff.fmuladd."))


def _add_jitter(module: str, patterns: list[str], random: Random) -> str:
    """Each result is multiplied by a number near 1, which is another for each instruction and lane."""

    def jitter(match: re.Match[str]) -> str:
        kind, exact = ir_type(match["type"]), f"%endiff.exact.{random.getrandbits(48)}"
        factors = [_near_one(scalar.text, random) for scalar in kind.scalars()]
        factor = _join(kind, factors) if kind.parts else factors[0]
        return f"  {exact} = {match['rest']}\n  {match['name']} = fmul {kind.text} {exact}, {factor}"

    for pattern in reversed(patterns):
        module = re.sub(rf"^  (?P<name>%\S+) = (?P<rest>{pattern}.*)", jitter, module, flags=re.MULTILINE)
    return module


def _near_one(kind: str, random: Random) -> str:
    return _spell_float(kind, 1 + random.randint(-_MOST_UNITS, _MOST_UNITS) * 2.0 ** -_FRACTION_BITS[kind])


def _spell_float(kind: str, number: float) -> str:
    """Of a number that the type holds exactly. LLVM reads a decimal only for a type no wider than a double."""
    if kind != "fp128":
        return f"{number:.60e}"
    format = element("f128").format
    assert format
    bits = format.from_double(number)
    return f"0xL{bits % (1 << 64):016X}{bits >> 64:016X}"


def _fill_line(line: str, fill: Fill) -> str:
    def fill_in(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        if fill is Fill.ZERO or (kind := _find_type(line[: match.start()])) is None:
            return "zeroinitializer"
        is_mask = " shufflevector " in line and _is_in_last_operand(line, match.start())
        return _spell(kind, Fill.ONE if is_mask else fill)

    return _UNDEFINED.sub(fill_in, line) if "undef" in line or "poison" in line else line


def _is_in_last_operand(line: str, position: int) -> bool:
    return len(split_list(line[:position] + "_")) == 3


def _find_type(before: str) -> IrType | None:
    """Of the value that follows: the type that stands before it, or else the instruction's, as in `add i32 %a, `."""
    kinds = []
    for start in _TYPE_START.finditer(before):
        with suppress(Unsupported):
            kinds.append(leading_type(before[start.start() :]))
            if before[start.start() + len(kinds[-1].text) :] in (" ", " noundef "):
                return kinds[-1]
        if not kinds:
            return None
    return kinds[0] if kinds and before.endswith((", ", "[ ")) else None


def _spell(kind: IrType, fill: Fill) -> str:
    byte, real = fill.value
    if kind.parts:
        return _join(kind, [_spell(part, fill) for part in kind.parts])
    if kind.text in FLOAT_NAMES:
        return _spell_float(kind.text, real)
    if not kind.text.startswith("i"):
        return "zeroinitializer"
    bits = int(kind.text[1:])
    return str(byte if fill is Fill.ONE else int.from_bytes([byte] * bits) % (1 << bits))


def _join(kind: IrType, values: list[str]) -> str:
    listed = ", ".join(f"{part.text} {value}" for part, value in zip(kind.parts, values, strict=True))
    return f"{kind.text[0]}{listed}{kind.text[-1]}"


def _fill_overflows(module: str, fill: Fill) -> str:
    """A float that does not fit its integer gives poison."""
    functions = {}

    def replace_conversion(match: re.Match[str]) -> str:
        operation, source, value, result = match.groups()
        name = f"@endiff.{operation}.{_mangle(result)}.{_mangle(source)}"
        functions[name] = _write_conversion(name, operation, ir_type(source), ir_type(result), fill)
        return f"= call {result} {name}({source} {value})"

    return _TO_INTEGER.sub(replace_conversion, module) + "".join(functions.values())


def _write_conversion(name: str, operation: str, source: IrType, result: IrType, fill: Fill) -> str:
    real, whole = source.text, result.text
    truth = f"<{len(source.parts)} x i1>" if source.parts else "i1"
    bits, is_signed = next(result.scalars()).element.bits, operation == "fptosi"
    top = str(1 << (bits - 1))
    return f"""
define internal {whole} {name}({real} %x) {{
  %half = uitofp {whole} {_join(result, [top] * len(result.parts)) if result.parts else top} to {real}
  %end = fadd {real} %half, {"zeroinitializer" if is_signed else "%half"}
  %start = fsub {real} zeroinitializer, {"%half" if is_signed else "zeroinitializer"}
  %before = fsub {real} %start, {_spell(source, Fill.ONE)}
  %from = fcmp oge {real} %x, %start
  %near = fcmp ogt {real} %x, %before
  %above = or {truth} %from, %near
  %below = fcmp olt {real} %x, %end
  %fits = and {truth} %above, %below
  %whole = {operation} {real} %x to {whole}
  %chosen = select {truth} %fits, {whole} %whole, {whole} {_spell(result, fill)}
  ret {whole} %chosen
}}
"""


def _mangle(kind: str) -> str:
    return re.sub(r"\W", "", kind)
