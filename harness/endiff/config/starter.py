"""A first `endiff.yaml`, from what a folder holds."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from endiff.errors import UsageError

_NOT_OURS = ("third_party", "third-party", "externals", "node_modules")
_PROJECT = re.compile(r'\bproject\s*\(\s*"?(\w[\w.+-]*)', re.I)
_PROGRAM = re.compile(r'\badd_(?:\w+_)?(?:executable|tool)\s*\(\s*"?(\w[\w.+-]*)', re.I)
_PLUGIN = re.compile(r'\badd_(?:\w*plugin\s*\(|\w*library\s*\((?=[^)]*\s(?:MODULE|SHARED)\b))\s*"?(\w[\w.+-]*)', re.I)
_LOADED = re.compile(r"""-load-(?:pass|dialect)-plugin[= ]\s*["']?([^\s"',|]+)""")
_LIBRARY_ENDING = re.compile(r"(\.so|\.dylib|%\{?\w*ext\}?)$")


def starting_config(top: Path, mlir: int) -> str:
    if (top / "llvm/CMakeLists.txt").is_file() and (top / "mlir/test").is_dir():
        return (
            f"mlir: {mlir}\n"
            "fixtures: [mlir/test]\n"
            "# Debian's tools run until you build your own: endiff build --source . --host s390x --name mine\n"
            "# toolchains: [mine]\n"
        )
    files = list(_own_files(top))
    folders = _fixture_folders(files)
    settings: dict[str, object] = {"mlir": mlir, "fixtures": [*map(str, folders)], "hosts": ["native", "s390x"]}
    cmake = "\n".join(_without_comments(top / file) for file in files if file.name == "CMakeLists.txt")
    remarks = []
    if re.search(r"(?i:find_package)\s*\(\s*MLIR\b", cmake) and (top / "CMakeLists.txt").is_file():
        tests = [file for file in files if file.suffix == ".mlir" and not set(folders).isdisjoint(file.parents)]
        runs = "\n".join(line for file in tests for line in _run_lines(top / file))
        project, unknown = _project_settings(cmake, runs)
        settings |= project
        remarks += [f"No CMake target was found for the plugin {word!r}: add it under `plugins:`." for word in unknown]
    remarks += ["targets: [x86_64, sparc]  # carry LLVM IR on to object files, and judge their bytes"]
    text = yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)
    return text + "".join(f"# {remark}\n" for remark in remarks)


def _own_files(top: Path) -> Iterator[Path]:
    """Relative to `top`, a folder's own files first. Build folders and other people's code are left out."""
    for folder, children, names in os.walk(top):
        if "CMakeCache.txt" in names or "pyvenv.cfg" in names:
            children.clear()
            continue
        children[:] = sorted(name for name in children if not name.startswith(".") and name not in _NOT_OURS)
        paths = (Path(folder, name) for name in sorted(names))
        yield from (path.relative_to(top) for path in paths if path.is_file())


def _fixture_folders(files: Sequence[Path]) -> list[Path]:
    """The lit suites that hold MLIR, or else the folders that do."""
    holding = list(dict.fromkeys(file.parent for file in files if file.suffix in (".mlir", ".mlirbc")))
    if not holding:
        raise UsageError("there is no .mlir file in this folder or below", "Run this at the top of your project.")
    suites = dict.fromkeys(file.parent for file in files if file.name.startswith("lit.cfg"))
    chosen = [suite for suite in suites if any(each.is_relative_to(suite) for each in holding)] or holding
    return [each for each in chosen if not any(other in each.parents for other in chosen)]


def _without_comments(cmake_file: Path) -> str:
    text = cmake_file.read_text(errors="replace")
    return re.sub(r"#\[(=*)\[.*?\]\1\]|#[^\n]*", "", text, flags=re.S)


def _run_lines(test: Path) -> list[str]:
    with test.open("rb") as lines:
        return [line.partition(b"RUN:")[2].decode(errors="replace") for line in lines if b"RUN:" in line]


def _project_settings(cmake: str, runs: str) -> tuple[dict[str, object], list[str]]:
    """The settings that build what the RUN lines use, and the plugins there that no target was found for."""
    name = found[1] if (found := _PROJECT.search(cmake)) else "project"
    cmake = re.sub(r"\$\{(CMAKE_)?PROJECT_NAME\}", name, cmake)
    started = set(re.findall(r"(?:^|\||&&|;)\s*(?:not\s+(?:--crash\s+)?)?([\w.+-]+)", runs, re.M))
    tools = {tool for tool in _PROGRAM.findall(cmake) if tool in started or tool.endswith(("-opt", "-translate"))}
    libraries = set(_PLUGIN.findall(cmake))
    targets = {word: _plugin_target(word, libraries) for word in sorted(set(_LOADED.findall(runs)))}
    loaded = {word: target for word, target in targets.items() if target}
    parts = {"tools": sorted(tools), "plugins": sorted(set(loaded.values()))}
    settings: dict[str, object] = {}
    if any(parts.values()):
        settings["projects"] = {name: {"source": ".", **{key: names for key, names in parts.items() if names}}}
    if loaded:
        settings["substitutions"] = {word: f"%{{{target}}}" for word, target in loaded.items()}
    return settings, [word for word in targets if word not in loaded]


def _plugin_target(word: str, libraries: set[str]) -> str | None:
    """The target that makes the file which a RUN line loads as `word`, such as %libs/libMine%shlibext."""
    if not word.startswith("%"):
        return None
    stem = _LIBRARY_ENDING.sub("", word.rpartition("/")[2]).strip("%{}")
    for name in (stem, stem.removeprefix("lib")):
        if name in libraries:
            return name
    names_no_file = "/" not in word
    return next(iter(libraries)) if names_no_file and len(libraries) == 1 else None
