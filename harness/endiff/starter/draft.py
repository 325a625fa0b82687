"""Put the first endiff.yaml together. What could not be found is a remark that says what to write."""

import re
import sys
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from endiff.config.llvm_checkout import is_llvm_tree
from endiff.errors import ToolchainError
from endiff.launch.local import LocalLauncher
from endiff.lit.made_sites import template_in
from endiff.releases import DEFAULT, LATEST, nearest_packaged
from endiff.starter.bazel import bazel_programs
from endiff.starter.cmake import Project, Targets, configured_targets, find_project
from endiff.starter.pins import Pin, find_pin
from endiff.starter.survey import DRIVER_SUFFIXES, Usage, fixture_folders, own_files, usage_of
from endiff.toolchains.debian.complaints import NoSuchPackage
from endiff.toolchains.stock import HOST_TOOLS

_LIBRARY_ENDING = re.compile(r"(\.so|\.dylib|%\{?\w*ext\}?)$")
_MOST_NAMED = 6
_WIDTH = 116


@dataclass
class Draft:
    settings: dict[str, object] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)  # each a paragraph, with indented lines that stay as they are
    is_complete: bool = True  # every tool of the tests' is provided for

    def miss(self, remark: str) -> None:
        self.remarks.append(remark)
        self.is_complete = False

    def text(self) -> str:
        lines = _yaml(self.settings).splitlines()
        for remark in self.remarks:
            lines.append("")
            for line in remark.splitlines():
                parts = (
                    [line]
                    if line.startswith(" ")
                    else textwrap.wrap(line, _WIDTH, break_long_words=False, break_on_hyphens=False)
                )
                lines += (f"# {part}" for part in parts)
        return "\n".join(lines) + "\n"


def draft_settings(top: Path, mlir: int | None = None, run_cmake: bool = True) -> Draft:
    """`mlir` is the release that the user asked for."""
    if is_llvm_tree(top):  # the checkout says all the rest
        return Draft({**({"mlir": mlir} if mlir else {}), "fixtures": ["mlir/test"]})
    files = list(own_files(top))
    folders, project = fixture_folders(files), find_project(top, files)
    with LocalLauncher() as launcher:
        pin = find_pin(launcher, top, files)
    release = mlir or (nearest_packaged(pin.release) if pin and pin.release else DEFAULT)
    draft, targets = Draft(), project.written if project else Targets({}, {})
    if project and run_cmake:
        release, targets = _configure(draft, top, project, release, may_move=not mlir)
    if pin:
        draft.remarks.insert(0, _of_pin(pin, release))
    elif not mlir:
        draft.remarks.insert(
            0, f"No release or commit of LLVM is named in the project, so `mlir: {release}` is a guess."
        )

    draft.settings["mlir"] = release
    usage = usage_of(top, files, _declare_fixtures(draft, top, folders, targets))
    declared = _declare_project(draft, project, targets, usage) if project else set()
    if missed := [tool for tool, _ in usage.tools.most_common() if tool not in (*declared, *HOST_TOOLS)]:
        draft.miss(_of_missed_tools(missed, project, bazel_programs(top, files, missed)))
    if not missed or project:
        draft.remarks.append("To carry LLVM IR on to object files, and judge their bytes:\n  targets: [x86_64, sparc]")
    return draft


def _configure(draft: Draft, top: Path, project: Project, release: int, may_move: bool) -> tuple[int, Targets]:
    """The release that was used, which is a later one if the mirror lacks this one, and the project's targets."""
    for tried in dict.fromkeys(map(nearest_packaged, range(release, LATEST + 1))) if may_move else [release]:
        try:
            return tried, configured_targets(top, project, tried)
        except NoSuchPackage as error:
            failure: ToolchainError = error
        except ToolchainError as error:
            release, failure = tried, error
            break
    said = textwrap.indent(str(failure), "  ")
    draft.miss(f"CMake could not configure the project, so its targets are only those that its files show.\n{said}")
    return release, project.written


