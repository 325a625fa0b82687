"""The little that the scanner must know of dialects: how custom syntax spells what it leaves unnamed."""

from dataclasses import dataclass
from typing import Literal

# The attributes that hold an operation's value. Custom syntax does not name them.
VALUE_ROLES = ("value", "initial_value", "default_value")


@dataclass(frozen=True)
class Syntax:
    # Where a number outside a dictionary is an attribute. Elsewhere it may be an index, a size or a count.
    numbers: Literal["nowhere", "in parentheses", "anywhere"] = "nowhere"
    needs_types: bool = False  # a number without a type is a property, such as an alignment, and no constant
    string_is_bytes: bool = False  # a string as its value is an array of bytes
    symbol_key: str = "sym_name"


_USUAL = Syntax()
_OPERATIONS = {
    "": Syntax(numbers="anywhere"),  # the definition of an alias
    "arith.constant": Syntax(numbers="anywhere"),
    "krnl.global": Syntax(symbol_key="name"),
    "llvm.mlir.constant": Syntax(numbers="in parentheses"),
    "llvm.mlir.global": Syntax(numbers="in parentheses", needs_types=True, string_is_bytes=True),
    "llvm.mlir.global_ctors": Syntax(needs_types=True),
    "llvm.mlir.global_dtors": Syntax(needs_types=True),
    "spirv.Constant": Syntax(numbers="anywhere"),
    "spirv.SpecConstant": Syntax(numbers="anywhere"),
}


def syntax_of(operation: str) -> Syntax:
    return _OPERATIONS.get(operation, _USUAL)


def takes_booleans(operation: str) -> bool:
    return operation.lower().endswith("constant")


def holds_symbols(operation: str) -> bool:
    return operation.endswith("module")
