"""The `projects:` section of endiff.yaml: CMake projects that endiff builds for each host."""

from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from endiff.config.fields import FilePath, OneOrMore, ToolName
from endiff.config.yamlfile import Section


def _same_names(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    return {str(name): name for name in names} if isinstance(names, list | tuple) else value


def _target(name: str) -> str:
    if name.startswith("-") or name != PurePosixPath(name).name or not name:
        raise ValueError(f"'{name}' is not the name of a CMake target")
    return name


# What RUN lines call it, to the CMake target that makes it. A list uses the same name for both.
CMakeTargets = Annotated[dict[ToolName, Annotated[str, AfterValidator(_target)]], BeforeValidator(_same_names)]


class CMakeProject(Section):
    source: FilePath
    tools: CMakeTargets = Field(default_factory=dict)
    plugins: CMakeTargets = Field(default_factory=dict)
    cmake_options: Annotated[tuple[str, ...], OneOrMore] = ()

    @model_validator(mode="after")
    def _builds_something(self) -> "CMakeProject":
        if not self.tools and not self.plugins:
            raise ValueError("name the CMake targets to build, under `tools:` or `plugins:`")
        return self
