"""lit's site configuration, which a build normally writes: find the build's, or make one from the toolchain."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from endiff.cases.suite import LOCAL_NAMES, SITE_NAMES
from endiff.platforms import Platform

TOOLS, LIBRARIES, OBJECTS = "llvm/bin", "llvm/lib", "build"  # the folders of the tree that stands for a build

_SITES_IN_A_BUILD = ("test/lit.site.cfg*", "test/*/lit.site.cfg*", "tools/*/test/lit.site.cfg*")
_LLVM_ARCHITECTURES = {"x86_64": "X86", "aarch64": "AArch64", "s390x": "SystemZ", "sparc64": "Sparc"}
_HEADER = "import os, platform\ndef path(p):\n    return p\n"
# In order: the first pattern that matches a CMake variable, or an attribute in capitals, gives its folder.
_FOLDERS = {
    r"(LLVM|MLIR)_(TOOLS|TOOLS_BINARY)_DIR|(\w+_)?TOOLS_(DIR|PATH)": TOOLS,
    r"(LLVM|MLIR)_(LIBS?|LIBRARY|SHLIB|RUNNER_UTILS)_DIR|SHLIBDIR": LIBRARIES,
    r"\w+_(BINARY_DIR|BIN_ROOT|OBJ_(ROOT|DIR)|LIBS?_DIR|LIBRARY_(DIR|PATH)|RUNTIME_PATH)": OBJECTS,
}


def site_in_builds(config: Path, builds: list[Path]) -> Path | None:
    """The site configuration that loads `config`, if one of these build trees has it."""
    for site in (site for build in builds for pattern in _SITES_IN_A_BUILD for site in sorted(build.glob(pattern))):
        if site.name in SITE_NAMES and loads(site, config):
            return site
    return None


def loads(site: Path, config: Path) -> bool:
    """Whether a site configuration is this suite's. CMake spells the path whole, or in two pieces."""
    texts = re.findall(r'"([^"\n]+)"', site.read_text(errors="replace"))
    starts = [site.parent / text for text in texts]
    paths = [*starts, *(start / text for start in starts for text in texts if text.endswith(config.name))]
    return any(path.name == config.name and path.resolve() == config.resolve() for path in paths)


@dataclass(frozen=True)
class SiteMaker:
    platform: Platform
    mlir: int
    tree: Path  # stands for a build tree; its tools are those of the toolchain
    python: str
    has_assertions: Callable[[], bool]

    def text(self, config: Path) -> str:
        """The project's own template, filled in; without one, the attributes that its configuration reads."""
        template = next((path for name in SITE_NAMES if (path := config.with_name(f"{name}.in")).is_file()), None)
        if template:
            return self._filled(template.read_text(errors="replace"), config)
        files = [config, *(path for name in LOCAL_NAMES for path in config.parent.rglob(name))]
        return self.plain(files) + f"lit_config.load_config(config, {str(config)!r})\n"

    def plain(self, files: list[Path]) -> str:
        names = {name for file in files for name in re.findall(r"\bconfig\.(\w+)", file.read_text(errors="replace"))}
        names |= {"llvm_tools_dir", "host_triple", "target_triple"}
        values = {name: self._value(name.upper()) or "" for name in sorted(names)}
        lines = [f"for name, value in {values!r}.items():", "    hasattr(config, name) or setattr(config, name, value)"]
        return "\n".join([*lines, "import lit.llvm", "lit.llvm.initialize(lit_config, config)", ""])

    def _filled(self, template: str, config: Path) -> str:
        top = re.search(rf'@(\w+)@((?:/[^"@\n]*)?/{re.escape(config.name)})', template)
        known = {"CMAKE_CURRENT_SOURCE_DIR": str(config.parent)}
        if top:
            known[top[1]] = str(config).removesuffix(top[2])

        def filled(match: re.Match[str]) -> str:
            value = known.get(match[1]) or self._value(match[1])
            is_quoted = template.count('"', template.rfind("\n", 0, match.start()) + 1, match.start()) % 2 == 1
            if match[1] == "LIT_SITE_CFG_IN_HEADER":
                return _HEADER
            return (value or "").replace("\\", "\\\\").replace('"', '\\"') if is_quoted else value or "0"

        return re.sub(r"@(\w+)@", filled, template)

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
            r"LLVM_NATIVE_ARCH|NATIVE_TARGET|(LLVM_)?TARGETS_TO_BUILD": _LLVM_ARCHITECTURES.get(platform.name, ""),
            r"(?i:python3?)_EXECUTABLE": self.python,
            r"LLVM_VERSION_MAJOR": str(self.mlir),
            r"HOST_CC|CMAKE_C_COMPILER": "cc",
            r"HOST_CXX|CMAKE_CXX_COMPILER": "c++",
            r"MLIR_INCLUDE_INTEGRATION_TESTS|MLIR_ENABLE_EXECUTION_ENGINE": "1",
        }
        values |= {pattern: str(self.tree / folder) for pattern, folder in _FOLDERS.items()}
        return next((value for pattern, value in values.items() if re.fullmatch(pattern, name)), None)
