"""The `projects:` section of endiff.yaml: CMake projects that endiff builds for each host."""

import re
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


def _package(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]", name):
        raise ValueError(f"'{name}' is not the name of a Debian package")
    return name


def build_substitution(project: str) -> str:
    """In a RUN line, `%{NAME}` with this name is the project's build folder on the host."""
    return f"{project}-build"


_Target = Annotated[str, AfterValidator(_target)]
_Packages = Annotated[tuple[Annotated[str, AfterValidator(_package)], ...], OneOrMore]
# What RUN lines call it, to the CMake target that makes it. A list uses the same name for both.
_NamedTargets = Annotated[dict[ToolName, _Target], BeforeValidator(_same_names)]


class CMakeProject(Section):
    source: FilePath
    tools: _NamedTargets = Field(default_factory=dict)
    plugins: _NamedTargets = Field(default_factory=dict)
    cmake_options: Annotated[tuple[str, ...], OneOrMore] = ()
    packages: _Packages = ()  # libraries, for each host
    build_packages: _Packages = ()  # programs for this machine, such as protoc
    build_programs: Annotated[tuple[_Target, ...], OneOrMore] = ()  # the project's own, which its build starts
    build_first: Annotated[tuple[_Target, ...], OneOrMore] = ()

    @model_validator(mode="after")
    def _builds_something(self) -> "CMakeProject":
        if not self.tools and not self.plugins:
            raise ValueError("name the CMake targets to build, under `tools:` or `plugins:`")
        return self
