"""The keys of endiff.yaml that say which tools to use and where to run them."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from endiff.config.addresses import read_address
from endiff.config.cmake_projects import CMakeProject
from endiff.config.fields import FilePath, HostAsWritten, OneOrMore, ToolName
from endiff.config.llvm_checkout import LlvmCheckout
from endiff.config.yamlfile import Section
from endiff.platforms import host_named
from endiff.releases import DEFAULT, release_number

MLIR_TOOLS = ("mlir-opt", "mlir-translate")
ReleaseNumber = Annotated[int, BeforeValidator(release_number)]  # may be written `latest`
_Word = Annotated[str, Field(pattern=r"^\w[\w.+/-]*$")]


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


class TeamImage(Section):
    """A team's own image for one host. Its tools are on its PATH, and start qemu if they need it."""

    image: str
    tools: Annotated[tuple[ToolName, ...], OneOrMore] = MLIR_TOOLS

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, data: Any) -> Any:
        return {"image": data} if isinstance(data, str) else data


class Repository(Section):
    """An apt repository that has one release, in packages that are named as Debian's are."""

    url: str
    suite: _Word
    key: FilePath
    component: _Word = "main"
    base: _Word = "bookworm"  # the Debian suite that has what its packages depend on

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        return read_address(url)


class ToolSettings(Section):
    mlir: ReleaseNumber = DEFAULT
    runtime: Literal["local", "docker"] = "local"
    toolchains: Annotated[tuple[str, ...], OneOrMore] = ()
    llvm_pin: FilePath | None = None  # a submodule, or a file with the commit
    mirror: str | None = None
    repositories: dict[ReleaseNumber, Repository] = Field(default_factory=dict)
    base_image: str | None = None
    tools: dict[HostAsWritten, HostTools] = Field(default_factory=dict)
    images: dict[HostAsWritten, TeamImage] = Field(default_factory=dict)
    projects: dict[ToolName, CMakeProject] = Field(default_factory=dict)
    # Those of the tools that are googletest programs, each with the files and folders that hold its tests' source.
    unit_tests: dict[ToolName, Annotated[tuple[FilePath, ...], OneOrMore]] = Field(default_factory=dict)
    # No file can state these.
    llvm_checkout: LlvmCheckout | None = Field(default=None, exclude=True)
    covered_files: tuple[Path, ...] = Field(default=(), exclude=True)  # of projects, whose lines are to be counted
    is_gates_base: bool = Field(default=False, exclude=True)  # its builds are older than the user's tree by right

    @model_validator(mode="after")
    def _each_host_once(self) -> "ToolSettings":
        for key, hosts in (("tools", self.tools), ("images", self.images)):
            if "native" in hosts and (name := host_named("native").name) in hosts:
                raise ValueError(f"{key}: 'native' and '{name}' are the same host on this machine; keep one")
        return self

    @model_validator(mode="after")
    def _unit_tests_are_tools(self) -> "ToolSettings":
        files = {name for host in self.tools.values() for name in host.programs}
        targets = {name for project in self.projects.values() for name in project.tools}
        if unknown := [name for name in self.unit_tests if name not in files | targets]:
            raise ValueError(f"unit-tests: declare the program '{unknown[0]}' under `tools:`, or a project's `tools:`")
        return self

    def tool_names(self) -> frozenset[str]:
        """What a RUN line may start, on some host."""
        declared = [name for host in self.tools.values() for name in host.programs]
        in_images = [name for image in self.images.values() for name in image.tools]
        built = [name for project in self.projects.values() for name in project.tools]
        of_tests = self.llvm_checkout.test_programs if self.llvm_checkout else []
        return frozenset([*MLIR_TOOLS, *declared, *in_images, *built, *of_tests])

    def substitution_names(self) -> frozenset[str]:
        """The keys that `Toolchain.substitutions` may have."""
        return frozenset(name for project in self.projects.values() for name in project.plugins)

    def tools_of(self, host: str) -> HostTools:
        return next((tools for name, tools in self.tools.items() if host_named(name).name == host), HostTools())

    def image_of(self, host: str) -> TeamImage | None:
        return next((image for name, image in self.images.items() if host_named(name).name == host), None)
