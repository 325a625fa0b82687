"""The changes that endiff makes to a program's text, so that it links and so that targets can be compared."""

import re

from endiff.execute.ir_types import ENTRY, RESULT
from endiff.values.value import Order

_DEFINITION = re.compile(r'^define [^@\n]*@([-\w$.]+|"[^"\n]*")\(.*\n(?:(?!\}).*\n)*\}\n?', re.MULTILINE)
_SYMBOL = re.compile(r'@([-\w$.]+|"[^"\n]*")')
_WIDE_MALLOC = re.compile(r"^declare [^@\n]*@malloc\(i64", re.MULTILINE)
_LAYOUT = re.compile(r'((?:llvm\.data_layout"?|target datalayout)\s*=\s*")(?:[eE](?:-|(?=")))?(")?')
_ORDER_WORD = re.compile(r'(dlti\.endianness"?\s*[,=]\s*"|target-order=)(?:little|big)')
_VARIABLE_SHIFT = re.compile(r"= (?:shl|lshr|ashr) .*, %[-\w$.]+(?:, !.*)?$", re.MULTILINE)


def drop_unreached_functions(module: str, entry: str) -> str:
    """Without the functions that the entry never calls: a target may be unable to compile one of those."""
    bodies = {match[1].strip('"'): match[0] for match in _DEFINITION.finditer(module)}
    waiting, reached = [entry, *_SYMBOL.findall(_DEFINITION.sub("", module))], set()
    while waiting:
        if (name := waiting.pop().strip('"')) not in reached:
            reached.add(name)
            waiting += _SYMBOL.findall(bodies.get(name, ""))
    return _DEFINITION.sub(lambda match: match[0] if match[1].strip('"') in reached else "", module)


def linkable(module: str, entry: str) -> str:
    """Functions get names that no library has, so that a test's `floorf` is not the one that llc calls."""
    defined = (match[1].strip('"') for match in _DEFINITION.finditer(module))
    names = {name: ENTRY if name == entry else f'@"endiff.{name}"' for name in defined}
    renamed = _SYMBOL.sub(lambda match: names.get(match[1].strip('"'), match[0]), module)
    return re.sub(rf"^define (?:private|internal) (?=[^@\n]*{ENTRY}\()", "define ", renamed, flags=re.MULTILINE)


def with_wide_malloc(module: str) -> str:
    """MLIR's default lowering passes `malloc` 64 bits, which a 32-bit target misreads."""
    return module.replace("@malloc(", "@mlirAlloc(") if _WIDE_MALLOC.search(module) else module


def returning_in_memory(module: str, name: str) -> str:
    """The function stores a structure in RESULT, and does not return it: LLVM's 32-bit SPARC code for that traps.

    The module is as it was if the function returns something else, or has a caller there.
    """
    body = next((match[0] for match in _DEFINITION.finditer(module) if match[1].strip('"') == name), "")
    heading = re.match(r"define ([{\[].*?) @", body)
    if not heading or [each.strip('"') for each in _SYMBOL.findall(module)].count(name) > 1:
        return module
    stores = re.sub(r"^  ret (.*?)(, !.*)?$", rf"  store \1, ptr {RESULT}\n  ret void", body, flags=re.MULTILINE)
    return module.replace(body, f"{RESULT} = external global {heading[1]}\n{stores.replace(heading[1], 'void', 1)}")


def for_order(text: str, order: Order) -> str:
    """A source or an argument that states its target's byte order, made to state this one."""
    letter = "e" if order == "little" else "E"
    text = _LAYOUT.sub(lambda match: match[1] + letter + (match[2] or "-"), text)
    return _ORDER_WORD.sub(rf"\g<1>{order}", text)


def shifts_by_a_variable(module: str) -> bool:
    return bool(_VARIABLE_SHIFT.search(module))


def has_loops(module: str) -> bool:
    return " = phi " in module
