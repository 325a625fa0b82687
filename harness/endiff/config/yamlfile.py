"""Read YAML into a validated model, and name the file and line of whatever is wrong."""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from endiff.errors import UsageError, unknown_name

MAX_NODES = 2_000_000  # aliases can make a small file stand for a vast one
MAX_DEPTH = 64
_FALSE_SPACE = re.compile("[\u00a0\u2000-\u200b\u202f\u3000]")  # as text that is pasted from a page has


class Section(BaseModel):
    """A mapping that a user writes. Keys have hyphens where fields have underscores."""

    model_config = ConfigDict(
        frozen=True,
        alias_generator=lambda name: name.replace("_", "-"),
        populate_by_name=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = {field.alias or name for name, field in cls.model_fields.items() if not field.exclude}
        for key in data:
            if key.replace("_", "-") not in known:
                problem = unknown_name("key", key, known)
                raise PydanticCustomError("unknown_key", "{problem}", {"problem": problem, "key": key})
        return {key: value for key, value in data.items() if value is not None}


S = TypeVar("S", bound=Section)


def read_text(path: Path) -> str:
    """Without blanks at the ends of lines, where PyYAML would refuse a tab."""
    try:
        return "\n".join(line.rstrip(" \t") for line in path.read_text(encoding="utf-8-sig").split("\n"))
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text", "Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def load_file(path: Path, model: type[S]) -> S:
    """Validators find the file's folder in `info.context["folder"]`, to resolve relative paths."""
    return load_text(read_text(path), model, str(path), path.absolute().parent)


def load_text(text: str, model: type[S], name: str, folder: Path) -> S:
    """Every scalar reaches the model as the text that was typed, so `0x0100` and `19.10` keep their meaning."""
    root = compose(text, name)
    data = None if root is None else _plain(root, name, itertools.count(1), 0)
    try:
        return model.model_validate({} if data is None else data, context={"folder": folder})
    except ValidationError as invalid:
        error = max(invalid.errors(), key=lambda error: len(error["loc"]))
        key = error.get("ctx", {}).get("key")
        line, keys = _locate(root, (*error["loc"], key) if key else error["loc"])
        message = error["msg"].removeprefix("Value error, ")
        if error["type"] == "missing":
            message = f"the key '{error['loc'][-1]}' is missing"
        elif error["type"] in ("model_type", "dict_type"):
            message = f"expected a mapping of `key: value` lines{_false_space_in(text)}"
        elif error["type"] in ("tuple_type", "list_type"):
            message = "expected a list, such as [a, b]"
        where = f"{keys[-1]}: " if keys and not key else ""
        raise UsageError(f"{name}:{line}: {where}{message}") from None


def compose(text: str, name: str) -> yaml.Node | None:
    try:
        node: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"{name}:{line}: not valid YAML: {error.problem}{_false_space_in(text)}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"{name}: not valid YAML: {error}") from None
    return node


def _false_space_in(text: str) -> str:
    """The end of a message, or nothing."""
    blank = _FALSE_SPACE.search(text)
    if not blank:
        return ""
    line = text.count("\n", 0, blank.start()) + 1
    return f"; line {line} has a {_describe_character(blank[0])}"


def _describe_character(character: str) -> str:
    return f"{unicodedata.name(character).lower()} (U+{ord(character):04X}), which is no space to YAML"


def _plain(node: yaml.Node, name: str, nodes_seen: Iterator[int], depth: int) -> Any:
    if next(nodes_seen) > MAX_NODES or depth > MAX_DEPTH:
        raise UsageError(f"{name}: more than {MAX_NODES:,} values or {MAX_DEPTH} levels of nesting")
    if isinstance(node, yaml.ScalarNode):
        return None if not node.style and node.value in ("", "~", "null") else node.value
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, name, nodes_seen, depth + 1) for item in node.value]
    mapping: dict[str, Any] = {}
    for key, value in node.value:
        where = f"{name}:{key.start_mark.line + 1}"
        if not isinstance(key, yaml.ScalarNode):
            raise UsageError(f"{where}: a key must be plain text")
        if key.value in mapping:
            raise UsageError(f"{where}: the key '{key.value}' appears twice")
        mapping[key.value] = _plain(value, name, nodes_seen, depth + 1)
    return mapping


def _locate(node: yaml.Node | None, location: tuple[int | str, ...]) -> tuple[int, list[str]]:
    """The line of the deepest part of `location` that the file has, and the keys that lead there."""
    line, keys = (node.start_mark.line + 1 if node else 1), []
    for part in location:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == part:
                    line, node = key.start_mark.line + 1, value
                    keys.append(key.value)
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
            node = node.value[part]
            line = node.start_mark.line + 1
    return line, keys