def _declare_fixtures(draft: Draft, top: Path, folders: Sequence[Path], targets: Targets) -> Sequence[Path]:
    """lit's configuration is turned on where the build writes its site, so that nothing about it is guessed."""
    built = [folder for folder in folders if (top / folder).resolve() in targets.suites]
    draft.settings |= {"fixtures": list(map(str, built or folders)), "hosts": ["native", "s390x"]}
    if built:
        draft.settings["lit"] = True
    elif any(template_in(top / folder) for folder in folders):
        draft.remarks.append("To let the project's lit configuration say which tests apply, and how:\n  lit: true")
    if built and (others := [str(folder) for folder in folders if folder not in built]):
        draft.remarks.append(f"CMake configures no lit suite in {_some(others)}, so `fixtures` leaves that out.")
    return built or folders


def _of_pin(pin: Pin, release: int) -> str:
    if not pin.commit:
        nearest = "" if pin.release == release else f", and the tools here are {release}"
        return f"{pin.place} asks for LLVM {pin.release}{nearest}."
    if pin.day:
        suits = f"By its date, {pin.day}, that is nearest to the branch of release {pin.release}."
    elif pin.release:
        suits = f"That is of release {pin.release}."
    else:
        suits = f"No history here gives its date, so `mlir: {release}` is a guess."
    source = "" if pin.is_checked_out else " --source LLVM-CHECKOUT"
    return (
        f"{pin.place} pins LLVM at {pin.commit[:12]}. {suits} If the project does not build against Debian's MLIR "
        f"{release}, add this setting, and run `endiff build --pinned{source}`:\n"
        f"  {yaml.safe_dump({'llvm-pin': str(pin.place)}, allow_unicode=True, width=sys.maxsize).strip()}"
    )


def _declare_project(draft: Draft, project: Project, targets: Targets, usage: Usage) -> set[str]:
    """Returns the tools that it builds. A driver that no test names may be behind one of lit's substitutions."""
    drivers = [name for name in targets.programs if name.endswith(DRIVER_SUFFIXES)]
    started = [name for name in targets.programs if name in usage.tools]
    names = {*started, *(name for name in drivers if name in project.written.programs or not started)}
    tools = {name: targets.programs[name] for name in sorted(names)}
    plugins = {}
    for word in sorted(usage.plugins):
        if target := _plugin_target(word, targets.libraries):
            plugins[word] = target
        else:
            draft.miss(f"No CMake target was found for the plugin {word!r}: add it under `plugins:`.")
    keys: dict[str, object] = {"source": str(project.source)}
    if tools:
        keys["tools"] = list(tools) if list(tools) == list(tools.values()) else tools
    if plugins:
        keys["plugins"] = sorted(set(plugins.values()))
    if tools or plugins:
        draft.settings["projects"] = {project.name: keys}
    if plugins:
        draft.settings["substitutions"] = {word: f"%{{{target}}}" for word, target in plugins.items()}
    return names


def _plugin_target(word: str, libraries: Mapping[str, str]) -> str | None:
    """The target that makes the file which a RUN line loads as `word`, such as %libs/libMine%shlibext."""
    if not word.startswith("%"):
        return None
    stem = _LIBRARY_ENDING.sub("", word.rpartition("/")[2]).strip("%{}")
    for name in (stem, stem.removeprefix("lib"), f"lib{stem}"):
        if name in libraries:
            return libraries[name]
    names_no_file = "/" not in word
    return next(iter(libraries.values())) if names_no_file and len(libraries) == 1 else None


def _of_missed_tools(missed: Sequence[str], project: Project | None, in_bazel: Mapping[str, Path]) -> str:
    start = f"The tests start {_some(missed)}, and"
    if project:
        return (
            f"{start} no CMake target of such a name was found. Those tests are skipped until the project's `tools` "
            "has the target, as in `{NAME: TARGET}`, or the top-level `tools:` has the program."
        )
    programs = in_bazel or {tool: Path("build/bin", tool) for tool in missed[:_MOST_NAMED]}
    native = {"native": {tool: str(programs[tool]) for tool in missed if tool in programs}}
    settings = yaml.safe_dump({"tools": native}, sort_keys=False) + "targets: [s390x]"
    why = "endiff cannot cross-build with Bazel" if in_bazel else "no CMake project here calls find_package(MLIR)"
    return (
        f"{start} {why}. Those tests are skipped until you name your own build, with a big-endian target to "
        f"compile for:\n{textwrap.indent(settings, '  ')}"
    )


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _yaml(settings: Mapping[str, object]) -> str:
    return yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)
