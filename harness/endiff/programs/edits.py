"""The changes that endiff makes to a program's text, so that it links and so that targets can be compared."""

import re

from endiff.values.value import Order

RENAMED_MAIN = "endiff_main"

_MAIN = re.compile(r"@main(?![-\w$.])")
_WIDE_MALLOC = re.compile(r"^declare [^@\n]*@malloc\(i64", re.MULTILINE)
_LAYOUT = re.compile(r'((?:llvm\.data_layout"?|target datalayout)\s*=\s*")(?:[eE](?:-|(?=")))?(")?')
_ORDER_WORD = re.compile(r'(dlti\.endianness"?\s*[,=]\s*"|target-order=)(?:little|big)')
_MULTIPLY_ADD = re.compile(r"^declare (.+?) @llvm\.fmuladd\.(\w+)\(.*", re.MULTILINE)
_FLOAT_FLAGS = re.compile(r"= (f[a-z]{3}|(?:tail )?call)(?: (?:fast|contract|reassoc|arcp|afn|nnan|ninf|nsz))+ ")
_VARIABLE_SHIFT = re.compile(r"= (?:shl|lshr|ashr) .*, %[-\w$.]+(?:, !.*)?$", re.MULTILINE)


def linked_name(entry: str) -> str:
    return RENAMED_MAIN if entry == "main" else entry


def linkable(module: str, entry: str) -> str:
    """The runtime has a `main` of its own, and the driver is another module."""
    hidden = re.compile(rf'^define (?:private|internal) (?=[^@\n]*@"?{re.escape(entry)}"?\()', re.MULTILINE)
    return _MAIN.sub(f"@{RENAMED_MAIN}", hidden.sub("define ", module))


def with_wide_malloc(module: str) -> str:
    """MLIR's default lowering passes `malloc` 64 bits, which a 32-bit target misreads."""
    return module.replace("@malloc(", "@mlirAlloc(") if _WIDE_MALLOC.search(module) else module


def for_order(text: str, order: Order) -> str:
    """A source or an argument that states its target's byte order, made to state this one."""
    letter = "e" if order == "little" else "E"
    text = _LAYOUT.sub(lambda match: match[1] + letter + (match[2] or "-"), text)
    return _ORDER_WORD.sub(rf"\g<1>{order}", text)


def unfused(module: str) -> str:
    """LLVM IR in which every target must round each product, and keep the order of operations."""
    module = _MULTIPLY_ADD.sub(
        r"define internal \1 @endiff.fmuladd.\2(\1 %a, \1 %b, \1 %c) {\n"
        r"  %product = fmul \1 %a, %b\n  %sum = fadd \1 %product, %c\n  ret \1 %sum\n}",
        module,
    )
    return _FLOAT_FLAGS.sub(r"= \1 ", module.replace("@llvm.fmuladd.", "@endiff.fmuladd."))


def shifts_by_a_variable(module: str) -> bool:
    return bool(_VARIABLE_SHIFT.search(module))


def has_loops(module: str) -> bool:
    return " = phi " in module
