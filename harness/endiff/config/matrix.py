"""The `matrix:` section of endiff.yaml: how CI shares a run among jobs."""

from typing import Annotated

from pydantic import Field

from endiff.config.fields import OneOrMore
from endiff.config.tools import ReleaseNumber
from endiff.config.yamlfile import Section

MOST_SHARDS = 256  # GitHub runs no more jobs from one matrix


class Matrix(Section):
    mlir: Annotated[tuple[ReleaseNumber, ...], OneOrMore] = ()
    shards: int = Field(default=1, ge=1, le=MOST_SHARDS)
