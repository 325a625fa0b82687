"""What an executable is for, and which libraries it loads."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from endiff.errors import ToolchainError
from endiff.platforms import Platform


@dataclass(frozen=True)
class Binary:
    machine: str
    order: str
    loader: str | None  # None in a static executable and in a library
    needed: tuple[str, ...]
    run_path: tuple[Path, ...]

    def runs_on(self, platform: Platform) -> bool:
        return (self.machine, self.order) == (platform.machine, platform.order)


def read_binary(path: Path) -> Binary | None:
    """None for a file that is not ELF, such as a script."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    with path.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            return None
        try:
            elf = ELFFile(file)
            loaders = [part.data().rstrip(b"\0").decode() for part in elf.iter_segments("PT_INTERP")]
            tags = [tag for part in elf.iter_segments("PT_DYNAMIC") for tag in part.iter_tags()]  # type: ignore[attr-defined]
        except ELFError as error:
            raise ToolchainError(f"{path} is cut or damaged: {error}", "Build or copy it again.") from None
    search = ":".join(getattr(tag, "runpath", "") or getattr(tag, "rpath", "") for tag in tags)
    search = search.replace("${ORIGIN}", "$ORIGIN")
    origin = str(path.resolve().parent)
    return Binary(
        machine=elf["e_machine"],
        order="little" if elf.little_endian else "big",
        loader=loaders[0] if loaders else None,
        needed=tuple(tag.needed for tag in tags if hasattr(tag, "needed")),
        run_path=tuple(Path(part.replace("$ORIGIN", origin)) for part in search.split(":") if part),
    )


def library_folders(root: Path, platform: Platform) -> list[Path]:
    """Where a system rooted at `root` may keep libraries for the platform."""
    gnu = platform.gnu
    names = (f"lib/{gnu}", f"usr/lib/{gnu}", "usr/local/lib", "lib64", "usr/lib64", "lib", "usr/lib")
    return [root / name for name in names if (root / name).is_dir()]


def libraries(program: Path, folders: Sequence[Path]) -> dict[str, Path | None]:
    """The loader and every library that `program` loads, by name, with None for one that is not found."""
    found: dict[str, Path | None] = {}
    waiting = [program]
    for path in waiting:
        if not (binary := read_binary(path)):
            continue
        loader = [Path(binary.loader).name] if binary.loader else []
        for name in (*loader, *binary.needed):
            if name not in found:
                candidates = (folder / name for folder in (*binary.run_path, *folders))
                found[name] = library = next(filter(os.path.isfile, candidates), None)
                waiting += [library] if library else []
    return found


def runtime_libraries(folders: Sequence[Path]) -> list[Path]:
    """The C and C++ libraries that MLIR was built against. The compiler's own may be too old to link it with."""
    cxx = next(path for folder in folders if (path := folder / "libstdc++.so.6").exists())
    return [cxx, *filter(None, libraries(cxx, folders).values())]
