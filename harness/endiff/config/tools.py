"""The keys of endiff.yaml that say which tools to use and where to run them."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from endiff.config.cmake_projects import Project
from endiff.config.fields import FilePath, HostAsWritten, OneOrMore, ToolName
from endiff.config.yamlfile import Section
from endiff.platforms import host_named

MLIR_TOOLS = ("mlir-opt", "mlir-translate")


class HostTools(Section):
    """The user's own tools for one host. Every key but `sysroot` and `library-path` names a tool."""

    sysroot: FilePath | None = None
    library_path: Annotated[tuple[FilePath, ...], OneOrMore] = ()
    programs: dict[ToolName, FilePath] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _gather_programs(cls, data: Any) -> Any:
        if not isinstance(data, dict) or isinstance(data.get("programs"), dict):
            return data
        own = {key: value for key, value in data.items() if key in ("sysroot", "library-path", "library_path")}
        return {**own, "programs": {key: value for key, value in data.items() if key not in own}}


class Image(Section):
    """A team's own image for one host. Its tools are on its PATH, and start qemu if they need it."""

    image: str
    tools: Annotated[tuple[ToolName, ...], OneOrMore] = MLIR_TOOLS

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, data: Any) -> Any:
        return {"image": data} if isinstance(data, str) else data


class ToolSettings(Section):
    mlir: int = Field(default=19, ge=1)
    runtime: Literal["local", "docker"] = "local"
    toolchains: Annotated[tuple[str, ...], OneOrMore] = ()
    mirror: str | None = None
    base_image: str | None = None
    tools: dict[HostAsWritten, HostTools] = Field(default_factory=dict)
    images: dict[HostAsWritten, Image] = Field(default_factory=dict)
    projects: dict[ToolName, Project] = Field(default_factory=dict)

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
        built = [name for project in self.projects.values() for name in project.tools]
        return frozenset([*MLIR_TOOLS, *declared, *in_images, *built])

    def substitution_names(self) -> frozenset[str]:
        """The keys that `Toolchain.substitutions` may have."""
        return frozenset(name for project in self.projects.values() for name in project.plugins)

    def tools_of(self, host: str) -> HostTools:
        return next((tools for name, tools in self.tools.items() if host_named(name).name == host), HostTools())

    def image_of(self, host: str) -> Image | None:
        return next((image for name, image in self.images.items() if host_named(name).name == host), None)
