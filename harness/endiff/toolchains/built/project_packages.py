"""The Debian packages that a project names: libraries for each host, and programs for this machine."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from endiff.config.cmake_projects import CMakeProject
from endiff.digests import digest_of
from endiff.errors import ToolchainError
from endiff.platforms import Platform, native
from endiff.toolchains.debian.recipes import architecture
from endiff.toolchains.debian.trees import Debian, TreeRecipe
from endiff.toolchains.elf import libraries, library_folders, read_binary

# The compiler and MLIR bring these, and a second copy in front of theirs would not fit their loader.
_OF_THE_SYSTEM = r"libc6(-dev)?|libc-dev-bin|linux-libc-dev|libgcc-s1|libstdc\+\+6|lib(gcc|stdc\+\+)-\d+-dev"
_THROUGH_LOADER = """#!/bin/sh
root=$(dirname "$(readlink -f "$0")")/{up}
exec "$root"/{loader} --inhibit-cache --library-path {folders} --argv0 "$0" "$root"/{program} "$@"
"""


@dataclass(frozen=True)
class ProjectPackages:
    host: Platform
    host_root: Path | None
    build_root: Path | None
    digests: tuple[str, ...]

    @property
    def library_folders(self) -> tuple[Path, ...]:
        return tuple(library_folders(self.host_root, self.host)) if self.host_root else ()

    @property
    def compile_flags(self) -> list[str]:
        """On a real machine a header under /usr/include needs no flag, so many projects give none."""
        if not self.host_root:
            return []
        return [f"-idirafter{self.host_root / 'usr/include' / name}" for name in ("", self.host.gnu)]

    @property
    def link_flags(self) -> list[str]:
        """A plugin is loaded by a tool that knows nothing of these folders, so it has to name them itself."""
        flags = [flag for folder in self.library_folders for flag in (f"-L{folder}", f"-Wl,-rpath,{folder}")]
        return [*flags, "-Wl,--disable-new-dtags"] if flags else []

    def environment(self) -> dict[str, str]:
        """For CMake and Ninja."""
        variables = {}
        if self.build_root:
            variables["PATH"] = f"{self.build_root / 'usr/bin'}:{os.environ.get('PATH', os.defpath)}"
        if self.host_root:
            folders = (*self.library_folders, self.host_root / "usr/share")
            variables["PKG_CONFIG_LIBDIR"] = ":".join(str(folder / "pkgconfig") for folder in folders)
            variables["PKG_CONFIG_SYSROOT_DIR"] = str(self.host_root)
        return variables


def fetch_packages(debian: Debian, name: str, project: CMakeProject, host: Platform, suite: str) -> ProjectPackages:
    """Both kinds come from one suite, since a generator such as protoc must match its library."""
    for_host = for_build = None
    if project.packages and not host.debian:
        raise ToolchainError(f"the project '{name}' has `packages`, and Debian has none for {host.name}")
    if project.packages:
        for_host = debian.tree(
            TreeRecipe(
                f"packages-{digest_of(suite, *sorted(project.packages))[:12]}-{host.name}",
                f"the `packages` of {name} for {host.name}",
                architecture(host),
                project.packages,
                without=_OF_THE_SYSTEM,
                suites=(suite,),
            )
        )
    if project.build_packages:
        for_build = debian.tree(
            TreeRecipe(
                f"programs-{digest_of(suite, *sorted(project.build_packages))[:12]}-on-{native().name}",
                f"the `build-packages` of {name}",
                architecture(native()),
                project.build_packages,
                finish=_wrap_programs,
                suites=(suite,),
            )
        )
    digests = tuple(entry.digest for entry in (for_host, for_build) if entry)
    return ProjectPackages(host, for_host.root if for_host else None, for_build.root if for_build else None, digests)


def _wrap_programs(root: Path) -> None:
    """Put a script in each program's place that adds the tree's own libraries, which this machine may lack."""
    folders = library_folders(root, native())
    search = ":".join(f'"$root"/{shlex.quote(str(folder.relative_to(root)))}' for folder in folders)
    for program in sorted(root.glob("usr/bin/*")):
        binary = None if program.is_symlink() or not program.is_file() else read_binary(program)
        loader = binary and binary.loader and libraries(program, folders)[Path(binary.loader).name]
        if isinstance(loader, Path):
            real = program.rename(f"{program}.real")
            places = {"loader": loader.relative_to(root), "program": real.relative_to(root)}
            quoted = {name: shlex.quote(str(path)) for name, path in places.items()}
            program.write_text(_THROUGH_LOADER.format(up="../..", folders=search, **quoted))
            program.chmod(0o755)
