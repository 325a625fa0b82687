"""Kinds of value that several of the YAML formats share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from endiff.errors import UsageError
from endiff.toolchains.platforms import Platform, host_named, target_named


def one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    folder = info.context["folder"] if info.context else Path.cwd()
    return Path(os.path.normpath(folder / path.expanduser()))


def _platform(named: Callable[[str], Platform]) -> AfterValidator:
    def real_name(name: str) -> str:
        try:
            return named(name).name
        except UsageError as error:
            raise ValueError(error.message) from None

    return AfterValidator(real_name)


FilePath = Annotated[Path, AfterValidator(_beside_file)]
HostName = Annotated[str, _platform(host_named)]
HostNames = Annotated[tuple[HostName, ...], BeforeValidator(one_or_many)]
TargetNames = Annotated[tuple[Annotated[str, _platform(target_named)], ...], BeforeValidator(one_or_many)]
