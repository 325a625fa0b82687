"""Make lit's site configuration where no build has written one. What only a build could say is guessed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from endiff.cases.suite import LOCAL_NAMES, SITE_NAMES
from endiff.lit.built_sites import is_config_name, strings_in
from endiff.lit.tree import LIBRARIES, OBJECTS, TOOLS
from endiff.platforms import Platform

_SOURCE_FOLDER = re.compile(r"(?!LLVM_|MLIR_(MAIN_)?S)\w+_(SOURCE_DIR|SRC_DIR|SRC_ROOT)")
_HEADER = "import os, platform\ndef path(p):\n    return p\n"
# In order: the first pattern that matches a CMake variable, or an attribute in capitals, gives its folder.
_FOLDERS = {
    r"(LLVM|MLIR)_(TOOLS|TOOLS_BINARY)_DIR|(\w+_)?TOOLS_(DIR|PATH)": TOOLS,
    r"(LLVM|MLIR)_(LIBS?|LIBRARY|SHLIB|RUNNER_UTILS)_DIR|SHLIBDIR": LIBRARIES,
    r"(\w+_)?(BINARY_DIR|BIN_ROOT|(OBJ|BUILD)_(ROOT|DIR)|LIBS?_DIR|LIBRARY_(DIR|PATH)|RUNTIME_PATH)": OBJECTS,
}


def template_in(folder: Path) -> Path | None:
    usual = [folder / f"{name}.in" for name in SITE_NAMES]
    return next((path for path in (*usual, *sorted(folder.glob("lit*.site.cfg*.in"))) if path.is_file()), None)


def config_of_template(folder: Path) -> Path | None:
    """The configuration that CMake's build of the suite loads, if the folder has a template that names one."""
    template = template_in(folder)
    texts = strings_in(template.read_text("utf-8-sig", "replace")) if template else []
    names = [text.rpartition("/")[2] for text in reversed(texts)]
    return next((folder / name for name in names if is_config_name(name) and (folder / name).is_file()), None)


def _way_to(config: Path, template: str) -> tuple[str, Path] | None:
    """The variable from which the template reaches its configuration, and the folder that it must then be."""
    way = re.search(rf"@(\w+)@([^@()]*?\b{re.escape(config.name)})", template[max(template.rfind("load_config"), 0) :])
    parts = tuple(re.findall(r"[\w.-]+", re.sub(r"\br(?=[\"'])", "", way[2]))) if way else ()
    if not way or config.parts[-len(parts) :] != parts:
        return None
    return way[1], config.parents[len(parts) - 1]


def _top_of(config: Path) -> Path:
    """The folder of the nearest CMake project, or else of the repository."""
    for folder in config.parents:
        cmake = folder / "CMakeLists.txt"
        if cmake.is_file() and re.search(rb"(?im)^\s*project\s*\(", cmake.read_bytes()):
            return folder
        if (folder / ".git").exists():
            return folder
    return config.parent.parent


@dataclass(frozen=True)
class SiteMaker:
    platform: Platform
    mlir: int
    tree: Path  # stands for a build tree; its tools are those of the toolchain
    python: str
    has_assertions: Callable[[], bool]
    options_on: bool = False  # the guess at every optional part

    def text(self, config: Path) -> str:
        """The project's own template, filled in; without one, the attributes that its configuration reads."""
        if template := template_in(config.parent):
            return self._fill_template(template.read_text("utf-8-sig", "replace"), config)
        files = [config, *(path for name in LOCAL_NAMES for path in config.parent.rglob(name))]
        return self.plain(files, _top_of(config)) + f"lit_config.load_config(config, {str(config)!r})\n"

    def plain(self, files: list[Path], top: Path | None = None) -> str:
        names = {"llvm_tools_dir", "host_triple", "target_triple"}
        for file in files:
            names.update(re.findall(r"\bconfig\.(\w+)", file.read_text(errors="replace")))
        values = {name: self._guess(name.upper(), top) or "" for name in sorted(names)}
        lines = [f"for name, value in {values!r}.items():", "    hasattr(config, name) or setattr(config, name, value)"]
        return "\n".join([*lines, "import lit.llvm", "lit.llvm.initialize(lit_config, config)", ""])

    def _fill_template(self, template: str, config: Path) -> str:
        known, top = {"CMAKE_CURRENT_SOURCE_DIR": str(config.parent)}, _top_of(config)
        if variable := _way_to(config, template):
            known[variable[0]] = str(variable[1])
            top = top if "CURRENT" in variable[0] else variable[1]

        def fill(match: re.Match[str]) -> str:
            if match[1] == "LIT_SITE_CFG_IN_HEADER":
                return _HEADER
            value = known.get(match[1]) or self._guess(match[1], top)
            before = template[template.rfind("\n", 0, match.start()) + 1 : match.start()]
            if before.count('"') % 2 or before.count("'") % 2:
                return re.sub(r"""([\\"'])""", r"\\\1", value or "")
            return value or "0"

        return re.sub(r"@(\w+)@", fill, template)

    def _guess(self, name: str, top: Path | None) -> str | None:
        if top and _SOURCE_FOLDER.fullmatch(name):
            return str(top)
        return self._value(name) or ("1" if self.options_on else None)

    def _value(self, name: str) -> str | None:
        """What a build with no optional part would give a CMake variable. None stands for off, or for empty."""
        platform = self.platform
        if name.endswith("ASSERTIONS"):
            return "1" if self.has_assertions() else None
        values = {
            r"\w*TRIPLE": platform.triple,
            r"SHLIBEXT|\w*SHLIB_EXT|CMAKE_SHARED_LIBRARY_SUFFIX": ".so",
            r"HOST_OS|CMAKE_SYSTEM_NAME": "Linux",
            r"HOST_ARCH|CMAKE_SYSTEM_PROCESSOR": platform.name,
            r"LLVM_NATIVE_ARCH|NATIVE_TARGET|(LLVM_)?TARGETS_TO_BUILD": platform.back_end,
            r"(?i:python3?)_EXECUTABLE": self.python,
            r"LLVM_VERSION_MAJOR": str(self.mlir),
            r"HOST_CC|CMAKE_C_COMPILER": "cc",
            r"HOST_CXX|CMAKE_CXX_COMPILER": "c++",
            r"MLIR_INCLUDE_INTEGRATION_TESTS|MLIR_ENABLE_EXECUTION_ENGINE": "1",
        }
        values |= {pattern: str(self.tree / folder) for pattern, folder in _FOLDERS.items()}
        return next((value for pattern, value in values.items() if re.fullmatch(pattern, name)), None)
