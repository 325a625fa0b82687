"""Put what lit says of a folder into endiff's terms, in which every host's commands read alike."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from endiff.cases.lit import Settings, Substitution
from endiff.cases.paths import BUILD_TREE
from endiff.cases.shell_state import is_reserved
from endiff.errors import UsageError
from endiff.lit.messages import Described
from endiff.lit.tree import LIBRARIES, OBJECTS, TOOLS
from endiff.toolchains import stock

_NAME = re.compile(r"%\{[-_:0-9a-zA-Z]+\}")
_TOOL_PATH = re.compile(r"""(?<![^\s"'=])/[^\s"']*/bin/([-+.\w]+)(?![^\s"'])""")
_LIBRARY_PATH = re.compile(rf"""(?<![^\s"'=,])/[^\s"',]*/lib({"|".join(stock.RUNNER_LIBRARIES)})\.so\b""")


@dataclass(frozen=True)
class Translation:
    base: Settings  # what endiff.yaml says for the host
    own_features: frozenset[str]  # those of endiff.yaml, which no configuration knows
    late: frozenset[str]  # the substitutions that only a cell can fill in
    tree: Path
    folders: Mapping[Path, str]  # of builds, each with what stands for it

    def settings(self, described: Described) -> Settings:
        table = []
        for name, value, has_groups in described.substitutions:
            if not _names_one_of(name, (*self.late, "%shlibext")):
                value = self._value(value)
                is_plain = bool(_NAME.fullmatch(name)) and not has_groups
                template = value if is_plain or has_groups else value.replace("\\", "\\\\")
                table.append(Substitution(name, template, is_pattern=not is_plain))
        environment = [
            (name, self._with_named_folders(value))
            for name, value in described.environment
            if not is_reserved(name) and str(self.tree) not in value
        ]
        return Settings(
            described.features | (self.base.features if described.is_supplied else self.own_features),
            (*self.base.substitutions, *table),
            from_lit=True,
            unsupported=described.unsupported,
            broken=described.broken,
            environment=tuple(each for each in environment if BUILD_TREE not in each[1]),
            pipefail=described.pipefail,
            passes=described.passes,
        )

    def _value(self, value: str) -> str:
        """Tools and the runner's libraries go by name, so that each host uses its own."""
        for folder in (TOOLS, f"{OBJECTS}/bin"):
            value = value.replace(f"{self.tree / folder}/", "")
        value = value.replace(str(self.tree / LIBRARIES), "%{mlir_lib_dir}").replace(str(self.tree), BUILD_TREE)
        return self._with_named_folders(_LIBRARY_PATH.sub(r"%{\1}", _TOOL_PATH.sub(r"\1", value)))

    def _with_named_folders(self, value: str) -> str:
        for folder, name in self.folders.items():
            value = value.replace(str(folder), name)
        return value


def _names_one_of(pattern: str, names: Iterable[str]) -> bool:
    try:
        return any(re.fullmatch(pattern, name) for name in names)
    except re.error as error:
        raise UsageError(f"lit's configuration has the substitution '{pattern}', which is not valid: {error}") from None
