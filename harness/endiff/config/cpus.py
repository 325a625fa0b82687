"""Which CPU each target is compiled for, as `--cpu`, `endiff.yaml` and a fixture say it."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from endiff.platforms import cpu_choice


def _as_list(value: Any) -> Any:
    if isinstance(value, dict):
        return [f"{target}={cpu or ''}" for target, cpu in value.items()]
    return [value] if isinstance(value, str) else value


Cpus = Annotated[tuple[Annotated[str, AfterValidator(cpu_choice)], ...], BeforeValidator(_as_list)]


def cpu_for(target: str, choices: Iterable[str]) -> str | None:
    """Each choice is TARGET=NAME, and the last one for the target holds."""
    return dict(choice.split("=") for choice in choices).get(target)
