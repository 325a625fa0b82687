"""Kinds of value in the settings for tools."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from endiff.errors import UsageError
from endiff.toolchains.platforms import host_named


def _resolve(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder") or Path.cwd()
    return folder / path.expanduser()


def _tool_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise ValueError(f"'{name}' cannot be the name of a tool in a RUN line")
    return name


def _host_name(name: str) -> str:
    try:
        host_named(name)
    except UsageError as error:
        raise ValueError(error.message) from None
    return name


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | Path) else value


SettingPath = Annotated[Path, AfterValidator(_resolve)]  # relative to the file that names it
ToolName = Annotated[str, AfterValidator(_tool_name)]
HostName = Annotated[str, AfterValidator(_host_name)]
OneOrMore = BeforeValidator(_listed)
