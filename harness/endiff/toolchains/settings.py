"""The keys of endiff.yaml that say which tools to use and where to run them."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from endiff.config.yamlfile import Section
from endiff.errors import UsageError
from endiff.toolchains.platforms import host_named

MLIR_TOOLS = ("mlir-opt", "mlir-translate")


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


class HostTools(Section):
    """The user's own tools for one host. Every key but `sysroot` and `library-path` names a tool."""

    sysroot: SettingPath | None = None
    library_path: Annotated[tuple[SettingPath, ...], BeforeValidator(_listed)] = ()
    programs: dict[ToolName, SettingPath] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _gather_programs(cls, data: Any) -> Any:
        if not isinstance(data, dict) or isinstance(data.get("programs"), dict):
            return data
        own = {
            key: value for key, value in data.items() if key in ("sysroot", "library-path", "library_path")
        }
        return {**own, "programs": {key: value for key, value in data.items() if key not in own}}


class Image(Section):
    """A team's own image for one host. Its tools are on its PATH, and start qemu themselves if they need it."""

    image: str
    tools: Annotated[tuple[ToolName, ...], BeforeValidator(_listed)] = MLIR_TOOLS

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, data: Any) -> Any:
        return {"image": data} if isinstance(data, str) else data


class ToolSettings(Section):
    mlir: int = Field(19, ge=1)
    runtime: Literal["local", "docker"] = "local"
    toolchains: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    mirror: str | None = None
    base_image: str | None = None
    tools: dict[HostName, HostTools] = Field(default_factory=dict)
    images: dict[HostName, Image] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _each_host_once(self) -> "ToolSettings":
        for key, hosts in (("tools", self.tools), ("images", self.images)):
            if "native" in hosts and (name := host_named("native").name) in hosts:
                raise ValueError(f"{key}: 'native' and '{name}' are the same host on this machine; keep one")
        return self

    def tool_names(self) -> frozenset[str]:
        """What a RUN line may start, on some host."""
        declared = [name for host in self.tools.values() for name in host.programs]
        in_images = [name for image in self.images.values() for name in image.tools]
        return frozenset([*MLIR_TOOLS, *declared, *in_images])

    def substitution_names(self) -> frozenset[str]:
        """The keys that `Toolchain.substitutions` may have."""
        return frozenset()

    def tools_of(self, host: str) -> HostTools:
        return next(
            (tools for name, tools in self.tools.items() if host_named(name).name == host), HostTools()
        )

    def image_of(self, host: str) -> Image | None:
        return next((image for name, image in self.images.items() if host_named(name).name == host), None)
