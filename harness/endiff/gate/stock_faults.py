"""The faults of MLIR itself that a standard probe can show, as docs/faults.md lists them.

A probe runs none of the change's passes, so a new input that meets one of these has not brought it.
"""

import re
from collections.abc import Mapping

from endiff.cases.files import input_of
from endiff.cases.model import OWN, Case
from endiff.cases.probes import BYTECODE, PROBES, READ_BLOBS
from endiff.judge.result import Basis, Cell
from endiff.platforms import HOSTS
from endiff.toolchains.model import Supplier, Toolchain

_BYTECODE = "bytecode holds elements in the writer's byte order"
_BLOB = "a resource blob is read in host order"
_HEX = "hex elements of 3, 5, 6, 7 or more than 8 bytes are misread on a big-endian host"
_HEX_SPLAT = "a hex splat overruns a buffer in the parser of a big-endian host"
_WIDE_FLOAT = "an f80 or f128 is printed in decimal and read back through a double"
_ELEMENT = re.compile(r"[<x](?:[su]?i(\d+)|(tf32|f80|f128))>")
_SHORT_HEX = re.compile(r'dense<\s*"0x\w{2,32}"')


def name_listed_fault(case: Case, cell: Cell) -> str:
    """Empty unless the cell is a probe's, and a listed fault accounts for all that is wrong in it."""
    is_probe = case.origin is OWN and not case.written and case.pipeline in PROBES
    if not is_probe or not cell.failure or not cell.failure.verdict.is_fault:
        return ""
    names = []
    for finding in cell.findings:
        # Where the tool gave no constant, any of the file's may be the cause.
        is_typed = "<" in finding.type
        types = finding.type if is_typed else input_of(case).decode(errors="replace")
        names.append(_name(case, cell, finding.step or 1, types, finding.basis))
    if not cell.findings:
        names.append(_name(case, cell, cell.failure.step or 1, input_of(case).decode(errors="replace"), None))
    return "; ".join(dict.fromkeys(names)) if all(names) else ""


def has_stock_tools(case: Case, toolchains: Mapping[str, Toolchain]) -> bool:
    """On every host, since a cell is judged beside its peers."""
    tools = {step.tool for step in case.steps if step.is_tool}
    return all(each.suppliers.get(tool) is Supplier.STOCK for each in toolchains.values() for tool in tools)


def _name(case: Case, cell: Cell, step: int, types: str, basis: Basis | None) -> str:
    orders = {HOSTS[host].order for host in cell.hosts}
    involves_big = "big" in orders or basis is Basis.PEER
    elements = _ELEMENT.findall(types)
    if step > len(case.steps):  # of a target
        return ""
    if case.pipeline == BYTECODE and len(orders) > 1 and step == len(case.steps):
        return _BYTECODE
    if involves_big and any(name or (int(bits) + 7) // 8 not in (0, 1, 2, 4, 8) for bits, name in elements):
        return _HEX
    if HOSTS[cell.hosts[0]].order == "big" and not cell.findings and step == 1 and _SHORT_HEX.search(types):
        return _HEX_SPLAT
    if involves_big and case.pipeline == READ_BLOBS:
        return _BLOB
    return _WIDE_FLOAT if basis is not Basis.STATED and any(name in ("f80", "f128") for _, name in elements) else ""
