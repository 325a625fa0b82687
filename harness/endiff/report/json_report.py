"""The JSON report, which is also the format of a baseline."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from endiff import __version__
from endiff.config.yamlfile import read_text
from endiff.errors import UsageError
from endiff.judge.result import Report

SCHEMA = 1


def to_json(report: Report) -> str:
    """One cell to a line, so that two reports can be compared with `diff`."""
    head = {
        "schema": SCHEMA,
        "endiff": __version__,
        "exit_status": report.exit_status,
        **vars(report),
        **report.extra,
    }
    del head["cells"], head["extra"]
    cells = ",\n".join(json.dumps(cell, default=vars) for cell in report.cells)
    return f'{json.dumps(head, default=vars)[:-1]}, "cells": [\n{cells}\n]}}\n'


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
