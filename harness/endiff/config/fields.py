"""Kinds of value that several of the YAML formats share."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from endiff.errors import UsageError
from endiff.platforms import Platform, host_named, target_named


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL character")
    folder = info.context["folder"] if info.context else Path.cwd()
    return Path(os.path.normpath(folder / os.path.expanduser(path)))  # noqa: PTH111 - an unknown ~name stays


def _platform(named: Callable[[str], Platform], as_written: bool = False) -> AfterValidator:
    def check_name(name: str) -> str:
        try:
            platform = named(name)
        except UsageError as error:
            raise ValueError(error.message) from None
        return name if as_written else platform.name

    return AfterValidator(check_name)


def _tool_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise ValueError(f"'{name}' cannot be the name of a tool in a RUN line")
    return name


OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str | Path) else value)
FilePath = Annotated[Path, AfterValidator(_beside_file)]  # relative to the file that names it
ToolName = Annotated[str, AfterValidator(_tool_name)]
HostAsWritten = Annotated[str, _platform(host_named, as_written=True)]
HostNames = Annotated[tuple[Annotated[str, _platform(host_named)], ...], OneOrMore]
TargetNames = Annotated[tuple[Annotated[str, _platform(target_named)], ...], OneOrMore]
