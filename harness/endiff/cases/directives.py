"""What the `ENDIFF:` lines of a fixture may say."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from endiff.config.cpus import Cpus
from endiff.config.fields import FilePath, HostNames, OneOrMore, TargetNames
from endiff.config.yamlfile import Section


def _flat(value: Any) -> Any:
    return [leaf for item in value for leaf in _flat(item)] if isinstance(value, list) else [value]


def _without_at(name: Any) -> Any:
    return name.removeprefix("@") if isinstance(name, str) else name


class Stated(Section):
    """Literals for each byte order, or one MLIR attribute with its type."""

    little: Annotated[tuple[str, ...], BeforeValidator(_flat)]
    big: Annotated[tuple[str, ...], BeforeValidator(_flat)]

    @model_validator(mode="before")
    @classmethod
    def _same_in_both_orders(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"little": data, "big": data}

    def for_order(self, order: str) -> tuple[str, ...]:
        return self.little if order == "little" else self.big


class Run(Section):
    result: Stated
    entry: str = Field(default="main", pattern=r"^[A-Za-z_]\w*$")
    returns: Literal["i8", "i16", "i32", "i64"] = "i32"
    driver: FilePath | None = None
    defines: Annotated[tuple[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*(=[^\n]*)?$")], ...], OneOrMore] = ()
    libc: bool = False
    timeout: float = Field(default=20, gt=0, le=86400)


class Descriptor(Section):
    """The unranked memref descriptor that `function` allocates."""

    function: str
    rank: int = Field(ge=0, le=1000)
    address_space: int = Field(default=0, ge=0)
    index_bits: int = Field(default=64, gt=0)


class Directives(Section):
    preserves: bool = False
    expect: dict[str, Stated] = Field(default_factory=dict)
    follow: dict[str, str] = Field(default_factory=dict)
    host_order: Annotated[tuple[str, ...], OneOrMore] = ()  # globals that record the host's byte order on purpose
    hosts: HostNames = ()
    targets: TargetNames = ()
    cpu: Cpus = ()
    min_mlir: int = 0
    blob_order: Literal["little", "host"] | None = None
    cause: Annotated[tuple[str, ...], OneOrMore] = ()  # the groups of `endiff hunt` that this fixture stands for
    run: Run | None = None
    descriptor: Descriptor | None = None
    execute: bool | None = None  # takes the place of the run's setting
    entry: Annotated[tuple[Annotated[str, BeforeValidator(_without_at)], ...], OneOrMore] = ()
    tolerance: float | None = Field(default=None, ge=0, lt=1)
    depends_on_byte_order: bool = False

    @property
    def results_depend_on_order(self) -> bool:
        """A result that is stated for each byte order says so too."""
        return self.depends_on_byte_order or bool(self.run and self.run.result.little != self.run.result.big)

    @model_validator(mode="before")
    @classmethod
    def _cpu_of_the_only_target(cls, data: Any) -> Any:
        """`cpu: z13` needs no target's name where the case has one target."""
        if not isinstance(data, dict) or not isinstance(data.get("cpu"), str) or "=" in data["cpu"]:
            return data
        targets = _flat(data.get("targets", []))
        return {**data, "cpu": f"{targets[0]}={data['cpu']}"} if len(targets) == 1 else data
