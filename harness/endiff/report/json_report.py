"""The JSON report, which is also the format of a baseline."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from endiff import __version__
from endiff.config.yamlfile import read_text
from endiff.errors import UsageError
from endiff.judge.result import Alias, Cell, ChangedLine, Failure, Finding, Report, ToolchainRecord

SCHEMA = 1

# The keys of schema 1, each the name of an attribute. Keys may be added; none may go or change its meaning.
REPORT_KEYS = (
    "exit_status", "toolchains", "warnings", "gone", "shard", "plan", "cut_short", "inputs", "hosts", "mlir",
    "notes", "unmet", "required", "changed_lines",
)  # fmt: skip
KEYS: dict[type, tuple[str, ...]] = {
    ToolchainRecord: ("name", "host", "version", "origin", "revision", "dirty", "digest"),
    Cell: (
        "id", "case", "hosts", "target", "verdict", "compared", "unjudged", "command", "findings", "pipeline", "steps",
        "path", "line", "mlir", "reason", "failure", "bad_input", "incomplete", "forgiven_by", "note", "change",
        "cached", "run_line", "lit", "fingerprint", "output_digest", "target_applies", "marker",
        "marker_lifted", "sharpens", "dropped", "mlir_faults", "culprit", "entry", "unplanned",
    ),
    ChangedLine: ("path", "line", "text", "ran_on", "raw_bytes", "accepted"),
    Failure: ("verdict", "step", "status"),
    Finding: (
        "constant", "type", "index", "expected", "actual", "kind", "count", "digest", "expected_bytes", "actual_bytes",
        "expected_values", "actual_values", "against", "line", "step", "stage", "cause", "basis", "alias",
        "offset", "location", "released",
    ),
    Alias: ("constant", "step", "digest", "kind", "index", "expected", "actual", "basis", "is_partial"),
}  # fmt: skip


def to_json(report: Report) -> str:
    """One cell to a line, so that two reports can be compared with `diff`."""
    head = {"schema": SCHEMA, "endiff": __version__, **{key: getattr(report, key) for key in REPORT_KEYS}}
    head |= report.extra
    cells = ",\n".join(json.dumps(cell, default=_keys_of) for cell in report.cells)
    return f'{json.dumps(head, default=_keys_of)[:-1]}, "cells": [\n{cells}\n]}}\n'


def _keys_of(record: object) -> dict[str, object]:
    """What a command adds under `extra`, such as the groups of a hunt, is written with all its attributes."""
    if type(record) not in KEYS:
        return vars(record)
    return {key: getattr(record, key) for key in KEYS[type(record)]}


def from_json(text: str, name: str) -> Report:
    advice = "Make one with `endiff check --json FILE`."
    try:
        data: Any = json.loads(text)
        if not isinstance(data, dict) or not isinstance(data.get("schema"), int):
            raise UsageError(f"{name} is not an endiff report: it has no whole number as its 'schema'", advice)
        if data["schema"] != SCHEMA:
            raise UsageError(f"{name} has schema {data['schema']}, and this endiff reads {SCHEMA}", "Upgrade endiff.")
        return _adapter().validate_python(data)
    except json.JSONDecodeError as error:
        raise UsageError(f"{name}:{error.lineno}: not valid JSON: {error.msg}", advice) from None
    except ValidationError as invalid:
        first = invalid.errors()[0]
        raise UsageError(f"{name}: {'.'.join(map(str, first['loc']))}: {first['msg']}", advice) from None
    except (RecursionError, ValueError) as error:
        raise UsageError(f"{name} is not an endiff report: {error}", advice) from None


def load_report(path: Path) -> Report:
    return from_json(read_text(path), str(path))


@cache
def _adapter() -> TypeAdapter[Report]:
    return TypeAdapter(Report)
