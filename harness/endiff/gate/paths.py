"""On the revision's side, every path into the working tree means the revision's copy, wherever it is written."""

import os
import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from endiff.gate.checkout import Checkout
from endiff.places import cache_dir
from endiff.run.jobs import paths_in

T = TypeVar("T")


def at_revision(value: T, checkout: Checkout) -> T:
    """Settings, options or planned cells, with their paths and the paths in their texts moved to the checkout."""
    # The cache may lie inside the working tree, as it must on GitLab.
    kept = "|".join(re.escape(str(folder)) for folder in (checkout.tree, cache_dir()))
    spelled = re.compile(
        rf"""((?:^|[\s=,:;{{('"@])(?:-[A-Za-z])?)(?!{kept}){re.escape(str(checkout.repository))}(?=$|[/\s,:;}})'"])"""
    )

    @cache
    def text_there(text: str) -> str:
        if "/" not in text:
            return text
        text = spelled.sub(lambda match: match[1] + str(checkout.tree), text)
        for path in paths_in(text):  # one may reach the working tree through a link, or by way of `..`
            if (twin := checkout.twin(path)) != Path(os.path.normpath(path)):
                text = text.replace(str(path), str(twin))
        return text

    def path_there(path: Path) -> Path:
        if not path.is_absolute():
            return checkout.twin(path)
        # `../models` in the revision's endiff.yaml lies beside the working tree, and not beside the checkout.
        beside = checkout.repository / os.path.relpath(path, checkout.tree)
        return checkout.twin(beside if not path.exists() and beside.exists() else path)

    return rewritten(value, text_there, path_there)


def in_working_tree(value: T, checkout: Checkout) -> T:
    """The reverse of `at_revision`."""
    return rewritten(value, lambda text: text.replace(str(checkout.tree), str(checkout.repository)), checkout.original)


def rewritten(value: T, text: Callable[[str], str], path: Callable[[Path], Path] = lambda same: same) -> T:
    """A copy with every text and path in it changed. What was one object stays one: cells share their case."""
    done: dict[int, Any] = {}

    def visit(part: Any) -> Any:
        if type(part) is str:
            return text(part)
        if isinstance(part, Path):
            return path(part)
        if isinstance(part, dict):
            return {key: visit(each) for key, each in part.items()}
        if type(part) in (tuple, list, frozenset):
            return type(part)(map(visit, part))
        if id(part) not in done:
            done[id(part)] = _with_fields(part, visit)
        return done[id(part)]

    result: T = visit(value)
    return result


def _with_fields(record: Any, visit: Callable[[Any], Any]) -> Any:
    if isinstance(record, BaseModel):
        return record.model_copy(update={name: new for name, old in record if (new := visit(old)) != old})
    if is_dataclass(record) and not isinstance(record, type):
        return replace(record, **{each.name: visit(getattr(record, each.name)) for each in fields(record) if each.init})
    return record
