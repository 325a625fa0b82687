"""The one table of the flags of MLIR's tools that are no pass."""

import re
from enum import Flag, auto
from functools import cache


class Role(Flag):
    CHANGES_NOTHING = auto()  # it leaves the module's constants as they are
    NAMES_NO_CASE = auto()  # ids depend on this one, so a released flag must keep or lack it
    NEEDED_TO_READ = auto()  # whoever reads the tool's input or output needs it too
    OPTIONAL = auto()  # a reduced test may do without it


_PLAIN = Role.CHANGES_NOTHING | Role.NAMES_NO_CASE
# The first row that matches decides.
_ROLES = {
    "|o": _PLAIN,
    "allow-unregistered-dialect": _PLAIN | Role.NEEDED_TO_READ | Role.OPTIONAL,
    "split-input-file|verify-diagnostics": _PLAIN | Role.OPTIONAL,
    "no-implicit-module|load-dialect-plugin": _PLAIN | Role.NEEDED_TO_READ,
    "load-pass-plugin|verify-each|verify-roundtrip": _PLAIN,
    r"mlir-print-[-\w]+|mlir-elide-[-\w]+|mlir-pretty-debuginfo|mlir-disable-threading": _PLAIN,
    "output-split-marker|emit-bytecode|emit-bytecode-version": Role.CHANGES_NOTHING,
    "irdl-file": Role.NEEDED_TO_READ,
    "mlir-(?!to-).*|verify-.*|load-.*-plugin": Role.NAMES_NO_CASE,
}


@cache
def has_role(flag: str, role: Role) -> bool:
    """`flag` is a name without dashes or value, as `flag_name` gives it."""
    return role in next((roles for names, roles in _ROLES.items() if re.fullmatch(names, flag)), Role(0))
